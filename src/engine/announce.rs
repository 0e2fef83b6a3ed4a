//! Says what a run is doing, and how long it will take, for those who wait.

use journal::{BenchmarkId, Event, Nanos, Phase, RunState, SideId, Step, Task, Timestamp};

use super::action::Slot;
use super::schedule::stopping::Budget;
use super::schedule::{self, GroupView};
use crate::analysis::bisect::{self, Sought, Standing};
use crate::git::bisect::NextCommit;
use crate::progress::{Line, Stage, Subject, TimeEstimate, Update, Updates};
use crate::public_names::Named;
use crate::stats::looks::ROUNDS_FOR_SAME;
use crate::store::RunFolder;
use crate::words;

/// The benchmark, or for a build the side, that a line is about.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum About {
    Benchmark(BenchmarkId),
    Checkout(SideId),
    Build(SideId),
}

fn subject(state: &RunState, folder: &RunFolder, about: About, stage: Stage) -> Subject {
    let plan = &state.plan;
    match about {
        About::Benchmark(id) => Subject {
            id: Some(id),
            label: plan.label(id),
            folder: folder.benchmark(plan, id),
            position: (state.current_group())
                .filter(|group| plan.groups.len() > 1 && !group.purpose.is_bisection())
                .map(|_| (state.group + 1, plan.groups.len())),
            is_main_step: stage == Stage::Measure,
            is_checked: plan.benchmarks[id].worker.is_some(),
        },
        About::Checkout(side) | About::Build(side) => Subject {
            id: None,
            label: plan.sides[side].label.clone(),
            folder: folder.path().to_owned(),
            position: None,
            is_main_step: about == About::Build(side),
            is_checked: plan.benchmarks.iter().any(|benchmark| benchmark.worker.is_some()),
        },
    }
}

/// runproof's own progress line.
fn own_line(state: &RunState, folder: &RunFolder, about: About, stage: Stage) -> Update {
    let subject = subject(state, folder, about, stage);
    let id = subject.id;
    let taken = id.map_or(0, |id| state.benchmarks[id].samples.len() as u32);
    let total = id
        .and_then(|id| state.plan.benchmarks[id].repetitions)
        .or((stage == Stage::Complete).then_some(taken));
    let since = state.epochs.last().map_or(state.created(), |epoch| epoch.started);
    let repetition = taken + u32::from(stage == Stage::Measure);
    let elapsed = Timestamp::now().0 - since.0;
    Update::Own(
        subject,
        Line {
            stage,
            repetition,
            completed: if total.is_some() { taken } else { 0 },
            total: total.unwrap_or(0),
            failed: 0,
            elapsed,
        },
    )
}

pub fn event(updates: &Updates, state: &RunState, folder: &RunFolder, event: &Event) {
    if let Event::SamplingDone(id) = *event {
        updates.send(|| own_line(state, folder, About::Benchmark(id), Stage::Complete));
    }
}

/// Conclude and cleanup hooks have no line, so that the last one before a failure survives them.
pub fn batch(updates: &Updates, state: &RunState, folder: &RunFolder, slots: &[Slot]) {
    let stage = |task: Task| match task {
        Task::Checkout(side) => Some((About::Checkout(side), Stage::Build)),
        Task::Build(side) => Some((About::Build(side), Stage::Build)),
        Task::Benchmark(id, Step::Setup) => Some((About::Benchmark(id), Stage::Initialize)),
        Task::Benchmark(id, Step::Trace | Step::Warmup) => Some((About::Benchmark(id), Stage::Warmup)),
        Task::Benchmark(id, Step::Sample | Step::Duet) => Some((About::Benchmark(id), Stage::Measure)),
        Task::Benchmark(..) => None,
    };
    for (about, stage) in slots.iter().filter_map(|slot| stage(slot.0)).collect::<indexmap::IndexSet<_>>() {
        updates.send(|| own_line(state, folder, about, stage));
    }
    if updates.with_estimates {
        updates.send(|| Update::Estimate(estimate(state, slots)));
    }
}

