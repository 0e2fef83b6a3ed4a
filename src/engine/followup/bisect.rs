//! A bisection. After the comparison of its two ends, each group repeats the benchmarks that were slower there,
//! for another pair of commits.

use std::collections::HashSet;

use journal::{BenchmarkId, Event, Finding, Group, Mode, Pair, Purpose, RunState, SideId};

use super::sides::NewSides;
use crate::analysis::bisect::{Sought, Standing, sides, standing, worsening};

use crate::engine::action::Action;
use crate::engine::retire;
use crate::engine::schedule::grouping;
use crate::git::Repository;
use crate::git::bisect::{BisectState, NextCommit};
use crate::store::RunFolder;

/// Unless the user chose the threshold, a commit is slow if it shows this part of the whole slowdown.
/// A wider threshold is decided sooner, and is not misled by small differences between builds.
pub const PART_OF_SLOWDOWN: f64 = 0.25;

/// The groups of the latest search, from the comparison of its ends on. A night may make several.
fn groups(state: &RunState) -> &[Group] {
    let start = state.plan.groups.iter().rposition(|group| group.purpose == Purpose::BisectEnds);
    &state.plan.groups[start.expect("a bisection starts with the comparison of its ends")..]
}

fn ends(state: &RunState) -> &Group {
    &groups(state)[0]
}

/// `None` unless a search is under way.
pub fn next(state: &RunState) -> Option<Action> {
    let searches = state.plan.groups.iter().filter(|group| group.purpose == Purpose::BisectEnds).count();
    (state.findings.len() < searches).then(|| {
        let wanted = sides_worth_keeping(state);
        retire::next(state, |side| !wanted.contains(&side)).unwrap_or(Action::PickCommit)
    })
}

/// A step hands back the slots of the sides that it does not compare, so that its own can build on what they hold.
pub fn free_slot(state: &RunState) -> Option<Action> {
    let step = state.current_group().filter(|group| group.purpose.is_bisection())?;
    let compared: [SideId; 2] = sides(state, step).into();
    retire::next(state, |side| state.is_kept(side) && !compared.contains(&side))
}

/// The sides that the steps so far have given this standing, oldest first.
fn found_to_be(state: &RunState, wanted: Standing) -> impl Iterator<Item = SideId> {
    let steps = groups(state).iter().filter(|group| group.purpose == Purpose::BisectStep);
    steps.filter(move |step| standing(state, step) == wanted).map(|step| sides(state, step).1)
}

/// The sides that a later comparison is likely to use: the good end, and the two that enclose the culprit.
fn sides_worth_keeping(state: &RunState) -> [SideId; 3] {
    let (good, bad) = sides(state, ends(state));
    let latest = |wanted| found_to_be(state, wanted).last();
    [good, latest(Standing::Good).unwrap_or(good), latest(Standing::Bad).unwrap_or(bad)]
}

