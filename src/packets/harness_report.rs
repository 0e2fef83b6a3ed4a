//! A harness report. Its JSON and YAML forms differ in layout, and both are read into one model.

use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use journal::{FailureKind, Grade, Severity, Status};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::document::{self, DocumentError};
use crate::analysis::caveats::CaveatReport;
use crate::phases::iterations::{self, Figures};
use crate::phases::names;
use crate::public_names::Named;
use crate::report::Report;
use crate::strict_json::{self, JsonError};

const DEFAULT_AGENT: &str = "perf-harness";

/// Our name as a runtime.
pub const OURS: &str = "runproof";
/// The runtime by which the format's own tools know a run with no agent.
pub const SOURCE_ONLY: &str = "source-harness";

#[derive(Debug, thiserror::Error)]
pub enum ReportError {
    #[error(transparent)]
    Document(#[from] DocumentError),
    #[error(transparent)]
    Shape(#[from] JsonError),
    #[error("in iteration {0}, {1}")]
    Iteration(u32, IterationError),
    #[error("it has no `started_at`, and no time in its id")]
    Undated,
    #[error("validity is `{0}`; write valid, partial_valid or invalid")]
    Validity(String),
    #[error("iteration {0} has an impossible wall time")]
    WallTime(u32),
}

#[derive(Debug, thiserror::Error)]
pub enum IterationError {
    #[error("raw values and scores are mixed: {0}")]
    Contaminated(String),
    #[error("{name} is the text {value}; write a number, with no comma and no quotes")]
    NumberAsText { name: String, value: Value },
}

/// How a run, or one of its iterations, ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Completion {
    Completed,
    /// It stopped early, and nothing failed.
    Partial,
    Failed,
}

impl Completion {
    pub fn status(self) -> &'static str {
        match self {
            Self::Completed => "completed",
            Self::Partial => "partial",
            Self::Failed => "failed",
        }
    }
}

#[derive(Debug)]
pub struct HarnessReport {
    pub run_id: String,
    pub task_id: Option<String>,
    pub agent_id: String,
    /// The name and the version of what took the measurements.
    pub runtime: (String, Option<String>),
    /// Whether its author vouches for its figures.
    pub is_valid: bool,
    pub completion: Completion,
    pub hardware: Map<String, Value>,
    pub started: Timestamp,
    pub iterations: Vec<Iteration>,
    pub statistics: Map<String, Value>,
    pub caveats: Vec<Caveat>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[allow(clippy::struct_field_names, reason = "the report's format names them")]
pub struct Iteration {
    pub iteration: u32,
    pub started_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    pub raw_measurements: Figures,
    #[serde(default)]
    pub scored_values: Figures,
    #[serde(default)]
    pub caveats: Vec<Caveat>,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub phase_timings: Map<String, Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Caveat {
    pub id: String,
    pub severity: String,
    pub message: String,
    #[serde(default)]
    pub machine_key: Value,
    #[serde(default)]
    pub machine_value: Value,
}

/// Either layout, as it is saved.
#[derive(Deserialize)]
struct Saved {
    run_id: Option<String>,
    packet_id: Option<String>,
    task_id: Option<String>,
    agent_id: Option<String>,
    runtime: Option<String>,
    runtime_version: Option<String>,
    validity: Option<String>,
    status: Option<String>,
    #[serde(default)]
    runtime_profile: Map<String, Value>,
    #[serde(default)]
    hardware_profile: Map<String, Value>,
    started_at: Option<Timestamp>,
    iterations: Vec<Iteration>,
    /// A table in JSON, and a sentence in YAML.
    #[serde(default)]
    summary: Value,
    summary_statistics: Option<Map<String, Value>>,
    #[serde(default)]
    harness_caveats: Vec<Caveat>,
    #[serde(default)]
    caveats: Vec<Caveat>,
}

fn converted<T: serde::de::DeserializeOwned>(own: &impl Serialize) -> T {
    serde_json::from_value(json!(own)).expect("our own types have the saved form")
}

impl Iteration {
    pub fn figures(&self) -> Vec<(&String, Option<f64>)> {
        self.raw_measurements
            .iter()
            .chain(&self.scored_values)
            .map(|(name, value)| (name, value.as_f64()))
            .collect()
    }

    pub fn seconds(&self) -> Option<f64> {
        self.raw_measurements.get("wall_time_seconds")?.as_f64()
    }

    /// Whether all its phases ran, and none failed.
    pub fn is_complete(&self) -> bool {
        self.seconds().is_some() && self.errors() == 0.0
    }

