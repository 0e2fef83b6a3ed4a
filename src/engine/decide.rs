//! Picks a run's next step from its state alone.

use journal::{
    BenchmarkId, Event, FailureKind, Grade, Mode, Phase, Resource, RunState, SideId, SideRole, Status,
    StopReason, Task,
};

use super::action::Action;
use super::schedule::{self, GroupView};
use super::{checkouts, followup, retire, traces};
use crate::analysis::{coverage, gate};

/// `closing_hooks` says whether conclude and cleanup hooks may still run once the run has stopped.
pub fn decide(state: &RunState, closing_hooks: bool) -> Action {
    match state.phase {
        Phase::Created | Phase::Building | Phase::Measuring if state.stop.is_some() => {
            Event::Entered(Phase::CleaningUp).into()
        }
        Phase::Created => Event::Entered(Phase::Building).into(),
        Phase::Building => build(state),
        Phase::Measuring => measure(state),
        Phase::CleaningUp => clean_up(state, closing_hooks),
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

fn is_unbound(state: &RunState, id: BenchmarkId) -> bool {
    state.benchmarks[id].binding.is_none() && state.sides[state.plan.benchmarks[id].side].ready
}

fn build(state: &RunState) -> Action {
    let sides = unready(state);
    if is_unbuildable(state, &sides) {
        // Follow-up work passes over a commit that does not build.
        let is_followup = state
            .current_group()
            .is_some_and(|group| group.members.iter().any(|&id| state.plan.role_of(id) == SideRole::Added));
        return if is_followup {
            Event::Entered(Phase::Measuring)
        } else {
            Event::Stopped(StopReason::BuildFailed)
        }
        .into();
    }
    // All checkouts come first, so that a working tree is copied before it can change much.
    for &side in sides.iter().filter(|&&side| !state.sides[side].checked_out) {
        let Some(checkout) = &state.plan.sides[side].checkout else { continue };
        return if state.held_checkout(side).is_some() {
            Action::Run(vec![(Task::Checkout(side), 0)])
        } else if checkouts::wants_slot(state, side) {
            followup::bisect::free_slot(state).unwrap_or(Action::Lease(side))
        } else {
            Event::Acquired(Resource::Checkout(checkout.path.clone())).into()
        };
    }
    if let Some(&side) = sides.first()
        && traces::due(state).is_none()
    {
        let unbuilt = state.plan.sides[side].build.is_some() && state.sides[side].build_time.is_none();
        return if unbuilt { Action::Run(vec![(Task::Build(side), 0)]) } else { Action::Fingerprint(side) };
    }
    let unbound: Vec<_> = state.plan.benchmark_ids().filter(|&id| is_unbound(state, id)).collect();
    if unbound.is_empty() { Event::Entered(Phase::Measuring).into() } else { Action::Bind(unbound) }
}

fn measure(state: &RunState) -> Action {
    let Some(view) = GroupView::current(state) else { return followup::next(state) };
    let unready = unready(state);

    if is_unbuildable(state, &unready) && state.block.is_none() {
        Event::GroupFinished.into()
    } else if view.group.members.iter().any(|&id| is_unbound(state, id)) {
        Event::Entered(Phase::Building).into()
    } else if let Some(action) = traces::next(state) {
        action
    } else if !unready.is_empty() {
        Event::Entered(Phase::Building).into()
    } else {
        schedule::next(view)
    }
}

fn clean_up(state: &RunState, closing_hooks: bool) -> Action {
    if state.cleanup.is_some() {
        return if state.in_flight.is_some() {
            Action::Salvage
        } else {
            Event::Entered(Phase::Validating).into()
        };
    }
    match state.owed().next() {
        Some((id, step)) if closing_hooks && state.in_flight.is_none() => Action::once(state, id, step),
        _ => Action::Release,
    }
}

fn validate(state: &RunState) -> Action {
    // The user who pressed Ctrl-C knows why it stopped, and should not wait for symbols.
    if !state.undiagnosed.is_empty() && state.stop != Some(StopReason::Signal(libc::SIGINT)) {
        return Action::Diagnose;
    }
    let provisional = schedule::provisional(state);
    if !provisional.is_empty() {
        return Action::Record(provisional.into_iter().map(Event::Judged).collect());
    }
    // While something may still run in a checkout, it stays.
    retire::next(state, |_| state.is_clean()).unwrap_or_else(|| {
        Action::Record(
            gate::result(state)
                .map(Event::Gated)
                .into_iter()
                .chain([Event::Finished(conclusion(state))])
                .collect(),
        )
    })
}

fn is_only_unsupported(state: &RunState) -> bool {
    let mut failures = state.benchmarks.iter().flat_map(|measured| &measured.failures).peekable();
    failures.peek().is_some() && failures.all(|(_, failure)| failure.kind == FailureKind::Unsupported)
}

fn conclusion(state: &RunState) -> Status {
    let failed = match state.plan.mode {
        // A commit that cannot be measured is only skipped.
        Mode::Bisect { .. } => state.findings.first().is_none_or(|finding| finding.first_bad.is_none()),
        _ => state.plan.benchmark_ids().any(|id| {
            state.benchmarks[id].has_failed()
                && state.plan.role_of(id) != SideRole::Added
                && !coverage::is_new(state, id)
        }),
    };
    let proven = state.cleanup.as_ref().is_some_and(|cleanup| cleanup.grade == Grade::Proven);
    // An explanation and a night's bisection have only the time that is left.
    let is_searching = !state.alarms.is_empty() || state.has_profiled();
    match state.stop {
        Some(StopReason::Deadline) if is_searching && state.rejections.is_empty() && !failed && proven => {
            Status::ChecksPassed
        }
        _ if !state.rejections.is_empty() => Status::Failed,
        Some(StopReason::Crashed) => Status::Crashed,
        Some(StopReason::Signal(_) | StopReason::Fault(_)) => Status::Interrupted,
        Some(
            StopReason::BuildFailed
            | StopReason::Deadline
            | StopReason::Survivors
            | StopReason::WaitedTooLong { .. },
        ) => Status::Failed,
        _ if failed && proven && is_only_unsupported(state) => Status::Unsupported,
        Some(StopReason::CaseFailed) => Status::Failed,
        None if failed || !proven => Status::Failed,
        None => Status::ChecksPassed,
    }
}
