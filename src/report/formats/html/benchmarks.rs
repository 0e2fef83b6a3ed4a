//! Each benchmark's figures and samples. Those that were compared stand together, on one scale.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use journal::{BenchmarkId, Sample, SideRole, Tick, Verdict};
use maud::{Markup, html};

use super::axis::{self, Axis};
use super::chart::{self, Chart, Line};
use super::layout::{self, Tone, badge};
use super::strip::{Row, Rows, Shape};
use crate::metrics::{self, MetricId};
use crate::public_names::Named;
use crate::report::comparisons::ComparisonResult;
use crate::report::formats::tables;
use crate::report::model::Report;
use crate::report::results::{BenchmarkResult, ResultStatus};
use crate::report::samples::MetricSummary;
use crate::stats::summary;
use crate::words;

/// The most candidates that stand beside one baseline. Further ones have it again.
const MAX_CANDIDATES: usize = 5;
/// With more groups, only so many start open, and only if they have regressed.
const MAX_OPEN: usize = 3;
/// Beyond so many groups, only their distributions are drawn.
const MAX_CHARTED: usize = 100;
/// Of one group's metrics, so many get a distribution, and any more only if they have changed.
const MAX_METRICS: usize = 20;

pub struct Groups {
    /// Each with its baseline first. Regressions come first, and then the other comparisons.
    all: Vec<Vec<BenchmarkId>>,
    positions: HashMap<BenchmarkId, usize>,
}

impl Groups {
    pub fn of(report: &Report) -> Self {
        let mut candidates: IndexMap<BenchmarkId, Vec<BenchmarkId>> = IndexMap::new();
        for result in report.results.iter().filter(|result| result.status != ResultStatus::NotRun) {
            match report.comparisons_of(result).first() {
                Some(one) => candidates.entry(one.pair.baseline).or_default().push(result.id),
                // A night's search for a commit shows in its alarm.
                None if result.role == SideRole::Added && result.failures.is_empty() => {}
                None => drop(candidates.entry(result.id).or_default()),
            }
        }
        let mut all = Vec::new();
        for (baseline, candidates) in candidates {
            let chunks = candidates.chunks(MAX_CANDIDATES).chain(candidates.is_empty().then_some(&[][..]));
            all.extend(chunks.map(|chunk| [&[baseline], chunk].concat()));
        }
        all.sort_by_key(|ids| (!has_regressed(report, ids), ids.len() == 1));
        let members =
            all.iter().enumerate().flat_map(|(position, ids)| ids.iter().map(move |&id| (id, position)));
        Self { positions: members.collect(), all }
    }

    pub fn anchor(&self, id: BenchmarkId) -> String {
        format!("benchmark-{}", self.positions.get(&id).map_or(0, |position| position + 1))
    }

    pub fn section(&self, report: &Report) -> Markup {
        html! {
            @if !self.all.is_empty() {
                h2 { "Samples" }
                div.card.items {
                    @for (position, ids) in self.all.iter().enumerate() {
                        @let results: Vec<&BenchmarkResult> = ids.iter().map(|&id| report.result(id)).collect();
                        details.item open[self.all.len() <= MAX_OPEN || (position < MAX_OPEN && has_regressed(report, ids))] {
                            summary { (heading(&results)) }
                            div.body id={ "benchmark-" (position + 1) } { (group(report, &results, position < MAX_CHARTED)) }
                        }
                    }
                }
            }
        }
    }
}

fn has_regressed(report: &Report, ids: &[BenchmarkId]) -> bool {
    ids[1..].iter().flat_map(|&id| report.comparisons_of(report.result(id))).any(|one| one.is_regression)
}

fn heading(results: &[&BenchmarkResult]) -> Markup {
    let titles: IndexSet<&String> = results.iter().map(|result| &result.planned.title).collect();
    let sides: IndexSet<&str> =
        results.iter().map(|result| result.side).filter(|side| !side.is_empty()).collect();
    let troubles: IndexSet<&str> = results
        .iter()
        .filter(|one| one.status != ResultStatus::ChecksPassed)
        .map(|one| one.status.name())
        .collect();
    html! {
        b { (words::list(titles, "and")) } " " span.soft { (words::list(sides, "and")) }
        @for trouble in troubles { " " (badge(Tone::Warn, &trouble.replace('_', " "))) }
    }
}

