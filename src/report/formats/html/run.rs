//! One run's page: verdicts first, then each benchmark, then what it was measured on.

use indexmap::IndexMap;
use journal::{Bytes, GateOutcome, Severity, Tick, Verdict};
use maud::{Markup, html};

use super::chart::{Chart, Line};
use super::layout::{badge, page, status_badge};
use crate::metrics::MetricId;
use crate::public_names::Named;
use crate::report::comparisons::ComparisonResult;
use crate::report::failure::FailureReport;
use crate::report::formats::tables;
use crate::report::gate::GateReport;
use crate::report::model::Report;
use crate::report::results::{BenchmarkResult, ResultStatus};
use crate::stats::summary;
use crate::words;

/// Beyond so many benchmarks, the rest show their figures alone.
const MAX_CHARTED: usize = 100;

fn time(nanos: f64) -> String {
    words::figure(nanos.max(0.0), "ns")
}

fn whole(value: f64) -> String {
    if value.fract() == 0.0 { format!("{value}") } else { String::new() }
}

pub fn html(report: &Report) -> String {
    let title = report.name.unwrap_or("Benchmarks");
    let mut news: Vec<&ComparisonResult> = report.comparisons.iter().filter(|one| one.is_news).collect();
    news.sort_by_key(|one| (!one.is_regression, one.verdict == Verdict::Same));
    let body = html! {
        h1 { (title) }
        p { (status_badge(report.status)) " " span.soft { (report.started.strftime("%F %T")) " UTC · cleanup " (report.cleanup) } }
        @if let Some(result) = &report.gate { (gate(result)) }
        @if let Some(night) = &report.night {
            @for alarm in &night.alarms { div.card.bad { b { (alarm.heading()) } @for line in alarm.details() { p { (line) } } } }
            @for sentence in night.sentences() { p { (sentence) } }
        }
        @if !news.is_empty() || report.bisection.is_some() { h2 { "Verdicts" } }
        @if let Some(commit) = report.bisection.as_ref().and_then(|bisection| bisection.first_bad) {
            div.card.bad { "The first slow commit is " code { (commit) } }
        }
        @for one in news { (verdict(one)) }
        @for explained in &report.explanations {
            section.card {
                h3 { "Where the time goes: " (explained.candidate) }
                @for line in explained.lines() { p { (line) } }
                (super::flame::graph(explained.whole))
            }
        }
        (troubles(report))
        @for snapshot in &report.snapshots {
            div.card.bad {
                (snapshot.heading())
                @for (thread, calls) in snapshot.threads() {
                    p { b { (thread) } }
                    @if !calls.is_empty() { pre { (calls.join("\n")) } }
                }
            }
        }
        h2 { "Benchmarks" }
        (curves(report))
        @for (position, result) in report.results.iter().enumerate() { (benchmark(result, position < MAX_CHARTED)) }
        h2 { "Caveats" }
        ul.card {
            @for caveat in &report.caveats {
                li { @if caveat.severity == Severity::Warn { (badge("warn", "warning")) " " } (caveat.message) }
            }
        }
        h2 { "Provenance" }
        (provenance(report))
    };
    page(&format!("{title}: {}", report.run_id), &body)
}

fn gate(gate: &GateReport) -> Markup {
    let tone = match gate.outcome {
        GateOutcome::Passed => "good",
        GateOutcome::Regressed => "bad",
        GateOutcome::Undecided => "warn",
    };
    html! {
        div.card.(tone) {
            (badge(tone, &format!("gate {}", gate.outcome.name()))) " " (gate.meaning())
            @for reason in &gate.reasons { p { (reason.sentence()) } }
            @for what in gate.unproven { p.soft { "Not proven: " (what) } }
        }
    }
}

fn verdict(one: &ComparisonResult) -> Markup {
    let tone = match one.verdict {
        Verdict::Slower => "bad",
        Verdict::Faster => "good",
        Verdict::Same => "plain",
        Verdict::Inconclusive => "warn",
    };
    html! {
        div.card.(tone) {
            (badge(tone, one.word())) " " (one.sentence)
            p.soft { "against " (one.baseline) ", in " (words::count(one.rounds as usize, "round")) @if !one.paired { ", unpaired" } }
        }
    }
}

fn failure(benchmark: Option<&str>, failure: &FailureReport) -> Markup {
    html! {
        div.card.bad {
            @if let Some(label) = benchmark { b { (label) } ": " }
            (failure.message)
            @if let Some(usage) = failure.usage() { p { (usage) } }
            @if !failure.output_tail.is_empty() { pre { (failure.output_tail) } }
        }
    }
}

fn troubles(report: &Report) -> Markup {
    html! {
        @if report.stop_reason.is_some() || report.all_failures().next().is_some() { h2 { "What went wrong" } }
        @if let Some(reason) = &report.stop_reason {
            div.card.bad {
                "The run stopped because " (reason) "."
                @if !report.in_flight.is_empty() { p { "In flight: " (report.in_flight.join(", ")) } }
                @for owed in &report.owed_hooks { p { "This hook never ran, and is owed: " code { (owed.command) } } }
                @for one in &report.survivors { p { (one.sentence()) } }
                @if report.status.is_resumable() { pre { "runproof resume " (report.run_id) } }
            }
        }
        @for (benchmark, one) in report.all_failures() { (failure(benchmark, one)) }
    }
}

