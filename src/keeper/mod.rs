//! The keeper: a small, synchronous re-execution of runproof that starts every build, hook and
//! workload, times it, and sweeps up after it. As a child subreaper it inherits every orphan, so
//! "no child left" proves that nothing is left.
//!
//! ```text
//! supervisor ── guard ── keeper ── job
//! ```
//!
//! The guard is a second subreaper that only waits, and sweeps if the keeper is killed.

mod accounts;
pub mod client;
mod command;
mod counters;
pub mod crew;
mod family;
mod job;
mod leftovers;
mod lines;
mod log;
pub mod once;
mod output;
pub mod protocol;
pub mod receipt;
mod serve;
mod start;
mod terminal;
mod warden;

use std::ffi::OsStr;
use std::process::ExitCode;

pub use lines::Lines;
pub use output::Stream;

use crate::linux::sys::Alone;

const KEEPER: &str = "runproof-keeper";
const WARDEN: &str = "runproof-warden";

/// Becomes a keeper or a namespace's warden, if that is the name that we were started under. Call it
/// first thing in `main`.
pub fn take_over(name: &OsStr) -> Option<ExitCode> {
    let role = match name.to_str()? {
        KEEPER => start::keeper,
        WARDEN => warden::warden,
        _ => return None,
    };
    Some(start::with_line(Alone::take_over(), role))
}

/// The variable that marks every process of the run with this token. Each run has a name of its
/// own, so a run inside a run carries both marks.
pub fn mark(token: &str) -> String {
    format!("RUNPROOF_OWNER_{token}")
}
