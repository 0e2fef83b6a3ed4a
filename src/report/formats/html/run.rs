//! One run's page: its outcome, then the answer to what was asked, then each benchmark and what it was measured on.

use journal::Severity;
use maud::{Markup, html};

use super::layout::{self, Banner, Tone, badge};
use super::{benchmarks, bisection, comparison, flame, scan, stopped};
use crate::public_names::Named;
use crate::report::circumstances;
use crate::report::formats::tables;
use crate::report::gate::LimitReport;
use crate::report::model::Report;
use crate::report::night::NightReport;
use crate::report::scan::Scan;
use crate::words;

/// Further alarms and reasons fold.
const MAX_IN_BANNER: usize = 3;

/// `history` is the address of the history page, if one lies beside this one.
pub fn html(report: &Report, history: Option<&str>) -> String {
    let word = report.outcome.title();
    let banner =
        Banner { tone: report.outcome.into(), word: &word, reason: report.reason(), next: &report.next };
    let subject =
        report.name.map_or(report.kind.name().into(), |name| format!("{} {name}", report.kind.name()));
    let context = html! {
        @if let Some(address) = history { a href=(address) { "History" } " · " }
        "runproof " (subject) " · " (report.started.strftime("%F %R")) " UTC"
    };
    let groups = benchmarks::Groups::of(report);
    let scans = Scan::all(report);
    let body = html! {
        (banner.with(&context, &causes(report)))
        @if stopped::is_stopped(report) { (stopped::section(report)) }
        @if let Some(search) = &report.bisection { (bisection::section(search)) } @else {
            @if report.night.is_none() { (scan::sections(report, &scans)) }
            (comparison::section(report, &scans, &groups))
        }
        @for explained in &report.explanations {
            // Where no function stands out, the graph shows noise.
            details.card open[!explained.whole.functions.is_empty()] {
                summary { b { "Where the time goes: " (explained.candidate) } }
                @for line in explained.lines() { p { (line) } }
                (flame::graph(explained.whole))
            }
        }
        @if !stopped::is_stopped(report) { (stopped::passed_over(report)) }
        // A night's answer is its comparisons, so its own figures come later.
        @if report.night.is_some() { (scan::sections(report, &scans)) }
        (gate(report))
        (figures(report))
        (caveats(report))
        (groups.section(report))
        (provenance(report))
    };
    layout::page(&banner, &format!("{subject} {}", report.run_id), &body)
}

/// What the headline has no room for: the commits and functions behind a regression, and how to get a verdict.
fn causes(report: &Report) -> Markup {
    let alarms = report.night.iter().flat_map(|night| &night.alarms).map(|alarm| {
        html! { p { b { (alarm.heading()) } @for line in alarm.details() { br; (line) } } }
    });
    let notes = circumstances::broken_limits(report)
        .into_iter()
        .chain(circumstances::exit_code_hint(report).map(Into::into));
    // After a failure, the reasons repeat it.
    let gate = report.gate.iter().filter(|_| !stopped::is_stopped(report));
    let reasons = gate.flat_map(|gate| &gate.reasons).map(|reason| {
        let is_told = report.headline.contains(reason.cause);
        html! { p { @if !is_told { (reason.cause) br; } b { "To fix: " } (reason.remedy) } }
    });
    let functions = report.explanations.iter().filter_map(|explained| {
        let line = explained.lines().into_iter().next().filter(|_| !explained.whole.functions.is_empty())?;
        Some(html! { p { b { (report.result(explained.pair.candidate).planned.title) } ", " (line) } })
    });
    let all: Vec<Markup> =
        alarms.chain(notes.map(|note| html! { p { (note) } })).chain(reasons).chain(functions).collect();
    let (first, rest) = all.split_at(all.len().min(MAX_IN_BANNER));
    html! {
        @for one in first { (one) }
        @if !rest.is_empty() { details { summary { (rest.len()) " more" } @for one in rest { (one) } } }
    }
}

/// What was accepted, what needed no comparison, the limits, and what could not be watched.
fn gate(report: &Report) -> Markup {
    let unproven =
        report.gate.iter().flat_map(|gate| gate.unproven).map(|what| format!("not proven: {what}"));
    let limits = report.gate.iter().flat_map(|gate| &gate.limits).map(LimitReport::sentence);
    let lines: Vec<String> =
        report.night.iter().flat_map(NightReport::sentences).chain(limits).chain(unproven).collect();
    html! { @if !lines.is_empty() { h2 { "The gate" } ul.card.tall { @for line in lines { li { (line) } } } } }
}

/// The tables of an observation and of a suite of phases.
fn figures(report: &Report) -> Markup {
    let iterations = tables::iteration_rows(report, str::to_owned);
    html! {
        @if report.details.is_observation {
            h2 { "Cases" }
            div.card { (layout::table(&tables::cases(report, str::to_owned))) p { (tables::drift(report).unwrap_or_default()) } }
        }
        @if !iterations.is_empty() { h2 { "Iterations" } div.card { (layout::table(&iterations)) } }
    }
}

/// Those that should change what the reader does. The others are part of the provenance.
fn caveats(report: &Report) -> Markup {
    let relevant: Vec<_> = report.caveats.iter().filter(|caveat| !caveat.is_background).collect();
    html! {
        @if !relevant.is_empty() {
            h2 { "Caveats" }
            ul.card.tall { @for caveat in relevant {
                li { @if caveat.severity == Severity::Warn { (badge(Tone::Warn, "warning")) " " } (caveat.message) }
            } }
        }
    }
}

fn provenance(report: &Report) -> Markup {
    let mut facts = vec![("run", report.run_id.to_owned())];
    facts.extend(circumstances::origin(report, report.details.run_folder.as_ref()));
    for side in report.sides.iter().filter(|side| !side.label.is_empty() && report.bisection.is_none()) {
        let dirty = if side.dirty { ", dirty" } else { "" };
        facts.extend(side.commit.map(|commit| ("side", format!("{}: {commit}{dirty}", side.label))));
    }
    facts.extend([("machine", report.details.machine.clone()), ("seed", report.seed.to_string())]);
    let notes: Vec<_> = report.caveats.iter().filter(|caveat| caveat.is_background).collect();
    html! {
        h2 { "Provenance" }
        div.card { (layout::facts(&facts)) }
        @if !notes.is_empty() {
            details.card {
                summary { (words::count(notes.len(), "note")) " on how it was measured" }
                ul.tall { @for note in notes { li { (note.message) } } }
            }
        }
        @if !stopped::is_stopped(report) { details.card { summary { "Timeline and cleanup" } (stopped::course(report)) } }
    }
}
