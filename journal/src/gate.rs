//! What a gate asks, what was learned about the code that each side runs, and what the gate concluded.

use serde::{Deserialize, Serialize};

use crate::{BenchmarkId, Better, Build, Fingerprint, OsText, Pair};

pub const DEFAULT_TOLERANCE: f64 = 0.25;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GateRules {
    /// The largest slowdown that an inconclusive row may leave open, as a fraction.
    pub tolerance: f64,
    /// The inner benchmarks and metrics that the candidate may lack.
    pub retired: Vec<String>,
    /// From `--min-runs`, which holds even for sides that are identical.
    pub min_runs: Option<u32>,
}

impl Default for GateRules {
    fn default() -> Self {
        Self { tolerance: DEFAULT_TOLERANCE, retired: Vec::new(), min_runs: None }
    }
}

/// What one benchmark asks of a gate. Each name may be a pattern for several metrics.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MetricRules {
    /// In place of the run's.
    pub threshold: Option<f64>,
    /// In place of that. The first that fits counts.
    pub thresholds: Vec<(String, f64)>,
    /// The metrics that get a verdict, and never gate.
    pub report_only: Vec<String>,
    pub limits: Vec<MetricLimit>,
}

/// The worst that a metric may be, whatever it was before.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MetricLimit {
    pub metric: String,
    pub value: f64,
    /// Such as `ns` or `bytes`; empty for the metric's own.
    pub unit: String,
}

/// One figure, held against its limit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LimitCheck {
    /// `None` for a figure of the build.
    pub benchmark: Option<BenchmarkId>,
    pub metric: String,
    pub unit: String,
    pub better: Better,
    pub value: f64,
    pub limit: f64,
}

impl LimitCheck {
    pub fn holds(&self) -> bool {
        !self.better.is_worse(self.value, self.limit, 0.0)
    }
}

/// What the suite of a side's own commit says.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct OwnSuite {
    /// It takes the place of the planned build.
    pub build: Option<Build>,
    /// Of its benchmarks: empty if the commit has no suite, and `None` if that cannot be read.
    pub titles: Option<Vec<String>>,
    /// The titles of the planned benchmarks to which it gives another command, hook, variable or input.
    #[serde(default)]
    pub redefined: Vec<String>,
    /// Why even its `[build]` cannot be read.
    pub problem: Option<String>,
}

/// How a traced execution went. The files that it used are in the run's scratch folder.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Traced {
    /// Why it was not traced to a good end. That is no failure of the benchmark, which runs untraced next.
    pub problem: Option<String>,
    /// The program that the benchmark's executable turned into, if that was only a shim.
    pub executable: Option<Fingerprint>,
    /// Whether it wrote any file but temporary ones. A later execution may find that work done.
    #[serde(default)]
    pub has_written: bool,
    /// The first few programs and libraries that it loaded, other than the system's.
    #[serde(default)]
    pub loaded: Vec<OsText>,
}

/// What the traces of a pair show about the code that its sides run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Examination {
    pub pair: Pair,
    pub likeness: Likeness,
    /// Whether a side used, or may have used, anything that its build made or its checkout holds.
    pub uses_own: bool,
    /// The ways in which a side ran code that is not its own. With any, the pair is not compared.
    pub refusals: Vec<Reason>,
    pub unproven: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Likeness {
    Different,
    Identical,
    /// Identical, but the executions left files that the next will find, so another is traced.
    IdenticalSoFar,
}

/// Why a gate is undecided, in the words of the release that recorded it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Reason {
    pub id: String,
    pub cause: String,
    pub remedy: String,
}

impl Reason {
    pub fn new(id: &str, cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { id: id.into(), cause: cause.into(), remedy: remedy.into() }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GateResult {
    pub outcome: GateOutcome,
    /// For a pass: no gating figure is worse by more than this fraction. `None` if none was compared.
    pub bound: Option<f64>,
    pub reasons: Vec<Reason>,
    /// What could not be watched.
    pub unproven: Vec<String>,
    #[serde(default)]
    pub limits: Vec<LimitCheck>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GateOutcome {
    Passed,
    Regressed,
    Undecided,
}
