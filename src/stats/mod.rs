//! Statistics: numbers in, numbers out. `docs/verdicts.md` explains the method.

pub mod bound;
mod drift;
pub mod interval;
pub mod looks;
pub mod paired;
pub mod round_rng;
pub mod steps;
pub mod summary;
mod tails;
pub mod trend;
