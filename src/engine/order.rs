//! What is random about a round. All of it follows from the run's seed.

use journal::{BenchmarkId, Group, RunState};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use crate::stats::looks;

/// The environment grows by up to one page, which puts the stack at every possible alignment.
const MOST_PADDING: u16 = 4096;

#[derive(Clone, Copy)]
enum Purpose {
    Order,
    Reversal,
    Padding,
}

fn dice(state: &RunState, purpose: Purpose, round: u32) -> Xoshiro256PlusPlus {
    let place = (state.group as u64) << 34 | u64::from(round) << 2 | purpose as u64;
    let seed = Xoshiro256PlusPlus::seed_from_u64(state.plan.settings.seed.cast_unsigned()).random::<u64>();
    Xoshiro256PlusPlus::seed_from_u64(seed ^ place)
}

/// The first round goes in the order given, since a command may need the files of the one before
/// it. One of the next few goes in reverse, so that a first verdict never rests on one order alone.
pub fn of_round(state: &RunState, group: &Group, round: u32) -> Vec<BenchmarkId> {
    let mut members = group.members.clone();
    if round == dice(state, Purpose::Reversal, 0).random_range(1..looks::FIRST as u32) {
        members.reverse();
    } else if round > 0 {
        members.shuffle(&mut dice(state, Purpose::Order, round));
    }
    members
}

/// All samples of a round get the same padding.
pub fn padding(state: &RunState, round: u32) -> u16 {
    dice(state, Purpose::Padding, round).random_range(0..MOST_PADDING)
}
