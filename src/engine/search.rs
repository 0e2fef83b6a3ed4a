//! A bisection: one run whose plan grows by a comparison at a time.
//!
//! The first group compares the two ends, on sides 0 and 1. Each later one repeats the benchmarks
//! that were slower there, for another pair of commits.

use std::collections::HashSet;

use journal::{
    BenchmarkId, Better, Comparison, Event, Finding, Group, Judgement, Layout, Probe, RunState, Side, SideId,
    Verdict,
};

use crate::evidence::history::{Knowledge, Lead};
use crate::store::RunFolder;

const GOOD: SideId = SideId(0);
const BAD: SideId = SideId(1);

/// Unless the user chose the threshold, a commit is slow if it shows this part of the whole slowdown.
/// A wider threshold is settled sooner, and is not misled by small differences between builds.
const PART_OF_SLOWDOWN: f64 = 0.25;

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Good,
    Bad,
    Skipped,
}

pub fn commit(state: &RunState, side: SideId) -> &str {
    state.plan.sides[side].checkout.as_ref().map_or("", |checkout| &checkout.commit)
}

/// The baseline's and the candidate's side in a group of a bisection.
pub fn sides(state: &RunState, group: &Group) -> (SideId, SideId) {
    let pair = group.pairs[0];
    (state.plan.benchmarks[pair.baseline].side, state.plan.benchmarks[pair.candidate].side)
}

pub fn judgements<'a>(state: &'a RunState, group: &'a Group) -> impl Iterator<Item = &'a Judgement> {
    group.pairs.iter().filter(|&&pair| !state.is_void(pair)).filter_map(|pair| state.judgements.get(pair))
}

/// How much worse the candidate is, as a ratio above one whatever the metric's direction.
fn worsening(comparison: &Comparison) -> f64 {
    comparison.ratio.map_or(1.0, |ratio| if comparison.better == Better::Lower { ratio } else { 1.0 / ratio })
}

fn is_regression(comparison: &Comparison) -> bool {
    comparison.gating && comparison.verdict == Verdict::Slower
}

/// What a finished group says of its candidate. An inconclusive probe goes by its estimate, which
/// the final comparison checks.
pub fn standing(state: &RunState, index: usize) -> Standing {
    let group = &state.plan.groups[index];
    let narrowing = index > 0 && state.probes[index - 1] == Probe::Narrow;
    let looks_slow = |one: &Comparison| narrowing && one.gating && worsening(one) > 1.0 + group.threshold;
    if judgements(state, group)
        .flat_map(|judged| &judged.comparisons)
        .any(|one| is_regression(one) || looks_slow(one))
    {
        Standing::Bad
    } else if judgements(state, group).count() < group.pairs.len() {
        Standing::Skipped
    } else {
        Standing::Good
    }
}

fn narrowed(state: &RunState) -> impl Iterator<Item = (SideId, Standing)> {
    let probes = (1..state.group).filter(|index| state.probes[index - 1] == Probe::Narrow);
    probes.map(|index| (sides(state, &state.plan.groups[index]).1, standing(state, index)))
}

fn latest(state: &RunState, wanted: Standing) -> Option<SideId> {
    narrowed(state).filter(|(_, standing)| *standing == wanted).last().map(|(side, _)| side)
}

/// The sides that a later comparison is likely to use.
pub fn sides_worth_keeping(state: &RunState) -> [SideId; 3] {
    [GOOD, latest(state, Standing::Good).unwrap_or(GOOD), latest(state, Standing::Bad).unwrap_or(BAD)]
}

pub fn knowledge(state: &RunState) -> Knowledge {
    let commits = |wanted| {
        narrowed(state)
            .filter(move |(_, standing)| *standing == wanted)
            .map(|(side, _)| commit(state, side).to_owned())
    };
    Knowledge {
        good: [commit(state, GOOD).to_owned()].into_iter().chain(commits(Standing::Good)).collect(),
        bad: commit(state, latest(state, Standing::Bad).unwrap_or(BAD)).to_owned(),
        skipped: commits(Standing::Skipped).collect(),
    }
}

/// The next comparison, or the end of the search.
pub fn advance(state: &RunState, folder: &RunFolder, known: &Knowledge, lead: Lead) -> Event {
    let found = |first_bad, untested, explanation| Event::Found(Finding { first_bad, untested, explanation });
    let (good, bad) = (&state.plan.sides[GOOD].label, &state.plan.sides[BAD].label);
    match (standing(state, 0), lead) {
        (Standing::Good, _) => found(
            None,
            Vec::new(),
            format!("{bad} was not found slower than {good}, so there is nothing to search for"),
        ),
        (Standing::Skipped, _) => found(None, Vec::new(), format!("{good} and {bad} could not be compared")),
        (Standing::Bad, Lead::Try(next)) => {
            extend(state, folder, [commit(state, GOOD), &next], Probe::Narrow)
        }
        (Standing::Bad, Lead::Cornered { before, .. }) if state.probes.last() != Some(&Probe::Confirm) => {
            extend(state, folder, [&before, &known.bad], Probe::Confirm)
        }
        (Standing::Bad, Lead::Cornered { before, untested })
            if standing(state, state.group - 1) == Standing::Bad =>
        {
            found(Some(known.bad.clone()), untested, format!("confirmed against {before:.12}"))
        }
        (Standing::Bad, Lead::Cornered { before, untested }) => {
            let suspect = &known.bad;
            let explanation = format!(
                "the search led to {suspect:.12}, but it was not found slower than {before:.12}; \
                 the slowdown may have come in small steps, or --budget may be too short"
            );
            found(None, untested, explanation)
        }
    }
}

fn extend(state: &RunState, folder: &RunFolder, commits: [&str; 2], probe: Probe) -> Event {
    let (plan, ends) = (&state.plan, &state.plan.groups[0]);
    let template = &plan.sides[BAD];
    let mut new_sides: Vec<Side> = Vec::new();
    let sides = commits.map(|wanted| {
        (0..plan.sides.len()).map(SideId).find(|&side| commit(state, side) == wanted).unwrap_or_else(|| {
            let id = SideId(plan.sides.len() + new_sides.len());
            new_sides.push(template.at_commit(wanted, &folder.checkout(id)));
            id
        })
    });
    let slower: Vec<&Judgement> =
        judgements(state, ends).filter(|judged| judged.comparisons.iter().any(is_regression)).collect();
    let candidates: HashSet<BenchmarkId> = slower.iter().map(|judged| judged.pair.candidate).collect();
    let is_slower = |id: BenchmarkId| candidates.contains(&id);
    let mut needed = ends.members.clone();
    needed.retain(|&id| is_slower(id) || (ends.layout == Layout::Phases && plan.benchmarks[id].side == BAD));
    let on_both = |&id: &BenchmarkId| {
        sides.map(|side| plan.benchmarks[id].moved(side, template.root(), &folder.checkout(side)))
    };
    let benchmarks = needed.iter().flat_map(on_both).collect();
    let regressions = slower.iter().flat_map(|judged| &judged.comparisons).filter(|one| is_regression(one));
    let least = regressions.map(worsening).fold(f64::INFINITY, f64::min);
    let widen = plan.search.as_ref().is_some_and(|search| !search.fixed_threshold) && least.is_finite();
    let threshold =
        if widen { ends.threshold.max(least.powf(PART_OF_SLOWDOWN) - 1.0) } else { ends.threshold };
    let judged: Vec<bool> = needed.into_iter().map(is_slower).collect();
    let group = Group::of_two_sides(plan.benchmarks.len(), &judged, ends.layout, threshold);
    Event::Extended { sides: new_sides, benchmarks, group, probe }
}
