//! `run --check-history`: after the suite has run in place, each benchmark is compared with its accepted commit,
//! and a regression is traced to its commit.

use std::collections::HashSet;
use std::path::Path;

use journal::{
    Alarm, Basis, Group, HistoryCheck, Onset, Purpose, Reference, RunState, Side, SideId, SideRole,
};

use super::bisect::{self, PART_OF_SLOWDOWN};
use super::repeat::Repeats;
use crate::analysis::bisect::{Sought, worsening};
use crate::analysis::gate;
use crate::analysis::night::{self, Course};
use crate::engine::action::Action;
use crate::engine::retire;
use crate::store::RunFolder;

/// Up to this many commits in question are bisected unasked, which takes four steps.
const FEW_COMMITS: usize = 16;
const GROWTH: f64 = 1.05;

pub fn next(state: &RunState, check: &HistoryCheck, folder: &RunFolder) -> Option<Action> {
    let courses = night::courses(state);
    let due = |(reference, course): &(&Reference, Course<'_>)| match *course {
        Course::Compare(commit) => Some((
            commit.to_owned(),
            false,
            if reference.basis == Basis::NewFigures {
                Purpose::NewFigures(reference.benchmark)
            } else {
                Purpose::HistoryCheck(reference.benchmark)
            },
        )),
        Course::Probe(commit) => Some((commit.to_owned(), true, Purpose::Probe(reference.benchmark))),
        _ => None,
    };
    let due: Vec<(String, bool, Purpose)> = courses.iter().filter_map(due).collect();
    if let Some((commit, is_probe, _)) = due.first() {
        // All that need the same commit go together, so that it is built once.
        let tonight = tonight(state, check);
        let mut sides = vec![tonight.at_commit(commit, tonight.root())];
        sides.extend((!is_probe).then_some(tonight.clone()));
        let mut repeats = Repeats::new(&state.plan, folder, &sides);
        for (_, _, purpose) in due.iter().filter(|(other, probes, _)| other == commit && probes == is_probe) {
            repeats.add(purpose.clone(), purpose.original().as_slice(), top(check));
        }
        let is_done = |side: SideId| {
            state.plan.sides[side].role == SideRole::InPlace
                || (night::is_earlier_commit(state, side) && !repeats.sides().contains(&side))
        };
        return Some(retire::next(state, is_done).unwrap_or(Action::Record(repeats.events)));
    }
    if state.alarms.is_empty() {
        let raise = |(reference, course): &(&Reference, Course)| match course {
            Course::Compared(group) => Some((reference.benchmark, onset(state, reference, group)?)),
            _ => None,
        };
        let mut raised = HashSet::new();
        let onsets: Vec<_> = courses.iter().filter_map(raise).filter(|(id, _)| raised.insert(*id)).collect();
        return (!onsets.is_empty()).then(|| Action::Alarm(top(check).to_owned(), onsets));
    }
    bisect::next(state).or_else(|| next_search(state, check, folder))
}

fn top(check: &HistoryCheck) -> &Path {
    check.tonight.checkout.as_ref().map_or(check.tonight.root(), |checkout| checkout.repository.as_path())
}

/// Its recipe, with the untracked files that the suite has read in place.
fn tonight(state: &RunState, check: &HistoryCheck) -> Side {
    let mut side = check.tonight.clone();
    for edits in side.checkout.iter_mut().flat_map(|checkout| &mut checkout.local_edits) {
        edits.untracked = state.untracked_used.iter().cloned().collect();
    }
    side
}

/// `None` unless the group has found a regression. The last good night is the newest that showed little of it.
fn onset(state: &RunState, reference: &Reference, group: &Group) -> Option<Onset> {
    let (compared, _) = gate::of_pairs(state, &group.pairs);
    let regressions =
        compared.iter().flat_map(|judged| &judged.comparisons).filter(|row| gate::is_regression(row));
    let size = regressions.clone().map(worsening).reduce(f64::max)?;
    let least = regressions.filter_map(|row| Some(Sought::of(state).range(row)?.0)).fold(1.0, f64::max);
    let bad = &state.origin.source.value()?.commit;
    let mut earlier = reference.approach.iter().filter(|(commit, _)| commit != bad);
    let good =
        earlier.find(|(_, ratio)| *ratio <= size.powf(PART_OF_SLOWDOWN)).map(|(commit, _)| commit.as_str());
    // An open alarm that has clearly grown has a new cause.
    let grown_from = reference
        .approach
        .first()
        .filter(|(commit, ratio)| reference.alarm.is_some() && commit != bad && least > ratio * GROWTH);
    let good = grown_from.map(|(commit, _)| commit.as_str()).or(good);
    Some(reference.alarm.clone().filter(|_| grown_from.is_none()).unwrap_or_else(|| Onset {
        run_id: state.origin.run_id.clone(),
        time_ns: state.created(),
        good: good.unwrap_or(night::base_commit(state, group)).into(),
        bad: bad.clone(),
        culprit: None,
        is_searched: false,
        is_partial: false,
    }))
}

/// Opens a bisection for the alarms that have the same commits in question.
fn next_search(state: &RunState, check: &HistoryCheck, folder: &RunFolder) -> Option<Action> {
    let is_due = |alarm: &&Alarm| {
        let onset = night::onset(state, alarm);
        let is_wanted = alarm.count.is_some_and(|count| check.bisects.unwrap_or(count <= FEW_COMMITS));
        is_wanted && onset.culprit.is_none() && !onset.is_searched
    };
    let due: Vec<&Alarm> = state.alarms.iter().filter(is_due).collect();
    let Onset { good, bad, .. } = &due.first()?.onset;
    let alike = due.iter().filter(|alarm| alarm.onset.good == *good && alarm.onset.bad == *bad);
    let tonight = tonight(state, check);
    let mut repeats = Repeats::new(
        &state.plan,
        folder,
        &[good, bad].map(|commit| tonight.at_commit(commit, tonight.root())),
    );
    repeats.add(Purpose::BisectEnds, &alike.map(|alarm| alarm.benchmark).collect::<Vec<_>>(), top(check));
    Some(
        retire::next(state, |side| !repeats.sides().contains(&side))
            .unwrap_or(Action::Record(repeats.events)),
    )
}
