//! Reads the memory and the descriptors of a stopped thread.

use std::ffi::OsString;
use std::fs;
use std::io::{self, IoSliceMut};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;

use super::calls::PathArgument;

const PAGE: u64 = 4096;

#[derive(Clone, Copy)]
pub struct Tracee(pub Pid);

impl Tracee {
    pub fn bytes(self, address: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        let remote = [RemoteIoVec { base: address as usize, len: length }];
        let read = process_vm_readv(self.0, &mut [IoSliceMut::new(&mut bytes)], &remote)?;
        bytes.truncate(read);
        Ok(bytes)
    }

    /// It reads page by page, since the page after the string's end may not be mapped.
    fn string(self, mut address: u64) -> io::Result<OsString> {
        let mut text = Vec::new();
        while !text.contains(&0) && text.len() < libc::PATH_MAX as usize {
            let rest_of_page = PAGE - address % PAGE;
            text.extend(self.bytes(address, rest_of_page as usize)?);
            address += rest_of_page;
        }
        text.truncate(memchr::memchr(0, &text).unwrap_or(text.len()));
        Ok(OsString::from_vec(text))
    }

    pub fn proc(self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.0).into()
    }

    /// What a descriptor is open on, or for `AT_FDCWD` the current folder.
    pub fn descriptor(self, argument: u64) -> io::Result<PathBuf> {
        match (argument as u32).cast_signed() {
            libc::AT_FDCWD => fs::read_link(self.proc("cwd")),
            number => fs::read_link(self.proc(&format!("fd/{number}"))),
        }
    }

    /// The absolute path that a call names. `None` if it acts on a descriptor alone.
    pub fn path(self, arguments: &[u64; 6], place: PathArgument) -> io::Result<Option<PathBuf>> {
        let path = PathBuf::from(self.string(arguments[place.path])?);
        if path.as_os_str().is_empty() {
            return Ok(None);
        }
        if path.is_absolute() {
            return Ok(Some(path));
        }
        let folder =
            place.folder.map_or(u64::from(libc::AT_FDCWD.cast_unsigned()), |position| arguments[position]);
        Ok(Some(self.descriptor(folder)?.join(path)))
    }
}
