//! What `inspect` tells of a run that did not come to a good end.

use maud::{Markup, html};

use super::layout;
use crate::public_names::Named;
use crate::report::circumstances;
use crate::report::failure::FailureReport;
use crate::report::model::Report;
use crate::report::outcome::Outcome;
use crate::report::results::ResultStatus;
use crate::words;

pub fn is_stopped(report: &Report) -> bool {
    !matches!(report.outcome, Outcome::Passed | Outcome::Regressed | Outcome::Undecided)
}

pub fn section(report: &Report) -> Markup {
    let log = report.details.run_folder.as_ref().and_then(|folder| circumstances::log_tail(report, folder));
    html! {
        h2 { "What happened" }
        div.tall { (failures(report)) }
        @for one in &report.survivors { p.card.bad { (one.sentence()) } }
        @for owed in &report.owed_hooks {
            p.card.warn { "The " (owed.hook.name()) " hook " code { (owed.command) } " never ran, and is owed." }
        }
        div.card {
            (course(report))
            @if let Some((name, tail)) = log { h4 { "End of " (name) } pre { (tail) } }
        }
    }
}

/// The failures that did not fail the run, as of the commits that a bisection has skipped.
pub fn passed_over(report: &Report) -> Markup {
    let count = report.all_failures().count();
    html! { @if count > 0 { details.more { summary { (words::count(count, "failure")) " along the way" } (failures(report)) } } }
}

fn failures(report: &Report) -> Markup {
    html! {
        @for (benchmark, one) in report.all_failures() { (failure(report, benchmark, one)) }
        @for snapshot in &report.snapshots {
            div.card.bad {
                (snapshot.heading())
                @for (thread, calls) in snapshot.threads() {
                    p { b { (thread) } }
                    @if !calls.is_empty() { pre { (calls.join("\n")) } }
                }
            }
        }
    }
}

/// How far it came, how it ended, and its timeline.
pub fn course(report: &Report) -> Markup {
    let mut facts = vec![("status", report.status.name().to_owned())];
    facts.extend(circumstances::ending(report));
    facts.extend(report.details.run_folder.iter().flat_map(|folder| circumstances::remains(report, folder)));
    let waiting = report.results.iter().filter(|result| result.status == ResultStatus::NotRun).count();
    facts.extend((waiting > 0).then(|| ("not started", words::count(waiting, "benchmark"))));
    html! {
        div.charts {
            (layout::facts(&facts))
            div.timeline { table {
                tr { th { "Time (UTC)" } th { "Phase" } th.number { "Lasted" } }
                @for moment in circumstances::timeline(report) {
                    tr {
                        td { (moment.at.strftime("%F %T")) }
                        td.change.bad[moment.is_death] { (moment.name) }
                        td.number { (moment.lasted.map(words::time).unwrap_or_default()) }
                    }
                }
            } }
        }
    }
}

fn failure(report: &Report, benchmark: Option<&str>, failure: &FailureReport) -> Markup {
    let log = report.details.run_folder.as_ref().zip(failure.log.as_ref());
    let log = log.map(|(folder, log)| folder.path().join(log.as_path())).filter(|log| log.exists());
    html! {
        div.card.bad {
            @if let Some(label) = benchmark { b { (label) } ": " }
            (failure.message)
            @if let Some(usage) = failure.usage() { p { (usage) } }
            @if !failure.output_tail.is_empty() { pre { (failure.output_tail) } }
            @if let Some(log) = log { p.soft { "The whole log: " code { (log.display()) } } }
        }
    }
}
