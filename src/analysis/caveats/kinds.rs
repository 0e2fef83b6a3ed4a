//! Every kind of caveat, with its id and its words. `docs/results.md` lists the ids.

use journal::Severity::{Info, Warn};
use journal::{Bytes, FailureKind, LeftBehind, Nanos, Note, Reason, Severity};
use serde::Serialize;

use crate::public_names::{self, Named};
use crate::words;

#[derive(Debug, Clone)]
pub enum Caveat {
    // About the samples.
    Leftovers {
        benchmark: String,
        left: LeftBehind,
    },
    BuildLeftovers(LeftBehind),
    ExitCodes {
        benchmark: String,
        failing: usize,
        samples: usize,
        are_mixed: bool,
    },
    ColdStart {
        benchmark: String,
        first: Nanos,
        median: Nanos,
        cold_samples: usize,
        warmups: usize,
    },
    Drift {
        benchmark: String,
        ratio: f64,
    },
    DifferentOutput {
        baseline: String,
        candidate: String,
        lengths: [Bytes; 2],
        holds_metrics: bool,
        is_expected: bool,
    },
    DifferentCorpus {
        baseline: String,
        candidate: String,
    },
    Unpaired,
    DuetFailed(String),
    BusyCpus {
        queued_share: f64,
    },
    CounterUnavailable {
        counters: String,
        reason: String,
    },
    NoFigure {
        metric: String,
        reason: String,
    },
    UnknownDirection {
        unit: String,
        can_declare: bool,
    },
    ColdCache {
        first_round: Bytes,
        last_round: Bytes,
    },

    // About the run.
    IdenticalArtifacts {
        baseline: String,
        candidate: String,
        what: &'static str,
    },
    RebuiltDifferently {
        side: String,
        files: String,
    },
    FilesChanged {
        files: String,
    },
    Shell {
        shell: String,
        start: Nanos,
    },
    DirtySource {
        commit: String,
        files: usize,
    },
    UntrackedSource {
        files: String,
    },
    UnknownSource {
        reason: String,
    },
    Resumed {
        count: usize,
        latest: jiff::Timestamp,
        set_aside: Option<String>,
    },
    Suspended {
        rounds: usize,
    },
    HookFailed {
        hook: String,
        kind: FailureKind,
        message: String,
    },
    CheckoutLeft {
        path: String,
        error: String,
    },
    ConditionsDiffer {
        severity: Severity,
        what: String,
        then: String,
        now: String,
    },
    NewBenchmark {
        benchmark: String,
    },
    NewFigures {
        benchmark: String,
        figures: String,
    },
    RemovedBenchmarks {
        benchmarks: String,
    },
    NotOwnCode(Reason),
    EditableMoved,
    FirstNight,
    Regressed {
        benchmark: String,
    },
    Substitute {
        benchmarks: String,
        accepted: String,
        used: String,
        is_gone: bool,
    },

    // About the machine.
    Hardware(String),
    VirtualMachine,
    Container {
        sign: String,
    },
    CpuQuota {
        cpus: f64,
    },
    NoisyHost {
        noise: HostNoise,
        share: f64,
    },
    Swapping {
        pages: u64,
    },
    Overlap {
        run_id: String,
    },
}

#[derive(Debug, Clone, Copy)]
pub enum HostNoise {
    Steal,
    Throttling,
    MemoryPressure,
}

/// A caveat as it is published. The key and value are for machines, and the message is for people.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct CaveatReport {
    pub id: String,
    #[serde(with = "public_names")]
    pub severity: Severity,
    pub message: String,
    pub machine_key: String,
    pub machine_value: String,
    /// Whether it only describes the run, and should change nothing that the reader does. Views leave those out at first.
    #[serde(skip)]
    pub is_background: bool,
}

impl CaveatReport {
    pub fn new(severity: Severity, id: &str, (key, value): (&str, impl ToString), message: String) -> Self {
        Self {
            id: id.into(),
            severity,
            message,
            machine_key: key.into(),
            machine_value: value.to_string(),
            is_background: false,
        }
    }

