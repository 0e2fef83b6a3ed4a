//! The figures of a sample: which there are, how they are read, and how they are shown.

mod id;
mod samples;
pub mod shown;
pub mod units;

pub use id::{ARTIFACT_SIZE, BUILD_TIME, MetricId, OF_SERVICE, SERVICE_CPU, SERVICE_MEMORY};
pub use samples::{Column, columns, reported, values};
