//! The report of a run. It depends on the run's state alone, so every command gives the same one.

use journal::{
    BenchmarkId, Caveat, Failure, Fingerprint, Host, Level, Nanos, OsText, Phase, Reading, RunKind, RunState,
    SideId, Snapshot, Status, Step, StopReason, Surroundings, Survivor, Task, Timestamp, Weather,
};
use nix::sys::signal::Signal;
use serde::Serialize;
use serde_json::{Value, json};

use super::iterations::Iterations;
use super::{BenchmarkResult, ComparisonResult, caveats};
use crate::engine::search::{self, Standing};
use crate::quoting;
use crate::store::RunFolder;
use crate::words;

pub const SCHEMA: u32 = 1;
const MOST_HOST_OBSERVATIONS: usize = 120;

#[derive(Serialize)]
pub struct Report<'a> {
    #[serde(skip)]
    pub state: &'a RunState,
    pub schema: u32,
    pub run_id: &'a str,
    pub kind: RunKind,
    pub name: Option<&'a str>,
    pub status: Status,
    pub cleanup: String,
    pub cleanup_grounds: Option<&'a str>,
    pub survivors: &'a [Survivor],
    pub stop_reason: Option<String>,
    /// Failures of the run as a whole: of a build, or of a check on its evidence.
    pub failures: Vec<FailureReport<'a>>,
    #[serde(flatten)]
    pub bisection: Option<Bisection<'a>>,
    pub results: Vec<BenchmarkResult<'a>>,
    /// In the order of their candidates.
    pub comparisons: Vec<ComparisonResult<'a>>,
    pub caveats: Vec<Caveat>,
    /// For a suite of phases.
    #[serde(flatten)]
    pub harness: Option<Iterations>,
    /// For an observation: the control's median wall time over the first case's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub control_ratio: Option<f64>,
    pub in_flight: Vec<String>,
    pub owed_hooks: Vec<OwedHook<'a>>,
    pub started: String,
    pub timeline: Vec<Transition>,
    pub invocation: String,
    pub folder: &'a OsText,
    pub seed: i64,
    pub containment: Option<Level>,
    pub source: Value,
    pub sides: Vec<SideReport<'a>>,
    pub source_snapshot: Option<&'a Snapshot>,
    pub scrubbed_variables: &'a [String],
    pub host: &'a Host,
    pub hardware: Option<&'a str>,
    pub surroundings: &'a Surroundings,
    pub host_activity: Vec<Value>,
    pub runproof_version: &'a str,
}

#[derive(Serialize)]
pub struct FailureReport<'a> {
    /// What failed: a build, a hook, a warmup, a sample or the evidence.
    pub step: String,
    pub kind: journal::FailureKind,
    pub message: String,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    pub output_tail: &'a str,
    /// Within the run's folder.
    pub log: Option<OsText>,
}

#[derive(Serialize)]
pub struct OwedHook<'a> {
    pub benchmark: String,
    pub hook: Step,
    pub command: &'a OsText,
    pub folder: &'a OsText,
}

#[derive(Serialize)]
pub struct Transition {
    pub phase: Phase,
    pub at: String,
}

#[derive(Serialize)]
pub struct SideReport<'a> {
    pub label: &'a str,
    pub commit: Option<&'a str>,
    pub dirty: bool,
    pub build: Option<&'a OsText>,
    pub build_ns: Option<Nanos>,
    pub artifacts: &'a [Fingerprint],
}

#[derive(Serialize)]
pub struct Bisection<'a> {
    pub first_bad: Option<&'a str>,
    pub untested: &'a [String],
    pub explanation: Option<&'a str>,
    pub steps: Vec<BisectionStep<'a>>,
}

#[derive(Serialize)]
pub struct BisectionStep<'a> {
    pub commit: &'a str,
    pub against: &'a str,
    pub standing: Standing,
}

pub fn timestamp(time: Timestamp) -> jiff::Timestamp {
    jiff::Timestamp::from_nanosecond(time.0.0.into()).unwrap_or_default()
}

/// A figure as itself, or as `{"unavailable": REASON}`.
pub fn reading<T: Serialize>(reading: &Reading<T>) -> Value {
    match reading {
        Reading::Value(value) => json!(value),
        Reading::Unavailable(reason) => json!({ "unavailable": reason }),
    }
}

