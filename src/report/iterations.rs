//! A run, iteration by iteration: what was measured, what the suite's formulas make of it, and
//! summary statistics. An iteration holds the same sample of each benchmark.

use console::style;
use indexmap::IndexMap;
use journal::{BenchmarkId, Caveat, RunState, Sample, Severity, Timestamp};
use serde::Serialize;
use serde_json::{Value, json};

use super::table::aligned;
use super::{Report, conditions, timestamp};
use crate::metrics::formula::{self, Values};
use crate::metrics::namespaces::{self, HARDWARE_FACTS, MEASURED, NORMALIZATION};
use crate::stats::summary::{Stability, Summary};
use crate::words::{self, inert};

/// Probes whose speed-up is below this did not overlap.
const LEAST_SPEEDUP: f64 = 1.05;

/// A value that could not be measured or worked out is `null`.
pub type Figures = IndexMap<String, Value>;

#[derive(Serialize)]
pub struct Iterations {
    pub iterations: Vec<Iteration>,
    pub statistics: IndexMap<String, Summary>,
}

#[derive(Serialize)]
pub struct Iteration {
    /// From 1.
    pub iteration: usize,
    pub started_at: Option<String>,
    pub ended_at: Option<String>,
    pub raw_measurements: Figures,
    pub scored_values: Figures,
    pub caveats: Vec<Caveat>,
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

impl Iterations {
    pub fn of(state: &RunState) -> Self {
        let begun = phases_of(state)
            .map(|progress| progress.samples.len() + usize::from(progress.has_failed() && !progress.enough));
        let iterations: Vec<Iteration> =
            (0..begun.max().unwrap_or(0)).map(|index| iteration(state, index)).collect();
        let statistics = statistics(
            iterations.iter().flat_map(|one| one.raw_measurements.iter().chain(&one.scored_values)),
        );
        Self { iterations, statistics }
    }
}

/// Without those that `--check-history` has added.
fn phases_of(state: &RunState) -> impl Iterator<Item = &journal::BenchmarkState> {
    let all = state.benchmarks.iter().zip(&state.plan.benchmarks);
    all.filter(|(_, planned)| state.plan.watch.is_none() || planned.side.0 == 0).map(|(progress, _)| progress)
}

fn iteration(state: &RunState, index: usize) -> Iteration {
    let phases: Vec<Option<&Sample>> = phases_of(state).map(|progress| progress.samples.get(index)).collect();
    let taken: Vec<&Sample> = phases.iter().copied().flatten().collect();
    let mut raw = measured(state, &phases);
    let (harness, host) = (state.plan.harness.clone().unwrap_or_default(), &state.origin.host);
    let facts = [Some(host.cpus as f64), host.memory.map(|memory| memory.0 as f64 / f64::from(1 << 30))];
    let work_out = |text: &str, raw: &Figures| {
        let known = raw
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_f64()))
            .chain(HARDWARE_FACTS.into_iter().zip(facts));
        let values: Values = known.filter_map(|(name, value)| Some((name.into(), value?.into()))).collect();
        let has_all =
            formula::names(text).is_ok_and(|names| names.iter().all(|name| values.contains_key(name)));
        figure(
            formula::evaluate(text, &values)
                .ok()
                .filter(|_| has_all)
                .and_then(|value| f64::try_from(value).ok()),
        )
    };
    for (name, text) in &harness.raw {
        raw.insert(name.clone(), work_out(text, &raw));
    }
    let mut scored: Figures =
        harness.scores.iter().map(|(name, text)| (name.clone(), work_out(text, &raw))).collect();
    let formulas: Vec<String> =
        harness.scores.iter().map(|(name, text)| format!("{name} = {text}")).collect();
    scored.extend((!formulas.is_empty()).then(|| (NORMALIZATION.into(), formulas.join("; ").into())));

    let sequential =
        raw.get("raw_speedup_factor").and_then(Value::as_f64).filter(|&factor| factor < LEAST_SPEEDUP).map(
            |factor| {
                Caveat::new(
                    Severity::Info,
                    "sequential-probes",
                    ("probe_mode", "sequential"),
                    format!("the probes ran one after another, with a speed-up of {factor:.2}"),
                )
            },
        );
    let time = |at: Option<Timestamp>| at.map(|at| timestamp(at).to_string());
    Iteration {
        iteration: index + 1,
        started_at: time(taken.iter().map(|sample| sample.started).min()),
        ended_at: time(taken.iter().map(|sample| Timestamp(sample.started.0 + sample.wall)).max()),
        raw_measurements: raw,
        scored_values: scored,
        caveats: conditions::cache(index + 1, &taken)
            .filter(|_| !taken.is_empty())
            .into_iter()
            .chain(sequential)
            .chain(conditions::of_machine(state))
            .collect(),
    }
}

