//! SHA-256 fingerprints of files and folders.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use journal::{Bytes, Fingerprint};
use sha2::{Digest, Sha256};

/// What changes whenever a file is written or replaced. Unlike mtime, ctime cannot be set back.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Stamp {
    file: (u64, u64),
    length: u64,
    changed: (i64, i64),
}

impl Stamp {
    fn from(metadata: &Metadata) -> Self {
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
    let (mut file, mut hasher, mut buffer, mut length) =
        (File::open(path)?, Sha256::new(), vec![0; 64 << 10], 0);
    loop {
        match file.read(&mut buffer)? {
            0 => {
                return Ok(Fingerprint {
                    path: path.into(),
                    length: Bytes(length),
                    sha256: hex::encode(hasher.finalize()),
                });
            }
            count => {
                hasher.update(&buffer[..count]);
                length += count as u64;
            }
        }
    }
}

/// Fingerprints files, and reads each again only once it has been written to.
#[derive(Default)]
pub struct Fingerprinter {
    known: HashMap<PathBuf, (Stamp, Fingerprint)>,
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

    /// Fingerprints the named files, and all files in the named folders, under their paths relative
    /// to `base`. The error names the path at fault.
    pub fn tree<'a>(
        &mut self,
        base: &Path,
        named: impl IntoIterator<Item = &'a Path>,
    ) -> Result<Vec<Fingerprint>, String> {
        let mut all = Vec::new();
        for name in named {
            for entry in walkdir::WalkDir::new(base.join(name)).sort_by_file_name() {
                let entry = entry.map_err(|error| {
                    format!(
                        "{}: {}",
                        name.display(),
                        error.io_error().map_or(error.to_string(), ToString::to_string)
                    )
                })?;
                let (path, shown) = (entry.path(), entry.path().strip_prefix(base).unwrap_or(entry.path()));
                let fingerprint = if path.is_file() {
                    self.file(path)
                } else if entry.file_type().is_symlink() {
                    fs::read_link(path).map(|target| of_bytes(path, target.as_os_str().as_bytes()))
                } else {
                    continue;
                };
                let fingerprint = fingerprint.map_err(|error| format!("{}: {error}", shown.display()))?;
                all.push(Fingerprint { path: shown.into(), ..fingerprint });
            }
        }
        Ok(all)
    }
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
