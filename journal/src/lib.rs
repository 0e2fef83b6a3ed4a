//! What a run was asked to do ([`Plan`]), what then happened ([`Event`]), the state that those
//! events fold into ([`RunState`]), and the file that keeps them ([`Writer`], [`read`]).
//!
//! Every type here is part of the stored format, which is positional: once a format is released,
//! only append enum variants, and never add, remove or reorder a field. What an event does to the state is
//! as fixed, so new behaviour takes a new event.

mod benchmark;
pub mod codec;
mod event;
mod file;
mod fold;
mod legal;
mod outcome;
mod plan;
mod provenance;
mod resource;
mod sample;
mod state;
mod units;
mod verdict;
mod worker;

pub use benchmark::*;
pub use event::*;
pub use file::*;
pub use fold::*;
pub use legal::Impossible;
pub use outcome::*;
pub use plan::*;
pub use provenance::*;
pub use resource::*;
pub use sample::*;
pub use state::*;
pub use units::*;
pub use verdict::*;
pub use worker::*;
