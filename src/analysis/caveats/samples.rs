//! Finds the caveats that lie in the samples.

use indexmap::{IndexMap, IndexSet};
use journal::{BenchmarkId, Judgement, MicrobenchTool, Mode, Nanos, ProcessExit, RunState};

use super::kinds::Caveat;
use super::machine::NOTICEABLE;
use crate::analysis::duets;
use crate::metrics::{self, MetricId};
use crate::stats::summary::median;
use crate::stats::trend;
use crate::words;

/// A cold start that costs less than this is not worth a warmup.
const MIN_COLD: Nanos = Nanos::from_millis(1);

pub fn all(state: &RunState) -> Vec<Caveat> {
    let mut caveats = Vec::new();
    for id in state.plan.benchmark_ids() {
        let benchmark = || state.plan.label(id);
        let left = state.benchmarks[id].leftovers.clone();
        caveats.extend(left.map(|left| Caveat::Leftovers { benchmark: benchmark(), left }));
        caveats.extend(exit_codes(state, id));
        if MetricId::Wall.is_meaningful_for(&state.plan.benchmarks[id]) {
            let walls = metrics::values(&state.benchmarks[id].samples, MetricId::Wall);
            caveats.extend(cold_start(state, id, &walls));
            caveats.extend(trend::drift(&walls).map(|ratio| Caveat::Drift { benchmark: benchmark(), ratio }));
        }
    }
    caveats.extend(state.sides.iter().filter_map(|side| side.leftovers.clone()).map(Caveat::BuildLeftovers));
    caveats.extend(different_outputs(state));
    caveats.extend(state.standing_judgements().filter_map(|judged| different_corpus(state, judged)));
    if state.standing_judgements().any(|judged| !judged.paired) {
        caveats.push(Caveat::Unpaired);
    }
    let refusals = state.overlaps.values().filter_map(|cpus| cpus.as_ref().err());
    caveats
        .extend(refusals.filter(|reason| reason.starts_with(duets::FAILED)).cloned().map(Caveat::DuetFailed));
    caveats.extend(busy_cpus(state));
    caveats.extend(unavailable_counters(state));
    caveats.extend(figures_left_out(state));
    caveats
}

fn exit_codes(state: &RunState, id: BenchmarkId) -> Option<Caveat> {
    let samples = &state.benchmarks[id].samples;
    let failing = samples.iter().filter(|sample| sample.exit != ProcessExit::Code(0)).count();
    let are_mixed = samples.iter().any(|sample| sample.exit != samples[0].exit);
    let are_ignored = state.plan.benchmarks[id].expect.exit_codes.accepts(ProcessExit::Code(0));
    (are_mixed || (failing > 0 && are_ignored)).then(|| Caveat::ExitCodes {
        benchmark: state.plan.label(id),
        failing,
        samples: samples.len(),
        are_mixed,
    })
}

fn cold_start(state: &RunState, id: BenchmarkId, walls: &[f64]) -> Option<Caveat> {
    let cold_samples = trend::slow_start(walls)?;
    let first = Nanos(walls[0] as u64);
    let median = Nanos(median(walls) as u64);
    let planned = &state.plan.benchmarks[id];
    let warmups =
        planned.worker.as_ref().map_or(planned.warmups, |worker| worker.warmups) as usize + cold_samples;
    (first - median > MIN_COLD).then(|| Caveat::ColdStart {
        benchmark: state.plan.label(id),
        first,
        median,
        cold_samples,
        warmups,
    })
}

/// Of two commands of a scan, only the first value's is news.
fn different_outputs(state: &RunState) -> Vec<Caveat> {
    let mut seen = IndexSet::new();
    let of = |judged: &Judgement| {
        let commands = [judged.pair.baseline, judged.pair.candidate].map(|id| {
            let planned = &state.plan.benchmarks[id];
            (
                planned.side,
                if state.plan.mode == Mode::Bench { &planned.name_template } else { &planned.title },
            )
        });
        different_output(state, judged, seen.contains(&commands)).inspect(|_| {
            seen.insert(commands);
        })
    };
    state.standing_judgements().filter(|judged| !judged.is_identical).filter_map(of).collect()
}

