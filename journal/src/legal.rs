//! Which events can follow a state.

use std::collections::BTreeSet;

use crate::{
    Alarm, BenchmarkId, Event, Examination, Explanation, Judgement, Overlap, Phase, Resource, RunState,
    Status, Step, Task, TaskOutcome, TaskResult,
};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("impossible event: {0}")]
pub struct Impossible(pub &'static str);

pub(crate) type Folded = Result<(), Impossible>;

pub(crate) fn require(condition: bool, otherwise: &'static str) -> Folded {
    if condition { Ok(()) } else { Err(Impossible(otherwise)) }
}

impl RunState {
    pub(crate) fn check(&self, event: &Event) -> Folded {
        let known = |id: &BenchmarkId| id.0 < self.benchmarks.len();
        let working = matches!(self.phase, Phase::Building | Phase::Measuring);
        match event {
            Event::Supervised(_) => {
                let only_files =
                    self.unreleased().all(|(_, resource)| matches!(resource, Resource::Checkout(_)));
                require(only_files, "the last supervisor's processes are not released")
            }
            Event::EpochStarted(_) => require(self.phase == Phase::Created, "an epoch began in mid-run"),
            Event::IterationRestarted => {
                require(self.phase == Phase::Created, "an iteration restarted in mid-run")
            }
            Event::Resumed => {
                let resumable = self.status.is_some_and(Status::is_resumable) && self.is_clean();
                require(resumable, "only a cleanly stopped run can be resumed")
            }
            Event::Entered(next) => require(self.may_enter(*next), "that phase cannot follow this one"),
            Event::Acquired(_) => require(self.supervision.is_some(), "a resource without a supervisor"),
            Event::Released(id) => {
                require(self.resources.get(id.0).is_some_and(|held| !held.released), "nothing to release")
            }
            Event::BatchStarted { id, tasks } => {
                require(self.in_flight.is_none() && *id == self.batches + 1, "a batch out of sequence")?;
                require(tasks.iter().all(|&(task, _)| self.knows(task)), "a task outside the plan")?;
                // An owed hook may need its checkout made again.
                let closing =
                    tasks.iter().all(|(task, _)| task.is_closing() || matches!(task, Task::Checkout(_)));
                require(closing || (working && self.stop.is_none()), "work after the run stopped")
            }
            Event::BatchFinished { id, outcomes } => {
                let (Some(tasks), true) = (&self.in_flight, *id == self.batches) else {
                    return Err(Impossible("a batch finished that was not in flight"));
                };
                let tasks: BTreeSet<Task> = tasks.iter().map(|&(task, _)| task).collect();
                require(
                    outcomes.iter().all(|outcome| tasks.contains(&outcome.task)),
                    "an outcome without a task",
                )?;
                require(outcomes.iter().all(fits), "a sample that does not fit its task")
            }
            Event::Built { side, .. }
            | Event::Checked { side, .. }
            | Event::EditableInstalled(side, _)
            | Event::Moved(side, _) => require(side.0 < self.sides.len(), "a side outside the plan"),
            Event::Bound(id, _)
            | Event::PortChosen(id, _)
            | Event::SamplingDone(id)
            | Event::Alarmed(Alarm { benchmark: id, .. }) => {
                require(known(id), "a benchmark outside the plan")
            }
            Event::Extended { group, .. } => {
                require(group.purpose.original().iter().all(known), "a benchmark outside the plan")
            }
            Event::BlockOpened { members, .. } | Event::TraceOpened(members) => {
                require(self.phase == Phase::Measuring && self.block.is_none(), "a block cannot open now")?;
                require(!members.is_empty() && members.iter().all(known), "a benchmark outside the plan")
            }
            Event::ProfileOpened(id) => require(
                self.phase == Phase::Measuring && self.block.is_none() && known(id),
                "a block cannot open now",
            ),
            Event::BlockClosed => {
                require(self.block.is_some() && self.owed().next().is_none(), "hooks are owed")
            }
            Event::Judged(Judgement { pair, .. })
            | Event::Examined(Examination { pair, .. })
            | Event::Explained(Explanation { pair, .. })
            | Event::Overlapped(Overlap { pair, .. })
            | Event::Shortened(pair, _)
            | Event::Prolonged(pair, _) => {
                require(known(&pair.baseline) && known(&pair.candidate), "a pair outside the plan")
            }
            Event::GroupFinished => {
                require(self.current_group().is_some() && self.block.is_none(), "no group to finish")
            }
            Event::Finished(status) => {
                require(self.phase == Phase::Validating && *status != Status::Running, "finished unvalidated")
            }

            Event::Created(..)
            | Event::Found(_)
            | Event::Described(_)
            | Event::Diagnosed(_)
            | Event::Died(_)
            | Event::HostObserved(_)
            | Event::Gated(_)
            | Event::Noted(_)
            | Event::UntrackedUsed(_)
            | Event::Stopped(_)
            | Event::CleanedUp(_) => Ok(()),
        }
    }

    fn may_enter(&self, next: Phase) -> bool {
        match (self.phase, next) {
            // A bisection builds again between its comparisons.
            (Phase::Created | Phase::Measuring, Phase::Building) | (Phase::Building, Phase::Measuring) => {
                !self.epochs.is_empty()
            }
            // Recovery cleans up from any phase, and again while a cleanup is unconfirmed.
            (_, Phase::CleaningUp) => true,
            (Phase::CleaningUp, Phase::Validating) => self.cleanup.is_some() && self.in_flight.is_none(),
            _ => false,
        }
    }

    fn knows(&self, task: Task) -> bool {
        match task {
            Task::Checkout(side) | Task::Build(side) => side.0 < self.sides.len(),
            Task::Benchmark(id, _) => id.0 < self.benchmarks.len(),
        }
    }
}

fn fits(outcome: &TaskOutcome) -> bool {
    let has_samples = matches!(outcome.result, TaskResult::Measured(_) | TaskResult::Answered(..));
    !has_samples || matches!(outcome.task, Task::Benchmark(_, Step::Sample | Step::Duet))
}
