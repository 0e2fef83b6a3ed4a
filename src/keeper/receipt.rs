//! A keeper's receipt: the executions of its current batch and, at the end, its last sweep.
//!
//! The keeper writes each execution here between two timed windows, and the supervisor reads them
//! at the end of the batch. So the same file serves `inspect` and `recover` if the supervisor dies.
//! It is never synced; checksums tell what a power cut has torn.

use std::fs::{File, OpenOptions};
use std::io::{self, BufReader, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::Path;

use journal::Survivor;
use serde::{Deserialize, Serialize};

use super::protocol::Execution;
use crate::frame;

/// Room for the sweep's result, written at the start so that a full disk cannot refuse it later.
const SLOT: usize = 4096;
const NAMED_SURVIVORS: usize = 32;

/// The last sweep. No survivors means that the keeper reached `ECHILD`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Swept {
    pub survivors: Vec<Survivor>,
}

pub(super) struct Receipt {
    file: File,
    batch: u64,
    end: u64,
}

impl Receipt {
    pub fn create(path: &Path) -> io::Result<Self> {
        let file = OpenOptions::new().write(true).create(true).truncate(true).open(path)?;
        file.write_all_at(&[0; SLOT], 0)?;
        Ok(Self { file, batch: 0, end: SLOT as u64 })
    }

    /// Adds an execution. A new batch writes over the old, which the supervisor has dealt with.
    pub fn add(&mut self, execution: &Execution) -> io::Result<()> {
        if self.batch != execution.batch {
            (self.batch, self.end) = (execution.batch, SLOT as u64);
        }
        let bytes = frame::encode(execution)?;
        self.file.write_all_at(&bytes, self.end)?;
        self.end += bytes.len() as u64;
        Ok(())
    }

    pub fn batch_size(&self) -> u64 {
        self.end
    }

    pub fn close(&self, mut survivors: Vec<Survivor>) -> io::Result<()> {
        survivors.truncate(NAMED_SURVIVORS);
        self.file.write_all_at(&frame::encode(&Swept { survivors })?, 0)
    }
}

/// `None` if neither the keeper nor its guard lived to sweep.
pub fn swept(path: &Path) -> Option<Swept> {
    frame::read(&mut File::open(path).ok()?).ok()
}

/// Whether the last sweep left no child.
pub fn is_clean(path: &Path) -> bool {
    swept(path).is_some_and(|swept| swept.survivors.is_empty())
}

/// The executions of one batch, in order, from all the keepers that took part.
pub fn executions(
    receipts: impl IntoIterator<Item = impl AsRef<Path>>,
    batch: u64,
) -> io::Result<Vec<Execution>> {
    let mut all: Vec<Execution> = Vec::new();
    for path in receipts {
        let mut file = match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            opened => BufReader::new(opened?),
        };
        file.seek(SeekFrom::Start(SLOT as u64))?;
        let frames = std::iter::from_fn(|| frame::read::<Execution>(&mut file).ok());
        all.extend(frames.take_while(|execution| execution.batch == batch));
    }
    all.sort_by_key(|execution| execution.sequence);
    // After a power cut, one receipt may have reached the disk and another not.
    let unbroken =
        (0..).zip(&all).take_while(|(sequence, execution)| execution.sequence == *sequence).count();
    all.truncate(unbroken);
    Ok(all)
}
