//! Where a side is checked out and built: in the run's own folder, or in a slot of the store's kept builds.

use std::path::PathBuf;

use journal::{
    Bytes, Event, FailureKind, Resource, ResourceId, RunState, SideId, SideRole, Task, TaskOutcome,
    TaskResult, Timestamp,
};

use super::fault::Fault;
use super::supervisor::Supervisor;
use crate::actors::message::{Build, Cleanup, starts_traced};
use crate::analysis::caveats::Caveat;
use crate::builds::{self, Label, Request, Slot};

/// Whether the side is the baseline of what is measured now, or was of what was measured last.
pub fn is_base(state: &RunState, side: SideId) -> bool {
    let plan = &state.plan;
    let groups = plan.groups[state.group..].iter().chain(state.finished_groups().iter().rev());
    let roles = groups
        .filter_map(|group| group.pairs.first())
        .flat_map(|pair| [(pair.baseline, true), (pair.candidate, false)]);
    let mut own = roles.filter(|&(id, _)| plan.benchmarks[id].side == side);
    own.next().map_or(plan.sides[side].role == SideRole::Baseline, |(_, is_base)| is_base)
}

/// A checked worker vouches for a clean build.
pub fn wants_slot(state: &RunState, side: SideId) -> bool {
    let plan = &state.plan;
    plan.settings.build_cache > Bytes(0)
        && plan.sides[side].build.is_some()
        && plan.workers().next().is_none()
}

fn request(state: &RunState, side: SideId) -> Option<Request> {
    let planned = &state.plan.sides[side];
    let (checkout, build) = planned.checkout.as_ref().zip(planned.build.as_ref())?;
    let members = state.plan.groups[state.group..].iter().flat_map(|group| &group.members);
    let mut others: Vec<SideId> =
        members.map(|&id| state.plan.benchmarks[id].side).filter(|&other| other != side).collect();
    others.dedup();
    Some(Request {
        label: Label {
            key: builds::project_key(&state.origin, checkout, build),
            project: state.origin.project.clone(),
            commit: checkout.commit.clone(),
            dirty: checkout.dirty,
            is_base: is_base(state, side),
            run_id: state.origin.run_id.clone(),
            used: Timestamp::now(),
            size: Bytes(0),
        },
        is_incremental: build.incremental,
        spared: others.into_iter().map(|other| state.plan.commit(other).to_owned()).collect(),
    })
}

impl Supervisor {
    pub(super) async fn lease_slot(&mut self, side: SideId) -> Result<(), Fault> {
        let request = Box::new(
            request(self.state(), side).expect("only a side with a checkout and a build wants a slot"),
        );
        let (store, run) = (self.store.clone(), self.claim.folder.clone());
        let slot = self.actors.build.ask(|reply| Build::Lease(store, run, request, reply)).await??;
        self.hold_checkout(side, slot.checkout())
    }

    pub(super) fn hold_checkout(&mut self, side: SideId, path: PathBuf) -> Result<(), Fault> {
        self.record(Event::Moved(side, path.as_path().into()))?;
        self.record(Event::Acquired(Resource::Checkout(path.into())))
    }

    /// A build that failed by itself may still be built on. One that was killed may have left half a file.
    pub(super) async fn keep_build(&mut self, outcome: &TaskOutcome) -> Result<(), Fault> {
        let (side, time) = match (outcome.task, &outcome.result) {
            (Task::Build(side), TaskResult::Passed) => (side, Some(outcome.wall)),
            (Task::Build(side), TaskResult::Failed(failure)) if failure.kind == FailureKind::ExitCode => {
                (side, None)
            }
            _ => return Ok(()),
        };
        if self.state().is_kept(side) {
            let slot = Slot::of_checkout(self.state().plan.sides[side].root());
            let run = self.claim.folder.clone();
            let trace = starts_traced(self.state(), outcome.task).then(|| run.build_trace(side));
            self.actors.build.ask(|reply| Build::Keep(slot, trace, time, run, reply)).await??;
        }
        Ok(())
    }

    pub(super) async fn discard(&mut self, id: ResourceId) -> Result<(), Fault> {
        self.commit_intent()?;
        let state = self.state();
        let Resource::Checkout(recorded) = &state.resources[id].resource else { return Ok(()) };
        let (store, run, limit) =
            (self.store.clone(), self.claim.folder.clone(), state.plan.settings.build_cache);
        let mut path = recorded.as_path().to_owned();
        let outcome = if !path.starts_with(state.origin.location.as_path()) {
            let released =
                self.actors.build.ask(|reply| Build::Release(store, run, path.clone(), limit, reply));
            released.await?.map_err(|error| error.source)
        } else if state.plan.settings.keeps_checkouts {
            Ok(())
        } else {
            // Whatever the journal says, nothing outside the run's own folder is removed.
            path = run.path().join(path.file_name().unwrap_or("checkout".as_ref()));
            self.actors.cleanup.ask(|reply| Cleanup::Discard(path.clone(), reply)).await?
        };
        if let Err(error) = outcome {
            let left = Caveat::CheckoutLeft { path: path.display().to_string(), error: error.to_string() };
            self.record(Event::Noted(left.into()))?;
        }
        self.record(Event::Released(id))
    }
}
