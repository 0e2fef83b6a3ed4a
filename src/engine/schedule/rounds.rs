//! One setup for all members. Each round has one sample of each, in shuffled order.

use super::strategy::Strategy;

pub struct Rounds;

impl Strategy for Rounds {}
