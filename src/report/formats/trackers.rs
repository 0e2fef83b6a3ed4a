//! The formats of two benchmark trackers: Bencher and github-action-benchmark.

use journal::{Better, Status};
use serde_json::{Map, Value, json};

use crate::metrics::MetricId;
use crate::report::model::Report;
use crate::report::results::{BenchmarkResult, ResultStatus};
use crate::report::samples::MetricSummary;
use crate::words;

/// The metrics that are worth a series.
pub fn tracked<'a>(
    result: &'a BenchmarkResult,
) -> impl Iterator<Item = (MetricId<'a>, &'a MetricSummary<'a>)> {
    let is_tracked = |metric: MetricId| match metric {
        MetricId::Counter(_) | MetricId::Reported(_) => true,
        measured => measured.is_judged() && measured.is_meaningful_for(result.planned),
    };
    result
        .summary
        .iter()
        .flatten()
        .map(|(metric, summary)| (*metric, summary))
        .filter(move |(metric, summary)| is_tracked(*metric) && !summary.is_undirected)
}

/// A tracker would take an unfinished or unchecked figure for a true one.
fn admitted<'a>(report: &'a Report) -> impl Iterator<Item = &'a BenchmarkResult<'a>> {
    let is_sound = report.failures.is_empty() && report.status != Status::Running;
    report.results.iter().filter(move |result| is_sound && result.status == ResultStatus::ChecksPassed)
}

/// Bencher refuses an empty name.
fn measure_name(text: &str) -> String {
    let slug = words::slug(&text.replace('%', " percent "));
    if slug.is_empty() { "value".into() } else { slug.replace('_', "-") }
}

/// The Bencher Metric Format. Times are its `latency`, in nanoseconds.
pub fn bencher(report: &Report) -> Value {
    let mut all = Map::new();
    for result in admitted(report) {
        for (metric, MetricSummary { unit, better, figures, .. }) in tracked(result) {
            let is_inner = result.planned.microbench.is_some();
            let mut measure = match metric {
                _ if is_inner && *unit == "ns" => "latency".into(),
                _ if is_inner && *unit == "ops/s" && *better == Better::Higher => "throughput".into(),
                MetricId::Wall => "latency".into(),
                MetricId::Cpu => "cpu-time".into(),
                MetricId::PeakMemory => "peak-memory".into(),
                _ => measure_name(if is_inner { unit } else { metric.name() }),
            };
            let name = if is_inner { format!("{}/{metric}", result.label) } else { result.label.clone() };
            let measures = all.entry(name).or_insert(json!({}));
            // Two metrics may come to the same name, and ours come first.
            while measures.get(&measure).is_some() {
                measure += "-reported";
            }
            measures[measure] =
                json!({ "value": figures.median, "lower_value": figures.min, "upper_value": figures.max });
        }
    }
    all.into()
}

/// The list for github-action-benchmark's `customSmallerIsBetter` or `customBiggerIsBetter`.
pub fn github_action_benchmark(report: &Report, direction: Better) -> Value {
    let of = |result: &BenchmarkResult| {
        let entry = |(metric, one): (MetricId, &MetricSummary)| {
            let name = if metric == MetricId::Wall {
                result.label.clone()
            } else {
                format!("{} - {metric}", result.label)
            };
            let unit = if one.unit.is_empty() { metric.name() } else { one.unit };
            let extra = format!("median of {}", one.figures.n);
            json!({ "name": name, "unit": unit, "value": one.figures.median, "range": format!("± {}", words::number(one.figures.sample_stddev().unwrap_or(0.0))), "extra": extra })
        };
        tracked(result).filter(|(_, one)| one.better == direction).map(entry).collect::<Vec<_>>()
    };
    admitted(report).flat_map(of).collect()
}
