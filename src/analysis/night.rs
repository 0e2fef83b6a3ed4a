//! Where each benchmark of a night stands with its accepted commit.

use std::collections::HashMap;

use journal::{
    Alarm, Basis, BenchmarkId, Commit, Finding, Group, HistoryCheck, KnownPass, Mode, Onset, Purpose,
    Reference, RunState, SideId, Task,
};

/// The accepted commit and the night after it are simply tried. After those, halving takes fewer builds.
const TRIED_IN_TURN: usize = 2;

#[derive(Clone, Copy)]
pub enum Course<'a> {
    /// It failed in place, or the run stopped before it.
    NotMeasured,
    /// It is gated for the first time, and has nothing to be compared with.
    Baseline,
    Known(&'a KnownPass),
    /// git has none of the commits that would do.
    Gone,
    Compare(&'a str),
    /// Find out whether it runs at this commit.
    Probe(&'a str),
    Compared(&'a Group),
    /// It runs at none of the commits that would do. The group is the first that tried.
    Unrunnable(&'a Group),
}

pub fn check(state: &RunState) -> Option<&HistoryCheck> {
    match &state.plan.mode {
        Mode::Night(check) => Some(check),
        _ => None,
    }
}

/// Empty unless the run is a night.
pub fn courses(state: &RunState) -> Vec<(&Reference, Course<'_>)> {
    let Some(check) = check(state) else { return Vec::new() };
    let mut tries: HashMap<(BenchmarkId, bool), Vec<&Group>> = HashMap::new();
    for group in &state.plan.groups {
        if let Some(id) = group.purpose.original() {
            tries.entry((id, matches!(group.purpose, Purpose::NewFigures(_)))).or_default().push(group);
        }
    }
    let of = |reference: &Reference| {
        tries.get(&(reference.benchmark, reference.basis == Basis::NewFigures)).map_or(&[][..], Vec::as_slice)
    };
    check
        .references
        .iter()
        .map(|reference| (reference, course(state, check, reference, of(reference))))
        .collect()
}

fn course<'a>(
    state: &RunState,
    check: &'a HistoryCheck,
    reference: &'a Reference,
    tries: &[&'a Group],
) -> Course<'a> {
    let measured = &state.benchmarks[reference.benchmark];
    if measured.has_failed() || measured.samples.is_empty() {
        return Course::NotMeasured;
    }
    if reference.basis == Basis::FirstNight {
        return Course::Baseline;
    }
    if let Some(known) = &reference.known {
        return Course::Known(known);
    }
    let is_comparison = |group: &&&Group| !matches!(group.purpose, Purpose::Probe(_));
    if let Some(group) = tries.iter().rfind(is_comparison).filter(|group| !base_cannot_run(state, group)) {
        return Course::Compared(group);
    }
    let substitutes = reference.substitutes.and_then(|first| check.nights.get(first..)).unwrap_or_default();
    let commits: Vec<&String> =
        (!reference.is_gone).then_some(&reference.commit).into_iter().chain(substitutes).collect();
    let positions = |can_run: bool| {
        let found = tries.iter().filter(move |group| base_cannot_run(state, group) != can_run);
        found.filter_map(|group| commits.iter().position(|commit| *commit == base_commit(state, group)))
    };
    let low = positions(false).max().map_or(0, |failed| failed + 1);
    let high = positions(true).filter(|&position| position >= low).min().unwrap_or(commits.len());
    match tries.first() {
        _ if low == commits.len() && reference.basis == Basis::NewFigures => Course::Baseline,
        None if commits.is_empty() => Course::Gone,
        Some(_) if low == commits.len() && reference.basis == Basis::LastNight => Course::Baseline,
        Some(first) if low == commits.len() => Course::Unrunnable(first),
        _ if low == high || tries.len() < TRIED_IN_TURN => Course::Compare(commits[low]),
        _ => Course::Probe(commits[low.midpoint(high)]),
    }
}

/// In a night's groups, the earlier commit's benchmarks come first.
pub fn base_side(state: &RunState, group: &Group) -> SideId {
    state.plan.benchmarks[group.members[0]].side
}

pub fn base_commit<'a>(state: &'a RunState, group: &Group) -> &'a str {
    state.plan.commit(base_side(state, group))
}

/// Whether the earlier commit does not build, or never ran the benchmark, for a reason of its own. If tonight's
/// checkout fails too, or a checkout cannot be made, another commit would do no better.
fn base_cannot_run(state: &RunState, group: &Group) -> bool {
    let base = base_side(state, group);
    let (own, others): (Vec<BenchmarkId>, Vec<BenchmarkId>) =
        group.members.iter().partition(|&&id| state.plan.benchmarks[id].side == base);
    let never_ran =
        |&id: &BenchmarkId| state.benchmarks[id].has_failed() && state.benchmarks[id].samples.is_empty();
    let borrows = group
        .pairs
        .iter()
        .any(|&pair| state.refusals(pair).iter().any(|reason| reason.id == NOT_IN_REVISION));
    let has_failed = |&id: &BenchmarkId| {
        state.benchmarks[id].has_failed() || state.sides[state.plan.benchmarks[id].side].failure.is_some()
    };
    (matches!(state.sides[base].failure, Some((Task::Build(_), _))) || own.iter().any(never_ran) || borrows)
        && !others.iter().any(has_failed)
}

/// The id of the refusal of a file that the user's tree has and the side's revision lacks.
pub const NOT_IN_REVISION: &str = "not-in-revision";

/// Whether the side is a checkout of another commit than the one that a night or a backfill is about.
pub fn is_earlier_commit(state: &RunState, side: SideId) -> bool {
    let commit = state.plan.sides[side].checkout.as_ref().map(|checkout| &checkout.commit);
    match &state.plan.mode {
        Mode::Night(check) => {
            commit.is_some() && commit != check.tonight.checkout.as_ref().map(|own| &own.commit)
        }
        Mode::Backfill(_) => side != SideId(0),
        _ => false,
    }
}

/// Tonight's bisection for an alarm, if it has ended.
pub fn finding<'a>(state: &'a RunState, alarm: &Alarm) -> Option<&'a Finding> {
    let title = &state.plan.benchmarks[alarm.benchmark].title;
    state.findings.iter().find(|finding| finding.titles.contains(title))
}

/// What is known of the alarm by now.
pub fn onset(state: &RunState, alarm: &Alarm) -> Onset {
    match finding(state, alarm) {
        Some(found) => Onset {
            culprit: found.first_bad.clone().filter(|_| found.untested.is_empty()),
            is_searched: true,
            is_partial: found.part.is_some(),
            ..alarm.onset.clone()
        },
        None => alarm.onset.clone(),
    }
}

pub fn culprit<'a>(state: &'a RunState, alarm: &'a Alarm) -> Option<&'a Commit> {
    let known = || alarm.commits.iter().find(|commit| Some(&commit.id) == alarm.onset.culprit.as_ref());
    finding(state, alarm)
        .filter(|found| found.untested.is_empty())
        .and_then(|found| found.culprit.as_ref())
        .or_else(known)
}