/// Within its group: by its side if that tells it apart.
fn name<'r>(result: &'r BenchmarkResult, results: &[&BenchmarkResult]) -> &'r str {
    let is_enough =
        !result.side.is_empty() && results.iter().all(|other| other.planned.title == result.planned.title);
    if is_enough { result.side } else { &result.label }
}

fn group(report: &Report, results: &[&BenchmarkResult], with_charts: bool) -> Markup {
    let reported =
        results.iter().flat_map(|result| result.samples.figures()).map(|figure| MetricId::of(&figure.name));
    let all: IndexSet<MetricId> = MetricId::JUDGED.into_iter().chain(reported).collect();
    let mut news: Vec<_> =
        results[1..].iter().flat_map(|one| report.comparisons_of(one)).filter(|one| one.is_news).collect();
    news.sort_by(|one, other| other.worsening.total_cmp(&one.worsening));
    let is_drawn = |(position, one): &(usize, &&ComparisonResult)| {
        *position < MAX_METRICS || one.verdict != Verdict::Same
    };
    let mut drawn: IndexSet<MetricId> =
        news.iter().enumerate().filter(is_drawn).map(|(_, one)| one.metric).collect();
    drawn.extend(drawn.is_empty().then_some(MetricId::Wall));
    let commands: IndexSet<String> = results
        .iter()
        .map(|result| result.command.to_string())
        .filter(|command| results.iter().all(|result| result.planned.title != *command))
        .collect();
    html! {
        @for command in commands { p.soft { code { (command) } } }
        div.charts {
            (duets(report, results).unwrap_or_default())
            @for &metric in &drawn { (distribution(results, metric).unwrap_or_default()) }
            @if with_charts { (in_order(results, drawn[0]).unwrap_or_default()) (over_time(results)) }
        }
        div.tall { (layout::table(&medians(results, &all))) }
        @for result in results { (layout::table(&tables::rows(result, str::to_owned))) }
    }
}

fn medians(results: &[&BenchmarkResult], all: &IndexSet<MetricId>) -> Vec<Vec<String>> {
    let row = |name: &str, cell: &dyn Fn(&BenchmarkResult) -> Option<String>| {
        let cells: Vec<Option<String>> = results.iter().map(|result| cell(result)).collect();
        let is_known = cells.iter().any(Option::is_some);
        is_known.then(|| {
            [name.into()]
                .into_iter()
                .chain(cells.into_iter().map(|cell| cell.unwrap_or("—".into())))
                .collect()
        })
    };
    let median = |&metric: &MetricId| {
        row(metric.in_words(), &|result| {
            let one = result.summary.as_ref()?.get(&metric)?;
            let [median, min, max] = [one.figures.median, one.figures.min, one.figures.max]
                .map(|value| words::figure(value, one.unit));
            Some(if min == max { median } else { format!("{median} ({min} to {max})") })
        })
    };
    let count = |result: &BenchmarkResult| {
        let planned = result.planned.repetitions.filter(|_| result.status != ResultStatus::ChecksPassed);
        Some(
            result.samples.all.len().to_string()
                + &planned.map(|all| format!(" of {all}")).unwrap_or_default(),
        )
    };
    let exits = |result: &BenchmarkResult| {
        let counts = result.exit_codes.iter().map(|(code, count)| format!("{count} × exit code {code}"));
        result.exit_codes.keys().any(|&code| code != 0).then(|| words::list(counts, "and"))
    };
    let first = [
        row("median (range)", &|result| Some(name(result, results).into())),
        row("samples", &count),
        row("exits", &exits),
    ];
    first.into_iter().chain(all.iter().map(median)).flatten().collect()
}

/// A metric's unit and direction, and each benchmark's values of it.
fn values<'r>(
    results: &[&'r BenchmarkResult],
    metric: MetricId<'r>,
) -> Option<(&'r MetricSummary<'r>, Vec<Vec<f64>>)> {
    let described = results.iter().find_map(|result| result.summary.as_ref()?.get(&metric))?;
    Some((described, results.iter().map(|result| metrics::values(result.samples.all, metric)).collect()))
}

fn distribution(results: &[&BenchmarkResult], metric: MetricId) -> Option<Markup> {
    let (&MetricSummary { unit, better, .. }, all) = values(results, metric)?;
    histograms(results, all, unit, &format!("Distribution of {}", layout::caption(metric, unit, better)))
}

