//! Picks the next work for the group that is being measured: which hooks, and how many samples.

use std::collections::HashSet;

use journal::{BenchmarkId, Event, Group, Layout, Nanos, RunState, Step, StopReason, Task};

use super::blocks::{are_measured_apart, block_room};
use super::decide::{Action, Slot};
use super::judge;
use crate::metrics::{self, WALL};
use crate::stats::dice::Dice;
use crate::stats::{looks, summary};

/// About how much work one batch holds, which is what a power cut can lose.
pub const SLICE: Nanos = Nanos::from_millis(250);
/// The least work between two looks at a comparison, so that commits do not outweigh samples.
const LOOK_SLICE: Nanos = Nanos::from_millis(15);
/// Bounds that keep a batch, and with it the keeper's memory, small.
const BATCH_SAMPLES: usize = 512;
const BATCH_BENCHMARKS: usize = 32;

const SHELL_STARTS: usize = 5;

/// A benchmark that is not compared takes at least this many samples, then goes on until its median
/// is known to [`TOLERANCE`], for at least the shorter of these times and at most the longer.
pub const LEAST_SAMPLES: usize = 10;
pub const SOLO_TIME: (Nanos, Nanos) = (Nanos::from_millis(500), Nanos::from_secs(3));
const TOLERANCE: f64 = 0.01;

pub fn next(state: &RunState, group: &Group) -> Action {
    let once =
        |id: BenchmarkId, step| Action::Run(vec![(Task::Benchmark(id, step), state.benchmarks[id].round)]);
    if let Some(id) = state.concluding {
        return once(id, Step::Conclude);
    }
    if state.plan.observation && group.members.iter().any(|&id| state.benchmarks[id].has_failed()) {
        return Event::Stopped(StopReason::CaseFailed).into();
    }
    let apart = are_measured_apart(state, group);
    let mut decisions: Vec<Event> = judge::due(state, group, apart).into_iter().map(Event::Judged).collect();
    if decisions.is_empty() {
        decisions.extend(sated(state, group, apart).into_iter().map(Event::Enough));
    }
    if !decisions.is_empty() {
        return Action::Record(decisions);
    }
    let Some(scope) = &state.scope else { return open_scope(state, group).into() };
    let stale: Vec<_> = scope.members.iter().copied().filter(|&id| needs_rebinding(state, id)).collect();
    if !stale.is_empty() {
        return Action::Bind(stale);
    }
    let active: Vec<_> =
        scope.members.iter().copied().filter(|&id| state.benchmarks[id].is_active()).collect();
    let room =
        if group.layout == Layout::Blocks && !apart { block_room(state, group, scope) } else { usize::MAX };
    if scope.closing || active.is_empty() || room == 0 {
        return scope.owed.first().map_or(Event::ScopeClosed.into(), |&id| once(id, Step::Cleanup));
    }
    if let Some(&id) = scope.unprepared.first() {
        return once(id, Step::Setup);
    }
    let with_shell = active.iter().find(|&&id| state.plan.benchmarks[id].command.shell.is_some());
    if let Some(&id) = with_shell.filter(|_| state.shell_starts.is_empty()) {
        return Action::Run(vec![(Task::Benchmark(id, Step::ShellStart), 0); SHELL_STARTS]);
    }
    let warmups = warmups(state, &active);
    Action::Run(if warmups.is_empty() { samples(state, group, &active, room) } else { warmups })
}

pub fn dice(state: &RunState) -> Dice {
    Dice::new(state.plan.settings.seed, state.group)
}

/// The members in the order of one round. Phases keep theirs, and only their sides are shuffled.
fn order(state: &RunState, group: &Group, round: u32) -> Vec<BenchmarkId> {
    if group.layout != Layout::Phases {
        return dice(state).order(&group.members, round);
    }
    let side = |&id: &BenchmarkId| state.plan.benchmarks[id].side;
    dice(state)
        .order(&group.members.chunk_by(|one, next| side(one) == side(next)).collect::<Vec<_>>(), round)
        .concat()
}

fn open_scope(state: &RunState, group: &Group) -> Event {
    let active = || group.members.iter().copied().filter(|&id| state.benchmarks[id].is_active());
    let Some(round) = active().map(|id| state.benchmarks[id].round).min() else {
        return Event::GroupFinished;
    };
    Event::ScopeOpened(match group.layout {
        Layout::Rounds | Layout::Phases => active().collect(),
        Layout::Sequential => active().take(1).collect(),
        Layout::Blocks => {
            let is_due =
                |&id: &BenchmarkId| state.benchmarks[id].is_active() && state.benchmarks[id].round == round;
            order(state, group, round).into_iter().filter(is_due).take(1).collect()
        }
    })
}

/// Whether a hook may have written the benchmark's files since they were first fingerprinted.
fn needs_rebinding(state: &RunState, id: BenchmarkId) -> bool {
    let (hooks, progress) = (&state.plan.benchmarks[id].hooks, &state.benchmarks[id]);
    (hooks.setup.is_some() || hooks.prepare.is_some()) && progress.latest.is_some() && !progress.rebound
}

