//! From a suite file or from flags to a frozen [`Plan`](journal::Plan). Everything that can be
//! refused is refused here, before anything is created.

pub mod adhoc;
mod assemble;
mod baselines;
mod diagnostic;
mod expand;
mod file;
mod gating;
pub mod inputs;
mod load;
pub mod own;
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
pub mod worker;

pub use file::SuiteFile;
pub use load::{FILE_NAME, LoadError, Suite, salvage_on_failure};
