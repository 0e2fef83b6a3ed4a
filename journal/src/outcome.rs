//! The pieces of work in a batch, and how each ended.

use serde::{Deserialize, Serialize};

use crate::format::named::is_default;
use crate::{Answer, BenchmarkId, Nanos, OwnSuite, ProcessExit, Role, Sample, SideId, Traced, Usage};

/// One execution that the plan calls for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    Checkout(SideId),
    Build(SideId),
    Benchmark(BenchmarkId, Step),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// Runs the benchmark's shell with nothing to do, to show what its start-up costs.
    ShellStart,
    Setup,
    Prepare,
    /// An untimed execution under the tracer, which counts as a warmup.
    Trace,
    Warmup,
    Sample,
    /// Also ends what `Prepare` left running, so it is a step even without a hook.
    Conclude,
    /// Also ends what `Setup` left running, so it is a step even without a hook.
    Cleanup,
    /// One half of a duet. It is never among the samples.
    Duet,
    /// An untimed execution whose stacks are sampled.
    Profile,
    /// Ends when the service is ready.
    StartService,
    StopService,
}

impl Task {
    /// The keeper that runs it, unless it is half of a duet.
    pub fn role(self) -> Role {
        match self {
            Self::Checkout(_) | Self::Build(_) => Role::Build,
            Self::Benchmark(
                _,
                Step::ShellStart | Step::Trace | Step::Warmup | Step::Sample | Step::Duet | Step::Profile,
            ) => Role::Measure,
            Self::Benchmark(_, Step::Setup | Step::Cleanup) => Role::Setup,
            Self::Benchmark(_, Step::Prepare | Step::Conclude) => Role::Prepare,
            Self::Benchmark(_, Step::StartService | Step::StopService) => Role::Service,
        }
    }

    /// Whether the task undoes an earlier one, and so still runs after the run was told to stop.
    pub fn is_closing(self) -> bool {
        matches!(self, Self::Benchmark(_, Step::Conclude | Step::Cleanup))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TaskOutcome {
    #[serde(rename = "t")]
    pub task: Task,
    #[serde(rename = "r")]
    pub round: u32,
    #[serde(rename = "w")]
    pub wall: Nanos,
    #[serde(rename = "o")]
    pub result: TaskResult,
    #[serde(default, skip_serializing_if = "is_default")]
    pub leftovers: Option<LeftBehind>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskResult {
    Passed,
    Measured(Box<Sample>),
    Failed(Failure),
    /// Cut short by a signal, the deadline or the supervisor's death: no fault of the command.
    CutOff,
    /// Ctrl-Z or a system suspend fell inside it, so its whole round is taken again.
    Disturbed,
    /// A checked worker's repetitions.
    Answered(Vec<Sample>, Box<Answer>),
    CheckedOut(Box<OwnSuite>),
    Traced(Box<Traced>),
    /// A checkout that holds an earlier build.
    Restored(Option<Box<OwnSuite>>, Reuse),
    /// A build or a service that the tracer has got in the way of. It is started again without.
    Untraceable,
}

/// What a side has from an earlier run's build.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reuse {
    /// It needs no build. That one took this long.
    Whole(Nanos),
    Incremental,
}

/// Processes that outlived the command that started them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftBehind {
    pub count: u32,
    /// The first few distinct command names.
    pub names: Vec<String>,
    /// Whether they were allowed to live until the run ended.
    pub kept: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
    /// How the process ended, if it started. After a kill, `kind` gives the reason.
    pub exit: Option<ProcessExit>,
    /// The last lines that it printed.
    pub output_tail: String,
    /// Its wall time and what it used, if it started.
    #[serde(default)]
    pub usage: Option<Box<(Nanos, Usage)>>,
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), exit: None, output_tail: String::new(), usage: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    NotStarted,
    ExitCode,
    Signal,
    Timeout,
    MemoryLimit,
    CpuLimit,
    Leftovers,
    WrongOutput,
    Metric,
    /// A fingerprinted file is missing or has changed.
    Evidence,
    /// A checked worker printed more than its log may hold.
    LogLimit,
    /// A checked worker's answer did not hold up.
    Rejected,
    /// A checked worker said so itself.
    WorkerFailed,
    Unsupported,
    /// Its service died, or never got ready.
    Service,
}
