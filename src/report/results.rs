//! The parts of a report that are about one benchmark, or one comparison.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use journal::{
    Benchmark, BenchmarkId, Better, Bytes, Comparison, Figure, Io, Judgement, MemorySource, Nanos, OsText,
    Parameter, Reading, Repetition, RunState, Sample, Status, Task, Tick, Verdict,
};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::{FailureReport, reading, sentences, timestamp};
use crate::metrics::{self, CPU, MEASURED, WALL};
use crate::stats::summary::Summary;

#[derive(Serialize)]
pub struct BenchmarkResult<'a> {
    #[serde(skip)]
    pub planned: &'a Benchmark,
    pub name: &'a str,
    /// Unique within the run; comparisons refer to it.
    pub label: String,
    pub side: &'a str,
    pub command: &'a OsText,
    pub shell: Option<&'a str>,
    pub parameters: IndexMap<&'a str, Value>,
    pub status: ResultStatus,
    /// By metric. `None` for a benchmark that failed or has no sample.
    pub summary: Option<IndexMap<&'a str, MetricSummary<'a>>>,
    pub exit_codes: BTreeMap<i32, usize>,
    pub failures: Vec<FailureReport<'a>>,
    pub executable: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worker: Option<Value>,
    pub samples: Samples<'a>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ResultStatus {
    ChecksPassed,
    Failed,
    Unsupported,
    Running,
    /// It has some of its samples, and the run stopped.
    Incomplete,
    NotRun,
}

#[derive(Serialize)]
pub struct MetricSummary<'a> {
    pub unit: &'a str,
    pub better: Better,
    #[serde(flatten)]
    pub figures: Summary,
}

/// Each sample is put into its published form only as it is written.
pub struct Samples<'a> {
    pub all: &'a [Sample],
}

#[derive(Serialize)]
struct SampleReport<'a> {
    wall_ns: Nanos,
    user_ns: Nanos,
    system_ns: Nanos,
    peak_memory_bytes: Bytes,
    memory_source: MemorySource,
    largest_process_bytes: Bytes,
    #[serde(serialize_with = "named_metrics")]
    metrics: &'a [Figure],
    minor_faults: Option<u64>,
    major_faults: Option<u64>,
    voluntary_switches: Option<u64>,
    involuntary_switches: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    repetition: Option<&'a Repetition>,
    #[serde(serialize_with = "io")]
    io: &'a Reading<Io>,
    queued_ns: Option<Nanos>,
    exit_code: Option<i32>,
    round: u32,
    epoch: u32,
    #[serde(serialize_with = "displayed")]
    started: jiff::Timestamp,
    #[serde(serialize_with = "columns", skip_serializing_if = "<[Tick]>::is_empty")]
    timeline: &'a [Tick],
}

fn named_metrics<S: Serializer>(figures: &[Figure], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(figures.iter().map(|figure| (&figure.name, figure.value)))
}

fn io<S: Serializer>(io: &Reading<Io>, serializer: S) -> Result<S::Ok, S::Error> {
    match io {
        Reading::Value(counters) => counters.serialize(serializer),
        Reading::Unavailable(_) => reading(io).serialize(serializer),
    }
}

fn displayed<S: Serializer>(time: &jiff::Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(time)
}

fn columns<S: Serializer>(ticks: &[Tick], serializer: S) -> Result<S::Ok, S::Error> {
    let column = |figure: fn(&Tick) -> Option<u64>| ticks.iter().map(figure).collect::<Vec<_>>();
    let mut map = serializer.serialize_map(None)?;
    map.serialize_entry("at_ns", &column(|tick| Some(tick.at.0)))?;
    map.serialize_entry("cpu_ns", &column(|tick| Some(tick.cpu.0)))?;
    map.serialize_entry("memory_bytes", &column(|tick| Some(tick.memory.0)))?;
    map.serialize_entry("rchar", &column(|tick| tick.read.map(|bytes| bytes.0)))?;
    map.serialize_entry("wchar", &column(|tick| tick.written.map(|bytes| bytes.0)))?;
    map.end()
}

/// The kernel counts these for a process, so one repetition of a worker has none.
fn of_process(sample: &Sample, count: u64) -> Option<u64> {
    sample.repetition.is_none().then_some(count)
}

impl Serialize for Samples<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.all.iter().map(|sample| SampleReport {
            wall_ns: sample.wall,
            user_ns: sample.usage.user,
            system_ns: sample.usage.system,
            peak_memory_bytes: sample.peak_memory,
            memory_source: sample.memory_source,
            largest_process_bytes: sample.usage.largest_process,
            metrics: &sample.metrics,
            repetition: sample.repetition.as_deref(),
            minor_faults: of_process(sample, sample.usage.minor_faults),
            major_faults: of_process(sample, sample.usage.major_faults),
            voluntary_switches: of_process(sample, sample.usage.voluntary_switches),
            involuntary_switches: of_process(sample, sample.usage.involuntary_switches),
            io: &sample.io,
            queued_ns: sample.queued,
            exit_code: sample.exit.code(),
            round: sample.round,
            epoch: sample.epoch,
            started: timestamp(sample.started),
            timeline: &sample.timeline,
        }))
    }
}

