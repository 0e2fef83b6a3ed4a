//! The report of a run. It depends on the run's state alone, so every command gives the same one.

use std::cmp::Reverse;
use std::path::PathBuf;

use journal::{
    BenchmarkId, Grade, Level, Mode, Origin, OsText, Phase, PhaseScoring, Purpose, RunState, Shown, SideRole,
    Status, Step, StopReason, Timestamp,
};
use nix::sys::signal::Signal;
use serde::Serialize;

use super::bisection::Bisection;
use super::comparisons::ComparisonResult;
use super::explanation::ExplanationReport;
use super::failure::FailureReport;
use super::gate::GateReport;
use super::invocation::Invocation;
use super::night::NightReport;
use super::outcome::{NextStep, Outcome};
use super::provenance::{
    ActivityReport, DigestReport, HostReport, Known, SideReport, SourceReport, SurroundingsReport,
    SurvivorReport,
};
use super::results::BenchmarkResult;
use super::snapshot::SnapshotReport;
use crate::analysis::caveats::{self, CaveatReport};
use crate::metrics::{self, MetricId};
use crate::phases::iterations::{self, Iterations, PhaseSamples};
use crate::public_names::{self, Named, public_names};
use crate::stats::summary::median;
use crate::store::RunFolder;
use crate::{phases, words};

pub const SCHEMA: u32 = 1;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RunKind {
    Bench,
    Run,
    Compare,
    Bisect,
    Backfill,
}

public_names! {
    RunKind { Bench = "bench", Run = "run", Compare = "compare", Bisect = "bisect", Backfill = "backfill" }
}

impl From<&Mode> for RunKind {
    fn from(mode: &Mode) -> Self {
        match mode {
            Mode::Bench => Self::Bench,
            Mode::Run | Mode::Night(_) => Self::Run,
            Mode::Compare => Self::Compare,
            Mode::Bisect { .. } => Self::Bisect,
            Mode::Backfill(_) => Self::Backfill,
        }
    }
}

#[derive(Serialize)]
pub struct Report<'a> {
    #[serde(with = "public_names")]
    pub outcome: Outcome,
    /// The outcome and its reason, in one line.
    pub headline: String,
    pub next: Vec<NextStep>,
    schema: u32,
    pub run_id: &'a str,
    #[serde(with = "public_names")]
    pub kind: RunKind,
    pub name: Option<&'a str>,
    #[serde(with = "public_names")]
    pub status: Status,
    /// `pending`, or the name of a grade.
    pub cleanup: &'static str,
    pub cleanup_grounds: Option<&'a str>,
    pub survivors: Vec<SurvivorReport<'a>>,
    pub killed: &'a [String],
    pub stop_reason: Option<String>,
    pub gate: Option<GateReport<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub night: Option<NightReport<'a>>,
    /// Failures of the run as a whole: of a build, or of a check on its evidence.
    pub failures: Vec<FailureReport<'a>>,
    #[serde(flatten)]
    pub bisection: Option<Bisection<'a>>,
    /// In the order of the plan.
    pub results: Vec<BenchmarkResult<'a>>,
    /// In the order of their candidates.
    pub comparisons: Vec<ComparisonResult<'a>>,
    pub explanations: Vec<ExplanationReport<'a>>,
    pub snapshots: Vec<SnapshotReport<'a>>,
    pub caveats: Vec<CaveatReport>,
    /// For a suite of phases.
    #[serde(flatten)]
    pub scored: Option<Iterations>,
    /// For an observation: the control's median wall time over the first case's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub control_ratio: Option<f64>,
    pub in_flight: Vec<String>,
    set_aside: Vec<String>,
    pub owed_hooks: Vec<OwedHook<'a>>,
    pub started: jiff::Timestamp,
    pub timeline: Vec<Transition>,
    pub invocation: String,
    pub folder: &'a OsText,
    pub seed: i64,
    #[serde(with = "public_names::optional")]
    pub containment: Option<Level>,
    pub source: Known<'a, SourceReport<'a>>,
    pub sides: Vec<SideReport<'a>>,
    #[serde(rename = "source_snapshot")]
    pub source_digest: Option<DigestReport<'a>>,
    scrubbed_variables: &'a [String],
    pub host: HostReport<'a>,
    pub hardware: Option<&'a str>,
    pub surroundings: SurroundingsReport<'a>,
    host_activity: Vec<ActivityReport<'a>>,
    pub runproof_version: &'a str,
    #[serde(skip)]
    pub details: Details<'a>,
}

