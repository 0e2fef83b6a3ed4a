//! Harness reports, the result packets made from them, and the scoreboard made from those.

mod document;
mod harness_report;
mod packet;
pub mod scoreboard;
pub mod transform;
mod written;

pub use document::yaml;
pub use harness_report::HarnessReport;
pub use written::{WrittenError, check_written, write};
