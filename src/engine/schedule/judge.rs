//! Says when a comparison is looked at, with how much of the error rate, and when its judgement is final.

use journal::{BenchmarkId, Event, Group, Judgement, Likeness, Mode, Pair, RunState};

use super::layouts::strategy;
use super::stopping::{self, Budget, Stop, Used};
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

/// The comparisons that have become final, and those that must sample on beyond their budget.
pub fn due(view: GroupView, strategy: &dyn Strategy) -> Vec<Event> {
    let state = view.state;
    let judge = |pair: Pair| {
        let in_own_block =
            |id| state.block.as_ref().is_some_and(|block| block.is_one_round && block.members == [id]);
        let is_mid_round = in_own_block(pair.baseline) || in_own_block(pair.candidate);
        if !strategy.takes_turns() || is_fixed(state, pair) {
            let is_complete = is_complete(state, pair, strategy.takes_turns() && !is_mid_round);
            return if is_complete { look(view, strategy, pair, 1.0, true).map(Event::Judged) } else { None };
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
fn sequential_test(view: GroupView, strategy: &dyn Strategy, pair: Pair) -> Option<Event> {
    let state = view.state;
    let planned = &state.plan.benchmarks[pair.candidate];
    let rounds = rounds::matched(state, pair).len();
    let samples =
        state.benchmarks[pair.baseline].samples.len().min(state.benchmarks[pair.candidate].samples.len());
    let used = Used { samples, rounds, time: strategy.spent(view, pair) };
    let prolonged = state.prolonged.get(&pair).map(|&time| Budget::of_time(time));
    let [share_at_budget, share_after, share_at_end] = looks::BOUND_SHARES;
    let is_gate = gate::covers(state, view.group);
    let narrowed = |mut judged: Judgement, share: f64| {
        if is_gate && judged.paired {
            comparison::narrow(state, &mut judged, &rounds::matched(state, pair), looks::ERROR_RATE * share);
        }
        judged
    };
    let judged = match stopping::check(planned, prolonged.unwrap_or_else(|| strategy.budget(view)), used) {
        Stop::NotYet => return None,
        Stop::IfAnswered => {
            let judged = look(view, strategy, pair, looks::share(rounds)?, false)?;
            match prolonged {
                _ if !judged.comparisons.iter().any(gate::is_open) => judged,
                Some(_) => {
                    Some(narrowed(judged, share_after)).filter(|judged| gate::is_decided(state, judged))?
                }
                None => return None,
            }
        }
        Stop::Now => {
            let may_go_on = prolonged.is_none()
                && is_gate
                && planned.max_samples.is_none_or(|max| samples < max as usize);
            let part = match (may_go_on, prolonged) {
                (true, _) => 1.0 - looks::KEPT_FOR_PROLONGING,
                (_, Some(_)) => looks::KEPT_FOR_PROLONGING,
                (false, None) => 1.0,
            };
            let share = looks::LAST_SHARE * part + looks::share(rounds).unwrap_or(0.0);
            let judged = narrowed(
                look(view, strategy, pair, share, true)?,
                if may_go_on { share_at_budget } else { share_at_end },
            );
            if may_go_on && !gate::is_decided(state, &judged) {
                return Some(Event::Prolonged(pair, stopping::prolonged(used.time)));
            }
            judged
        }
    };
    Some(Event::Judged(judged))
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
    if view.state.likeness(pair) == Some(Likeness::Identical) {
        return comparison::of_identical(view.state, pair, view.group.threshold);
    }
    let mut rounds = rounds::matched(view.state, pair);
    if !strategy.is_paired(view, pair, rounds.len()) {
        rounds.clear();
    }
    let error_rate = looks::ERROR_RATE * share_of_run(view);
    comparison::judge(
        view.state,
        pair,
        &rounds,
        TestParams { threshold: view.group.threshold, error_rate, share, last },
    )
}

/// The part of the run's error rate that each of the group's comparisons gets, by Bonferroni's correction.
fn share_of_run(GroupView { state, group }: GroupView) -> f64 {
    let is_planned = |group: &&Group| group.purpose.original().is_none() && !group.purpose.is_bisection();
    let planned = state.plan.groups.iter().take_while(is_planned);
    let comparisons = match &state.plan.mode {
        // It names a commit only if its ends differ, so their comparison alone bounds a false alarm.
        _ if group.purpose.is_bisection() => group.pairs.len(),
        // However many commits are tried, at most one is compared for each benchmark.
        Mode::Night(check) => planned.map(|each| each.pairs.len()).sum::<usize>() + check.references.len(),
        // The rate holds for each commit.
        Mode::Backfill(_) => planned.map(|each| each.members.len()).sum(),
        _ => planned.map(|each| each.pairs.len()).sum(),
    };
    1.0 / comparisons as f64
}
