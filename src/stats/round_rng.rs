//! What is random about a round. All of it follows from the run's seed.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::looks;

/// The environment grows by up to one page, which puts the stack at every possible alignment.
const MAX_PADDING: u16 = 4096;

#[derive(Clone, Copy)]
enum Purpose {
    Order,
    Reversal,
    Padding,
}

/// The random numbers of one group of benchmarks.
#[derive(Clone, Copy)]
pub struct RoundRng(u64);

impl RoundRng {
    pub fn new(seed: i64, group: usize) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed.cast_unsigned()).random::<u64>() ^ (group as u64) << 34)
    }

    fn roll(self, purpose: Purpose, round: u32) -> Xoshiro256PlusPlus {
        Xoshiro256PlusPlus::seed_from_u64(self.0 ^ u64::from(round) << 2 ^ purpose as u64)
    }

    /// The first round goes in the order given, since a command may need the files of the one before
    /// it. One of the next few goes in reverse, so that a first verdict never rests on one order alone.
    pub fn order<T: Clone>(self, members: &[T], round: u32) -> Vec<T> {
        let mut members = members.to_vec();
        if round == self.roll(Purpose::Reversal, 0).random_range(1..looks::FIRST as u32) {
            members.reverse();
        } else if round > 0 {
            members.shuffle(&mut self.roll(Purpose::Order, round));
        }
        members
    }

    /// All samples of a round get the same padding.
    pub fn padding(self, round: u32) -> u16 {
        self.roll(Purpose::Padding, round).random_range(0..MAX_PADDING)
    }
}
