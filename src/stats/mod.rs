//! Statistics: numbers in, numbers out. `docs/verdicts.md` explains the method.

pub mod dice;
mod interval;
pub mod looks;
pub mod paired;
pub mod steps;
pub mod summary;
mod tails;
pub mod trend;