/// What formats need beyond the JSON.
pub struct Details<'a> {
    /// The metrics that the user chose to be shown; empty for the default.
    pub shown: &'a [Shown],
    pub grade: Option<Grade>,
    /// Whether the run has finished, with nothing left to release.
    pub is_at_rest: bool,
    pub is_observation: bool,
    pub has_died: bool,
    pub last_event: jiff::Timestamp,
    /// The class of machine, as history names it.
    pub machine: String,
    /// The logs of what was in flight, within the run's folder.
    pub logs_in_flight: Vec<PathBuf>,
    /// For the formats that show logs, if the run has a folder.
    pub run_folder: Option<RunFolder>,
    pub scoring: Option<&'a PhaseScoring>,
    /// Whether the reader has asked for all that a view would fold or leave out.
    pub is_verbose: bool,
    pub(super) invocation: Invocation,
    origin: &'a Origin,
}

#[derive(Serialize)]
pub struct OwedHook<'a> {
    benchmark: String,
    #[serde(with = "public_names")]
    pub hook: Step,
    pub command: &'a OsText,
    pub folder: &'a OsText,
}

#[derive(Serialize)]
pub struct Transition {
    #[serde(with = "public_names")]
    pub phase: Phase,
    pub at: jiff::Timestamp,
}

impl<'a> Report<'a> {
    /// `headline.rs` completes it.
    pub(super) fn without_headline(state: &'a RunState, supervised: bool) -> Self {
        let RunState { origin, plan, cleanup, .. } = state;
        let status = state.status(supervised);
        let transition = |&(phase, at): &(Phase, Timestamp)| Transition { phase, at: words::timestamp(at) };
        let mut caveats = caveats::all(state);
        caveats.extend(phases::source_only(plan));
        caveats.sort_by_key(|caveat| Reverse(caveat.severity));
        let mut report = Self {
            outcome: Outcome::of(state, supervised),
            headline: String::new(),
            next: Vec::new(),
            schema: SCHEMA,
            run_id: &origin.run_id,
            kind: RunKind::from(&plan.mode),
            name: plan.name.as_deref(),
            status,
            cleanup: cleanup.as_ref().map_or("pending", |cleanup| cleanup.grade.name()),
            cleanup_grounds: cleanup.as_ref().map(|cleanup| cleanup.grounds.as_str()),
            survivors: cleanup.iter().flat_map(|cleanup| &cleanup.survivors).map(Into::into).collect(),
            killed: cleanup.as_ref().map_or(&[], |cleanup| &cleanup.killed),
            stop_reason: stop_reason(state, status),
            gate: GateReport::of(state),
            night: NightReport::of(state),
            failures: run_failures(state),
            bisection: Bisection::of(state),
            results: BenchmarkResult::all(state, status),
            comparisons: ComparisonResult::all(state),
            explanations: state.explanations.iter().map(|one| ExplanationReport::new(state, one)).collect(),
            snapshots: state.snapshots.iter().map(|one| SnapshotReport::new(state, one)).collect(),
            caveats,
            scored: None,
            control_ratio: control_ratio(state),
            in_flight: state.tasks_in_flight().into_iter().map(|task| words::task(state, task)).collect(),
            set_aside: state.set_aside.iter().map(|&task| words::interrupted(state, task)).collect(),
            owed_hooks: if status == Status::Running { Vec::new() } else { owed_hooks(state) },
            started: words::timestamp(state.created()),
            timeline: state.timeline.iter().map(transition).collect(),
            invocation: Invocation::of(origin).to_string(),
            folder: &origin.folder,
            seed: plan.settings.seed,
            containment: state.epochs.last().map(|epoch| epoch.containment),
            source: Known::of(&origin.source, |source| SourceReport::new(source, state.is_dirty())),
            sides: plan.side_ids().map(|id| SideReport::new(state, id)).collect(),
            source_digest: origin.source_digest.as_ref().map(Into::into),
            scrubbed_variables: &origin.scrubbed,
            host: (&origin.host).into(),
            hardware: plan.settings.hardware.as_deref(),
            surroundings: (&origin.surroundings).into(),
            host_activity: ActivityReport::thinned(&state.host_activity),
            runproof_version: &origin.version,
            details: Details::new(state),
        };
        if report.details.scoring.is_some() {
            report.scored = Some(report.iterations());
        }
        report
    }

