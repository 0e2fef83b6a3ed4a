//! The figures of a sample: which there are, how they are read, and how they are shown.

mod id;
mod samples;
pub mod shown;
pub mod units;

pub use id::MetricId;
pub use samples::{Column, columns, reported, values};