    pub fn errors(&self) -> f64 {
        self.raw_measurements.get("errors").and_then(Value::as_f64).unwrap_or(0.0)
    }

    fn check(&self) -> Result<(), IterationError> {
        let mixed = names::contamination(self.raw_measurements.keys(), self.scored_values.keys());
        mixed.into_iter().next().map_or(Ok(()), |problem| Err(IterationError::Contaminated(problem)))?;
        // Text where the other iterations have a number would silently drop out of the statistics.
        let is_numeric = |value: &Value| {
            value.as_str().is_some_and(|text| {
                text.trim().replace([',', ' '], "").parse::<f64>().is_ok_and(f64::is_finite)
            })
        };
        match self.raw_measurements.iter().chain(&self.scored_values).find(|(_, value)| is_numeric(value)) {
            Some((name, value)) => {
                Err(IterationError::NumberAsText { name: name.clone(), value: value.clone() })
            }
            None => Ok(()),
        }
    }
}

impl HarnessReport {
    pub fn of(report: &Report) -> Self {
        let host = &report.host;
        let all = report.iterations();
        let rotational = report.surroundings.mount.as_ref().and_then(|mount| mount.rotational);
        let facts = [
            ("cpu_class", json!(report.hardware.or(host.cpu_model))),
            ("cpu_cores", json!(host.cpus)),
            ("cpu_model", json!(host.cpu_model)),
            (
                "memory_gb",
                json!(host.memory.map(|memory| (memory.0 as f64 / f64::from(1 << 30) * 10.0).round() / 10.0)),
            ),
            (
                "storage_class",
                json!(rotational.map(|spins| if spins { "rotational" } else { "solid-state" })),
            ),
            ("os_family", json!("linux")),
            ("os_version", json!(host.kernel)),
        ];
        // A failed phase leaves the other iterations' figures good. A failed build or check on the evidence does not.
        let spoils_all = |(benchmark, failure): (Option<&str>, &crate::report::FailureReport)| {
            benchmark.is_none() || matches!(failure.kind, FailureKind::Rejected | FailureKind::Evidence)
        };
        // The format's own scoring takes `partial` for a pass, which a run that was cut short is not.
        let completion =
            if report.status == Status::ChecksPassed { Completion::Completed } else { Completion::Failed };
        let failures = report.all_failures().map(|(benchmark, failure)| {
            let message = format!("{}: {}", benchmark.unwrap_or("the run"), failure.discreet());
            CaveatReport::new(Severity::Warn, "failure", ("kind", failure.kind.name()), message)
        });
        Self {
            run_id: report.run_id.into(),
            task_id: report.details.scoring.and_then(|scoring| scoring.task_id.clone()),
            agent_id: DEFAULT_AGENT.into(),
            runtime: (OURS.into(), Some(report.runproof_version.into())),
            is_valid: !report.all_failures().any(spoils_all)
                && report.details.grade.is_some_and(Grade::is_clean),
            completion,
            hardware: facts
                .into_iter()
                .filter(|(_, fact)| !fact.is_null())
                .map(|(name, fact)| (name.into(), fact))
                .collect(),
            started: report.started,
            iterations: converted(&all.iterations),
            statistics: converted(&all.statistics),
            caveats: converted(&report.caveats.iter().cloned().chain(failures).collect::<Vec<_>>()),
        }
    }

