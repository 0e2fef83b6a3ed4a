//! What a layout decides.

use journal::{BenchmarkId, Block, Event, Group, Nanos, Pair, RunState};

use super::stopping::Budget;
use crate::analysis::rounds;
use crate::stats::round_rng::RoundRng;

/// The group that is being measured.
#[derive(Clone, Copy)]
pub struct GroupView<'a> {
    pub state: &'a RunState,
    pub group: &'a Group,
}

impl<'a> GroupView<'a> {
    pub fn current(state: &'a RunState) -> Option<Self> {
        Some(Self { state, group: state.current_group()? })
    }

    /// The members that may still get samples, in the order given.
    pub fn active(self) -> impl Iterator<Item = BenchmarkId> {
        self.group.members.iter().copied().filter(move |&id| self.state.benchmarks[id].is_active())
    }

    pub fn rng(self) -> RoundRng {
        RoundRng::new(self.state.plan.settings.seed, self.state.group)
    }

    /// Whether sampling stops by count, so that there is only one look.
    pub fn is_fixed(self, pair: Pair) -> bool {
        [pair.baseline, pair.candidate].iter().any(|&id| self.state.plan.benchmarks[id].repetitions.is_some())
    }

    /// The rounds so far of the least advanced comparison that may stop early.
    pub fn fewest_open_rounds(self) -> Option<usize> {
        let may_stop_early = self.state.open_pairs(self.group).filter(|&pair| !self.is_fixed(pair));
        may_stop_early.map(|pair| rounds::matched(self.state, pair).len()).min()
    }

    /// The time that a pair's samples, and the hooks around each, have taken.
    pub fn sampling_time(self, pair: Pair) -> Nanos {
        self.state.benchmarks[pair.baseline].sampling + self.state.benchmarks[pair.candidate].sampling
    }
}

/// A block is one setup, some samples and one cleanup. The defaults are those of plain rounds.
pub trait Strategy {
    /// True if all members share one block, and each takes one sample a round. False if each has blocks of its
    /// own, and a whole block is one round.
    fn shares_block(&self) -> bool {
        true
    }

    /// The members of the next block. `round` is that of the active members that are furthest behind.
    fn next_block(&self, view: GroupView, _round: u32) -> Vec<BenchmarkId> {
        view.active().collect()
    }

    /// How many more samples the open block takes.
    fn room(&self, _view: GroupView, _block: &Block) -> usize {
        usize::MAX
    }

    /// The members in the order of one round.
    fn order(&self, view: GroupView, round: u32) -> Vec<BenchmarkId> {
        view.rng().order(&view.group.members, round)
    }

    /// False if each member is sampled to its end by itself, and compared only then.
    fn takes_turns(&self) -> bool {
        true
    }

    /// Whether a pair with this many matched rounds is compared round by round.
    fn is_paired(&self, _view: GroupView, _pair: Pair, _rounds: usize) -> bool {
        true
    }

    /// Whether members that are in no pair sample on for as long as any pair is open.
    fn members_need_each_other(&self) -> bool {
        false
    }

    fn budget(&self, view: GroupView) -> Budget {
        Budget::of_comparison(&view.state.plan.settings)
    }

    /// The time that counts against a pair's budget.
    fn spent(&self, view: GroupView, pair: Pair) -> Nanos {
        view.sampling_time(pair)
    }

    /// What to record when a stopped run goes on.
    fn on_resume(&self) -> Option<Event> {
        None
    }
}
