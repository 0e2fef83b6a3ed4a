//! Carries a plan out. `decide` says what comes next, and the supervisor has an actor do it and
//! journals the result. Starting, resuming and recovering differ only in how they reach that loop.

mod actions;
mod blocks;
pub mod comparison;
pub mod confirm;
mod decide;
mod interrupts;
mod judge;
mod progress;
pub mod recover;
mod schedule;
pub mod search;
mod snapshot;
mod start;
mod supervisor;
mod vetting;
mod work;

use std::io;

use journal::{JournalError, RunState};

pub use snapshot::{Snapshot, snapshot};
pub use start::{Options, check_containment, resume, start, survey};
pub use vetting::{is_unchanged, may_run_again};
pub use work::CHECKOUT_COMMAND;

use crate::actors::ActorDied;
use crate::evidence::git::GitError;
use crate::files::FileError;
use crate::store::Claim;

/// runproof's own fault, or its store's.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Journal(#[from] JournalError),
    #[error(transparent)]
    Store(#[from] FileError),
    #[error(transparent)]
    Actor(#[from] ActorDied),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// A run that its supervisor is done with. It stays claimed until its report is written.
pub struct Ended {
    pub state: RunState,
    pub claim: Claim,
    /// Set if the journal could not be brought up to date, so that it lags behind `state`.
    pub unsaved: Option<Fault>,
}
