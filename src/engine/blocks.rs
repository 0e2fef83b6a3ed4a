//! Sizes the blocks of benchmarks whose setups differ, from what their first blocks cost.

use journal::{BenchmarkId, Group, Layout, Nanos, RunState, Scope};

use super::judge::{DEFAULT_BUDGET, LEAST_ROUNDS};
use crate::stats::looks;

/// Blocks are sized so that this many rounds of them fit the budget.
const BLOCK_ROUNDS: f64 = 20.0;

/// The mean cost of one block's hooks and warmups, and of one sample.
#[derive(Clone, Copy)]
pub struct Costs {
    overhead: Nanos,
    sample: Nanos,
}

/// Over the members that have a sample.
pub fn block_costs(state: &RunState, group: &Group) -> Option<Costs> {
    let seen = || {
        group.members.iter().map(|&id| &state.benchmarks[id]).filter(|progress| !progress.samples.is_empty())
    };
    let each = 1.0 / seen().count() as f64;
    let overhead = seen().map(|one| one.overhead.times(each / f64::from(one.scopes))).sum();
    let sample: Nanos = seen().map(|one| one.sampling.times(each / one.samples.len() as f64)).sum();
    seen().next().map(|_| Costs { overhead, sample: sample.max(Nanos(1)) })
}

/// A pair's budget. The default allows for ten rounds, but not for setups that dwarf the samples.
pub fn block_budget(state: &RunState, Costs { overhead, sample }: Costs) -> Nanos {
    let ten_rounds = (overhead.min(sample.times(2.0)) + sample).times(2.0 * LEAST_ROUNDS as f64);
    state.plan.settings.budget.unwrap_or(DEFAULT_BUDGET.max(ten_rounds))
}

/// How many rounds of blocks, of one sample each, that budget allows.
fn affordable_rounds(state: &RunState, costs: Costs) -> f64 {
    block_budget(state, costs).as_f64() / (2.0 * (costs.overhead + costs.sample).as_f64())
}

/// Whether each member gets a single block, by choice or because alternating would take too long.
pub fn are_measured_apart(state: &RunState, group: &Group) -> bool {
    // Once a member has had its one long block, later costs cannot undo the choice.
    let went_ahead =
        |id: BenchmarkId| state.benchmarks[id].enough && state.plan.benchmarks[id].repetitions.is_none();
    let is_too_dear = |costs| {
        let fixed =
            group.members.iter().map(|&id| state.plan.benchmarks[id].repetitions.unwrap_or(u32::MAX)).max();
        affordable_rounds(state, costs) < f64::from(fixed.unwrap_or(u32::MAX).min(looks::FIRST as u32))
    };
    match group.layout {
        Layout::Rounds | Layout::Phases => false,
        Layout::Sequential => true,
        Layout::Blocks => {
            state.open_pairs(group).any(|pair| went_ahead(pair.baseline) || went_ahead(pair.candidate))
                || block_costs(state, group).is_some_and(is_too_dear)
        }
    }
}

/// How many more samples the open block takes.
pub fn block_room(state: &RunState, group: &Group, scope: &Scope) -> usize {
    let (planned, taken) =
        (&state.plan.benchmarks[scope.members[0]], state.benchmarks[scope.members[0]].samples.len());
    let size = block_costs(state, group).map_or(1.0, |costs| {
        let rounds = affordable_rounds(state, costs);
        let part_of = |all: u32| (f64::from(all) / rounds.min(BLOCK_ROUNDS).floor()).ceil();
        // More samples than match the overhead would add little; fewer may be all that fits.
        let per_sample = costs.overhead.as_f64() / costs.sample.as_f64();
        let free = per_sample.min((per_sample + 1.0) * rounds / BLOCK_ROUNDS - per_sample);
        planned.repetitions.map_or(free.min(planned.most_samples.map_or(f64::INFINITY, part_of)), part_of)
    });
    let below_bound = planned.most_samples.map_or(usize::MAX, |most| (most as usize).saturating_sub(taken));
    // A block has one sample at least, or its round would be missing.
    (size as usize)
        .saturating_sub(scope.samples as usize)
        .min(below_bound)
        .max(usize::from(scope.samples == 0))
}
