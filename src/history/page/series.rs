//! A row for each series, which opens to its chart, its changes and its points.

use std::collections::HashSet;
use std::fmt::Write;
use std::ptr;

use indexmap::IndexMap;
use journal::{Better, Verdict};
use maud::{Markup, html};
use rayon::prelude::*;

use super::links::Links;
use crate::history::changes::Change;
use crate::history::overview::Overview;
use crate::history::point::Occasion;
use crate::history::regressions::Loss;
use crate::history::series::{Point, Series};
use crate::history::text;
use crate::metrics::MetricId;
use crate::report::formats::html::axis::{self, Axis};
use crate::report::formats::html::chart::{self, Chart, Dot, Line};
use crate::report::formats::html::layout::{self, Tone, badge};
use crate::stats::summary::median;
use crate::words;

/// With more benchmarks, every row starts closed.
const MAX_OPEN: usize = 6;
const SPARKLINE_POINTS: usize = 40;
/// A chart's height stands for this part of the value at least, so that noise looks flat.
const MIN_SPAN: f64 = 0.1;

/// What points share, by its address. The script finds a point's commit and report by its position here.
type Occasions<'a> = IndexMap<usize, &'a Occasion<'a>>;

fn address<T>(item: &T) -> usize {
    ptr::from_ref(item).addr()
}

pub fn name(series: &Series) -> Markup {
    html! { (series.label) @if series.metric != MetricId::Wall { ": " (series.metric.in_words()) } }
}

pub fn section(all: &[Series], overview: &Overview, links: &Links) -> Markup {
    let points = all.iter().flat_map(|series| &series.points);
    let mut occasions: Occasions = points.map(|point| (address(point.occasion), point.occasion)).collect();
    occasions.sort_by(|_, one, _, other| one.day.cmp(&other.day));
    let regressed: HashSet<usize> =
        overview.open().flat_map(|one| &one.losses).map(|loss| address(loss.series)).collect();
    let firsts: Vec<&Series> = all.chunk_by(Series::is_beside).map(|metrics| &metrics[0]).collect();
    let names_suite = all.iter().any(|series| series.suite != all[0].suite);
    let row = |series: &Series| {
        let is_open = firsts.len() <= MAX_OPEN && firsts.iter().any(|first| ptr::eq(*first, series));
        let summary = summary(series, names_suite, regressed.contains(&address(series)));
        html! {
            details.item open[is_open] data-name={ (text::title(series)) " " (series.metric.in_words()) } data-worsening=[worsening(series)] {
                summary { (summary) }
                (details(series, &occasions, links))
            }
        }
    };
    let rows: Vec<Markup> = all.par_iter().map(row).collect();
    html! {
        section data-list {
            h2 { (all.len()) " series" }
            @if all.is_empty() { p.card { "No run that passed has measured that yet." } } @else {
                (layout::controls())
                div.card.items.series {
                    div.heading aria-hidden="true" { span { "Benchmark" } span { "Trend" } span.number { "Latest" } span.number title="All its changes together" { "Change" } }
                    div { @for row in rows { (row) } }
                }
            }
            template #occasions { @for occasion in occasions.values() {
                a href=(links.run(&occasion.entry.run.run_id)) { (described(occasion)) }
            } }
        }
    }
}

fn described(occasion: &Occasion) -> String {
    let commit = match (occasion.described, occasion.entry.commit) {
        (Some(one), _) => words::commit(&one.commit.id, &one.commit.subject, &one.commit.author),
        (None, commit) => format!("{:.10}", commit.unwrap_or_default()),
    };
    format!("{} UTC\n{commit}", occasion.day.strftime("%F %R")).trim_end().into()
}

/// What all its changes come to.
fn net_ratio(series: &Series) -> Option<f64> {
    series
        .findings
        .of_code()
        .filter(|change| !change.is_redefinition())
        .filter_map(|change| change.ratio)
        .reduce(|all, ratio| all * ratio)
}

