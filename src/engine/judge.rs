//! Turns the samples of two benchmarks into a judgement, and says when one is due.

use std::cell::LazyCell;
use std::collections::HashSet;

use journal::{
    Benchmark, BenchmarkId, BenchmarkState, Better, Comparison, Group, Judgement, Layout, Nanos, Pair,
    RunState, Sample, Verdict,
};

use super::blocks::{block_budget, block_costs};
use crate::metrics::{self, BUILT_IN, WALL, gates};
use crate::stats::looks::{self, GATING_SHARE};
use crate::stats::paired::{self, Answer, Change, Question};
use crate::stats::summary::mean;

/// Unless `--budget` is given, a comparison gets this long, or [`LEAST_ROUNDS`] if that is longer.
pub const DEFAULT_BUDGET: Nanos = Nanos::from_secs(10);
pub const LEAST_ROUNDS: usize = 10;

/// One benchmark, as planned and as measured.
#[derive(Clone, Copy)]
pub struct Contender<'a> {
    pub planned: &'a Benchmark,
    pub progress: &'a BenchmarkState,
}

impl<'a> Contender<'a> {
    pub fn of(state: &'a RunState, id: BenchmarkId) -> Self {
        Self { planned: &state.plan.benchmarks[id], progress: &state.benchmarks[id] }
    }
}

/// The samples of each side in one round: one each, or a block each.
type Round<'a> = (&'a [Sample], &'a [Sample]);

fn rounds<'a>(baseline: Contender<'a>, candidate: Contender<'a>) -> Vec<Round<'a>> {
    let key = |sample: &Sample| (sample.epoch, sample.round);
    let by_round =
        |side: Contender<'a>| side.progress.samples.chunk_by(move |one, next| key(one) == key(next));
    let mut candidates = by_round(candidate).peekable();
    let matched = by_round(baseline).filter_map(|before| {
        while candidates.next_if(|after| key(&after[0]) < key(&before[0])).is_some() {}
        Some((before, candidates.next_if(|after| key(&after[0]) == key(&before[0]))?))
    });
    matched.collect()
}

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
    let judge = |pair: Pair| {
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
            Layout::Phases => group.members.iter().map(|&id| state.benchmarks[id].sampling).sum(),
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
    state.open_pairs(group).filter_map(judge).collect()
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

/// Compares two benchmarks that were measured at different times, in a family of `pairs` such.
pub fn unpaired(
    pair: Pair,
    baseline: Contender,
    candidate: Contender,
    threshold: f64,
    pairs: usize,
) -> Option<Judgement> {
    let question =
        Question { threshold, error_rate: looks::ERROR_RATE / pairs as f64, share: 1.0, last: true };
    judge(pair, [baseline, candidate], &[], &[], question)
}

/// Each metric that both have: its name, its direction and whether it gates.
fn shared_metrics<'a>(baseline: Contender<'a>, candidate: Contender<'a>) -> Vec<(&'a str, Better, bool)> {
    let known: HashSet<&str> =
        metrics::reported(&baseline.progress.samples).iter().map(|figure| figure.name.as_str()).collect();
    let all = metrics::with_reported(&BUILT_IN, &candidate.progress.samples)
        .filter(|(name, ..)| BUILT_IN.contains(name) || known.contains(name));
    all.map(|(name, _, better)| {
        (name, better, gates(baseline.planned, name) || gates(candidate.planned, name))
    })
    .collect()
}

