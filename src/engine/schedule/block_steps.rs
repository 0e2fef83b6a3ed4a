//! The steps at the two ends of any block: setup, the service and cleanup.

use journal::{Block, Event, RunState, Step};

use crate::engine::action::Action;

/// `None` once the block's executions may run. A benchmark with a service is alone in its block.
pub fn opening_step(state: &RunState, block: &Block) -> Option<Action> {
    let served = block.members.iter().copied().find(|&id| state.plan.benchmarks[id].service.is_some());
    match (served, block.unprepared.first()) {
        (Some(id), _) if state.benchmarks[id].port.is_none() => Some(Action::ChoosePort(id)),
        (_, Some(&id)) => Some(Action::once(state, id, Step::Setup)),
        (Some(id), None) if block.serving.is_none() => Some(Action::once(state, id, Step::StartService)),
        _ => None,
    }
}

pub fn closing_step(state: &RunState, block: &Block) -> Action {
    match (block.serving, block.owed.first()) {
        (Some(id), _) => Action::once(state, id, Step::StopService),
        (None, Some(&id)) => Action::once(state, id, Step::Cleanup),
        (None, None) => Event::BlockClosed.into(),
    }
}
