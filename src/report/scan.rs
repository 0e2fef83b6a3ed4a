//! A scan as a grid: a row for each value of the parameters, and a column for each command.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use journal::{BenchmarkId, SideRole};

use super::comparison_table::{ComparisonTable, Row};
use super::model::Report;
use super::results::BenchmarkResult;
use crate::metrics::{MetricId, shown};
use crate::words;

pub struct Scan<'r> {
    /// The names of the parameters that vary from row to row.
    pub parameters: Vec<&'r str>,
    /// The commands or their names, with placeholders.
    pub columns: Vec<String>,
    pub rows: Vec<ScanRow<'r>>,
    /// What the cells show: wall time, or the first of `--metrics`.
    pub metric: MetricId<'r>,
}

pub struct ScanRow<'r> {
    /// One for each parameter.
    pub values: Vec<String>,
    /// One for each column.
    pub cells: Vec<Option<Cell<'r>>>,
}

pub struct Cell<'r> {
    pub result: &'r BenchmarkResult<'r>,
    /// With its unit; `None` if the benchmark failed or has no sample.
    pub median: Option<(f64, &'r str)>,
    /// Against its baseline, if it has one.
    pub compared: Option<Row<'r>>,
}

impl Cell<'_> {
    /// The median, unless it would contradict the change beside it, or else why there is none.
    pub fn figure(&self) -> String {
        match (self.compared.as_ref().map(|row| &row.head), self.median) {
            (Some(Ok(figure)), _) => figure.clone(),
            (Some(Err(mark)), _) => format!("({})", mark.name()),
            (None, Some((median, unit))) => words::figure(median, unit),
            (None, None) if self.result.failures.is_empty() => "—".into(),
            (None, None) => "failed".into(),
        }
    }
}

impl<'r> Scan<'r> {
    /// One for each set of parameters. Between revisions there is none: the comparisons are the answer.
    pub fn all(report: &'r Report<'r>) -> Vec<Self> {
        let mut sets: IndexMap<Vec<&str>, Vec<&BenchmarkResult>> = IndexMap::new();
        let is_scanned = |result: &&BenchmarkResult| {
            let planned = result.planned;
            result.role == SideRole::InPlace && planned.worker.is_none() && planned.microbench.is_none()
        };
        for result in report.results.iter().filter(is_scanned).filter(|one| !one.parameters.is_empty()) {
            sets.entry(result.parameters.keys().copied().collect()).or_default().push(result);
        }
        sets.into_iter().filter_map(|(names, results)| Self::new(report, names, &results)).collect()
    }

    /// Those that say more than a list of figures would. A night's answer is its comparisons.
    pub fn worth_a_grid(report: &'r Report<'r>) -> Vec<Self> {
        let mut all = if report.night.is_some() { Vec::new() } else { Self::all(report) };
        all.retain(|scan| scan.columns.len() > 1 || scan.cells().any(|cell| cell.compared.is_some()));
        all
    }

    /// `None` if most of the grid would be empty, as when every cell has a name of its own.
    fn new(report: &'r Report<'r>, names: Vec<&'r str>, results: &[&'r BenchmarkResult<'r>]) -> Option<Self> {
        let metric = report.details.shown.first().map_or(MetricId::Wall, shown::metric);
        let across = compared_across(report, results);
        let (mut in_columns, mut parameters): (Vec<&str>, Vec<&str>) =
            names.into_iter().partition(|name| across.contains(name));
        if parameters.is_empty() {
            std::mem::swap(&mut in_columns, &mut parameters);
        }
        let mut columns = IndexSet::new();
        let mut rows: IndexMap<Vec<String>, HashMap<usize, Cell>> = IndexMap::new();
        for &result in results {
            let cells = rows.entry(parameters.iter().map(|name| value(result, name)).collect()).or_default();
            let name = column_name(result, &in_columns);
            // A command may be given twice.
            let namesakes =
                (1..).map(|count| if count == 1 { name.clone() } else { format!("{name} #{count}") });
            let column =
                namesakes.map(|name| columns.insert_full(name).0).find(|at| !cells.contains_key(at))?;
            let summary = result.summary.as_ref().and_then(|all| all.get(&metric));
            let compared = report.comparisons_of(result).iter().find(|one| one.metric == metric);
            cells.insert(
                column,
                Cell {
                    result,
                    median: summary.map(|one| (one.figures.median, one.unit)),
                    compared: compared.map(|one| Row::new(report, one, result.label.clone())),
                },
            );
        }
        let row = |(values, mut cells): (Vec<String>, HashMap<usize, Cell<'r>>)| ScanRow {
            values,
            cells: (0..columns.len()).map(|column| cells.remove(&column)).collect(),
        };
        let is_grid = results.len() > 1 && 2 * results.len() > rows.len() * columns.len();
        let rows = is_grid.then(|| rows.into_iter().map(row).collect())?;
        Some(Self { parameters, columns: columns.into_iter().collect(), rows, metric })
    }

