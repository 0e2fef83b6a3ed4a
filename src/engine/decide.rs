//! Picks a run's next step from its state alone.

use journal::{
    BenchmarkId, Event, FailureKind, Grade, Phase, Resource, ResourceId, RunState, SideId, Status,
    StopReason, Task,
};

use super::{confirm, judge, schedule, search};
use crate::store::RunFolder;

/// One execution, and the round that it belongs to.
pub type Slot = (Task, u32);

#[derive(Debug, PartialEq)]
pub enum Action {
    /// Nothing needs doing but to write these down.
    Record(Vec<Event>),
    Run(Vec<Slot>),
    Fingerprint(SideId),
    Bind(Vec<BenchmarkId>),
    /// Choose a bisection's next comparison.
    Search,
    /// End all the run's processes.
    Release,
    /// Take what the keepers' receipts hold of a batch that nobody saw finish.
    Salvage,
    Check(SideId),
    Discard(ResourceId),
    Done,
}

impl From<Event> for Action {
    fn from(event: Event) -> Self {
        Self::Record(vec![event])
    }
}

/// `closing_hooks` says whether conclude and cleanup hooks may still run once the run has stopped.
pub fn decide(state: &RunState, closing_hooks: bool) -> Action {
    match state.phase {
        Phase::Created | Phase::Building | Phase::Measuring if state.stop.is_some() => {
            Event::Entered(Phase::Settling).into()
        }
        Phase::Created => Event::Entered(Phase::Building).into(),
        Phase::Building => build(state),
        Phase::Measuring => measure(state),
        Phase::Settling => settle(state, closing_hooks),
        Phase::Validating => validate(state),
        Phase::Finished => Action::Done,
    }
}

/// The sides that the current group needs and that are not ready.
fn unready(state: &RunState) -> Vec<SideId> {
    let members = state.current_group().into_iter().flat_map(|group| &group.members);
    let mut sides: Vec<SideId> = members.map(|&id| state.plan.benchmarks[id].side).collect();
    sides.retain(|&side| !state.sides[side].ready);
    sides.sort_unstable();
    sides.dedup();
    sides
}

fn is_unbuildable(state: &RunState, sides: &[SideId]) -> bool {
    sides.iter().any(|&side| state.sides[side].failure.is_some())
}

fn build(state: &RunState) -> Action {
    let sides = unready(state);
    if is_unbuildable(state, &sides) {
        // A bisection or a history check passes over an added commit that does not build.
        return if state.is_probing() {
            Event::Entered(Phase::Measuring)
        } else {
            Event::Stopped(StopReason::BuildFailed)
        }
        .into();
    }
    // All checkouts come first, so that a working tree is copied before it can change much.
    for &side in sides.iter().filter(|&&side| !state.sides[side].checked_out) {
        let Some(checkout) = &state.plan.sides[side].checkout else { continue };
        let resource = Resource::Checkout(checkout.path.clone());
        let recorded = state.unreleased().any(|(_, held)| *held == resource);
        return if recorded {
            Action::Run(vec![(Task::Checkout(side), 0)])
        } else {
            Event::Acquired(resource).into()
        };
    }
    if let Some(&side) = sides.first() {
        let unbuilt = state.plan.sides[side].build.is_some() && state.sides[side].build_time.is_none();
        return if unbuilt { Action::Run(vec![(Task::Build(side), 0)]) } else { Action::Fingerprint(side) };
    }
    let is_unbound = |&id: &BenchmarkId| {
        state.benchmarks[id].binding.is_none() && state.sides[state.plan.benchmarks[id].side].ready
    };
    let unbound: Vec<_> = (0..state.benchmarks.len()).map(BenchmarkId).filter(is_unbound).collect();
    if unbound.is_empty() { Event::Entered(Phase::Measuring).into() } else { Action::Bind(unbound) }
}

fn measure(state: &RunState) -> Action {
    let Some(group) = state.current_group() else {
        if state.plan.search.is_none() || state.finding.is_some() {
            return confirm::next(state, &RunFolder::at(state.origin.location.as_path().into()))
                .unwrap_or(Event::Entered(Phase::Settling))
                .into();
        }
        let wanted = search::sides_worth_keeping(state);
        return retire(state, |side| !wanted.contains(&side)).unwrap_or(Action::Search);
    };
    let unready = unready(state);
    if is_unbuildable(state, &unready) {
        Event::GroupFinished.into()
    } else if !unready.is_empty() || group.members.iter().any(|&id| state.benchmarks[id].binding.is_none()) {
        Event::Entered(Phase::Building).into()
    } else {
        schedule::next(state, group)
    }
}

fn settle(state: &RunState, closing_hooks: bool) -> Action {
    if state.settlement.is_some() {
        return if state.in_flight.is_some() {
            Action::Salvage
        } else {
            Event::Entered(Phase::Validating).into()
        };
    }
    match state.owed().next().filter(|_| closing_hooks && state.in_flight.is_none()) {
        Some((id, step)) => Action::Run(vec![(Task::Benchmark(id, step), state.benchmarks[id].round)]),
        None => Action::Release,
    }
}

fn validate(state: &RunState) -> Action {
    let provisional = judge::provisional(state);
    if !provisional.is_empty() {
        return Action::Record(provisional.into_iter().map(Event::Judged).collect());
    }
    // While something may still run in a checkout, it stays.
    retire(state, |_| state.is_clean()).unwrap_or_else(|| Event::Finished(conclusion(state)).into())
}

/// Checks the evidence of the sides that are done with, and then removes their checkouts.
fn retire(state: &RunState, is_done: impl Fn(SideId) -> bool) -> Option<Action> {
    // Long after a crash, the files may have changed for good reasons; `resume` checks them itself.
    let is_fresh = state.stop != Some(StopReason::Crashed);
    (0..state.sides.len()).map(SideId).filter(|&side| is_done(side)).find_map(|side| {
        if is_fresh && state.sides[side].ready && !state.sides[side].checked {
            return Some(Action::Check(side));
        }
        let resource = Resource::Checkout(state.plan.sides[side].checkout.as_ref()?.path.clone());
        state.unreleased().find(|(_, held)| **held == resource).map(|(id, _)| Action::Discard(id))
    })
}

fn is_only_unsupported(state: &RunState) -> bool {
    let mut failures = state.benchmarks.iter().flat_map(|progress| &progress.failures).peekable();
    failures.peek().is_some() && failures.all(|(_, failure)| failure.kind == FailureKind::Unsupported)
}

fn conclusion(state: &RunState) -> Status {
    let failed = match &state.plan.search {
        // A commit that cannot be measured is only skipped.
        Some(_) => state.finding.as_ref().is_none_or(|finding| finding.first_bad.is_none()),
        // So is an older commit that a night is held against.
        None => state.benchmarks.iter().zip(&state.plan.benchmarks).any(|(progress, planned)| {
            progress.has_failed() && (state.plan.watch.is_none() || planned.side.0 == 0)
        }),
    };
    let proven = state.settlement.as_ref().is_some_and(|settlement| settlement.grade == Grade::Proven);
    match state.stop {
        _ if !state.rejections.is_empty() => Status::Failed,
        Some(StopReason::Crashed) => Status::Crashed,
        Some(StopReason::Signal(_) | StopReason::Fault(_)) => Status::Interrupted,
        Some(StopReason::BuildFailed | StopReason::Deadline | StopReason::Survivors) => Status::Failed,
        _ if failed && proven && is_only_unsupported(state) => Status::Unsupported,
        Some(StopReason::CaseFailed) => Status::Failed,
        None if failed || !proven => Status::Failed,
        None => Status::ChecksPassed,
    }
}
