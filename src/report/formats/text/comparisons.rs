//! Comparisons in a terminal: the table, a scan's grid, and the steps of a bisection.

use console::{StyledObject, measure_text_width, style};
use journal::Verdict;

use crate::analysis::bisect::Standing;
use crate::report::bisection::{Bisection, BisectionStep};
use crate::report::comparison_table::{self, Row, tally};
use crate::report::comparisons::{ComparisonResult, Method};
use crate::report::explanation::ExplanationReport;
use crate::report::model::Report;
use crate::report::scan::{Cell, Scan};
use crate::table::{self, aligned, fitted, wrapped};
use crate::words::{self, inert};

/// With the headline and the notes, this many rows fill a screen of 24 lines.
const MAX_ROWS: usize = 12;
/// A longer table names only the first function behind each change.
const MAX_FULLY_EXPLAINED: usize = 6;
/// The longest name that heads a column.
const MAX_HEADING: usize = 12;

fn dim(text: impl Into<String>) -> String {
    style(text.into()).dim().to_string()
}

fn coloured(one: &ComparisonResult, text: String) -> StyledObject<String> {
    match one.verdict {
        Verdict::Slower if one.gating => style(text).red().bold(),
        Verdict::Faster => style(text).green().bold(),
        Verdict::Slower => style(text).yellow(),
        Verdict::Inconclusive if one.is_blocking => style(text).yellow(),
        Verdict::Same | Verdict::Inconclusive => style(text),
    }
}

fn cells(row: &Row) -> Vec<String> {
    let one = row.comparison;
    vec![
        inert(&row.name),
        inert(&row.base),
        row.head.as_ref().map_or_else(|mark| dim(format!("({})", mark.name())), |figure| inert(figure)),
        if one.method == Method::Identical { String::new() } else { coloured(one, one.change()).to_string() },
        dim(one.interval().unwrap_or_default()),
        coloured(one, one.word().into()).to_string(),
    ]
}

fn explanation(report: &Report, one: &ComparisonResult, most: usize) -> Vec<String> {
    let explained =
        report.explanation(one.pair).filter(|explained| explained.whole.metric == one.metric.name());
    explained
        .into_iter()
        .flat_map(|explained| explained.lines().into_iter().take(most))
        .map(|line| blamed(&line))
        .collect()
}

fn blamed(line: &str) -> String {
    wrapped(&format!("  {} ", style("→").red()), &inert(line))
}

fn notes(report: &Report, rows: &[&Row]) -> impl Iterator<Item = String> {
    comparison_table::notes(report, rows).into_iter().map(|note| dim(wrapped("", &inert(&note))))
}

pub fn table<'r>(report: &'r Report<'r>, scans: &[Scan<'r>]) -> Vec<String> {
    let is_verbose = report.details.is_verbose;
    let table = Scan::table_beside(scans, report, is_verbose);
    if table.rows.is_empty() {
        return Vec::new();
    }
    let (shown, folded) =
        if is_verbose { (table.rows.iter().collect(), Vec::new()) } else { table.fold(MAX_ROWS) };
    // Two short names of revisions head their columns, which saves a line.
    let sides = table.base.zip(table.head).filter(|(base, head)| base.len().max(head.len()) <= MAX_HEADING);
    let (base, head) = sides.unwrap_or(("base", if table.head.is_some() { "head" } else { "this" }));
    let caption = table.caption().filter(|_| sides.is_none() || shown.is_empty());
    let mut lines = Vec::from_iter(caption.map(|caption| wrapped("", &inert(&caption))));
    let has_intervals = shown.iter().any(|row| row.comparison.interval().is_some());
    let heading = ["", base, head, "change", if has_intervals { "interval" } else { "" }, ""]
        .map(|title| dim(inert(title)));
    let mean = table.geometric_mean.as_ref();
    let mean_row = mean.map(|mean| {
        vec![inert(&mean.name), String::new(), String::new(), words::signed(mean.ratio), String::new()]
    });
    let rows: Vec<Vec<String>> =
        [heading.into()].into_iter().chain(shown.iter().map(|row| cells(row))).chain(mean_row).collect();
    let mut drawn = fitted(&rows, &[1, 2, 3]).into_iter();
    lines.extend(drawn.next().filter(|_| !shown.is_empty()));
    let functions = if is_verbose || shown.len() <= MAX_FULLY_EXPLAINED { usize::MAX } else { 1 };
    for (row, line) in shown.iter().zip(&mut drawn) {
        lines.push(line);
        lines.extend(explanation(report, row.comparison, functions));
    }
    if !folded.is_empty() {
        let and = if shown.is_empty() { "" } else { "and " };
        lines.push(dim(wrapped("", &format!("{and}{} (-v lists all)", tally(folded)))));
    }
    lines.extend(drawn.chain(notes(report, &shown)));
    lines
}

