//! Which of a night's benchmarks look worse than their history, and the comparisons that check them.

use journal::{BenchmarkId, Group, Purpose, Reference, RunState};

use crate::metrics::{self, MetricId};
use crate::stats::summary::median;

/// The groups that were added to the plan, each with the benchmark that it checks.
pub fn checks(state: &RunState) -> impl Iterator<Item = (BenchmarkId, &Group)> {
    state.plan.groups.iter().filter_map(|group| match group.purpose {
        Purpose::HistoryCheck(suspect) => Some((suspect, group)),
        _ => None,
    })
}

pub fn check_of(state: &RunState, id: BenchmarkId) -> Option<&Group> {
    checks(state).find(|(suspect, _)| *suspect == id).map(|(_, group)| group)
}

/// Why the comparison for a suspect could not be made, if it could not.
pub fn obstacle(state: &RunState, id: BenchmarkId) -> Option<String> {
    let group = check_of(state, id)?;
    group.members.iter().find_map(|&member| {
        let side = state.plan.benchmarks[member].side;
        let unbuilt = state.sides[side]
            .failure
            .as_ref()
            .map(|_| format!("{} could not be checked out or built", state.plan.sides[side].label));
        unbuilt.or_else(|| {
            state.benchmarks[member].has_failed().then(|| format!("{} failed", state.plan.label(member)))
        })
    })
}

pub fn looks_worse(state: &RunState, reference: &Reference) -> bool {
    let measured = &state.benchmarks[reference.benchmark];
    let values = metrics::values(&measured.samples, MetricId::of(&reference.metric));
    // A figure that is gone must be looked into as well.
    !measured.has_failed()
        && (values.is_empty()
            || reference.better.is_worse(median(&values), reference.level, reference.tolerance))
}
