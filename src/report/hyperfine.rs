//! The report in hyperfine's own layouts: its JSON of version 2, and its CSV.

use std::io::{self, Write};

use indexmap::{IndexMap, IndexSet};
use journal::{Sample, Status};
use serde_json::{Map, Value, json};

use super::{BenchmarkResult, Report};
use crate::metrics::shown;
use crate::stats::summary::Summary;
use crate::words;

/// hyperfine's is that of a sample, and has none for a single value.
pub fn sample_stddev(summary: &Summary) -> Option<f64> {
    (summary.n > 1).then(|| summary.stddev * (summary.n as f64 / (summary.n - 1) as f64).sqrt())
}

/// `None` for a benchmark that failed.
pub fn summary(result: &BenchmarkResult, metric: &str) -> Option<Summary> {
    result.summary.as_ref().and_then(|_| Summary::of(&shown::values(result.samples.all, metric)))
}

/// Parameters have fields of their own here, so they stay out of the name.
fn name<'a>(result: &'a BenchmarkResult) -> &'a str {
    if result.side.is_empty() && !result.parameters.is_empty() { &result.planned.name } else { &result.label }
}

fn with_unit(metric: &str, mut figures: Value) -> Value {
    if let Some(unit) = shown::describe(metric).1 {
        figures["unit"] = json!(unit);
    }
    figures
}

fn entry(result: &BenchmarkResult) -> Value {
    let measurement = |sample: &Sample| {
        let figures = shown::names().filter_map(|metric| {
            Some((metric.to_owned(), with_unit(metric, json!({ "value": shown::value(sample, metric)? }))))
        });

        figures.chain([("exit_code".into(), json!(sample.exit.code()))]).collect::<Map<_, _>>()
    };
    let summaries = shown::names().filter_map(|metric| {
        let one = summary(result, metric)?;
        let figures = json!({ "count": one.n, "mean": one.mean, "stddev": sample_stddev(&one), "median": one.median, "min": one.min, "max": one.max });
        Some((metric.to_owned(), with_unit(metric, figures)))
    });
    let planned = result.planned;
    let parameters: Map<_, _> = planned
        .parameters
        .iter()
        .map(|(name, value)| (name.clone(), json!({ "value": value.to_string() })))
        .collect();
    let environment: Map<_, _> =
        planned.place.env.iter().map(|(name, value)| (name.to_string(), json!(value))).collect();
    let mut entry = json!({
        "command": result.command,
        "name": Some(name(result)).filter(|name| *name != result.command.to_string()),
        "parameters": parameters,
        "environment": environment,
        "measurements": result.samples.all.iter().map(measurement).collect::<Vec<_>>(),
        "summary": summaries.collect::<Map<_, _>>(),
    });
    entry
        .as_object_mut()
        .into_iter()
        .for_each(|entry| entry.retain(|_, value| !value.is_null() && *value != json!({})));
    entry
}

/// Scripts expect measurements in every result, so a benchmark without any is named in the metadata.
pub fn json(report: &Report) -> Value {
    let (measured, others): (Vec<_>, Vec<_>) =
        report.results.iter().partition(|result| result.summary.is_some());
    json!({
        "schema_version": 2,
        "metadata": {
            "start_time": format!("{:.0}", super::timestamp(report.state.created())),
            "platform": { "os": "Linux", "architecture": report.host.architecture },
            "runproof": {
                "version": report.runproof_version,
                "run_id": report.run_id,
                "status": report.status,
                "partial": report.status != Status::ChecksPassed,
                "without_result": others.iter().map(|result| &result.label).collect::<Vec<_>>(),
            },
        },
        "primary_metric": shown::chosen(&report.state.plan)[0].metric,
        "results": measured.into_iter().map(entry).collect::<Vec<_>>(),
    })
}

/// A spreadsheet would take text that starts so for a formula.
fn as_text(text: &str) -> String {
    let is_formula = text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r'])
        && text.parse::<f64>().is_err();
    if is_formula { format!("'{text}") } else { text.into() }
}

/// One row for each benchmark. A failed one has empty cells, and a run that did not pass has a status column.
pub fn csv(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    // By metric: the unit and its size. A reported metric has the unit that each benchmark gives it.
    let chosen = shown::chosen(&report.state.plan);
    let mut columns: IndexMap<&str, (&str, f64)> =
        chosen.iter().map(|one| (one.metric.as_str(), shown::unit(one, None))).collect();
    for figure in report.results.iter().flat_map(|result| result.samples.figures()) {
        columns.entry(&figure.name).or_insert(("", 1.0));
    }
    let mut parameters: IndexSet<&str> =
        report.results.iter().flat_map(|result| result.parameters.keys().copied()).collect();
    parameters.sort_unstable();
    let is_partial = report.status != Status::ChecksPassed;
    let figures = columns.keys().flat_map(|metric| {
        ["unit", "mean", "stddev", "median", "min", "max"].map(|part| as_text(&format!("{metric}_{part}")))
    });
    let heading = ["command".into()]
        .into_iter()
        .chain(figures)
        .chain(parameters.iter().map(|name| format!("parameter_{name}")));
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(heading.chain(is_partial.then(|| "status".into())))?;
    for result in &report.results {
        let mut row = vec![as_text(name(result))];
        for (metric, &(unit, size)) in &columns {
            let figures = summary(result, metric).map_or([None; 5], |all| {
                [Some(all.mean), sample_stddev(&all), Some(all.median), Some(all.min), Some(all.max)]
            });
            let own =
                result.samples.figures().iter().find(|figure| unit.is_empty() && figure.name == *metric);
            row.push(as_text(own.map_or(unit, |figure| &figure.unit)));
            row.extend(
                figures.map(|figure| figure.map(|value| (value / size).to_string()).unwrap_or_default()),
            );
        }
        let value = |name: &&str| {
            result
                .planned
                .parameters
                .iter()
                .find(|(own, _)| own == name)
                .map(|(_, value)| as_text(&value.to_string()))
        };
        row.extend(
            parameters
                .iter()
                .map(|name| value(name).unwrap_or_default())
                .chain(is_partial.then(|| words::name_of(&result.status))),
        );
        writer.write_record(row)?;
    }
    writer.flush()
}
