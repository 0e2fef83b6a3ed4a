//! The frame of a page, and the pieces that all pages share.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use journal::{Better, Verdict};
use maud::{DOCTYPE, Markup, PreEscaped, Render, html};
use sha2::{Digest, Sha256};

use super::axis;
use crate::metrics::MetricId;
use crate::report::outcome::{NextStep, Outcome};
use crate::words;

pub const CHART_STYLE: &str = include_str!("chart.css");
const STYLE: &str = include_str!("style.css");
const SCRIPT: &str = include_str!("page.js");

/// Nothing is fetched, and no script runs but this one.
static POLICY: LazyLock<String> = LazyLock::new(|| {
    let digest = BASE64_STANDARD.encode(Sha256::digest(SCRIPT));
    format!("default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'")
});

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Good,
    Bad,
    Warn,
    Plain,
}

impl Tone {
    pub fn class(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Bad => "bad",
            Self::Warn => "warn",
            Self::Plain => "plain",
        }
    }
}

impl Render for Tone {
    fn render_to(&self, page: &mut String) {
        page.push_str(self.class());
    }
}

impl From<Outcome> for Tone {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Passed => Self::Good,
            Outcome::Running => Self::Plain,
            Outcome::Undecided => Self::Warn,
            Outcome::Regressed | Outcome::Failed | Outcome::Crashed | Outcome::Unclean => Self::Bad,
        }
    }
}

impl From<Verdict> for Tone {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Slower => Self::Bad,
            Verdict::Faster => Self::Good,
            Verdict::Same => Self::Plain,
            Verdict::Inconclusive => Self::Warn,
        }
    }
}

/// What a page says first, and in its title.
pub struct Banner<'a> {
    pub tone: Tone,
    pub word: &'a str,
    pub reason: &'a str,
    pub next: &'a [NextStep],
}

impl Banner<'_> {
    /// `context` says what the page is of, and `more` stands between the reason and the steps.
    pub fn with(&self, context: &Markup, more: &Markup) -> Markup {
        html! {
            header.banner.(self.tone) {
                p.soft { (context) }
                h1 { strong { (self.word) ":" } " " (self.reason) }
                (more)
                (steps(self.next))
            }
        }
    }
}

pub fn page(banner: &Banner, subject: &str, body: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(*POLICY);
                title { (banner.word) ": " (banner.reason) " · " (subject) }
                style { (PreEscaped(STYLE)) (PreEscaped(CHART_STYLE)) }
            }
            body {
                main { (body) }
                footer { "runproof " (env!("CARGO_PKG_VERSION")) }
                script type="module" { (PreEscaped(SCRIPT)) }
            }
        }
    };
    page.into_string()
}

pub fn badge(tone: Tone, word: &str) -> Markup {
    html! { span.badge.(tone) { (word) } }
}

pub fn steps(steps: &[NextStep]) -> Markup {
    html! {
        @if !steps.is_empty() {
            dl.steps { @for step in steps { div { dt { (step.action) } dd { code { (step.command) } } } } }
        }
    }
}

/// With its subject and author, if they are known.
pub fn commit(id: &str, described: Option<(&str, &str)>) -> Markup {
    html! {
        code { (format!("{id:.10}")) }
        @if let Some((subject, author)) = described { " " b { "“" (words::clip(subject, 100)) "”" } " by " (author) }
    }
}

/// As in "rate in rows/s".
pub fn quantity(metric: MetricId, unit: &str) -> String {
    if axis::shows_unit(unit) { metric.in_words().into() } else { format!("{} in {unit}", metric.in_words()) }
}

/// As in "rate in rows/s, higher is better".
pub fn caption(metric: MetricId, unit: &str, better: Better) -> String {
    format!(
        "{}, {} is better",
        quantity(metric, unit),
        if better == Better::Lower { "lower" } else { "higher" }
    )
}

pub fn facts(facts: &[(&str, String)]) -> Markup {
    html! { dl.facts { @for (name, value) in facts { dt { (name) } dd { (value) } } } }
}

/// The first row is the heading.
pub fn table(rows: &[Vec<String>]) -> Markup {
    html! {
        @if let Some((heading, rows)) = rows.split_first() {
            div.scroll { table {
                tr { @for cell in heading { th.wraps[cell.len() > 20] { (cell) } } }
                @for row in rows { tr { @for cell in row { td { (cell) } } } }
            } }
        }
    }
}

/// For the items of a `data-list`. They stay hidden without the script.
pub fn controls() -> Markup {
    html! {
        div.controls hidden {
            input type="search" placeholder="Filter by name" aria-label="Filter by name";
            select aria-label="Order" {
                option value="" { "Default order" }
                option value="name" { "By name" }
                option value="worst" { "Worst first" }
                option value="best" { "Best first" }
            }
            label { input type="checkbox"; " Changed only" }
            output.soft {}
        }
    }
}
