//! From a fresh process to a guard with a keeper beneath it.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::ExitCode;

use journal::{OsText, ProcessExit};
use nix::sys::prctl;
use nix::sys::signal::SigSet;
use nix::unistd::{Pid, setpgid, setsid};

use super::children::{self, Children, Reaped};
use super::serve::Keeper;
use super::terminal::Terminal;
use crate::frame;
use crate::keeper::protocol::{Reply, Start, say};
use crate::keeper::receipt::Receipt;
use crate::linux::sys::{self, SingleThreaded};
use crate::linux::{cgroup, namespace, process};

pub type Role = fn(SingleThreaded, &UnixStream) -> io::Result<()>;

/// Runs a role with the socket to the supervisor, which arrives as stdin, and reports any error on it.
pub fn with_line(single_threaded: SingleThreaded, role: Role) -> ExitCode {
    let played = take_line().and_then(|line| {
        // Signals are taken from a signalfd, and all others stay blocked.
        let played = SigSet::all().thread_block().map_err(io::Error::from);
        played.and_then(|()| role(single_threaded, &line)).inspect_err(|error| {
            // If the supervisor is gone, there is nobody to tell.
            let _ = say(&line, &Reply::Broken(error.to_string()));
        })
    });
    if played.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn take_line() -> io::Result<UnixStream> {
    let line = io::stdin().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    Ok(line.into())
}

pub fn keeper(single_threaded: SingleThreaded, mut line: &UnixStream) -> io::Result<()> {
    let supervisor = Pid::parent();
    let start: Start = frame::read(&mut line)?;
    // Either way we are beyond the reach of what the terminal sends, or of a kill of the supervisor's group.
    let terminal = start.terminal_owner.and_then(|owner| Terminal::open(Pid::from_raw(owner)));
    if terminal.is_some() { setpgid(Pid::from_raw(0), Pid::from_raw(0)) } else { setsid().map(drop) }?;
    let receipt = Receipt::create(start.receipt.as_path())?;
    let cgroup = start.cgroup.as_ref().map(OsText::as_path);
    let mounts = start.namespace.map(|first| namespace::join(first.pid)).transpose()?;
    prctl::set_child_subreaper(true)?;
    prctl::set_name(c"runproof-guard")?;

    let Some(keeper) = fork_within(single_threaded, cgroup)? else {
        // The supervisor knows us by our outer pid, which the namespace's `/proc` does not show.
        let identity = process::own_identity()?;
        mounts.map(namespace::Mounts::enter).transpose()?;
        prctl::set_child_subreaper(true)?;
        prctl::set_name(c"runproof-keeper")?;
        let keeper = Keeper::new(single_threaded, line, receipt, terminal)?;
        say(line, &Reply::Ready(identity))?;
        return keeper.serve();
    };

    let swept_itself = sys::reap(keeper)?.0 == ProcessExit::Code(0);
    // In a namespace, a dead keeper's orphans pass to its init and not to us.
    if !swept_itself && start.namespace.is_none() {
        let killed = children::names();
        receipt.close(Children::new()?.sweep(&mut Reaped::default()), killed)?;
    }
    if let Some(cgroup) = cgroup
        && Pid::parent() != supervisor
    {
        // This fails while another keeper is inside, whose guard will try in turn.
        let _ = cgroup::remove(cgroup);
    }
    Ok(())
}

fn fork_within(single_threaded: SingleThreaded, cgroup: Option<&Path>) -> io::Result<Option<Pid>> {
    let Some(cgroup) = cgroup else { return single_threaded.fork() };
    if let Ok(forked) = single_threaded.fork_into(File::open(cgroup)?.as_fd()) {
        return Ok(forked);
    }
    // Linux before 5.7 lacks that call, and container runtimes often filter it.
    let forked = single_threaded.fork()?;
    if forked.is_none() {
        fs::write(cgroup.join("cgroup.procs"), "0")?;
    }
    Ok(forked)
}
