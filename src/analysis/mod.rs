//! What a run's samples mean: comparisons, the gate's result and caveats. Everything here is a pure function of
//! the run's state, so the engine and the report cannot disagree.

pub mod acceptance;
pub mod bisect;
pub mod caveats;
pub mod comparison;
pub mod coverage;
pub mod duets;
pub mod gate;
pub mod limits;
pub mod night;
mod queueing;
pub mod rounds;
pub mod rules;
pub mod saved;
