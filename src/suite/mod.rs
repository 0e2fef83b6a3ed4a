//! From a suite file or from flags to a frozen [`Plan`](journal::Plan). Everything that can be
//! refused is refused here, before anything is created.

pub mod adhoc;
pub mod admission;
mod assemble;
mod baselines;
mod diagnostic;
mod expand;
mod file;
pub mod inputs;
mod load;
mod parameters;
mod phases;
mod planning;
pub mod revisions;
mod shards;
pub mod shell;
pub mod starter;
mod template;
pub mod tuning;
pub mod values;

pub use file::SuiteFile;
pub use load::{FILE_NAME, Suite};

/// Bad usage, or a bad suite: the message is ready to be shown.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{0}")]
    Plain(String),
    /// Drawn with the lines that it is about, and its own heading.
    #[error("{0}")]
    InFile(String),
}

impl From<String> for Refusal {
    fn from(message: String) -> Self {
        Self::Plain(message)
    }
}

/// The most benchmarks in one run, with every matrix expanded.
pub const MOST_BENCHMARKS: usize = 10_000;