fn different_output(state: &RunState, judged: &Judgement, is_repeat: bool) -> Option<Caveat> {
    let first = |id: BenchmarkId| state.benchmarks[id].samples.first();
    let before = first(judged.pair.baseline)?.stdout?;
    let candidate = first(judged.pair.candidate)?;
    let after = candidate.stdout?;
    let sides = [judged.pair.baseline, judged.pair.candidate];
    let [of_baseline, of_candidate] = sides.map(|id| &state.plan.benchmarks[id].parameters);
    let is_of_tool = state.plan.benchmarks[judged.pair.candidate].microbench.is_some();
    // Output differs by design if it holds figures, and across a parameter's values.
    let is_expected = is_repeat || is_of_tool || !candidate.metrics.is_empty() || of_baseline != of_candidate;
    (before != after).then(|| Caveat::DifferentOutput {
        holds_metrics: !candidate.metrics.is_empty(),
        is_expected,
        baseline: state.plan.label(judged.pair.baseline),
        candidate: state.plan.label(judged.pair.candidate),
        lengths: [before.length, after.length],
    })
}

fn different_corpus(state: &RunState, judged: &Judgement) -> Option<Caveat> {
    let corpus = |id: BenchmarkId| state.benchmarks[id].answer.as_ref()?.corpus.as_ref();
    (corpus(judged.pair.baseline)? != corpus(judged.pair.candidate)?).then(|| Caveat::DifferentCorpus {
        baseline: state.plan.label(judged.pair.baseline),
        candidate: state.plan.label(judged.pair.candidate),
    })
}

fn busy_cpus(state: &RunState) -> Option<Caveat> {
    let mut queued = Nanos::ZERO;
    let mut wall = Nanos::ZERO;
    for sample in state.benchmarks.iter().flat_map(|measured| &measured.samples) {
        if let Some(waited) = sample.queued {
            queued += waited;
            wall += sample.wall;
        }
    }
    let queued_share = queued.as_f64() / wall.as_f64();
    let is_corrected = state.standing_judgements().any(|judged| judged.adjusted_rounds > 0);
    (is_corrected && queued_share >= NOTICEABLE).then_some(Caveat::BusyCpus { queued_share })
}

fn unavailable_counters(state: &RunState) -> Option<Caveat> {
    let missing: IndexMap<&String, &String> =
        unavailable(state).filter(|(name, _)| is_counter(name)).collect();
    let reason = (*missing.first()?.1).clone();
    Some(Caveat::CounterUnavailable { counters: words::list(missing.keys(), "and"), reason })
}

fn is_counter(name: &str) -> bool {
    matches!(MetricId::of(name), MetricId::Counter(_))
}

/// What the first samples lack, each with the reason.
fn unavailable(state: &RunState) -> impl Iterator<Item = (&String, &String)> {
    let first_samples = state.benchmarks.iter().filter_map(|measured| measured.samples.first());
    first_samples.flat_map(|sample| &sample.unavailable).map(|(name, reason)| (name, reason))
}

fn figures_left_out(state: &RunState) -> Vec<Caveat> {
    let skipped: IndexMap<&String, &String> =
        unavailable(state).filter(|(name, _)| !is_counter(name)).collect();
    let mut caveats: Vec<Caveat> = skipped
        .into_iter()
        .map(|(name, reason)| Caveat::NoFigure { metric: name.clone(), reason: reason.clone() })
        .collect();
    let undirected = |id: BenchmarkId| {
        let is_go =
            state.plan.benchmarks[id].microbench.as_ref().is_some_and(|tool| tool.kind == MicrobenchTool::Go);
        let figures = metrics::reported(&state.benchmarks[id].samples).iter();
        figures.filter(|figure| figure.is_undirected).map(move |figure| (&figure.unit, is_go))
    };
    let units: IndexSet<_> = state.plan.benchmark_ids().flat_map(undirected).collect();
    let caveat =
        |(unit, can_declare): (&String, bool)| Caveat::UnknownDirection { unit: unit.clone(), can_declare };
    caveats.extend(units.into_iter().map(caveat));
    caveats
}
