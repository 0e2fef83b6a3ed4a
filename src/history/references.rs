//! What `run --check-history` holds a night against.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use journal::{BenchmarkId, Plan, Reference, Verdict};

use super::series::{History, Point, RECENT, Series, level};
use super::summary;
use crate::analysis::coverage;

/// A reference for each gating metric of each benchmark that has a clean history on this machine, in one
/// of these projects. If it has several, the one that was added to last counts.
pub fn references(history: &History, plan: &Plan, machine: &str, projects: &[&Path]) -> Vec<Reference> {
    let mut all = history.series(|run, _, _| {
        let is_ours = run.project.as_ref().is_some_and(|project| projects.contains(&Path::new(project)));
        is_ours && !run.dirty && run.name == plan.name && run.machine == machine
    });
    all.sort_by_key(|series| series.points.last().map(|point| point.time));
    let mut by_benchmark: HashMap<_, BTreeMap<_, _>> = HashMap::new();
    for series in &all {
        by_benchmark
            .entry((series.label, series.parameters))
            .or_default()
            .insert(series.metric.name(), series);
    }
    let threshold = plan.groups.first().map_or(0.0, |group| group.threshold);
    let mut references = Vec::new();
    for (id, planned) in (0..).map(BenchmarkId).zip(&plan.benchmarks) {
        let parameters = summary::parameters(planned);
        let own = by_benchmark
            .get(&(planned.title.as_str(), parameters.as_str()))
            .into_iter()
            .flat_map(BTreeMap::values);
        let gating = own.filter(|series| {
            coverage::gates(planned, series.metric) && !coverage::is_retired(plan, series.metric.name())
        });
        references.extend(gating.filter_map(|series| reference(id, series, threshold)));
    }
    references
}

/// Of a good night: whether it looked worse, and a comparison cleared it.
fn was_noisy(point: &Point) -> bool {
    point.confirmation.is_some() && point.acknowledged.is_none()
}

/// The nights since the last acknowledgement or lasting improvement, without those that were found slower
/// or could not be cleared, and without those after them that are still worse.
fn good_nights<'a>(series: &'a Series, threshold: f64) -> Vec<&'a Point<'a>> {
    let acknowledged = series.points.iter().rposition(|point| point.acknowledged.is_some());
    let mut good = Vec::<&Point>::new();
    let mut is_alarmed = false;
    for (index, point) in series.points.iter().enumerate().skip(acknowledged.unwrap_or(0)) {
        let is_worse = good
            .iter()
            .rfind(|point| !was_noisy(point))
            .or(good.last())
            .is_some_and(|last| series.better.is_worse(point.value, last.value, threshold));
        is_alarmed = point.acknowledged.is_none()
            && point.confirmation.map_or(is_alarmed && is_worse, |verdict| {
                matches!(verdict, Verdict::Slower | Verdict::Inconclusive)
            });
        if is_alarmed {
            continue;
        }
        if series
            .change_points
            .iter()
            .any(|change| change.index == index && change.direction == Verdict::Faster)
        {
            good.clear();
        }
        good.push(point);
    }
    good
}

fn reference(benchmark: BenchmarkId, series: &Series, threshold: f64) -> Option<Reference> {
    // The upper bound of the tolerance. It is tight, since a false suspicion costs only one comparison.
    const MAX_NOISE: f64 = 0.1;
    let good = good_nights(series, threshold);
    let recent = good.get(good.len().saturating_sub(RECENT)..).filter(|recent| !recent.is_empty())?;
    // Noisy nights count once there are three in a row: then the machine has changed.

    let has_moved = recent.iter().rev().take(3).all(|point| was_noisy(point));
    let usual: Vec<f64> =
        recent.iter().filter(|point| has_moved || !was_noisy(point)).map(|point| point.value).collect();
    let (level, noise) = level(&usual);
    let tolerance = threshold.max((2.0 * noise).min(MAX_NOISE));
    // A night that nobody checked may already hold the regression.
    let last_good = recent
        .iter()
        .rev()
        .filter(|point| !series.better.is_worse(point.value, level, tolerance))
        .find_map(|point| point.commit)?;
    Some(Reference {
        benchmark,
        metric: series.metric.name().into(),
        better: series.better,
        level,
        tolerance,
        commit: last_good.into(),
    })
}
