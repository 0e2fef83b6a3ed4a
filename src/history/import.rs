//! Brings runs from elsewhere into a store. Doing so twice changes nothing.

use std::collections::HashMap;
use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use journal::{Nanos, Timestamp};

use super::index;
use super::summary::{Head, RunSummary, credible_times};
use crate::engine::Fault;
use crate::files::{self, FileError, at};
use crate::store::{RunFolder, Store};

/// In the folder of arrivals: the run that arrives, and the start of the name of a copy that it replaces.
const NEW: &str = "new";
const REPLACED: &str = "replaced-";

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error("`{0}` is not a run's id")]
    BadId(String),
    #[error("the store has another run with the id {0}")]
    Taken(String),
    #[error(transparent)]
    Store(#[from] Fault),
}

impl From<FileError> for ImportError {
    fn from(error: FileError) -> Self {
        Self::Store(error.into())
    }
}

/// The runs at a path: a run's folder, or any folder with runs up to three levels below it.
pub fn runs_in(folder: &Path) -> Vec<RunFolder> {
    let mut walk =
        walkdir::WalkDir::new(folder).max_depth(3).follow_links(true).sort_by_file_name().into_iter();
    let mut runs = Vec::new();
    while let Some(entry) = walk.next() {
        let run = entry
            .ok()
            .filter(|entry| entry.file_type().is_dir())
            .map(|entry| RunFolder::at(entry.into_path()));
        if let Some(run) = run.filter(|run| run.journal().exists() || run.summary().exists()) {
            walk.skip_current_dir();
            runs.push(run);
        }
    }
    runs
}

/// What an imported run's folder holds besides its summary.
pub enum Content<'a> {
    Folder(&'a RunFolder),
    File(&'a str, &'a [u8]),
}

/// How a run that arrives is related to the one with its id that the store has.
enum Relation {
    Known,
    /// The same run, which was imported from the wrong folder before.
    Moved,
    /// A later state of it, after a resume.
    Later,
}

/// Goes by the journal's own facts, since two releases may summarise one run differently.
fn relation(ours: &Head, theirs: &Head, is_imported: bool) -> Result<Relation, ImportError> {
    let facts =
        |head: &Head| (head.started_ns, head.duration_ns, head.status, head.samples, head.commit.clone());
    let is_earlier = |one: &Head, other: &Head| {
        one.started_ns == other.started_ns && one.status.is_resumable() && one.duration_ns < other.duration_ns
    };
    let is_same = facts(ours) == facts(theirs);
    if is_same && is_imported && theirs.project.is_some() && ours.project != theirs.project {
        Ok(Relation::Moved)
    } else if is_same || is_earlier(theirs, ours) {
        Ok(Relation::Known)
    } else if is_imported && is_earlier(ours, theirs) {
        Ok(Relation::Later)
    } else {
        Err(ImportError::Taken(theirs.run_id.clone()))
    }
}

/// The sole right to import into a store.
pub struct Importer<'a> {
    store: &'a Store,
    arrivals: std::path::PathBuf,
    _lock: fs::File,
    /// Of the runs whose place is later than their time, because a clock was once wrong: both of these.
    displaced: Vec<(Timestamp, Timestamp)>,
    /// When each run that is about to arrive began, as far as its own store's order bears that out.
    credible_starts: HashMap<String, Timestamp>,
}

impl<'a> Importer<'a> {
    /// Waits for any other import, and undoes what one that was killed has left half done.
    pub fn new(store: &'a Store) -> Result<Self, FileError> {
        let (arrivals, lock) = store.arrivals()?;
        for entry in fs::read_dir(&arrivals).map_err(at(&arrivals))?.flatten() {
            let Some(home) =
                entry.file_name().to_str().and_then(|name| Some(store.run(name.strip_prefix(REPLACED)?)))
            else {
                continue;
            };
            let undone = if home.was_started() {
                files::remove(&entry.path())
            } else {
                fs::rename(entry.path(), home.path())
            };
            undone.map_err(at(&entry.path()))?;
        }
        let now = Timestamp::now();
        let places = index::all::<Head>(store)?.into_iter().flatten().map(|head| head.place(now));
        Ok(Self {
            store,
            arrivals,
            _lock: lock,
            displaced: places.filter(|(place, _)| *place > now).collect(),
            credible_starts: HashMap::new(),
        })
    }

    /// Lets runs from one store keep their order, even if its clock was once wrong.
    pub fn keep_order_of(&mut self, runs: &[RunFolder]) {
        let now = Timestamp::now();
        let mut heads: Vec<Head> =
            runs.iter().filter_map(RunSummary::saved).map(|summary| summary.head).collect();
        heads.sort_by_key(|head| head.place(now));
        let mut next = now;
        for (time, head) in credible_times(&heads, now).into_iter().zip(heads).rev() {
            next = time.min(Timestamp(next.0 - Nanos(1)));
            self.credible_starts.insert(head.run_id, next);
        }
    }

    /// Returns false if the store has the run already.
    pub fn import(&self, mut summary: RunSummary, content: &Content) -> Result<bool, ImportError> {
        let id = &summary.head.run_id;
        if id.is_empty() || !id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
            return Err(ImportError::BadId(id.clone()));
        }
        let home = self.store.run(id);
        if home.was_started() {
            let mut ours = RunSummary::read(&home, false)?;
            match relation(&ours.head, &summary.head, home.imported().exists())? {
                Relation::Known => return Ok(false),
                Relation::Moved => {
                    ours.head.project = summary.head.project;
                    ours.write(&home)?;
                    index::add(self.store, &ours);
                    return Ok(true);
                }
                Relation::Later => {}
            }
        }
        let started = self.credible_starts.get(id).copied().unwrap_or(summary.head.started_ns);
        summary.head.order_ns = Some(self.place(started));
        self.put(&summary, content, &home)?;
        index::add(self.store, &summary);
        Ok(true)
    }

    /// A run from elsewhere goes by its time, which cannot be later than now.
    fn place(&self, started: Timestamp) -> Timestamp {
        let time = started.min(Timestamp::now());
        let earlier = self.displaced.iter().filter(|(_, began)| *began <= time).map(|(place, _)| *place);
        earlier.fold(time, Timestamp::max)
    }

    /// The run appears whole or not at all. It uses plain renames, since NFS and others cannot exchange folders.
    fn put(&self, summary: &RunSummary, content: &Content, home: &RunFolder) -> Result<(), FileError> {
        let new = RunFolder::at(self.arrivals.join(NEW));
        let at_new = at(new.path());
        files::remove(new.path())
            .and_then(|()| DirBuilder::new().mode(0o700).create(new.path()))
            .map_err(&at_new)?;
        match content {
            Content::Folder(from) => {
                files::copy(&from.path().canonicalize().map_err(at(from.path()))?, new.path())?
            }
            Content::File(name, bytes) => fs::write(new.path().join(name), bytes).map_err(&at_new)?,
        }
        fs::write(new.imported(), "").map_err(&at_new)?;
        summary.write(&new)?;
        let replaced = self.arrivals.join(format!("{REPLACED}{}", home.id()));
        let swap = || {
            nix::unistd::syncfs(fs::File::open(new.path())?)?;
            if home.path().symlink_metadata().is_ok() {
                fs::rename(home.path(), &replaced)?;
            }
            fs::rename(new.path(), home.path())?;
            files::remove(&replaced)
        };
        swap().map_err(at(home.path()))
    }
}