fn worsening(series: &Series) -> Option<f64> {
    net_ratio(series).map(|ratio| if series.better == Better::Lower { ratio } else { ratio.recip() })
}

fn summary(series: &Series, names_suite: bool, is_regressed: bool) -> Markup {
    html! {
        span.name {
            @if let Some(suite) = series.suite.filter(|_| names_suite) { (suite) ": " }
            (series.label) @if series.dirty { " (dirty)" } " " span.soft { (series.metric.in_words()) }
            @if is_regressed { " " (badge(Tone::Bad, "regressed")) }
        }
        span.sparkline { (sparkline(series).unwrap_or_default()) }
        span.number { (series.latest().unwrap_or_default()) }
        span.number.change.bad[is_regressed] { @if let Some(ratio) = net_ratio(series) { (words::signed(ratio)) } @else { span.soft { "none" } } }
    }
}

fn time(point: &Point) -> f64 {
    point.occasion.day.as_millisecond() as f64 / 1e3
}

/// The series is in the order of git, and an old commit may have been measured late.
fn by_time<'a>(series: &'a Series) -> Vec<&'a Point<'a>> {
    let mut points: Vec<&Point> = series.points.iter().collect();
    points.sort_by_key(|point| point.occasion.day);
    points
}

fn raw(points: &[&Point]) -> Vec<(f64, f64)> {
    points.iter().map(|point| (time(point), point.value)).collect()
}

fn paired(points: &[&Point]) -> Vec<(f64, f64)> {
    points
        .iter()
        .filter(|point| !point.is_merged())
        .filter_map(|point| Some((time(point), point.level?)))
        .collect()
}

fn chart(series: &Series, lines: Vec<Line>, dots: Vec<Dot>) -> Option<Chart> {
    let all = || lines.iter().flat_map(|line| &line.points);
    let x = Axis::of_time(axis::extent(all().map(|point| point.0))?);
    let y = Axis::linear(axis::extent(all().map(|point| point.1))?, series.unit, MIN_SPAN);
    Some(Chart { x, y, lines, dots })
}

/// Of the paired line, where that covers most of the series.
fn sparkline(series: &Series) -> Option<Markup> {
    let points = by_time(series);
    let line =
        Some(paired(&points)).filter(|line| 2 * line.len() > points.len()).unwrap_or_else(|| raw(&points));
    let middle =
        |stretch: &[(f64, f64)]| (stretch[0].0, median(&stretch.iter().map(|one| one.1).collect::<Vec<_>>()));
    // The newest point stays as it is, since it may be the news.
    let (newest, earlier) = line.split_last()?;
    let points = earlier.chunks(line.len().div_ceil(SPARKLINE_POINTS)).map(middle).chain([*newest]).collect();
    let line = Line { name: String::new(), style: chart::style(0), points, has_dots: earlier.is_empty() };
    Some(chart(series, vec![line], Vec::new())?.lines())
}

fn mark(series: &Series, index: usize, is_paired: bool, tone: Tone, told: &str, links: &Links) -> Dot {
    let point = &series.points[index];
    Dot {
        at: (time(point), point.level.filter(|_| is_paired).unwrap_or(point.value)),
        style: tone.class().into(),
        title: format!("{told}\n{}", described(point.occasion)),
        range: None,
        link: Some(links.run(&point.entry().run.run_id)),
    }
}

/// Only the line on which it was found, with only this change marked.
pub fn chart_of_loss(loss: &Loss, links: &Links) -> Markup {
    let series = loss.series;
    let points = if loss.paired { paired(&by_time(series)) } else { raw(&by_time(series)) };
    let told = words::figure(loss.after, series.unit);
    let dot = mark(series, loss.end_index.unwrap_or(loss.index), loss.paired, Tone::Bad, &told, links);
    let chart = chart(series, vec![Line::new("", chart::style(0), points)], vec![dot]);
    let caption = layout::caption(series.metric, series.unit, series.better);
    html! { @if let Some(chart) = chart { div data-points-of=(links.anchor(series)) { (chart.figure(&caption, &html! {})) } } }
}

