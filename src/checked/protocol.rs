//! `request.json` and `worker.json`. The published JSON Schemas are generated from these types.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use journal::Io;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Deserializer, Serialize};

/// For a key that may be `null`, but not missing.
fn nullable<'de, T: Deserialize<'de>, D: Deserializer<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    Option::deserialize(deserializer)
}

/// In the contract for writing, a key is required unless it may be left out, which is just what [`nullable`] demands.
fn schema_of<T: JsonSchema>() -> Schema {
    SchemaSettings::default().for_serialize().into_generator().into_root_schema_for::<T>()
}

pub fn request_schema() -> Schema {
    schema_of::<Request>()
}

pub fn answer_schema() -> Schema {
    schema_of::<Envelope>()
}

/// What runproof asks of a worker.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// 1 has no dimensions, 2 binds them, and 3 adds each operation's file work.
    #[schemars(range(min = 1, max = 3))]
    pub schema: u8,
    pub run_id: String,
    pub benchmark: String,
    #[serde(deserialize_with = "nullable")]
    pub source_commit: Option<String>,
    pub source_sha256: String,
    #[serde(deserialize_with = "nullable")]
    pub profile: Option<String>,
    pub seed: i64,
    pub warmups: u32,
    pub repetitions: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dimensions: Option<BTreeMap<String, i64>>,
}

/// A worker's answer. It repeats every field of the request, whatever its outcome.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("allOf" = [
    {
        "if": { "properties": { "schema": { "const": 1 } } },
        "then": { "properties": { "dimensions": { "type": "null" } } },
        "else": { "required": ["dimensions"], "properties": { "dimensions": { "type": "object" } } },
    },
    {
        "if": { "properties": { "outcome": { "const": "completed" } } },
        "then": {
            "required": ["iterations"],
            "properties": { "iterations": { "type": "array" }, "reason": { "type": "null" } },
        },
        "else": {
            "required": ["reason"],
            "properties": { "iterations": { "type": "null" }, "reason": { "type": "string" } },
        },
    },
    {
        "if": { "properties": { "schema": { "const": 3 } } },
        "then": { "properties": { "iterations": { "items": { "required": ["scopes", "journal"] } } } },
        "else": { "properties": { "iterations": { "items": { "properties": { "scopes": { "type": "null" } } } } } },
    },
]))]
pub struct Envelope {
    #[schemars(range(min = 1, max = 3))]
    pub schema: u8,
    pub run_id: String,
    pub benchmark: String,
    #[serde(deserialize_with = "nullable")]
    pub source_commit: Option<String>,
    pub source_sha256: String,
    #[serde(deserialize_with = "nullable")]
    pub profile: Option<String>,
    pub seed: i64,
    pub warmups: u32,
    pub repetitions: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dimensions: Option<BTreeMap<String, i64>>,
    /// The id of the process that wrote this, or of any other that the worker's command started.
    pub pid: i32,
    pub outcome: WorkerOutcome,
    /// Why it failed or is unsupported.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// If it completed: the warmups, then the repetitions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub iterations: Option<Vec<Iteration>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Outcome")]
pub enum WorkerOutcome {
    Completed,
    Failed,
    Unsupported,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend(
    "if" = { "required": ["io", "journal"], "properties": { "io": { "type": "object" }, "journal": { "type": "string" } } },
    "then" = { "required": ["ratios"], "properties": { "ratios": { "type": "object" } } },
    "else" = { "properties": { "ratios": { "type": "null" } } },
))]
pub struct Iteration {
    pub warmup: bool,
    /// Warmups and repetitions each count from 0.
    pub index: u32,
    /// Its own folder, directly in `stores/`.
    pub directory: String,
    #[schemars(range(min = 1))]
    pub wall_ns: u64,
    pub user_ns: u64,
    pub system_ns: u64,
    pub operations: IndexMap<String, Timings>,
    /// Every file in its folder.
    pub files: Vec<StoreFile>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub io: Option<Counters>,
    /// The name of the file that holds the encoded history.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub journal: Option<String>,
    /// Present if `io` and `journal` both are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ratios: Option<Ratios>,
    /// In version 3: one for each sample of each operation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scopes: Option<Vec<Scope>>,
    /// Equal in all repetitions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub corpus: Option<Corpus>,
}

