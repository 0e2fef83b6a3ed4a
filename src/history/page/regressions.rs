//! The regressions: a card for each that is open, and a line for each that is settled.

use journal::Verdict;
use maud::{Markup, html};

use super::links::Links;
use super::series;
use crate::history::overview::Overview;
use crate::history::regressions::{Loss, Regression, Standing};
use crate::history::series::Series;
use crate::history::text;
use crate::report::formats::html::layout::{self, Tone, badge};
use crate::report::wording;
use crate::words;

/// Of one regression's other losses, more than this many fold.
const MAX_LOSSES: usize = 3;
/// Further open regressions fold, and have their charts only among the series.
const MAX_CARDS: usize = 5;

pub fn open(overview: &Overview, links: &Links) -> Markup {
    let all: Vec<&Regression> = overview.open().collect();
    let (first, rest) = all.split_at(all.len().min(MAX_CARDS));
    html! {
        @if !all.is_empty() {
            h2 { (words::count(all.len(), "open regression")) }
            @for one in first { (card(one, &series::chart_of_loss(one.largest(), links), links)) }
            @if !rest.is_empty() {
                details.more {
                    summary { (words::count(rest.len(), "older open regression")) }
                    @for one in rest { (card(one, &html! {}, links)) }
                }
            }
        }
    }
}

fn card(regression: &Regression, chart: &Markup, links: &Links) -> Markup {
    let largest = regression.largest();
    html! {
        article.card.bad.regression {
            div {
                h3 { (loss(largest, links)) }
                p { (cause(regression)) }
                p.soft {
                    (when(largest, links)) ", from " (words::figure(largest.before, largest.series.unit)) " to " (words::figure(largest.after, largest.series.unit)) "."
                    @if !largest.paired { " The commits were not measured together, so the machine may be the cause." }
                }
                (others(regression, links))
                (layout::steps(&regression.next_steps()))
            }
            (chart)
        }
    }
}

fn loss(loss: &Loss, links: &Links) -> Markup {
    let series = loss.series;
    html! {
        a href={ "#" (links.anchor(series)) } { (series::name(series)) } " is " (wording::verdict(series.unit, Verdict::Slower))
        @if let Some(ratio) = loss.ratio() { ": " b.change { (words::signed(ratio)) } }
    }
}

fn others(regression: &Regression, links: &Links) -> Markup {
    let others = &regression.losses[1..];
    let list = html! { ul { @for one in others { li { (loss(one, links)) } } } };
    html! {
        @if others.len() > MAX_LOSSES { details { summary { (others.len()) " more got worse with it" } (list) } }
        @else if !others.is_empty() { (list) }
    }
}

fn when(loss: &Loss, links: &Links) -> Markup {
    let day = |index: usize| {
        let point = &loss.series.points[index];
        html! { a.day href=(links.run(&point.entry().run.run_id)) { (text::day(point)) } }
    };
    html! {
        @if let Some(end) = loss.end_index { "It crept in between " (day(loss.index)) " and " (day(end)) }
        @else { "First seen on " (day(loss.index)) }
    }
}

fn cause(regression: &Regression) -> Markup {
    html! {
        @match (regression.culprit(), regression.largest().range) {
            (Some(culprit), _) => {
                "It came with " (layout::commit(culprit.commit.unwrap_or_default(), culprit.subject.zip(culprit.author)))
            }
            (None, Some((good, bad))) if good == bad => { "It came with no new commit since " (layout::commit(good, None)) }
            (None, Some((good, bad))) => { "It came within " code { (format!("{good:.10}..{bad:.10}")) } }
            (None, None) => "Its runs name no commit",
        }
    }
}

/// Newest points that are clearly worse, and that nothing has confirmed.
pub fn suspects(all: &[Series], links: &Links) -> Markup {
    let suspects: Vec<_> = all.iter().filter_map(|series| Some((series, text::suspect(series)?))).collect();
    html! {
        @if !suspects.is_empty() {
            details.card.warn open[suspects.len() <= MAX_LOSSES] {
                summary { (words::count(suspects.len(), "figure")) " to measure again" }
                ul { @for (series, doubt) in suspects {
                    li { a href={ "#" (links.anchor(series)) } { (series::name(series)) } ": " (doubt) }
                } }
            }
        }
    }
}

pub fn settled(overview: &Overview, links: &Links) -> Markup {
    let line = |one: &Regression| {
        let (tone, word, ending) = match one.standing() {
            Standing::Open => return None,
            Standing::Mended(day) => (Tone::Good, "mended", format!("Mended on {}.", day.strftime("%F"))),
            Standing::Accepted(note) => (Tone::Plain, "accepted", format!("Accepted: “{note}”")),
            Standing::Tolerated => (Tone::Plain, "small", "It is within the gate's threshold.".into()),
        };
        let largest = one.largest();
        Some(html! {
            li {
                (badge(tone, word)) " " a href={ "#" (links.anchor(largest.series)) } { (series::name(largest.series)) }
                @if let Some(ratio) = largest.ratio() { " " b { (words::signed(ratio)) } }
                @if one.losses.len() > 1 { " and " (one.losses.len() - 1) " more" }
                p.soft { (cause(one)) ". " (when(largest, links)) ". " (ending) }
            }
        })
    };
    let lines: Vec<Markup> = overview.regressions.iter().filter_map(line).collect();
    html! {
        @if !lines.is_empty() {
            details.card {
                summary { (words::count(lines.len(), "earlier regression")) ", mended or accepted" }
                ul.tall { @for line in lines { (line) } }
            }
        }
    }
}
