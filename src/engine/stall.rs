//! Keeps a run from repeating without end a batch that gets it no further.

use journal::{RunState, TaskOutcome, TaskResult};

use super::fault::Fault;

/// More pauses than a person makes within one round. A workload that signals its keeper causes one each time.
const MAX_REPEATS: u32 = 25;

#[derive(Default)]
pub struct StallGuard {
    /// The run's samples when a batch was last disturbed, and how often that has happened since they grew.
    samples: usize,
    repeats: u32,
}

impl StallGuard {
    /// Call it before the outcomes are recorded.
    pub fn check(&mut self, state: &RunState, outcomes: &[TaskOutcome]) -> Result<(), Fault> {
        // A batch's first job always runs, and leaves an execution in its keeper's receipt.
        if outcomes.is_empty() {
            return Err(Fault::EmptyBatch);
        }
        if outcomes.iter().any(|outcome| outcome.result == TaskResult::Disturbed) {
            let samples = state.benchmarks.iter().map(|measured| measured.samples.len()).sum();
            self.repeats = if samples > self.samples { 1 } else { self.repeats + 1 };
            self.samples = self.samples.max(samples);
        }
        if self.repeats > MAX_REPEATS { Err(Fault::AlwaysDisturbed(self.repeats)) } else { Ok(()) }
    }
}
