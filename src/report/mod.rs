//! From a run's state to its report, and from that to each format. `docs/results.md` defines the fields.

mod caveats;
pub mod ci;
mod conditions;
pub mod events;
pub mod hyperfine;
pub mod iterations;
pub mod markdown;
pub mod markup;
mod model;
mod results;
pub mod saved;
pub mod sentences;
pub mod story;
pub mod table;
pub mod text;
pub mod workers;

pub use model::*;
pub use results::*;
