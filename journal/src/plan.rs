//! What a run was asked to do, frozen before anything starts.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{BenchmarkId, Bytes, Exit, Fingerprint, Level, Nanos, OsText, SideId, Step};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub kind: RunKind,
    /// The suite's name, if it has one.
    pub name: Option<String>,
    pub suite_file: Option<Fingerprint>,
    pub sides: Vec<Side>,
    pub benchmarks: Vec<Benchmark>,
    /// Measured one after another. Every benchmark is in exactly one.
    pub groups: Vec<Group>,
    pub search: Option<Search>,
    pub settings: Settings,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunKind {
    Bench,
    Run,
    Compare,
    Bisect,
}

/// What holds for the whole run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// Fixes the order of each round and the size of its environment.
    pub seed: i64,
    pub deadline: Option<Nanos>,
    /// The time that cleanup hooks get after a signal, and the part of the deadline kept for them.
    pub reserve: Nanos,
    /// The time between TERM and KILL.
    pub grace: Nanos,
    /// `None` takes the best level that needs no set-up.
    pub containment: Option<Level>,
    /// Sampling time for each comparison; `None` is the default rule.
    pub budget: Option<Nanos>,
    pub fail_on_slower: bool,
    pub require_verdict: bool,
    pub turn: Turn,
    /// The most that each benchmark's log keeps.
    pub log_limit: Bytes,
}

/// How the run behaves towards others in its store and on its host.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Turn {
    /// Neither waits nor makes others wait.
    Ignore,
    /// Makes others wait if it can, but starts at once.
    Try,
    Wait,
}

/// One version of the project. A plain run has a single side: the folder that it was started in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Side {
    /// The revision as the user named it; empty for a plain run.
    pub label: String,
    pub checkout: Option<Checkout>,
    pub build: Option<Build>,
}

/// A private copy of one revision.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Checkout {
    /// The top of the user's working tree, which is only read.
    pub repository: OsText,
    pub commit: String,
    /// Whether the working tree's uncommitted and untracked files are laid over the commit.
    pub dirty: bool,
    /// Ignored files and folders that are copied in, relative to the repository.
    pub inputs: Vec<OsText>,
    /// The suite's folder, relative to the repository. It is made if the commit lacks it.
    pub folder: OsText,
    pub path: OsText,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Build {
    pub command: Command,
    pub place: Place,
    /// Files and folders that must not change while measuring, relative to the place's folder.
    pub artifacts: Vec<OsText>,
    pub leftovers: Leftovers,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Command {
    /// As the user would type it.
    pub text: OsText,
    /// What is executed, the shell included.
    pub argv: Vec<OsText>,
    /// The shell that reads `text`; `None` if the command runs directly.
    pub shell: Option<String>,
}

/// Where a command runs.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub folder: OsText,
    /// Only what the user declared. The rest of the environment is inherited and never recorded.
    pub env: Vec<(OsText, OsText)>,
}

/// One command with one set of parameters.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Benchmark {
    pub name: String,
    /// The name with the parameters that it does not show already; unique within a side.
    pub title: String,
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
    pub limits: Limits,
    pub leftovers: Leftovers,
    pub expect: Expect,
    pub metrics: Vec<Metric>,
    /// The metrics, besides wall time, that prolong a comparison and can fail a gate.
    pub gating: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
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
    pub fn accepts(&self, exit: Exit) -> bool {
        match (self, exit) {
            (_, Exit::Signal(_)) => false,
            (Self::Any, _) => true,
            (Self::Only(codes), Exit::Code(code)) => codes.contains(&code),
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

/// Benchmarks that are measured together because they are compared.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub members: Vec<BenchmarkId>,
    pub pairs: Vec<Pair>,
    pub layout: Layout,
    /// The relative change that matters: 0.02 is 2%.
    pub threshold: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Pair {
    pub baseline: BenchmarkId,
    pub candidate: BenchmarkId,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    /// One setup for all; each round has one sample of each member.
    Rounds,
    /// Each round has one block of each member: its setup, some samples and its cleanup.
    Blocks,
    /// One block for each member, in the order given.
    Sequential,
}

/// The ends of a bisection. The plan starts with their comparison and grows by one probe at a time.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Search {
    pub good: String,
    pub bad: String,
    /// Whether the user chose the threshold, which then holds for every probe as well.
    pub fixed_threshold: bool,
}

impl Plan {
    /// A name for a benchmark that also tells its parameters and its side.
    pub fn label(&self, id: BenchmarkId) -> String {
        let benchmark = &self.benchmarks[id];
        match &self.sides[benchmark.side].label {
            side if side.is_empty() => benchmark.title.clone(),
            side => format!("{} @ {side}", benchmark.title),
        }
    }

    /// Whether a side is a copy of the working tree, untracked files included.
    pub fn copies_working_tree(&self) -> bool {
        self.sides.iter().flat_map(|side| &side.checkout).any(|checkout| checkout.dirty)
    }

    pub fn is_in_checkout(&self, path: &Path) -> bool {
        self.sides
            .iter()
            .flat_map(|side| &side.checkout)
            .any(|checkout| path.starts_with(checkout.path.as_path()))
    }
}

impl Side {
    /// The top of its private checkout.
    pub fn root(&self) -> &Path {
        self.checkout.as_ref().map_or(Path::new("/"), |checkout| checkout.path.as_path())
    }

    /// The same recipe, for another commit in another private checkout.
    pub fn at_commit(&self, commit: &str, path: &Path) -> Self {
        let mut side = Self { label: format!("{commit:.10}"), ..self.clone() };
        if let Some(checkout) = &mut side.checkout {
            (checkout.commit, checkout.dirty, checkout.path) = (commit.into(), false, path.into());
        }
        side.build.iter_mut().for_each(|build| build.place.folder.rebase(self.root(), path));
        side
    }
}

impl Benchmark {
    /// The same benchmark on another side, with its paths beneath `from` moved beneath `to`.
    pub fn moved(&self, side: SideId, from: &Path, to: &Path) -> Self {
        let mut moved = Self { side, ..self.clone() };
        [&mut moved.place.folder].into_iter().chain(&mut moved.input).for_each(|path| path.rebase(from, to));
        moved
    }

    /// The command behind a step, if there is one.
    pub fn command_for(&self, step: Step) -> Option<&Command> {
        match step {
            Step::ShellStart | Step::Warmup | Step::Sample => Some(&self.command),
            Step::Setup => self.hooks.setup.as_ref(),
            Step::Prepare => self.hooks.prepare.as_ref(),
            Step::Conclude => self.hooks.conclude.as_ref(),
            Step::Cleanup => self.hooks.cleanup.as_ref(),
        }
    }

    /// Whether each execution is followed by a conclude step.
    pub fn concludes(&self) -> bool {
        self.hooks.prepare.is_some() || self.hooks.conclude.is_some()
    }
}
