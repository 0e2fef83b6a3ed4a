//! What the comparisons of a bisection say of each commit.

use journal::{Better, Comparison, Group, Mode, Purpose, RunState, SideId, Verdict};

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

/// Whether `bisect` looks for a gain, since that is all that its ends show.
fn seeks_gain(state: &RunState) -> bool {
    let ends = || {
        state
            .plan
            .groups
            .iter()
            .take(1)
            .flat_map(|ends| state.judgements_of(ends))
            .flat_map(|judged| &judged.comparisons)
    };
    matches!(state.plan.mode, Mode::Bisect { .. })
        && !ends().any(gate::is_regression)
        && ends().any(|row| row.gating && row.verdict == Verdict::Faster)
}

/// The change that a search looks for.
#[derive(Clone, Copy)]
pub struct Sought {
    pub is_gain: bool,
}

impl Sought {
    pub fn of(state: &RunState) -> Self {
        Self { is_gain: seeks_gain(state) }
    }

    pub fn is_in(self, row: &Comparison) -> bool {
        row.gating && row.verdict == if self.is_gain { Verdict::Faster } else { Verdict::Slower }
    }

    /// As a ratio above one.
    pub fn size(self, row: &Comparison) -> f64 {
        if self.is_gain { 1.0 / worsening(row) } else { worsening(row) }
    }

    /// The same for the two ends of its interval, the lesser first.
    pub fn range(self, row: &Comparison) -> Option<(f64, f64)> {
        let is_rise = self.is_gain == (row.better == Better::Higher);
        row.interval.map(|(low, high)| if is_rise { (low, high) } else { (1.0 / high, 1.0 / low) })
    }

    /// What people are told of a commit.
    pub fn name_of(self, standing: Standing) -> &'static str {
        match (standing, self.is_gain) {
            (Standing::Good, false) => "good",
            (Standing::Bad, false) | (Standing::Good, true) => "slow",
            (Standing::Bad, true) => "fast",
            (Standing::Skipped, _) => "skipped",
        }
    }

    pub fn word(self) -> &'static str {
        if self.is_gain { "faster" } else { "slower" }
    }
}

/// What a finished group says of its candidate. An inconclusive step goes by its estimate, which the final
/// comparison checks.
pub fn standing(state: &RunState, group: &Group) -> Standing {
    let is_step = group.purpose == Purpose::BisectStep;
    let sought = Sought::of(state);
    let seems_there = |row: &Comparison| {
        is_step && row.gating && sought.size(row) > 1.0 + row.threshold.unwrap_or(group.threshold)
    };
    let mut comparisons = state.judgements_of(group).flat_map(|judged| &judged.comparisons);
    if comparisons.any(|one| sought.is_in(one) || seems_there(one)) {
        Standing::Bad
    } else if state.judgements_of(group).count() < group.pairs.len() {
        Standing::Skipped
    } else {
        Standing::Good
    }
}

/// The row that stands for a group: the change that is sought, or else the first that gates.
pub fn deciding<'a>(state: &'a RunState, group: &Group) -> Option<&'a Comparison> {
    let rows = state.judgements_of(group).flat_map(|judged| &judged.comparisons);
    rows.filter(|one| one.gating).min_by_key(|one| !Sought::of(state).is_in(one))
}
