//! What a checked worker is asked, and what is kept of its answer.

use serde::{Deserialize, Serialize};

use crate::{Bytes, Fingerprint, Nanos, Sample};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    /// 1 has no dimensions, 2 binds them, and 3 adds each operation's file work.
    pub protocol: u8,
    pub profile: Option<String>,
    pub seed: i64,
    pub warmups: u32,
    pub repetitions: u32,
    pub dimensions: Vec<(String, i64)>,
    /// The number of samples that each iteration must have of an operation.
    pub operations: Vec<(String, u64)>,
    /// The other operations that it may report, in any number. `None` allows all, as format 1 did.
    #[serde(default)]
    pub uncounted_operations: Option<Vec<String>>,
    pub caps: Caps,
    /// Whether each repetition must give the fingerprints of its corpus.
    #[serde(default)]
    pub requires_corpus: bool,
    /// The least part of the worker's life that its iterations, and of those that its operations, must cover.
    #[serde(default)]
    pub min_timed_share: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Caps {
    pub worker_file: Bytes,
    pub snapshot: Bytes,
    pub snapshot_files: u64,
    pub stores: Bytes,
    pub store_files: u64,
    /// What a benchmark may keep, with the reserve for the report taken off.
    pub retained: Bytes,
}

/// An answer that was admitted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub file: Fingerprint,
    pub pid: i32,
    /// The whole process, as the keeper saw it.
    pub process: Sample,
    pub store_files: u64,
    pub logical_bytes: Bytes,
    pub allocated_bytes: Bytes,
    #[serde(default)]
    pub corpus: Option<Corpus>,
}

/// The fingerprints that all of a worker's repetitions gave.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Corpus {
    pub schedule_sha256: String,
    pub history_sha256: String,
}

/// The figures of one repetition, as runproof recomputed them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Repetition {
    pub index: u32,
    pub operations: Vec<Operation>,
    pub logical_bytes: Bytes,
    pub journal_bytes: Option<Bytes>,
    pub attributed: Vec<FileWork>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Operation {
    pub name: String,
    pub count: u64,
    pub p50_ns: Option<Nanos>,
    pub p95_ns: Option<Nanos>,
    pub p99_ns: Option<Nanos>,
    pub max_ns: Option<Nanos>,
    pub per_second: Option<f64>,
}

/// The sums over one operation's scopes, without auxiliary files.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileWork {
    pub operation: String,
    pub read_bytes: u64,
    pub write_bytes: u64,
    pub syncs: u64,
    /// The sum of the denominators; `None` for queries and retries.
    pub history_bytes: Option<u64>,
}
