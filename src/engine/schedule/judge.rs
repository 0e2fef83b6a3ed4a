//! Says when a comparison is looked at, with how much of the error rate, and when its judgement is final.

use journal::{BenchmarkId, Judgement, Mode, Pair, RunState};

use super::layouts::strategy;
use super::stopping::{self, Stop, Used};
use super::strategy::{GroupView, Strategy};
use crate::analysis::{comparison, gate, rounds};
use crate::stats::looks;
use crate::stats::paired::TestParams;

/// Whether sampling stops by count, so that there is only one look.
fn is_fixed(state: &RunState, pair: Pair) -> bool {
    [pair.baseline, pair.candidate].iter().any(|&id| state.plan.benchmarks[id].repetitions.is_some())
}

/// The rounds so far of the least advanced comparison that may stop early.
pub fn fewest_open_rounds(GroupView { state, group }: GroupView) -> Option<usize> {
    let may_stop_early = state.open_pairs(group).filter(|&pair| !is_fixed(state, pair));
    may_stop_early.map(|pair| rounds::matched(state, pair).len()).min()
}

/// The comparisons that have become final.
pub fn due(view: GroupView, strategy: &dyn Strategy) -> Vec<Judgement> {
    let state = view.state;
    let judge = |pair: Pair| {
        let in_own_block =
            |id| state.block.as_ref().is_some_and(|block| block.is_one_round && block.members == [id]);
        let is_mid_round = in_own_block(pair.baseline) || in_own_block(pair.candidate);
        if !strategy.takes_turns() || is_fixed(state, pair) {
            let is_complete = is_complete(state, pair, strategy.takes_turns() && !is_mid_round);
            return if is_complete { look(view, strategy, pair, 1.0, true) } else { None };
        }
        if is_mid_round || state.benchmarks[pair.baseline].round != state.benchmarks[pair.candidate].round {
            return None;
        }
        sequential_test(view, strategy, pair)
    };
    state.open_pairs(view.group).filter_map(judge).collect()
}

/// Whether a pair that gets a single look has all its samples. If the two are in step, a side with no count of
/// its own only has to keep up with the one that has.
fn is_complete(state: &RunState, pair: Pair, in_step: bool) -> bool {
    let keeps_up = |own: BenchmarkId, other: BenchmarkId| {
        let has_no_count = state.plan.benchmarks[own].repetitions.is_none();
        in_step && has_no_count && state.benchmarks[own].round >= state.benchmarks[other].round
    };
    match (state.benchmarks[pair.baseline].is_done, state.benchmarks[pair.candidate].is_done) {
        (true, true) => true,
        (true, false) => keeps_up(pair.candidate, pair.baseline),
        (false, true) => keeps_up(pair.baseline, pair.candidate),
        (false, false) => false,
    }
}

/// Looks at a pair if its number of rounds is on the schedule, or if sampling must stop.
fn sequential_test(view: GroupView, strategy: &dyn Strategy, pair: Pair) -> Option<Judgement> {
    let state = view.state;
    let rounds = rounds::matched(state, pair).len();
    let samples =
        state.benchmarks[pair.baseline].samples.len().min(state.benchmarks[pair.candidate].samples.len());
    let used = Used { samples, rounds, time: strategy.spent(view, pair) };
    match stopping::check(&state.plan.benchmarks[pair.candidate], strategy.budget(view), used) {
        Stop::NotYet => None,
        Stop::IfAnswered => look(view, strategy, pair, looks::share(rounds)?, false)
            .filter(|judged| !judged.comparisons.iter().any(gate::is_open)),
        Stop::Now => {
            look(view, strategy, pair, looks::LAST_SHARE + looks::share(rounds).unwrap_or(0.0), true)
        }
    }
}

/// What the samples say so far, for the comparisons that a stop has left open.
pub fn provisional(state: &RunState) -> Vec<Judgement> {
    let Some(view) = GroupView::current(state) else { return Vec::new() };
    let strategy = strategy(view);
    let judged = state
        .open_pairs(view.group)
        .filter_map(|pair| look(view, &*strategy, pair, looks::LAST_SHARE, false));
    judged.map(|judgement| Judgement { is_final: false, ..judgement }).collect()
}

fn look(view: GroupView, strategy: &dyn Strategy, pair: Pair, share: f64, last: bool) -> Option<Judgement> {
    let mut rounds = rounds::matched(view.state, pair);
    if !strategy.is_paired(view, pair, rounds.len()) {
        rounds.clear();
    }
    let error_rate = looks::ERROR_RATE / family_size(view) as f64;
    comparison::judge(
        view.state,
        pair,
        &rounds,
        TestParams { threshold: view.group.threshold, error_rate, share, last },
    )
}

/// The number of comparisons that share the error rate, by Bonferroni's correction.
fn family_size(GroupView { state, group }: GroupView) -> usize {
    match state.plan.mode {
        // Its size is not known in advance, and its last comparison guards against an earlier error.
        Mode::Bisect { .. } => group.pairs.len(),
        _ => state.plan.groups.iter().map(|each| each.pairs.len()).sum(),
    }
}
