//! What keeps a run from going on, when no workload is to blame.

use std::io;

use journal::JournalError;

use crate::actors::ActorDied;
use crate::files::FileError;
use crate::git::GitError;
use std::path::PathBuf;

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
    #[error("the run's folder {} or its journal was removed or moved", .0.display())]
    FolderGone(PathBuf),
    #[error("a batch left nothing in its keeper's receipt")]
    EmptyBatch,
    #[error("one round was paused {0} times in a row; something keeps sending its keeper TSTP or CONT")]
    AlwaysDisturbed(u32),
}
