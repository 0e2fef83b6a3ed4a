//! A keeper's receipt: the executions of its current batch and, at the end, its last sweep.
//!
//! The keeper writes each execution here between two timed windows, and the supervisor reads them
//! at the end of the batch. So the same file serves `inspect` and `recover` if the supervisor dies.
//! It is never synced; checksums tell what a power cut has torn.
//!
//! The first 4 KiB hold a frame for the sweep, and end with the version. A frame for each execution follows.
//! Version 2 has the journal's encoding. Version 1 was bincode, and has zeros in place of its number.

use std::fs::{File, OpenOptions};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use journal::format::{CodecError, named, v1};
use journal::{Survivor, Timestamp};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::protocol::Execution;
use crate::files::{FileError, at};
use crate::frame;

const VERSION: u8 = 2;
/// Written at the start, so that a full disk cannot refuse the sweep's result later.
const HEAD: usize = 4096;
const NAMED_SURVIVORS: usize = 32;

/// The last sweep. No survivors means that the keeper reached `ECHILD`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Swept {
    pub survivors: Vec<Survivor>,
    #[serde(default)]
    pub at: Option<Timestamp>,
    /// The first few programs that it ended.
    #[serde(default)]
    pub killed: Vec<String>,
}

pub(super) struct Receipt {
    file: File,
    batch: u64,
    end: u64,
}

fn framed(value: &impl Serialize) -> io::Result<Vec<u8>> {
    Ok(frame::wrap(&named::encode(value).map_err(io::Error::other)?))
}

impl Receipt {
    pub fn create(path: &Path) -> io::Result<Self> {
        let file = OpenOptions::new().write(true).create(true).truncate(true).open(path)?;
        let mut head = [0; HEAD];
        head[HEAD - 1] = VERSION;
        file.write_all_at(&head, 0)?;
        Ok(Self { file, batch: 0, end: HEAD as u64 })
    }

    /// Adds an execution. A new batch writes over the old, which the supervisor has dealt with.
    pub fn add(&mut self, execution: &Execution) -> io::Result<()> {
        if self.batch != execution.batch {
            self.batch = execution.batch;
            self.end = HEAD as u64;
        }
        let bytes = framed(execution)?;
        self.file.write_all_at(&bytes, self.end)?;
        self.end += bytes.len() as u64;
        Ok(())
    }

    pub fn batch_size(&self) -> u64 {
        self.end
    }

    pub fn close(&self, mut survivors: Vec<Survivor>, killed: Vec<String>) -> io::Result<()> {
        survivors.truncate(NAMED_SURVIVORS);
        self.file.write_all_at(&framed(&Swept { survivors, at: Some(Timestamp::now()), killed })?, 0)
    }
}

