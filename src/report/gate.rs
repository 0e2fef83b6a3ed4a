//! What a report says of its gate.

use journal::{GateOutcome, GateResult};
use serde::Serialize;

use crate::{public_names, words};

#[derive(Serialize)]
pub struct GateReport<'a> {
    #[serde(with = "public_names")]
    pub outcome: GateOutcome,
    bound: Option<f64>,
    pub reasons: Vec<ReasonReport<'a>>,
    pub unproven: &'a [String],
}

#[derive(Serialize)]
pub struct ReasonReport<'a> {
    pub id: &'a str,
    pub cause: &'a str,
    pub remedy: &'a str,
}

impl<'a> From<&'a GateResult> for GateReport<'a> {
    fn from(gate: &'a GateResult) -> Self {
        let reasons = gate.reasons.iter().map(|one| ReasonReport {
            id: &one.id,
            cause: &one.cause,
            remedy: &one.remedy,
        });
        Self {
            outcome: gate.outcome,
            bound: gate.bound,
            reasons: reasons.collect(),
            unproven: &gate.unproven,
        }
    }
}

impl GateReport<'_> {
    /// What follows the outcome's name, as in "passed: nothing is worse by more than 1.2%".
    pub fn meaning(&self) -> String {
        match (self.outcome, self.bound) {
            (GateOutcome::Passed, None) => "nothing had to be compared".into(),
            (GateOutcome::Passed, Some(0.0)) => "nothing is worse".into(),
            // Rounded up, so that it stays a bound.
            (GateOutcome::Passed, Some(bound)) => {
                format!("nothing is worse by more than {}", words::percent((bound * 1000.0).ceil() / 1000.0))
            }
            (GateOutcome::Regressed, _) => "a gating figure is worse".into(),
            (GateOutcome::Undecided, _) => "a regression could be neither shown nor ruled out".into(),
        }
    }
}

impl ReasonReport<'_> {
    pub fn sentence(&self) -> String {
        format!("{}; {}", self.cause, self.remedy)
    }
}