/// A total over the phases is known only if every phase has its sample.
fn measured(state: &RunState, phases: &[Option<&Sample>]) -> Figures {
    let seconds = |sample: &Sample| sample.wall.as_f64() / 1e9;
    let memory = phases
        .iter()
        .map(|sample| Some((*sample)?.tree_memory()?.0 as f64 / 1e6))
        .try_fold(0.0, |most, one| Some(f64::max(most, one?)));
    let failed = phases
        .iter()
        .zip(&state.benchmarks)
        .filter(|(sample, progress)| sample.is_none() && progress.has_failed());
    let totals = [
        phases.iter().map(|sample| sample.map(seconds)).sum(),
        memory,
        Some(phases.iter().flatten().count() as f64),
        Some(failed.count() as f64),
    ];
    let mut raw: Figures = MEASURED.into_iter().map(Into::into).zip(totals.map(figure)).collect();
    for (position, sample) in phases.iter().enumerate() {
        let (id, label) = (BenchmarkId(position), state.plan.label(BenchmarkId(position)));
        let declared = state.plan.benchmarks[id].metrics.iter().map(|metric| &metric.name);
        let names: indexmap::IndexSet<&String> = declared
            .chain(sample.iter().flat_map(|sample| &sample.metrics).map(|figure| &figure.name))
            .collect();
        // Outside a suite of phases, two benchmarks may well have a metric of the same name.
        let is_shared = state.plan.harness.is_none() && phases.len() > 1;
        let own = |name: &str| {
            namespaces::raw_name(&if is_shared {
                format!("{} {label} {name}", position + 1)
            } else {
                name.to_owned()
            })
        };
        let phase = if is_shared { format!("{} {label}", position + 1) } else { label.clone() };
        raw.insert(namespaces::phase_time(&phase), figure(sample.map(seconds)));
        raw.extend(
            names
                .into_iter()
                .map(|name| (own(name), figure(sample.and_then(|sample| sample.metric(name, 0))))),
        );
    }
    raw
}

/// For a terminal: each value's statistics over the iterations.
pub(super) fn table(report: &Report) -> Vec<String> {
    let Some(harness) = report.harness.as_ref().filter(|harness| !harness.statistics.is_empty()) else {
        return Vec::new();
    };
    let row = |(name, summary): (&String, &Summary)| {
        let label = summary.stability.map(|one| words::name_of(&one).replace('_', " ")).unwrap_or_default();
        let label = if summary.stability == Some(Stability::HighVariance) {
            style(label).yellow()
        } else {
            style(label).dim()
        };

        let figures = [summary.mean, summary.min, summary.max, summary.stddev].map(words::number);
        [inert(name)]
            .into_iter()
            .chain(figures)
            .chain([
                summary.cv.map_or("—".into(), |cv| format!("{cv:.3}")),
                summary.n.to_string(),
                label.to_string(),
            ])
            .collect()
    };
    let heading =
        [&words::count(harness.iterations.len(), "iteration"), "mean", "min", "max", "stddev", "cv", "n", ""]
            .map(|title| style(title).bold().to_string());
    aligned(
        &[heading.into()].into_iter().chain(harness.statistics.iter().map(row)).collect::<Vec<_>>(),
        &[1, 2, 3, 4, 5, 6],
    )
}
