//! Turns the samples of two benchmarks into a judgement, and says when one is due.

use journal::{
    Benchmark, BenchmarkId, BenchmarkState, Better, Comparison, Group, Judgement, Layout, Nanos, Pair,
    RunState, Sample, Verdict,
};

use crate::stats::looks::{self, GATING_SHARE};
use crate::stats::paired::{self, Change, Question};
use crate::stats::summary::mean;

pub const WALL: &str = "wall_ns";
pub const CPU: &str = "cpu_ns";
pub const MEMORY: &str = "peak_memory_bytes";
pub const BUILT_IN: [&str; 3] = [WALL, CPU, MEMORY];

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

    fn values(&self, metric: &str, samples: &[Sample]) -> Vec<f64> {
        let position = self.planned.metrics.iter().position(|custom| custom.name == metric);
        let value = |sample: &Sample| match (position, metric) {
            (Some(position), _) => sample.metrics[position],
            (None, CPU) => sample.usage.cpu().as_f64(),
            (None, MEMORY) => sample.peak_memory.0 as f64,
            (None, _) => sample.wall.as_f64(),
        };
        samples.iter().map(value).collect()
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

fn open_pairs(state: &RunState, group: &Group) -> impl Iterator<Item = Pair> {
    group.pairs.iter().copied().filter(|pair| !state.judgements.contains_key(pair) && !state.is_void(*pair))
}

/// Whether sampling stops by count, so that there is only one look.
fn is_fixed(state: &RunState, pair: Pair) -> bool {
    [pair.baseline, pair.candidate].iter().any(|&id| state.plan.benchmarks[id].repetitions.is_some())
}

/// The rounds so far of the least advanced comparison that may stop early.
pub fn fewest_open_rounds(state: &RunState, group: &Group) -> Option<usize> {
    open_pairs(state, group)
        .filter(|&pair| !is_fixed(state, pair))
        .map(|pair| rounds_of(state, pair).len())
        .min()
}

/// The comparisons that can now be settled. `apart` says that each member gets a single block.
pub fn due(state: &RunState, group: &Group, apart: bool) -> Vec<Judgement> {
    let judge = |pair: Pair| {
        let sides = [pair.baseline, pair.candidate];
        let [baseline, candidate] = sides.map(|id| &state.benchmarks[id]);
        let in_block = group.layout != Layout::Rounds
            && state.scope.as_ref().is_some_and(|scope| sides.contains(&scope.members[0]));
        let level = !apart && !in_block && baseline.round == candidate.round;
        if apart || is_fixed(state, pair) {
            let has_its_count = |id: BenchmarkId| {
                state.benchmarks[id].enough || (level && state.plan.benchmarks[id].repetitions.is_none())
            };
            return sides
                .into_iter()
                .all(has_its_count)
                .then(|| look(state, group, pair, 1.0, true))
                .flatten();
        }
        let count = level.then(|| rounds_of(state, pair).len())?;
        let overhead =
            if group.layout == Layout::Blocks { baseline.overhead + candidate.overhead } else { Nanos::ZERO };
        let spent = baseline.sampling + candidate.sampling + overhead;
        let out_of_time = match state.plan.settings.budget {
            Some(budget) => spent >= budget,
            None => spent >= DEFAULT_BUDGET && (count >= LEAST_ROUNDS || overhead > spent.times(0.5)),
        };
        if out_of_time {
            return look(state, group, pair, looks::LAST_SHARE + looks::share(count).unwrap_or(0.0), true);
        }
        let is_clear = |one: &Comparison| !one.gating || one.verdict != Verdict::Inconclusive;
        look(state, group, pair, looks::share(count)?, false)
            .filter(|judged| judged.comparisons.iter().all(is_clear))
    };
    open_pairs(state, group).filter_map(judge).collect()
}

/// What the samples say so far, for the comparisons that a stop has left open.
pub fn provisional(state: &RunState) -> Vec<Judgement> {
    let Some(group) = state.current_group() else { return Vec::new() };
    let judged =
        open_pairs(state, group).filter_map(|pair| look(state, group, pair, looks::LAST_SHARE, false));
    judged.map(|judgement| Judgement { settled: false, ..judgement }).collect()
}

fn look(state: &RunState, group: &Group, pair: Pair, share: f64, last: bool) -> Option<Judgement> {
    let (baseline, candidate) = (Contender::of(state, pair.baseline), Contender::of(state, pair.candidate));
    let mut rounds = rounds(baseline, candidate);
    let most_samples = baseline.progress.samples.len().max(candidate.progress.samples.len());
    let paired = match group.layout {
        Layout::Rounds => true,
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
    judge(pair, baseline, candidate, &rounds, question)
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
    judge(pair, baseline, candidate, &[], question)
}

/// Each metric that both have: its name, its direction and whether it gates.
fn shared_metrics<'a>(baseline: &'a Benchmark, candidate: &'a Benchmark) -> Vec<(&'a str, Better, bool)> {
    let custom = candidate
        .metrics
        .iter()
        .filter(|metric| baseline.metrics.iter().any(|other| other.name == metric.name));
    let all = BUILT_IN
        .map(|name| (name, Better::Lower))
        .into_iter()
        .chain(custom.map(|metric| (metric.name.as_str(), metric.better)));
    let gates = |name: &str| {
        name == WALL || baseline.gating.iter().chain(&candidate.gating).any(|gating| gating == name)
    };
    all.map(|(name, better)| (name, better, gates(name))).collect()
}

/// With no rounds, the comparison is unpaired. `None` if a side has no sample.
fn judge(
    pair: Pair,
    baseline: Contender,
    candidate: Contender,
    rounds: &[Round],
    question: Question,
) -> Option<Judgement> {
    let (before, after) = (&baseline.progress.samples, &candidate.progress.samples);
    let count = if rounds.is_empty() { before.len().min(after.len()) } else { rounds.len() };
    if count == 0 {
        return None;
    }
    let cost_of_round = (baseline.progress.sampling + candidate.progress.sampling).times(1.0 / count as f64);
    let metrics = shared_metrics(baseline.planned, candidate.planned);
    let gating_count = metrics.iter().filter(|metric| metric.2).count();
    let compare = |&(metric, better, gating): &(&str, Better, bool)| {
        let part = if gating {
            GATING_SHARE / gating_count as f64
        } else {
            (1.0 - GATING_SHARE) / (metrics.len() - gating_count) as f64
        };
        let question = Question { error_rate: question.error_rate * part, ..question };
        let answer = if rounds.is_empty() {
            paired::compare_unpaired(
                &baseline.values(metric, before),
                &candidate.values(metric, after),
                question,
            )
        } else {
            let both = |round: &Round| match unqueued(round).filter(|_| metric == WALL) {
                Some(walls) => walls,
                None => (mean(&baseline.values(metric, round.0)), mean(&candidate.values(metric, round.1))),
            };
            let (before, after): (Vec<f64>, Vec<f64>) = rounds.iter().map(both).unzip();
            paired::compare_paired(&before, &after, question)
        };
        let verdict = match (answer.change, better) {
            (Change::Higher, Better::Lower) | (Change::Lower, Better::Higher) => Verdict::Slower,
            (Change::Lower, Better::Lower) | (Change::Higher, Better::Higher) => Verdict::Faster,
            (Change::Same, _) => Verdict::Same,
            (Change::Unknown, _) => Verdict::Inconclusive,
        };
        let needs = (verdict == Verdict::Inconclusive)
            .then(|| paired::rounds_needed(&answer, count, question.threshold));
        Comparison {
            metric: metric.into(),
            better,
            gating,
            ratio: answer.has_ratio.then_some(answer.ratio),
            interval: answer.interval.filter(|_| answer.has_ratio),
            verdict,
            uneven: answer.uneven,
            needs: needs.map(|rounds| (rounds, cost_of_round.times(rounds as f64))),
        }
    };
    Some(Judgement {
        pair,
        settled: true,
        paired: !rounds.is_empty(),
        rounds: count as u32,
        adjusted_rounds: rounds.iter().filter_map(unqueued).count() as u32,
        threshold: question.threshold,
        comparisons: metrics.iter().map(compare).collect(),
    })
}

/// Both sides' wall times less their waits behind other programs, if those are known for both.
/// Correcting one side alone would favour it on a busy machine.
fn unqueued(round: &Round) -> Option<(f64, f64)> {
    let mean_of = |samples: &[Sample]| {
        let total = samples.iter().map(|sample| Some(sample.wall - sample.queued?)).sum::<Option<Nanos>>()?;
        Some(total.as_f64() / samples.len() as f64)
    };
    mean_of(round.0).zip(mean_of(round.1))
}
