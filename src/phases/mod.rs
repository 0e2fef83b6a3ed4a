//! Suites of phases: the raw values and scores of each iteration. The names and rules here are those of the
//! `perf-001` task, and no other part of runproof knows them.

mod caveats;
pub mod iterations;
pub mod names;

pub use caveats::source_only;
