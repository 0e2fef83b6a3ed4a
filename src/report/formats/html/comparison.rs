//! The table of a run's comparisons. Its last column is one chart of all changes, with their intervals.

use journal::Verdict;
use maud::{Markup, html};

use super::axis::{self, Axis};
use super::benchmarks::Groups;
use super::layout::{self, Tone, badge};
use super::strip::{self, Rows, Shape};
use crate::report::comparison_table::{self, ComparisonTable, Row};
use crate::report::comparisons::ComparisonResult;
use crate::report::model::Report;
use crate::report::scan::Scan;
use crate::words;

/// A table with more rows gets a filter.
const MAX_UNFILTERED: usize = 12;
/// An interval may leave the chart beyond this factor from all the changes, so that one does not flatten the rest.
pub const MAX_REACH: f64 = 1.5;

pub const CAPTION: &str =
    "Each dot is a change, and its line the interval. Within the band, a change counts as the same.";

/// An inconclusive row is a warning only if it keeps the gate from passing.
pub fn tone(one: &ComparisonResult) -> Tone {
    if one.verdict == Verdict::Inconclusive && !one.is_blocking { Tone::Plain } else { one.verdict.into() }
}

fn shape(one: &ComparisonResult) -> Shape {
    match one.ratio.filter(|&ratio| ratio > 0.0) {
        Some(ratio) => Shape::Change { ratio, interval: one.bounds, threshold: one.threshold },
        None => Shape::Nothing,
    }
}

fn axis(table: &ComparisonTable) -> Axis {
    let all = || table.rows.iter().map(|row| row.comparison);
    let ratios = all().filter_map(|one| one.ratio).filter(|&ratio| ratio > 0.0).chain([1.0]);
    let (low, high) = axis::extent(ratios).unwrap_or((1.0, 1.0));
    let ends = all().flat_map(|one| {
        [
            one.bounds.map(|ends| ends.0),
            one.bounds.map(|ends| ends.1),
            Some(1.0 + one.threshold),
            Some(1.0 / (1.0 + one.threshold)),
        ]
    });
    let ends = ends.flatten().map(|end| end.clamp(low / MAX_REACH, high * MAX_REACH));
    Axis::of_ratios(axis::extent(ends.chain([low, high])).unwrap_or((low, high)))
}

/// Those that show a change come first, the gains too.
fn in_order<'t, 'r>(table: &'t ComparisonTable<'r>) -> Vec<&'t Row<'r>> {
    let (news, quiet) = table.fold(usize::MAX);
    [news, quiet].concat()
}

/// The chart alone.
pub fn chart(table: &ComparisonTable) -> Rows {
    let row = |row: &Row| {
        let one = row.comparison;
        let interval = one.interval().map(|interval| format!(" ({interval})"));
        let figure = format!("{}: {}{}", one.word(), one.change(), interval.unwrap_or_default());
        strip::Row { label: row.name.clone(), figure, style: tone(one).class().into(), shape: shape(one) }
    };
    Rows { axis: axis(table), groups: vec![(String::new(), in_order(table).into_iter().map(row).collect())] }
}

pub fn heading(table: &ComparisonTable) -> String {
    table.caption().unwrap_or("Comparisons".into())
}

/// Without what the grids of the scans show.
pub fn section(report: &Report, scans: &[Scan], groups: &Groups) -> Markup {
    let scanned = Scan::members(scans);
    let is_in_grid =
        |one: &ComparisonResult| scanned.contains(&one.pair.candidate) && one.metric == scans[0].metric;
    let table = ComparisonTable::of_chosen(report, |one| one.is_news && !is_in_grid(one));
    let axis = axis(&table);
    html! {
        @if !table.rows.is_empty() {
            section data-list {
                h2 {
                    (heading(&table)) " "
                    span.soft {
                        (comparison_table::tally(&table.rows))
                        @if let Some(mean) = &table.geometric_mean { "; " (mean.name) " " b { (words::signed(mean.ratio)) } }
                    }
                }
                @if table.rows.len() > MAX_UNFILTERED { (layout::controls()) }
                div.card.tall { table.changes {
                    thead { tr {
                        th { "Benchmark" } th { "Verdict" } th.number { "Base" } th.number { "Head" } th.number { "Change" } th { "Interval" }
                        th.drawn { div { (strip::scale(&axis)) } }
                    } }
                    tbody { @for one in in_order(&table) { (row(one, &axis, groups)) } }
                } }
                p.soft {
                    (CAPTION)
                    @for mark in comparison_table::marks(&table.rows) { " " b { (mark.name()) } ": " (mark.meaning()) "." }
                }
            }
        }
    }
}

fn row(row: &Row, axis: &Axis, groups: &Groups) -> Markup {
    let one = row.comparison;
    html! {
        tr data-name=(row.name) data-worsening=[(!row.is_quiet()).then_some(one.worsening)] title=(one.sentence) {
            td.wraps { a href={ "#" (groups.anchor(one.pair.candidate)) } { (row.name) } @if !one.paired { " " span.soft { "unpaired" } } }
            td { (badge(tone(one), one.word())) }
            td.number { (row.base) }
            td.number.head[row.head.is_ok()] { @match &row.head { Ok(figure) => (figure), Err(mark) => span.soft { (mark.name()) } } }
            td.number.change.(tone(one)) { b { (one.change()) } }
            td.soft { (one.interval().unwrap_or_default()) }
            td.drawn { (shape(one).strip(axis, tone(one).class())) }
        }
    }
}
