//! Has each side of a comparison between revisions run its own code, and finds out whether it did.

mod examine;
mod identical;
mod installed;
pub mod kinds;
pub mod missing;
mod outside;
pub mod python;
pub mod redirect;
mod stand_ins;
mod view;

pub use examine::{Evidence, examine};