impl<'a> Samples<'a> {
    pub fn walls(&self) -> Vec<f64> {
        metrics::values(self.all, WALL)
    }

    /// The metrics that the workload reported.
    pub fn figures(&self) -> &'a [Figure] {
        metrics::reported(self.all)
    }

    fn summary(&self) -> Option<IndexMap<&'a str, MetricSummary<'a>>> {
        let summary = |(name, unit, better)| {
            Some((
                name,
                MetricSummary { unit, better, figures: Summary::of(&metrics::values(self.all, name))? },
            ))
        };
        (!self.all.is_empty())
            .then(|| metrics::with_reported(&MEASURED, self.all).filter_map(summary).collect())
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
    pub(super) fn new(state: &'a RunState, id: BenchmarkId, run: Status) -> Self {
        let (planned, progress) = (&state.plan.benchmarks[id], &state.benchmarks[id]);
        let samples = Samples { all: &progress.samples };
        let complete =
            progress.enough || planned.repetitions.is_some_and(|all| progress.samples.len() >= all as usize);
        let status = match run {
            _ if progress
                .failures
                .iter()
                .any(|(_, failure)| failure.kind == journal::FailureKind::Unsupported) =>
            {
                ResultStatus::Unsupported
            }
            _ if progress.has_failed() => ResultStatus::Failed,
            _ if complete => ResultStatus::ChecksPassed,
            _ if progress.scopes == 0 => ResultStatus::NotRun,
            Status::Running => ResultStatus::Running,
            _ => ResultStatus::Incomplete,
        };
        let mut exit_codes = BTreeMap::new();
        progress
            .samples
            .iter()
            .filter_map(|sample| sample.exit.code())
            .for_each(|code| *exit_codes.entry(code).or_default() += 1);
        let failure = |(step, failure): &'a (_, _)| {
            FailureReport::new(state, Some(Task::Benchmark(id, *step)), failure)
        };
        Self {
            planned,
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
            summary: samples.summary().filter(|_| status != ResultStatus::Failed),
            exit_codes,
            failures: progress.failures.iter().map(failure).collect(),
            executable: progress.binding.as_ref().map(|binding| reading(&binding.executable)),
            worker: super::workers::worker(planned, progress),
            samples,
        }
    }
}

#[derive(Serialize)]
pub struct ComparisonResult<'a> {
    #[serde(skip)]
    pub judgement: &'a Judgement,
    #[serde(skip)]
    pub comparison: &'a Comparison,
    pub baseline: String,
    pub candidate: String,
    pub metric: &'a str,
    pub ratio: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub paired: bool,
    pub verdict: Verdict,
    pub gating: bool,
    pub threshold: f64,
    pub rounds: u32,
    pub adjusted_rounds: u32,
    pub uneven: bool,
    pub rounds_needed: Option<u64>,
    pub sentence: String,
}

impl<'a> ComparisonResult<'a> {
    pub(super) fn all(state: &'a RunState) -> Vec<Self> {
        let mut judgements: Vec<&Judgement> = state.standing_judgements().collect();
        judgements.sort_by_key(|judged| judged.pair.candidate);
        let of = |judgement: &'a Judgement| {
            judgement.comparisons.iter().map(move |comparison| Self {
                judgement,
                comparison,
                baseline: state.plan.label(judgement.pair.baseline),
                candidate: state.plan.label(judgement.pair.candidate),
                metric: &comparison.metric,
                ratio: comparison.ratio,
                low: comparison.interval.map(|interval| interval.0),
                high: comparison.interval.map(|interval| interval.1),
                paired: judgement.paired,
                verdict: comparison.verdict,
                gating: comparison.gating,
                threshold: judgement.threshold,
                rounds: judgement.rounds,
                adjusted_rounds: judgement.adjusted_rounds,
                uneven: comparison.uneven,
                rounds_needed: comparison.needs.map(|needs| needs.0),
                sentence: sentences::sentence(state, judgement, comparison),
            })
        };
        judgements.into_iter().flat_map(of).collect()
    }

    /// Whether a person needs to be told: it gates, or it shows a change that a gating wall time does not.
    pub fn is_news(&self) -> bool {
        let wall = &self.judgement.comparisons[0];
        let follows_wall = self.metric == CPU
            && wall.verdict == self.verdict
            && wall.ratio.zip(self.ratio).is_some_and(|(wall, cpu)| (cpu / wall - 1.0).abs() < 0.1);
        self.gating
            || (wall.gating && matches!(self.verdict, Verdict::Slower | Verdict::Faster) && !follows_wall)
    }
}
