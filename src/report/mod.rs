//! The report of a run, and its formats. `docs/results.md` defines the fields.
//!
//! The types here are the public JSON. They repeat what they show of the journal's types, so that those can
//! change without changing it. A field with `#[serde(skip)]` is for the other formats, which never see the state.

mod bisection;
mod comparisons;
pub mod events;
mod explanation;
mod failure;
pub mod formats;
mod gate;
mod model;
mod night;
mod provenance;
mod results;
mod samples;
mod snapshot;
mod unstarted;
mod wording;
mod worker;

pub use failure::FailureReport;
pub use model::{Report, RunKind, SCHEMA};
pub use results::parameter;

pub use unstarted::Unstarted;

pub use provenance::SurvivorReport;
