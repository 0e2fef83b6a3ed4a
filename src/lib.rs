//! runproof, a Linux benchmark runner. The command line is the supported interface, and
//! `docs/architecture.md` is the map.

mod actors;
mod analysis;
mod archive;
mod builds;
mod checked;
mod cli;
mod engine;
mod evidence;
mod files;
mod formula;
mod frame;
mod git;
mod history;
mod keeper;
mod linux;
mod metrics;
mod microbench;
mod own_code;
mod packets;
mod phases;
mod progress;
mod public_names;
mod quoting;
mod report;
#[cfg(test)]
mod simulation;
mod stacks;
mod stats;
mod store;
mod strict_json;
mod suite;
mod table;
mod trace;
mod words;

use std::process::ExitCode;

pub fn main() -> ExitCode {
    // A keeper, the tracer or the profiler must take over before clap or tokio allocates anything or starts a thread.
    let arguments: Vec<_> = std::env::args_os().collect();
    let as_keeper = arguments.first().and_then(|name| keeper::process::take_over(name));
    as_keeper
        .or_else(|| keeper::process::starter::take_over(&arguments))
        .or_else(|| trace::take_over(&arguments))
        .or_else(|| stacks::profiler::take_over(&arguments))
        .unwrap_or_else(cli::main)
}

/// The few items that this project's own integration tests, fuzzer and benchmarks call.
#[doc(hidden)]
pub mod internals {
    pub use crate::checked::CheckedWorker;
    pub use crate::checked::protocol::Envelope;
    pub use crate::evidence::seal::check as check_seal;
    pub use crate::frame::{complete as complete_frame, encode as encode_frame, read as read_frame};
    pub use crate::keeper::process::{Lines, Stream};
    pub use crate::keeper::protocol::{Execution, Reply, Request};
    pub use crate::linux::clock::Moment;
    pub use crate::linux::host::{allowed_cpus, pid_space};
    pub use crate::linux::process::{Handle, PidRange, children, identify, stat};
    pub use crate::microbench::read as read_microbench;
    pub use crate::progress::Line;
    pub use crate::report::Report;
    pub use crate::report::formats::text::summary as text_report;
    pub use crate::stats::paired::{TestParams, compare_paired};
    pub use crate::stats::steps::changes;
    pub use crate::stats::summary::Summary;
    pub use crate::store::RunFolder;
    pub use crate::strict_json::parse as parse_strict_json;
}
