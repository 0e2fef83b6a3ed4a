//! The nights as a strip, and the lists of nights and of other runs.

use maud::{Markup, html};

use super::links::{Links, run_anchor};
use crate::history::overview::{Night, Overview};
use crate::history::summary::Head;
use crate::public_names::Named;
use crate::report::formats::html::layout::{Tone, badge};
use crate::report::outcome::Outcome;
use crate::words;

const NIGHTS_IN_STRIP: usize = 60;

/// A night that did not pass stands taller, so that colour is not the only sign.
pub fn strip(nights: &[Night], links: &Links) -> Markup {
    let recent = &nights[nights.len().saturating_sub(NIGHTS_IN_STRIP)..];
    let passed = recent.iter().filter(|night| night.outcome() == Outcome::Passed).count();
    html! {
        @if recent.len() > 1 {
            div.nights {
                nav aria-label="Recent nights" {
                    @for night in recent {
                        @let day = words::timestamp(night.head().started_ns).strftime("%F").to_string();
                        a.(Tone::from(night.outcome())) href=(links.run(&night.head().run_id)) title={ (day) " " (night.outcome().name()) ": " (night.reason()) } {}
                    }
                }
                span.soft { (passed) " of the last " (recent.len()) " " a href={ "#" (run_anchor(&recent[recent.len() - 1].head().run_id)) } { "nights" } " passed" }
            }
        }
    }
}

pub fn tables(overview: &Overview, links: &Links) -> Markup {
    let nights = overview.nights.iter().rev().flat_map(|night| {
        // Its first run stands for the night.
        let others = night.runs[1..].iter().map(|(head, _)| (head, head.outcome(), String::new()));
        [(night.head(), night.outcome(), night.reason())].into_iter().chain(others)
    });
    let nights: Vec<_> = nights.collect();
    let listed: std::collections::HashSet<&String> = nights.iter().map(|(head, ..)| &head.run_id).collect();
    let others = overview.runs.iter().rev().filter(|(head, _)| !listed.contains(&head.run_id));
    let others: Vec<_> = others
        .map(|(head, _)| (head, head.outcome(), format!("{} {}", head.kind.name(), head.subject)))
        .collect();
    html! {
        @if !overview.runs.is_empty() { h2 { "Runs" } }
        (table(&words::count(overview.nights.len(), "night"), &nights, links))
        (table(&words::count(others.len(), "other run"), &others, links))
    }
}

fn table(summary: &str, rows: &[(&Head, Outcome, String)], links: &Links) -> Markup {
    html! {
        @if !rows.is_empty() {
            details.card {
                summary { (summary) }
                div.scroll { table {
                    tr { th { "Started (UTC)" } th { "Outcome" } th { "Commit" } th { "What" } th { "Details" } }
                    @for (head, outcome, what) in rows {
                        tr id=(run_anchor(&head.run_id)) {
                            td { (words::timestamp(head.started_ns).strftime("%F %R")) }
                            td { (badge((*outcome).into(), outcome.name())) }
                            td { code { (format!("{:.10}", head.commit.as_deref().unwrap_or_default())) } }
                            td.wraps { @if let Some(shard) = &head.shard { "shard " (shard.index) "/" (shard.count) " " } (what) }
                            td {
                                @if let Some(report) = links.report(&head.run_id) { a href=(report) { "report" } }
                                @else { code { "runproof inspect " (head.run_id) } }
                            }
                        }
                    }
                } }
            }
        }
    }
}