impl<'a> Report<'a> {
    /// `supervised` says whether an unfinished run is still going on.
    pub fn new(state: &'a RunState, supervised: bool) -> Self {
        let (origin, plan, settlement) = (&state.origin, &state.plan, state.settlement.as_ref());
        let status = state.status(supervised);
        let comparisons = ComparisonResult::all(state);
        let transition =
            |&(phase, at): &(Phase, Timestamp)| Transition { phase, at: timestamp(at).to_string() };
        Self {
            state,
            schema: SCHEMA,
            run_id: &origin.run_id,
            kind: plan.kind,
            name: plan.name.as_deref(),
            status,
            cleanup: settlement.map_or("pending".into(), |settlement| words::name_of(&settlement.grade)),
            cleanup_grounds: settlement.map(|settlement| settlement.grounds.as_str()),
            survivors: settlement.map_or(&[], |settlement| &settlement.survivors),
            stop_reason: stop_reason(state, status),
            failures: run_failures(state),
            bisection: plan.search.as_ref().map(|_| bisection(state)),
            results: (0..plan.benchmarks.len())
                .map(|index| BenchmarkResult::new(state, BenchmarkId(index), status))
                .collect(),
            caveats: caveats::all(state),
            comparisons,
            harness: plan.harness.as_ref().map(|_| Iterations::of(state)),
            control_ratio: super::workers::control_ratio(state),
            in_flight: in_flight(state),
            owed_hooks: owed_hooks(state, status),
            started: timestamp(state.created()).to_string(),
            timeline: state.timeline.iter().map(transition).collect(),
            invocation: invocation(state),
            folder: &origin.folder,
            seed: plan.settings.seed,
            containment: state.epochs.last().map(|epoch| epoch.containment),
            source: source(state),
            sides: (0..plan.sides.len()).map(|index| side(state, SideId(index))).collect(),
            source_snapshot: origin.snapshot.as_ref(),
            scrubbed_variables: &origin.scrubbed,
            host: &origin.host,
            hardware: plan.settings.hardware.as_deref(),
            surroundings: &origin.surroundings,
            host_activity: host_activity(&state.weather),
            runproof_version: &origin.version,
        }
    }

    /// The comparisons in which the benchmark at this position of `results` is the candidate.
    pub fn comparisons_of(&self, position: usize) -> &[ComparisonResult<'a>] {
        let before =
            |position| self.comparisons.partition_point(|one| one.judgement.pair.candidate.0 < position);
        &self.comparisons[before(position)..before(position + 1)]
    }

    /// Every failure, each with the name of its benchmark if it has one.
    pub fn all_failures(&self) -> impl Iterator<Item = (Option<&str>, &FailureReport<'a>)> {
        let of_benchmarks = self
            .results
            .iter()
            .flat_map(|result| result.failures.iter().map(|failure| (Some(result.label.as_str()), failure)));
        self.failures.iter().map(|failure| (None, failure)).chain(of_benchmarks)
    }
}

pub fn invocation(state: &RunState) -> String {
    format!("runproof {}", quoting::joined(state.origin.invocation.iter().map(|word| word.0.as_slice())))
}

impl<'a> FailureReport<'a> {
    pub(super) fn new(state: &RunState, task: Option<Task>, failure: &'a Failure) -> Self {
        let (step, subject) = match task {
            Some(Task::Benchmark(_, step @ (Step::Sample | Step::Warmup))) => (words::name_of(&step), None),
            Some(Task::Benchmark(_, Step::ShellStart)) => ("shell".into(), Some("the shell".into())),
            Some(Task::Benchmark(_, hook)) => {
                (words::name_of(&hook), Some(format!("the {} hook", words::name_of(&hook))))
            }
            Some(task @ Task::Checkout(_)) => ("checkout".into(), Some(describe(state, task))),
            Some(task @ Task::Build(_)) => ("build".into(), Some(describe(state, task))),
            None => ("evidence".into(), None),
        };
        Self {
            step,
            kind: failure.kind,
            message: subject.map_or_else(
                || failure.message.clone(),
                |subject| format!("{subject} failed: {}", failure.message),
            ),
            exit_code: failure.exit.and_then(journal::Exit::code),
            signal: failure
                .exit
                .and_then(|exit| if let journal::Exit::Signal(signal) = exit { Some(signal) } else { None }),
            output_tail: &failure.output_tail,
            log: task.map(|task| RunFolder::at("".into()).log(&state.plan, task).into()),
        }
    }
}

impl FailureReport<'_> {
    /// For what is published: a message that quotes none of the workload's output.
    pub fn discreet(&self) -> &str {
        match self.kind {
            journal::FailureKind::WrongOutput => "wrong output",
            journal::FailureKind::Metric => "a metric could not be read from its output",
            _ => &self.message,
        }
    }
}

/// A task, in words.
pub fn describe(state: &RunState, task: Task) -> String {
    let of_side = |what: &str, side: SideId| match state.plan.sides[side].label.as_str() {
        "" => format!("the {what}"),
        label => format!("the {what} of {label}"),
    };
    match task {
        Task::Checkout(side) => of_side("checkout", side),
        Task::Build(side) => of_side("build", side),
        Task::Benchmark(_, Step::ShellStart) => "the shell's start-up".into(),
        Task::Benchmark(id, Step::Sample) => {
            format!("sample {} of {}", state.benchmarks[id].samples.len() + 1, state.plan.label(id))
        }
        Task::Benchmark(id, Step::Warmup) => format!("a warmup of {}", state.plan.label(id)),
        Task::Benchmark(id, hook) => {
            format!("the {} hook of {}", words::name_of(&hook), state.plan.label(id))
        }
    }
}

