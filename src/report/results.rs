//! What a report says of one benchmark.

use std::collections::BTreeMap;
use std::path::PathBuf;

use indexmap::IndexMap;
use journal::{Benchmark, BenchmarkId, OsText, Parameter, Purpose, RunState, SideRole, Status, Task};
use serde::Serialize;
use serde_json::{Value, json};

use super::failure::FailureReport;
use super::provenance::{FileReport, Known};
use super::samples::{MetricSummary, Samples};
use super::worker::WorkerReport;
use crate::analysis::{coverage, night};
use crate::metrics::MetricId;
use crate::public_names::{self, public_names};
use crate::store::RunFolder;
use crate::words;

#[derive(Serialize)]
pub struct BenchmarkResult<'a> {
    #[serde(skip)]
    pub id: BenchmarkId,
    #[serde(skip)]
    pub planned: &'a Benchmark,
    #[serde(skip)]
    pub role: SideRole,
    /// Why follow-up work has measured it, as in "bisection step 2". It tells apart results with one label.
    #[serde(skip)]
    pub occasion: Option<String>,
    /// Whether it failed before it had all its samples.
    #[serde(skip)]
    pub is_cut_short: bool,
    pub name: &'a str,
    /// Unique within the run; comparisons refer to it.
    pub label: String,
    pub side: &'a str,
    pub command: &'a OsText,
    pub shell: Option<&'a str>,
    pub parameters: IndexMap<&'a str, Value>,
    #[serde(with = "public_names")]
    pub status: ResultStatus,
    /// By metric. `None` for a benchmark that failed or has no sample.
    pub summary: Option<IndexMap<MetricId<'a>, MetricSummary<'a>>>,
    pub exit_codes: BTreeMap<i32, usize>,
    pub failures: Vec<FailureReport<'a>>,
    executable: Option<Known<'a, FileReport<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worker: Option<WorkerReport<'a>>,
    pub samples: Samples<'a>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ResultStatus {
    ChecksPassed,
    Failed,
    Unsupported,
    Running,
    /// It has some of its samples, and the run stopped.
    Incomplete,
    NotRun,
}

public_names! {
    ResultStatus {
        ChecksPassed = "checks_passed", Failed = "failed", Unsupported = "unsupported", Running = "running",
        Incomplete = "incomplete", NotRun = "not_run",
    }
}

pub fn parameter(value: &Parameter) -> Value {
    match value {
        Parameter::Text(text) => json!(text),
        Parameter::Integer(number) => json!(number),
        Parameter::Float(number) => json!(number),
        Parameter::Bool(truth) => json!(truth),
    }
}

impl<'a> BenchmarkResult<'a> {
    pub(super) fn all(state: &'a RunState, run: Status) -> Vec<Self> {
        let mut all: Vec<Self> = state.plan.benchmark_ids().map(|id| Self::new(state, id, run)).collect();
        let mut steps = 0;
        for group in &state.plan.groups {
            steps += usize::from(group.purpose.is_bisection());
            let occasion = match group.purpose {
                Purpose::Measure | Purpose::Iterations(_) | Purpose::Case | Purpose::Control => continue,
                Purpose::BisectEnds | Purpose::BisectStep | Purpose::BisectConfirm => {
                    format!("bisection step {steps}")
                }
                Purpose::HistoryCheck(_) => {
                    format!("the gate against {:.10}", night::base_commit(state, group))
                }
                Purpose::NewFigures(_) => {
                    format!("new figures against {:.10}", night::base_commit(state, group))
                }
                Purpose::Probe(_) => "whether it runs there".into(),
                Purpose::Backfill(_) => format!("the backfill of {}", all[group.pairs[0].candidate.0].side),
            };
            group.members.iter().for_each(|id| all[id.0].occasion = Some(occasion.clone()));
        }
        all
    }

    /// A metric's median, with its unit.
    pub fn median(&self, metric: MetricId) -> Option<String> {
        let summary = self.summary.as_ref()?.get(&metric)?;
        Some(words::figure(summary.figures.median, summary.unit))
    }

    fn new(state: &'a RunState, id: BenchmarkId, run: Status) -> Self {
        let planned = &state.plan.benchmarks[id];
        let measured = &state.benchmarks[id];
        let samples = Samples { all: &measured.samples };
        let complete =
            measured.is_done || planned.repetitions.is_some_and(|all| measured.samples.len() >= all as usize);
        let is_new = coverage::is_new(state, id);
        let status = match run {
            _ if is_new => ResultStatus::NotRun,
            _ if measured
                .failures
                .iter()
                .any(|(_, failure)| failure.kind == journal::FailureKind::Unsupported) =>
            {
                ResultStatus::Unsupported
            }
            _ if measured.has_failed() => ResultStatus::Failed,
            _ if complete => ResultStatus::ChecksPassed,
            _ if measured.blocks == 0 => ResultStatus::NotRun,
            Status::Running => ResultStatus::Running,
            _ => ResultStatus::Incomplete,
        };
        let mut exit_codes = BTreeMap::new();
        measured
            .samples
            .iter()
            .filter_map(|sample| sample.exit.code())
            .for_each(|code| *exit_codes.entry(code).or_default() += 1);
        let failure = |(step, failure): &'a (_, _)| {
            FailureReport::new(state, Some(Task::Benchmark(id, *step)), failure)
        };
        Self {
            id,
            planned,
            role: state.plan.role_of(id),
            occasion: None,
            is_cut_short: measured.has_failed() && !measured.is_done && !is_new,
            name: &planned.name,
            label: state.plan.label(id),
            side: &state.plan.sides[planned.side].label,
            command: &planned.command.text,
            shell: planned.command.shell.as_deref(),
            parameters: planned
                .parameters
                .iter()
                .map(|(name, value)| (name.as_str(), parameter(value)))
                .collect(),
            status,
            summary: if status == ResultStatus::Failed { None } else { samples.summary() },
            exit_codes,
            failures: if is_new { Vec::new() } else { measured.failures.iter().map(failure).collect() },
            executable: match measured.executable() {
                Some(file) => Some(Known::Value(file.into())),
                None => measured.binding.as_ref().map(|binding| Known::of(&binding.executable, Into::into)),
            },
            worker: planned.worker.as_ref().map(|assignment| {
                let files = RunFolder::at(PathBuf::new()).worker(&state.plan, id);
                WorkerReport::new(assignment, measured.answer.as_ref(), files.partial())
            }),
            samples,
        }
    }
}
