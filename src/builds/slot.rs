//! The folder of one kept build.
//!
//! ```text
//! checkout-1a2b3c/
//!   checkout-1a2b3c/     the checkout. A build may also write beside it, as to `../build`
//!   .runproof-owner      a link to the run that uses it
//!   .runproof-label      what it holds, in short
//!   .runproof-record     every file that it holds, and every file outside that its build used
//!   .runproof-source/    the next source, on its way in
//! ```
//!
//! Nothing is trusted that the record does not describe, so a crash at any point costs only a fresh build.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use journal::format::named;
use journal::{Bytes, Nanos, OsText, Timestamp};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::tree::{self, Tree};
use crate::files::{self, FileError, at};
use crate::linux::host;
use crate::trace::digest::Digest;

const OWN: &str = ".runproof-";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Slot(pub(super) PathBuf);

/// Enough to choose among the slots. Whether a build is used again is decided by the record.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Label {
    /// Of the project and the variables.
    pub key: Digest,
    pub project: Option<OsText>,
    pub commit: String,
    pub dirty: bool,
    pub is_base: bool,
    pub run_id: String,
    pub used: Timestamp,
    pub size: Bytes,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    pub(super) recipe: Digest,
    pub(super) is_incremental: bool,
    /// As it was checked out.
    pub(super) source: Tree,
    /// As the latest build left it.
    pub(super) files: Tree,
    /// What all builds since the first have used outside the slot, by absolute path.
    pub(super) outside: Tree,
    /// The paths in the slot that they have looked for in vain, and the folders there that they have listed.
    pub(super) searched: BTreeSet<OsText>,
    /// Why that may not be all that they depend on.
    pub(super) doubt: Option<String>,
    /// Set once `source` has been built.
    pub(super) build_time: Option<Nanos>,
    /// The programs of an earlier build that the latest one has not even looked at.
    pub(super) stale: BTreeSet<OsText>,
    /// After a reboot, file times are not trusted: a power cut may have lost the content.
    pub(super) boot: String,
}

/// What a slot's builds have made, by absolute path.
pub struct Products {
    pub all: BTreeSet<PathBuf>,
    /// The programs that may be another revision's.
    pub stale: BTreeSet<PathBuf>,
}

impl Record {
    pub(super) fn is_of_use(&self) -> bool {
        self.is_incremental || (self.build_time.is_some() && self.doubt.is_none())
    }
}

impl Slot {
    pub fn of_checkout(checkout: &Path) -> Self {
        Self(checkout.parent().unwrap_or(checkout).to_owned())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub(super) fn name(&self) -> &Path {
        self.0.file_name().unwrap_or_default().as_ref()
    }

    /// It has the slot's name again, so that blanking one name makes the paths of two sides equal.
    pub fn checkout(&self) -> PathBuf {
        self.0.join(self.name())
    }

    /// Where to check a revision out, before `restore`.
    pub fn incoming(&self) -> PathBuf {
        self.own("source")
    }

    pub(super) fn own(&self, name: &str) -> PathBuf {
        self.0.join(format!("{OWN}{name}"))
    }

    pub(super) fn is_own(within: &Path) -> bool {
        within.as_os_str().as_encoded_bytes().starts_with(OWN.as_bytes())
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        named::decode(&fs::read(self.own(name)).ok()?).ok()
    }

    pub(super) fn write(&self, name: &str, value: &impl Serialize) -> Result<(), FileError> {
        files::write_atomically(&self.own(name), |file| {
            file.write_all(&named::encode(value).map_err(io::Error::other)?)
        })
    }

    pub fn label(&self) -> Option<Label> {
        self.read("label")
    }

    pub(super) fn record(&self) -> Option<Record> {
        let mut record: Record = self.read("record")?;
        if record.boot != boot() {
            tree::distrust_times(&mut record.files);
        }
        Some(record)
    }

    pub(super) fn save(&self, record: Record) -> Result<(), FileError> {
        self.write("record", &Record { boot: boot(), ..record })
    }

    /// Its next use starts afresh.
    pub fn forget(&self) -> Result<(), FileError> {
        files::remove(&self.own("record")).map_err(at(&self.0))
    }

    pub fn products(&self) -> Products {
        let record = self.record().unwrap_or_default();
        let absolute = |name: &OsText| self.0.join(name.as_path());
        let made =
            record.files.iter().filter(|&(name, now)| !tree::is_same(record.source.get(name), Some(now)));
        Products {
            all: made.map(|(name, _)| absolute(name)).collect(),
            stale: record.stale.iter().map(absolute).collect(),
        }
    }

    /// Removes what `files` does not list, such as a benchmark's output, and returns the rest as it is now.
    pub(super) fn trim_to(&self, files: &Tree) -> Result<Tree, FileError> {
        let mut extra = Vec::new();
        let now = tree::scan(&self.0, files, |within| {
            let is_listed = files.contains_key(&within.into());
            extra.extend((!is_listed && !Self::is_own(within)).then(|| self.0.join(within)));
            is_listed
        })?;
        extra.iter().try_for_each(|path| files::remove(path).map_err(at(path)))?;
        Ok(now)
    }
}

fn boot() -> String {
    host::pid_space().map(|space| space.boot_id).unwrap_or_default()
}
