//! `backfill`: compares one old commit after another with the newest of their range.

use journal::{Purpose, RunState, SideId};

use super::repeat::Repeats;
use crate::engine::action::Action;
use crate::engine::retire;
use crate::store::RunFolder;

pub fn next(state: &RunState, commits: &[String], folder: &RunFolder) -> Option<Action> {
    let plan = &state.plan;
    let newest = &plan.sides[SideId(0)];
    // Each commit has added one side.
    let commit = commits.get(plan.sides.len() - 1)?;
    let mut repeats = Repeats::new(plan, folder, &[newest.clone(), newest.at_commit(commit, newest.root())]);
    let planned = plan
        .groups
        .iter()
        .filter(|group| group.purpose.original().is_none())
        .flat_map(|group| &group.members);
    for &id in planned.filter(|&&id| !state.benchmarks[id].has_failed()) {
        repeats.add(Purpose::Backfill(id), &[id], newest.root());
    }
    let extension = (!repeats.events.is_empty()).then_some(Action::Record(repeats.events));
    retire::next(state, |side| side != SideId(0)).or(extension)
}