/// Each with its tone and its sentence, newest first.
fn changes<'a>(series: &'a Series) -> Vec<(&'a Change<'a>, Tone, String)> {
    let of_code = series.findings.of_code().map(|change| {
        let tone = if change.direction == Verdict::Slower { Tone::Bad } else { Tone::Good };
        (change, if change.is_redefinition() { Tone::Warn } else { tone }, text::change(series, change))
    });
    let around = series.findings.environment_changes.iter();
    let mut all: Vec<_> =
        of_code.chain(around.map(|one| (one, Tone::Warn, text::environment(series, one)))).collect();
    all.sort_by_key(|(change, ..)| std::cmp::Reverse(change.index));
    all
}

fn details(series: &Series, occasions: &Occasions, links: &Links) -> Markup {
    let points = by_time(series);
    let changes = changes(series);
    let marks = changes.iter().map(|(change, tone, told)| {
        mark(series, change.end_index.unwrap_or(change.index), change.paired, *tone, told, links)
    });
    // The script finds each point's place in the first line.
    let lines = match paired(&points) {
        line if line.is_empty() => vec![Line::new("", chart::style(0), raw(&points))],
        line => vec![
            Line::new("as measured", "faint".into(), raw(&points)),
            Line::new("code alone (paired)", chart::style(0), line),
        ],
    };
    let kinds = [(Tone::Bad, "worse"), (Tone::Good, "better"), (Tone::Warn, "not the code")];
    let keys = html! {
        @for (tone, word) in kinds.into_iter().filter(|(tone, _)| changes.iter().any(|one| one.1 == *tone)) {
            (chart::key(word, &html! { circle.dot.(tone) cx="17" cy="6" r="5" {} }))
        }
    };
    let anchor = links.anchor(series);
    let positions = points.iter().filter_map(|point| occasions.get_index_of(&address(point.occasion)));
    html! {
        div.body id=(anchor) data-occasions=(ranges(&positions.collect::<Vec<_>>())) {
            @if let Some(chart) = chart(series, lines, marks.collect()) {
                div data-points-of=(anchor) { (chart.figure(&layout::caption(series.metric, series.unit, series.better), &keys)) }
            }
            @if !changes.is_empty() {
                details {
                    summary { (words::count(changes.len(), "change")) }
                    ul { @for (change, tone, told) in &changes { li.marked.(tone) { (told) " · " a href=(links.run(change.run_id)) { "the run" } } } }
                }
            }
            details { summary { (text::extent(series)) } pre.values { (values(series, &points)) } }
            a href={ "#" (anchor) } { "Link to this chart" }
        }
    }
}

/// As in "0-40 42-364".
fn ranges(numbers: &[usize]) -> String {
    let runs = numbers.chunk_by(|one, next| one + 1 == *next);
    runs.map(|run| format!("{}-{}", run[0], run[run.len() - 1])).collect::<Vec<_>>().join(" ")
}

/// Newest first. It is plain text, since a browser opens a year of a thousand tables too slowly.
fn values(series: &Series, points: &[&Point]) -> String {
    let day = |point: &Point| point.occasion.day.as_second() / 86_400;
    let pattern = if points.windows(2).any(|two| day(two[0]) == day(two[1])) { "%F %R" } else { "%F" };
    let figure = |value: f64| words::inert(&words::figure(value, series.unit));
    let mut text = String::new();
    for point in points.iter().rev() {
        let commit = words::inert(&format!("{:.10}", point.entry().commit.unwrap_or("—")));
        let remark = match point.level {
            _ if point.is_merged() => " (on a branch)".into(),
            Some(level) => format!(" (paired {})", figure(level)),
            None => String::new(),
        };
        let _ = writeln!(
            text,
            "{}\t{commit}\t{}{remark}",
            point.occasion.day.strftime(pattern),
            figure(point.value)
        );
    }
    text
}
