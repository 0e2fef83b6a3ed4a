//! Says what a run is doing, and how long it will take, for those who wait.

use journal::{BenchmarkId, Event, Nanos, Phase, RunState, Step, Task, Timestamp};

use super::schedule::{LEAST_SAMPLES, SOLO_TIME};
use super::{decide::Slot, judge};
use crate::progress::{Estimate, Line, Stage, Subject, Update, Updates};
use crate::stats::looks::ROUNDS_FOR_SAME;
use crate::store::RunFolder;
use crate::words;

/// runproof's own progress line for a benchmark, or with none for the build.
fn own_line(state: &RunState, folder: &RunFolder, id: Option<BenchmarkId>, stage: Stage) -> Update {
    let subject = match id {
        Some(id) => {
            Subject { id: Some(id), label: state.plan.label(id), folder: folder.benchmark(&state.plan, id) }
        }
        None => Subject { id, label: "build".into(), folder: folder.path().to_owned() },
    };
    let taken = id.map_or(0, |id| state.benchmarks[id].samples.len() as u32);
    let total = id
        .and_then(|id| state.plan.benchmarks[id].repetitions)
        .or((stage == Stage::Complete).then_some(taken));
    let since = state.epochs.last().map_or(state.created(), |epoch| epoch.started);
    let (repetition, elapsed) = (taken + u32::from(stage == Stage::Measure), Timestamp::now().0 - since.0);
    Update::Own(
        subject,
        Line {
            stage,
            repetition,
            completed: total.map_or(0, |_| taken),
            total: total.unwrap_or(0),
            failed: 0,
            elapsed,
        },
    )
}

pub fn announce_event(updates: &Updates, state: &RunState, folder: &RunFolder, event: &Event) {
    if let Event::Enough(id) = *event {
        updates.send(|| own_line(state, folder, Some(id), Stage::Complete));
    }
}

/// Conclude and cleanup hooks have no line, so that the last one before a failure survives them.
pub fn announce_batch(updates: &Updates, state: &RunState, folder: &RunFolder, slots: &[Slot]) {
    let stage = |task: Task| match task {
        Task::Checkout(_) | Task::Build(_) => Some((None, Stage::Build)),
        Task::Benchmark(id, Step::Setup) => Some((Some(id), Stage::Initialize)),
        Task::Benchmark(id, Step::Warmup) => Some((Some(id), Stage::Warmup)),
        Task::Benchmark(id, Step::Sample) => Some((Some(id), Stage::Measure)),
        Task::Benchmark(..) => None,
    };
    for (id, stage) in slots.iter().filter_map(|slot| stage(slot.0)).collect::<indexmap::IndexSet<_>>() {
        updates.send(|| own_line(state, folder, id, stage));
    }
    if updates.with_estimates {
        updates.send(|| Update::Estimate(progress(state, slots)));
    }
}

fn progress(state: &RunState, slots: &[Slot]) -> Estimate {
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
    Estimate { activity, spent, left: time_left(state).filter(|_| state.phase == Phase::Measuring) }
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