fn benchmark(result: &BenchmarkResult, with_charts: bool) -> Markup {
    let custom = result.samples.figures().iter().map(|figure| MetricId::of(&figure.name));
    let shown = [MetricId::Wall, MetricId::Cpu, MetricId::PeakMemory]
        .into_iter()
        .chain(custom)
        .filter_map(|metric| Some((metric, result.summary.as_ref()?.get(&metric)?)));
    let operations = tables::rows(result, str::to_owned);
    html! {
        section.card {
            h3 { (result.label) " " @if result.status != ResultStatus::ChecksPassed { (badge("warn", &result.status.name().replace('_', " "))) } }
            p.soft { @if result.label != result.command.to_string() { code { (result.command) } " · " } (words::count(result.samples.all.len(), "sample")) }
            div.figures {
                @for (metric, one) in shown {
                    div { span.soft { (metric.in_words()) } b { (words::figure(one.figures.median, one.unit)) } }
                }
            }
            @if with_charts && result.summary.is_some() { div.charts { (charts(result)) } }
            @if !operations.is_empty() {
                div.scroll { table { @for row in &operations { tr { @for cell in row { td { (cell) } } } } } }
            }
        }
    }
}

fn charts(result: &BenchmarkResult) -> Markup {
    let walls = result.samples.walls();
    let sorted = summary::sorted(&walls);
    let low = sorted[0];
    let high = sorted[sorted.len() - 1 - sorted.len() / 100];
    let bins = (walls.len() / 2).clamp(8, 40);
    let width = ((high - low) / bins as f64).max(1.0);
    let bar = |(bin, count): (usize, usize)| {
        (low + (bin as f64 + 0.08) * width, low + (bin as f64 + 0.92) * width, count as f64)
    };
    let bars = summary::histogram(&walls, (low, high), bins)
        .into_iter()
        .enumerate()
        .filter(|(_, count)| *count > 0)
        .map(bar)
        .collect();
    let line = |points| vec![Line { name: String::new(), points }];
    let in_order = line((1..).map(f64::from).zip(walls.iter().copied()).collect());
    // The sample in the middle stands for all.
    let ticks = result
        .samples
        .all
        .iter()
        .find(|sample| sample.wall.as_f64().total_cmp(&sorted[sorted.len() / 2]).is_eq())
        .map_or(&[][..], |sample| &sample.timeline);
    let over_time = |points: Vec<(f64, f64)>| Chart { from_zero: true, ..Chart::of(line(points)) };
    let read = |figure: fn(&Tick) -> Option<u64>| {
        ticks.iter().filter_map(|tick| Some((tick.at.as_f64(), figure(tick)? as f64))).collect::<Vec<_>>()
    };
    let size = |bytes: f64| words::size(Bytes(bytes as u64));
    let io = [("read", read(|tick| Some(tick.read?.0))), ("written", read(|tick| Some(tick.written?.0)))]
        .map(|(name, points)| Line { name: name.into(), points });
    html! {
        @if walls.len() > 1 {
            (Chart { bars, ..Chart::default() }.figure("Distribution of wall time", &time, &whole))
            (Chart::of(in_order).figure("Samples in order", &whole, &time))
        }
        @if ticks.len() > 2 {
            (over_time(read(|tick| Some(tick.memory.0))).figure("Memory during the median sample", &time, &size))
            (over_time(read(|tick| Some(tick.cpu.0))).figure("CPU time so far", &time, &time))
            (Chart { from_zero: true, ..Chart::of(io.into()) }.figure("I/O so far", &time, &size))
        }
    }
}

/// For each numeric parameter, the median wall time over its values: a line for each choice of the others.
fn curves(report: &Report) -> Markup {
    type Curves = IndexMap<String, Vec<(f64, f64)>>;
    let mut charts: IndexMap<&str, Curves> = IndexMap::new();
    for result in &report.results {
        let parameters = &result.planned.parameters;
        let wall = result.summary.as_ref().map(|all| all[&MetricId::Wall].figures.median);
        for (name, value) in parameters {
            let Some(point) =
                value.to_string().parse::<f64>().ok().filter(|value| value.is_finite()).zip(wall)
            else {
                continue;
            };
            let others = parameters
                .iter()
                .filter(|(other, _)| other != name)
                .map(|(other, value)| format!("{other}={value}"));
            let words = [result.planned.name_template.clone(), result.side.into()]
                .into_iter()
                .chain(others)
                .filter(|word| !word.is_empty());
            charts
                .entry(name)
                .or_default()
                .entry(words.collect::<Vec<_>>().join(" "))
                .or_default()
                .push(point);
        }
    }
    let chart = |(parameter, lines): (&str, Curves)| {
        let mut lines: Vec<Line> = lines
            .into_iter()
            .filter(|(_, points)| points.len() > 1)
            .take(8)
            .map(|(name, points)| Line { name, points })
            .collect();
        lines.iter_mut().for_each(|line| line.points.sort_by(|one, other| one.0.total_cmp(&other.0)));
        Chart { from_zero: true, ..Chart::of(lines) }.figure(
            &format!("Wall time over {parameter}"),
            &words::number,
            &time,
        )
    };
    let figures: Vec<Markup> = charts.into_iter().map(chart).filter(|figure| !figure.0.is_empty()).collect();
    html! { @if !figures.is_empty() { div.card.charts { @for figure in figures { (figure) } } } }
}

fn provenance(report: &Report) -> Markup {
    let host = &report.host;
    html! {
        dl.card {
            dt { "Run" } dd { code { (report.run_id) } }
            dt { "Asked" } dd { code { (report.invocation) } }
            @for side in &report.sides {
                @if let Some(commit) = side.commit { dt { "Source" } dd { (side.label) " " code { (commit) } @if side.dirty { " " (badge("warn", "dirty")) } } }
            }
            dt { "Host" } dd { (host.name) ", " (report.details.machine) ", Linux " (host.kernel) }
            dt { "Cleanup" } dd { (report.cleanup) @if let Some(grounds) = report.cleanup_grounds { ": " (grounds) } }
            dt { "Seed" } dd { (report.seed) }
        }
    }
}
