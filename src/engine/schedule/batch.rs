//! Fills a batch with warmups or samples, and the hooks around each.

use journal::{BenchmarkId, Nanos, RunState, Step, Task};

use super::placement;
use super::stopping::min_solo_samples;
use super::strategy::{GroupView, Strategy};
use crate::engine::action::{Action, Slot};
use crate::stats::looks;

/// About how much work one batch holds, which is what a power cut can lose.
pub const SLICE: Nanos = Nanos::from_millis(250);
/// The least work between two looks at a comparison, so that commits do not outweigh samples.
const LOOK_SLICE: Nanos = Nanos::from_millis(15);
/// Bounds that keep a batch, and with it the keeper's memory, small.
const BATCH_SAMPLES: usize = 512;
const BATCH_BENCHMARKS: usize = 32;
/// A benchmark alone is sampled for at least this long, since a shorter stretch may be one of unusual quiet.
pub const MIN_SOLO_TIME: Nanos = Nanos::from_millis(500);

/// Adds one execution of a benchmark, with the hooks around it.
fn push(state: &RunState, slots: &mut Vec<Slot>, id: BenchmarkId, step: Step, round: u32) {
    let benchmark = &state.plan.benchmarks[id];
    // A conclude hook might remove the results before they were read, so it waits for the next batch.
    let concludes = benchmark.concludes() && !(step == Step::Sample && benchmark.results_file().is_some());
    let steps =
        [(Step::Prepare, benchmark.hooks.prepare.is_some()), (step, true), (Step::Conclude, concludes)];
    slots.extend(
        steps.into_iter().filter(|(_, wanted)| *wanted).map(|(step, _)| (Task::Benchmark(id, step), round)),
    );
}

/// One warmup, traced or not, with its hooks.
pub fn one_warmup(state: &RunState, id: BenchmarkId, step: Step) -> Action {
    let mut slots = Vec::new();
    push(state, &mut slots, id, step, state.benchmarks[id].warmed);
    Action::Run(slots)
}

/// Warmups go round by round too, in the order given.
pub fn warmups(state: &RunState, active: &[BenchmarkId]) -> Vec<Slot> {
    let missing = |id: BenchmarkId| state.benchmarks[id].warmed..state.plan.benchmarks[id].warmups;
    let cold: Vec<_> =
        active.iter().copied().filter(|&id| !missing(id).is_empty()).take(BATCH_BENCHMARKS).collect();
    let first = cold.iter().map(|&id| missing(id).start).min().unwrap_or(0);
    let mut slots = Vec::new();
    for round in (first..).take(BATCH_SAMPLES / cold.len().max(1)) {
        cold.iter()
            .filter(|&&id| missing(id).contains(&round))
            .for_each(|&id| push(state, &mut slots, id, Step::Warmup, round));
    }
    slots
}

pub fn samples(view: GroupView, strategy: &dyn Strategy, active: &[BenchmarkId], room: usize) -> Vec<Slot> {
    let state = view.state;
    // The next execution would write over a microbenchmark tool's file before it was read.
    let has_file = active.iter().any(|&id| state.plan.benchmarks[id].results_file().is_some());
    let max = if has_file {
        1
    } else if active.len() > BATCH_BENCHMARKS {
        BATCH_BENCHMARKS
    } else {
        BATCH_SAMPLES.min(room)
    };
    let first = active.iter().map(|&id| state.benchmarks[id].round).min().unwrap_or(0);
    let rounds = rounds_in_batch(view, strategy, active).min(max.div_ceil(active.len())) as u32;
    let wanted = |id: BenchmarkId, step: u32, more: u32| {
        // At its bound, a member takes one more only to catch up with the round that is open.
        let planned = &state.plan.benchmarks[id];
        let taken = state.benchmarks[id].samples.len() + more as usize;
        planned.repetitions.is_none_or(|all| taken < all as usize)
            && planned.max_samples.is_none_or(|max| taken < max as usize || step == 0)
    };
    let mut executions = Vec::new();
    for step in 0..rounds {
        if strategy.shares_block() {
            let round = first + step;
            let is_due = |&id: &BenchmarkId| {
                let measured = &state.benchmarks[id];
                measured.is_active()
                    && round.checked_sub(measured.round).is_some_and(|more| wanted(id, step, more))
            };
            executions.extend(strategy.order(view, round).into_iter().filter(is_due).map(|id| (id, round)));
        } else if wanted(active[0], step, step) {
            executions.push((active[0], first));
        }
    }
    let mut slots = Vec::new();
    executions.into_iter().take(max).for_each(|(id, round)| push(state, &mut slots, id, Step::Sample, round));
    slots
}

/// As many as fit a slice, but none past the next point at which the samples might be enough.
fn rounds_in_batch(view: GroupView, strategy: &dyn Strategy, active: &[BenchmarkId]) -> usize {
    let state = view.state;
    let Some(cost) = active.iter().map(|&id| state.benchmarks[id].latest).sum::<Option<Nanos>>() else {
        return 1;
    };
    let fitting = |time: Nanos| (time.0 / cost.0.max(1)) as usize;
    let open_rounds = if strategy.shares_block() { view.fewest_open_rounds() } else { None };
    let until_look = open_rounds.map(|rounds| looks::next(rounds + fitting(LOOK_SLICE).max(1)) - rounds);
    let until_min =
        active.iter().filter(|&&id| state.plan.benchmarks[id].repetitions.is_none()).filter_map(|&id| {
            let missing = min_solo_samples(&state.plan.benchmarks[id])
                .saturating_sub(state.benchmarks[id].samples.len());
            (missing > fitting(MIN_SOLO_TIME)).then_some(missing)
        });
    let slice = if placement::matters(view) { placement::SLICE } else { SLICE };
    let within_budget = state.plan.settings.budget.map_or(slice, |budget| slice.min(budget.times(0.1)));
    until_look.or(until_min.min()).unwrap_or(usize::MAX).min(fitting(within_budget) + 1)
}
