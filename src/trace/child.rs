//! Starts a command as a child that is traced from its first instruction.

use std::ffi::CString;
use std::io::{self, Read, Write};
use std::process::ExitCode;

use journal::{OsText, Place};
use nix::sys::signal::SigSet;
use nix::unistd::Pid;

use crate::linux::process::find_program;
use crate::linux::sys::{self, SingleThreaded, ptrace};

pub enum Role {
    Tracer(Pid),
    /// The forked child, if it could not execute the command.
    Child(ExitCode),
}

type Filter<'a> = Option<&'a [libc::sock_filter]>;

/// The command gets our variables, and these.
pub fn start(
    single_threaded: SingleThreaded,
    argv: &[OsText],
    variables: &[(&str, String)],
    filter: Filter,
) -> io::Result<Role> {
    let (mut released, mut release) = io::pipe()?;
    // The command gets its signals from the keeper, as a member of our group. We outlive it to save what we saw.
    SigSet::all().thread_block()?;
    let Some(child) = single_threaded.fork()? else {
        drop(release);
        return Ok(Role::Child(
            released.read_exact(&mut [0]).map_or(ExitCode::FAILURE, |()| execute(argv, variables, filter)),
        ));
    };
    let seized = ptrace::seize(child).and_then(|()| release.write_all(&[0]));
    if let Err(error) = seized {
        drop(release);
        sys::reap(child)?;
        return Err(io::Error::other(format!("ptrace: {error}")));
    }
    Ok(Role::Tracer(child))
}

fn execute(argv: &[OsText], variables: &[(&str, String)], filter: Filter) -> ExitCode {
    let program = find_program(&argv[0], &Place::at(".")).map_or_else(|_| argv[0].clone(), OsText::from);
    let c_string = |bytes: Vec<u8>| CString::new(bytes).unwrap_or_default();
    let arguments: Vec<CString> = argv.iter().map(|word| c_string(word.0.clone())).collect();
    let inherited = std::env::vars_os().filter(|(name, _)| variables.iter().all(|(own, _)| name != own));
    let all = inherited.chain(variables.iter().map(|(name, value)| (name.into(), value.into())));
    let environment: Vec<CString> = all
        .map(|(name, value)| c_string([name.as_encoded_bytes(), value.as_encoded_bytes()].join(&b'=')))
        .collect();
    if SigSet::empty().thread_set_mask().is_ok()
        && filter.is_none_or(|filter| ptrace::install_filter(filter).is_ok())
    {
        let _ = nix::unistd::execve(&c_string(program.0), &arguments, &environment);
    }
    ExitCode::FAILURE
}