#[derive(Debug, thiserror::Error)]
enum Undecodable {
    #[error("the receipt has version {0}, and this runproof reads up to {VERSION}; upgrade runproof")]
    TooNew(u8),
    #[error("the receipt holds a whole record that cannot be decoded ({0})")]
    Record(#[from] CodecError),
}

type Upgrade = fn(&[u8]) -> Result<Vec<u8>, CodecError>;

/// Reads the next record. `None` at the end, and where nothing was written or a power cut tore it.
fn next<T: DeserializeOwned>(source: &mut impl Read, version: u8, upgrade: Upgrade) -> io::Result<Option<T>> {
    let body = match frame::read_body(source) {
        Ok(body) if !body.is_empty() => body,
        Err(error) if error.raw_os_error().is_some() => return Err(error),
        _ => return Ok(None),
    };
    let decoded = || match version {
        0 => Ok(named::decode(&upgrade(&body)?)?),
        VERSION => Ok(named::decode(&body)?),
        newer => Err(Undecodable::TooNew(newer)),
    };
    decoded().map(Some).map_err(io::Error::other)
}

/// The head and the rest of a receipt; `None` if its keeper did not get as far as to write the head.
fn open(path: &Path) -> io::Result<Option<([u8; HEAD], BufReader<File>)>> {
    let mut head = [0; HEAD];
    match File::open(path).and_then(|mut file| file.read_exact(&mut head).map(|()| file)) {
        Ok(file) => Ok(Some((head, BufReader::new(file)))),
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::UnexpectedEof) => {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

/// `None` if neither the keeper nor its guard lived to sweep. A sweep that cannot be read proves nothing
/// either, so the run's cleanup gets a worse grade.
pub fn swept(path: &Path) -> Option<Swept> {
    let (head, _) = open(path).ok()??;
    next(&mut head.as_slice(), head[HEAD - 1], v1::upgrade_sweep).ok()?
}

/// Whether the last sweep left no child.
pub fn is_clean(path: &Path) -> bool {
    swept(path).is_some_and(|swept| swept.survivors.is_empty())
}

/// The executions of one batch, in order, from all the keepers that took part.
pub fn executions(
    receipts: impl IntoIterator<Item = impl AsRef<Path>>,
    batch: u64,
) -> Result<Vec<Execution>, FileError> {
    let mut all: Vec<Execution> = Vec::new();
    for path in receipts {
        let path = path.as_ref();
        let Some((head, mut rest)) = open(path).map_err(at(path))? else { continue };
        while let Some(execution) =
            next::<Execution>(&mut rest, head[HEAD - 1], v1::upgrade_execution).map_err(at(path))?
            && execution.batch == batch
        {
            all.push(execution);
        }
    }
    all.sort_by_key(|execution| execution.sequence);
    // After a power cut, one receipt may have reached the disk and another not.
    let unbroken =
        (0..).zip(&all).take_while(|(sequence, execution)| execution.sequence == *sequence).count();
    all.truncate(unbroken);
    Ok(all)
}

#[cfg(test)]
mod tests {
    use journal::format::positional;

    use super::*;

    /// One execution of each kind, as version 1 encoded them.
    const VERSION_1: &str = include_str!("../../tests/fixtures/receipt-1.hex");

    fn receipt(version: u8, sweep: &[u8], records: &[Vec<u8>]) -> tempfile::NamedTempFile {
        let mut bytes = frame::wrap(sweep);
        bytes.resize(HEAD - 1, 0);
        bytes.push(version);
        bytes.extend(records.iter().flat_map(|record| frame::wrap(record)));
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), bytes).unwrap();
        file
    }

    #[test]
    fn version_1_is_read_whole() {
        let no_survivors = positional::encode(&Vec::<u8>::new()).unwrap();
        let records: Vec<Vec<u8>> = VERSION_1.lines().map(|line| hex::decode(line).unwrap()).collect();
        let file = receipt(0, &no_survivors, &records);
        assert!(is_clean(file.path()));
        let (head, mut rest) = open(file.path()).unwrap().unwrap();
        let read = || next::<Execution>(&mut rest, head[HEAD - 1], v1::upgrade_execution).unwrap();
        let endings: Vec<String> = std::iter::from_fn(read).map(|one| format!("{:?}", one.ending)).collect();
        assert_eq!(
            endings.join(" "),
            "Exited NotStarted(\"why\") TimedOut OverMemory(Bytes(1)) OverCpu(Nanos(2)) OverLog WantsTerminal CutOff"
        );
    }

    #[test]
    fn a_whole_record_that_cannot_be_decoded_is_an_error_and_a_torn_one_is_the_end() {
        for (version, problem) in
            [(0, "cannot be decoded"), (VERSION, "cannot be decoded"), (9, "upgrade runproof")]
        {
            let file = receipt(version, b"?", &[b"?".to_vec()]);
            assert!(executions([file.path()], 1).unwrap_err().to_string().contains(problem));
            assert!(!is_clean(file.path()));
            file.as_file().set_len(HEAD as u64 + 8).unwrap();
            assert!(executions([file.path()], 1).unwrap().is_empty());
        }
    }
}
