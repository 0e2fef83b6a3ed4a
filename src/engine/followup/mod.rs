//! The work that follows the planned groups. Each kind adds one group to the plan at a time.

pub mod bisect;
mod night;
mod sides;

use journal::{Event, Mode, Phase, RunState};

use super::action::Action;
use super::retire;
use crate::store::RunFolder;

/// What to do once every group in the plan is finished.
pub fn next(state: &RunState) -> Action {
    let folder = RunFolder::at(state.origin.location.as_path().into());
    let action = match &state.plan.mode {
        Mode::Bench | Mode::Run | Mode::Compare => None,
        Mode::Night(check) => night::next(state, check, &folder).map(Action::from),
        Mode::Bisect { .. } if state.finding.is_some() => None,
        Mode::Bisect { .. } => {
            let wanted = bisect::sides_worth_keeping(state);
            Some(retire::next(state, |side| !wanted.contains(&side)).unwrap_or(Action::PickCommit))
        }
    };
    action.unwrap_or(Event::Entered(Phase::CleaningUp).into())
}
