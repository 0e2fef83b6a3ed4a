//! `SHA256SUMS`: the digest of each piece of a finished run's evidence, as `sha256sum -c` reads it.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::{RunFolder, StoreError, at, write_atomically};
use crate::evidence::fingerprint;

/// A worker's file beyond this was rejected unread, and is not worth reading now.
const LARGEST_ANSWER: u64 = 256 << 20;

fn is_workers(path: &Path) -> bool {
    path.ends_with("worker.json") || path.ends_with("worker.partial.json")
}

impl RunFolder {
    pub fn seal(&self) -> PathBuf {
        self.path().join("SHA256SUMS")
    }

    /// The evidence lies in the folder and in each benchmark's. A worker's stores are vouched for by
    /// its answer, and the progress line and the summary are no evidence.
    fn digests(&self) -> io::Result<BTreeMap<String, String>> {
        let is_ours = |entry: &walkdir::DirEntry| {
            !entry.file_type().is_dir()
                || entry.file_name().as_encoded_bytes().first().is_some_and(u8::is_ascii_digit)
        };
        let mut digests = BTreeMap::new();
        for entry in
            walkdir::WalkDir::new(self.path()).min_depth(1).max_depth(2).into_iter().filter_entry(is_ours)
        {
            let path = entry?.into_path();
            let is_evidence = path
                .extension()
                .is_some_and(|ending| ["redb", "json", "yaml", "log"].iter().any(|known| ending == *known));
            if is_evidence
                && !path.ends_with("progress.log")
                && path != self.summary()
                && path
                    .metadata()
                    .is_ok_and(|file| file.is_file() && (file.len() <= LARGEST_ANSWER || !is_workers(&path)))
            {
                let name = path.strip_prefix(self.path()).unwrap_or(&path).to_string_lossy().into_owned();
                digests.insert(name, fingerprint::of_file(&path)?.sha256);
            }
        }
        Ok(digests)
    }

    pub fn write_seal(&self) -> Result<(), StoreError> {
        let digests = self.digests().map_err(at(self.path()))?;
        write_atomically(&self.seal(), |file| {
            digests.iter().try_for_each(|(name, digest)| writeln!(file, "{digest}  {name}"))
        })
    }

    /// Names the files that are not as they were sealed.
    pub fn check_seal(&self) -> Result<(), String> {
        let text = fs::read_to_string(self.seal()).map_err(|error| format!("SHA256SUMS: {error}"))?;
        let sealed: BTreeMap<String, String> = text
            .lines()
            .filter_map(|line| line.split_once("  "))
            .map(|(digest, name)| (name.into(), digest.into()))
            .collect();
        let now = self.digests().map_err(|error| error.to_string())?;
        fingerprint::differences(&sealed, &now)
            .map_or(Ok(()), |files| Err(format!("{files}: changed, added or removed since the run ended")))
    }
}
