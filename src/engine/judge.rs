//! Says when a comparison is looked at, with how much of the error rate, and when it is settled.

use std::cell::LazyCell;

use journal::{
    BenchmarkId, BenchmarkState, Comparison, Group, Judgement, Layout, Nanos, Pair, RunState, Verdict,
};

use super::blocks::{block_budget, block_costs};
use super::comparison::{Contender, Round, judge, rounds, unqueued_walls};
use crate::stats::looks;
use crate::stats::paired::Question;

/// Unless `--budget` is given, a comparison gets this long, or [`LEAST_ROUNDS`] if that is longer.
pub const DEFAULT_BUDGET: Nanos = Nanos::from_secs(10);
pub const LEAST_ROUNDS: usize = 10;

fn rounds_of(state: &RunState, pair: Pair) -> Vec<Round<'_>> {
    rounds(Contender::of(state, pair.baseline), Contender::of(state, pair.candidate))
}

/// Whether sampling stops by count, so that there is only one look.
fn is_fixed(state: &RunState, pair: Pair) -> bool {
    [pair.baseline, pair.candidate].iter().any(|&id| state.plan.benchmarks[id].repetitions.is_some())
}

/// The rounds so far of the least advanced comparison that may stop early.
pub fn fewest_open_rounds(state: &RunState, group: &Group) -> Option<usize> {
    state
        .open_pairs(group)
        .filter(|&pair| !is_fixed(state, pair))
        .map(|pair| rounds_of(state, pair).len())
        .min()
}

/// The comparisons that can now be settled. `apart` says that each member gets a single block.
pub fn due(state: &RunState, group: &Group, apart: bool) -> Vec<Judgement> {
    let budget_of_blocks =
        LazyCell::new(|| block_costs(state, group).map(|costs| block_budget(state, costs)));
    let spent_on_phases = LazyCell::new(|| {
        group
            .members
            .iter()
            .map(|&id| state.benchmarks[id].sampling)
            .sum::<Nanos>()
            .times(1.0 / group.pairs.len() as f64)
    });
    let settle = |pair: Pair| {
        let sides = [pair.baseline, pair.candidate];
        let [baseline, candidate] = sides.map(|id| &state.benchmarks[id]);
        let in_block = !group.layout.is_in_rounds()
            && state.scope.as_ref().is_some_and(|scope| sides.contains(&scope.members[0]));
        if apart || is_fixed(state, pair) {
            // A side with no count of its own keeps up with the one that has.
            let keeps_up = |own: BenchmarkId, other: &BenchmarkState| {
                let is_free = !apart && !in_block && state.plan.benchmarks[own].repetitions.is_none();
                state.benchmarks[own].enough || (is_free && state.benchmarks[own].round >= other.round)
            };
            let complete = keeps_up(pair.baseline, candidate) && keeps_up(pair.candidate, baseline);
            return (complete && (baseline.enough || candidate.enough))
                .then(|| look(state, group, pair, 1.0, true))
                .flatten();
        }
        let count = (!in_block && baseline.round == candidate.round).then(|| rounds_of(state, pair).len())?;
        let in_blocks = group.layout == Layout::Blocks;
        let overhead = if in_blocks { baseline.overhead + candidate.overhead } else { Nanos::ZERO };
        let spent = match group.layout {
            Layout::Phases => *spent_on_phases,
            _ => baseline.sampling + candidate.sampling + overhead,
        };
        let (planned, taken) = (
            &state.plan.benchmarks[pair.candidate],
            baseline.samples.len().min(candidate.samples.len()) as u32,
        );
        let out_of_time = match state.plan.settings.budget {
            _ if planned.least_samples.is_some_and(|least| taken < least) => return None,
            _ if planned.most_samples.is_some_and(|most| taken >= most) => true,
            Some(budget) => spent >= budget,
            None if count >= LEAST_ROUNDS => spent >= DEFAULT_BUDGET,
            None => in_blocks && budget_of_blocks.is_some_and(|budget| spent >= budget),
        };
        if out_of_time {
            return look(state, group, pair, looks::LAST_SHARE + looks::share(count).unwrap_or(0.0), true);
        }
        let is_clear = |one: &Comparison| !one.gating || one.verdict != Verdict::Inconclusive;
        look(state, group, pair, looks::share(count)?, false)
            .filter(|judged| judged.comparisons.iter().all(is_clear))
    };
    state.open_pairs(group).filter_map(settle).collect()
}

/// What the samples say so far, for the comparisons that a stop has left open.
pub fn provisional(state: &RunState) -> Vec<Judgement> {
    let Some(group) = state.current_group() else { return Vec::new() };
    let judged =
        state.open_pairs(group).filter_map(|pair| look(state, group, pair, looks::LAST_SHARE, false));
    judged.map(|judgement| Judgement { settled: false, ..judgement }).collect()
}

fn look(state: &RunState, group: &Group, pair: Pair, share: f64, last: bool) -> Option<Judgement> {
    let (baseline, candidate) = (Contender::of(state, pair.baseline), Contender::of(state, pair.candidate));
    let mut rounds = rounds(baseline, candidate);
    let most_samples = baseline.progress.samples.len().max(candidate.progress.samples.len());
    let paired = match group.layout {
        Layout::Rounds | Layout::Phases => true,
        Layout::Blocks => {
            rounds.len() >= looks::FIRST || (rounds.len() > 1 && most_samples <= rounds.len() + 1)
        }
        Layout::Sequential => false,
    };
    if !paired {
        rounds.clear();
    }
    // A bisection's size is not known in advance; its last comparison guards against an earlier slip.
    let family = if state.plan.search.is_some() {
        group.pairs.len()
    } else {
        state.plan.groups.iter().map(|each| each.pairs.len()).sum()
    };
    let question =
        Question { threshold: group.threshold, error_rate: looks::ERROR_RATE / family as f64, share, last };
    // A server of the run's own may be what a command queued behind.
    let unqueued = if state.has_services { Vec::new() } else { unqueued_walls(&rounds) };
    judge(pair, [baseline, candidate], &rounds, &unqueued, question)
}
