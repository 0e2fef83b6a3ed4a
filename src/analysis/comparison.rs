//! Turns the samples of two benchmarks into a judgement.

use std::collections::{HashMap, HashSet};

use journal::{BenchmarkId, Better, Comparison, Group, Judgement, Pair, Purpose, RunState, Sample, Verdict};

use super::rounds::Round;
use super::{coverage, duets, gate, queueing, rules};
use crate::metrics::{self, Column, MetricId};
use crate::stats::bound;
use crate::stats::interval::PRIOR_DEVIATION;
use crate::stats::looks::GATING_SHARE;
use crate::stats::paired::{self, Change, Estimate, TestParams};
use crate::stats::summary::mean;

struct SharedMetric<'a> {
    id: MetricId<'a>,
    better: Better,
    gating: bool,
    /// The baseline's and the candidate's.
    columns: [Column<'a>; 2],
}

/// With no rounds, the comparison is unpaired. With duets, those decide all that they measure. `None` if a side has
/// no sample.
pub fn judge(
    state: &RunState,
    pair: Pair,
    rounds: &[Round],
    duets: &[Round],
    params: TestParams,
) -> Option<Judgement> {
    let baseline = &state.benchmarks[pair.baseline];
    let candidate = &state.benchmarks[pair.candidate];
    let count =
        if rounds.is_empty() { baseline.samples.len().min(candidate.samples.len()) } else { rounds.len() };
    if count == 0 {
        return None;
    }
    let lone_rounds = (!duets.is_empty()).then_some(count as u32);
    let (count, spent, corrected) = match (state.duet_cpus(pair), lone_rounds) {
        (Some(cpus), Some(_)) => (
            duets.len(),
            duets::elapsed(duets, cpus.len()),
            duets::own_times(duets).into_iter().map(Some).collect(),
        ),
        // A server of the run's own may be what a command queued behind.
        _ if state.has_services || state.plan.benchmarks[pair.candidate].service.is_some() => {
            (count, baseline.sampling + candidate.sampling, Vec::new())
        }
        _ => (count, baseline.sampling + candidate.sampling, queueing::corrected_walls(rounds)),
    };
    let cost_of_round = spent.times(1.0 / count as f64);
    let shared = shared_metrics(state, pair);
    let gating_count = shared.iter().filter(|metric| metric.gating).count();

    let compare = |metric: &SharedMetric| {
        // A weighted Bonferroni correction over the metrics.
        let weight = if metric.gating {
            GATING_SHARE / gating_count as f64
        } else {
            (1.0 - GATING_SHARE) / (shared.len() - gating_count) as f64
        };
        let own_threshold = own_threshold(state, pair, metric.id);
        let is_of_duets =
            lone_rounds.is_some() && (metric.id != MetricId::PeakMemory || duets::has_memory(state, pair));
        let rounds = if is_of_duets { duets } else { rounds };
        let params = TestParams {
            error_rate: params.error_rate * weight,
            last: params.last && is_of_duets == lone_rounds.is_some(),
            threshold: own_threshold.unwrap_or(params.threshold),
            ..params
        };
        let replaced = if metric.id == MetricId::Wall { corrected.as_slice() } else { &[] };
        let estimate =
            estimate([&baseline.samples, &candidate.samples], metric.columns, rounds, replaced, params)?;
        let verdict = verdict(estimate.change, metric.better);
        let needed = (verdict == Verdict::Inconclusive)
            .then(|| paired::rounds_needed(&estimate, count, params.threshold));
        Some(Comparison {
            metric: metric.id.name().into(),
            better: metric.better,
            gating: metric.gating,
            ratio: estimate.has_ratio.then_some(estimate.ratio),
            interval: if estimate.has_ratio { estimate.interval } else { None },
            verdict,
            uneven: estimate.uneven,
            needs: needed.map(|rounds| (rounds, cost_of_round.times(rounds as f64))),
            threshold: own_threshold,
        })
    };
    Some(Judgement {
        pair,
        is_final: true,
        paired: !rounds.is_empty(),
        is_identical: false,
        rounds: count as u32,
        lone_rounds,
        adjusted_rounds: corrected.iter().flatten().count() as u32,
        threshold: params.threshold,
        comparisons: shared.iter().filter_map(compare).collect(),
    })
}

