//! The report of a run, and its formats. `docs/results.md` defines the fields.
//!
//! The types here are the public JSON. They repeat what they show of the journal's types, so that those can
//! change without changing it. A field with `#[serde(skip)]` is for the other formats, which never see the state.

mod bisection;
mod circumstances;
pub mod comparison_table;
mod comparisons;
pub mod events;
mod explanation;
mod failure;
pub mod formats;
mod gate;
mod headline;
mod invocation;
mod model;
mod night;
pub mod outcome;
mod provenance;
mod results;
mod samples;
pub mod scan;
mod snapshot;
mod unstarted;
pub mod wording;
mod worker;

pub use failure::FailureReport;
pub use model::{Report, RunKind, SCHEMA};
pub use results::parameter;

pub use unstarted::Unstarted;

pub use provenance::SurvivorReport;