/// With no rounds, the comparison is unpaired. `unqueued` stands in for the wall times of the rounds
/// for which it has any. `None` if a side has no sample.
fn judge(
    pair: Pair,
    sides: [Contender; 2],
    rounds: &[Round],
    unqueued: &[Option<(f64, f64)>],
    question: Question,
) -> Option<Judgement> {
    let [baseline, candidate] = sides;
    let count = if rounds.is_empty() {
        baseline.progress.samples.len().min(candidate.progress.samples.len())
    } else {
        rounds.len()
    };
    let cost_of_round = (baseline.progress.sampling + candidate.progress.sampling).times(1.0 / count as f64);
    let shared = shared_metrics(baseline, candidate);
    let gating_count = shared.iter().filter(|metric| metric.2).count();
    let compare = |&(metric, better, gating): &(&str, Better, bool)| {
        let part = if gating {
            GATING_SHARE / gating_count as f64
        } else {
            (1.0 - GATING_SHARE) / (shared.len() - gating_count) as f64
        };
        let question = Question { error_rate: question.error_rate * part, ..question };
        let answer = answer(sides, metric, rounds, if metric == WALL { unqueued } else { &[] }, question)?;
        let verdict = match (answer.change, better) {
            (Change::Higher, Better::Lower) | (Change::Lower, Better::Higher) => Verdict::Slower,
            (Change::Lower, Better::Lower) | (Change::Higher, Better::Higher) => Verdict::Faster,
            (Change::Same, _) => Verdict::Same,
            (Change::Unknown, _) => Verdict::Inconclusive,
        };
        let needs = (verdict == Verdict::Inconclusive)
            .then(|| paired::rounds_needed(&answer, count, question.threshold));
        Some(Comparison {
            metric: metric.into(),
            better,
            gating,
            ratio: answer.has_ratio.then_some(answer.ratio),
            interval: answer.interval.filter(|_| answer.has_ratio),
            verdict,
            uneven: answer.uneven,
            needs: needs.map(|rounds| (rounds, cost_of_round.times(rounds as f64))),
        })
    };
    (count > 0).then(|| Judgement {
        pair,
        settled: true,
        paired: !rounds.is_empty(),
        rounds: count as u32,
        adjusted_rounds: unqueued.iter().flatten().count() as u32,
        threshold: question.threshold,
        comparisons: shared.iter().filter_map(compare).collect(),
    })
}

/// `None` if a side has no value of the metric.
fn answer(
    sides: [Contender; 2],
    metric: &str,
    rounds: &[Round],
    given: &[Option<(f64, f64)>],
    question: Question,
) -> Option<Answer> {
    let [before, after] = sides.map(|side| metrics::reader(&side.progress.samples, metric));
    if rounds.is_empty() {
        let (before, after) = (before(&sides[0].progress.samples), after(&sides[1].progress.samples));
        return (!before.is_empty() && !after.is_empty())
            .then(|| paired::compare_unpaired(&before, &after, question));
    }
    let mean_of = |values: Vec<f64>| (!values.is_empty()).then(|| mean(&values));
    let both = |(index, round): (usize, &Round)| {
        given.get(index).copied().flatten().or_else(|| mean_of(before(round.0)).zip(mean_of(after(round.1))))
    };
    let (before, after): (Vec<f64>, Vec<f64>) = rounds.iter().enumerate().filter_map(both).unzip();
    (!before.is_empty()).then(|| paired::compare_paired(&before, &after, question))
}

/// For each round, both sides' wall times less their waits for a CPU, if those are known for both:
/// correcting one side alone would favour it on a busy machine. Other programs delay both sides alike.
/// If one side keeps waiting longer, the waits are its own doing, and nothing is corrected.
fn unqueued_walls(rounds: &[Round]) -> Vec<Option<(f64, f64)>> {
    const NEGLIGIBLE: f64 = 0.005;
    let wall_and_wait = |samples: &[Sample]| {
        let wall = samples.iter().map(|sample| sample.wall).sum::<Nanos>().as_f64();
        Some((
            wall / samples.len() as f64,
            samples.iter().map(|sample| sample.queued).sum::<Option<Nanos>>()?.as_f64() / wall,
        ))
    };
    let known: Vec<_> =
        rounds.iter().map(|round| wall_and_wait(round.0).zip(wall_and_wait(round.1))).collect();
    let gaps =
        known.iter().flatten().map(|(before, after)| after.1 - before.1).filter(|gap| gap.abs() > NEGLIGIBLE);
    // This is asked at every look, so the bar rises with the rounds, or chance alone would soon clear it.
    let (lead, count) = (gaps.clone().map(f64::signum).sum::<f64>().abs(), gaps.count() as f64);
    if lead * lead > count * (3.0 * count.ln()).max(4.0) {
        return Vec::new();
    }
    known
        .into_iter()
        .map(|round| round.map(|(before, after)| (before.0 * (1.0 - before.1), after.0 * (1.0 - after.1))))
        .collect()
}
