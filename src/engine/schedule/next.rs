//! The next step for a group: record a decision, run a hook, or take samples.

use std::collections::HashSet;

use journal::{BenchmarkId, Block, Event, Purpose, RunState, Step, StopReason, Task};

use super::block_steps::{closing_step, opening_step};
use super::duets::{self, Next};
use super::layouts::strategy;
use super::stopping::{self, Budget, Stop, Used};
use super::strategy::{GroupView, Strategy};
use super::{batch, judge};
use crate::engine::action::Action;
use crate::metrics::{self, MetricId};
use crate::stats::interval;

const SHELL_STARTS: usize = 5;
/// A benchmark alone has its answer once its median is known to this fraction.
const MEDIAN_TOLERANCE: f64 = 0.01;

pub fn next(view: GroupView) -> Action {
    let GroupView { state, group } = view;
    if let Some(id) = state.concluding {
        return Action::once(state, id, Step::Conclude);
    }
    let is_case = matches!(group.purpose, Purpose::Case | Purpose::Control);
    if is_case && group.members.iter().any(|&id| state.benchmarks[id].has_failed()) {
        return Event::Stopped(StopReason::CaseFailed).into();
    }
    let strategy = &*strategy(view);
    let mut decisions = judge::due(view, strategy);
    if decisions.is_empty() {
        decisions.extend(finished_members(view, strategy).into_iter().map(Event::SamplingDone));
    }
    if !decisions.is_empty() {
        return Action::Record(decisions);
    }
    if let Some(block) = &state.block {
        return within_block(view, strategy, block);
    }
    match view.active().map(|id| state.benchmarks[id].round).min() {
        Some(round) => Event::BlockOpened {
            members: strategy.next_block(view, round),
            is_one_round: !strategy.shares_block(),
        }
        .into(),
        None => Event::GroupFinished.into(),
    }
}

fn within_block(view: GroupView, strategy: &dyn Strategy, block: &Block) -> Action {
    let state = view.state;
    let stale: Vec<_> = block.members.iter().copied().filter(|&id| needs_rebinding(state, id)).collect();
    if !stale.is_empty() {
        return Action::Bind(stale);
    }
    let active: Vec<_> =
        block.members.iter().copied().filter(|&id| state.benchmarks[id].is_active()).collect();
    let room = strategy.room(view, block);
    if block.closing || active.is_empty() || room == 0 {
        return closing_step(state, block);
    }
    if let Some(step) = opening_step(state, block) {
        return step;
    }
    if state.shell_starts.is_empty()
        && let Some(&id) = active.iter().find(|&&id| state.plan.benchmarks[id].command.shell.is_some())
    {
        return Action::Run(vec![(Task::Benchmark(id, Step::ShellStart), 0); SHELL_STARTS]);
    }
    if let Some(&id) = active.iter().find(|&&id| hides_behind_shim(state, id)) {
        return batch::one_warmup(state, id, Step::Trace);
    }
    let warmups = batch::warmups(state, &active);
    if !warmups.is_empty() {
        return Action::Run(warmups);
    }
    match duets::next(view) {
        Next::Action(action) => action,
        Next::LoneRound => Action::Run(batch::samples(view, strategy, &active, active.len())),
        Next::Rounds => Action::Run(batch::samples(view, strategy, &active, room)),
    }
}

/// Whether tracing a warmup that is due anyway may show which program really runs.
fn hides_behind_shim(state: &RunState, id: BenchmarkId) -> bool {
    let measured = &state.benchmarks[id];
    measured.traces.is_empty()
        && measured.warmed < state.plan.benchmarks[id].warmups
        && measured.binding.as_ref().is_some_and(|binding| binding.may_be_shim)
}

/// Whether a hook may have written the benchmark's files since they were first fingerprinted.
fn needs_rebinding(state: &RunState, id: BenchmarkId) -> bool {
    let hooks = &state.plan.benchmarks[id].hooks;
    let measured = &state.benchmarks[id];
    (hooks.setup.is_some() || hooks.prepare.is_some()) && measured.latest.is_some() && !measured.rebound
}

/// The active members that need no more samples.
fn finished_members(view: GroupView, strategy: &dyn Strategy) -> Vec<BenchmarkId> {
    let GroupView { state, group } = view;
    let mut in_open_pair = HashSet::new();
    let mut in_judged_pair = HashSet::new();
    if strategy.takes_turns() {
        for &pair in group.pairs.iter().filter(|&&pair| !state.is_void(pair)) {
            let set =
                if state.judgements.contains_key(&pair) { &mut in_judged_pair } else { &mut in_open_pair };
            set.extend([pair.baseline, pair.candidate]);
        }
    }
    let is_finished = |&id: &BenchmarkId| {
        if state.plan.benchmarks[id].repetitions.is_some() {
            is_finished_alone(view, id)
        } else if strategy.members_need_each_other() && !group.pairs.is_empty() {
            in_open_pair.is_empty()
        } else {
            !in_open_pair.contains(&id) && (in_judged_pair.contains(&id) || is_finished_alone(view, id))
        }
    };
    view.active().filter(is_finished).collect()
}

fn is_finished_alone(GroupView { state, group }: GroupView, id: BenchmarkId) -> bool {
    let planned = &state.plan.benchmarks[id];
    let samples = &state.benchmarks[id].samples;
    let used = Used { samples: samples.len(), rounds: samples.len(), time: state.benchmarks[id].sampling };
    match stopping::check(
        planned,
        Budget::of_solo(&state.plan.settings, planned, !group.pairs.is_empty()),
        used,
    ) {
        Stop::NotYet => false,
        Stop::IfAnswered => {
            used.samples >= stopping::min_solo_samples(planned)
                && used.time >= batch::MIN_SOLO_TIME
                && interval::median_is_known(&metrics::values(samples, MetricId::Wall), MEDIAN_TOLERANCE)
        }
        Stop::Now => true,
    }
}
