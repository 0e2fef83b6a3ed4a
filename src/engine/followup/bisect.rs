//! A bisection. After the comparison of its two ends, each group repeats the benchmarks that were slower there,
//! for another pair of commits.

use std::collections::HashSet;

use journal::{BenchmarkId, Event, Finding, Group, Mode, Purpose, RunState, SideId};

use super::sides::NewSides;
use crate::analysis::bisect::{Standing, commit, sides, standing, worsening};
use crate::analysis::gate;
use crate::engine::schedule::grouping;
use crate::git::Repository;
use crate::git::bisect::{BisectState, NextCommit};
use crate::store::RunFolder;

/// Unless the user chose the threshold, a commit is slow if it shows this part of the whole slowdown.
/// A wider threshold is decided sooner, and is not misled by small differences between builds.
const PART_OF_SLOWDOWN: f64 = 0.25;

fn ends(state: &RunState) -> &Group {
    let found = state.plan.groups.iter().find(|group| group.purpose == Purpose::BisectEnds);
    found.expect("a bisection is planned with the comparison of its ends")
}

/// The sides that the steps so far have given this standing, oldest first.
fn found_to_be(state: &RunState, wanted: Standing) -> impl Iterator<Item = SideId> {
    let steps = state.finished_groups().iter().filter(|group| group.purpose == Purpose::BisectStep);
    steps.filter(move |step| standing(state, step) == wanted).map(|step| sides(state, step).1)
}

/// The sides that a later comparison is likely to use: the good end, and the two that enclose the culprit.
pub fn sides_worth_keeping(state: &RunState) -> [SideId; 3] {
    let (good, bad) = sides(state, ends(state));
    let latest = |wanted| found_to_be(state, wanted).last();
    [good, latest(Standing::Good).unwrap_or(good), latest(Standing::Bad).unwrap_or(bad)]
}

/// The repository to search, and what is known so far.
pub fn search_state(state: &RunState) -> (Repository, BisectState) {
    let [good, _, earliest_bad] = sides_worth_keeping(state);
    let commit_of = |side| commit(state, side).to_owned();
    let known = BisectState {
        good: [good].into_iter().chain(found_to_be(state, Standing::Good)).map(commit_of).collect(),
        bad: commit_of(earliest_bad),
        skipped: found_to_be(state, Standing::Skipped).map(commit_of).collect(),
    };
    let top =
        state.plan.sides[good].checkout.as_ref().map(|checkout| checkout.repository.as_path().to_owned());
    (Repository { top: top.unwrap_or_default() }, known)
}

/// The next comparison, or the end of the search.
pub fn advance(state: &RunState, folder: &RunFolder, known: &BisectState, next: NextCommit) -> Event {
    let found = |first_bad, untested, explanation| Event::Found(Finding { first_bad, untested, explanation });
    let (good_side, bad_side) = sides(state, ends(state));
    let good = &state.plan.sides[good_side].label;
    let bad = &state.plan.sides[bad_side].label;
    let (before, untested) = match (standing(state, ends(state)), next) {
        (Standing::Good, _) => {
            let explanation =
                format!("{bad} was not found slower than {good}, so there is nothing to search for");
            return found(None, Vec::new(), explanation);
        }
        (Standing::Skipped, _) => {
            return found(None, Vec::new(), format!("{good} and {bad} could not be compared"));
        }
        (Standing::Bad, NextCommit::Try(next)) => {
            return extend(state, folder, [commit(state, good_side), &next], Purpose::BisectStep);
        }
        (Standing::Bad, NextCommit::Exhausted { before, untested }) => (before, untested),
    };
    let suspect = &known.bad;
    match state.finished_groups().last().filter(|group| group.purpose == Purpose::BisectConfirm) {
        None => extend(state, folder, [&before, suspect], Purpose::BisectConfirm),
        Some(confirmation) if standing(state, confirmation) == Standing::Bad => {
            found(Some(suspect.clone()), untested, format!("confirmed against {before:.12}"))
        }
        Some(_) => {
            let explanation = format!(
                "the search led to {suspect:.12}, but it was not found slower than {before:.12}; \
                 the slowdown may have come in small steps, or --budget may be too short"
            );
            found(None, untested, explanation)
        }
    }
}

fn extend(state: &RunState, folder: &RunFolder, commits: [&str; 2], purpose: Purpose) -> Event {
    let plan = &state.plan;
    let ends = ends(state);
    let (_, bad) = sides(state, ends);
    let template = &plan.sides[bad];
    let mut new_sides = NewSides::new(plan, folder);
    let both = commits.map(|wanted| new_sides.find_or_add(&template.at_commit(wanted, template.root())));

    let regressed =
        state.judgements_of(ends).filter(|judged| judged.comparisons.iter().any(gate::is_regression));
    let slower: HashSet<BenchmarkId> = regressed.map(|judged| judged.pair.candidate).collect();
    let needs_all = grouping::alternating_phases(plan, ends).is_some();
    let mut needed = ends.members.clone();
    needed.retain(|&id| slower.contains(&id) || (needs_all && plan.benchmarks[id].side == bad));
    let on_both = |&id: &BenchmarkId| {
        both.map(|side| plan.benchmarks[id].moved(side, template.root(), &folder.checkout(side)))
    };
    let benchmarks = needed.iter().flat_map(on_both).collect();

    let judged: Vec<bool> = needed.iter().map(|id| slower.contains(id)).collect();
    let group =
        grouping::two_sided(purpose, plan.benchmarks.len(), &judged, ends.layout, step_threshold(state));
    Event::Extended { sides: new_sides.added, benchmarks, group }
}

fn step_threshold(state: &RunState) -> f64 {
    let ends = ends(state);
    let comparisons = state.judgements_of(ends).flat_map(|judged| &judged.comparisons);
    let smallest =
        comparisons.filter(|one| gate::is_regression(one)).map(worsening).fold(f64::INFINITY, f64::min);
    if state.plan.mode == (Mode::Bisect { fixed_threshold: false }) && smallest.is_finite() {
        ends.threshold.max(smallest.powf(PART_OF_SLOWDOWN) - 1.0)
    } else {
        ends.threshold
    }
}
