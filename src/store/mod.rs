//! The store: the folder of runs.
//!
//! ```text
//! runs/ID/   one run's evidence
//! live/ID    marks a run that has not yet ended with its cleanup confirmed
//! builds/    the kept builds
//! index/     repeats the runs' summaries, for speed
//! summaries/ copies the summaries of runs on a scratch filesystem
//! newest     the id of the newest run, and its place in the order of runs
//! untold/ID  marks a run whose user has yet to hear how it ended
//! arriving/  holds an import until it is whole
//! turns/HOST the lock by which suite runs on one host take turns
//! ```

mod builds;
mod folder;
mod lock;
mod order;
mod resolve;
mod root;
mod turn;
mod untold;

pub use folder::{RunFolder, WorkerFiles};
pub use lock::Claim;
pub use resolve::{ResolveError, project_of};
pub use root::Store;
pub use turn::{Holder, TurnLock};

pub use untold::Untold;
