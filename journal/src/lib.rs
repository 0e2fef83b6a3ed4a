//! What a run was asked to do ([`Plan`]), what then happened ([`Event`]), the state that those
//! events fold into ([`RunState`]), and the file that keeps them ([`Writer`], [`read`]).
//!
//! The serde names of the types here are the stored format, and `tests/golden` pins them. A new field needs
//! `#[serde(default)]` and nothing else. What an event does to the state must not change, since old journals
//! are folded by today's code; new behaviour takes a new event or field.

mod benchmark;
mod duet;
mod event;
mod file;
mod fold;
pub mod format;
mod gate;
mod group;
mod legal;
mod night;
mod outcome;
mod plan;
mod provenance;
mod resource;
mod sample;
mod stacks;
mod state;
mod units;
mod verdict;
mod worker;

pub use benchmark::*;
pub use duet::*;
pub use event::*;
pub use file::*;
pub use fold::*;
pub use gate::*;
pub use group::*;
pub use legal::Impossible;
pub use night::*;
pub use outcome::*;
pub use plan::*;
pub use provenance::*;
pub use resource::*;
pub use sample::*;
pub use stacks::*;
pub use state::*;
pub use units::*;
pub use verdict::*;
pub use worker::*;
