//! What a keeper is told, and what it answers. Both ends are the same executable.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;

use journal::{
    Bytes, Digest, ExitCodes, Identity, Io, LeftBehind, Limits, Nanos, OsText, Output, Place, ProcessExit,
    Reading,
};
use journal::{Survivor, Task, Timestamp, Usage};
use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};

use crate::frame;
use crate::linux::clock::Moment;
use crate::linux::process::PidRange;
use crate::progress::Line;
use journal::format::named::is_default;

/// The names that runproof is executed under, to become a keeper or the init of a PID namespace.
pub const KEEPER: &str = "runproof-keeper";
pub const NAMESPACE_INIT: &str = "runproof-init";

/// Tells a keeper to sweep and exit, from a process that has no socket to it.
pub const DISMISS: Signal = Signal::SIGUSR1;

/// How long a sweep goes on before what still lives is called a survivor.
pub const SWEEP_TIMEOUT: Nanos = Nanos::from_secs(5);

/// The most that is held of each output stream for checks and metrics.
pub const CAPTURE_LIMIT: usize = 64 << 20;

/// The variable that marks every process of the run with this token. Each run has a name of its
/// own, so a run inside a run carries both marks.
pub fn mark(token: &str) -> String {
    format!("RUNPROOF_OWNER_{token}")
}

/// The first message to a keeper.
#[derive(Debug, Serialize, Deserialize)]
pub struct Start {
    pub receipt: OsText,
    pub cgroup: Option<OsText>,
    pub namespace: Option<Identity>,
    /// The supervisor's process group, if jobs may borrow its terminal.
    pub terminal_owner: Option<i32>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    Run(Work),
    Cutoff(Cutoff),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    Ready(Identity),
    /// The executions are in the receipt. `complete` is false if the batch must end here.
    Done {
        complete: bool,
    },
    Broken(String),
    /// A job printed this. It may come at any time before `Done`, and may be left out.
    Progress(Task, Line),
}

pub fn say(mut line: &UnixStream, reply: &Reply) -> io::Result<()> {
    line.write_all(&frame::encode(reply)?)
}

/// When jobs must stop, whatever their own timeouts. It only ever moves closer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cutoff {
    pub work: Moment,
    /// For conclude and cleanup hooks.
    pub closing: Moment,
    pub grace: Nanos,
}

impl Cutoff {
    /// When KILL follows a TERM that was sent at `began`. Work that ignores TERM may use up only half
    /// of the time that is left for the closing hooks.
    pub fn end_of_grace(&self, began: Moment, task: Task) -> Moment {
        let latest =
            if task.is_closing() { self.closing } else { self.work + (self.closing - self.work).times(0.5) };
        latest.min(began + self.grace)
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Work {
    pub batch: u64,
    pub specs: Vec<Spec>,
    pub jobs: Vec<Job>,
    /// After this, the batch ends before the next job that may yield.
    pub yield_at: Moment,
    /// If there are any, each two jobs are a duet, and run on one of these.
    pub duet_cpus: Vec<usize>,
}

/// How to run one command.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Spec {
    /// Empty to run nothing, and only do what `after` says.
    pub argv: Vec<OsText>,
    pub place: Place,
    pub input: Option<OsText>,
    pub output: Output,
    pub log: OsText,
    pub log_limit: Bytes,
    /// Whether printing more than the log holds ends the job.
    pub log_is_a_limit: bool,
    pub limits: Limits,
    pub after: After,
    /// Any other exit ends the batch.
    pub exit_codes: ExitCodes,
    pub timed: bool,
    /// Whether to find out how long it queued for a CPU.
    pub compared: bool,
    /// Whether to sample its tree for the time in which no thread wanted a CPU. That tells how long it queued, if
    /// it is pinned to one CPU.
    pub samples_waits: bool,
    /// Where to save a snapshot of its tree, if it has to be killed.
    pub snapshot: Option<OsText>,
    /// Whether to hand back its whole output.
    pub capture: bool,
    /// Whether to find out which pids its processes may have had.
    pub notes_pids: bool,
    /// The file by which to find the service that the job is a client of.
    pub service: Option<OsText>,
    pub cold: Vec<OsText>,
    pub counters: Vec<String>,
}

impl Spec {
    /// Runs nothing, untimed and without limits.
    pub fn plain(place: Place, log: OsText, log_limit: Bytes) -> Self {
        Self {
            argv: Vec::new(),
            place,
            input: None,
            output: Output::Pipe,
            log,
            log_limit,
            log_is_a_limit: false,
            limits: Limits::default(),
            after: After::Kill,
            exit_codes: ExitCodes::default(),
            timed: false,
            compared: false,
            samples_waits: false,
            snapshot: None,
            capture: false,
            notes_pids: false,
            service: None,
            cold: Vec::new(),
            counters: Vec::new(),
        }
    }

