//! A run, iteration by iteration: what was measured, what the suite's formulas make of it, and
//! summary statistics. An iteration holds the same sample of each benchmark.

use indexmap::{IndexMap, IndexSet};
use journal::{Benchmark, Origin, PhaseScoring, Sample, Timestamp};
use serde::Serialize;
use serde_json::{Value, json};

use super::caveats;
use super::names::{self, BUILT_IN_RAW, HARDWARE_FACTS, NORMALIZATION};
use crate::analysis::caveats::{CaveatReport, machine};
use crate::formula::{self, Values};
use crate::stats::summary::Summary;
use crate::words;

/// A value that could not be measured or worked out is `null`.
pub type Figures = IndexMap<String, Value>;

#[derive(Serialize)]
pub struct Iterations {
    pub iterations: Vec<Iteration>,
    pub statistics: IndexMap<String, Summary>,
}

#[derive(Serialize)]
#[allow(clippy::struct_field_names, reason = "they are public names")]
pub struct Iteration {
    /// From 1.
    pub iteration: usize,
    pub started_at: Option<String>,
    pub ended_at: Option<String>,
    pub raw_measurements: Figures,
    pub scored_values: Figures,
    pub caveats: Vec<CaveatReport>,
}

/// Whole numbers stay whole, and nothing is rounded.
pub fn figure(value: Option<f64>) -> Value {
    match value {
        Some(whole) if whole.fract() == 0.0 && whole.abs() < 9e15 => json!(whole as i64),
        other => json!(other),
    }
}

/// For each name that has a number in any of the iterations.
pub fn statistics<'a>(all: impl Iterator<Item = (&'a String, &'a Value)>) -> IndexMap<String, Summary> {
    let mut values: IndexMap<&String, Vec<f64>> = IndexMap::new();
    all.for_each(|(name, value)| values.entry(name).or_default().extend(value.as_f64()));
    values.into_iter().filter_map(|(name, values)| Some((name.clone(), Summary::of(&values)?))).collect()
}

/// What the iterations are made from.
pub struct Source<'a> {
    pub phases: Vec<PhaseSamples<'a>>,
    /// `None` for a run that is no suite of phases.
    pub scoring: Option<&'a PhaseScoring>,
    pub origin: &'a Origin,
}

pub struct PhaseSamples<'a> {
    pub label: &'a str,
    pub planned: &'a Benchmark,
    pub samples: &'a [Sample],
    pub has_failed: bool,
    /// Whether it failed before it had all its samples, and so in an iteration of which it has none.
    pub is_cut_short: bool,
}

impl Iterations {
    pub fn of(source: &Source) -> Self {
        let begun = source.phases.iter().map(|phase| phase.samples.len() + usize::from(phase.is_cut_short));
        let iterations: Vec<Iteration> =
            (0..begun.max().unwrap_or(0)).map(|index| iteration(source, index)).collect();
        let statistics = statistics(
            iterations.iter().flat_map(|one| one.raw_measurements.iter().chain(&one.scored_values)),
        );
        Self { iterations, statistics }
    }
}

fn iteration(source: &Source, index: usize) -> Iteration {
    let samples: Vec<Option<&Sample>> = source.phases.iter().map(|phase| phase.samples.get(index)).collect();
    let taken: Vec<&Sample> = samples.iter().copied().flatten().collect();
    let mut raw = measured(source, &samples);
    let scored = source.scoring.map(|scoring| score(scoring, source.origin, &mut raw)).unwrap_or_default();

    let speedup = raw.get("raw_speedup_factor").and_then(Value::as_f64);
    let own_caveats = [caveats::cache(index + 1, &taken), speedup.and_then(caveats::sequential_probes)];
    let of_machine = machine::describe(source.origin).into_iter().map(CaveatReport::from);
    let time = |at: Option<Timestamp>| at.map(|at| words::timestamp(at).to_string());
    Iteration {
        iteration: index + 1,
        started_at: time(taken.iter().map(|sample| sample.started).min()),
        ended_at: time(taken.iter().map(|sample| Timestamp(sample.started.0 + sample.wall)).max()),
        raw_measurements: raw,
        scored_values: scored,
        caveats: own_caveats.into_iter().flatten().chain(of_machine).collect(),
    }
}

/// Adds the derived raw values to `raw`, and returns the scores.
fn score(scoring: &PhaseScoring, origin: &Origin, raw: &mut Figures) -> Figures {
    let memory_gb = origin.host.memory.map(|memory| memory.0 as f64 / f64::from(1 << 30));
    let facts = [Some(origin.host.cpus as f64), memory_gb];
    let evaluate = |text: &str, raw: &Figures| {
        let measured = raw.iter().map(|(name, value)| (name.as_str(), value.as_f64()));
        let known = measured.chain(HARDWARE_FACTS.into_iter().zip(facts));
        let values: Values = known.filter_map(|(name, value)| Some((name.into(), value?.into()))).collect();
        if !formula::names(text).is_ok_and(|names| names.iter().all(|name| values.contains_key(name))) {
            return Value::Null;
        }
        figure(formula::evaluate(text, &values).ok().and_then(|value| f64::try_from(value).ok()))
    };
    for (name, text) in &scoring.raw {
        raw.insert(name.clone(), evaluate(text, raw));
    }
    let mut scored: Figures =
        scoring.scores.iter().map(|(name, text)| (name.clone(), evaluate(text, raw))).collect();
    if !scored.is_empty() {
        let formulas: Vec<String> =
            scoring.scores.iter().map(|(name, text)| format!("{name} = {text}")).collect();
        scored.insert(NORMALIZATION.into(), formulas.join("; ").into());
    }
    scored
}

/// A total over the phases is known only if every phase has its sample.
fn measured(source: &Source, samples: &[Option<&Sample>]) -> Figures {
    let seconds = |sample: &Sample| sample.wall.as_f64() / 1e9;
    let megabytes = |sample: Option<&Sample>| Some(sample?.tree_memory()?.0 as f64 / 1e6);
    let each = || source.phases.iter().zip(samples.iter().copied());
    let totals = [
        samples.iter().map(|sample| sample.map(seconds)).sum(),
        samples.iter().copied().map(megabytes).try_fold(0.0, |max, one| Some(f64::max(max, one?))),
        Some(samples.iter().flatten().count() as f64),
        Some(each().filter(|(phase, sample)| sample.is_none() && phase.has_failed).count() as f64),
    ];
    let mut raw: Figures = BUILT_IN_RAW.into_iter().map(Into::into).zip(totals.map(figure)).collect();
    // Outside a suite of phases, two benchmarks may well have a metric of the same name.
    let needs_prefix = source.scoring.is_none() && samples.len() > 1;
    for (number, (phase, sample)) in (1..).zip(each()) {
        let label = if needs_prefix { format!("{number} {}", phase.label) } else { phase.label.into() };
        raw.insert(names::phase_time(&label), figure(sample.map(seconds)));
        let declared = phase.planned.metrics.iter().map(|metric| &metric.name);
        let reported = sample.iter().flat_map(|sample| &sample.metrics).map(|figure| &figure.name);
        for (position, metric) in declared.chain(reported).collect::<IndexSet<_>>().into_iter().enumerate() {
            let name = if needs_prefix { format!("{label} {metric}") } else { metric.clone() };
            raw.insert(
                names::raw_name(&name),
                figure(sample.and_then(|sample| Some(sample.figure(metric, position)?.value))),
            );
        }
    }
    raw
}
