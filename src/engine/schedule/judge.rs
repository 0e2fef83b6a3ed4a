//! Says when a comparison is looked at, with how much of the error rate, and when its judgement is final.

use journal::{
    BenchmarkId, Comparison, Event, Group, Judgement, Likeness, Mode, Nanos, Pair, Purpose, RunState, Verdict,
};

use super::duets;
use super::layouts::strategy;
use super::stopping::{self, Budget, Stop, Used};
use super::strategy::{GroupView, Strategy};
use crate::analysis::bisect::worsening;
use crate::analysis::duets::elapsed;
use crate::analysis::{comparison, coverage, gate, rounds};
use crate::metrics::MetricId;
use crate::stats::interval::{PRIOR_DEVIATION, PRIOR_OF_DUETS};
use crate::stats::looks;
use crate::stats::paired::TestParams;

/// A change's size is known once its interval reaches no further than this to each side, or than this part of the change.
const PRECISION: (f64, f64) = (0.05, 0.15);
/// It may take the first number of rounds, and the second if they fit this time.
const ROUNDS_FOR_SIZE: (usize, usize) = (12, 30);
const TIME_FOR_SIZE: Nanos = Nanos::from_secs(4);

/// The comparisons that have become final, and those that must sample on beyond their budget.
pub fn due(view: GroupView, strategy: &dyn Strategy) -> Vec<Event> {
    let state = view.state;
    let judge = |pair: Pair| {
        let in_own_block =
            |id| state.block.as_ref().is_some_and(|block| block.is_one_round && block.members == [id]);
        let is_mid_round = in_own_block(pair.baseline) || in_own_block(pair.candidate);
        if !strategy.takes_turns() || view.is_fixed(pair) {
            let is_complete = is_complete(state, pair, strategy.takes_turns() && !is_mid_round);
            return if is_complete { look(view, strategy, pair, 1.0, true).map(Event::Judged) } else { None };
        }
        if is_mid_round || state.benchmarks[pair.baseline].round != state.benchmarks[pair.candidate].round {
            return None;
        }
        if duets::is_settled(view, pair) { sequential_test(view, strategy, pair) } else { None }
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

/// What the pair has had so far, and the share of the error rate for a look that is due now.
fn progress(view: GroupView, strategy: &dyn Strategy, pair: Pair) -> (Used, Option<f64>) {
    let state = view.state;
    let samples =
        state.benchmarks[pair.baseline].samples.len().min(state.benchmarks[pair.candidate].samples.len());
    let time = strategy.spent(view, pair);
    let Some(cpus) = state.duet_cpus(pair) else {
        let rounds = rounds::matched(state, pair).len();
        return (Used { samples, rounds, time }, looks::share(rounds));
    };
    let duets = rounds::duets(state, pair);
    let due = looks::in_waves(cpus.len())
        .find(|&(count, _)| count >= duets.len())
        .filter(|&(count, _)| count == duets.len());
    (
        Used { samples, rounds: duets.len(), time: time + elapsed(&duets, cpus.len()) },
        due.map(|(_, share)| share),
    )
}

/// Looks at a pair if its number of rounds is on the schedule, or if sampling must stop.
fn sequential_test(view: GroupView, strategy: &dyn Strategy, pair: Pair) -> Option<Event> {
    let state = view.state;
    let planned = &state.plan.benchmarks[pair.candidate];
    let (used, share) = progress(view, strategy, pair);
    let budget = strategy.budget(view);
    let limit = state.prolonged.get(&pair).copied();
    let [share_at_budget, share_after, share_at_end] = looks::BOUND_SHARES;
    let is_gate = gate::covers(state, view.group);
    let narrowed = |mut judged: Judgement, share: f64| {
        if is_gate && judged.paired && judged.lone_rounds.is_none() {
            comparison::narrow(state, &mut judged, &rounds::matched(state, pair), looks::ERROR_RATE * share);
        }
        judged
    };
    // A gate goes on until it has its bound. Without `--budget`, so does any comparison whose verdict is within reach,
    // though in a gate only for a row that looks like a regression.
    let is_worth_more = |judged: &Judgement, limit: Nanos| {
        let may_regress = |row: &Comparison| worsening(row) > 1.0 + row.threshold.unwrap_or(judged.threshold);
        let open = judged.comparisons.iter().filter(|row| gate::is_open(row));
        let needs = open
            .filter(|row| !is_gate || state.plan.settings.require_verdict || may_regress(row))
            .filter_map(|row| row.needs);
        (is_gate && !gate::is_decided(state, judged))
            || (state.plan.settings.budget.is_none()
                && !judged.comparisons.iter().any(gate::is_regression)
                && needs.map(|(_, time)| time).max().is_some_and(|time| time <= limit))
    };
    let judged = match stopping::check(planned, limit.map_or(budget, Budget::of_time), used) {
        Stop::NotYet => return None,
        Stop::IfAnswered => {
            let is_short_of_time = (looks::MIN_DUETS_FOR_SAME..looks::ROUNDS_FOR_SAME).contains(&used.rounds)
                && used.time.times(looks::ROUNDS_FOR_SAME as f64 / used.rounds as f64) > budget.time;
            let judged = look(view, strategy, pair, share?, is_short_of_time)?;
            match limit {
                None if lacks_precision(view, &judged, used) => return None,
                _ if !wants_verdict(state, &judged) => judged,
                Some(limit) => Some(narrowed(judged, share_after))
                    .filter(|judged| !is_worth_more(judged, limit.times(stopping::HOPELESS)))?,
                None => return None,
            }
        }
        Stop::Now => {
            let may_go_on = limit.is_none()
                && (is_gate || state.plan.settings.budget.is_none())
                && planned.max_samples.is_none_or(|max| used.samples < max as usize);
            let part = match (may_go_on, limit) {
                (true, _) => 1.0 - looks::KEPT_FOR_PROLONGING,
                (_, Some(_)) => looks::KEPT_FOR_PROLONGING,
                (false, None) => 1.0,
            };
            let judged = look(view, strategy, pair, looks::LAST_SHARE * part + share.unwrap_or(0.0), true)?;
            let judged = narrowed(judged, if may_go_on { share_at_budget } else { share_at_end });
            let limit = stopping::prolonged(used.time);
            if may_go_on && is_worth_more(&judged, limit.times(stopping::HOPELESS)) {
                return Some(Event::Prolonged(pair, limit));
            }
            judged
        }
    };
    Some(Event::Judged(judged))
}

/// Where nothing gates, the rows that are only reported steer the sampling.
fn wants_verdict(state: &RunState, judged: &Judgement) -> bool {
    let rows = || judged.comparisons.iter();
    let steers = |row: &Comparison| {
        coverage::is_primary(&state.plan.benchmarks[judged.pair.candidate], MetricId::of(&row.metric))
    };
    rows().any(gate::is_open)
        || (rows().all(|row| !row.gating)
            && rows().any(|row| steers(row) && row.verdict == Verdict::Inconclusive))
}

/// Whether a change is proven, and a few more rounds are worth taking for its size. A bisection's step needs none.
fn lacks_precision(view: GroupView, judged: &Judgement, used: Used) -> bool {
    let is_vague = |row: &Comparison| {
        row.ratio.zip(row.interval).is_some_and(|(ratio, (low, high))| {
            (high / low).ln() / 2.0 > PRECISION.0.max(PRECISION.1 * ratio.ln().abs())
        })
    };
    (used.rounds < ROUNDS_FOR_SIZE.0 || (used.rounds < ROUNDS_FOR_SIZE.1 && used.time < TIME_FOR_SIZE))
        && view.group.purpose != Purpose::BisectStep
        && judged.comparisons.iter().any(|row| {
            row.gating && matches!(row.verdict, Verdict::Slower | Verdict::Faster) && is_vague(row)
        })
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
    let duets = rounds::duets(view.state, pair);
    let (duets, part, prior) = match view.state.duet_cpus(pair) {
        Some(_) if !duets.is_empty() => (&duets[..], looks::SHARE_OF_DUETS, PRIOR_OF_DUETS),
        _ if duets.len() < looks::FIRST => (&[][..], 1.0, PRIOR_DEVIATION),
        _ => (&[][..], 1.0 - looks::SHARE_OF_DUETS, PRIOR_DEVIATION),
    };
    let error_rate = looks::ERROR_RATE * share_of_run(view) * part;
    let last = last && (duets.is_empty() || duets.len() >= looks::MIN_DUETS_FOR_SAME);
    comparison::judge(
        view.state,
        pair,
        &rounds,
        duets,
        TestParams { threshold: view.group.threshold, error_rate, share, last, prior },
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
