//! The shape of `runproof.toml`. `docs/suite.md` describes each key.

use indexmap::IndexMap;
use journal::{Better, Leftovers, Level, MicrobenchTool, Parameter};
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::phases::HarnessTable;
use super::tuning::Order;
use super::values::{Allowance, Count, Cpus, Percent, Size, Time};
use super::worker::{Observation, WorkerTable};
use crate::public_names::Name;
use crate::quoting;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SuiteFile {
    pub name: Option<String>,
    pub deadline: Option<Allowance>,
    pub max_wait: Option<Allowance>,
    pub reserve: Option<Allowance>,
    pub grace: Option<Time>,
    pub contain: Option<Name<Level>>,
    pub threshold: Option<Percent>,
    pub tolerance: Option<Percent>,
    #[serde(default)]
    pub retired: Vec<String>,
    pub bisect: Option<bool>,
    pub budget: Option<Allowance>,
    pub order: Option<Order>,
    pub seed: Option<i64>,
    pub on_failure: Option<String>,
    pub heartbeat: Option<Allowance>,
    pub hardware: Option<String>,
    #[serde(default)]
    pub worker: WorkerTable,
    pub observation: Option<Observation>,
    #[schemars(with = "Option<HarnessTable>")]
    pub harness: Option<Spanned<HarnessTable>>,
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub inputs: Vec<Spanned<String>>,
    pub build: Option<BuildTable>,
    pub defaults: Option<BenchmarkTable>,
    #[serde(default)]
    #[schemars(with = "Vec<BenchmarkTable>")]
    pub benchmark: Vec<Spanned<BenchmarkTable>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BuildTable {
    #[schemars(with = "CommandLine")]
    pub command: Spanned<CommandLine>,
    #[serde(default)]
    pub artifacts: Vec<String>,
    pub timeout: Option<Allowance>,
    #[serde(default)]
    #[schemars(with = "IndexMap<String, Scalar>")]
    pub env: Env,
    pub cwd: Option<String>,
    #[serde(default)]
    pub leftovers: Name<Leftovers>,
    #[serde(default)]
    pub incremental: bool,
    pub cache: Option<Size>,
    pub size_threshold: Option<Percent>,
    #[serde(default)]
    #[schemars(with = "IndexMap<String, Scalar>")]
    pub limits: LimitsTable,
}

pub type LimitsTable = IndexMap<Spanned<String>, Scalar>;

pub type Env = IndexMap<Spanned<String>, Scalar>;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BenchmarkTable {
    #[schemars(with = "Option<String>")]
    pub name: Option<Spanned<String>>,
    #[schemars(with = "Option<CommandLine>")]
    pub command: Option<Spanned<CommandLine>>,
    #[serde(default)]
    #[schemars(with = "IndexMap<String, Vec<Scalar>>")]
    pub matrix: IndexMap<Spanned<String>, Vec<Scalar>>,
    #[schemars(with = "Option<Baseline>")]
    pub baseline: Option<Spanned<Baseline>>,
    #[serde(default)]
    #[schemars(with = "IndexMap<String, Scalar>")]
    pub env: Env,
    pub cwd: Option<String>,
    pub input: Option<String>,
    #[schemars(with = "Option<String>")]
    pub shell: Option<Spanned<String>>,
    pub setup: Option<CommandLine>,
    pub prepare: Option<CommandLine>,
    pub conclude: Option<CommandLine>,
    pub cleanup: Option<CommandLine>,
    pub warmups: Option<Count<0>>,
    pub repetitions: Option<Count<1>>,
    pub timeout: Option<Allowance>,
    pub memory_limit: Option<Size>,
    pub cpu_limit: Option<Allowance>,
    pub cpus: Option<Cpus>,
    pub leftovers: Option<Name<Leftovers>>,
    pub expect: Option<ExpectTable>,
    #[serde(default)]
    #[schemars(with = "IndexMap<String, MetricTable>")]
    pub metrics: IndexMap<Spanned<String>, MetricTable>,
    #[schemars(with = "Option<Vec<String>>")]
    pub gate: Option<Vec<Spanned<String>>>,
    #[schemars(with = "Option<Vec<String>>")]
    pub report_only: Option<Vec<Spanned<String>>>,
    pub threshold: Option<Percent>,
    #[serde(default)]
    #[schemars(with = "IndexMap<String, Percent>")]
    pub thresholds: IndexMap<Spanned<String>, Percent>,
    #[serde(default)]
    #[schemars(with = "IndexMap<String, Scalar>")]
    pub limits: LimitsTable,
    #[schemars(with = "Option<CommandLine>")]
    pub service: Option<Spanned<CommandLine>>,
    pub ready: Option<CommandLine>,
    pub ready_timeout: Option<Allowance>,
    pub worker: Option<bool>,
    pub cold: Option<Vec<String>>,
    pub harness: Option<Name<MicrobenchTool>>,
    pub results: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExpectTable {
    pub exit_code: Option<Codes>,
    pub stdout: Option<String>,
    pub contains: Option<String>,
    #[schemars(with = "Option<String>")]
    pub regex: Option<Spanned<String>>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MetricTable {
    #[schemars(with = "Option<String>")]
    pub regex: Option<Spanned<String>>,
    #[schemars(with = "Option<String>")]
    pub json: Option<Spanned<String>>,
    #[serde(default)]
    pub unit: String,
    /// No default could be right for both a rate and a latency.
    pub better: Name<Better>,
    #[serde(default)]
    pub gate: bool,
    pub threshold: Option<Percent>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a string, or a list of arguments")]
pub enum CommandLine {
    Text(String),
    Words(Vec<String>),
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected an exit code from 0 to 255, or a list of them")]
pub enum Codes {
    One(u8),
    Several(Vec<u8>),
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected another benchmark's name, or a table of this one's parameters")]
pub enum Baseline {
    Benchmark(String),
    Parameters(IndexMap<String, Scalar>),
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a string, a number or a boolean")]
pub enum Scalar {
    Text(String),
    Integer(i64),
    Float(f64),
    Bool(bool),
}

impl Scalar {
    pub fn parameter(&self) -> Parameter {
        match *self {
            Self::Text(ref text) => Parameter::Text(text.clone()),
            Self::Integer(number) => Parameter::Integer(number),
            Self::Float(number) => Parameter::Float(number),
            Self::Bool(truth) => Parameter::Bool(truth),
        }
    }
}

impl CommandLine {
    /// As it would be typed, with its placeholders still in it.
    pub fn template(&self) -> Vec<u8> {
        match self {
            Self::Text(text) => text.trim().into(),
            Self::Words(words) => quoting::joined(words.iter().map(String::as_bytes)).0,
        }
    }
}

impl BenchmarkTable {
    /// Takes from `[defaults]` each key that it lacks. Tables are merged key by key.
    pub fn or(self, defaults: Self) -> Self {
        fn merged<K: std::hash::Hash + Eq, V>(
            own: IndexMap<K, V>,
            mut defaults: IndexMap<K, V>,
        ) -> IndexMap<K, V> {
            defaults.extend(own);
            defaults
        }
        Self {
            name: self.name,
            command: self.command.or(defaults.command),
            matrix: merged(self.matrix, defaults.matrix),
            baseline: self.baseline.or(defaults.baseline),
            env: merged(self.env, defaults.env),
            cwd: self.cwd.or(defaults.cwd),
            input: self.input.or(defaults.input),
            shell: self.shell.or(defaults.shell),
            setup: self.setup.or(defaults.setup),
            prepare: self.prepare.or(defaults.prepare),
            conclude: self.conclude.or(defaults.conclude),
            cleanup: self.cleanup.or(defaults.cleanup),
            warmups: self.warmups.or(defaults.warmups),
            repetitions: self.repetitions.or(defaults.repetitions),
            timeout: self.timeout.or(defaults.timeout),
            memory_limit: self.memory_limit.or(defaults.memory_limit),
            cpu_limit: self.cpu_limit.or(defaults.cpu_limit),
            cpus: self.cpus.or(defaults.cpus),
            leftovers: self.leftovers.or(defaults.leftovers),
            expect: self.expect.or(defaults.expect),
            metrics: merged(self.metrics, defaults.metrics),
            gate: self.gate.or(defaults.gate),
            report_only: self.report_only.or(defaults.report_only),
            threshold: self.threshold.or(defaults.threshold),
            // The first that fits counts.
            thresholds: defaults.thresholds.into_iter().fold(
                self.thresholds,
                |mut all, (name, threshold)| {
                    all.entry(name).or_insert(threshold);
                    all
                },
            ),
            limits: merged(self.limits, defaults.limits),
            service: self.service.or(defaults.service),
            ready: self.ready.or(defaults.ready),
            ready_timeout: self.ready_timeout.or(defaults.ready_timeout),
            worker: self.worker.or(defaults.worker),
            cold: self.cold.or(defaults.cold),
            harness: self.harness.or(defaults.harness),
            results: self.results.or(defaults.results),
        }
    }
}
