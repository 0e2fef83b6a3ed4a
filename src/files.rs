//! Reading, replacing, copying and removing whole files.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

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

/// Reads a file that a user has named, which may be a pipe, and no further than its limit.
pub fn read_within(path: &Path, most: u64) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(most + 1).read_to_end(&mut bytes))
        .map_err(|error| error.to_string())?;
    if bytes.len() as u64 > most {
        Err(format!("it is over the limit of {} MiB", most >> 20))
    } else {
        Ok(bytes)
    }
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