    pub fn background(self) -> Self {
        Self { is_background: true, ..self }
    }
}

impl From<Note> for CaveatReport {
    fn from(note: Note) -> Self {
        Self::new(note.severity, &note.id, (&note.machine_key, note.machine_value), note.message)
    }
}

impl From<Caveat> for Note {
    fn from(caveat: Caveat) -> Self {
        let CaveatReport { id, severity, message, machine_key, machine_value, .. } = caveat.into();
        Self { id, severity, message, machine_key, machine_value }
    }
}

impl From<Caveat> for CaveatReport {
    #[allow(clippy::too_many_lines, reason = "one arm for each kind")]
    fn from(caveat: Caveat) -> Self {
        match caveat {
            Caveat::Leftovers { benchmark, left } => {
                leftovers(if left.kept { Info } else { Warn }, &benchmark, &left)
            }
            Caveat::DuetFailed(reason) => Self::new(
                Warn,
                "duet-failed",
                ("method", "rounds"),
                format!("{reason}, so the sides took turns instead; it may be flaky"),
            ),
            Caveat::BuildLeftovers(left) => leftovers(Info, "the build", &left),
            Caveat::ExitCodes { benchmark, failing, samples, are_mixed } => {
                let samples = words::count(samples, "sample");
                let figures =
                    if are_mixed { "mix different exit codes" } else { "may be those of a failure" };
                let message = format!(
                    "{benchmark} did not exit with 0 in {failing} of {samples}, so its figures {figures}"
                );
                Self::new(Warn, "exit-codes", ("non_zero_exits", failing), message)
            }
            Caveat::ColdStart { benchmark, first, median, cold_samples, warmups } => {
                let [first, median] = [first, median].map(words::time);
                let message = format!(
                    "the first sample of {benchmark} took {first} against a median of {median}: \
                     it ran cold, and --warmup {warmups} leaves that out"
                );
                Self::new(Warn, "cold-start", ("cold_samples", cold_samples), message)
            }
            Caveat::Drift { benchmark, ratio } => {
                let change = words::signed(ratio);
                let message = format!(
                    "the time of {benchmark} drifted by {change} during the run; \
                     the machine or the workload's own state changed"
                );
                Self::new(Warn, "drift", ("drift_ratio", format!("{ratio:.3}")), message)
            }
            Caveat::DifferentOutput { baseline, candidate, lengths, holds_metrics, .. } => {
                let [before, after] = lengths.map(words::size);
                let sizes =
                    if lengths[0] == lengths[1] { String::new() } else { format!(" ({before} and {after})") };
                let message = format!(
                    "{baseline} and {candidate} print different output{sizes}, so they may not do the same work"
                );
                Self::new(
                    if holds_metrics { Info } else { Warn },
                    "different-output",
                    ("candidate", candidate),
                    message,
                )
            }
            Caveat::DifferentCorpus { baseline, candidate } => {
                let message = format!(
                    "{baseline} and {candidate} give different fingerprints for their corpus, so they did not do the same work"
                );
                Self::new(Warn, "different-corpus", ("candidate", candidate), message)
            }
            Caveat::Unpaired => {
                let message = "an unpaired comparison's sides were measured at different times, \
                               so a change in the machine can pass for a change in them";
                Self::new(Warn, "unpaired", ("paired", false), message.into())
            }
            Caveat::BusyCpus { queued_share } => {
                let percent = queued_share * 100.0;
                let message = format!(
                    "the commands spent {percent:.0}% of their time waiting for CPUs that other programs held; \
                     the ratios leave that out, the times do not"
                );
                Self::new(Info, "busy-cpus", ("queued_share", format!("{queued_share:.3}")), message)
            }
            Caveat::CounterUnavailable { counters, reason } => {
                let message = format!("unavailable: {counters}, since {reason}");
                Self::new(Warn, "counter-unavailable", ("counters", counters), message)
            }
            Caveat::ColdCache { first_round, last_round } => {
                let [first, last] = [first_round, last_round].map(words::size);
                let message = format!(
                    "the page cache was cold: the first round read {first} from storage, and the last {last}"
                );
                Self::new(Warn, "cold-cache", ("cache_state", "cold"), message)
            }
            Caveat::IdenticalArtifacts { baseline, candidate, what } => {
                let message = format!("{baseline} and {candidate} have identical {what}");
                Self::new(Info, "identical-artifacts", ("identical", true), message)
            }
            Caveat::RebuiltDifferently { side, files } => {
                let message =
                    format!("{side} was built again from the same source, and came out different: {files}");
                Self::new(Info, "rebuilt-differently", ("files", files), message)
            }
            Caveat::FilesChanged { files } => {
                let message = format!("a measured executable or its input changed during the run: {files}");
                Self::new(Warn, "files-changed", ("files", files), message)
            }
            Caveat::Shell { shell, start } => {
                let time = words::time(start);
                let message =
                    format!("commands ran through {shell}, whose start-up of {time} is part of their times");
                Self::new(Info, "shell", ("shell_start_ns", start.0), message)
            }
            Caveat::DirtySource { commit, files } => {
                let files = words::count(files, "file");
                let message = format!("the source is dirty: it differs from commit {commit:.10} in {files}");
                Self::new(Info, "dirty-source", ("dirty", true), message)
            }
            Caveat::UntrackedSource { files } => {
                let message = format!(
                    "the source is dirty: git does not track {files}, which the run uses; commit it, or ignore it if it is built"
                );
                Self::new(Info, "dirty-source", ("untracked", files), message)
            }
            Caveat::UnknownSource { reason } => {
                let message = format!("the source could not be identified or fingerprinted: {reason}");
                Self::new(Warn, "unknown-source", ("source", "unknown"), message)
            }
            Caveat::Resumed { count, latest, set_aside } => {
                let set_aside = set_aside
                    .map(|task| format!(", and {task} that it cut short was set aside"))
                    .unwrap_or_default();
                let latest = latest.strftime("%F %T UTC");
                let message = format!(
                    "the run was stopped, and resumed at {latest}{set_aside}; \
                     each sample's epoch tells on which side of the break it lies"
                );
                Self::new(Info, "resumed", ("resumes", count), message)
            }
            Caveat::Suspended { rounds } => {
                let counted = words::count(rounds, "round");
                let message =
                    format!("Ctrl-Z or a system suspend spoiled {counted}, discarded and taken again");
                Self::new(Info, "suspended", ("discarded_rounds", rounds), message)
            }
            Caveat::HookFailed { hook, kind, message } => {
                let message = format!("after the last sample, {hook} failed: {message}");
                Self::new(Warn, "hook-failed", ("kind", kind.name()), message)
            }
            Caveat::NoFigure { metric, reason } => {
                let message = format!("{metric} has no figure: {reason}");
                Self::new(Warn, "no-figure", ("metric", metric), message)
            }
            Caveat::UnknownDirection { unit, can_declare } => {
                let remedy = if can_declare {
                    format!("; a line such as `Unit {unit} better=lower` gives their direction")
                } else {
                    String::new()
                };
                let message = format!(
                    "figures in {unit} get no verdict, since a rise may be good, bad or chance{remedy}"
                );
                Self::new(Info, "unknown-direction", ("unit", unit), message)
            }
            Caveat::CheckoutLeft { path, error } => {
                let message = format!("the checkout {path} could not be removed: {error}");
                Self::new(Warn, "checkout-left", ("path", path), message)
            }
            Caveat::ConditionsDiffer { severity, what, then, now } => {
                let message = format!("{what}: {then}, then {now}");
                Self::new(severity, "conditions-differ", ("condition", what), message)
            }
            Caveat::NewBenchmark { benchmark } => {
                let message =
                    format!("{benchmark} is new: the base's suite lacks it, and it cannot run there");
                Self::new(Info, "new-benchmark", ("benchmark", benchmark), message)
            }
            Caveat::NewFigures { benchmark, figures } => {
                let message = format!("new in {benchmark}, with nothing to be compared with: {figures}");
                Self::new(Info, "new-benchmark", ("benchmark", benchmark), message)
            }
            Caveat::RemovedBenchmarks { benchmarks } => {
                let message =
                    format!("only the base's suite has these, so they were not measured: {benchmarks}");
                Self::new(Warn, "removed-benchmark", ("benchmarks", benchmarks), message)
            }
            Caveat::EditableMoved => {
                let message = "the build has pointed your Python environment at a private checkout, which is removed; \
                    repeat your editable install, and take it out of [build], which does not need it";
                Self::new(Warn, "editable-moved", ("language", "python"), message.into())
            }
            Caveat::NotOwnCode(Reason { id, cause, remedy }) => Self::new(
                Warn,
                "not-own-code",
                ("reason", id),
                format!("{cause}, so it was not compared; {remedy}"),
            ),
            Caveat::FirstNight => Self::new(
                Info,
                "history",
                ("verdict", "none"),
                "there is no earlier night to compare with".into(),
            ),
            Caveat::Regressed { benchmark } => Self::new(
                Warn,
                "history",
                ("verdict", "slower"),
                format!("{benchmark} is worse than at its accepted commit"),
            ),
            Caveat::Substitute { benchmarks, accepted, used, is_gone } => {
                let why = if is_gone { "is gone from git" } else { "no longer builds or runs" };
                let message = format!(
                    "the accepted commit {accepted:.10} {why}, so the later night {used:.10} stood in for it: {benchmarks}"
                );
                Self::new(Warn, "history", ("commit", used), message)
            }
            Caveat::Hardware(hardware) => {
                let message = format!("these figures are of {hardware}");
                Self::new(Info, "hardware-profile", ("hardware_profile", hardware), message)
            }
            Caveat::VirtualMachine => {
                let fact = ("runtime_environment", "virtual_machine");
                Self::new(Info, "virtual-machine", fact, "the run was in a virtual machine".into())
            }
            Caveat::Container { sign } => {
                let message = format!("the run was in a container ({sign} is there)");
                Self::new(Warn, "container", ("runtime_environment", "container"), message)
            }
            Caveat::CpuQuota { cpus } => {
                let message = format!("a quota limits the run to {} CPUs", words::number(cpus));
                Self::new(Warn, "cpu-quota", ("cpu_quota", cpus), message)
            }
            Caveat::NoisyHost { noise, share } => {
                let (key, what) = match noise {
                    HostNoise::Steal => ("steal", "the hypervisor gave our CPUs to others"),
                    HostNoise::Throttling => ("throttled", "a CPU quota held the run back"),
                    HostNoise::MemoryPressure => ("memory_pressure", "programs waited for memory"),
                };
                let message = format!("{what} for {:.0}% of the time", share.min(1.0) * 100.0);
                Self::new(Warn, "noisy-host", (key, format!("{share:.3}")), message)
            }
            Caveat::Swapping { pages } => {
                Self::new(Warn, "noisy-host", ("swapped_pages", pages), "the machine was swapping".into())
            }
            Caveat::Overlap { run_id } => {
                let message = format!("run {run_id} was at work on this machine at the same time");
                Self::new(Warn, "overlap", ("run_id", run_id), message)
            }
        }
    }
}

fn leftovers(severity: Severity, who: &str, left: &LeftBehind) -> CaveatReport {
    let fate = if left.kept { "kept until the run ended" } else { "killed before anything else ran" };
    let message = format!("{who} left {} behind, {fate}", words::processes(left));
    CaveatReport::new(severity, "leftovers", ("leftover_processes", left.count), message)
}