/// The tasks that were under way, or that the stop cut short.
pub fn tasks_in_flight(state: &RunState) -> Vec<Task> {
    let batch = state.in_flight.iter().flatten().map(|&(task, _)| task);
    let is_real = |task: &Task| !matches!(*task, Task::Benchmark(id, step) if state.plan.benchmarks[id].command_for(step).is_none());
    state.cut_off.map_or_else(|| batch.filter(is_real).collect(), |task| vec![task])
}

fn in_flight(state: &RunState) -> Vec<String> {
    tasks_in_flight(state).into_iter().map(|task| describe(state, task)).collect()
}

fn stop_reason(state: &RunState, status: Status) -> Option<String> {
    let crashed = (status == Status::Crashed).then_some(&StopReason::Crashed);
    Some(match state.stop.as_ref().or(crashed)? {
        StopReason::BuildFailed => "the build failed".into(),
        StopReason::Deadline => format!(
            "it reached its deadline of {}",
            words::time(state.plan.settings.deadline.unwrap_or_default())
        ),
        StopReason::Signal(number) => {
            format!("it received {}", Signal::try_from(*number).map_or("a signal", Signal::as_str))
        }
        StopReason::Fault(fault) => format!("runproof could not go on: {fault}"),
        StopReason::Survivors => "a process could not be killed".into(),
        StopReason::CaseFailed => "a case failed".into(),
        StopReason::Crashed => "its supervisor died, or the machine went down".into(),
    })
}

fn run_failures(state: &RunState) -> Vec<FailureReport<'_>> {
    let builds = state
        .sides
        .iter()
        .filter_map(|side| side.failure.as_ref())
        .map(|(task, failure)| FailureReport::new(state, Some(*task), failure));
    builds.chain(state.rejections.iter().map(|failure| FailureReport::new(state, None, failure))).collect()
}

fn owed_hooks(state: &RunState, status: Status) -> Vec<OwedHook<'_>> {
    let owed = state.owed_hooks().into_iter().filter(|_| status != Status::Running);
    let listed = |(id, hook): (BenchmarkId, Step)| {
        let benchmark = &state.plan.benchmarks[id];
        Some(OwedHook {
            benchmark: state.plan.label(id),
            hook,
            command: &benchmark.command_for(hook)?.text,
            folder: &benchmark.place.folder,
        })
    };
    owed.filter_map(listed).collect()
}

fn source(state: &RunState) -> Value {
    match &state.origin.source {
        Reading::Value(source) => json!({
            "commit": source.commit,
            "dirty": source.is_dirty(),
            "untracked": source.untracked,
            "repository": source.repository,
        }),
        unavailable @ Reading::Unavailable(_) => reading(unavailable),
    }
}

fn side(state: &RunState, id: SideId) -> SideReport<'_> {
    let (planned, source) = (&state.plan.sides[id], state.origin.source.value());
    let (commit, dirty) = match &planned.checkout {
        Some(checkout) => (Some(checkout.commit.as_str()), checkout.dirty),
        None => (source.map(|source| source.commit.as_str()), source.is_some_and(journal::Source::is_dirty)),
    };
    SideReport {
        label: &planned.label,
        commit,
        dirty,
        build: planned.build.as_ref().map(|build| &build.command.text),
        build_ns: state.sides[id].build_time,
        artifacts: state.sides[id].artifacts.as_deref().unwrap_or_default(),
    }
}

fn bisection(state: &RunState) -> Bisection<'_> {
    let step = |index: usize| {
        let (against, side) = search::sides(state, &state.plan.groups[index]);
        BisectionStep {
            commit: search::commit(state, side),
            against: search::commit(state, against),
            standing: search::standing(state, index),
        }
    };
    let finding = state.finding.as_ref();
    Bisection {
        first_bad: finding.and_then(|finding| finding.first_bad.as_deref()),
        untested: finding.map_or(&[], |finding| &finding.untested),
        explanation: finding.map(|finding| finding.explanation.as_str()),
        steps: (0..state.group).map(step).collect(),
    }
}

/// Thinned from the end, so that the last observation is always among them.
fn host_activity(all: &[Weather]) -> Vec<Value> {
    let kept = all.iter().rev().step_by(all.len().div_ceil(MOST_HOST_OBSERVATIONS).max(1)).rev();
    let row = |weather: &Weather| {
        json!({
            "at": timestamp(weather.at).to_string(),
            "load": reading(&weather.load),
            "cpu_pressure_ns": reading(&weather.cpu_pressure),
            "memory_pressure_ns": reading(&weather.memory_pressure),
            "io_pressure_ns": reading(&weather.io_pressure),
            "steal_ns": reading(&weather.steal),
            "swapped_pages": reading(&weather.swapped_pages),
            "throttled_ns": reading(&weather.throttled),
        })
    };
    kept.map(row).collect()
}
