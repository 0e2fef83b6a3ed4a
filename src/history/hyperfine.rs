//! Reads what hyperfine's `--export-json` wrote, in either version.

use std::collections::BTreeMap;

use journal::{Better, Nanos, Status, Timestamp};
use serde::Deserialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::measured::{Measured, Median};
use super::summary::{Head, RunSummary};
use crate::metrics::MetricId;
use crate::report::RunKind;
use crate::report::outcome::Outcome;
use crate::stats::summary::median;
use crate::strict_json;
use crate::strict_json::JsonError;

pub const LARGEST_FILE: u64 = 256 << 20;

/// In seconds.
const LONGEST: f64 = 1e9;

#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error("it is not hyperfine's JSON: {0}")]
    Json(#[from] JsonError),
    #[error("it has schema version {0}, and only 1 and 2 are known")]
    Version(u32),
    #[error("it does not say when it was measured; give --date")]
    Undated,
    #[error("its date is before 1970")]
    TooEarly,
    #[error("it has no results")]
    Empty,
    #[error("`{0}` has no times, or one that is negative or implausibly long")]
    Times(String),
}

/// What the file itself cannot say.
pub struct Circumstances {
    pub date: Option<jiff::Timestamp>,
    pub commit: Option<String>,
    pub machine: String,
    pub project: Option<String>,
}

#[derive(Deserialize)]
struct Export {
    schema_version: Option<u32>,
    metadata: Option<Metadata>,
    results: Vec<Entry>,
}

#[derive(Deserialize)]
struct Metadata {
    start_time: Option<jiff::Timestamp>,
    runproof: Option<Ours>,
}

/// What runproof adds to an export of its own.
#[derive(Deserialize)]
struct Ours {
    run_id: String,
    partial: bool,
}

#[derive(Deserialize)]
struct Entry {
    command: String,
    name: Option<String>,
    #[serde(default)]
    parameters: BTreeMap<String, Value>,
    #[serde(default)]
    measurements: Vec<Measurement>,
    // Version 1 has these instead, and only the means of CPU time.
    #[serde(default)]
    times: Vec<f64>,
    #[serde(default)]
    memory_usage_byte: Vec<f64>,
    #[serde(default)]
    exit_codes: Vec<Option<i32>>,
    user: Option<f64>,
    system: Option<f64>,
}

#[derive(Deserialize)]
struct Measurement {
    time_wall_clock: Quantity,
    time_cpu: Option<Quantity>,
    memory_peak_resident: Option<Quantity>,
    exit_code: Option<i32>,
}

#[derive(Deserialize)]
struct Quantity {
    value: f64,
    #[serde(rename = "unit")]
    _unit: Option<BaseUnit>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum BaseUnit {
    Second,
    Byte,
}

impl Entry {
    fn values(&self, old: &[f64], new: fn(&Measurement) -> Option<&Quantity>) -> Vec<f64> {
        old.iter()
            .copied()
            .chain(self.measurements.iter().filter_map(new).map(|quantity| quantity.value))
            .collect()
    }

    fn walls(&self) -> Vec<f64> {
        self.values(&self.times, |one| Some(&one.time_wall_clock))
    }

    fn has_failed(&self) -> bool {
        self.exit_codes
            .iter()
            .chain(self.measurements.iter().map(|one| &one.exit_code))
            .any(|code| *code != Some(0))
    }

