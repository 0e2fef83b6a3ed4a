//! The charts of a scan and of a shoot-out, and a scan's grid.

use indexmap::{IndexMap, IndexSet};
use journal::{Better, SideRole};
use maud::{Markup, html};

use super::axis::{self, Axis};
use super::chart::{self, Chart, Dot, Line};
use super::strip::{Row, Rows, Shape};
use super::{comparison, layout};
use crate::metrics::{MetricId, shown};
use crate::report::comparison_table;
use crate::report::model::{Report, RunKind};
use crate::report::results::BenchmarkResult;
use crate::report::scan::{self, Cell, Scan, ScanRow};
use crate::stats::summary::Summary;
use crate::words;

/// Over a logarithmic scan, figures that span this factor get a logarithmic axis too.
const LOGARITHMIC_SPAN: f64 = 10.0;

pub enum Drawing {
    Lines(Chart),
    Bars(Rows),
}

pub struct Figure {
    pub caption: String,
    pub drawing: Drawing,
}

fn figures(result: &BenchmarkResult, metric: MetricId) -> Option<Summary> {
    Some(result.summary.as_ref()?.get(&metric)?.figures)
}

/// Or why there is none.
fn median(result: &BenchmarkResult, metric: MetricId, unit: &str) -> String {
    match figures(result, metric) {
        Some(one) => words::figure(one.median, unit),
        None if result.failures.is_empty() => "—".into(),
        None => "failed".into(),
    }
}

fn bar(result: &BenchmarkResult, metric: MetricId) -> Shape {
    figures(result, metric)
        .map_or(Shape::Nothing, |one| Shape::Bar { value: one.median, range: (one.min, one.max) })
}

fn bars(groups: Vec<(String, Vec<Row>)>, metric: MetricId, unit: &str) -> Option<Figure> {
    // One slow sample may leave the chart, so that it does not flatten the bars.
    let reach = |row: &Row| match row.shape {
        Shape::Bar { value, range } => Some(range.1.min(value * 1.5).max(value)),
        _ => None,
    };
    let extent = axis::extent(groups.iter().flat_map(|(_, rows)| rows).filter_map(reach))?;
    let caption =
        format!("Median {}; the lines span the samples", layout::caption(metric, unit, Better::Lower));
    Some(Figure { caption, drawing: Drawing::Bars(Rows { axis: Axis::from_zero(extent, unit), groups }) })
}

/// The benchmarks of the working tree that are in no scan, if there are at least so many. Rivals stand best first.
pub fn shoot_out(report: &Report, scans: &[Scan], at_least: usize) -> Option<Figure> {
    let metric = report.details.shown.first().map_or(MetricId::Wall, shown::metric);
    let scanned = Scan::members(scans);
    let is_shown = |one: &&BenchmarkResult| {
        one.role == SideRole::InPlace && !scanned.contains(&one.id) && metric.is_meaningful_for(one.planned)
    };
    let mut results: Vec<&BenchmarkResult> = report.results.iter().filter(is_shown).collect();
    if report.kind == RunKind::Bench {
        let median = |result| figures(result, metric).map_or(f64::INFINITY, |one| one.median);
        results.sort_by(|one, other| median(one).total_cmp(&median(other)));
    }
    let unit = results.iter().find_map(|result| Some(result.summary.as_ref()?.get(&metric)?.unit))?;
    let row = |result: &&BenchmarkResult| Row {
        label: result.label.clone(),
        figure: median(result, metric, unit),
        style: chart::style(0),
        shape: bar(result, metric),
    };
    bars(vec![(String::new(), results.iter().map(row).collect())], metric, unit)
        .filter(|_| results.len() >= at_least)
}

/// As in "n=10 mode=fast".
fn assignments(scan: &Scan, row: &ScanRow) -> String {
    let all = scan.parameters.iter().zip(&row.values);
    all.map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
}

/// Lines over a numeric parameter, or else bars.
pub fn of_scan(scan: &Scan) -> Option<Figure> {
    let unit = scan.cells().find_map(|cell| Some(cell.median?.1))?;
    lines(scan, unit).or_else(|| {
        let row = |label: String, column: usize, cell: &Cell| Row {
            label,
            figure: median(cell.result, scan.metric, unit),
            style: chart::style(column),
            shape: bar(cell.result, scan.metric),
        };
        let group = |values: &ScanRow| {
            let cells =
                values.cells.iter().enumerate().filter_map(|(column, cell)| Some((column, cell.as_ref()?)));
            let values = assignments(scan, values);
            match &scan.columns[..] {
                [_] => {
                    (String::new(), cells.map(|(column, cell)| row(values.clone(), column, cell)).collect())
                }
                names => {
                    (values, cells.map(|(column, cell)| row(names[column].clone(), column, cell)).collect())
                }
            }
        };
        bars(scan.rows.iter().map(group).collect(), scan.metric, unit)
    })
}

