//! Holds figures against their absolute limits, which need no baseline.

use journal::{
    Benchmark, BenchmarkId, Better, Bytes, LimitCheck, MetricLimit, Mode, Reason, RunState, SideId, SideRole,
};

use super::rules::fits;
use crate::metrics::{self, ARTIFACT_SIZE, BUILD_TIME, MetricId, units};
use crate::stats::summary::median;

/// Duets and identical sides take this many samples where there is a limit, so that one slow start does not decide.
const MIN_SAMPLES: u32 = 5;

pub fn samples_needed(benchmark: &Benchmark) -> u32 {
    if benchmark.rules.limits.is_empty() { 0 } else { MIN_SAMPLES }
}

/// `None` if the build names no artifact.
pub fn artifact_size(state: &RunState, side: SideId) -> Option<Bytes> {
    let files = state.sides[side].artifacts.as_ref().filter(|files| !files.is_empty())?;
    Some(Bytes(files.iter().map(|file| file.length.0).sum()))
}

/// A build's time and the size of its artifacts, with their units.
pub fn of_build(state: &RunState, side: SideId) -> Vec<(&'static str, &'static str, f64)> {
    let time = state.sides[side].build_time.map(|time| (BUILD_TIME, "ns", time.as_f64()));
    let size = artifact_size(state, side).map(|size| (ARTIFACT_SIZE, "bytes", size.0 as f64));
    time.into_iter().chain(size).collect()
}

/// The side that is judged.
fn judged_side(state: &RunState) -> Option<SideId> {
    match state.plan.mode {
        Mode::Run | Mode::Night(_) => state.plan.side(SideRole::InPlace),
        Mode::Compare if state.plan.settings.fail_on_slower => state.plan.side(SideRole::Candidate),
        _ => None,
    }
}

#[derive(Default)]
pub struct Checked {
    pub checks: Vec<LimitCheck>,
    /// For the limits that have no figure.
    pub reasons: Vec<Reason>,
    pub unproven: Option<String>,
}

impl Checked {
    pub fn of(state: &RunState) -> Self {
        let mut checked = Self::default();
        let Some(side) = judged_side(state) else { return checked };
        for id in state.plan.benchmark_ids().filter(|&id| state.plan.benchmarks[id].side == side) {
            for limit in &state.plan.benchmarks[id].rules.limits {
                checked.add(limit, &state.plan.label(id), of_benchmark(state, id, limit));
            }
        }
        let Some(build) = &state.plan.sides[side].build else { return checked };
        let before =
            state.plan.side(SideRole::Baseline).map(|base| of_build(state, base)).unwrap_or_default();
        let size_before = before.into_iter().find(|(metric, ..)| *metric == ARTIFACT_SIZE);
        if state.plan.mode == Mode::Compare && build.size_threshold.is_some() && size_before.is_none() {
            checked.unproven = Some(
                "the base's build names no artifacts, so `size_threshold` has no size to start from".into(),
            );
        }
        let growth = size_before.zip(build.size_threshold).map(|((metric, unit, size), threshold)| {
            MetricLimit { metric: metric.into(), value: size * (1.0 + threshold), unit: unit.into() }
        });
        for limit in build.limits.iter().chain(&growth) {
            let figures = of_build(state, side).into_iter().filter(|(metric, ..)| *metric == limit.metric);
            let checks = figures
                .filter_map(|(metric, unit, value)| check(limit, None, (metric, unit, Better::Lower), value));
            checked.add(limit, "the build", checks.collect());
        }
        checked
    }

    fn add(&mut self, limit: &MetricLimit, subject: &str, checks: Vec<LimitCheck>) {
        if checks.is_empty() {
            let cause = format!("the limit on {} of {subject} has no figure of its kind", limit.metric);
            self.reasons.push(Reason::new(
                "unknown-gate",
                cause,
                "name a figure that is measured, and give the limit in a unit of its kind",
            ));
        }
        self.checks.extend(checks);
    }
}

fn of_benchmark(state: &RunState, id: BenchmarkId, limit: &MetricLimit) -> Vec<LimitCheck> {
    let samples = &state.benchmarks[id].samples;
    let planned = &state.plan.benchmarks[id];
    let meant = metrics::columns(&MetricId::MEASURED, samples)
        .filter(|column| fits(planned, &limit.metric, column.id.name()));
    let checks = meant.filter(|column| !column.is_undirected && column.has_one_unit_in(samples)).filter_map(
        |column| {
            let values = Some(column.values(samples)).filter(|values| !values.is_empty())?;
            check(limit, Some(id), (column.id.name(), column.unit, column.better), median(&values))
        },
    );
    checks.collect()
}

/// `None` if the limit's unit is of another kind than the figure's.
fn check(
    limit: &MetricLimit,
    benchmark: Option<BenchmarkId>,
    (metric, unit, better): (&str, &str, Better),
    value: f64,
) -> Option<LimitCheck> {
    let size = if limit.unit.is_empty() || limit.unit == unit {
        1.0
    } else {
        units::in_base(unit).filter(|(base, _)| *base == limit.unit)?.1
    };
    Some(LimitCheck {
        benchmark,
        metric: metric.into(),
        unit: unit.into(),
        better,
        value,
        limit: limit.value / size,
    })
}
