//! What `run --check-history` holds a night against.

use journal::{BenchmarkId, Plan, Reference, Verdict};

use super::series::{History, Point, RECENT, Series, level};
use super::summary;
use crate::engine::judge;

/// A reference for each gating metric of each benchmark that has a clean history on this machine.
pub fn references(history: &History, plan: &Plan, machine: &str) -> Vec<Reference> {
    let all = history.series(|_, _| true);
    let mut references = Vec::new();
    for (id, planned) in (0..).map(BenchmarkId).zip(&plan.benchmarks) {
        let parameters = summary::parameters(planned);
        let is_ours = |series: &&Series| {
            let same = (series.label, series.parameters, series.suite, series.machine)
                == (&planned.title, &parameters, plan.name.as_deref(), machine);
            same && !series.dirty && judge::gates(planned, series.metric)
        };
        let threshold = plan.groups.first().map_or(0.0, |group| group.threshold);
        references.extend(all.iter().filter(is_ours).filter_map(|series| reference(id, series, threshold)));
    }
    references
}

/// A night is good unless it was found slower, or could not be cleared. An acknowledged one is, and
/// nothing before it counts.
fn reference(benchmark: BenchmarkId, series: &Series, threshold: f64) -> Option<Reference> {
    let acknowledged = series.points.iter().rposition(|point| point.acknowledged.is_some());
    let improved = series
        .change_points
        .iter()
        .rfind(|change| change.direction == Verdict::Faster)
        .map(|change| change.index);
    let is_good = |point: &&Point| {
        point.acknowledged.is_some()
            || !matches!(point.confirmation, Some(Verdict::Slower | Verdict::Inconclusive))
    };
    let good: Vec<&Point> =
        series.points[acknowledged.max(improved).unwrap_or(0)..].iter().filter(is_good).collect();
    let recent = good.get(good.len().saturating_sub(RECENT)..).filter(|recent| !recent.is_empty())?;
    let (level, noise) = level(&recent.iter().map(|point| point.value).collect::<Vec<_>>());
    let tolerance = threshold.max(2.0 * noise);
    // A night that nobody checked may already hold the regression.
    let last_good = recent
        .iter()
        .rev()
        .filter(|point| !series.better.is_worse(point.value, level, tolerance))
        .find_map(|point| point.commit)?;
    Some(Reference {
        benchmark,
        metric: series.metric.into(),
        better: series.better,
        level,
        tolerance,
        commit: last_good.into(),
    })
}
