//! The store's kept builds. A build may write its own path into what it makes, so each stays in its slot, and a run
//! that wants it takes the slot as a side's checkout. `docs/builds.md` says when one is used again.

mod cache;
mod incremental;
mod keep;
mod recipe;
mod restore;
mod slot;
mod tree;

pub use cache::{Cache, Request};
pub use keep::keep;
pub use recipe::{SIDE_VARIABLE, project_key};
pub use restore::restore;
pub use slot::{Label, Products, Slot};
