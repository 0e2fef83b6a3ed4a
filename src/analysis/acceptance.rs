//! What a night leaves for the nights after it: its outcome for each benchmark, and the commit that it accepts.

use std::collections::HashMap;

use journal::{Basis, BenchmarkId, GateOutcome, KnownPass, Onset, Pair, Reference, RunState, Verdict};
use serde::{Deserialize, Serialize};

use super::bisect::worsening;
use super::night::{self, Course};
use super::{coverage, gate};
use crate::metrics::MetricId;
use crate::public_names;

/// Part of `summary.json`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NightResult {
    #[serde(with = "public_names")]
    pub outcome: GateOutcome,
    pub bound: Option<f64>,
    /// The commit that it was held against, even if another stood in for that.
    pub accepted: String,
    /// Whether `--against` chose the commit.
    pub by_hand: bool,
    /// The benchmark's accepted commit from here on, if this night sets one.
    pub accepts: Option<String>,
    /// As in [`Reference`].
    pub inputs: String,
    /// The gating metrics with a gain that a second night has yet to confirm.
    pub gains: Vec<String>,
    /// The worst ratio of a gating metric, above 1 if it is worse.
    pub worsening: Option<f64>,
    pub alarm: Option<Onset>,
    /// The commit at which the newest of the figures that the accepted commit lacks were first gated.
    pub new_figures: Option<String>,
}

/// For each benchmark that the night has measured, once it has a gate.
pub fn results(state: &RunState) -> HashMap<BenchmarkId, NightResult> {
    let mut all: HashMap<BenchmarkId, NightResult> = HashMap::new();
    for (reference, course) in night::courses(state) {
        let Some(result) = result(state, reference, course) else { continue };
        match all.get_mut(&reference.benchmark) {
            Some(first) => first.join(result, &reference.commit, course),
            None => drop(all.insert(reference.benchmark, result)),
        }
    }
    all
}

impl NightResult {
    /// Takes in the result for the new figures, which were held against `commit`.
    fn join(&mut self, second: Self, commit: &str, course: Course) {
        let has_passed = second.outcome == GateOutcome::Passed;
        let moved = if matches!(course, Course::Baseline) { second.accepts } else { second.new_figures };
        self.new_figures = Some(moved.filter(|_| has_passed).unwrap_or(commit.into()));
        if !has_passed && self.outcome != GateOutcome::Regressed {
            self.outcome = second.outcome;
            self.alarm = second.alarm;
            self.worsening = second.worsening;
            self.accepts = None;
            self.gains.clear();
        }
    }
}

/// Whether the candidate has a gating figure that the baseline lacks.
fn has_new_figures(state: &RunState, pair: Pair) -> bool {
    let gates = |name| coverage::gates(&state.plan.benchmarks[pair.candidate], MetricId::of(name));
    coverage::new_figures(state, pair).into_iter().any(gates)
}

fn result(state: &RunState, reference: &Reference, course: Course) -> Option<NightResult> {
    let whole = state.gate.as_ref()?;
    let tonight = &state.origin.source.value()?.commit;
    let is_first = matches!(reference.basis, Basis::LastNight | Basis::ByHandFirst);
    let mut result = NightResult {
        outcome: GateOutcome::Passed,
        bound: None,
        accepted: reference.commit.clone(),
        by_hand: matches!(reference.basis, Basis::ByHand | Basis::ByHandFirst),
        accepts: is_first.then(|| reference.commit.clone()),
        inputs: reference.inputs.clone(),
        gains: Vec::new(),
        worsening: None,
        alarm: None,
        new_figures: None,
    };
    match course {
        Course::NotMeasured => return None,
        Course::Baseline => result.accepts = Some(tonight.clone()),
        Course::Known(KnownPass::SameTree) => (result.bound, result.worsening) = (Some(0.0), Some(1.0)),
        Course::Known(KnownPass::Earlier { bound, .. }) => result.bound = *bound,
        Course::Gone | Course::Compare(_) | Course::Probe(_) | Course::Unrunnable(_) => {
            result.outcome = GateOutcome::Undecided
        }
        Course::Compared(group) => {
            let (compared, reasons) = gate::of_pairs(state, &group.pairs);
            let rows = || compared.iter().flat_map(|judged| &judged.comparisons).filter(|row| row.gating);
            let concerns_all = whole
                .reasons
                .iter()
                .any(|reason| ["nothing-compared", "unknown-gate"].contains(&&*reason.id));
            let lacks_verdict = state.plan.settings.require_verdict && rows().any(gate::is_open);
            result.new_figures =
                group.pairs.iter().any(|&pair| has_new_figures(state, pair)).then(|| tonight.clone());
            result.worsening = rows().map(worsening).reduce(f64::max);
            if rows().any(gate::is_regression) {
                result.outcome = GateOutcome::Regressed;
                let alarm = state.alarms.iter().find(|alarm| alarm.benchmark == reference.benchmark);
                result.alarm = alarm.map(|alarm| night::onset(state, alarm));
            } else if !reasons.is_empty() || concerns_all || lacks_verdict {
                result.outcome = GateOutcome::Undecided;
            } else {
                result.bound = rows().filter_map(gate::worst_case).reduce(f64::max);
                // Accepting a gain must not also accept a loss that is only not proven.
                if !result.by_hand && result.worsening.is_some_and(|worst| worst <= 1.0 + group.threshold) {
                    result.gains = rows()
                        .filter(|row| row.verdict == Verdict::Faster)
                        .map(|row| row.metric.clone())
                        .collect();
                }
                if result.gains.iter().any(|metric| reference.gains.contains(metric)) {
                    result.gains.clear();
                    result.accepts = Some(tonight.clone());
                }
            }
        }
    }
    Some(result)
}
