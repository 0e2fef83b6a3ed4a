//! Reading, replacing, copying and removing whole files.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use std::os::fd::AsRawFd;
use walkdir::WalkDir;

#[derive(Debug, thiserror::Error)]
#[error("{}: {source}", path.display())]
pub struct FileError {
    pub path: PathBuf,
    pub source: io::Error,
}

pub fn at(path: &Path) -> impl Fn(io::Error) -> FileError {
    |source| FileError { path: path.to_owned(), source }
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is over the limit of {} MiB", .0 >> 20)]
    TooLarge(u64),
    #[error("it is not UTF-8 ({0}); save it as UTF-8")]
    NotUtf8(#[from] std::string::FromUtf8Error),
}

/// Reads a file that a user has named, which may be a pipe, and no further than its limit.
pub fn read_within(path: &Path, limit: u64) -> Result<Vec<u8>, ReadError> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit { Err(ReadError::TooLarge(limit)) } else { Ok(bytes) }
}

pub fn read_text_within(path: &Path, limit: u64) -> Result<String, ReadError> {
    Ok(String::from_utf8(read_within(path, limit)?)?)
}

/// Replaces a file, so that a reader or a crash meets either its old content or all of the new. It
/// keeps its mode.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), FileError> {
    let replace = || {
        let folder = path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
        let new =
            tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(folder)?;
        if let Ok(old) = path.metadata() {
            new.as_file().set_permissions(old.permissions())?;
        }
        let mut new = BufWriter::new(new);
        write(&mut new)?;
        let new = new.into_inner()?;
        new.as_file().sync_data()?;
        new.persist(path).map(drop).map_err(|failed| failed.error)
    };
    replace().map_err(at(path))
}

/// Copies a file, link or folder, so that a workload cannot change the user's own.
pub fn copy(from: &Path, to: &Path) -> Result<(), FileError> {
    for entry in WalkDir::new(from).follow_root_links(false) {
        let entry = entry.map_err(|error| at(from)(error.into()))?;
        let below = entry.path().strip_prefix(from).unwrap_or(Path::new(""));
        let to = if entry.depth() == 0 { to.to_owned() } else { to.join(below) };
        let copied = || {
            to.parent().map(fs::create_dir_all).transpose()?;
            match entry.file_type() {
                kind if kind.is_dir() && to.is_symlink() => remove(&to).and_then(|()| fs::create_dir(&to)),
                kind if kind.is_dir() => fs::create_dir_all(&to),
                kind if kind.is_symlink() => {
                    remove(&to).and_then(|()| symlink(fs::read_link(entry.path())?, &to))
                }
                kind if kind.is_file() => remove(&to).and_then(|()| fs::copy(entry.path(), &to)).map(drop),
                _ => Ok(()),
            }
        };
        copied().map_err(at(entry.path()))?;
    }
    Ok(())
}

/// Removes a file or a folder, if it is there, even one that a build made read-only.
pub fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Err(_) => Ok(()),
        Ok(metadata) if !metadata.is_dir() => fs::remove_file(path),
        Ok(_) => fs::remove_dir_all(path).or_else(|_| {
            for folder in WalkDir::new(path).into_iter().flatten().filter(|entry| entry.file_type().is_dir())
            {
                fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o700))?;
            }
            fs::remove_dir_all(path)
        }),
    }
}

/// Whether the path names one of our own descriptors, which is a stream whatever lies behind it.
pub fn is_descriptor(path: &Path) -> bool {
    ["/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self"]
        .iter()
        .any(|start| path.starts_with(start))
}

/// The error behind a failed walk, without the path that `walkdir` puts into its message.
pub fn cause(error: walkdir::Error) -> io::Error {
    error.into_io_error().unwrap_or_else(|| io::Error::other("a link leads back into its own folder"))
}

/// A file that needs no room on any disk. Our descendants can open it by its path for as long as it lives.
pub struct MemoryFile(File);

impl MemoryFile {
    pub fn new(content: &[u8]) -> io::Result<Self> {
        let mut file = File::from(rustix::fs::memfd_create("runproof", rustix::fs::MemfdFlags::CLOEXEC)?);
        file.write_all(content)?;
        Ok(Self(file))
    }

    pub fn path(&self) -> PathBuf {
        format!("/proc/{}/fd/{}", std::process::id(), self.0.as_raw_fd()).into()
    }
}

/// Whether a regular file begins with these bytes, such as `#!`.
pub fn starts_with(path: &Path, magic: &[u8]) -> bool {
    let mut start = vec![0; magic.len()];
    path.is_file()
        && fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == magic
}