/// Fingerprints of the work that an iteration did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Corpus {
    /// Of the operations and their arguments, in order.
    #[schemars(pattern("^[0-9a-f]{64}$"))]
    pub schedule_sha256: String,
    /// Of the data that they wrote. If the iteration names a `journal`, this is that file's.
    #[schemars(pattern("^[0-9a-f]{64}$"))]
    pub history_sha256: String,
}

/// One operation's raw samples, and their nearest-rank summary.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Timings {
    pub samples_ns: Vec<u64>,
    pub count: u64,
    #[serde(deserialize_with = "nullable")]
    pub p50_ns: Option<u64>,
    #[serde(deserialize_with = "nullable")]
    pub p95_ns: Option<u64>,
    #[serde(deserialize_with = "nullable")]
    pub p99_ns: Option<u64>,
    #[serde(deserialize_with = "nullable")]
    pub max_ns: Option<u64>,
    /// The count over the sum of the samples.
    #[serde(deserialize_with = "nullable")]
    pub per_second: Option<f64>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StoreFile {
    pub name: String,
    pub length: u64,
    pub sha256: String,
}

/// `/proc/self/io`, around the whole iteration.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Counters {
    pub rchar: Counter,
    pub wchar: Counter,
    pub syscr: Counter,
    pub syscw: Counter,
    pub read_bytes: Counter,
    pub write_bytes: Counter,
    pub cancelled_write_bytes: Counter,
}

impl Counters {
    /// In the order of [`named_counters`].
    pub fn all(&self) -> [&Counter; 7] {
        [
            &self.rchar,
            &self.wchar,
            &self.syscr,
            &self.syscw,
            &self.read_bytes,
            &self.write_bytes,
            &self.cancelled_write_bytes,
        ]
    }
}

pub fn named_counters(io: &Io) -> [(&'static str, u64); 7] {
    [
        ("rchar", io.rchar),
        ("wchar", io.wchar),
        ("syscr", io.syscr),
        ("syscw", io.syscw),
        ("read_bytes", io.read_bytes),
        ("write_bytes", io.write_bytes),
        ("cancelled_write_bytes", io.cancelled_write_bytes),
    ]
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Counter {
    #[serde(deserialize_with = "nullable")]
    pub before: Option<u64>,
    #[serde(deserialize_with = "nullable")]
    pub after: Option<u64>,
    #[serde(deserialize_with = "nullable")]
    pub delta: Option<u64>,
    /// Why there is no delta.
    #[serde(deserialize_with = "nullable")]
    pub unavailable: Option<String>,
}

/// Bytes accounted to the whole process, over the length of the journal.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ratios {
    #[serde(deserialize_with = "nullable")]
    pub process_read_bytes_per_journal_byte: Option<f64>,
    #[serde(deserialize_with = "nullable")]
    pub process_write_bytes_per_journal_byte: Option<f64>,
}

/// The file work of one operation.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Scope {
    pub operation: String,
    pub kind: Kind,
    /// By role of file. The role `auxiliary` stays out of the numerators.
    pub work: IndexMap<String, Work>,
    #[serde(deserialize_with = "nullable")]
    pub file_read_bytes_per_history_byte: Option<Fraction>,
    #[serde(deserialize_with = "nullable")]
    pub file_write_bytes_per_history_byte: Option<Fraction>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Commit,
    Retry,
    Query,
    Maintenance,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Work {
    pub read_attempts: u32,
    pub read_returns: u32,
    pub read_failures: u32,
    pub read_bytes: u64,
    pub read_zero_length: u32,
    pub read_ends: u32,
    pub write_attempts: u32,
    pub write_returns: u32,
    pub write_failures: u32,
    pub write_bytes: u64,
    pub write_zero_length: u32,
    pub sync_attempts: u32,
    pub sync_successes: u32,
    pub sync_failures: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fraction {
    pub numerator: u64,
    pub denominator: u64,
}