/// A step of a bisection may have widened its group's threshold, which then holds for all.
fn own_threshold(state: &RunState, pair: Pair, metric: MetricId) -> Option<f64> {
    let own = rules::threshold(&state.plan.benchmarks[pair.candidate], metric.name())?;
    let is_step = |group: &&Group| matches!(group.purpose, Purpose::BisectStep | Purpose::BisectConfirm);
    let widened = state
        .current_group()
        .filter(is_step)
        .filter(|group| group.threshold > state.plan.groups[0].threshold);
    Some(widened.map_or(own, |group| own.max(group.threshold)))
}

/// For sides that used identical files. Any difference between their samples is noise.
pub fn of_identical(state: &RunState, pair: Pair, threshold: f64) -> Option<Judgement> {
    let rounds =
        state.benchmarks[pair.baseline].samples.len().min(state.benchmarks[pair.candidate].samples.len());
    let same = |metric: SharedMetric| Comparison {
        metric: metric.id.name().into(),
        better: metric.better,
        gating: metric.gating,
        ratio: Some(1.0),
        interval: Some((1.0, 1.0)),
        verdict: Verdict::Same,
        uneven: false,
        needs: None,
        threshold: own_threshold(state, pair, metric.id),
    };
    (rounds > 0).then(|| Judgement {
        pair,
        is_final: true,
        paired: true,
        is_identical: true,
        rounds: rounds as u32,
        lone_rounds: None,
        adjusted_rounds: 0,
        threshold,
        comparisons: shared_metrics(state, pair).into_iter().map(same).collect(),
    })
}

/// The metrics that had one value throughout each side of the pair.
pub fn constants(state: &RunState, pair: Pair) -> HashSet<&str> {
    let is_constant = |(id, column): (BenchmarkId, Column)| {
        let measured = &state.benchmarks[id];
        let values = [column.values(&measured.samples), column.values(&measured.duets)].concat();
        values.len() > 1 && values.iter().all(|value| value.total_cmp(&values[0]).is_eq())
    };
    let is_on_both = |metric: &SharedMetric| {
        [pair.baseline, pair.candidate].into_iter().zip(metric.columns).all(is_constant)
    };
    shared_metrics(state, pair).into_iter().filter(is_on_both).map(|metric| metric.id.name()).collect()
}

/// The interval to show. That of a test allows for noise that few rounds may have missed, but a constant has none.
pub fn shown_interval(comparison: &Comparison, constants: &HashSet<&str>) -> Option<(f64, f64)> {
    let is_exact =
        comparison.verdict != Verdict::Inconclusive && constants.contains(comparison.metric.as_str());
    comparison.ratio.filter(|_| is_exact).map(|ratio| (ratio, ratio)).or(comparison.interval)
}

/// The comparison of wall times, which every judgement has.
pub fn of_wall(judgement: &Judgement) -> Option<&Comparison> {
    judgement.comparisons.iter().find(|one| MetricId::of(&one.metric) == MetricId::Wall)
}

fn verdict(change: Change, better: Better) -> Verdict {
    match (change, better) {
        (Change::Higher, Better::Lower) | (Change::Lower, Better::Higher) => Verdict::Slower,
        (Change::Lower, Better::Lower) | (Change::Higher, Better::Higher) => Verdict::Faster,
        (Change::Same, _) => Verdict::Same,
        (Change::Unknown, _) => Verdict::Inconclusive,
    }
}

