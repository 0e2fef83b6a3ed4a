//! Each benchmark's own figures: a block for each of a few, and a row for each of many.

use console::{StyledObject, style};
use journal::{Bytes, Nanos};

use crate::metrics::{MetricId, shown};
use crate::report::failure::FailureReport;
use crate::report::formats::tables;
use crate::report::model::Report;
use crate::report::results::{BenchmarkResult, ResultStatus};
use crate::stats::summary::{self, Summary};
use crate::table::{self, aligned, fitted, wrapped};
use crate::words::{self, inert};

pub const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const BINS: usize = 12;

pub fn failure(failure: &FailureReport, indent: &str) -> Vec<String> {
    let heading = wrapped(&format!("{indent}{} ", style("✗").red().bold()), &inert(&failure.message));
    let tail = failure.output_tail.lines().map(|line| format!("{indent}  {} {line}", style("│").dim()));
    let usage = failure.usage().map(|usage| wrapped(&format!("{indent}  "), &usage));
    [heading].into_iter().chain(usage).chain(tail).collect()
}

pub fn block(report: &Report, result: &BenchmarkResult) -> Vec<String> {
    let count = words::count(result.samples.all.len(), "sample");
    let note = match result.status {
        ResultStatus::Running | ResultStatus::Incomplete => {
            result.planned.repetitions.map_or(format!("{count} so far"), |all| {
                format!("{} of {all} samples", result.samples.all.len())
            })
        }
        ResultStatus::Unsupported => "unsupported".into(),
        ResultStatus::Failed if result.samples.all.is_empty() => "failed".into(),
        ResultStatus::Failed => format!("failed after {count}"),
        ResultStatus::ChecksPassed | ResultStatus::NotRun => count,
    };
    let mut lines = vec![format!("{}  {}", style(inert(&result.label)).bold(), style(note).dim())];
    lines.extend(
        aligned(&figures(report, result), &[])
            .into_iter()
            .map(|line| format!("  {}", words::clip(&line, table::width().saturating_sub(2)))),
    );
    lines.extend(tables::operations(result).into_iter().map(|line| format!("  {line}")));
    lines.extend(result.failures.iter().flat_map(|one| failure(one, "  ")));
    lines
}

fn figures(report: &Report, result: &BenchmarkResult) -> Vec<Vec<String>> {
    let chosen = report.details.shown;
    let Some(all) = &result.summary else { return Vec::new() };
    let time = |nanos: f64| words::time(Nanos(nanos as u64));
    let size = |bytes: f64| words::size(Bytes(bytes as u64));
    let row = |name: &str, figure: StyledObject<String>, detail: String| {
        vec![inert(name), figure.to_string(), detail]
    };
    let spread = |figures: &Summary, show: &dyn Fn(f64) -> String| match stddev(report, figures) {
        None => String::new(),
        Some(stddev) => style(format!(
            "mean {} ± {}   {} … {}",
            show(figures.mean),
            show(stddev),
            show(figures.min),
            show(figures.max)
        ))
        .dim()
        .to_string(),
    };
    let [wall, cpu, user, system, largest] =
        [MetricId::Wall, MetricId::Cpu, MetricId::User, MetricId::System, MetricId::LargestProcess]
            .map(|name| &all[&name].figures);
    let memory = all.get(&MetricId::PeakMemory).map_or(largest, |tree| &tree.figures);
    let bars = histogram(&result.samples.walls());
    let of_tree = if !all.contains_key(&MetricId::PeakMemory) {
        "the largest process".into()
    } else if memory.median > largest.median {
        format!("all processes; the largest had {}", size(largest.median))
    } else {
        String::new()
    };
    let is_client = result.planned.service.is_some();
    let mut rows = vec![
        row(
            "wall",
            style(time(wall.median)).green().bold(),
            format!("{}   {}", spread(wall, &time), style(bars).cyan()).trim().into(),
        ),
        row(
            if is_client { "client cpu" } else { "cpu" },
            style(time(cpu.median)),
            style(format!("user {}, system {}", time(user.mean), time(system.mean))).dim().to_string(),
        ),
        row(
            if is_client { "client memory" } else { "memory" },
            style(size(memory.median)),
            style(of_tree).dim().to_string(),
        ),
    ];
    if !chosen.is_empty() {
        rows.clear();
    }
    for (one, figures) in chosen
        .iter()
        .filter_map(|one| Some((one, Summary::of(&shown::values(result.samples.all, shown::metric(one)))?)))
    {
        let (unit, size) = shown::unit(one, Some(figures.median));
        let show = |value: f64| format!("{} {unit}", words::number(value / size));
        rows.push(row(
            &shown::title(shown::metric(one)).to_lowercase(),
            style(show(figures.median)).bold(),
            spread(&figures, &show),
        ));
    }
    let is_shown_already = |figure: &journal::Figure| {
        tables::is_in_table(result, figure) || chosen.iter().any(|one| one.metric == figure.name)
    };
    for metric in result.samples.figures().iter().filter(|figure| !is_shown_already(figure)) {
        let figures = &all[&MetricId::of(&metric.name)].figures;
        let median = inert(&words::figure(figures.median, &metric.unit));
        rows.push(row(
            MetricId::of(&metric.name).in_words(),
            style(median).bold(),
            spread(figures, &|value| match metric.unit.as_str() {
                unit @ ("ns" | "bytes") => words::figure(value, unit),
                _ => words::number(value),
            }),
        ));
    }
    if result.exit_codes.keys().any(|&code| code != 0) {
        let counts: Vec<String> =
            result.exit_codes.iter().map(|(code, count)| format!("{count} × exit code {code}")).collect();
        rows.push(vec!["exits".into(), style(counts.join(", ")).yellow().to_string()]);
    }
    rows
}