/// Tells what the last step of a bisection has shown, and what `event` makes the next one.
pub fn bisection(updates: &Updates, state: &RunState, next: &NextCommit, event: &Event) {
    let (Some(last), Event::Extended { .. }) = (state.finished_groups().last(), event) else { return };
    let describe = |id: &str| {
        state.commits.get(id).map_or(format!("{id:.10}"), |one| words::commit(id, &one.subject, &one.author))
    };
    let commit = state.plan.commit(bisect::sides(state, last).1);
    let change =
        bisect::deciding(state, last).and_then(|one| one.ratio).map(words::signed).unwrap_or_default();
    updates.send(|| {
        Update::Milestone(match bisect::standing(state, last) {
            Standing::Skipped => format!("{commit:.10} could not be built or measured, and is skipped"),
            found => format!("{commit:.10} is {} ({change})", Sought::of(state).name_of(found)),
        })
    });
    updates.send(|| {
        Update::Milestone(match next {
            // The search takes a step for each halving, and one to confirm.
            NextCommit::Try { commit, open } => format!(
                "about {} left, for {}: trying {}",
                words::count(open.ilog2() as usize + 2, "step"),
                words::count(open + 1, "commit"),
                describe(commit)
            ),
            NextCommit::Exhausted { before, .. } => {
                format!("last step: confirming the suspect against {}", describe(before))
            }
        })
    });
}

fn estimate(state: &RunState, slots: &[Slot]) -> TimeEstimate {
    let main = slots
        .iter()
        .find(|(task, _)| !matches!(task, Task::Benchmark(_, Step::Prepare)))
        .unwrap_or(&slots[0]);
    let activity = match (main.0, GroupView::current(state)) {
        (Task::Checkout(side), _) => format!("checking out {}", state.plan.sides[side].label),
        (Task::Build(side), _) => format!("building {}", state.plan.sides[side].label).trim_end().to_owned(),
        (Task::Benchmark(id, Step::Sample), Some(view))
            if view.group.members.len() > 1 && schedule::strategy(view).takes_turns() =>
        {
            format!("round {}: {}", main.1 + 1, state.plan.label(id))
        }
        (Task::Benchmark(id, Step::Sample), _) => {
            let of = state.plan.benchmarks[id].repetitions.map(|all| format!("/{all}")).unwrap_or_default();
            format!("sample {}{of}: {}", state.benchmarks[id].samples.len() + 1, state.plan.label(id))
        }
        (Task::Benchmark(id, step), _) => {
            format!("{}: {}", step.name().replace('_', " "), state.plan.label(id))
        }
    };
    let spent = state.benchmarks.iter().map(|measured| measured.sampling).sum();
    TimeEstimate {
        activity,
        spent,
        left: if state.phase == Phase::Measuring { time_left(state) } else { None },
    }
}

/// Benchmarks that have not run yet are taken to be like those that have.
fn time_left(state: &RunState) -> Option<Nanos> {
    let cost = |id: BenchmarkId| {
        let measured = &state.benchmarks[id];
        if measured.samples.is_empty() {
            measured.latest
        } else {
            Some(measured.sampling.times(1.0 / measured.samples.len() as f64))
        }
    };
    let known: Vec<Nanos> = (0..state.benchmarks.len()).map(BenchmarkId).filter_map(cost).collect();
    if known.is_empty() {
        return None;
    }
    let usual = known.iter().copied().sum::<Nanos>().times(1.0 / known.len() as f64);
    let mut left = Nanos::ZERO;
    for group in &state.plan.groups[state.group..] {
        for &id in group.members.iter().filter(|&&id| state.benchmarks[id].is_active()) {
            let cost = cost(id).unwrap_or(usual);
            let taken = state.benchmarks[id].samples.len();
            let of = |samples: usize| cost.times(samples as f64);
            let planned = &state.plan.benchmarks[id];
            let whole = match planned.repetitions {
                Some(all) => of(all as usize),
                None if group.pairs.is_empty() => {
                    Budget::of_solo(&state.plan.settings, planned, false).expected_time(cost)
                }
                None => {
                    let longest = Budget::of_comparison(&state.plan.settings).expected_time(of(2)).times(0.5);
                    if taken < ROUNDS_FOR_SAME { longest.min(of(ROUNDS_FOR_SAME)) } else { longest }
                }
            };
            left += whole - of(taken);
        }
    }
    Some(left)
}
