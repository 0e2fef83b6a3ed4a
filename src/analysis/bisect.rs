//! What the comparisons of a bisection say of each commit.

use journal::{Better, Comparison, Group, Purpose, RunState, SideId};

use super::gate;
use crate::public_names::public_names;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Good,
    Bad,
    Skipped,
}

public_names! {
    Standing { Good = "good", Bad = "bad", Skipped = "skipped" }
}

/// The baseline's and the candidate's side, which all pairs of the group share.
pub fn sides(state: &RunState, group: &Group) -> (SideId, SideId) {
    let pair = group.pairs[0];
    (state.plan.benchmarks[pair.baseline].side, state.plan.benchmarks[pair.candidate].side)
}

/// How much worse the candidate is, as a ratio above one whatever the metric's direction.
pub fn worsening(comparison: &Comparison) -> f64 {
    comparison.ratio.map_or(1.0, |ratio| if comparison.better == Better::Lower { ratio } else { 1.0 / ratio })
}

/// What a finished group says of its candidate. An inconclusive step goes by its estimate, which the final
/// comparison checks.
pub fn standing(state: &RunState, group: &Group) -> Standing {
    let is_step = group.purpose == Purpose::BisectStep;
    let looks_slow = |one: &Comparison| is_step && one.gating && worsening(one) > 1.0 + group.threshold;
    let mut comparisons = state.judgements_of(group).flat_map(|judged| &judged.comparisons);
    if comparisons.any(|one| gate::is_regression(one) || looks_slow(one)) {
        Standing::Bad
    } else if state.judgements_of(group).count() < group.pairs.len() {
        Standing::Skipped
    } else {
        Standing::Good
    }
}

/// The same for the better end of its interval.
pub fn least_worsening(comparison: &Comparison) -> Option<f64> {
    comparison.interval.map(|(low, high)| if comparison.better == Better::Lower { low } else { 1.0 / high })
}
