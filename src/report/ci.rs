//! The formats that CI systems and benchmark trackers read.

use std::io::{self, Write};

use journal::{Better, Status, Verdict};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde_json::{Map, Value, json};

use super::{BenchmarkResult, FailureReport, MetricSummary, Report, ResultStatus};
use crate::metrics::{self, BUILT_IN, CPU, MEMORY, WALL};
use crate::words;

fn failed(kind: NonSuccessKind, class: &str, message: &str, detail: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(kind);
    status.set_type(class).set_message(message).set_description(detail);
    status
}

/// A benchmark is a test, which fails if it failed or if it regressed.
pub fn junit(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let name = report.name.unwrap_or("runproof");
    let of_failure =
        |kind, one: &FailureReport| failed(kind, &words::name_of(&one.kind), &one.message, one.output_tail);
    let case = |(position, result): (usize, &BenchmarkResult)| {
        let about = || report.comparisons_of(position).iter().filter(|one| one.is_news());
        let status =
            match (result.failures.first(), about().find(|one| one.gating && one.verdict == Verdict::Slower))
            {
                (Some(failure), _) if result.status != ResultStatus::Unsupported => {
                    of_failure(NonSuccessKind::Failure, failure)
                }
                (_, Some(slower)) => failed(NonSuccessKind::Failure, "regression", &slower.sentence, ""),
                _ if result.status == ResultStatus::ChecksPassed => TestCaseStatus::success(),
                _ => TestCaseStatus::skipped(),
            };
        let mut case = TestCase::new(result.label.as_str(), status);
        case.set_classname(name)
            .set_time(result.samples.all.iter().map(|sample| sample.wall).sum::<journal::Nanos>().into());
        let figures = tracked(result).map(|(metric, summary)| {
            format!("{metric}: {}", words::figure(summary.figures.median, summary.unit))
        });
        case.set_system_out(
            figures.chain(about().map(|one| one.sentence.clone())).collect::<Vec<_>>().join("\n"),
        );
        case
    };
    let mut troubles: Vec<TestCase> = report
        .failures
        .iter()
        .map(|one| TestCase::new(one.step.as_str(), of_failure(NonSuccessKind::Error, one)))
        .collect();
    let reason = report.stop_reason.as_ref().filter(|_| troubles.is_empty());
    troubles.extend(reason.map(|reason| {
        TestCase::new("run", failed(NonSuccessKind::Error, &words::name_of(&report.status), reason, ""))
    }));
    for case in &mut troubles {
        case.set_classname(name);
    }
    let (mut suite, mut document) = (TestSuite::new(name), quick_junit::Report::new(report.run_id));
    suite.add_test_cases(report.results.iter().enumerate().map(case).chain(troubles));
    document.add_test_suite(suite).serialize(out).map_err(io::Error::other)
}

/// The metrics that are worth a series.
fn tracked<'a>(result: &'a BenchmarkResult) -> impl Iterator<Item = (&'a str, &'a MetricSummary<'a>)> {
    let is_tracked = |metric: &str| {
        if BUILT_IN.contains(&metric) {
            metrics::is_meaningful(result.planned, metric)
        } else {
            result.samples.figures().iter().any(|figure| figure.name == metric)
        }
    };
    result
        .summary
        .iter()
        .flatten()
        .map(|(metric, summary)| (*metric, summary))
        .filter(move |(metric, _)| is_tracked(metric))
}

/// A tracker would take an unfinished or unchecked figure for a true one.
fn admitted<'a>(report: &'a Report) -> impl Iterator<Item = &'a BenchmarkResult<'a>> {
    let is_sound = report.failures.is_empty() && report.status != Status::Running;
    report.results.iter().filter(move |result| is_sound && result.status == ResultStatus::ChecksPassed)
}

/// The Bencher Metric Format. Times are its `latency`, in nanoseconds.
pub fn bencher(report: &Report) -> Value {
    let mut all = Map::new();
    for result in admitted(report) {
        for (metric, MetricSummary { unit, better, figures }) in tracked(result) {
            let is_inner = result.planned.harness.is_some();
            let mut measure = match metric {
                _ if is_inner && *unit == "ns" => "latency".into(),
                _ if is_inner && *unit == "ops/s" && *better == Better::Higher => "throughput".into(),
                WALL => "latency".into(),
                CPU => "cpu-time".into(),
                MEMORY => "peak-memory".into(),
                _ => crate::metrics::namespaces::slug(if is_inner { unit } else { metric }).replace('_', "-"),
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
        let entry = |(metric, one): (&str, &MetricSummary)| {
            let name =
                if metric == WALL { result.label.clone() } else { format!("{} - {metric}", result.label) };
            let (unit, extra) =
                (if one.unit.is_empty() { metric } else { one.unit }, format!("median of {}", one.figures.n));
            json!({ "name": name, "unit": unit, "value": one.figures.median, "range": format!("± {}", words::number(one.figures.stddev)), "extra": extra })
        };
        tracked(result).filter(|(_, one)| one.better == direction).map(entry).collect::<Vec<_>>()
    };
    admitted(report).flat_map(of).collect()
}
