//! The lock by which suite runs that share a store and a host take turns.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use journal::Host;
use serde::{Deserialize, Serialize};

use super::lock::{self, Byte};
use super::root::{Store, private_folder};
use crate::files::{FileError, at};

/// The run whose turn it is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Holder {
    pub run_id: String,
    pub token: String,
}

/// Held, once taken, until it is dropped or its process dies.
pub struct TurnLock {
    path: PathBuf,
    file: File,
}

impl TurnLock {
    pub fn open(store: &Store, host: &Host) -> Result<Self, FileError> {
        let folder = store.root().join("turns");
        private_folder(&folder)?;
        let path = folder.join(format!("{}.lock", host.name.replace('/', "_")));
        Ok(Self { file: lock::open(&path)?, path })
    }

    /// Returns whether the turn is now ours.
    pub fn try_take(&self, holder: &Holder) -> Result<bool, FileError> {
        let take = || {
            let taken = lock::try_take(&self.file, Byte::Writer)?;
            if taken {
                self.file.set_len(0)?;
                self.file.write_all_at(&serde_json::to_vec(holder)?, 0)?;
            }
            Ok(taken)
        };
        take().map_err(at(&self.path))
    }

    /// `None` in the instant before a new holder has written its name.
    pub fn holder(&self) -> Option<Holder> {
        serde_json::from_slice(&fs::read(&self.path).ok()?).ok()
    }
}