    pub fn read(path: &Path) -> Result<Self, ReportError> {
        let mut saved: Saved = strict_json::typed(document::read(path)?)?;
        saved.iterations.iter().try_for_each(|one| {
            one.check().map_err(|problem| ReportError::Iteration(one.iteration, problem))
        })?;
        let mut caveats: Vec<Caveat> =
            saved.summary.get("caveats").map(strict_json::typed).transpose()?.unwrap_or_default();
        caveats.extend(saved.harness_caveats.drain(..).chain(saved.caveats.drain(..)));
        let mut note = |what: &str, message: &str| {
            caveats.push(converted(&CaveatReport::new(
                Severity::Info,
                &format!("derived-{what}"),
                ("derived", what),
                message.into(),
            )));
        };
        let named = saved
            .run_id
            .clone()
            .or_else(|| saved.packet_id.as_ref().map(|id| id.trim_start_matches("pkt-").into()));
        let first_start = saved.iterations.first().and_then(|first| first.started_at);
        let started = saved
            .started_at
            .or(first_start)
            .or_else(|| time_in(named.as_ref()?))
            .ok_or(ReportError::Undated)?;
        if saved.run_id.is_none() {
            note("run-id", "the report has no run id; it was derived from its packet id or its start");
        }
        if saved.iterations.iter().all(|one| one.started_at.is_none() || one.ended_at.is_none()) {
            lay_end_to_end(&mut saved.iterations, started)?;
            note(
                "times",
                "the report has no times for its iterations; they were derived from its id or start, and their wall times",
            );
        }
        // The report's own statistics stand, and those that it lacks are added.
        let computed = iterations::statistics(
            saved.iterations.iter().flat_map(|one| one.raw_measurements.iter().chain(&one.scored_values)),
        );
        let mut statistics: Map<String, Value> = converted(&computed);
        statistics.extend(
            saved
                .summary_statistics
                .or_else(|| saved.summary.get("statistics")?.as_object().cloned())
                .unwrap_or_default(),
        );
        let is_valid = match saved.validity.map(|word| word.trim().to_lowercase()).as_deref() {
            None | Some("valid" | "partial_valid") => true,
            Some("invalid" | "appealed" | "disqualified") => false,
            Some(other) => {
                return Err(ReportError::Validity(other.into()));
            }
        };
        let version = saved
            .runtime_version
            .or_else(|| Some(saved.runtime_profile.get("node_version")?.as_str()?.into()));
        Ok(Self {
            run_id: named.unwrap_or_else(|| started.strftime("%Y%m%d-%H%M%S").to_string()),
            task_id: saved.task_id,
            agent_id: saved.agent_id.unwrap_or(DEFAULT_AGENT.into()),
            runtime: (saved.runtime.unwrap_or(SOURCE_ONLY.into()), version),
            is_valid,
            completion: match saved.status.as_deref() {
                None | Some("completed") => Completion::Completed,
                Some("partial") => Completion::Partial,
                Some(_) => Completion::Failed,
            },
            hardware: saved.hardware_profile,
            started,
            iterations: saved.iterations,
            statistics,
            caveats,
        })
    }

    pub fn ended(&self) -> Timestamp {
        self.iterations.iter().filter_map(|one| one.ended_at).max().unwrap_or(self.started)
    }

    /// The fields that both layouts share.
    fn heading(&self) -> Value {
        json!({
            "schema_version": 2,
            "run_id": self.run_id,
            "task_id": self.task_id,
            "agent_id": self.agent_id,
            "runtime": self.runtime.0,
            "runtime_version": self.runtime.1,
            "validity": if self.is_valid { "valid" } else { "invalid" },
            "status": self.completion.status(),
            "started_at": self.started,
            "ended_at": self.ended(),
            "hardware_profile": self.hardware,
            "iterations_total": self.iterations.len(),
            "iterations": self.iterations,
        })
    }

    fn separation(&self) -> Value {
        let problems: Vec<String> =
            self.iterations.iter().filter_map(|one| Some(one.check().err()?.to_string())).collect();
        json!({ "status": if problems.is_empty() { "clean" } else { "contaminated" }, "problems": problems })
    }

    pub fn as_json(&self) -> Value {
        let mut document = self.heading();
        let seconds = self.iterations.iter().filter_map(Iteration::seconds);
        document["summary"] = json!({
            "iterations_completed": seconds.clone().count(),
            "total_wall_time_seconds": seconds.sum::<f64>(),
            "statistics": self.statistics,
            "caveats": self.caveats,
            "raw_vs_scored_separation": self.separation(),
        });
        document
    }

    pub fn as_yaml(&self) -> std::io::Result<String> {
        let mut document = self.heading();
        document["summary_statistics"] = json!(self.statistics);
        document["harness_caveats"] = json!(self.caveats);
        document["raw_vs_scored_separation"] = self.separation();
        document::yaml(&document)
    }
}

/// The time in an id that ends like `2027-01-02T06-16-02-838Z`.
fn time_in(id: &str) -> Option<Timestamp> {
    let time =
        jiff::fmt::strtime::parse("%Y-%m-%dT%H-%M-%S-%fZ", id.get(id.len().checked_sub(24)?..)?).ok()?;
    jiff::tz::Offset::UTC.to_timestamp(time.to_datetime().ok()?).ok()
}

fn lay_end_to_end(iterations: &mut [Iteration], mut at: Timestamp) -> Result<(), ReportError> {
    for one in iterations {
        let length = SignedDuration::try_from_secs_f64(one.seconds().unwrap_or(0.0))
            .ok()
            .filter(|length| !length.is_negative());
        let end = length
            .and_then(|length| at.checked_add(length).ok())
            .ok_or(ReportError::WallTime(one.iteration))?;
        one.started_at = Some(at);
        one.ended_at = Some(end);
        at = end;
    }
    Ok(())
}
