//! The one place that says what gates, what is a regression, and whether a run passes.

use indexmap::IndexSet;
use journal::{Benchmark, BenchmarkId, COUNTERS, Comparison, Judgement, Mode, RunState, Verdict};

use super::night;
use crate::metrics::MetricId;
use crate::words;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GateResult {
    Passed,
    Regressed,
    /// No verdict was reached, and the user requires one.
    Undecided,
}

#[derive(Debug, thiserror::Error)]
#[error("--gate: there is no metric `{name}`; choose {}", words::list(known, "or"))]
pub struct UnknownGate {
    name: String,
    known: Vec<String>,
}

/// The names that a gate may take, given those that a suite declares.
pub fn known_names<'a>(declared: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let judged = MetricId::JUDGED.map(MetricId::name);
    judged.into_iter().chain(declared).chain(COUNTERS).collect::<IndexSet<_>>().into_iter().collect()
}

pub fn check_names<'a>(
    wanted: &[String],
    declared: impl IntoIterator<Item = &'a str>,
) -> Result<(), UnknownGate> {
    let known = known_names(declared);
    match wanted.iter().find(|name| !known.contains(&name.as_str())) {
        Some(name) => {
            Err(UnknownGate { name: name.clone(), known: known.into_iter().map(Into::into).collect() })
        }
        None => Ok(()),
    }
}

/// Whether a metric prolongs a comparison, and can fail a gate.
pub fn gates(benchmark: &Benchmark, metric: MetricId) -> bool {
    let by_default = match (metric, &benchmark.microbench) {
        (MetricId::Wall, None) => true,
        // An inner benchmark, as opposed to a metric that the suite declares beside the tool's.
        (MetricId::Reported(name), Some(_)) => benchmark.metrics.iter().all(|own| own.name != name),
        _ => false,
    };
    by_default || benchmark.gating.iter().any(|name| name == metric.name())
}

pub fn is_regression(comparison: &Comparison) -> bool {
    comparison.gating && comparison.verdict == Verdict::Slower
}

/// Whether more samples could change what the gate makes of this comparison.
pub fn is_open(comparison: &Comparison) -> bool {
    comparison.gating && comparison.verdict == Verdict::Inconclusive
}

/// The worst verdict on a gating metric; `None` if nothing gates.
pub fn worst<'a>(judgements: impl IntoIterator<Item = &'a Judgement>) -> Option<Verdict> {
    let gating = judgements.into_iter().flat_map(|judged| &judged.comparisons).filter(|one| one.gating);
    gating.map(|one| one.verdict).max_by_key(|verdict| match verdict {
        Verdict::Faster => 0,
        Verdict::Same => 1,
        Verdict::Inconclusive => 2,
        Verdict::Slower => 3,
    })
}

/// For a run whose evidence holds.
pub fn result(state: &RunState) -> GateResult {
    let settings = &state.plan.settings;
    let overall = worst(state.standing_judgements());
    let (against_history, needs_comparison): (Vec<Verdict>, bool) = match state.plan.mode {
        // Its answer is a commit, and slow steps are expected.
        Mode::Bisect { .. } => return GateResult::Passed,
        Mode::Night(_) => (history_verdicts(state).map(|(_, verdict)| verdict).collect(), false),
        Mode::Bench | Mode::Run | Mode::Compare => (Vec::new(), true),
    };
    let is_undecided = state.standing_judgements().flat_map(|judged| &judged.comparisons).any(is_open)
        || against_history.contains(&Verdict::Inconclusive)
        || (needs_comparison && overall.is_none());
    if (settings.fail_on_slower && overall == Some(Verdict::Slower))
        || against_history.contains(&Verdict::Slower)
    {
        GateResult::Regressed
    } else if settings.require_verdict && is_undecided {
        GateResult::Undecided
    } else {
        GateResult::Passed
    }
}

/// Each benchmark that a night compared with its last good commit, and the verdict. A comparison that could not
/// be made is inconclusive.
pub fn history_verdicts(state: &RunState) -> impl Iterator<Item = (BenchmarkId, Verdict)> {
    night::checks(state)
        .map(|(id, group)| (id, worst(state.judgements_of(group)).unwrap_or(Verdict::Inconclusive)))
}