/// The repository to search, and what is known so far.
pub fn search_state(state: &RunState) -> (Repository, BisectState) {
    let [good, _, earliest_bad] = sides_worth_keeping(state);
    let commit_of = |side| state.plan.commit(side).to_owned();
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
    let titles = |group: &Group, is_wanted: &dyn Fn(&Pair) -> bool| {
        let pairs = group.pairs.iter().filter(|pair| is_wanted(pair));
        pairs.map(|pair| state.plan.benchmarks[pair.candidate].title.clone()).collect()
    };
    let sought = Sought::of(state);
    let is_gain = sought.is_gain;
    let nothing = |untested, explanation| {
        let titles = titles(ends(state), &|_| true);
        Event::Found(Finding {
            first_bad: None,
            untested,
            explanation,
            culprit: None,
            titles,
            part: None,
            is_gain,
        })
    };
    let (good_side, bad_side) = sides(state, ends(state));
    let good = &state.plan.sides[good_side].label;
    let bad = &state.plan.sides[bad_side].label;
    let (before, untested) = match (standing(state, ends(state)), next) {
        (Standing::Good, _) => {
            let explanation = format!(
                "{bad} was found neither slower nor faster than {good}, so there is nothing to search for"
            );
            return nothing(Vec::new(), explanation);
        }
        (Standing::Skipped, _) => {
            return nothing(Vec::new(), format!("{good} and {bad} could not be compared"));
        }
        (Standing::Bad, NextCommit::Try { commit, .. }) => {
            return extend(state, folder, [state.plan.commit(good_side), &commit], Purpose::BisectStep);
        }
        (Standing::Bad, NextCommit::Exhausted { before, untested }) => (before, untested),
    };
    let suspect = &known.bad;
    match state.finished_groups().last().filter(|group| group.purpose == Purpose::BisectConfirm) {
        None => extend(state, folder, [&before, suspect], Purpose::BisectConfirm),
        Some(confirmation) if standing(state, confirmation) == Standing::Bad => {
            let is_slower = |pair: &Pair| {
                state
                    .judgements
                    .get(pair)
                    .is_some_and(|judged| judged.comparisons.iter().any(|row| sought.is_in(row)))
            };
            Event::Found(Finding {
                first_bad: Some(suspect.clone()),
                explanation: match &untested[..] {
                    [] => format!("confirmed against {before:.12}"),
                    [other, ..] => format!(
                        "it came with {suspect:.12}, or with {other:.12} or another commit before it that could not be measured"
                    ),
                },
                untested,
                part: part(state, confirmation),
                culprit: state.commits.get(suspect).cloned(),
                is_gain,
                titles: titles(confirmation, &is_slower),
            })
        }
        Some(_) => {
            let explanation = format!(
                "the search led to {suspect:.12}, but it was not found {} than {before:.12}; \
                 the change may have come in small steps, or --budget may be too short",
                sought.word()
            );
            nothing(untested, explanation)
        }
    }
}

/// The suspect's own ratio, if even its worst case falls short of the least that the ends have shown.
fn part(state: &RunState, confirmation: &Group) -> Option<f64> {
    let sought = Sought::of(state);
    let changes = |group| {
        state.judgements_of(group).flat_map(|judged| &judged.comparisons).filter(|row| sought.is_in(row))
    };
    let whole = changes(ends(state)).filter_map(|row| Some(sought.range(row)?.0)).reduce(f64::max)?;
    let own = changes(confirmation).max_by(|one, other| sought.size(one).total_cmp(&sought.size(other)))?;
    (sought.range(own)?.1 * (1.0 + ends(state).threshold) < whole).then(|| worsening(own))
}

fn extend(state: &RunState, folder: &RunFolder, commits: [&str; 2], purpose: Purpose) -> Event {
    let plan = &state.plan;
    let ends = ends(state);
    let (_, bad) = sides(state, ends);
    let template = &plan.sides[bad];
    let mut new_sides = NewSides::new(plan, folder);
    let both = commits.map(|wanted| new_sides.find_or_add(&template.at_commit(wanted, template.root())));

    let sought = Sought::of(state);
    let regressed =
        state.judgements_of(ends).filter(|judged| judged.comparisons.iter().any(|row| sought.is_in(row)));
    let slower: HashSet<BenchmarkId> = regressed.map(|judged| judged.pair.candidate).collect();
    let needs_all = grouping::alternating_phases(plan, ends).is_some();
    let mut needed = ends.members.clone();
    needed.retain(|&id| slower.contains(&id) || (needs_all && plan.benchmarks[id].side == bad));
    let on_both = |&id: &BenchmarkId| {
        both.map(|side| plan.benchmarks[id].moved(side, template.root(), &new_sides.root(side)))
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
    let sought = Sought::of(state);
    let smallest =
        comparisons.filter(|row| sought.is_in(row)).map(|row| sought.size(row)).fold(f64::INFINITY, f64::min);
    if state.plan.mode != (Mode::Bisect { fixed_threshold: true }) && smallest.is_finite() {
        ends.threshold.max(smallest.powf(PART_OF_SLOWDOWN) - 1.0)
    } else {
        ends.threshold
    }
}
