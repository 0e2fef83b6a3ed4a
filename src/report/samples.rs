//! A benchmark's samples, and their summary.

use indexmap::IndexMap;
use journal::{Better, Bytes, Figure, MemorySource, Nanos, Sample, Tick};
use rayon::prelude::*;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::provenance::Known;
use super::worker::{IoReport, RepetitionReport};
use crate::metrics::{self, Column, MetricId};
use crate::stats::summary::Summary;
use crate::{public_names, words};

/// Fewer samples are summarised sooner than threads start.
const WORTH_THREADS: usize = 5000;

#[derive(Serialize)]
pub struct MetricSummary<'a> {
    pub unit: &'a str,
    #[serde(with = "public_names")]
    pub better: Better,
    #[serde(skip)]
    pub is_undirected: bool,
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
    #[serde(with = "public_names")]
    memory_source: MemorySource,
    largest_process_bytes: Bytes,
    #[serde(serialize_with = "named_metrics")]
    metrics: &'a [Figure],
    minor_faults: Option<u64>,
    major_faults: Option<u64>,
    voluntary_switches: Option<u64>,
    involuntary_switches: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    repetition: Option<RepetitionReport<'a>>,
    io: Known<'a, IoReport>,
    queued_ns: Option<Nanos>,
    exit_code: Option<i32>,
    round: u32,
    epoch: u32,

    started: jiff::Timestamp,
    #[serde(serialize_with = "columns", skip_serializing_if = "<[Tick]>::is_empty")]
    timeline: &'a [Tick],
}

fn named_metrics<S: Serializer>(figures: &[Figure], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(figures.iter().map(|figure| (&figure.name, figure.value)))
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
            repetition: sample.repetition.as_deref().map(Into::into),
            minor_faults: of_process(sample, sample.usage.minor_faults),
            major_faults: of_process(sample, sample.usage.major_faults),
            voluntary_switches: of_process(sample, sample.usage.voluntary_switches),
            involuntary_switches: of_process(sample, sample.usage.involuntary_switches),
            io: Known::of(&sample.io, Into::into),
            queued_ns: sample.queued,
            exit_code: sample.exit.code(),
            round: sample.round,
            epoch: sample.epoch,
            started: words::timestamp(sample.started),
            timeline: &sample.timeline,
        }))
    }
}

impl<'a> Samples<'a> {
    pub fn walls(&self) -> Vec<f64> {
        metrics::values(self.all, MetricId::Wall)
    }

    /// The metrics that the workload reported.
    pub fn figures(&self) -> &'a [Figure] {
        metrics::reported(self.all)
    }

    pub fn summary(&self) -> Option<IndexMap<MetricId<'a>, MetricSummary<'a>>> {
        let summary = |column: Column<'a>| {
            let figures = Summary::of(&column.values(self.all))?;
            Some((
                column.id,
                MetricSummary {
                    unit: column.unit,
                    better: column.better,
                    is_undirected: column.is_undirected,
                    figures,
                },
            ))
        };
        let columns: Vec<Column> = metrics::columns(&MetricId::MEASURED, self.all).collect();
        let summaries: Vec<_> = match self.all.len() {
            0 => return None,
            1..WORTH_THREADS => columns.into_iter().filter_map(summary).collect(),
            _ => columns.into_par_iter().filter_map(summary).collect(),
        };
        Some(summaries.into_iter().collect())
    }
}
