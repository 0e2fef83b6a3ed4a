//! A bisection's commits, from the good end to the slow one, with the doubts that remain.

use indexmap::IndexMap;
use maud::{Markup, html};

use super::axis::{self, Axis};
use super::comparison::MAX_REACH;
use super::layout::{self, Tone, badge};
use super::strip::{self, Shape};
use crate::analysis::bisect::Standing;
use crate::report::bisection::{Bisection, BisectionStep};
use crate::words;

/// Each with the step that held it against the good end. A step that finds a commit good narrows the search from
/// below, and one that finds it slow from above, so the steps give the order. What is still in doubt lies between.
fn in_order<'b>(
    search: &'b Bisection,
    ends: &'b BisectionStep,
) -> IndexMap<&'b str, Option<&'b BisectionStep<'b>>> {
    let step_of = |commit: &str| search.steps.iter().find(|step| step.commit == commit);
    let found = |standing| {
        search.steps[1..].iter().filter(move |step| step.standing == standing && !step.is_confirmation)
    };
    let good = found(Standing::Good).map(|step| step.commit);
    let untested = search.untested.iter().rev().map(String::as_str);
    let slow = found(Standing::Bad).rev().map(|step| step.commit);
    let all = [ends.against].into_iter().chain(good).chain(untested).chain(slow).chain([ends.commit]);
    all.map(|commit| (commit, step_of(commit))).collect()
}

fn shape(step: &BisectionStep) -> Shape {
    step.estimate.map_or(Shape::Nothing, |(ratio, interval)| Shape::Change {
        ratio,
        interval,
        threshold: 0.0,
    })
}

pub fn section(search: &Bisection) -> Markup {
    let Some(ends) = search.steps.first() else { return html! {} };
    let commits = in_order(search, ends);
    let estimates =
        commits.values().flatten().filter_map(|step| step.estimate).filter(|(ratio, _)| *ratio > 0.0);
    let reach = estimates.flat_map(|(ratio, ends)| {
        <[f64; 2]>::from(ends.unwrap_or((ratio, ratio)))
            .map(|end| end.clamp(ratio / MAX_REACH, ratio * MAX_REACH))
    });
    let axis = Axis::of_ratios(axis::extent(reach).unwrap_or((1.0, 1.0)));
    let elsewhere = search.steps.iter().filter(|step| !commits.contains_key(step.commit));
    html! {
        h2 { "Commits " span.soft { "oldest first, each against the start" } }
        div.card {
            table.changes {
                thead { tr { th { "Commit" } th { "Found" } th { "Change" } th.drawn { div { (strip::scale(&axis)) } } } }
                tbody { @for (&commit, &step) in &commits { (row(search, commit, step, &axis)) } }
            }
            @for step in search.steps.iter().filter(|step| step.is_confirmation) {
                p {
                    "Checked once more: " (layout::commit(step.commit, None)) " against " (layout::commit(step.against, None)) " gave "
                    (step.change.as_deref().unwrap_or("no result")) "."
                }
            }
            @if !search.untested.is_empty() {
                p { (badge(Tone::Warn, "in doubt")) " The change may also have come in " (words::count(search.untested.len(), "commit")) " that could not be measured." }
            }
            @for step in elsewhere {
                p.soft { "Skipped, since it could not be built or measured: " (layout::commit(step.commit, step.subject.zip(step.author))) }
            }
        }
    }
}

fn row(search: &Bisection, commit: &str, step: Option<&BisectionStep>, axis: &Axis) -> Markup {
    let is_culprit = search.first_bad == Some(commit);
    let is_untested = search.untested.iter().any(|other| other == commit);
    let changed = if search.is_gain { Tone::Good } else { Tone::Bad };
    let (tone, word) = match step.map(|step| step.standing) {
        _ if is_culprit => {
            let seen = if search.untested.is_empty() { "" } else { " seen" };
            (changed, format!("first{seen} {}", search.word(Standing::Bad)))
        }
        _ if is_untested => (Tone::Warn, "may be the one".into()),
        None => (Tone::Plain, "start".into()),
        Some(Standing::Good) => (Tone::Plain, search.word(Standing::Good).into()),
        Some(Standing::Bad) => (changed, search.word(Standing::Bad).into()),
        Some(Standing::Skipped) => (Tone::Warn, search.word(Standing::Skipped).into()),
    };
    let change = step.map(|step| step.change.as_deref().unwrap_or("could not be built or measured"));
    let drawn = step.map_or(Shape::Change { ratio: 1.0, interval: None, threshold: 0.0 }, shape);
    html! {
        tr.(tone).suspect[is_culprit || is_untested] {
            td.wraps { (layout::commit(commit, step.and_then(|step| step.subject.zip(step.author)))) }
            td { (badge(tone, &word)) }
            td { (change.unwrap_or_default()) }
            td.drawn { @if !is_untested { (drawn.strip(axis, tone.class())) } }
        }
    }
}
