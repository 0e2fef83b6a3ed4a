//! What a report says of checked workers. Percentiles stand for each repetition, and are never pooled.

use std::fmt::Write;

use console::style;
use journal::{Benchmark, BenchmarkState, Figure, Nanos, Operation, Repetition, RunState};
use serde_json::{Value, json};

use super::markdown::escaped;
use super::table::aligned;
use super::{BenchmarkResult, Report, reading, sentences};
use crate::metrics::{self, WALL};
use crate::stats::summary::median;
use crate::store::RunFolder;
use crate::words::{self, inert};

pub(super) fn worker(planned: &Benchmark, progress: &BenchmarkState) -> Option<Value> {
    let assignment = planned.worker.as_ref()?;
    let answer = progress.answer.as_ref().map(|answer| {
        let process = &answer.process;
        json!({
            "pid": answer.pid,
            "file": answer.file,
            "store_files": answer.store_files,
            "logical_bytes": answer.logical_bytes,
            "allocated_bytes": answer.allocated_bytes,
            "process": { "wall_ns": process.wall, "usage": process.usage, "peak_memory_bytes": process.peak_memory, "io": reading(&process.io) },
        })
    });
    Some(
        json!({ "protocol": assignment.protocol, "warmups": assignment.warmups, "repetitions": assignment.repetitions, "answer": answer }),
    )
}

/// The line for a CI log, and where the evidence is. `None` without a worker.
pub fn closing_lines(report: &Report, folder: &RunFolder) -> Option<String> {
    let of = |result: &BenchmarkResult| {
        let (worker, walls) = (result.worker.as_ref()?, result.samples.all.iter().map(|sample| sample.wall));
        let mut line = json!({ "name": result.label, "status": result.status, "parameters": result.parameters, "wall_ns": walls.collect::<Vec<_>>() });
        ["protocol", "warmups", "repetitions"].into_iter().for_each(|key| line[key] = worker[key].clone());
        ["store_files", "logical_bytes", "allocated_bytes"]
            .into_iter()
            .for_each(|key| line[key] = worker["answer"][key].clone());
        Some(line)
    };
    let workers = Some(report.results.iter().filter_map(of).collect::<Vec<_>>())
        .filter(|workers| !workers.is_empty())?;
    let summary = json!({
        "run_id": report.run_id,
        "status": report.status,
        "cleanup": report.cleanup,
        "source_commit": report.source.get("commit"),
        "dirty": report.source.get("dirty"),
        "source_sha256": report.source_snapshot.map(|snapshot| &snapshot.sha256),
        "filesystem": report.surroundings.mount.as_ref().map(|mount| &mount.filesystem),
        "workers": workers,
    });
    Some(format!(
        "WORKLOAD_SUMMARY {summary}\nrun folder: {}\nreport: {}",
        folder.path().display(),
        folder.report().display()
    ))
}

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
    let ratios = ["read/history", "written/history"].into_iter().filter(|_| !first.attributed.is_empty());
    let mut rows = vec![
        ["operation", "repetition", "count", "p50", "p95", "p99", "max", "per second"]
            .into_iter()
            .chain(ratios)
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
        row.extend(file_work(repetition, one).into_iter().filter(|_| !first.attributed.is_empty()));
        rows.push(row);
    }
    rows
}

pub(super) fn operations(result: &BenchmarkResult) -> Vec<String> {
    let mut lines = aligned(&rows(result, inert), &(1..10).collect::<Vec<_>>());
    lines.iter_mut().take(1).for_each(|heading| *heading = style(&heading).dim().to_string());
    lines
}

pub(super) fn control_ratio(state: &RunState) -> Option<f64> {
    let typical = |progress: &BenchmarkState| {
        let walls = metrics::values(&progress.samples, WALL);
        (state.plan.observation && !walls.is_empty()).then(|| median(&walls))
    };
    Some(typical(state.benchmarks.last()?)? / typical(state.benchmarks.first()?)?)
}

/// For each case, each repetition's wall time.
fn cases(report: &Report, text: fn(&str) -> String) -> Vec<Vec<String>> {
    let row = |result: &BenchmarkResult| {
        let walls: Vec<String> = result.samples.all.iter().map(|sample| words::time(sample.wall)).collect();
        vec![
            text(&result.label),
            text(&words::name_of(&result.status)),
            if walls.is_empty() { "—".into() } else { walls.join(", ") },
        ]
    };
    [["case", "status", "wall time of each repetition"].map(Into::into).into()]
        .into_iter()
        .chain(report.results.iter().map(row))
        .collect()
}

fn drift(report: &Report) -> Option<String> {
    report.control_ratio.map(|ratio| format!("The control's median differs from the first case's by {}; a smaller difference between cases may be drift", sentences::signed(ratio)))
}

pub(super) fn observation(report: &Report) -> Vec<String> {
    if report.state.plan.observation {
        aligned(&cases(report, inert), &[]).into_iter().chain(drift(report)).collect()
    } else {
        Vec::new()
    }
}

pub(super) fn markdown(report: &Report) -> String {
    let mut page = String::new();
    // Writing to a string cannot fail.
    for result in report.results.iter().filter(|result| !repetitions(result).is_empty()) {
        let _ = write!(
            page,
            "\n#### {}\n\n{}",
            escaped(&result.label),
            super::markdown::table(&rows(result, escaped))
        );
    }
    if report.state.plan.observation {
        let _ = writeln!(
            page,
            "\n{}\n{}",
            super::markdown::table(&cases(report, escaped)),
            drift(report).unwrap_or_default()
        );
    }
    page
}
