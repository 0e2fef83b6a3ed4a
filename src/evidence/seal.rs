//! `SHA256SUMS`: the digest of each piece of a finished run's evidence, as `sha256sum -c` reads it.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::Path;

use super::fingerprint;
use crate::files::{FileError, at, write_atomically};
use crate::progress;
use crate::store::RunFolder;

#[derive(Debug, thiserror::Error)]
pub enum SealError {
    #[error("SHA256SUMS: {0}")]
    Unreadable(io::Error),
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{0}: changed, added or removed since the run ended")]
    Changed(String),
}

/// A worker's file beyond this was rejected unread, and is not worth reading now.
const LARGEST_ANSWER: u64 = 256 << 20;

/// A worker's stores are vouched for by its answer, and the progress line and the summary are no evidence.
fn is_evidence(run: &RunFolder, path: &Path) -> bool {
    let is_workers = path.ends_with("worker.json") || path.ends_with("worker.partial.json");
    path.extension()
        .is_some_and(|ending| ["redb", "json", "yaml", "log"].iter().any(|known| ending == *known))
        && !path.ends_with(progress::FILE_NAME)
        && path != run.summary()
        && path.metadata().is_ok_and(|file| file.is_file() && (file.len() <= LARGEST_ANSWER || !is_workers))
}

fn digests(run: &RunFolder) -> io::Result<BTreeMap<String, String>> {
    let mut digests = BTreeMap::new();
    for folder in run.with_benchmark_folders()? {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if is_evidence(run, &path) {
                let name = path.strip_prefix(run.path()).unwrap_or(&path).to_string_lossy().into_owned();
                digests.insert(name, fingerprint::of_file(&path)?.sha256);
            }
        }
    }
    Ok(digests)
}

pub fn write(run: &RunFolder) -> Result<(), FileError> {
    let digests = digests(run).map_err(at(run.path()))?;
    write_atomically(&run.seal(), |file| {
        digests.iter().try_for_each(|(name, digest)| writeln!(file, "{digest}  {name}"))
    })
}

/// Names the files that are not as they were sealed.
pub fn check(run: &RunFolder) -> Result<(), SealError> {
    let text = fs::read_to_string(run.seal()).map_err(SealError::Unreadable)?;
    let sealed: BTreeMap<String, String> = text
        .lines()
        .filter_map(|line| line.split_once("  "))
        .map(|(digest, name)| (name.into(), digest.into()))
        .collect();
    let now = digests(run).map_err(at(run.path()))?;
    fingerprint::differences(&sealed, &now).map_or(Ok(()), |files| Err(SealError::Changed(files)))
}
