//! The order of a store's runs. A run's place is the time at which it began or, if the clock says that this was
//! no later than the run before, just after that run's place. So a wrong clock cannot reorder runs, and places
//! from different stores still compare.

use std::fs;
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use journal::{Nanos, Timestamp};

use super::lock;
use super::root::Store;
use crate::files::{FileError, at};

/// The file has one line: the place in nanoseconds, and the id.
fn parse(line: &str) -> Option<(Timestamp, &str)> {
    let (place, id) = line.lines().next()?.split_once(' ')?;
    Some((Timestamp(Nanos(place.parse().ok()?)), id))
}

impl Store {
    fn newest_file(&self) -> PathBuf {
        self.root().join("newest")
    }

    /// Gives a new run its place. The file is not synced: if it is lost, the clock decides once.
    pub fn next_place(&self, id: &str) -> Result<Timestamp, FileError> {
        let path = self.newest_file();
        let mut file = lock::wait_for(&path)?;
        let mut line = Vec::new();
        file.read_to_end(&mut line).map_err(at(&path))?;
        let after_last = parse(&String::from_utf8_lossy(&line)).map(|(last, _)| Timestamp(last.0 + Nanos(1)));
        let place = Timestamp::now().max(after_last.unwrap_or_default());
        file.write_all_at(format!("{} {id}\n", place.0.0).as_bytes(), 0).map_err(at(&path))?;
        Ok(place)
    }

    /// The run that was last given a place.
    pub fn newest_id(&self) -> Option<String> {
        parse(&fs::read_to_string(self.newest_file()).ok()?).map(|(_, id)| id.into())
    }
}
