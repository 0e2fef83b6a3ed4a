//! The page for the morning after: what changed, at which commit, and whether to believe it.

use std::collections::HashSet;

use journal::{Status, Verdict};
use maud::{Markup, html};

use super::index::Whole;
use super::series::{History, Series};
use super::text;
use crate::report::formats::html::chart::{Chart, Line, Mark};
use crate::report::formats::html::layout::{badge, page, status_badge};

use crate::words;

const NIGHTS_SHOWN: usize = 90;
const MAX_EVENTS: usize = 100;

/// The tone and the words for a run in which something happened.
fn event((head, measured): &Whole) -> Option<(&'static str, String)> {
    let with = |verdict| {
        Some(words::list(
            measured.iter().filter(|one| one.confirmation == Some(verdict)).map(|one| &one.title),
            "and",
        ))
        .filter(|names| !names.is_empty())
    };
    let cleared = || with(Verdict::Same).or_else(|| with(Verdict::Faster));
    (head.status != Status::ChecksPassed)
        .then(|| ("plain", "its figures are left out of the history".into()))
        .or_else(|| {
            with(Verdict::Slower).map(|names| {
                ("bad", format!("a regression of {names} was confirmed against the last good commit"))
            })
        })
        .or_else(|| {
            with(Verdict::Inconclusive).map(|names| {
                ("warn", format!("{names} looked worse, and could be neither confirmed nor cleared"))
            })
        })
        .or_else(|| {
            cleared().map(|names| {
                ("warn", format!("a noisy night: {names} looked worse, and a paired comparison cleared it"))
            })
        })
}

pub fn html(history: &History, all: &[Series]) -> String {
    let changed: HashSet<&str> =
        all.iter().flat_map(|series| &series.change_points).map(|change| change.run_id).collect();
    let eventful: HashSet<&str> = history
        .runs
        .iter()
        .rev()
        .filter(|run| event(run).is_some())
        .take(MAX_EVENTS)
        .map(|run| run.0.run_id.as_str())
        .collect();
    let is_listed = |id: &str| {
        changed.contains(id)
            || eventful.contains(id)
            || history.runs.last().is_some_and(|run| run.0.run_id == id)
    };
    let has_news = |series: &&Series| !series.change_points.is_empty() || series.suspect.is_some();
    let body = html! {
        h1 { "History" }
        p.soft { (words::count(history.runs.len(), "run")) ", " (all.len()) " series" }
        div.nights {
            @for run in &history.runs[history.runs.len().saturating_sub(NIGHTS_SHOWN)..] {
                @let (tone, told) = event(run).unwrap_or(("good", "passed".into()));
                @let title = format!("{}: {told}", words::timestamp(run.0.started_ns).strftime("%F"));
                @if is_listed(&run.0.run_id) { a.(tone) href={ "#run-" (run.0.run_id) } title=(title) {} } @else { span.(tone) title=(title) {} }
            }
        }
        h2 { "What changed" }
        @if !all.iter().any(|series| has_news(&series)) { div.card.good { "No series has a change point or a suspect." } }
        @for series in all.iter().filter(has_news) { (changes(series)) }
        h2 { "Series" }
        @for metrics in all.chunk_by(Series::is_beside) {
            section.card {
                h3 { (text::title(&metrics[0])) }
                p.soft { (words::count(metrics[0].points.len(), "run")) " on " (metrics[0].machine) }
                div.charts { @for series in metrics { (chart(series, &is_listed)) } }
            }
        }
        h2 { "Runs of note" }
        ul.card { @for run in history.runs.iter().rev().filter(|run| is_listed(&run.0.run_id)) { (listed(run)) } }
    };
    page("runproof history", &body)
}

fn changes(series: &Series) -> Markup {
    let heading = html! { b { (text::title(series)) } ", " (series.metric.in_words()) };
    html! {
        @if let Some(suspect) = text::suspect(series) { div.card.warn { (badge("warn", "newest")) " " (heading) p { (suspect) } } }
        @for change in series.change_points.iter().rev() {
            @let (tone, word) = match (change.direction, change.acknowledged) {
                (_, Some(_)) => ("plain", "acknowledged"),
                (Verdict::Slower, _) => ("bad", "worse"),
                _ => ("good", "better"),
            };
            div.card.(tone) {
                (badge(tone, word)) " " (heading)
                p { (text::change(series, change)) " · " a href={ "#run-" (change.run_id) } { "the run" } }
                @if let Some(command) = &change.bisect { pre { (command) } }
            }
        }
    }
}

fn chart(series: &Series, is_listed: &dyn Fn(&str) -> bool) -> Markup {
    let points: Vec<(f64, f64)> = (0..).map(f64::from).zip(series.values()).collect();
    let starts = [0].into_iter().chain(series.change_points.iter().map(|change| change.index));
    let ends = series.change_points.iter().map(|change| change.index).chain([points.len()]);
    let heights = series
        .change_points
        .iter()
        .take(1)
        .map(|first| first.before)
        .chain(series.change_points.iter().map(|change| change.after));
    let levels = starts
        .zip(ends)
        .zip(heights)
        .map(|((start, end), height)| (start as f64, (end - 1) as f64, height))
        .collect();
    let mark = |(index, point): (usize, &crate::history::series::Point)| {
        let tone = match series.change_points.iter().find(|change| change.index == index) {
            Some(change) if change.direction == Verdict::Slower => "bad",
            Some(_) => "good",
            None if point.confirmation == Some(Verdict::Slower) => "bad",
            None if point.confirmation.is_some() && is_listed(point.run_id) => "warn",
            None => return None,
        };
        let title = format!("{}: {}", text::day(point), words::figure(point.value, series.unit));
        Some(Mark { at: points[index], tone, target: format!("run-{}", point.run_id), title })
    };
    let marks = series.points.iter().enumerate().filter_map(mark).collect();
    let day = |x: f64| match series.points.get(x as usize) {
        Some(point) if x >= 0.0 && x.fract() == 0.0 => point.time.strftime("%b %-d").to_string(),
        _ => String::new(),
    };
    let chart =
        Chart { levels, marks, ..Chart::of(vec![Line { name: String::new(), points: points.clone() }]) };
    chart.figure(series.metric.in_words(), &day, &|value| words::figure(value, series.unit))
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
