//! Checked workers: their protocol, and the validation of their answers.

mod admission;
mod iteration;
pub mod protocol;
mod rejection;
mod scopes;
mod shape;
mod stores;
mod worker;

pub use rejection::Rejection;
pub use worker::{CheckedWorker, Depth};
