//! Retires the sides that are done with: checks their evidence, and then removes their checkouts.

use journal::{RunState, SideId, StopReason};

use super::action::Action;

pub fn next(state: &RunState, is_done: impl Fn(SideId) -> bool) -> Option<Action> {
    // Long after a crash, the files may have changed for good reasons; `resume` checks them itself.
    let is_fresh = state.stop != Some(StopReason::Crashed);
    state.plan.side_ids().filter(|&side| is_done(side)).find_map(|side| {
        if is_fresh && state.sides[side].ready && !state.sides[side].checked {
            return Some(Action::Check(side));
        }
        state.held_checkout(side).map(Action::Discard)
    })
}