    fn measured(&self) -> Result<Measured, ExportError> {
        let walls = self.walls();
        if walls.is_empty() || walls.iter().any(|time| !(0.0..LONGEST).contains(time)) {
            return Err(ExportError::Times(self.command.clone()));
        }
        let mean_cpu = self.user.zip(self.system).map(|(user, system)| user + system);
        let all = [
            (MetricId::Wall, "ns", 1e9, walls),
            (MetricId::Cpu, "ns", 1e9, self.values(mean_cpu.as_slice(), |one| one.time_cpu.as_ref())),
            (
                MetricId::PeakMemory,
                "bytes",
                1.0,
                self.values(&self.memory_usage_byte, |one| one.memory_peak_resident.as_ref()),
            ),
        ];
        let known = all.into_iter().filter(|(.., values)| !values.is_empty());
        let parameters: BTreeMap<_, _> =
            self.parameters.iter().map(|(name, value)| (name, value.get("value").unwrap_or(value))).collect();
        let name = self.name.clone().unwrap_or_else(|| self.command.clone());
        Ok(Measured {
            title: name.clone(),
            name,
            parameters: serde_json::json!(parameters).to_string(),
            command: self.command.clone(),

            metrics: known
                .map(|(metric, unit, scale, values)| Median {
                    metric: metric.name().into(),
                    unit: unit.into(),
                    better: Better::Lower,
                    value: median(&values) * scale,
                    paired: None,
                })
                .collect(),
            ..Measured::default()
        })
    }
}

/// What an import's id is made from. It never changes, or a file that an earlier release took would be taken again.
fn identity(one: &Measured) -> Value {
    let figure = |one: &Median| serde_json::json!({ "metric": one.metric, "unit": one.unit, "better": "lower", "value": one.value });
    serde_json::json!({
        "name": one.name, "title": one.title, "parameters": one.parameters, "command": one.command, "runtime": null,
        "confirmation": null, "metrics": one.metrics.iter().map(figure).collect::<Vec<_>>(),
    })
}

/// Its id follows from its figures and circumstances, however the file was saved. If runproof
/// wrote it, the id of the run that it came from is returned as well.
pub fn summary(bytes: &[u8], given: &Circumstances) -> Result<(RunSummary, Option<String>), ExportError> {
    let export: Export = strict_json::parse_large(bytes)?;
    if let Some(version) = export.schema_version.filter(|&version| version > 2) {
        return Err(ExportError::Version(version));
    }
    let (start_time, ours) =
        export.metadata.map_or((None, None), |metadata| (metadata.start_time, metadata.runproof));
    let is_partial = ours.as_ref().is_some_and(|ours| ours.partial);
    let date = given.date.or(start_time).ok_or(ExportError::Undated)?;
    let benchmarks = export.results.iter().map(Entry::measured).collect::<Result<Vec<_>, _>>()?;
    if benchmarks.is_empty() {
        return Err(ExportError::Empty);
    }
    let passed: Vec<Measured> = benchmarks
        .iter()
        .zip(&export.results)
        .filter(|(_, entry)| !is_partial && !entry.has_failed())
        .map(|(one, _)| one.clone())
        .collect();
    let walls: Vec<f64> = export.results.iter().flat_map(Entry::walls).collect();
    let facts: Vec<Value> = benchmarks.iter().map(identity).collect();
    let digest = Sha256::digest(serde_json::json!([facts, walls, given.commit, given.machine]).to_string());
    let head = Head {
        run_id: format!("{}-{}", date.strftime("%Y%m%d-%H%M%S"), hex::encode(&digest[..4])),
        status: if passed.is_empty() { Status::Failed } else { Status::ChecksPassed },
        cleanup: "unknown".into(),
        kind: RunKind::Bench,
        name: None,
        subject: benchmarks.iter().take(4).map(|one| one.title.as_str()).collect::<Vec<_>>().join(", "),
        project: given.project.clone(),
        started_ns: Timestamp(Nanos(date.as_nanosecond().try_into().map_err(|_| ExportError::TooEarly)?)),
        duration_ns: Nanos((walls.iter().sum::<f64>() * 1e9) as u64),
        samples: walls.len(),
        commit: given.commit.clone(),
        dirty: false,
        machine: given.machine.clone(),
        shard: None,
        pruned: true,
        order_ns: None,
        lineage: None,
        is_night: Some(false),
        outcome: Some(if passed.is_empty() { Outcome::Failed } else { Outcome::Passed }),
    };
    Ok((RunSummary { head, benchmarks: passed }, ours.map(|ours| ours.run_id)))
}
