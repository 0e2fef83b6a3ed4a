//! A program or library on disk.

use std::fs::File;
use std::path::Path;

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSegment, ObjectSymbol, ReadCache};

pub type Elf<'a> = ElfFile64<'a, Endianness, &'a ReadCache<File>>;

/// Only the parts that `read` asks for are loaded.
pub fn with<T>(path: &Path, read: impl FnOnce(&Elf) -> Option<T>) -> Option<T> {
    read(&Elf::parse(&ReadCache::new(File::open(path).ok()?)).ok()?)
}

/// What loading has added to the file's own addresses, given that this offset in it is mapped at `start`.
pub fn bias(elf: &Elf, start: u64, offset: u64) -> Option<u64> {
    let page = procfs::page_size();
    let holds = |(first, size): (u64, u64)| (first / page * page..first + size).contains(&offset);
    // Two segments may share a page, and code is mapped from the later one.
    let segment = elf.segments().filter(|segment| holds(segment.file_range())).last()?;
    Some(start.wrapping_sub(offset).wrapping_add(segment.file_range().0).wrapping_sub(segment.address()))
}

pub fn section(elf: &Elf, name: &str) -> Option<(std::ops::Range<u64>, Vec<u8>)> {
    let section = elf.section_by_name(name)?;
    Some((section.address()..section.address() + section.size(), section.data().ok()?.to_vec()))
}

pub fn exported(elf: &Elf, name: &str) -> Option<u64> {
    elf.dynamic_symbols()
        .find(|symbol| symbol.is_definition() && symbol.name() == Ok(name))
        .map(|symbol| symbol.address())
}
