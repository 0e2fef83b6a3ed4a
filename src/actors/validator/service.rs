//! A service's figures, and its failures.

use journal::{BenchmarkId, Better, Failure, FailureKind, Figure, Step, Task};

use super::output::TAIL_LINES;
use crate::actors::message::ValidationContext;
use crate::keeper::protocol::ServiceUsage;
use crate::metrics::{SERVICE_CPU, SERVICE_MEMORY};
use crate::words;

pub fn figures(used: ServiceUsage) -> [Figure; 2] {
    [
        Figure::new(SERVICE_CPU.into(), "ns", Better::Lower, used.cpu.as_f64()),
        Figure::new(SERVICE_MEMORY.into(), "bytes", Better::Lower, used.peak_memory.0 as f64),
    ]
}

/// The starter leaves its reason where it would have said how to find the service.
pub fn not_ready(context: &ValidationContext, id: BenchmarkId, failure: Failure) -> Failure {
    let reason = std::fs::read_to_string(context.folder.service())
        .ok()
        .filter(|_| failure.kind == FailureKind::ExitCode);
    with_log(context, id, reason.unwrap_or(failure.message))
}

pub fn died(context: &ValidationContext, id: BenchmarkId) -> Failure {
    with_log(context, id, "its service died, or stopped listening".into())
}

fn with_log(context: &ValidationContext, id: BenchmarkId, message: String) -> Failure {
    let log = std::fs::read(context.folder.log(&context.plan, Task::Benchmark(id, Step::StartService)));
    Failure {
        output_tail: words::last_lines(&log.unwrap_or_default(), TAIL_LINES),
        ..Failure::new(FailureKind::Service, message)
    }
}
