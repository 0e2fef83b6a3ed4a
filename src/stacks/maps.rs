//! A process's memory, and the code that is mapped in it.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;

use journal::OsText;
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Mapping {
    pub range: Range<u64>,
    pub offset: u64,
    /// Empty for code that a compiler has made while the program runs.
    pub path: OsText,
}

/// Those that may be executed.
pub fn code(pid: Pid) -> Vec<Mapping> {
    let listing = fs::read(format!("/proc/{pid}/maps")).unwrap_or_default();
    let mapping = |line: &[u8]| {
        let mut fields = line.splitn(6, |&byte| byte == b' ');
        let mut text = || str::from_utf8(fields.next()?).ok();
        let hex = |digits| u64::from_str_radix(digits, 16).ok();
        let (start, end) = text()?.split_once('-')?;
        text().filter(|rights| rights.contains('x'))?;
        let offset = hex(text()?)?;
        let path = Path::new(OsStr::from_bytes(fields.nth(2).unwrap_or_default().trim_ascii_start()));
        Some(Mapping { range: hex(start)?..hex(end)?, offset, path: path.into() })
    };
    listing.split(|&byte| byte == b'\n').filter_map(mapping).collect()
}

pub struct Memory(File);

impl Memory {
    pub fn of(pid: Pid) -> Option<Self> {
        File::open(format!("/proc/{pid}/mem")).ok().map(Self)
    }

    /// As many as are mapped.
    pub fn bytes(&self, address: u64, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        let read = self.0.read_at(&mut bytes, address).unwrap_or(0);
        bytes.truncate(read);
        bytes
    }

    pub fn word(&self, address: u64) -> Option<u64> {
        let mut word = [0; 8];
        self.0.read_exact_at(&mut word, address).ok().map(|()| u64::from_le_bytes(word))
    }
}

pub fn word_in(bytes: &[u8], offset: u64) -> Option<u64> {
    bytes.get(usize::try_from(offset).ok()?..)?.first_chunk().map(|&word| u64::from_le_bytes(word))
}
