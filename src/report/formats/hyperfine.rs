//! hyperfine's JSON, version 2.

use journal::{Sample, Status};
use serde_json::{Map, Value, json};

use crate::metrics::{MetricId, shown};
use crate::public_names::Named;
use crate::report::model::Report;
use crate::report::results::BenchmarkResult;
use crate::stats::summary::Summary;

/// In seconds, bytes or counts. `None` for a benchmark that failed.
pub fn summary(result: &BenchmarkResult, metric: MetricId) -> Option<Summary> {
    let summary = result.summary.as_ref()?.get(&metric)?.figures;
    if metric.is_time() { Summary::of(&shown::values(result.samples.all, metric)) } else { Some(summary) }
}

/// Parameters have fields of their own here, so they stay out of the name.
pub fn name<'a>(result: &'a BenchmarkResult) -> &'a str {
    if result.side.is_empty() && !result.parameters.is_empty() { &result.planned.name } else { &result.label }
}

fn with_unit(metric: MetricId, mut figures: Value) -> Value {
    if metric.is_time() {
        figures["unit"] = json!("second");
    } else if metric == MetricId::PeakMemory {
        figures["unit"] = json!("byte");
    }
    figures
}

fn entry(result: &BenchmarkResult) -> Value {
    let measurement = |sample: &Sample| {
        let figures = shown::all().filter_map(|metric| {
            Some((
                metric.hyperfine_name().to_owned(),
                with_unit(metric, json!({ "value": shown::value(sample, metric)? })),
            ))
        });

        figures.chain([("exit_code".into(), json!(sample.exit.code()))]).collect::<Map<_, _>>()
    };
    let summaries = shown::all().filter_map(|metric| {
        let one = summary(result, metric)?;
        let figures = json!({ "count": one.n, "mean": one.mean, "stddev": one.sample_stddev(), "median": one.median, "min": one.min, "max": one.max });
        Some((metric.hyperfine_name().to_owned(), with_unit(metric, figures)))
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
            "start_time": format!("{:.0}", report.started),
            "platform": { "os": "Linux", "architecture": report.host.architecture },
            "runproof": {
                "version": report.runproof_version,
                "run_id": report.run_id,
                "status": report.status.name(),
                "partial": report.status != Status::ChecksPassed,
                "without_result": others.iter().map(|result| &result.label).collect::<Vec<_>>(),
            },
        },
        "primary_metric": shown::or_default(report.details.shown)[0].metric,
        "results": measured.into_iter().map(entry).collect::<Vec<_>>(),
    })
}