/// A few outliers would squeeze all the rest into one bar, so they are counted in the last.
fn histogram(values: &[f64]) -> String {
    let sorted = summary::sorted(values);
    if sorted.len() < 5 {
        return String::new();
    }
    let counts = summary::histogram(values, (sorted[0], sorted[sorted.len() - 1 - sorted.len() / 50]), BINS);
    let most = counts.iter().copied().max().unwrap_or(1);
    counts
        .iter()
        .map(|&count| if count == 0 { ' ' } else { BARS[(count * BARS.len()).div_ceil(most) - 1] })
        .collect()
}

/// A row for each benchmark, and under it one for each figure that it reports.
pub fn table(report: &Report, results: &[&BenchmarkResult]) -> Vec<String> {
    let heading =
        ["", "median", "stddev", "cpu", "memory", "samples"].map(|title| style(title).dim().to_string());
    let mut rows: Vec<Vec<String>> = vec![heading.into()];
    for result in results {
        let median = |metric| result.median(metric).map_or("—".into(), |figure| inert(&figure));
        let spread = |metric| {
            let summary = result.summary.as_ref()?.get(&metric)?;
            Some(format!("± {}", inert(&words::figure(stddev(report, &summary.figures)?, summary.unit))))
        };
        let memory = result.median(MetricId::PeakMemory).unwrap_or_else(|| median(MetricId::LargestProcess));
        let [label, samples] = [inert(&result.label), result.samples.all.len().to_string()];
        let wall = MetricId::Wall;
        rows.push(vec![
            label,
            median(wall),
            spread(wall).unwrap_or_default(),
            median(MetricId::Cpu),
            memory,
            samples,
        ]);
        for metric in result.samples.figures().iter().map(|figure| MetricId::of(&figure.name)) {
            rows.push(vec![
                format!("  {}", inert(metric.name())),
                median(metric),
                spread(metric).unwrap_or_default(),
            ]);
        }
    }
    fitted(&rows, &[1, 2, 3, 4, 5])
}

/// A constant has none. A suite of phases has that of its `statistics`, so that a run shows only one.
fn stddev(report: &Report, figures: &Summary) -> Option<f64> {
    let stddev = if report.scored.is_some() { Some(figures.stddev) } else { figures.sample_stddev() };
    stddev.filter(|_| figures.max > figures.min)
}
