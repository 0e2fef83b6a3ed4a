//! History for a terminal.

use console::style;
use journal::Verdict;

use super::series::{ChangePoint, Point, Series};
use crate::report::formats::text::BARS;
use crate::table::{aligned, wrapped};
use crate::words::{self, inert};

const SPARKLINE: usize = 40;

pub fn title(series: &Series) -> String {
    let suite = series.suite.map(|suite| format!("{suite}: ")).unwrap_or_default();
    format!("{suite}{}{}", series.label, if series.dirty { " (dirty)" } else { "" })
}

pub fn day(point: &Point) -> String {
    point.time.strftime("%F").to_string()
}

fn sparkline(series: &Series) -> String {
    let values = series.values();
    let bars: Vec<f64> =
        values.chunks(values.len().div_ceil(SPARKLINE)).map(crate::stats::summary::median).collect();
    let (low, high) = bars
        .iter()
        .fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &bar| (low.min(bar), high.max(bar)));
    // Noise should look flat, so the height stands for a tenth of the value at least.
    let span = (high - low).max(high.abs() / 10.0).max(f64::MIN_POSITIVE);
    bars.iter().map(|bar| BARS[((bar - low) / span * 7.0).round() as usize]).collect()
}

/// As in "12.1% worse on 2027-01-05, from 10.1 ms to 11.3 ms, in abc..def (confidence 99.9%)".
pub fn change(series: &Series, change: &ChangePoint) -> String {
    let [before, after] = [change.before, change.after].map(|value| words::figure(value, series.unit));
    let size = change.ratio.map(|ratio| words::signed(ratio) + ", ").unwrap_or_default();
    let point = &series.points[change.index];
    let commits = match change.last_before.zip(change.first_after) {
        Some((last, first)) if last == first => format!(", with no new commit since {last:.10}"),
        Some((last, first)) => format!(", in {last:.10}..{first:.10}"),
        None => String::new(),
    };
    let changed = if point.changed.is_empty() {
        String::new()
    } else {
        format!("; its {} changed too", point.changed.join(" and "))
    };
    let acknowledged = change.acknowledged.map(|note| format!("; acknowledged: {note}")).unwrap_or_default();
    let direction = if change.direction == Verdict::Slower { "worse" } else { "better" };
    let confidence = (change.confidence * 1000.0).floor().min(999.0) / 10.0;
    format!(
        "{size}{direction} since {}: {before} to {after}{commits} (confidence {confidence:.1}%){changed}{acknowledged}",
        day(point)
    )
}

pub fn suspect(series: &Series) -> Option<String> {
    let confirmed = series.points.last()?.confirmation == Some(Verdict::Slower);
    let standing =
        if confirmed { "confirmed against the last good commit" } else { "a suspect to measure again" };
    Some(format!("the newest point is {} from those before it: {standing}", words::signed(series.suspect?)))
}

fn notes(series: &Series) -> Vec<String> {
    let mut lines = Vec::new();
    let metric = series.metric.in_words();
    let mut note = |mark: console::StyledObject<&str>, text: String| {
        lines.push(wrapped(&format!("  {mark} "), &inert(&format!("{metric}: {text}"))))
    };
    for one in &series.change_points {
        let mark = if one.direction == Verdict::Slower && one.acknowledged.is_none() {
            style("▲").red()
        } else {
            style("◆").green()
        };
        note(mark, change(series, one));
    }
    suspect(series).into_iter().for_each(|text| note(style("?").yellow(), text));
    let unsettled = series
        .change_points
        .iter()
        .filter(|one| one.acknowledged.is_none())
        .filter_map(|one| one.bisect.as_ref());
    lines.extend(unsettled.map(|command| format!("    {}", style(inert(command)).bold())));
    lines
}

pub fn text(all: &[Series]) -> String {
    let block = |metrics: &[Series]| {
        let first = &metrics[0];
        let heading = format!(
            "{}  {}",
            style(inert(&title(first))).bold(),
            style(format!("{} on {}", words::count(first.points.len(), "run"), inert(first.machine))).dim()
        );
        let row = |series: &Series| {
            let newest =
                series.points.last().map(|point| words::figure(point.value, series.unit)).unwrap_or_default();
            vec![
                format!("  {}", inert(series.metric.in_words())),
                inert(&newest),
                style(sparkline(series)).cyan().to_string(),
            ]
        };
        let marked = first.points.iter().rev().filter(|point| !point.changed.is_empty()).take(3);
        let marks = marked.map(|point| {
            format!("  {} its {} changed on {}", style("·").dim(), point.changed.join(" and "), day(point))
        });
        let lines = [heading]
            .into_iter()
            .chain(aligned(&metrics.iter().map(row).collect::<Vec<_>>(), &[1]))
            .chain(metrics.iter().flat_map(notes))
            .chain(marks);
        lines.map(|line| line + "\n").collect::<String>()
    };
    all.chunk_by(Series::is_beside).map(block).collect::<Vec<_>>().join("\n")
}

impl Series<'_> {
    /// Whether the two differ in their metric alone.
    pub fn is_beside(&self, other: &Self) -> bool {
        let key = |one: &Self| (one.project, one.suite, one.label, one.parameters, one.machine, one.dirty);
        key(self) == key(other)
    }
}
