//! SHA-256 fingerprints of files and folders.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::files::{self, FileError, at};
use journal::{Bytes, Caps, Fingerprint};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// What changes whenever a file is written or replaced. Unlike mtime, ctime cannot be set back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    file: (u64, u64),
    length: u64,
    changed: (i64, i64),
}

impl Stamp {
    pub fn from(metadata: &Metadata) -> Self {
        let changed = (metadata.ctime(), metadata.ctime_nsec());
        Self { file: (metadata.dev(), metadata.ino()), length: metadata.len(), changed }
    }
}

pub fn of_bytes(path: &Path, bytes: &[u8]) -> Fingerprint {
    Fingerprint {
        path: path.into(),
        length: Bytes(bytes.len() as u64),
        sha256: hex::encode(Sha256::digest(bytes)),
    }
}

/// Fingerprints a regular file, following links.
pub fn of_file(path: &Path) -> io::Result<Fingerprint> {
    // Opening a FIFO would block, and a device need never end.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    of_open(path, File::open(path)?)
}

fn of_open(path: &Path, file: File) -> io::Result<Fingerprint> {
    let mut reader = BufReader::with_capacity(64 << 10, file);
    let mut hasher = Sha256::new();
    let mut length = 0;
    while let chunk @ [_, ..] = reader.fill_buf()? {
        hasher.update(chunk);
        let count = chunk.len();
        length += count as u64;
        reader.consume(count);
    }
    Ok(Fingerprint { path: path.into(), length: Bytes(length), sha256: hex::encode(hasher.finalize()) })
}

/// Fingerprints a file as it stands in a tree, where a link that leads to no file is its own text.
/// `None` for a folder or a special file.
pub fn of_entry(
    path: &Path,
    known: Option<&(Stamp, Fingerprint)>,
) -> io::Result<Option<(Stamp, Fingerprint)>> {
    let metadata =
        fs::metadata(path).ok().filter(Metadata::is_file).map_or_else(|| path.symlink_metadata(), Ok)?;
    let stamp = Stamp::from(&metadata);
    Ok(match known {
        Some(known) if known.0 == stamp => Some(known.clone()),
        _ if metadata.is_file() => Some((stamp, of_open(path, File::open(path)?)?)),
        _ if metadata.is_symlink() => {
            Some((stamp, of_bytes(path, fs::read_link(path)?.as_os_str().as_bytes())))
        }
        _ => None,
    })
}

/// Fingerprints files, and reads each again only once it has been written to.
#[derive(Default)]
pub struct Fingerprinter {
    known: HashMap<PathBuf, (Stamp, Fingerprint)>,
    /// The artifacts that were there before a build that must be clean.
    pub before_build: HashMap<PathBuf, Stamp>,
}

impl Fingerprinter {
    pub fn file(&mut self, path: &Path) -> io::Result<Fingerprint> {
        let stamp = Stamp::from(&fs::metadata(path)?);
        if let Some((_, fingerprint)) = self.known.get(path).filter(|(then, _)| *then == stamp) {
            return Ok(fingerprint.clone());
        }
        let fingerprint = of_file(path)?;
        self.known.insert(path.to_owned(), (stamp, fingerprint.clone()));
        Ok(fingerprint)
    }

    /// Names those of the files that are no longer as fingerprinted.
    pub fn recheck(&mut self, recorded: &[Fingerprint]) -> Option<String> {
        let now: Vec<_> = recorded.iter().filter_map(|file| self.file(file.path.as_path()).ok()).collect();
        changed(recorded, &now)
    }

    /// Fingerprints the files on all cores, under their paths relative to `base`. The error names the
    /// path at fault.
    pub fn all(&mut self, base: &Path, paths: &[PathBuf]) -> Result<Vec<Fingerprint>, FileError> {
        let relative = |path: &Path| path.strip_prefix(base).unwrap_or(path).to_owned();
        let one = |path: &PathBuf| of_entry(path, self.known.get(path)).map_err(at(&relative(path)));
        let found: Result<Vec<_>, _> = paths.par_iter().map(one).collect();
        let keep = |entry: (Stamp, Fingerprint)| {
            let fingerprint =
                Fingerprint { path: relative(entry.1.path.as_path()).into(), ..entry.1.clone() };
            self.known.insert(entry.1.path.as_path().to_owned(), entry);
            fingerprint
        };
        Ok(found?.into_iter().flatten().map(keep).collect())
    }
}

/// The named files, and all that is in the named folders. The error names the one that is missing.
pub fn expand<'a>(base: &Path, named: impl IntoIterator<Item = &'a Path>) -> Result<Vec<PathBuf>, FileError> {
    let mut paths = Vec::new();
    for name in named {
        for entry in walkdir::WalkDir::new(base.join(name)).sort_by_file_name() {
            let entry = entry.map_err(|error| at(name)(files::cause(error)))?;
            paths.extend((!entry.file_type().is_dir()).then(|| entry.into_path()));
        }
    }
    Ok(paths)
}

#[derive(Debug, thiserror::Error)]
#[error("{what} has {found} {unit}, over the cap `{cap}` of {limit}")]
pub struct OverCap {
    what: &'static str,
    found: u64,
    unit: &'static str,
    cap: &'static str,
    limit: u64,
}

/// Refuses, before any of them is read, files that are over a checked worker's caps.
pub fn check_caps(what: &'static str, paths: &[PathBuf], caps: &Caps) -> Result<(), OverCap> {
    let within = |found, unit, cap, limit| {
        if found > limit { Err(OverCap { what, found, unit, cap, limit }) } else { Ok(()) }
    };
    within(paths.len() as u64, "files", "snapshot_files", caps.snapshot_files)?;
    let bytes = paths.iter().filter_map(|path| path.metadata().ok()).map(|metadata| metadata.len()).sum();
    within(bytes, "bytes", "snapshot", caps.snapshot.0)
}

/// Says how two lists of paths with their digests differ, naming the first few.
pub fn differences<'a, P: Ord + std::fmt::Display + 'a>(
    before: impl IntoIterator<Item = (&'a P, &'a String)>,
    after: impl IntoIterator<Item = (&'a P, &'a String)>,
) -> Option<String> {
    const NAMED: usize = 3;
    let (before, after): (BTreeMap<_, _>, BTreeMap<_, _>) =
        (before.into_iter().collect(), after.into_iter().collect());
    let changed =
        before.iter().filter(|(path, digest)| after.get(*path) != Some(digest)).map(|(path, _)| path);
    let added = after.keys().filter(|path| !before.contains_key(*path));
    let paths: Vec<String> = changed.chain(added).map(ToString::to_string).collect();
    let more =
        paths.len().checked_sub(NAMED).filter(|&more| more > 0).map(|more| format!(" and {more} more"));
    (!paths.is_empty()).then(|| paths[..paths.len().min(NAMED)].join(", ") + &more.unwrap_or_default())
}

/// The files that differ between two fingerprintings of one tree.
pub fn changed(before: &[Fingerprint], after: &[Fingerprint]) -> Option<String> {
    fn pair(file: &Fingerprint) -> (&journal::OsText, &String) {
        (&file.path, &file.sha256)
    }
    differences(before.iter().map(pair), after.iter().map(pair))
}
