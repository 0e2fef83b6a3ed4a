//! What a waiting user is told. None of it is evidence, and none of it may hold the run up.

use std::sync::mpsc::SyncSender;

use journal::{BenchmarkId, Nanos, Phase, RunState, Step, Task};

use super::schedule::{LEAST_SAMPLES, SOLO_TIME};
use super::{decide::Slot, judge};
use crate::stats::paired::ROUNDS_FOR_SAME;
use crate::words;

#[derive(Debug, Clone)]
pub enum Update {
    Progress(Progress),
    /// A line that stays.
    Notice(String),
}

#[derive(Debug, Clone, Default)]
pub struct Progress {
    pub activity: String,
    /// The measuring time spent, and an estimate of what is left.
    pub spent: Nanos,
    pub left: Option<Nanos>,
}

/// Updates that the reader has no room for are dropped.
#[derive(Clone, Default)]
pub struct Updates {
    pub sender: Option<SyncSender<Update>>,
    /// Whether anyone would see a [`Progress`].
    pub with_progress: bool,
}

impl Updates {
    fn send(&self, update: impl FnOnce() -> Update) {
        if let Some(sender) = &self.sender {
            let _ = sender.try_send(update());
        }
    }

    pub fn notice(&self, text: String) {
        self.send(|| Update::Notice(text));
    }

    pub(super) fn batch(&self, state: &RunState, slots: &[Slot]) {
        if self.with_progress {
            self.send(|| Update::Progress(progress(state, slots)));
        }
    }
}

fn progress(state: &RunState, slots: &[Slot]) -> Progress {
    let main = slots
        .iter()
        .find(|(task, _)| !matches!(task, Task::Benchmark(_, Step::Prepare)))
        .unwrap_or(&slots[0]);
    let activity = match (main.0, state.current_group()) {
        (Task::Checkout(side), _) => format!("checking out {}", state.plan.sides[side].label),
        (Task::Build(side), _) => format!("building {}", state.plan.sides[side].label).trim_end().to_owned(),
        (Task::Benchmark(id, Step::Sample), Some(group))
            if group.members.len() > 1 && group.layout != journal::Layout::Sequential =>
        {
            format!("round {}: {}", main.1 + 1, state.plan.label(id))
        }
        (Task::Benchmark(id, Step::Sample), _) => {
            let of = state.plan.benchmarks[id].repetitions.map(|all| format!("/{all}")).unwrap_or_default();
            format!("sample {}{of}: {}", state.benchmarks[id].samples.len() + 1, state.plan.label(id))
        }
        (Task::Benchmark(id, step), _) => {
            format!("{}: {}", words::name_of(&step).replace('_', " "), state.plan.label(id))
        }
    };
    let spent = state.benchmarks.iter().map(|progress| progress.sampling).sum();
    Progress { activity, spent, left: time_left(state).filter(|_| state.phase == Phase::Measuring) }
}

/// Benchmarks that have not run yet are taken to be like those that have.
fn time_left(state: &RunState) -> Option<Nanos> {
    let cost = |id: BenchmarkId| {
        let progress = &state.benchmarks[id];
        if progress.samples.is_empty() {
            progress.latest
        } else {
            Some(progress.sampling.times(1.0 / progress.samples.len() as f64))
        }
    };
    let known: Vec<Nanos> = (0..state.benchmarks.len()).map(BenchmarkId).filter_map(cost).collect();
    let usual =
        known.first().map(|_| known.iter().copied().sum::<Nanos>().times(1.0 / known.len() as f64))?;
    let mut left = Nanos::ZERO;
    for group in &state.plan.groups[state.group..] {
        for &id in group.members.iter().filter(|&&id| state.benchmarks[id].is_active()) {
            let (cost, taken) = (cost(id).unwrap_or(usual), state.benchmarks[id].samples.len());
            let of = |samples: usize| cost.times(samples as f64);
            let whole = match (state.plan.benchmarks[id].repetitions, state.plan.settings.budget) {
                (Some(all), _) => of(all as usize),
                (None, budget) if group.pairs.is_empty() => {
                    budget.unwrap_or(SOLO_TIME.1.max(of(LEAST_SAMPLES)))
                }
                (None, budget) => {
                    let most = budget
                        .map_or(judge::DEFAULT_BUDGET.times(0.5).max(of(judge::LEAST_ROUNDS)), |all| {
                            all.times(0.5)
                        });
                    if taken < ROUNDS_FOR_SAME { most.min(of(ROUNDS_FOR_SAME)) } else { most }
                }
            };
            left += whole - of(taken);
        }
    }
    Some(left)
}
