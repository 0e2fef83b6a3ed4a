//! The first process of a run's PID namespace. It lives as long as the supervisor's socket is open.

use std::io;
use std::os::unix::net::UnixStream;

use nix::sys::signal::Signal;

use crate::keeper::protocol::{Reply, say};
use crate::linux::sys::{self, SingleThreaded};
use crate::linux::{namespace, process};

pub fn run(single_threaded: SingleThreaded, mut line: &UnixStream) -> io::Result<()> {
    nix::sys::prctl::set_name(c"runproof-init")?;
    nix::unistd::setsid()?;
    namespace::create()?;
    if let Some(first) = single_threaded.fork()? {
        return sys::reap(first).map(drop);
    }
    let identity = process::own_identity()?;
    namespace::mount_proc()?;
    // The kernel then reaps the orphans of a killed keeper for us.
    sys::ignore(Signal::SIGCHLD);
    say(line, &Reply::Ready(identity))?;
    io::copy(&mut line, &mut io::sink()).map(drop)
}
