//! Turns the samples of two benchmarks into a judgement.

use std::collections::HashSet;

use journal::{
    Benchmark, BenchmarkId, BenchmarkState, Better, Comparison, Judgement, Nanos, Pair, RunState, Sample,
    Verdict,
};

use crate::metrics::{self, BUILT_IN, WALL, gates};
use crate::stats::looks::{self, GATING_SHARE};
use crate::stats::paired::{self, Answer, Change, Question};
use crate::stats::summary::mean;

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
pub(super) type Round<'a> = (&'a [Sample], &'a [Sample]);

pub(super) fn rounds<'a>(baseline: Contender<'a>, candidate: Contender<'a>) -> Vec<Round<'a>> {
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
pub(super) fn judge(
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
pub(super) fn unqueued_walls(rounds: &[Round]) -> Vec<Option<(f64, f64)>> {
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
