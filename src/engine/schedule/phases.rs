//! The members are the ordered phases of an iteration, and each may need what those before it have left. A
//! round is one whole iteration of each side.

use journal::{BenchmarkId, Event, Nanos, Pair};

use super::strategy::{GroupView, Strategy};

pub struct Phases {
    /// All phases run for the sake of those that are compared, so their time is divided among the pairs.
    spent_on_each_pair: Nanos,
}

impl Phases {
    pub fn new(GroupView { state, group }: GroupView) -> Self {
        let spent: Nanos = group.members.iter().map(|&id| state.benchmarks[id].sampling).sum();
        Self { spent_on_each_pair: spent.times(1.0 / group.pairs.len().max(1) as f64) }
    }
}

impl Strategy for Phases {
    /// Only the sides are shuffled.
    fn order(&self, view: GroupView, round: u32) -> Vec<BenchmarkId> {
        let side = |&id: &BenchmarkId| view.state.plan.benchmarks[id].side;
        let iterations: Vec<_> = view.group.members.chunk_by(|one, next| side(one) == side(next)).collect();
        view.rng().order(&iterations, round).concat()
    }

    fn members_need_each_other(&self) -> bool {
        true
    }

    fn spent(&self, _view: GroupView, _pair: Pair) -> Nanos {
        self.spent_on_each_pair
    }

    fn on_resume(&self) -> Option<Event> {
        Some(Event::IterationRestarted)
    }
}