/// The members that need no more samples.
fn sated(state: &RunState, group: &Group, apart: bool) -> Vec<BenchmarkId> {
    let (mut asked, mut answered) = (HashSet::new(), HashSet::new());
    for &pair in group.pairs.iter().filter(|&&pair| !apart && !state.is_void(pair)) {
        let set = if state.judgements.contains_key(&pair) { &mut answered } else { &mut asked };
        set.extend([pair.baseline, pair.candidate]);
    }
    let is_sated = |&id: &BenchmarkId| match state.plan.benchmarks[id].repetitions {
        Some(wanted) => state.benchmarks[id].samples.len() >= wanted as usize,
        // The other phases keep up with the one that is compared.
        None if group.layout == Layout::Phases && !group.pairs.is_empty() => asked.is_empty(),
        None => !asked.contains(&id) && (answered.contains(&id) || is_known_alone(state, group, id)),
    };
    group.members.iter().copied().filter(|&id| state.benchmarks[id].is_active()).filter(is_sated).collect()
}

fn is_known_alone(state: &RunState, group: &Group, id: BenchmarkId) -> bool {
    let progress = &state.benchmarks[id];
    let (count, spent) = (progress.samples.len(), progress.sampling);
    let planned = &state.plan.benchmarks[id];
    let least = planned.least_samples.map_or(LEAST_SAMPLES, |least| least as usize);
    let out_of_time = match state.plan.settings.budget {
        _ if planned.most_samples.is_some_and(|most| count >= most as usize) => true,
        _ if planned.least_samples.is_some() && count < least => false,
        Some(budget) => count > 0 && spent >= budget.times(if group.pairs.is_empty() { 1.0 } else { 0.5 }),
        None => count >= least && spent >= SOLO_TIME.1,
    };
    let walls = || metrics::values(&progress.samples, WALL);
    out_of_time || (count >= least && spent >= SOLO_TIME.0 && summary::median_is_known(&walls(), TOLERANCE))
}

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

/// Warmups go round by round too, in the order given.
fn warmups(state: &RunState, active: &[BenchmarkId]) -> Vec<Slot> {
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

fn samples(state: &RunState, group: &Group, active: &[BenchmarkId], room: usize) -> Vec<Slot> {
    // The next execution would write over a harness's file before it was read.
    let has_file = active.iter().any(|&id| state.plan.benchmarks[id].results_file().is_some());
    let most = if has_file {
        1
    } else if active.len() > BATCH_BENCHMARKS {
        BATCH_BENCHMARKS
    } else {
        BATCH_SAMPLES.min(room)
    };
    let first = active.iter().map(|&id| state.benchmarks[id].round).min().unwrap_or(0);
    let rounds = rounds_in_batch(state, group, active).min(most.div_ceil(active.len())) as u32;
    let wanted = |id: BenchmarkId, step: u32, more: u32| {
        // At its bound, a member takes one more only to catch up with the round that is open.
        let (planned, taken) =
            (&state.plan.benchmarks[id], state.benchmarks[id].samples.len() + more as usize);
        planned.repetitions.is_none_or(|all| taken < all as usize)
            && planned.most_samples.is_none_or(|most| taken < most as usize || step == 0)
    };
    let mut executions = Vec::new();
    for step in 0..rounds {
        if group.layout.is_in_rounds() {
            let round = first + step;
            let is_due = |&id: &BenchmarkId| {
                let progress = &state.benchmarks[id];
                progress.is_active()
                    && round.checked_sub(progress.round).is_some_and(|more| wanted(id, step, more))
            };
            executions.extend(order(state, group, round).into_iter().filter(is_due).map(|id| (id, round)));
        } else if wanted(active[0], step, step) {
            executions.push((active[0], first));
        }
    }
    let mut slots = Vec::new();
    executions
        .into_iter()
        .take(most)
        .for_each(|(id, round)| push(state, &mut slots, id, Step::Sample, round));
    slots
}

/// As many as fit a slice, but none past the next point at which the samples might be enough.
fn rounds_in_batch(state: &RunState, group: &Group, active: &[BenchmarkId]) -> usize {
    let Some(cost) = active.iter().map(|&id| state.benchmarks[id].latest).sum::<Option<Nanos>>() else {
        return 1;
    };
    let fitting = |time: Nanos| (time.0 / cost.0.max(1)) as usize;
    let until_look = judge::fewest_open_rounds(state, group)
        .filter(|_| group.layout.is_in_rounds())
        .map(|rounds| looks::next(rounds + fitting(LOOK_SLICE).max(1)) - rounds);
    let until_least =
        active.iter().filter(|&&id| state.plan.benchmarks[id].repetitions.is_none()).filter_map(|&id| {
            let missing = state.plan.benchmarks[id]
                .least_samples
                .map_or(LEAST_SAMPLES, |least| least as usize)
                .saturating_sub(state.benchmarks[id].samples.len());
            (missing > fitting(SOLO_TIME.0)).then_some(missing)
        });
    let within_budget = state.plan.settings.budget.map_or(SLICE, |budget| SLICE.min(budget.times(0.1)));
    until_look.or(until_least.min()).unwrap_or(usize::MAX).min(fitting(within_budget) + 1)
}
