//! Who is at work on a run. The kernel drops these locks when their holder dies, however it dies,
//! and they can be tested without being taken.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::Path;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};

use super::folder::RunFolder;
use crate::files::{FileError, at};
use crate::linux::sys::byte_lock;
use std::os::unix::fs::MetadataExt;

/// Each fact is a lock on one byte of the run's `lock` file.
#[derive(Clone, Copy)]
pub(super) enum Byte {
    /// Someone may write the journal: a supervisor, or a recovery.
    Writer,
    Supervised,
    /// The supervisor is done waiting for its turn.
    Working,
}

pub(super) fn open(path: &Path) -> Result<File, FileError> {
    OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path).map_err(at(path))
}

/// Returns false if someone else holds it.
pub(super) fn try_take(file: &File, byte: Byte) -> io::Result<bool> {
    match fcntl(file, FcntlArg::F_OFD_SETLK(&byte_lock(libc::F_WRLCK, byte as i64))) {
        Err(Errno::EAGAIN | Errno::EACCES) => Ok(false),
        result => Ok(result.map(|_| true)?),
    }
}

/// Opens a file, making it if need be, and waits for the sole right to it.
pub(super) fn wait_for(path: &Path) -> Result<File, FileError> {
    let file = open(path)?;
    let taken = fcntl(&file, FcntlArg::F_OFD_SETLKW(&byte_lock(libc::F_WRLCK, Byte::Writer as i64)));
    taken.map(|_| file).map_err(|error| at(path)(error.into()))
}

/// Whether the path still leads to this very file.
pub(super) fn is_at(file: &File, path: &Path) -> bool {
    let identity = |file: io::Result<std::fs::Metadata>| file.ok().map(|file| (file.dev(), file.ino()));
    identity(path.metadata()) == identity(file.metadata())
}

/// The sole right to write a run.
pub struct Claim {
    pub folder: RunFolder,
    file: File,
}

impl Claim {
    /// `None` if someone else has it.
    pub fn try_take(folder: RunFolder) -> Result<Option<Self>, FileError> {
        let file = open(&folder.path().join("lock"))?;
        Ok(try_take(&file, Byte::Writer).map_err(at(folder.path()))?.then_some(Self { folder, file }))
    }

    pub(super) fn wait(folder: RunFolder) -> Result<Self, FileError> {
        Ok(Self { file: wait_for(&folder.path().join("lock"))?, folder })
    }

    /// False if the folder was removed, moved or replaced since it was claimed.
    pub fn is_in_place(&self) -> bool {
        is_at(&self.file, &self.folder.path().join("lock"))
    }

    /// From now on the run shows as running.
    pub fn announce_supervised(&self) -> Result<(), FileError> {
        try_take(&self.file, Byte::Supervised).map(drop).map_err(at(self.folder.path()))
    }

    /// From now on the run may disturb others.
    pub fn announce_working(&self) -> Result<(), FileError> {
        try_take(&self.file, Byte::Working).map(drop).map_err(at(self.folder.path()))
    }
}

impl RunFolder {
    fn is_locked(&self, byte: Byte) -> bool {
        let mut lock = byte_lock(libc::F_WRLCK, byte as i64);
        let tested = File::open(self.path().join("lock"))
            .and_then(|file| Ok(fcntl(&file, FcntlArg::F_OFD_GETLK(&mut lock))?));
        tested.is_ok() && i32::from(lock.l_type) != libc::F_UNLCK
    }

    pub fn is_supervised(&self) -> bool {
        self.is_locked(Byte::Supervised)
    }

    pub fn is_working(&self) -> bool {
        self.is_locked(Byte::Working)
    }
}