fn shared_metrics<'a>(state: &'a RunState, pair: Pair) -> Vec<SharedMetric<'a>> {
    let columns = |id: BenchmarkId| metrics::columns(&MetricId::JUDGED, &state.benchmarks[id].samples);
    let of_baseline: HashMap<MetricId, Column> =
        columns(pair.baseline).map(|column| (column.id, column)).collect();
    let gates = |id| {
        [pair.baseline, pair.candidate].iter().any(|&side| coverage::gates(&state.plan.benchmarks[side], id))
    };
    let shared = |own: Column<'a>| {
        let before = *of_baseline.get(&own.id)?;
        let has_one_unit = before.unit == own.unit
            && before.has_one_unit_in(&state.benchmarks[pair.baseline].samples)
            && own.has_one_unit_in(&state.benchmarks[pair.candidate].samples);
        let is_wanted = gates(own.id) || !own.id.is_of_client(&state.plan.benchmarks[pair.candidate]);
        (has_one_unit && !own.is_undirected && is_wanted).then(|| SharedMetric {
            id: own.id,
            better: own.better,
            gating: gates(own.id),
            columns: [before, own],
        })
    };
    columns(pair.candidate).filter_map(shared).collect()
}

/// `replaced` stands in for the values of the rounds for which it has any. `None` if a side has no value.
fn estimate(
    samples: [&[Sample]; 2],
    columns: [Column; 2],
    rounds: &[Round],
    replaced: &[Option<(f64, f64)>],
    params: TestParams,
) -> Option<Estimate> {
    if rounds.is_empty() {
        let before = columns[0].values(samples[0]);
        let after = columns[1].values(samples[1]);
        return (!before.is_empty() && !after.is_empty())
            .then(|| paired::compare_unpaired(&before, &after, params));
    }
    let (before, after) = by_round(columns, rounds, replaced);
    (!before.is_empty()).then(|| paired::compare_paired(&before, &after, params))
}

fn by_round(
    [of_baseline, of_candidate]: [Column; 2],
    rounds: &[Round],
    replaced: &[Option<(f64, f64)>],
) -> (Vec<f64>, Vec<f64>) {
    let mean_of = |values: Vec<f64>| (!values.is_empty()).then(|| mean(&values));
    let both = |(index, round): (usize, &Round)| {
        let measured = || mean_of(of_baseline.values(round.0)).zip(mean_of(of_candidate.values(round.1)));
        replaced.get(index).copied().flatten().or_else(measured)
    };
    rounds.iter().enumerate().filter_map(both).unzip()
}

/// Narrows the worse end of the rows that keep a gate undecided. A pass needs every row to be bounded, so each may
/// spend the whole of `alpha`: two thirds on the rank test, and one third on one end of the paired interval.
pub fn narrow(state: &RunState, judgement: &mut Judgement, rounds: &[Round], alpha: f64) {
    let open: HashSet<String> = gate::unbounded(state, judgement).map(|row| row.metric.clone()).collect();
    let shared = if open.is_empty() { Vec::new() } else { shared_metrics(state, judgement.pair) };
    let columns: HashMap<&str, [Column; 2]> =
        shared.iter().map(|metric| (metric.id.name(), metric.columns)).collect();
    for row in judgement.comparisons.iter_mut().filter(|row| open.contains(&row.metric)) {
        let (before, after) = by_round(columns[row.metric.as_str()], rounds, &[]);
        let (Some(ratio), Some((low, high)), true) =
            (row.ratio, &mut row.interval, before.iter().chain(&after).all(|&value| value > 0.0))
        else {
            continue;
        };
        let (threshold, alpha) = (row.threshold.unwrap_or(judgement.threshold), alpha * 2.0 / 3.0);
        let params =
            TestParams { threshold, error_rate: alpha, share: 1.0, last: false, prior: PRIOR_DEVIATION };
        let paired = paired::compare_paired(&before, &after, params).interval;
        let sign = if row.better == Better::Lower { 1.0 } else { -1.0 };
        let [before, after] =
            [before, after].map(|values| values.iter().map(|value| sign * value.ln()).collect::<Vec<_>>());
        let ranked = bound::upper(&before, &after, threshold, alpha).map(|worst| (sign * worst).exp());
        if row.better == Better::Lower {
            *high = ranked.into_iter().chain(paired.map(|ends| ends.1)).fold(*high, f64::min).max(ratio);
        } else {
            *low = ranked.into_iter().chain(paired.map(|ends| ends.0)).fold(*low, f64::max).min(ratio);
        }
    }
}
