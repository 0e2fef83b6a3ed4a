//! A log file that keeps its head and its tail within a limit, and counts what it dropped.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

const MARK_START: &str = "\n[runproof: ";
const MARK_END: &str = " bytes dropped]\n";

pub struct Log {
    file: File,
    limit: u64,
}

impl Log {
    pub fn open(path: &Path, limit: u64) -> io::Result<Self> {
        path.parent().map(fs::create_dir_all).transpose()?;
        Ok(Self {
            file: OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)?,
            limit,
        })
    }

    pub fn head_is_full(path: &Path, limit: u64) -> bool {
        path.metadata().is_ok_and(|log| log.len() >= head(limit))
    }

    /// Adds `bytes`, which came after `skipped` others that were lost on the way. Nothing may be
    /// skipped before the head is full.
    pub fn append(&self, skipped: u64, bytes: &[u8]) -> io::Result<()> {
        let length = self.file.metadata()?.len();
        if skipped == 0 && length + bytes.len() as u64 <= self.limit {
            return self.file.write_all_at(bytes, length);
        }
        let (for_head, bytes) =
            bytes.split_at((head(self.limit).saturating_sub(length) as usize).min(bytes.len()));
        self.file.write_all_at(for_head, length)?;

        let mut old = vec![0; length.saturating_sub(head(self.limit)) as usize];
        self.file.read_exact_at(&mut old, head(self.limit))?;
        let (dropped, old) = without_mark(&old);
        // The tail is cut to less than its room, so that small additions need not move it again.
        let room = (self.limit * 3 / 8) as usize;
        let new_kept = last(bytes, room);
        let old_kept = if skipped == 0 { last(old, room - new_kept.len()) } else { &[] };
        let dropped = dropped + skipped + (old.len() - old_kept.len() + bytes.len() - new_kept.len()) as u64;

        let tail = [format!("{MARK_START}{dropped}{MARK_END}").as_bytes(), old_kept, new_kept].concat();
        self.file.write_all_at(&tail, head(self.limit))?;
        self.file.set_len(head(self.limit) + tail.len() as u64)
    }
}

/// The part of a log that keeps the first output.
fn head(limit: u64) -> u64 {
    limit / 2
}

pub fn last(bytes: &[u8], count: usize) -> &[u8] {
    &bytes[bytes.len().saturating_sub(count)..]
}

/// The count in the mark that `tail` starts with, and what follows it.
fn without_mark(tail: &[u8]) -> (u64, &[u8]) {
    let parsed = tail.strip_prefix(MARK_START.as_bytes()).and_then(|rest| {
        let (count, rest) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
        Some((str::from_utf8(count).ok()?.parse().ok()?, rest.strip_prefix(MARK_END.as_bytes())?))
    });
    parsed.unwrap_or((0, tail))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn every_byte_is_kept_in_order_or_counted(sizes in prop::collection::vec(0..3000_usize, 1..12)) {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("log");
            let all: Vec<u8> = (0..sizes.iter().sum()).map(|at: usize| b'a' + (at % 23) as u8).collect();
            let mut rest = all.as_slice();
            for size in sizes {
                Log::open(&path, 2048).unwrap().append(0, rest.split_off(..size).unwrap()).unwrap();
            }
            let kept = fs::read(&path).unwrap();
            let (head, tail) = kept.split_at(kept.len().min(1024));
            let (dropped, tail) = without_mark(tail);
            prop_assert!(kept.len() <= 2048 && all.starts_with(head) && all.ends_with(tail));
            prop_assert_eq!(head.len() + dropped as usize + tail.len(), all.len());
        }
    }
}