/// The times that the verdict rests on, where that is not the samples.
fn duets(report: &Report, results: &[&BenchmarkResult]) -> Option<Markup> {
    let [_, candidate] = results else { return None };
    let compared = report.comparisons_of(candidate).iter().find(|one| !one.duets_ns.is_empty())?;
    let (base, head) = compared.duets_ns.iter().copied().unzip();
    let caption = format!("Each side's own time in {}", words::count(compared.duets_ns.len(), "duet"));
    histograms(results, vec![base, head], "ns", &caption)
}

fn histograms(results: &[&BenchmarkResult], all: Vec<Vec<f64>>, unit: &str, caption: &str) -> Option<Markup> {
    // The slowest hundredth would squeeze all the rest into one bar, so it is counted in the last.
    let ends = all.iter().filter(|values| !values.is_empty()).flat_map(|values| {
        let sorted = summary::sorted(values);
        [sorted[0], sorted[sorted.len() - 1 - sorted.len() / 100]]
    });
    let axis = Axis::linear(axis::extent(ends)?, unit, 0.02);
    let row = |(position, (result, values)): (usize, (&&BenchmarkResult, Vec<f64>))| Row {
        label: if results.len() > 1 { name(result, results).into() } else { "median".into() },
        figure: if values.is_empty() { "—".into() } else { words::figure(summary::median(&values), unit) },
        style: chart::style(position),
        shape: if values.is_empty() { Shape::Nothing } else { Shape::Histogram(values) },
    };
    let rows = results.iter().zip(all).enumerate().map(row).collect();
    Some(Rows { axis, groups: vec![(String::new(), rows)] }.figure(caption))
}

fn lines(results: &[&BenchmarkResult], all: impl Iterator<Item = Vec<(f64, f64)>>) -> Vec<Line> {
    let line = |(position, (result, points)): (usize, (&&BenchmarkResult, Vec<_>))| {
        let name = if results.len() > 1 { name(result, results) } else { "" };
        (!points.is_empty()).then(|| Line::new(name, chart::style(position), chart::thinned(&points)))
    };
    results.iter().zip(all).enumerate().filter_map(line).collect()
}

fn in_order(results: &[&BenchmarkResult], metric: MetricId) -> Option<Markup> {
    let (&MetricSummary { unit, .. }, all) = values(results, metric)?;
    let x = Axis::counting(all.iter().map(Vec::len).max().filter(|&count| count > 1)?);
    let y = Axis::linear(axis::extent(all.iter().flatten().copied())?, unit, 0.1);
    let lines = lines(results, all.into_iter().map(|values| (1..).map(f64::from).zip(values).collect()));
    let caption = format!("Samples in order: {}", layout::quantity(metric, unit));
    Some(Chart { x, y, lines, dots: Vec::new() }.figure(&caption, &html! {}))
}

/// The sample in the middle stands for all.
fn over_time(results: &[&BenchmarkResult]) -> Markup {
    let middle = |result: &&BenchmarkResult<'_>| {
        let mut samples: Vec<&Sample> = result.samples.all.iter().collect();
        samples.sort_by_key(|sample| sample.wall);
        samples.get(samples.len() / 2).map(|sample| sample.timeline.clone()).filter(|ticks| ticks.len() > 2)
    };
    let timelines: Vec<_> = results.iter().map(middle).collect();
    let chart = |caption: &str, unit: &str, figure: fn(&Tick) -> Option<u64>| {
        let point = |tick: &Tick| Some((tick.at.as_f64(), figure(tick)? as f64));
        let lines =
            lines(results, timelines.iter().map(|ticks| ticks.iter().flatten().filter_map(point).collect()));
        let all = || lines.iter().flat_map(|line| &line.points);
        let x = Axis::from_zero(axis::extent(all().map(|point| point.0))?, "ns");
        let y =
            Axis::from_zero(axis::extent(all().map(|point| point.1)).filter(|extent| extent.1 > 0.0)?, unit);
        Some(Chart { x, y, lines, dots: Vec::new() }.figure(caption, &html! {}))
    };
    let all = [
        chart("Memory during the median sample", "bytes", |tick| Some(tick.memory.0)),
        chart("CPU time so far", "ns", |tick| Some(tick.cpu.0)),
        chart("Read so far", "bytes", |tick| Some(tick.read?.0)),
        chart("Written so far", "bytes", |tick| Some(tick.written?.0)),
    ];
    html! { @for figure in all.into_iter().flatten() { (figure) } }
}
