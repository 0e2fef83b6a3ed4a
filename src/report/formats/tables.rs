//! The tables that several formats share: a checked worker's operations, an observation's cases, and the
//! statistics of iterations.

use std::fmt::Write;

use console::style;
use journal::{Figure, Nanos, Operation, Repetition};

use crate::public_names::Named;
use crate::report::model::Report;
use crate::report::results::BenchmarkResult;
use crate::stats::summary::{Stability, Summary};
use crate::table::{self, aligned, escaped};
use crate::words::{self, inert};

fn repetitions<'a>(result: &BenchmarkResult<'a>) -> Vec<&'a Repetition> {
    result.samples.all.iter().filter_map(|sample| sample.repetition.as_deref()).collect()
}

/// Whether the table of operations shows this metric already.
pub(super) fn is_in_table(result: &BenchmarkResult, figure: &Figure) -> bool {
    result.worker.is_some() && figure.name.ends_with("_per_second")
}

fn time(nanos: Option<Nanos>) -> String {
    nanos.map_or("—".into(), words::time)
}

/// Bytes read and written for each byte of history, where the operation has such a ratio.
fn file_work(repetition: &Repetition, operation: &Operation) -> [String; 2] {
    let work = repetition.attributed.iter().find(|work| work.operation == operation.name);
    let ratio = |bytes: u64, history: u64| words::number(bytes as f64 / history as f64);
    let both = work.and_then(|work| {
        Some([ratio(work.read_bytes, work.history_bytes?), ratio(work.write_bytes, work.history_bytes?)])
    });
    both.unwrap_or_else(|| ["—".into(), "—".into()])
}

/// A heading, and a row for each operation of each repetition.
pub fn rows(result: &BenchmarkResult, text: fn(&str) -> String) -> Vec<Vec<String>> {
    let all = repetitions(result);
    let Some(first) = all.first() else { return Vec::new() };
    let is_attributed = !first.attributed.is_empty();
    let ratios: &[&str] = if is_attributed { &["read/history", "written/history"] } else { &[] };
    let mut rows = vec![
        ["operation", "repetition", "count", "p50", "p95", "p99", "max", "per second"]
            .into_iter()
            .chain(ratios.iter().copied())
            .map(Into::into)
            .collect(),
    ];
    let names: indexmap::IndexSet<&str> =
        all.iter().flat_map(|one| &one.operations).map(|one| one.name.as_str()).collect();
    for (name, repetition) in names.into_iter().flat_map(|name| all.iter().map(move |&one| (name, one))) {
        let Some(one) = repetition.operations.iter().find(|one| one.name == name) else { continue };
        let mut row = vec![text(name), (repetition.index + 1).to_string(), one.count.to_string()];
        row.extend([one.p50_ns, one.p95_ns, one.p99_ns, one.max_ns].map(time));
        row.push(one.per_second.map_or("—".into(), words::number));
        if is_attributed {
            row.extend(file_work(repetition, one));
        }
        rows.push(row);
    }
    rows
}

pub(super) fn operations(result: &BenchmarkResult) -> Vec<String> {
    let mut lines = aligned(&rows(result, inert), &(1..10).collect::<Vec<_>>());
    lines.iter_mut().take(1).for_each(|heading| *heading = style(&heading).dim().to_string());
    lines
}

/// For each case, each repetition's wall time.
pub(super) fn cases(report: &Report, text: fn(&str) -> String) -> Vec<Vec<String>> {
    let row = |result: &BenchmarkResult| {
        let walls: Vec<String> = result.samples.all.iter().map(|sample| words::time(sample.wall)).collect();
        vec![
            text(&result.label),
            text(result.status.name()),
            if walls.is_empty() { "—".into() } else { walls.join(", ") },
        ]
    };
    [["case", "status", "wall time of each repetition"].map(Into::into).into()]
        .into_iter()
        .chain(report.results.iter().map(row))
        .collect()
}

pub(super) fn drift(report: &Report) -> Option<String> {
    report.control_ratio.map(|ratio| format!("The control's median differs from the first case's by {}; a smaller difference between cases may be drift", words::signed(ratio)))
}

pub(super) fn observation(report: &Report) -> Vec<String> {
    if report.details.is_observation {
        aligned(&cases(report, inert), &[]).into_iter().chain(drift(report)).collect()
    } else {
        Vec::new()
    }
}

pub(super) fn markdown(report: &Report) -> String {
    let mut page = String::new();
    // Writing to a string cannot fail.
    for result in report.results.iter().filter(|result| !repetitions(result).is_empty()) {
        let _ =
            write!(page, "\n#### {}\n\n{}", escaped(&result.label), table::markdown(&rows(result, escaped)));
    }
    if report.details.is_observation {
        let _ = writeln!(
            page,
            "\n{}\n{}",
            table::markdown(&cases(report, escaped)),
            drift(report).unwrap_or_default()
        );
    }
    page
}

/// A heading, and each value's statistics over the iterations.
pub(super) fn iteration_rows(report: &Report, text: fn(&str) -> String) -> Vec<Vec<String>> {
    let Some(scored) = report.scored.as_ref().filter(|scored| !scored.statistics.is_empty()) else {
        return Vec::new();
    };
    let row = |(name, summary): (&String, &Summary)| {
        let label = summary.stability.map(|one| one.name().replace('_', " ")).unwrap_or_default();
        let figures = [summary.mean, summary.min, summary.max, summary.stddev].map(words::number);
        let cv = summary.cv.map_or("—".into(), |cv| format!("{cv:.3}"));
        [text(name)].into_iter().chain(figures).chain([cv, summary.n.to_string(), label]).collect()
    };
    let heading =
        [&words::count(scored.iterations.len(), "iteration"), "mean", "min", "max", "stddev", "cv", "n", ""];
    [heading.map(Into::into).into()].into_iter().chain(scored.statistics.iter().map(row)).collect()
}

pub(super) fn iterations(report: &Report) -> Vec<String> {
    let mut rows = iteration_rows(report, inert);
    let summaries = report.scored.iter().flat_map(|scored| &scored.statistics);
    for (label, (_, summary)) in rows.iter_mut().skip(1).filter_map(|row| row.last_mut()).zip(summaries) {
        let is_unstable = summary.stability == Some(Stability::HighVariance);
        *label = if is_unstable { style(&label).yellow() } else { style(&label).dim() }.to_string();
    }
    rows.iter_mut().take(1).flatten().for_each(|title| *title = style(&title).bold().to_string());
    aligned(&rows, &[1, 2, 3, 4, 5, 6])
}
