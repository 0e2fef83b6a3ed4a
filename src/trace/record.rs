//! What the tracer saw of one execution.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;
use std::{fs, io};

use journal::format::named;
use journal::{Nanos, OsText, Timestamp};
use serde::{Deserialize, Serialize};

use super::digest::Digest;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Record {
    /// By path, with every link resolved. The links on the way have entries of their own.
    pub paths: BTreeMap<OsText, Use>,
    /// What it did that the files do not show, each as in "uses a socket".
    pub escapes: BTreeSet<String>,
    /// What else could get in the way of another execution, in the same form.
    pub exclusive: BTreeSet<String>,
    /// Of the moments in which any of its threads wanted a CPU, the share in which several did.
    pub parallel_share: f64,
    /// Why the command could not be traced at all.
    pub refusal: Option<String>,
    /// Whether it did what works only untraced: to run a set-user-id program, or to trace.
    pub needs_no_tracer: bool,
    /// The last program of the process that started the command's executable, if it went on to another.
    pub final_program: Option<OsText>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Use {
    /// As the execution first found it.
    pub content: Content,
    /// Whether that content was read, executed, followed or listed.
    pub is_read: bool,
    /// Whether it was executed, mapped as a library or handed to an interpreter.
    pub is_run: bool,
    /// Whether it was looked for or read, and not merely written.
    pub is_consulted: bool,
    pub is_written: bool,
    /// Whether it was made as temporary files are, under a name that is new each time.
    pub is_temporary: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Content {
    Missing,
    /// With a digest of its names, if it was listed.
    Folder(Option<Digest>),
    Link {
        target: OsText,
        changed: Timestamp,
    },
    File(FileState),
    /// A FIFO or a socket, behind which is some other process.
    Channel,
    Device,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileState {
    pub length: u64,
    pub is_executable: bool,
    /// Its ctime, which no write can keep.
    pub changed: Timestamp,
    /// Taken if it was read, and lies in the checkout or has changed during the run.
    pub digest: Option<Digest>,
    /// Whether that is of the loaded parts alone.
    pub is_digest_of_program: bool,
}

impl Content {
    /// What is at a path now, without a digest.
    pub fn at(path: &Path) -> Self {
        let Ok(found) = path.symlink_metadata() else { return Self::Missing };
        let changed =
            Timestamp(Nanos::from_secs(found.ctime().max(0) as u64) + Nanos(found.ctime_nsec() as u64));
        let kind = found.file_type();
        if kind.is_dir() {
            Self::Folder(None)
        } else if kind.is_file() {
            Self::File(FileState {
                length: found.len(),
                is_executable: found.mode() & 0o111 != 0,
                changed,
                digest: None,
                is_digest_of_program: false,
            })
        } else if kind.is_symlink() {
            fs::read_link(path).map_or(Self::Missing, |target| Self::Link { target: target.into(), changed })
        } else if kind.is_fifo() || kind.is_socket() {
            Self::Channel
        } else {
            Self::Device
        }
    }

    pub fn changed(&self) -> Option<Timestamp> {
        match *self {
            Self::Link { changed, .. } | Self::File(FileState { changed, .. }) => Some(changed),
            _ => None,
        }
    }
}

impl Use {
    pub fn of(content: Content) -> Self {
        Self {
            content,
            is_read: false,
            is_run: false,
            is_consulted: false,
            is_written: false,
            is_temporary: false,
        }
    }
}

impl Record {
    pub fn load(path: &Path) -> io::Result<Self> {
        named::decode(&fs::read(path)?).map_err(io::Error::other)
    }

    pub(super) fn save(&self, path: &Path) -> io::Result<()> {
        fs::write(path, named::encode(self).map_err(io::Error::other)?)
    }

    /// The regular files whose content it used.
    pub fn files_read(&self) -> impl Iterator<Item = (&Path, &Use, &FileState)> {
        self.paths.iter().filter_map(|(path, used)| match &used.content {
            Content::File(file) if used.is_read => Some((path.as_path(), used, file)),
            _ => None,
        })
    }

    /// The paths that it wrote, and that another execution may write too. A temporary file that stays may be a cache.
    pub fn fixed_writes(&self) -> impl Iterator<Item = &Path> {
        let written = self
            .paths
            .iter()
            .filter(|(path, used)| used.is_written && (!used.is_temporary || path.as_path().exists()));
        written.map(|(path, _)| path.as_path())
    }

    pub fn get(&self, path: &Path) -> Option<&Use> {
        self.paths.get(&path.into())
    }
}
