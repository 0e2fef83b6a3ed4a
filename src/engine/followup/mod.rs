//! The work that follows the planned groups. Each kind adds groups to the plan as it goes.

mod backfill;
pub mod bisect;
mod explain;
mod night;
mod repeat;
mod sides;

use journal::{Event, Mode, Phase, RunState};

use super::action::Action;
use crate::store::RunFolder;

/// What to do once every group in the plan is finished.
pub fn next(state: &RunState) -> Action {
    let folder = RunFolder::at(state.origin.location.as_path().into());
    // A night explains its alarms before a search takes the rest of its time.
    let action = if state.block.is_some() || !state.alarms.is_empty() {
        explain::next(state).or_else(|| of_mode(state, &folder))
    } else {
        of_mode(state, &folder).or_else(|| explain::next(state))
    };
    action.unwrap_or(Event::Entered(Phase::CleaningUp).into())
}

fn of_mode(state: &RunState, folder: &RunFolder) -> Option<Action> {
    match &state.plan.mode {
        Mode::Bench | Mode::Run | Mode::Compare => None,
        Mode::Night(check) => night::next(state, check, folder),
        Mode::Bisect { .. } => bisect::next(state),
        Mode::Backfill(commits) => backfill::next(state, commits, folder),
    }
}
