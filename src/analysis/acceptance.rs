//! What a night leaves for the nights after it: its outcome for each benchmark, and the commit that it accepts.

use journal::{Basis, GateOutcome, KnownPass, Onset, Reference, RunState, Verdict};
use serde::{Deserialize, Serialize};

use super::bisect::worsening;
use super::gate;
use super::night::{self, Course};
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
}

/// `None` until the night has a gate, and for a benchmark that it has not measured.
pub fn result(state: &RunState, reference: &Reference, course: Course) -> Option<NightResult> {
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
