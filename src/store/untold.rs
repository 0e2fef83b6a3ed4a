//! Marks the runs that have a notifier and have not got as far as to call it, or to find that they need not.
//! Its process holds a lock on each mark, so a free one is that of a run that was killed.

use std::fs::{self, File};
use std::path::PathBuf;

use super::lock::{self, Byte};
use super::root::{Store, names_in, private_folder};
use crate::files::FileError;

pub struct Untold {
    pub run_id: String,
    path: PathBuf,
    /// Locked. It is empty until another project's hook has been told.
    file: File,
}

impl Untold {
    pub fn mark(store: &Store, run_id: &str) -> Result<Self, FileError> {
        let folder = store.root().join("untold");
        private_folder(&folder)?;
        let path = folder.join(run_id);
        // Someone may take a new mark for a killed run's, and remove it, before we have its lock.
        loop {
            let file = lock::wait_for(&path)?;
            if lock::is_at(&file, &path) {
                return Ok(Self { run_id: run_id.into(), path, file });
            }
        }
    }

    /// The marks of killed runs, oldest first. Nobody else gets them while they are held.
    pub fn of_killed_runs(store: &Store) -> Vec<Self> {
        let folder = store.root().join("untold");
        let take = |run_id: String| {
            let path = folder.join(&run_id);
            let file = File::options().write(true).open(&path).ok()?;
            let is_ours = lock::try_take(&file, Byte::Writer).ok()? && lock::is_at(&file, &path);
            is_ours.then_some(Self { run_id, path, file })
        };
        names_in(&folder).unwrap_or_default().into_iter().filter_map(take).collect()
    }

    pub fn was_told_elsewhere(&self) -> bool {
        self.file.metadata().is_ok_and(|file| file.len() > 0)
    }

    pub fn note_told_elsewhere(self) {
        // If this fails, that project hears of the run again.
        let _ = self.file.set_len(1);
    }

    pub fn clear(self) {
        // If the mark stays, the user hears of the run twice.
        let _ = fs::remove_file(&self.path);
    }
}
