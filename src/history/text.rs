//! History for a terminal, and the sentences that the page shares.

use std::collections::HashSet;

use console::style;
use journal::Verdict;

use super::changes::Change;
use super::series::{Point, Series};
use crate::report::formats::text::BARS;
use crate::table::{aligned, wrapped};
use crate::words::{self, inert};

const SPARKLINE: usize = 40;

pub fn title(series: &Series) -> String {
    let suite = series.suite.map(|suite| format!("{suite}: ")).unwrap_or_default();
    format!("{suite}{}{}", series.label, if series.dirty { " (dirty)" } else { "" })
}

/// As in "60 runs on 2 machines, now 4 × EPYC".
pub fn extent(series: &Series) -> String {
    let machines = series.points.iter().map(Point::machine).collect::<HashSet<_>>().len();
    let several = if machines > 1 { format!("{machines} machines, now ") } else { String::new() };
    format!("{} on {several}{}", words::count(series.points.len(), "point"), series.machine)
}

pub fn day(point: &Point) -> String {
    point.occasion.day.strftime("%F").to_string()
}

/// Of the paired line, where that covers most of the series.
fn sparkline(series: &Series) -> String {
    let levels: Vec<f64> = series.points.iter().filter_map(|point| point.level).collect();
    let values = if 2 * levels.len() > series.points.len() { levels } else { series.values() };
    let bars: Vec<f64> =
        values.chunks(values.len().div_ceil(SPARKLINE)).map(crate::stats::summary::median).collect();
    let (low, high) = bars
        .iter()
        .fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &bar| (low.min(bar), high.max(bar)));
    // Noise should look flat, so the height stands for a tenth of the value at least.
    let span = (high - low).max(high.abs() / 10.0).max(f64::MIN_POSITIVE);
    bars.iter().map(|bar| BARS[((bar - low) / span * 7.0).round() as usize]).collect()
}

/// As in "+12.1%, worse since 2027-01-05: 10.1 ms to 11.3 ms".
fn size(series: &Series, change: &Change) -> String {
    let [before, after] = [change.before, change.after].map(|value| words::figure(value, series.unit));
    let ratio = change.ratio.map(|ratio| words::signed(ratio) + ", ").unwrap_or_default();
    let direction = if change.direction == Verdict::Slower { "worse" } else { "better" };
    let first = day(&series.points[change.index]);
    let when = match change.end_index {
        Some(end) => format!("in a drift from {first} to {}", day(&series.points[end])),
        None => format!("since {first}"),
    };
    format!("{ratio}{direction} {when}: {before} to {after}")
}

pub fn change(series: &Series, change: &Change) -> String {
    let commits = match (&change.culprit, change.last_before.zip(change.first_after)) {
        (Some(culprit), _) => {
            let [commit, subject, author] =
                [culprit.commit, culprit.subject, culprit.author].map(Option::unwrap_or_default);
            format!(", with {}", words::commit(commit, subject, author))
        }
        (None, Some((last, first))) if last == first => format!(", with no new commit since {last:.10}"),
        (None, Some((last, first))) => format!(", in {last:.10}..{first:.10}"),
        (None, None) => String::new(),
    };
    let confidence = change.confidence.filter(|_| !change.paired).map(|confidence| {
        format!(" (unpaired, confidence {:.1}%)", (confidence * 1000.0).floor().min(999.0) / 10.0)
    });
    let changed = (!change.changed.is_empty())
        .then(|| format!("; its {} changed too", words::list(&change.changed, "and")));
    let acknowledged = change.acknowledged.map(|note| format!("; acknowledged: {note}"));
    [Some(size(series, change)), Some(commits), confidence, changed, acknowledged]
        .into_iter()
        .flatten()
        .collect()
}

pub fn environment(series: &Series, change: &Change) -> String {
    let what = if change.changed.is_empty() {
        "the machine, a toolchain or a dependency changed".into()
    } else {
        format!("the {} changed", words::list(&change.changed, "and"))
    };
    format!("{what}, and not the code: {}", size(series, change))
}

pub fn suspect(series: &Series) -> Option<String> {
    let confirmed = series.points.last()?.measured.confirmation == Some(Verdict::Slower);
    let standing = if confirmed { "confirmed by a paired comparison" } else { "a suspect to measure again" };
    Some(format!(
        "the newest point is {} from those before it: {standing}",
        words::signed(series.findings.suspect?)
    ))
}

pub fn is_open(change: &Change) -> bool {
    change.direction == Verdict::Slower && change.acknowledged.is_none()
}

fn notes(series: &Series) -> Vec<String> {
    let metric = series.metric.in_words();
    let note = |mark: console::StyledObject<&str>, text: String| {
        wrapped(&format!("  {mark} "), &inert(&format!("{metric}: {text}")))
    };
    let mut changes: Vec<&Change> = series.findings.of_code().collect();
    changes.sort_by_key(|one| one.index);
    let mut lines = Vec::new();
    for one in changes {
        lines.push(note(
            if is_open(one) { style("▲").red() } else { style("◆").green() },
            change(series, one),
        ));
        let command = one.bisect.as_ref().filter(|_| is_open(one) && one.culprit.is_none());
        lines.extend(command.map(|command| format!("    {}", style(inert(command)).bold())));
    }
    lines.extend(suspect(series).map(|text| note(style("?").yellow(), text)));
    lines.extend(
        series
            .findings
            .environment_changes
            .iter()
            .map(|one| note(style("·").dim(), environment(series, one))),
    );
    lines
}

pub fn text(all: &[Series]) -> String {
    let block = |metrics: &[Series]| {
        let first = &metrics[0];
        let heading =
            format!("{}  {}", style(inert(&title(first))).bold(), style(inert(&extent(first))).dim());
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
            format!(
                "  {} its {} changed on {}",
                style("·").dim(),
                words::list(&point.changed, "and"),
                day(point)
            )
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
