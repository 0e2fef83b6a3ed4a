//! What the supervisor can be told to do next.

use std::path::PathBuf;

use journal::{BenchmarkId, Bytes, Event, Onset, Pair, ResourceId, RunState, SideId, Step, Task};

use crate::stacks::blame::Question;

/// One execution, and the round that it belongs to.
pub type Slot = (Task, u32);

#[derive(Debug, PartialEq)]
pub enum Action {
    /// Nothing needs doing but to write these down.
    Record(Vec<Event>),
    Run(Vec<Slot>),
    /// Take a slot of the kept builds as this side's checkout.
    Lease(SideId),
    Fingerprint(SideId),
    /// Find a free port for this benchmark's service.
    ChoosePort(BenchmarkId),
    Bind(Vec<BenchmarkId>),
    /// Find out from their traces whether the sides of these pairs run their own code.
    Examine(Vec<Pair>),
    /// Decide whether this pair runs in duets, each of which needs this much memory.
    Overlap(Pair, Bytes),
    /// Find the functions behind a change, from its sides' profiles.
    Explain(Box<Question>),
    /// Read the snapshots of the jobs that were killed.
    Diagnose,
    /// Choose a bisection's next comparison.
    PickCommit,
    /// Raise a night's alarms, with their commits from the repository at this path.
    Alarm(PathBuf, Vec<(BenchmarkId, Onset)>),
    /// End all the run's processes.
    Release,
    /// Take what the keepers' receipts hold of a batch that nobody saw finish.
    Salvage,
    Check(SideId),
    Discard(ResourceId),
    Done,
}

impl From<Event> for Action {
    fn from(event: Event) -> Self {
        Self::Record(vec![event])
    }
}

impl Action {
    /// One step of a benchmark, in its current round.
    pub fn once(state: &RunState, id: BenchmarkId, step: Step) -> Self {
        Self::Run(vec![(Task::Benchmark(id, step), state.benchmarks[id].round)])
    }
}
