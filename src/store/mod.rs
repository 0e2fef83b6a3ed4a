//! The store: the folder of runs.
//!
//! ```text
//! runs/ID/   one run's evidence
//! live/ID    marks a run that has not yet ended with its cleanup confirmed
//! index/     repeats the runs' summaries, for speed
//! summaries/ copies the summaries of runs on a scratch filesystem
//! turns/HOST the lock by which suite runs on one host take turns
//! ```

mod folder;
mod lock;
mod resolve;
mod turn;

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access, geteuid};

pub use folder::{RunFolder, WorkerFiles};
pub use lock::Claim;
pub use resolve::{ResolveError, Scope, project_of};
pub use turn::{Holder, TurnLock};

use crate::files::{FileError, at};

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
            let (user, temporary) = (geteuid(), std::env::temp_dir());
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

    /// An id that sorts by time: the second in UTC, then its fraction and a random number, in hex.
    pub fn new_id() -> String {
        let now = jiff::Timestamp::now();
        let fraction = i64::from(now.subsec_nanosecond()) * 0x1_0000 / 1_000_000_000;
        format!("{}-{fraction:04x}{:04x}", now.strftime("%Y%m%d-%H%M%S"), rand::random::<u16>())
    }

    pub fn prepare(&self) -> Result<(), FileError> {
        ["runs", "live"].into_iter().try_for_each(|part| private_folder(&self.root.join(part)))
    }

    /// Makes a fresh, private folder for a run, and claims it. If it lies elsewhere, a link lists it.
    pub fn create(&self, folder: RunFolder) -> Result<Claim, FileError> {
        let (id, listed) = (folder.id(), self.run(&folder.id()));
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
        // A stale mark costs the next run one look at the journal, and is then removed.
        let _ = self.own_marker(run).map(fs::remove_file);
    }

    /// Unmarks a run whose folder is gone, or that died before its first commit and so started nothing.
    pub fn forget_if_abandoned(&self, run: &RunFolder) {
        if !run.path().exists()
            || Claim::try_take(run.clone()).is_ok_and(|claim| claim.is_some() && !run.was_started())
        {
            self.unmark(run);
        }
    }

    /// The ids of all runs, oldest first.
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

fn private_folder(path: &Path) -> Result<(), FileError> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(at(path))
}

fn names_in(folder: &Path) -> Result<Vec<String>, FileError> {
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
