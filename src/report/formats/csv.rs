//! hyperfine's CSV: one row for each benchmark.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};

use indexmap::IndexMap;
use journal::Status;

use super::hyperfine::{name, summary};
use crate::metrics::{MetricId, shown};
use crate::public_names::Named;
use crate::report::model::Report;
use crate::report::results::BenchmarkResult;

const PARTS: [&str; 6] = ["unit", "mean", "stddev", "median", "min", "max"];

/// By metric, the unit that the user chose. A reported metric has the unit that each benchmark gives it.
type Columns<'a> = IndexMap<MetricId<'a>, Option<shown::Unit>>;

/// A spreadsheet would take text that starts so for a formula.
fn as_text(text: &str) -> String {
    let is_formula = text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r'])
        && text.parse::<f64>().is_err();
    if is_formula { format!("'{text}") } else { text.into() }
}

/// A failed benchmark has empty cells, and a run that did not pass has a status column.
pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let chosen = shown::or_default(report.details.shown);
    let mut columns: Columns =
        chosen.iter().map(|one| (shown::metric(one), Some(shown::unit(one, None)))).collect();
    for figure in report.results.iter().flat_map(|result| result.samples.figures()) {
        columns.entry(MetricId::of(&figure.name)).or_default();
    }
    let parameters: BTreeSet<&str> =
        report.results.iter().flat_map(|result| result.parameters.keys().copied()).collect();
    let is_partial = report.status != Status::ChecksPassed;

    let mut heading = vec!["command".to_owned()];
    heading.extend(
        columns
            .keys()
            .flat_map(|metric| PARTS.map(|part| as_text(&format!("{}_{part}", metric.hyperfine_name())))),
    );
    heading.extend(parameters.iter().map(|name| format!("parameter_{name}")));
    heading.extend(is_partial.then(|| "status".into()));
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(heading)?;
    for result in &report.results {
        let mut row = vec![as_text(name(result))];
        row.extend(figures(result, &columns));
        row.extend(parameters.iter().map(|name| {
            let own = result.planned.parameters.iter().find(|(own, _)| own == name);
            own.map(|(_, value)| as_text(&value.to_string())).unwrap_or_default()
        }));
        row.extend(is_partial.then(|| result.status.name().into()));
        writer.write_record(row)?;
    }
    writer.flush()
}

fn figures(result: &BenchmarkResult, columns: &Columns) -> Vec<String> {
    let own_units: HashMap<&str, &str> =
        result.samples.figures().iter().map(|figure| (figure.name.as_str(), figure.unit.as_str())).collect();
    let mut cells = Vec::new();
    for (&metric, chosen) in columns {
        let (unit, size) = chosen.unwrap_or((own_units.get(metric.name()).unwrap_or(&""), 1.0));
        let figures = summary(result, metric).map_or([None; 5], |all| {
            [Some(all.mean), all.sample_stddev(), Some(all.median), Some(all.min), Some(all.max)]
        });
        cells.push(as_text(unit));
        cells
            .extend(figures.map(|figure| figure.map(|value| (value / size).to_string()).unwrap_or_default()));
    }
    cells
}