    /// Any run can be read as iterations, of which each holds the same sample of each benchmark.
    pub fn iterations(&self) -> Iterations {
        let asked_for = self
            .results
            .iter()
            .filter(|result| self.kind == RunKind::Bisect || result.role != SideRole::Added);
        let phases = asked_for.map(|result| PhaseSamples {
            label: &result.label,
            planned: result.planned,
            samples: result.samples.all,
            is_cut_short: result.is_cut_short,
            has_failed: !result.failures.is_empty(),
        });
        let Details { scoring, origin, .. } = self.details;
        Iterations::of(&iterations::Source { phases: phases.collect(), scoring, origin })
    }

    pub fn side(&self, role: SideRole) -> Option<&SideReport<'a>> {
        self.sides.iter().find(|side| side.role == role)
    }

    pub fn result(&self, id: BenchmarkId) -> &BenchmarkResult<'a> {
        &self.results[id.0]
    }

    /// The comparisons in which a benchmark is the candidate.
    pub fn comparisons_of(&self, result: &BenchmarkResult) -> &[ComparisonResult<'a>] {
        let start = self.comparisons.partition_point(|one| one.pair.candidate < result.id);
        let end = self.comparisons.partition_point(|one| one.pair.candidate <= result.id);
        &self.comparisons[start..end]
    }

    pub fn explanation(&self, pair: journal::Pair) -> Option<&ExplanationReport<'a>> {
        self.explanations.iter().find(|one| one.pair == pair)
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

impl<'a> Details<'a> {
    fn new(state: &'a RunState) -> Self {
        let RunState { origin, plan, .. } = state;
        let log = |task| RunFolder::at(PathBuf::new()).log(plan, task);
        Self {
            shown: &plan.settings.shown,
            grade: state.cleanup.as_ref().map(|cleanup| cleanup.grade),
            is_at_rest: state.is_at_rest(),
            is_observation: plan.groups.iter().any(|group| group.purpose == Purpose::Control),
            has_died: state.death.is_some(),
            last_event: words::timestamp(state.ended()),
            machine: words::machine(&origin.host, plan.settings.hardware.as_deref()),
            logs_in_flight: state.tasks_in_flight().into_iter().map(log).collect(),
            run_folder: None,
            scoring: plan.scoring(),
            is_verbose: false,
            invocation: Invocation::of(origin),
            origin,
        }
    }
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
        StopReason::WaitedTooLong { holder } => format!(
            "it waited {} for its turn, which {} still has; --max-wait allows longer",
            words::time(state.plan.settings.max_wait.unwrap_or_default()),
            holder.as_ref().map_or("another run".into(), |id| format!("run {id}"))
        ),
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

fn owed_hooks(state: &RunState) -> Vec<OwedHook<'_>> {
    let listed = |(id, hook): (BenchmarkId, Step)| {
        let benchmark = &state.plan.benchmarks[id];
        Some(OwedHook {
            benchmark: state.plan.label(id),
            hook,
            command: &benchmark.command_for(hook)?.text,
            folder: &benchmark.place.folder,
        })
    };
    state.owed_hooks().into_iter().filter_map(listed).collect()
}

fn control_ratio(state: &RunState) -> Option<f64> {
    let median_of_first = |purpose: Purpose| {
        let group = state.plan.groups.iter().find(|group| group.purpose == purpose)?;
        let walls = metrics::values(&state.benchmarks[*group.members.first()?].samples, MetricId::Wall);
        (!walls.is_empty()).then(|| median(&walls))
    };
    Some(median_of_first(Purpose::Control)? / median_of_first(Purpose::Case)?)
}
