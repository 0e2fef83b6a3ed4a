//! Digests under which the two sides' copies of a file are equal if they do the same.
//!
//! A build writes its own folder into debug information, build ids and Python's bytecode, along with the time
//! of the source. None of that changes what a program does.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use object::elf::{FileHeader64, PT_LOAD, PT_NOTE};
use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endianness, ReadCache};
use sha2::{Digest as _, Sha256};

pub type Digest = u128;

const WHOLE: Range<u64> = 0..u64::MAX;
/// Of a `.pyc` file: the time and size of its source.
const SOURCE_STAMP: Range<u64> = 8..16;
/// Of a 64-bit ELF header: where the section headers are, which moves with the size of the debug information.
const SECTIONS_OFFSET: Range<u64> = 40..48;

/// Hashes bytes with each mention of a checkout's name blanked.
struct Hasher<'a> {
    name: Option<&'a [u8]>,
    sha: Sha256,
}

impl<'a> Hasher<'a> {
    fn new(checkout: Option<&'a Path>) -> Self {
        Self { name: checkout.and_then(Path::file_name).map(OsStrExt::as_bytes), sha: Sha256::new() }
    }

    fn add(&mut self, mut source: impl Read) -> io::Result<()> {
        let mut buffer = Vec::new();
        while source.by_ref().take(1 << 20).read_to_end(&mut buffer)? > 0 {
            let mut kept = 0;
            if let Some(name) = self.name {
                let mentions: Vec<usize> = memchr::memmem::find_iter(&buffer, name).collect();
                mentions.into_iter().for_each(|at| buffer[at..at + name.len()].fill(0));
                // The next read may complete a mention.
                kept = name.len().min(buffer.len());
            }
            self.sha.update(buffer.drain(..buffer.len() - kept));
        }
        self.sha.update(buffer);
        Ok(())
    }

    fn finish(self) -> Digest {
        self.sha.finalize()[..16].iter().fold(0, |digest, &byte| digest << 8 | Digest::from(byte))
    }
}

/// Mentions of `checkout` count as those of any other. With `as_program`, only what the loader maps counts.
pub fn of_file(path: &Path, checkout: Option<&Path>, as_program: bool) -> io::Result<Digest> {
    let mut file = File::open(path)?;
    let whole = vec![WHOLE];
    let parts = if path.extension() == Some("pyc".as_ref()) {
        without(whole, &SOURCE_STAMP)
    } else if as_program {
        loaded_parts(&file).unwrap_or(whole)
    } else {
        whole
    };
    let mut hasher = Hasher::new(checkout);
    for part in parts {
        file.seek(SeekFrom::Start(part.start))?;
        hasher.add((&file).take(part.end - part.start))?;
    }
    Ok(hasher.finish())
}

pub fn of_text(text: &[u8], checkout: Option<&Path>) -> Digest {
    let mut hasher = Hasher::new(checkout);
    hasher.add(text).expect("reading a slice cannot fail");
    hasher.finish()
}

pub fn of_listing(folder: &Path) -> io::Result<Digest> {
    let mut names = folder
        .read_dir()?
        .map(|entry| Ok(entry?.file_name().into_encoded_bytes()))
        .collect::<io::Result<Vec<_>>>()?;
    names.sort_unstable();
    Ok(of_text(&names.join(&0), None))
}

/// The loaded segments of an ELF file, less the notes that hold its build ids.
fn loaded_parts(file: &File) -> Option<Vec<Range<u64>>> {
    let data = &ReadCache::new(file);
    let header = FileHeader64::<Endianness>::parse(data).ok()?;
    let endian = header.endian().ok()?;
    let range = |(start, size): (u64, u64)| start..start.saturating_add(size);
    let segments = header.program_headers(endian, data).ok()?;
    let of_kind = |kind| {
        segments
            .iter()
            .filter(move |one| one.p_type(endian) == kind)
            .map(move |one| range(one.file_range(endian)))
    };
    // Go's linker leaves its second id out of the note segment.
    let sections = header.section_headers(endian, data).unwrap_or_default().iter();
    let note_sections = sections.filter(|one| one.sh_type.get(endian) == object::elf::SHT_NOTE);
    let notes = note_sections
        .map(|one| range((one.sh_offset.get(endian), one.sh_size.get(endian))))
        .chain(of_kind(PT_NOTE));
    let parts =
        notes.chain([SECTIONS_OFFSET]).fold(of_kind(PT_LOAD).collect(), |parts, hole| without(parts, &hole));
    Some(parts).filter(|parts| !parts.is_empty())
}

fn without(parts: Vec<Range<u64>>, hole: &Range<u64>) -> Vec<Range<u64>> {
    let around =
        |part: Range<u64>| [part.start..part.end.min(hole.start), part.start.max(hole.end)..part.end];
    parts.into_iter().flat_map(around).filter(|part| !part.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_checkouts_name_is_blanked_even_across_two_reads() {
        for before in (1 << 20) - 14..=(1 << 20) + 1 {
            let digest = |name: &str, last: &str| {
                of_text(("x".repeat(before) + name + last).as_bytes(), Some(Path::new(name)))
            };
            assert_eq!(digest("checkout-000", "a"), digest("checkout-001", "a"));
            assert_ne!(digest("checkout-000", "a"), digest("checkout-001", "b"));
        }
    }
}
