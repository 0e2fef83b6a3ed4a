//! The page for the morning after: what changed, at which commit, and whether to believe it.

use std::collections::HashSet;

use journal::{GateOutcome, Status, Verdict};
use maud::{Markup, html};

use super::index::Whole;
use super::measured::Measured;
use super::series::{Point, Series};
use super::text;
use crate::report::formats::html::chart::{Chart, Line, Mark};
use crate::report::formats::html::layout::{badge, page, status_badge};

use crate::words;

const NIGHTS_SHOWN: usize = 90;
const MAX_EVENTS: usize = 100;

/// The tone and the words for a run in which something happened.
fn event((head, measured): &Whole) -> Option<(&'static str, String)> {
    let with = |outcome, verdict| {
        // A night of the first release has only a verdict.
        let has_it = |one: &&Measured| {
            one.night.as_ref().map_or(one.confirmation == Some(verdict), |night| night.outcome == outcome)
        };
        Some(words::list(measured.iter().filter(has_it).map(|one| &one.title), "and"))
            .filter(|names| !names.is_empty())
    };
    let regressed =
        with(GateOutcome::Regressed, Verdict::Slower).map(|names| ("bad", format!("{names} regressed")));
    let failed = || {
        let told = if measured.is_empty() {
            "its figures are left out"
        } else {
            "the figures of what failed are left out"
        };
        (head.status != Status::ChecksPassed).then(|| ("plain", told.into()))
    };
    let undecided = || {
        with(GateOutcome::Undecided, Verdict::Inconclusive)
            .map(|names| ("warn", format!("{names} stayed undecided")))
    };
    regressed.or_else(failed).or_else(undecided)
}

/// `runs` are those that the series come from, and those beside them that failed, oldest first.
pub fn html(runs: &[&Whole], all: &[Series]) -> String {
    let findings = all.iter().map(|series| &series.findings);
    let changed: HashSet<&str> = findings
        .flat_map(|found| found.of_code().chain(&found.environment_changes))
        .map(|change| change.run_id)
        .collect();
    let eventful: HashSet<&str> = runs
        .iter()
        .rev()
        .filter(|run| event(run).is_some())
        .take(MAX_EVENTS)
        .map(|run| run.0.run_id.as_str())
        .collect();
    let is_listed = |id: &str| {
        changed.contains(id) || eventful.contains(id) || runs.last().is_some_and(|run| run.0.run_id == id)
    };
    let has_news =
        |series: &&Series| series.findings.of_code().next().is_some() || series.findings.suspect.is_some();
    let body = html! {
        h1 { "History" }
        p.soft { (words::count(runs.len(), "run")) ", " (all.len()) " series" }
        div.nights {
            @for run in &runs[runs.len().saturating_sub(NIGHTS_SHOWN)..] {
                @let (tone, told) = event(run).unwrap_or(("good", "passed".into()));
                @let title = format!("{}: {told}", words::timestamp(run.0.started_ns).strftime("%F"));
                @if is_listed(&run.0.run_id) { a.(tone) href={ "#run-" (run.0.run_id) } title=(title) {} } @else { span.(tone) title=(title) {} }
            }
        }
        h2 { "What changed" }
        @if !all.iter().any(|series| has_news(&series)) { div.card.good { "No series has a change point or a suspect." } }
        @for series in all.iter().filter(has_news) { (changes(series)) }
        @if all.iter().any(|series| !series.findings.environment_changes.is_empty()) {
            h2 { "What changed around the code" }
            ul.card {
                @for series in all { @for change in &series.findings.environment_changes {
                    li { b { (text::title(series)) } ", " (series.metric.in_words()) ": " (text::environment(series, change)) }
                } }
            }
        }
        h2 { "Series" }
        @for metrics in all.chunk_by(Series::is_beside) {
            section.card {
                h3 { (text::title(&metrics[0])) }
                p.soft { (text::extent(&metrics[0])) }
                div.charts { @for series in metrics { (chart(series, &is_listed)) } }
            }
        }
        h2 { "Runs of note" }
        ul.card { @for run in runs.iter().rev().filter(|run| is_listed(&run.0.run_id)) { (listed(run)) } }
    };
    page("runproof history", &body)
}