    /// As in "Median wall time, and its change from gzip".
    pub fn caption(&self) -> String {
        let ids = |cell: &Cell| cell.compared.as_ref().map(|row| row.comparison.pair.baseline);
        let baselines: HashSet<BenchmarkId> = self.cells().filter_map(ids).collect();
        let is_baseline =
            |cell: &Option<Cell>| cell.as_ref().is_some_and(|cell| baselines.contains(&cell.result.id));
        let columns: Vec<&String> = (self.columns.iter().enumerate())
            .filter(|(at, _)| self.rows.iter().any(|row| is_baseline(&row.cells[*at])))
            .map(|(_, name)| name)
            .collect();
        let against = match (&columns[..], self.rows.iter().find(|row| row.cells.iter().any(is_baseline))) {
            _ if baselines.is_empty() => String::new(),
            ([_], Some(row)) if self.columns.len() == 1 => {
                format!(", and its change from {}", row.values.join(", "))
            }
            ([column], _) => format!(", and its change from {column}"),
            _ => ", and its change from its baseline".into(),
        };
        format!("Median {}{against}", self.metric.in_words())
    }

    /// The table of what the grids do not show. With `is_whole`, it has every comparison.
    pub fn table_beside(all: &[Self], report: &'r Report<'r>, is_whole: bool) -> ComparisonTable<'r> {
        let compared = all.iter().flat_map(Self::cells).filter_map(|cell| cell.compared.as_ref());
        let shown: HashSet<_> =
            compared.map(|row| (row.comparison.pair.candidate, row.comparison.metric)).collect();
        ComparisonTable::of_chosen(report, |one| {
            is_whole || (one.is_news && !shown.contains(&(one.pair.candidate, one.metric)))
        })
    }

    pub fn cells(&self) -> impl Iterator<Item = &Cell<'r>> {
        self.rows.iter().flat_map(|row| row.cells.iter().flatten())
    }

    /// The benchmarks that these grids show.
    pub fn members(all: &[Self]) -> HashSet<BenchmarkId> {
        all.iter().flat_map(Self::cells).map(|cell| cell.result.id).collect()
    }
}

fn value(result: &BenchmarkResult, name: &str) -> String {
    let found = result.planned.parameters.iter().find(|(own, _)| own == name);
    found.map(|(_, value)| value.to_string()).unwrap_or_default()
}

/// The parameters in which a benchmark differs from its baseline, as `tool` does under `baseline = { tool = "a" }`.
fn compared_across<'r>(report: &Report, results: &[&'r BenchmarkResult<'r>]) -> HashSet<&'r str> {
    let differing = |&result: &&'r BenchmarkResult<'r>| {
        let baseline = report.comparisons_of(result).first().map(|one| report.result(one.pair.baseline));
        let differs = move |name: &&str| {
            let theirs = baseline.and_then(|baseline| baseline.parameters.get(name));
            theirs.is_some_and(|theirs| *theirs != result.parameters[name])
        };
        result.parameters.keys().copied().filter(differs)
    };
    results.iter().flat_map(differing).collect()
}

fn column_name(result: &BenchmarkResult, parameters: &[&str]) -> String {
    let template = result.planned.name_template.clone();
    parameters
        .iter()
        .fold(template, |name, parameter| with_value(&name, parameter, &value(result, parameter)))
}

/// The name with the value in the parameter's place, or else after it.
pub fn with_value(name: &str, parameter: &str, value: &str) -> String {
    let placeholder = format!("{{{parameter}}}");
    if name.contains(&placeholder) {
        name.replace(&placeholder, value)
    } else {
        format!("{name} {parameter}={value}")
    }
}
