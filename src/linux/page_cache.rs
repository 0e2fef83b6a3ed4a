//! Takes files out of the page cache, and brings them back.

use std::fs::File;
use std::io::{self, Read};
use std::num::NonZeroU64;
use std::path::PathBuf;

use rand::seq::SliceRandom;
use rustix::fs::{Advice, fadvise};

/// A program's code comes first in its file, and what follows this much is mostly debug information.
const CODE_LENGTH: u64 = 128 << 20;

/// Dirty pages would stay, so they are written out first.
pub fn evict(file: &File, length: Option<NonZeroU64>) -> io::Result<()> {
    file.sync_data()?;
    Ok(fadvise(file, 0, length, Advice::DontNeed)?)
}

/// Gives the programs other pages. One that cannot be read keeps those that it has.
pub fn reload(programs: &[PathBuf]) {
    let mut files: Vec<File> = programs.iter().filter(|path| path.is_file()).flat_map(File::open).collect();
    files.retain(|file| evict(file, NonZeroU64::new(CODE_LENGTH)).is_ok());
    // The kernel hands out first what was freed last.
    files.shuffle(&mut rand::rng());
    for file in files {
        let _ = io::copy(&mut io::BufReader::with_capacity(1 << 18, file.take(CODE_LENGTH)), &mut io::sink());
    }
}
