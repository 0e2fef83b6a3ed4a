//! Checks what a suite asks of the gate: the metrics that gate or do not, their thresholds and their limits.

use journal::{MetricLimit, MetricRules};
use toml::Spanned;

use super::diagnostic::Mistake;
use super::file::{BenchmarkTable, BuildTable, LimitsTable};
use crate::actors::validator::quantity;
use crate::analysis::gate;
use crate::analysis::rules::fits_whole;
use crate::metrics::{ARTIFACT_SIZE, BUILD_TIME, OF_SERVICE};

fn unknown(name: &Spanned<String>, known: &[&str]) -> Mistake {
    Mistake::at(name.span(), format!("there is no metric `{name}`")).suggest(name.get_ref(), known)
}

/// The metrics that gate besides the default ones, and all else.
pub fn of_benchmark(table: &BenchmarkTable) -> Result<(Vec<String>, MetricRules), Mistake> {
    let of_service = table.service.iter().flat_map(|_| OF_SERVICE);
    let known = gate::known_names(table.metrics.keys().map(|name| name.get_ref().as_str()).chain(of_service));
    // A worker or a microbenchmark tool names its metrics only when it has run.
    if table.worker != Some(true) && table.harness.is_none() {
        let mut patterns =
            table.report_only.iter().flatten().chain(table.thresholds.keys()).chain(table.limits.keys());
        let unlisted = table.gate.iter().flatten().find(|name| !known.contains(&name.get_ref().as_str()));
        if let Some(name) = unlisted
            .or_else(|| patterns.find(|given| !known.iter().any(|name| fits_whole(given.get_ref(), name))))
        {
            return Err(unknown(name, &known));
        }
    }
    let text = |name: &Spanned<String>| name.get_ref().clone();
    let marked = table.metrics.iter().filter(|(_, metric)| metric.gate).map(|(name, _)| name);
    let of_metrics =
        table.metrics.iter().filter_map(|(name, metric)| Some((name, metric.threshold.as_ref()?)));
    let rules = MetricRules {
        threshold: table.threshold.map(|percent| percent.0),
        thresholds: of_metrics
            .chain(&table.thresholds)
            .map(|(name, percent)| (text(name), percent.0))
            .collect(),
        report_only: table.report_only.iter().flatten().map(text).collect(),
        limits: limits(&table.limits, |name| table.metrics.get(name).map_or("", |metric| &metric.unit))?,
    };
    Ok((table.gate.iter().flatten().chain(marked).map(text).collect(), rules))
}

pub fn of_build(table: &BuildTable) -> Result<Vec<MetricLimit>, Mistake> {
    let known = [BUILD_TIME, ARTIFACT_SIZE];
    if let Some(name) = table.limits.keys().find(|name| !known.contains(&name.get_ref().as_str())) {
        return Err(unknown(name, &known));
    }
    let asks_for_size =
        table.size_threshold.is_some() || table.limits.keys().any(|name| name.get_ref() == ARTIFACT_SIZE);
    if asks_for_size && table.artifacts.is_empty() {
        return Err(Mistake::at(table.command.span(), "this build has no `artifacts` to take the size of")
            .help("add a line such as artifacts = [\"out/shop\"]"));
    }
    limits(&table.limits, |_| "")
}

/// `unit_of` gives the unit that a metric declares.
fn limits<'a>(table: &LimitsTable, unit_of: impl Fn(&str) -> &'a str) -> Result<Vec<MetricLimit>, Mistake> {
    let mut limits = Vec::new();
    for (name, given) in table {
        let wrong = |problem: String| Mistake::at(name.span(), problem);
        let text = given.parameter().to_string();
        let (value, unit) = quantity::read(
            text.strip_suffix(unit_of(name.get_ref()))
                .filter(|number| number.trim().parse::<f64>().is_ok())
                .unwrap_or(&text),
            "",
            "",
        )
        .map_err(|error| wrong(error.to_string()))?;
        // A bare 30 might mean seconds, and would fail every run as nanoseconds.
        let kinds = [("_ns", "ns", "30ms"), ("_bytes", "bytes", "200MiB")];
        if let Some((.., example)) =
            kinds.iter().find(|(ending, own, _)| name.get_ref().ends_with(ending) && unit != *own)
        {
            return Err(wrong(format!("the limit on `{name}` needs a unit of its kind"))
                .help(format!("write it as in \"{example}\"")));
        }
        limits.push(MetricLimit { metric: name.get_ref().clone(), value, unit });
    }
    Ok(limits)
}
