//! The work that follows the planned groups. Each kind adds groups to the plan as it goes.

mod backfill;
pub mod bisect;
mod night;
mod repeat;
mod sides;

use journal::{Event, Mode, Phase, RunState};

use super::action::Action;
use crate::store::RunFolder;

/// What to do once every group in the plan is finished.
pub fn next(state: &RunState) -> Action {
    let folder = RunFolder::at(state.origin.location.as_path().into());
    let action = match &state.plan.mode {
        Mode::Bench | Mode::Run | Mode::Compare => None,
        Mode::Night(check) => night::next(state, check, &folder),
        Mode::Bisect { .. } => bisect::next(state),
        Mode::Backfill(commits) => backfill::next(state, commits, &folder),
    };
    action.unwrap_or(Event::Entered(Phase::CleaningUp).into())
}
