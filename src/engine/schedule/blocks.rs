//! For members whose setups differ: they alternate whole blocks, which are sized from what the first ones cost.

use journal::{BenchmarkId, Block, Nanos, Pair};

use super::stopping::Budget;
use super::strategy::{GroupView, Strategy};
use crate::stats::looks;

/// Blocks are sized so that the rounds which `same` needs fit the budget.
const TARGET_ROUNDS: f64 = looks::ROUNDS_FOR_SAME as f64;

pub struct Blocks {
    /// `None` until a member has a sample.
    costs: Option<Costs>,
    /// False if alternating would take too long, so that each member gets a single block.
    alternates: bool,
}

/// The mean cost of one block's hooks and warmups, and of one sample.
#[derive(Clone, Copy)]
struct Costs {
    overhead: Nanos,
    sample: Nanos,
}

impl Costs {
    fn so_far(GroupView { state, group }: GroupView) -> Option<Self> {
        let all = group.members.iter().map(|&id| &state.benchmarks[id]);
        let seen = all.filter(|measured| !measured.samples.is_empty());
        let weight = 1.0 / seen.clone().count() as f64;
        let overhead = seen.clone().map(|one| one.overhead.times(weight / f64::from(one.blocks))).sum();
        let sample: Nanos =
            seen.clone().map(|one| one.sampling.times(weight / one.samples.len() as f64)).sum();
        weight.is_finite().then(|| Self { overhead, sample: sample.max(Nanos(1)) })
    }

    /// The default budget stretches to its least number of rounds, but not for setups that dwarf the samples.
    fn budget(self, view: GroupView) -> Budget {
        let budget = Budget::of_comparison(&view.state.plan.settings);
        let round = (self.overhead.min(self.sample.times(2.0)) + self.sample).times(2.0);
        Budget { max_time: Some(budget.expected_time(round)), ..budget }
    }

    /// How many rounds that budget allows, with one sample in each block.
    fn affordable_rounds(self, view: GroupView) -> f64 {
        let time = self.budget(view).max_time.unwrap_or_default();
        time.as_f64() / (2.0 * (self.overhead + self.sample).as_f64())
    }
}

impl Blocks {
    pub fn new(view: GroupView) -> Self {
        let GroupView { state, group } = view;
        let costs = Costs::so_far(view);
        // Once a member has had its one long block, later costs cannot undo the choice.
        let went_ahead =
            |id: BenchmarkId| state.benchmarks[id].is_done && state.plan.benchmarks[id].repetitions.is_none();
        let has_parted =
            state.open_pairs(group).any(|pair| went_ahead(pair.baseline) || went_ahead(pair.candidate));
        let counts =
            group.members.iter().map(|&id| state.plan.benchmarks[id].repetitions.unwrap_or(u32::MAX));
        let needed_rounds = counts.max().unwrap_or(u32::MAX).min(looks::FIRST as u32);
        let is_too_slow = costs.is_some_and(|costs| costs.affordable_rounds(view) < f64::from(needed_rounds));
        Self { costs, alternates: !has_parted && !is_too_slow }
    }
}

impl Strategy for Blocks {
    fn shares_block(&self) -> bool {
        false
    }

    fn next_block(&self, view: GroupView, round: u32) -> Vec<BenchmarkId> {
        let is_due = |&id: &BenchmarkId| {
            view.state.benchmarks[id].is_active() && view.state.benchmarks[id].round == round
        };
        self.order(view, round).into_iter().filter(is_due).take(1).collect()
    }

    fn room(&self, view: GroupView, block: &Block) -> usize {
        if !self.alternates {
            return usize::MAX;
        }
        let planned = &view.state.plan.benchmarks[block.members[0]];
        let taken = view.state.benchmarks[block.members[0]].samples.len();
        let size = self.costs.map_or(1.0, |costs| {
            let rounds = costs.affordable_rounds(view);
            let part_of = |all: u32| (f64::from(all) / rounds.min(TARGET_ROUNDS).floor()).ceil();
            // More samples than match the overhead would add little; fewer may be all that fits.
            let per_sample = costs.overhead.as_f64() / costs.sample.as_f64();
            let free = per_sample.min((per_sample + 1.0) * rounds / TARGET_ROUNDS - per_sample);
            planned.repetitions.map_or(free.min(planned.max_samples.map_or(f64::INFINITY, part_of)), part_of)
        });
        let below_max = planned.max_samples.map_or(usize::MAX, |max| (max as usize).saturating_sub(taken));
        // A block has one sample at least, or its round would be missing.
        (size as usize)
            .saturating_sub(block.samples as usize)
            .min(below_max)
            .max(usize::from(block.samples == 0))
    }

    fn takes_turns(&self) -> bool {
        self.alternates
    }

    /// A few long blocks say more as separate samples than as a few rounds.
    fn is_paired(&self, view: GroupView, pair: Pair, rounds: usize) -> bool {
        let samples = [pair.baseline, pair.candidate].map(|id| view.state.benchmarks[id].samples.len());
        rounds >= looks::FIRST || (rounds > 1 && samples.iter().all(|&count| count <= rounds + 1))
    }

    fn budget(&self, view: GroupView) -> Budget {
        self.costs
            .map_or_else(|| Budget::of_comparison(&view.state.plan.settings), |costs| costs.budget(view))
    }

    fn spent(&self, view: GroupView, pair: Pair) -> Nanos {
        let overhead = |id: BenchmarkId| view.state.benchmarks[id].overhead;
        view.sampling_time(pair) + overhead(pair.baseline) + overhead(pair.candidate)
    }
}
