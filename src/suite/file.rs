//! The shape of `runproof.toml`. `docs/suite.md` describes each key.

use indexmap::IndexMap;
use journal::{Better, Leftovers, Level, Parameter};
use serde::Deserialize;
use toml::Spanned;

use super::admission::{Observation, WorkerTable};
use super::phases::HarnessTable;
use super::shell;
use super::tuning::Order;
use super::values::{Allowance, Count, Cpus, Percent, Size, Time};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SuiteFile {
    pub name: Option<String>,
    pub deadline: Option<Allowance>,
    pub reserve: Option<Allowance>,
    pub grace: Option<Time>,
    pub contain: Option<Level>,
    pub threshold: Option<Percent>,
    pub budget: Option<Allowance>,
    pub order: Option<Order>,
    pub seed: Option<i64>,
    pub heartbeat: Option<Allowance>,
    pub hardware: Option<String>,
    #[serde(default)]
    pub worker: WorkerTable,
    pub observation: Option<Observation>,
    pub harness: Option<Spanned<HarnessTable>>,
    #[serde(default)]
    pub inputs: Vec<Spanned<String>>,
    pub build: Option<BuildTable>,
    pub defaults: Option<BenchmarkTable>,
    #[serde(default)]
    pub benchmark: Vec<Spanned<BenchmarkTable>>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BuildTable {
    pub command: Spanned<CommandLine>,
    #[serde(default)]
    pub artifacts: Vec<String>,
    #[serde(default)]
    pub env: Env,
    pub cwd: Option<String>,
    #[serde(default)]
    pub leftovers: Leftovers,
}

pub type Env = IndexMap<Spanned<String>, Scalar>;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BenchmarkTable {
    pub name: Option<Spanned<String>>,
    pub command: Option<Spanned<CommandLine>>,
    #[serde(default)]
    pub matrix: IndexMap<Spanned<String>, Vec<Scalar>>,
    pub baseline: Option<Spanned<Baseline>>,
    #[serde(default)]
    pub env: Env,
    pub cwd: Option<String>,
    pub input: Option<String>,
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
    pub leftovers: Option<Leftovers>,
    pub expect: Option<ExpectTable>,
    #[serde(default)]
    pub metrics: IndexMap<Spanned<String>, MetricTable>,
    pub gate: Option<Vec<Spanned<String>>>,
    pub worker: Option<bool>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExpectTable {
    pub exit_code: Option<Codes>,
    pub stdout: Option<String>,
    pub contains: Option<String>,
    pub regex: Option<Spanned<String>>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MetricTable {
    pub regex: Option<Spanned<String>>,
    pub json: Option<Spanned<String>>,
    #[serde(default)]
    pub unit: String,
    /// No default could be right for both a rate and a latency.
    pub better: Better,
    #[serde(default)]
    pub gate: bool,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(untagged, expecting = "expected a string, or a list of arguments")]
pub enum CommandLine {
    Text(String),
    Words(Vec<String>),
}

#[derive(Debug, Clone, Deserialize)]
#[serde(untagged, expecting = "expected an exit code from 0 to 255, or a list of them")]
pub enum Codes {
    One(u8),
    Several(Vec<u8>),
}

#[derive(Debug, Clone, Deserialize)]
#[serde(untagged, expecting = "expected another benchmark's name, or a table of this one's parameters")]
pub enum Baseline {
    Benchmark(String),
    Parameters(IndexMap<String, Scalar>),
}

#[derive(Debug, Clone, Deserialize)]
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
            Self::Words(words) => shell::joined(words.iter().map(String::as_bytes)).0,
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
            worker: self.worker.or(defaults.worker),
        }
    }
}
