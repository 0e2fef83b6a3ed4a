//! The store's own folders: where runs are listed, and which of them are live.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access, geteuid};

use super::folder::RunFolder;
use super::lock::{self, Claim};
use crate::files::{self, FileError, at};
use journal::{Nanos, Timestamp};

#[derive(Debug, Clone)]
pub struct Store {
    root: PathBuf,
}

impl Store {
    /// Names a store, without creating it.
    pub fn at(root: &Path) -> Result<Self, FileError> {
        // Links are resolved as far as it exists, so that a run's recorded place is its true one.
        let root = std::path::absolute(root).map_err(at(root))?;
        let resolved = |above: &Path| {
            Some(
                above
                    .canonicalize()
                    .ok()?
                    .components()
                    .chain(root.strip_prefix(above).ok()?.components())
                    .collect(),
            )
        };
        Ok(Self { root: root.ancestors().find_map(resolved).unwrap_or_else(|| root.clone()) })
    }

    /// `$XDG_STATE_HOME/runproof`, by the XDG base directory rules. A user with no home folder to write
    /// to gets one in the temporary folder, unless someone else has taken its name.
    pub fn default_root() -> Option<PathBuf> {
        let declared =
            std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let is_usable = |home: &PathBuf| {
            home.join(".local/state/runproof").exists()
                || (home.is_absolute() && access(home, AccessFlags::W_OK).is_ok())
        };
        let state = declared.or_else(|| Some(std::env::home_dir().filter(is_usable)?.join(".local/state")));
        state.map(|state| state.join("runproof")).or_else(|| {
            let user = geteuid();
            let temporary = std::env::temp_dir();
            let root = temporary.join(format!("runproof-{user}"));
            private_folder(&root).ok()?;
            root.symlink_metadata()
                .is_ok_and(|there| there.is_dir() && there.uid() == user.as_raw())
                .then_some(root)
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn run(&self, id: &str) -> RunFolder {
        RunFolder::at(self.root.join("runs").join(id))
    }

    /// For a run on a scratch filesystem, which may be wiped: the folder that has a copy of its summary.
    pub fn stand_in(&self, id: &str) -> Option<RunFolder> {
        self.run(id).path().is_symlink().then(|| RunFolder::at(self.root.join("summaries").join(id)))
    }

    fn marker(&self, id: &str) -> PathBuf {
        self.root.join("live").join(id)
    }

    /// An id that tells the time: the second in UTC, then its fraction and a random number, in hex.
    pub fn new_id() -> String {
        let now = jiff::Timestamp::now();
        let fraction = i64::from(now.subsec_nanosecond()) * 0x1_0000 / 1_000_000_000;
        format!("{}-{fraction:04x}{:04x}", now.strftime("%Y%m%d-%H%M%S"), rand::random::<u16>())
    }

    /// The time in an id.
    pub fn time_of(id: &str) -> Option<Timestamp> {
        let second = jiff::fmt::strtime::parse("%Y%m%d-%H%M%S", id.get(..15)?).ok()?.to_datetime().ok()?;
        let second = u64::try_from(jiff::tz::Offset::UTC.to_timestamp(second).ok()?.as_nanosecond()).ok()?;
        let fraction = u64::from_str_radix(id.get(16..20)?, 16).ok()?;
        Some(Timestamp(Nanos(second) + Nanos(fraction * 1_000_000_000 / 0x1_0000)))
    }

    pub fn prepare(&self) -> Result<(), FileError> {
        ["runs", "live"].into_iter().try_for_each(|part| private_folder(&self.root.join(part)))
    }

    /// Makes a fresh, private folder for a run, and claims it. If it lies elsewhere, a link lists it.
    pub fn create(&self, folder: RunFolder) -> Result<Claim, FileError> {
        let id = folder.id();
        let listed = self.run(&folder.id());
        self.prepare()?;
        DirBuilder::new().mode(0o700).create(folder.path()).map_err(at(folder.path()))?;
        if listed.path() != folder.path() {
            std::os::unix::fs::symlink(folder.path(), listed.path()).map_err(at(listed.path()))?;
            folder.path().parent().map(sync_folder).transpose()?;
        }
        let claim = Claim::wait(folder)?;
        self.mark_live(&id)?;
        Ok(claim)
    }

    /// Makes the names of a new run durable: its journal's, its folder's and its mark's.
    pub fn sync_names(&self, folder: &RunFolder) -> Result<(), FileError> {
        [folder.path(), &self.root.join("runs"), &self.root.join("live"), &self.root]
            .into_iter()
            .try_for_each(sync_folder)
    }

    pub fn mark_live(&self, id: &str) -> Result<(), FileError> {
        private_folder(&self.root.join("live"))?;
        File::create(self.marker(id)).map(drop).map_err(at(&self.marker(id)))
    }

    /// A run that was named by its path may belong to another store, whose mark is not ours.
    fn own_marker(&self, run: &RunFolder) -> Option<PathBuf> {
        let same = self.run(&run.id()).path().canonicalize().ok() == run.path().canonicalize().ok();
        same.then(|| self.marker(&run.id()))
    }

    pub fn is_marked(&self, run: &RunFolder) -> bool {
        self.own_marker(run).is_some_and(|marker| marker.exists())
    }

    pub fn unmark(&self, run: &RunFolder) {
        // A stale mark costs the next run one read of the journal, and is then removed.
        let _ = self.own_marker(run).map(fs::remove_file);
    }

    /// Removes a run that never made its first commit, and so started nothing. It holds piped input at most.
    pub fn discard(&self, claim: Claim) {
        let listed = self.run(&claim.folder.id());
        let elsewhere = fs::read_link(listed.path()).ok();
        // What stays is still marked, and is tried again.
        if elsewhere.iter().map(PathBuf::as_path).chain([listed.path()]).try_for_each(files::remove).is_ok() {
            let _ = fs::remove_file(self.marker(&listed.id()));
        }
        drop(claim);
    }

    /// Discards a run that died before its first commit, and unmarks one whose folder is gone.
    pub fn discard_if_abandoned(&self, run: &RunFolder) {
        // A folder with neither is one that its run has made and not yet claimed.
        let was_claimed = || self.marker(&run.id()).exists() || run.input(0).exists();
        if !run.path().exists() {
            self.unmark(run);
        } else if !run.was_started()
            && was_claimed()
            && let Ok(Some(claim)) = Claim::try_take(run.clone())
            && !run.was_started()
        {
            self.discard(claim);
        }
    }

    pub fn discard_abandoned(&self) -> Result<(), FileError> {
        self.ids()?.iter().for_each(|id| self.discard_if_abandoned(&self.run(id)));
        Ok(())
    }

    /// The folder in which an import is put together, and a lock that keeps other imports out of it.
    pub fn arrivals(&self) -> Result<(PathBuf, File), FileError> {
        self.prepare()?;
        let folder = self.root.join("arriving");
        private_folder(&folder)?;
        let lock = lock::wait_for(&folder.join("lock"))?;
        Ok((folder, lock))
    }

    /// The ids of all runs, sorted. `history::index` has their true order.
    pub fn ids(&self) -> Result<Vec<String>, FileError> {
        names_in(&self.root.join("runs"))
    }

    /// The ids of the runs that are going on, have crashed, or whose cleanup is unconfirmed.
    pub fn live_ids(&self) -> Result<Vec<String>, FileError> {
        names_in(&self.root.join("live"))
    }

    /// Tells a live run that `other` is at work beside it.
    pub fn report_overlap(&self, id: &str, other: &str) {
        // It may have ended just now.
        let _ = OpenOptions::new()
            .append(true)
            .open(self.marker(id))
            .and_then(|mut mark| mark.write_all(format!("{other}\n").as_bytes()));
    }

    pub fn reported_overlaps(&self, id: &str) -> Vec<String> {
        fs::read_to_string(self.marker(id)).unwrap_or_default().lines().map(Into::into).collect()
    }
}

pub(super) fn private_folder(path: &Path) -> Result<(), FileError> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(at(path))
}

pub(super) fn names_in(folder: &Path) -> Result<Vec<String>, FileError> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(at(folder))?,
    };
    let mut names: Vec<String> =
        entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort_unstable();
    Ok(names)
}

fn sync_folder(path: &Path) -> Result<(), FileError> {
    File::open(path).and_then(|folder| folder.sync_all()).map_err(at(path))
}
