//! One block for each member, in the order given. The comparisons are unpaired.

use journal::{BenchmarkId, Pair};

use super::strategy::{GroupView, Strategy};

pub struct Sequential;

impl Strategy for Sequential {
    fn shares_block(&self) -> bool {
        false
    }

    fn next_block(&self, view: GroupView, _round: u32) -> Vec<BenchmarkId> {
        view.active().take(1).collect()
    }

    fn takes_turns(&self) -> bool {
        false
    }

    fn is_paired(&self, _view: GroupView, _pair: Pair, _rounds: usize) -> bool {
        false
    }
}