/// A grid that is too wide goes on below, with its next columns.
pub fn grid(report: &Report, scan: &Scan) -> Vec<String> {
    let names = scan.parameters.iter().map(|name| dim(inert(name)));
    let values = scan.rows.iter().map(|row| row.values.iter().map(|value| inert(value)).collect());
    let keys = aligned(&[names.collect()].into_iter().chain(values).collect::<Vec<_>>(), &[]);
    let mut lines = vec![wrapped("", &inert(&scan.caption()))];
    let mut part = keys.clone();
    for (at, name) in scan.columns.iter().enumerate() {
        let column = column(name, scan.rows.iter().map(|row| row.cells[at].as_ref()));
        let width = |lines: &[String]| lines.iter().map(|line| measure_text_width(line)).max().unwrap_or(0);
        if part != keys && width(&part) + 4 + width(&column) > table::width() {
            lines.extend(std::mem::replace(&mut part, keys.clone()).into_iter().chain([String::new()]));
        }
        let left = width(&part);
        for (line, cell) in part.iter_mut().zip(column) {
            *line = format!("{}    {cell}", console::pad_str(line, left, console::Alignment::Left, None))
                .trim_end()
                .into();
        }
    }
    let compared: Vec<&Row> = scan.cells().filter_map(|cell| cell.compared.as_ref()).collect();
    lines.extend(part);
    lines.extend(compared.iter().flat_map(|row| explanation(report, row.comparison, 1)));
    lines.extend(notes(report, &compared));
    lines
}

/// Its heading, and its cells.
fn column<'r>(name: &str, cells: impl Iterator<Item = Option<&'r Cell<'r>>>) -> Vec<String> {
    let parts = |cell: Option<&Cell>| {
        let Some(cell) = cell else { return Vec::new() };
        let change = cell.compared.as_ref().map(|row| {
            let one = row.comparison;
            let interval = one.interval().map(|interval| format!("({interval})")).unwrap_or_default();
            [
                coloured(one, one.change()).to_string(),
                dim(interval),
                coloured(one, one.word().into()).to_string(),
            ]
        });
        [inert(&cell.figure())].into_iter().chain(change.into_iter().flatten()).collect()
    };
    let heading = style(words::clip(&inert(name), table::width() / 2).into_owned()).bold().to_string();
    [heading].into_iter().chain(aligned(&cells.map(parts).collect::<Vec<_>>(), &[0, 1])).collect()
}

pub fn bisection(report: &Report, bisection: &Bisection) -> Vec<String> {
    let row = |step: &BisectionStep| {
        let word = style(bisection.word(step.standing));
        let standing = match step.standing {
            Standing::Skipped => word.yellow(),
            found if (found == Standing::Bad) == bisection.is_gain => word.green(),
            _ => word.red(),
        };
        let author = step.author.map(|author| format!(" ({author})")).unwrap_or_default();
        let commit = format!("{:.10} {}{author}", step.commit, step.subject.unwrap_or_default());
        let change = step.change.clone().unwrap_or_else(|| "not built or measured".into());
        vec![inert(&commit), standing.to_string(), change]
    };
    let mut lines = Vec::new();
    for steps in bisection.steps.chunk_by(|one, next| one.against == next.against) {
        lines.push(dim(format!("Against {:.10}", steps[0].against)));
        lines.extend(fitted(&steps.iter().map(row).collect::<Vec<_>>(), &[]));
    }
    lines.extend(report.explanations.iter().flat_map(ExplanationReport::lines).map(|line| blamed(&line)));
    lines
}
