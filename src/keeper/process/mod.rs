//! The keeper's own side: synchronous, single-threaded and small.

mod accounts;
mod children;
mod command;
mod counters;
mod ending;
mod event_loop;
mod job;
mod leftovers;
mod lines;
mod log;
mod namespace_init;
mod output;
mod serve;
mod service;
mod start;
pub mod starter;
mod stream;
mod terminal;

use std::ffi::OsStr;
use std::process::ExitCode;

pub use lines::Lines;
pub use stream::Stream;

use crate::keeper::protocol::{KEEPER, NAMESPACE_INIT};
use crate::linux::sys::SingleThreaded;

/// Becomes a keeper or a PID namespace's init, if that is the name that we were started under. Call it
/// first thing in `main`.
pub fn take_over(name: &OsStr) -> Option<ExitCode> {
    let role = match name.to_str()? {
        KEEPER => start::keeper,
        NAMESPACE_INIT => namespace_init::run,
        _ => return None,
    };
    Some(start::with_line(SingleThreaded::take_over(), role))
}