/// The values of a parameter, rising, if they are several numbers.
fn numbers(scan: &Scan, parameter: usize) -> Option<Vec<(f64, String)>> {
    let texts: IndexSet<&String> = scan.rows.iter().map(|row| &row.values[parameter]).collect();
    let number =
        |text: &String| Some((text.parse().ok().filter(|value: &f64| value.is_finite())?, text.clone()));
    let mut values: Vec<(f64, String)> = texts.into_iter().map(number).collect::<Option<_>>()?;
    values.sort_by(|one, other| one.0.total_cmp(&other.0));
    (values.len() > 1).then_some(values)
}

/// A column's name, with the values of all parameters but the one that the line runs over.
fn line_name(scan: &Scan, column: &str, row: &ScanRow, parameter: usize) -> String {
    let others =
        scan.parameters.iter().zip(&row.values).filter(|(name, _)| **name != scan.parameters[parameter]);
    others.fold(column.into(), |line, (name, value)| scan::with_value(&line, name, value))
}

/// Over the parameter that has the most values, with a line for each command and each choice of the others.
fn lines(scan: &Scan, unit: &str) -> Option<Figure> {
    let numeric = (0..scan.parameters.len()).filter_map(|at| Some((at, numbers(scan, at)?)));
    let (parameter, values) = numeric.max_by_key(|(_, values)| values.len())?;
    let mut points: IndexMap<String, Vec<(f64, f64)>> = IndexMap::new();
    let mut dots = Vec::new();
    for row in &scan.rows {
        let x: f64 = row.values[parameter].parse().ok()?;
        for (column, cell) in scan.columns.iter().zip(&row.cells) {
            let Some(one) = cell.as_ref().and_then(|cell| figures(cell.result, scan.metric)) else {
                continue;
            };
            let line = points.entry(line_name(scan, column, row, parameter));
            let [median, min, max] = [one.median, one.min, one.max].map(|value| words::figure(value, unit));
            dots.push(Dot {
                at: (x, one.median),
                style: chart::style(line.index()),
                title: format!("{column}\n{}: {median} ({min} to {max})", assignments(scan, row)),
                range: Some((one.min, one.max)),
                link: None,
            });
            line.or_default().push((x, one.median));
        }
    }
    let line = |(position, (name, mut points)): (usize, (String, Vec<(f64, f64)>))| {
        points.sort_by(|one, other| one.0.total_cmp(&other.0));
        Line { name, style: chart::style(position), points, has_dots: false }
    };
    let x = Axis::of_scan(&values)?;
    let (low, high) = axis::extent(dots.iter().map(|dot| dot.at.1))?;
    let y = if x.is_logarithmic && low > 0.0 && high / low >= LOGARITHMIC_SPAN {
        Axis::logarithmic((low, high), unit)
    } else {
        Axis::from_zero((low, high), unit)
    };
    let scales = match (x.is_logarithmic, y.is_logarithmic) {
        (true, true) => "; both axes are logarithmic",
        (true, false) => "; the horizontal axis is logarithmic",
        _ => "",
    };
    let caption = layout::caption(scan.metric, unit, Better::Lower);
    Some(Figure {
        caption: format!("By {}: median {caption}{scales}", scan.parameters[parameter]),
        drawing: Drawing::Lines(Chart {
            x,
            y,
            lines: points.into_iter().enumerate().map(line).collect(),
            dots,
        }),
    })
}

impl Figure {
    fn card(&self) -> Markup {
        match &self.drawing {
            Drawing::Lines(chart) => html! { div.card.lead { (chart.figure(&self.caption, &html! {})) } },
            Drawing::Bars(rows) => html! { div.card.lead.tall { (rows.figure(&self.caption)) } },
        }
    }
}

pub fn sections(report: &Report, scans: &[Scan]) -> Markup {
    html! {
        @for scan in scans { @if let Some(figure) = of_scan(scan) { (figure.card()) } (grid(scan)) }
        @if let Some(figure) = shoot_out(report, scans, 2) { (figure.card()) }
    }
}

fn grid(scan: &Scan) -> Markup {
    let cell = |cell: &Cell| {
        html! {
            (cell.figure())
            @if let Some(one) = cell.compared.as_ref().map(|row| row.comparison) {
                " " span.change.(comparison::tone(one)) title=(one.sentence) { (one.word()) ": " b { (one.change()) } }
                @if let Some(interval) = one.interval() { br; span.soft { (interval) } }
            }
        }
    };
    html! {
        div.card.tall.scroll {
            table.grid {
                tr { @for name in &scan.parameters { th { (name) } } @for name in &scan.columns { th.wraps { (name) } } }
                @for row in &scan.rows {
                    tr { @for value in &row.values { td { b { (value) } } } @for one in &row.cells { td { (one.as_ref().map(cell).unwrap_or_default()) } } }
                }
            }
            @for mark in comparison_table::marks(scan.cells().filter_map(|cell| cell.compared.as_ref())) {
                p.soft { b { (mark.name()) } ": " (mark.meaning()) "." }
            }
        }
    }
}
