//! The page for the morning after: how last night went, what is open, and every series.

pub mod folder;
mod links;
mod regressions;
mod runs;
mod series;

use maud::{Markup, html};

use self::links::Links;
use super::overview::Overview;
use super::series::Series;
use crate::report::formats::html::layout::{self, Banner, Tone};

use crate::words;

/// `has_reports` says whether each run has a page in the folder beside this one.
pub fn html(overview: &Overview, all: &[Series], has_reports: bool) -> String {
    let links = Links::new(all, has_reports);
    let headline = &overview.headline;
    let tone = match headline.colour() {
        Some(outcome) => outcome.into(),
        None if overview.nights.is_empty() => Tone::Plain,
        None => Tone::Warn,
    };
    let word = headline.word();
    let banner = Banner { tone, word: &word, reason: &headline.reason, next: &headline.next };
    let body = html! {
        (banner.with(&context(overview, &links), &html! { (staleness(overview)) (runs::strip(&overview.nights, &links)) }))
        @if !overview.damaged.is_empty() {
            details.card.warn {
                summary { "Left out: " (words::count(overview.damaged.len(), "record")) " that could not be read" }
                ul { @for damage in overview.damaged { li { (damage) } } }
            }
        }
        (regressions::open(overview, &links))
        (regressions::suspects(all, &links))
        (regressions::settled(overview, &links))
        (series::section(all, overview, &links))
        (runs::tables(overview, &links))
    };
    let suite = overview.runs.last().and_then(|(head, _)| head.name.as_deref());
    layout::page(&banner, &format!("{} history", suite.unwrap_or("runproof")), &body)
}

fn context(overview: &Overview, links: &Links) -> Markup {
    let Some(head) = overview.last_night().map(super::overview::Night::head) else {
        return html! { "History of " (words::count(overview.runs.len(), "run")) };
    };
    html! {
        "Last night" @if let Some(name) = &head.name { " of " (name) }
        " · " a href=(links.run(&head.run_id)) { (words::timestamp(head.started_ns).strftime("%F %R")) " UTC" }
        @if let Some(commit) = &head.commit { " · " code { (format!("{commit:.10}")) } }
    }
}

/// A page on a static host outlives the job that wrote it. The script shows this once a night is overdue.
fn staleness(overview: &Overview) -> Markup {
    let due = overview.due().filter(|&due| due >= journal::Timestamp::now());
    html! {
        @if let Some(due) = due {
            p hidden data-due=(words::timestamp(due).as_millisecond()) {
                b { "This page is out of date." } " A newer night was due, so check that the nightly job still runs."
            }
        }
    }
}