    pub fn accepts(&self, exit: ProcessExit) -> bool {
        self.exit_codes.accepts(exit)
    }
}

/// What becomes of the processes that remain when a job's leader has exited.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum After {
    /// They are named and killed.
    Kill,
    /// They are named, and spared by later sweeps.
    Keep,
    /// They are services, which live until a job with `Terminate`.
    Leave,
    /// They get TERM, and KILL after the grace.
    Terminate,
    /// The same, but a tracer or a profiler is spared the KILL for this long, in which it saves what it saw.
    TerminateTraced(Nanos),
    /// They get this long to finish, and then TERM and KILL.
    Await(Nanos),
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Job {
    /// Its place in the batch, which may span several keepers.
    pub sequence: u32,
    pub spec: usize,
    pub task: Task,
    pub round: u32,
    pub iteration: Iteration,
    /// The length of a variable that is there only to move the stack.
    pub padding: Option<u16>,
    pub digest: bool,
    pub may_yield: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Iteration {
    None,
    Warmup(u32),
    Sample(u32),
}

/// What the keeper saw of one job. Receipts store it, so a new field needs `#[serde(default)]`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Execution {
    pub batch: u64,
    pub sequence: u32,
    pub task: Task,
    pub round: u32,
    pub ending: Ending,
    /// The leader's, as it saw it itself.
    pub pid: i32,
    /// If the spec asked for it: a range that holds the pids of its whole tree.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pids: Option<PidRange>,
    pub exit: Option<ProcessExit>,
    pub started: Moment,
    pub timestamp: Timestamp,
    pub wall: Nanos,
    #[serde(default, skip_serializing_if = "is_default")]
    pub queued: Option<Nanos>,
    pub usage: Usage,
    pub io: Reading<Io>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub counters: Vec<(String, Reading<u64>)>,
    /// Whether it was stopped, or the system suspended, along the way.
    #[serde(default, skip_serializing_if = "is_default")]
    pub disturbed: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub leftovers: Option<LeftBehind>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub survivors: Vec<Survivor>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub service: Option<ServiceUsage>,
    pub printed: Printed,
}

/// What a service used during one job.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServiceUsage {
    pub cpu: Nanos,
    pub peak_memory: Bytes,
}

/// Why a job ended, as distinct from its leader's exit status.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Exited,
    NotStarted(String),
    TimedOut,
    OverMemory(Bytes),
    OverCpu(Nanos),
    OverLog,
    /// It stopped to read a terminal that the run does not have in the foreground.
    WantsTerminal,
    ServiceDied,
    CutOff,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Printed {
    /// The end of stderr, or of stdout if stderr was silent. Only for a job that went wrong, or
    /// whose output is yet to be checked.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tail: OsText,
    #[serde(default, skip_serializing_if = "is_default")]
    pub length: Bytes,
    #[serde(default, skip_serializing_if = "is_default")]
    pub digest: Option<Digest>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub stdout: OsText,
    #[serde(default, skip_serializing_if = "is_default")]
    pub stderr: OsText,
    /// Whether a captured stream went past [`CAPTURE_LIMIT`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub overflowed: bool,
}
