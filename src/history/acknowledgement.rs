//! Records that the user accepts a run's change. Its commit becomes the accepted one.

use std::fs;

use serde::{Deserialize, Serialize};

use super::measured::Measured;
use crate::files::{self, FileError};
use crate::store::Store;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Acknowledgement {
    pub run_id: String,
    /// Names or titles; empty for all of the run's.
    pub benchmarks: Vec<String>,
    pub note: String,
    pub at: jiff::Timestamp,
}

impl Acknowledgement {
    pub fn save(&self, store: &Store) -> Result<(), FileError> {
        let folder = store.root().join("acknowledgements");
        fs::create_dir_all(&folder).map_err(files::at(&folder))?;
        files::write_atomically(&folder.join(format!("{}.json", Store::new_id())), |file| {
            Ok(serde_json::to_writer_pretty(file, self)?)
        })
    }

    pub fn all(store: &Store) -> impl Iterator<Item = Result<Self, FileError>> {
        let entries = fs::read_dir(store.root().join("acknowledgements")).into_iter().flatten().flatten();
        let saved =
            entries.map(|entry| entry.path()).filter(|path| path.extension() == Some("json".as_ref()));
        saved.map(|path| {
            fs::read(&path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)).map_err(files::at(&path))
        })
    }

    pub fn covers(&self, measured: &Measured) -> bool {
        self.benchmarks.is_empty() || self.benchmarks.iter().any(|name| measured.is_called(name))
    }
}
