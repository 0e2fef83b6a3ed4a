//! `run --check-history`: a benchmark that looks worse than its history is compared, in the same run, with the
//! last good commit.

use journal::{Benchmark, BenchmarkId, Event, HistoryCheck, Note, Purpose, Reference, RunState, Side};

use super::sides::NewSides;
use crate::analysis::caveats::Caveat;
use crate::analysis::night;
use crate::engine::schedule::grouping;
use crate::store::RunFolder;

/// The next comparison to make, or the caveat for a suspect that has no other commit to be compared with.
pub fn next(state: &RunState, check: &HistoryCheck, folder: &RunFolder) -> Option<Event> {
    let tonight = check.tonight.checkout.as_ref()?;
    let is_unchecked = |reference: &&Reference| night::check_of(state, reference.benchmark).is_none();
    for reference in check.references.iter().filter(is_unchecked) {
        if !night::looks_worse(state, reference) {
            continue;
        }
        if reference.commit != tonight.commit || tonight.dirty {
            return Some(extend(state, folder, &check.tonight, reference));
        }
        let note = Note::from(Caveat::HistorySameCommit { benchmark: state.plan.label(reference.benchmark) });
        if !state.notes.contains(&note) {
            return Some(Event::Noted(note));
        }
    }
    None
}

fn extend(state: &RunState, folder: &RunFolder, tonight: &Side, reference: &Reference) -> Event {
    let plan = &state.plan;
    let suspect = reference.benchmark;
    let mut sides = NewSides::new(plan, folder);
    let both = [tonight.at_commit(&reference.commit, tonight.root()), tonight.clone()];
    let both = both.map(|side| sides.find_or_add(&side));

    let top = tonight.checkout.as_ref().map_or(tonight.root(), |checkout| checkout.repository.as_path());
    let own_group = plan.groups.iter().find(|group| group.members.contains(&suspect));
    let own_group = own_group.expect("every benchmark is in a group");
    let phases = grouping::alternating_phases(plan, own_group).filter(|phases| phases.len() > 1);
    let needed = phases.map_or_else(|| vec![suspect], <[_]>::to_vec);
    let on_both = |&id: &BenchmarkId| {
        both.map(|side| plan.benchmarks[id].for_checkout(side, top, &folder.checkout(side)))
    };
    let mut benchmarks: Vec<Benchmark> = needed.iter().flat_map(on_both).collect();
    // The suite's own count may be too few for a verdict.
    for benchmark in benchmarks.iter_mut().filter(|one| one.worker.is_none()) {
        benchmark.repetitions = None;
    }

    let layout = if phases.is_some() { own_group.layout } else { grouping::closest_layout(&benchmarks) };
    let judged: Vec<bool> = needed.iter().map(|&id| id == suspect).collect();
    let purpose = Purpose::HistoryCheck(suspect);
    let group = grouping::two_sided(purpose, plan.benchmarks.len(), &judged, layout, own_group.threshold);
    Event::Extended { sides: sides.added, benchmarks, group }
}
