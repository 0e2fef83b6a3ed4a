//! What a report says of its gate.

use indexmap::IndexMap;
use journal::{GateOutcome, RunState};
use serde::Serialize;

use crate::metrics::MetricId;
use crate::{public_names, words};

#[derive(Serialize)]
pub struct GateReport<'a> {
    #[serde(with = "public_names")]
    pub outcome: GateOutcome,
    bound: Option<f64>,
    pub reasons: Vec<ReasonReport<'a>>,
    pub unproven: &'a [String],
    pub limits: Vec<LimitReport<'a>>,
}

#[derive(Serialize)]
pub struct LimitReport<'a> {
    /// `None` for a figure of the build.
    benchmark: Option<&'a str>,
    metric: &'a str,
    unit: &'a str,
    value: f64,
    limit: f64,
    pub holds: bool,
}

#[derive(Serialize)]
pub struct ReasonReport<'a> {
    pub id: &'a str,
    pub cause: &'a str,
    pub remedy: &'a str,
}

impl<'a> GateReport<'a> {
    pub fn of(state: &'a RunState) -> Option<Self> {
        let gate = state.gate.as_ref()?;
        let reasons = gate.reasons.iter().map(|one| ReasonReport {
            id: &one.id,
            cause: &one.cause,
            remedy: &one.remedy,
        });
        let limits = gate.limits.iter().map(|check| LimitReport {
            benchmark: check.benchmark.map(|id| state.plan.benchmarks[id].title.as_str()),
            metric: &check.metric,
            unit: &check.unit,
            value: check.value,
            limit: check.limit,
            holds: check.holds(),
        });
        Some(Self {
            outcome: gate.outcome,
            bound: gate.bound,
            reasons: reasons.collect(),
            unproven: &gate.unproven,
            limits: limits.collect(),
        })
    }

    pub fn by_remedy(&self) -> IndexMap<&str, Vec<&ReasonReport<'a>>> {
        let mut all: IndexMap<&str, Vec<_>> = IndexMap::new();
        self.reasons.iter().for_each(|reason| all.entry(reason.remedy).or_default().push(reason));
        all
    }

    pub fn broken_limits(&self) -> impl Iterator<Item = &LimitReport<'a>> {
        self.limits.iter().filter(|limit| !limit.holds)
    }

    /// What follows the outcome's name, as in "passed: nothing is worse by more than 1.2%".
    pub fn meaning(&self) -> String {
        match (self.outcome, self.bound) {
            (GateOutcome::Passed, None) if !self.limits.is_empty() => {
                "every figure is within its limit".into()
            }
            (GateOutcome::Passed, None) => "nothing had to be compared".into(),
            (GateOutcome::Passed, Some(0.0)) => "nothing is worse".into(),
            // Rounded up, so that it stays a bound.
            (GateOutcome::Passed, Some(bound)) => {
                format!("nothing is worse by more than {}", words::percent((bound * 1000.0).ceil() / 1000.0))
            }
            (GateOutcome::Regressed, _) => {
                self.broken_limits().next().map_or("a gating figure is worse".into(), LimitReport::sentence)
            }
            (GateOutcome::Undecided, _) => "a regression could be neither shown nor ruled out".into(),
        }
    }
}

impl LimitReport<'_> {
    /// As in "the wall time of sort is 41 ms, beyond its limit of 30 ms".
    pub fn sentence(&self) -> String {
        let [value, limit] = [self.value, self.limit].map(|figure| words::figure(figure, self.unit));
        let whose = self.benchmark.map(|title| format!(" of {}", words::clip(title, 80))).unwrap_or_default();
        let place = if self.holds { "within" } else { "beyond" };
        format!(
            "the {}{whose} is {value}, {place} its limit of {limit}",
            MetricId::of(self.metric).in_words()
        )
    }
}

impl ReasonReport<'_> {
    pub fn sentence(&self) -> String {
        format!("{}; {}", self.cause, self.remedy)
    }
}
