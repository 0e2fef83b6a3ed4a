//! One timed execution, and what was seen of the host around it.
//!
//! A run may have a million samples, so the fields that each one stores have short names.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::format::named::is_default;
use crate::{Better, Bytes, Nanos, Reading, Repetition, Timestamp};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    /// Samples of the same round and epoch are compared with each other.
    #[serde(rename = "r")]
    pub round: u32,
    #[serde(rename = "e", default, skip_serializing_if = "is_default")]
    pub epoch: u32,
    #[serde(rename = "t")]
    pub started: Timestamp,
    #[serde(rename = "w")]
    pub wall: Nanos,
    /// The part of `wall` spent waiting for a CPU that other programs held. It is known only in
    /// comparisons, and only when the command was a single thread, which cannot delay itself, or half of a duet.
    #[serde(rename = "q", default, skip_serializing_if = "is_default")]
    pub queued: Option<Nanos>,
    #[serde(rename = "u")]
    pub usage: Usage,
    #[serde(rename = "m")]
    pub peak_memory: Bytes,
    #[serde(rename = "ms")]
    pub memory_source: MemorySource,
    pub io: Reading<Io>,
    #[serde(rename = "x")]
    pub exit: ProcessExit,
    #[serde(default, skip_serializing_if = "is_default")]
    pub metrics: Vec<Figure>,
    /// The hardware counters and inner benchmarks that have no figure, each with the reason.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unavailable: Vec<(String, String)>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub timeline: Vec<Tick>,
    /// Taken only in the first round of a comparison.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stdout: Option<Digest>,
    /// Set if it is one repetition of a checked worker. Memory, faults and switches are then those of
    /// the worker's whole process.
    #[serde(default, skip_serializing_if = "is_default")]
    pub repetition: Option<Box<Repetition>>,
}

impl Sample {
    /// `None` if nobody was left to scan the tree.
    pub fn tree_memory(&self) -> Option<Bytes> {
        (self.memory_source != MemorySource::Unobserved).then_some(self.peak_memory)
    }

    /// `position` is where the metric usually is.
    pub fn figure(&self, name: &str, position: usize) -> Option<&Figure> {
        self.metrics.get(position).into_iter().chain(&self.metrics).find(|figure| figure.name == name)
    }
}

/// A metric that the workload reported.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Figure {
    #[serde(rename = "n")]
    pub name: String,
    #[serde(rename = "u")]
    pub unit: String,
    #[serde(rename = "b")]
    pub better: Better,
    #[serde(rename = "v")]
    pub value: f64,
    /// Whether `better` is only a default, so that the figure gets no verdict.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_undirected: bool,
}

impl Figure {
    pub fn new(name: String, unit: &str, better: Better, value: f64) -> Self {
        Self { name, unit: unit.into(), better, value, is_undirected: false }
    }
}

/// The kernel's account of a whole process tree, orphans included.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    #[serde(rename = "u", default, skip_serializing_if = "is_default")]
    pub user: Nanos,
    #[serde(rename = "s", default, skip_serializing_if = "is_default")]
    pub system: Nanos,
    #[serde(rename = "m")]
    pub largest_process: Bytes,
    #[serde(rename = "f")]
    pub minor_faults: u64,
    #[serde(rename = "mf", default, skip_serializing_if = "is_default")]
    pub major_faults: u64,
    #[serde(rename = "vs", default, skip_serializing_if = "is_default")]
    pub voluntary_switches: u64,
    #[serde(rename = "is", default, skip_serializing_if = "is_default")]
    pub involuntary_switches: u64,
}

impl Usage {
    pub fn cpu(&self) -> Nanos {
        self.user + self.system
    }

    pub fn absorb(&mut self, other: &Self) {
        self.user += other.user;
        self.system += other.system;
        self.largest_process = self.largest_process.max(other.largest_process);
        self.minor_faults += other.minor_faults;
        self.major_faults += other.major_faults;
        self.voluntary_switches += other.voluntary_switches;
        self.involuntary_switches += other.involuntary_switches;
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MemorySource {
    /// The kernel's exact peak for the largest process; no scan of the tree saw more.
    LargestProcess,
    /// The highest sampled sum of proportional set sizes, which counts a shared page once.
    SampledPss,
    /// The largest process's peak, from a receipt. The tree may have held more.
    Unobserved,
}

/// The seven counters of `/proc/PID/io`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Io {
    #[serde(rename = "rc")]
    pub rchar: u64,
    #[serde(rename = "wc", default, skip_serializing_if = "is_default")]
    pub wchar: u64,
    #[serde(rename = "sr")]
    pub syscr: u64,
    #[serde(rename = "sw", default, skip_serializing_if = "is_default")]
    pub syscw: u64,
    #[serde(rename = "rb", default, skip_serializing_if = "is_default")]
    pub read_bytes: u64,
    #[serde(rename = "wb", default, skip_serializing_if = "is_default")]
    pub write_bytes: u64,
    #[serde(rename = "cb", default, skip_serializing_if = "is_default")]
    pub cancelled_write_bytes: u64,
}

impl Io {
    /// Combines each counter with the same one of `other`.
    pub fn zip(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            rchar: combine(self.rchar, other.rchar),
            wchar: combine(self.wchar, other.wchar),
            syscr: combine(self.syscr, other.syscr),
            syscw: combine(self.syscw, other.syscw),
            read_bytes: combine(self.read_bytes, other.read_bytes),
            write_bytes: combine(self.write_bytes, other.write_bytes),
            cancelled_write_bytes: combine(self.cancelled_write_bytes, other.cancelled_write_bytes),
        }
    }
}

/// How a process ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProcessExit {
    Code(i32),
    Signal(i32),
}

impl ProcessExit {
    /// `None` for a death by signal.
    pub fn code(self) -> Option<i32> {
        if let Self::Code(code) = self { Some(code) } else { None }
    }
}

impl fmt::Display for ProcessExit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exit code {code}"),
            Self::Signal(signal) => write!(f, "signal {signal}"),
        }
    }
}

/// One scan of a running tree. CPU time and I/O are totals so far.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tick {
    /// Since the sample started.
    pub at: Nanos,
    pub cpu: Nanos,
    #[serde(rename = "m")]
    pub memory: Bytes,
    #[serde(rename = "r")]
    pub read: Option<Bytes>,
    #[serde(rename = "w")]
    pub written: Option<Bytes>,
}

/// Enough to tell that two outputs differ.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digest {
    pub length: Bytes,
    pub crc32: u32,
}

/// The state of the host between two batches. All but the load are totals since boot.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HostActivity {
    pub at: Timestamp,
    pub load: Reading<f64>,
    /// Time in which some task waited for the resource.
    pub cpu_pressure: Reading<Nanos>,
    pub memory_pressure: Reading<Nanos>,
    pub io_pressure: Reading<Nanos>,
    /// CPU time that the hypervisor gave to others.
    pub steal: Reading<Nanos>,
    pub swapped_pages: Reading<u64>,
    /// Time in which our cgroup's CPU quota held it back.
    pub throttled: Reading<Nanos>,
}
