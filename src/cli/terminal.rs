//! Stdout and stderr.

use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use rustix::fs::FileType;
use serde::Serialize;

use crate::words;

/// A reader that has gone away, as `head` does, is no error: the store has everything.
pub fn to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut stdout = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    let is_terminal = || {
        rustix::fs::fstat(io::stdout())
            .is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode).is_char_device())
    };
    match write(&mut stdout).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        // It has hung up.
        Err(error) if error.raw_os_error() == Some(libc::EIO) && is_terminal() => Ok(()),
        result => result.map_err(|error| io::Error::new(error.kind(), format!("stdout: {error}"))),
    }
}

pub fn print(text: &str) -> io::Result<()> {
    to_stdout(|stdout| stdout.write_all(text.as_bytes()))
}

pub fn write_json(out: &mut dyn Write, document: &impl Serialize) -> io::Result<()> {
    // Many small writes cost less on a buffer of a known type than through `dyn`.
    let mut out = BufWriter::with_capacity(64 << 10, out);
    serde_json::to_writer_pretty(&mut out, document)?;
    writeln!(out).and_then(|()| out.flush())
}

pub fn print_json(document: &impl Serialize) -> io::Result<()> {
    to_stdout(|stdout| write_json(stdout, document))
}

pub fn to_stderr(line: &str) {
    // With stderr gone, there is nowhere left to complain.
    let _ = writeln!(io::stderr(), "{line}");
}

/// For lines that are only diagnostic: one that stderr has no room for is dropped, not waited on.
pub fn offer_to_stderr(line: &str) {
    let stderr = io::stderr();
    if poll(&mut [PollFd::new(stderr.as_fd(), PollFlags::POLLOUT)], PollTimeout::ZERO) == Ok(1) {
        let _ = stderr.lock().write_all(format!("{}\n", words::clip(&words::inert(line), 1000)).as_bytes());
    }
}
