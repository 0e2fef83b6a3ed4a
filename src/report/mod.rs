//! From a run's state to its report, and from that to each format. `docs/results.md` defines the fields.

mod caveats;
mod conditions;
pub mod events;
pub mod iterations;
pub mod markdown;
mod model;
mod results;
pub mod saved;
mod sentences;
pub mod story;
pub mod table;
pub mod text;
pub mod workers;

pub use model::*;
pub use results::*;
