//! Reads a run as it stands, with what its keepers' receipts hold beyond the journal.

use journal::{CleanupResult, Entry, Event, Grade, JournalError, Resource, RunState, Timestamp};

use super::fault::Fault;
use crate::actors::message::{Observed, ValidationContext};
use crate::actors::validator::Admitter;
use crate::files::FileError;
use crate::keeper::receipt;
use crate::store::RunFolder;

/// The executions of the batch in flight that are in the keepers' receipts.
pub(super) fn unacknowledged(state: &RunState, folder: &RunFolder) -> Result<Vec<Observed>, FileError> {
    Ok(receipt::executions(folder.receipts(state), state.batches)?
        .into_iter()
        .map(Observed::salvaged)
        .collect())
}

/// When a run that has lost its supervisor ended. A keeper notices that at once, and sweeps.
pub(super) fn last_sign_of_life(state: &RunState, folder: &RunFolder) -> Timestamp {
    let sweeps = folder
        .receipts(state)
        .into_iter()
        .filter_map(|receipt| receipt::swept(&receipt)?.at)
        .filter(|&at| at > state.last_event)
        .min();
    let executions = receipt::executions(folder.receipts(state), state.batches).unwrap_or_default();
    let ends = executions.iter().map(|execution| Timestamp(execution.timestamp.0 + execution.wall));
    ends.chain(sweeps).fold(state.last_event, Timestamp::max)
}

/// A run as it stands, for showing. Nothing on disk changes.
pub struct RunView {
    pub state: RunState,
    pub supervised: bool,
}

pub fn view(folder: &RunFolder) -> Result<RunView, Fault> {
    // Tested before and after, since the run may start or end while its journal is read.
    let supervised = folder.is_supervised();
    let mut state = journal::read(&folder.journal())?;
    let supervised = supervised || folder.is_supervised();
    if !supervised && state.status.is_none() && state.death.is_none() {
        state.death = Some((last_sign_of_life(&state, folder), Vec::new()));
    }
    if let Some(mut tasks) = state.in_flight.clone() {
        let observed = unacknowledged(&state, folder)?;
        let outcomes = Admitter::default().admit(&ValidationContext::of(&state, folder), observed);
        for (task, count) in &mut tasks {
            *count -= outcomes
                .iter()
                .filter(|done| done.task == *task && done.result != journal::TaskResult::CutOff)
                .count()
                .min(*count as usize) as u32;
        }
        tasks.retain(|(_, count)| *count > 0);
        let finished = Event::BatchFinished { id: state.batches, outcomes };
        let applied = state.apply(Entry { at: state.last_event, event: finished });
        applied.map_err(|impossible| JournalError { path: folder.journal(), problem: impossible.into() })?;
        state.in_flight = Some(tasks);
    }
    if !supervised && state.cleanup.is_none() && keepers_swept(&state, folder) {
        let grounds = "each keeper's receipt shows that it had no child left".into();
        state.cleanup =
            Some(CleanupResult { grade: Grade::Proven, grounds, survivors: Vec::new(), killed: Vec::new() });
    }
    Ok(RunView { state, supervised })
}

fn keepers_swept(state: &RunState, folder: &RunFolder) -> bool {
    state.unreleased().all(|(_, resource)| match resource {
        Resource::Keeper { role, .. } => receipt::is_clean(&folder.receipt(*role)),
        _ => true,
    })
}