fn changes(series: &Series) -> Markup {
    let heading = html! { b { (text::title(series)) } ", " (series.metric.in_words()) };
    let mut changes: Vec<_> = series.findings.of_code().collect();
    changes.sort_by_key(|change| change.index);
    html! {
        @if let Some(suspect) = text::suspect(series) { div.card.warn { (badge("warn", "newest")) " " (heading) p { (suspect) } } }
        @for change in changes.iter().rev() {
            @let (tone, word) = match (change.direction, change.acknowledged) {
                (_, Some(_)) => ("plain", "acknowledged"),
                (Verdict::Slower, _) => ("bad", "worse"),
                _ => ("good", "better"),
            };
            div.card.(tone) {
                (badge(tone, word)) " " (heading)
                p { (text::change(series, change)) " · " a href={ "#run-" (change.run_id) } { "the run" } }
                @if let (Some(command), None) = (&change.bisect, &change.culprit) { pre { (command) } }
            }
        }
    }
}

fn chart(series: &Series, is_listed: &dyn Fn(&str) -> bool) -> Markup {
    let line = |name: &str, height: fn(&Point) -> Option<f64>| Line {
        name: name.into(),
        points: series
            .points
            .iter()
            .enumerate()
            .filter_map(|(index, point)| Some((index as f64, height(point)?)))
            .collect(),
    };
    let mut lines = vec![line("raw", |point| Some(point.value)), line("paired", |point| point.level)];
    lines.retain(|line| !line.points.is_empty());
    let steps = &series.findings.change_points;
    let borders: Vec<usize> =
        [0].into_iter().chain(steps.iter().map(|step| step.index)).chain([series.points.len()]).collect();
    let heights = steps.iter().take(1).map(|first| first.before).chain(steps.iter().map(|step| step.after));
    let levels =
        borders.windows(2).zip(heights).map(|(ends, height)| (ends[0] as f64, ends[1] as f64 - 1.0, height));
    // The paired line shows its own levels.
    let levels =
        if lines.len() == 1 && series.findings.drifts.is_empty() { levels.collect() } else { Vec::new() };
    let mark = |(index, point): (usize, &Point)| {
        let run_id = &point.entry().run.run_id;
        let on_line = point.level.unwrap_or(point.value);
        let (tone, height) = match series.findings.of_code().find(|change| change.index == index) {
            Some(change) => (
                if change.direction == Verdict::Slower { "bad" } else { "good" },
                if change.paired { on_line } else { point.value },
            ),
            None if series.findings.environment_changes.iter().any(|change| change.index == index) => {
                ("warn", point.value)
            }
            None if point.ratio.is_none()
                && point.measured.confirmation == Some(Verdict::Slower)
                && is_listed(run_id) =>
            {
                ("bad", on_line)
            }
            None => return None,
        };
        let commit = point.occasion.described.map(|one| {
            format!(", {}", words::commit(&one.commit.id, &one.commit.subject, &one.commit.author))
        });
        let title = format!(
            "{}: {}{}",
            text::day(point),
            words::figure(height, series.unit),
            commit.unwrap_or_default()
        );
        Some(Mark { at: (index as f64, height), tone, target: format!("run-{run_id}"), title })
    };
    let marks = series.points.iter().enumerate().filter_map(mark).collect();
    let day = |x: f64| match series.points.get(x as usize) {
        Some(point) if x >= 0.0 && x.fract() == 0.0 => point.occasion.day.strftime("%b %-d").to_string(),
        _ => String::new(),
    };
    Chart { levels, marks, ..Chart::of(lines) }
        .figure(series.metric.in_words(), &day, &|value| words::figure(value, series.unit))
}

fn listed(run @ (head, _): &Whole) -> Markup {
    html! {
        li id={ "run-" (head.run_id) } {
            (words::timestamp(head.started_ns).strftime("%F %H:%M")) " " (status_badge(head.status)) " "
            @if let Some(commit) = &head.commit { code { (format!("{commit:.10}")) } " " }
            @if let Some((_, told)) = event(run) { (told) }
            p.soft { code { "runproof inspect " (head.run_id) } }
        }
    }
}
