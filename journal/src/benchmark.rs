//! One benchmark, as it was planned.

use std::ffi::OsStr;
use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{Assignment, Bytes, Command, MetricRules, Nanos, OsText, Place, ProcessExit, SideId, Step};

/// One command with one set of parameters.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Benchmark {
    pub name: String,
    /// The name with the parameters that it does not show already; unique within a side.
    pub title: String,
    /// The name before its parameters were put in, which the benchmarks of one matrix share.
    pub name_template: String,
    pub parameters: Vec<(String, Parameter)>,
    pub side: SideId,
    pub command: Command,
    pub place: Place,
    /// The file on stdin, absolute; `None` is `/dev/null`.
    pub input: Option<OsText>,
    pub output: Output,
    pub hooks: Hooks,
    pub warmups: u32,
    /// `None` takes as many as needed.
    pub repetitions: Option<u32>,
    /// Bounds on that number.
    pub min_samples: Option<u32>,
    pub max_samples: Option<u32>,
    /// Files and folders to evict from the page cache before each execution.
    pub cold: Vec<OsText>,
    /// Those of [`COUNTERS`] that are read.
    pub counters: Vec<String>,
    pub microbench: Option<Microbench>,
    pub limits: Limits,
    pub leftovers: Leftovers,
    pub expect: Expect,
    pub metrics: Vec<Metric>,
    /// The metrics, besides wall time, that prolong a comparison and can fail a gate.
    pub gating: Vec<String>,
    /// Set for a checked worker, which is executed once and does its own warmups and repetitions.
    pub worker: Option<Assignment>,
    #[serde(default)]
    pub service: Option<Service>,
    #[serde(default)]
    pub rules: MetricRules,
}

/// A server that the command is a client of. It lives for one block.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Service {
    pub command: Command,
    /// Without it, the service is ready once it listens on its port.
    pub ready: Option<Command>,
    pub ready_timeout: Nanos,
}

/// The hardware counters that can be asked for.
pub const COUNTERS: [&str; 5] =
    ["cpu_cycles", "instructions", "cache_references", "cache_misses", "branch_misses"];

/// A microbenchmark tool whose results the command yields.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Microbench {
    pub kind: MicrobenchTool,
    /// Relative to the benchmark's folder; `None` for stdout.
    pub file: Option<OsText>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MicrobenchTool {
    GoogleBenchmark,
    Jmh,
    Go,
    PytestBenchmark,
    Criterion,
    Libtest,
    Divan,
    Vitest,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Parameter {
    Text(String),
    Integer(i64),
    Float(f64),
    Bool(bool),
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(value) => value.fmt(f),
            Self::Integer(value) => value.fmt(f),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Bool(value) => value.fmt(f),
        }
    }
}

/// Where a measured command's output goes.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Output {
    #[default]
    Pipe,
    Null,
    Inherit,
    File(OsText),
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hooks {
    pub setup: Option<Command>,
    pub prepare: Option<Command>,
    pub conclude: Option<Command>,
    pub cleanup: Option<Command>,
}

/// Bounds on one execution.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    pub timeout: Option<Nanos>,
    pub memory: Option<Bytes>,
    pub cpu_time: Option<Nanos>,
    /// The CPUs that the command may use; empty for all.
    pub cpus: Vec<usize>,
}

/// What becomes of a process that outlives the command that started it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Leftovers {
    #[default]
    Kill,
    Fail,
    Keep,
}

/// What makes an execution right.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Expect {
    pub exit_codes: ExitCodes,
    pub stdout: Vec<OutputRule>,
}

/// The accepted exit codes. Death by a signal is never accepted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExitCodes {
    Only(Vec<i32>),
    Any,
}

impl Default for ExitCodes {
    fn default() -> Self {
        Self::Only(vec![0])
    }
}

impl ExitCodes {
    pub fn accepts(&self, exit: ProcessExit) -> bool {
        match (self, exit) {
            (_, ProcessExit::Signal(_)) => false,
            (Self::Any, _) => true,
            (Self::Only(codes), ProcessExit::Code(code)) => codes.contains(&code),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutputRule {
    Equals(String),
    Contains(String),
    Matches(String),
}

/// A figure that the workload prints.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Metric {
    pub name: String,
    pub source: MetricSource,
    pub unit: String,
    pub better: Better,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MetricSource {
    Regex(String),
    JsonPointer(String),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Better {
    #[default]
    Lower,
    Higher,
}

impl Better {
    /// Whether `value` is worse than `level` by more than a fraction of it.
    pub fn is_worse(self, value: f64, level: f64, tolerance: f64) -> bool {
        (if self == Self::Lower { value - level } else { level - value }) > level.abs() * tolerance
    }
}

impl Benchmark {
    /// The benchmark of the working tree at `top`, in a private checkout. Every side reads the very same
    /// input, unless a hook or its own build makes it.
    pub fn for_checkout(&self, side: SideId, top: &Path, checkout: &Path) -> Self {
        let unhooked = self.hooks.setup.is_none() && self.hooks.prepare.is_none();
        let shared = self.input.clone().filter(|input| unhooked && input.as_path().exists());
        let moved = self.moved(side, top, checkout);
        Self { input: shared.or(moved.input), ..moved }
    }

    /// The same benchmark on another side, with its paths beneath `from` moved beneath `to`.
    pub fn moved(&self, side: SideId, from: &Path, to: &Path) -> Self {
        let mut moved = Self { side, ..self.clone() };
        [&mut moved.place.folder].into_iter().chain(&mut moved.input).for_each(|path| path.rebase(from, to));
        moved
    }

    /// What decides the work that it does, wherever its project lies.
    pub fn definition(&self) -> Vec<&[u8]> {
        let Hooks { setup, prepare, conclude, cleanup } = &self.hooks;
        let hooks = [setup, prepare, conclude, cleanup]
            .map(|hook| hook.as_ref().map_or(&[][..], |hook| &hook.text.0));
        let variables = self.place.env.iter().flat_map(|(name, value)| [&name.0[..], &value.0]);
        let input =
            self.input.iter().filter_map(|input| input.as_path().file_name()).map(OsStr::as_encoded_bytes);
        let service = self.service.iter().map(|service| &service.command.text.0[..]);
        [&self.command.text.0[..]]
            .into_iter()
            .chain(hooks)
            .chain(variables)
            .chain(input)
            .chain(service)
            .collect()
    }

    /// The command behind a step, if there is one.
    pub fn command_for(&self, step: Step) -> Option<&Command> {
        match step {
            Step::ShellStart | Step::Trace | Step::Warmup | Step::Sample | Step::Duet | Step::Profile => {
                Some(&self.command)
            }
            Step::Setup => self.hooks.setup.as_ref(),
            Step::Prepare => self.hooks.prepare.as_ref(),
            Step::Conclude => self.hooks.conclude.as_ref(),
            Step::Cleanup => self.hooks.cleanup.as_ref(),
            Step::StartService => self.service.as_ref().map(|service| &service.command),
            Step::StopService => None,
        }
    }

    /// A hook, with the place that decides what it does.
    pub fn hook(&self, step: Step) -> Option<(&Command, &Place)> {
        self.command_for(step).map(|command| (command, &self.place))
    }

    /// The file in which its microbenchmark tool leaves the results, unless it prints them.
    pub fn results_file(&self) -> Option<&OsText> {
        self.microbench.as_ref()?.file.as_ref()
    }

    /// Whether each execution is followed by a conclude step.
    pub fn concludes(&self) -> bool {
        self.hooks.prepare.is_some() || self.hooks.conclude.is_some()
    }
}
