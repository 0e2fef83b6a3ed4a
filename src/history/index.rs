//! Makes reading many runs quick. The index only repeats the runs' own summaries, so deleting it
//! loses nothing: whoever finds a run missing from it adds that run.
//!
//! Each file is a series of checksummed frames. Only a run that can no longer change is in it.

use std::collections::{HashMap, HashSet};
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::PathBuf;

use rayon::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::summary::{Head, Measured, Summary};
use crate::frame;
use crate::store::{RunFolder, Scope, Store, StoreError};

/// What one of the two files holds of each run. `list` needs only the small one.
pub trait Part: Serialize + DeserializeOwned + Send {
    /// With the version of its layout.
    const FILE: &str;

    fn of(summary: Summary) -> Self;
    fn head(&self) -> &Head;
}

impl Part for Head {
    const FILE: &str = "runs-1";

    fn of(summary: Summary) -> Self {
        summary.head
    }

    fn head(&self) -> &Head {
        self
    }
}

pub type Whole = (Head, Vec<Measured>);

impl Part for Whole {
    const FILE: &str = "series-1";

    fn of(summary: Summary) -> Self {
        (summary.head, summary.benchmarks)
    }

    fn head(&self) -> &Head {
        &self.0
    }
}

pub struct Damaged {
    pub run_id: String,
    pub error: String,
}

fn folder(store: &Store) -> PathBuf {
    store.root().join("index")
}

/// Holds the summary of a run on a scratch filesystem, which may be wiped.
fn stand_in(store: &Store, id: &str) -> RunFolder {
    RunFolder::at(store.root().join("summaries").join(id))
}

fn is_final(head: &Head) -> bool {
    head.pruned
        || !head.status.is_resumable() && head.cleanup == "proven" && head.status != journal::Status::Running
}

/// One write, so that those of several processes do not mix. A store that is read-only stays slow.
fn append<'a, P: Part + 'a>(store: &Store, parts: impl IntoIterator<Item = &'a P>) {
    let bytes: Vec<u8> = parts
        .into_iter()
        .filter(|part| is_final(part.head()))
        .flat_map(|part| frame::encode(part).unwrap_or_default())
        .collect();
    if !bytes.is_empty() {
        let file = fs::create_dir_all(folder(store))
            .and_then(|()| OpenOptions::new().create(true).append(true).open(folder(store).join(P::FILE)));
        let _ = file.and_then(|mut file| file.write_all(&bytes));
    }
}

/// A later entry for a run replaces an earlier one.
pub fn add(store: &Store, summary: &Summary) {
    let id = &summary.head.run_id;
    if store.run(id).path().is_symlink() {
        let copy = stand_in(store, id);
        let _ = fs::create_dir_all(copy.path()).map(|()| summary.write(&copy));
    }
    append(store, [&summary.head]);
    append(store, [&Whole::of(summary.clone())]);
}

fn load<P: Part>(store: &Store) -> HashMap<String, P> {
    let path = folder(store).join(P::FILE);
    let bytes = fs::read(&path).unwrap_or_default();
    let mut rest = bytes.as_slice();
    let parts = std::iter::from_fn(|| frame::read::<P>(&mut rest).ok())
        .map(|part| (part.head().run_id.clone(), part))
        .collect();
    // Nothing that is added after a torn frame could be read, so the file starts again.
    if frame::is_torn(&bytes) {
        let _ = fs::remove_file(path);
        return HashMap::new();
    }
    parts
}

/// Every run of the store, oldest first.
pub fn all<P: Part>(store: &Store) -> Result<Vec<Result<P, Damaged>>, StoreError> {
    let (ids, mut indexed) = rayon::join(|| store.ids(), || load::<P>(store));
    let live: HashSet<String> = store.live_ids()?.into_iter().collect();
    let known: Vec<(Option<P>, String)> = ids?.into_iter().map(|id| (indexed.remove(&id), id)).collect();
    let complete = |(part, id): (Option<P>, String)| {
        let (run, is_new) = (store.run(&id), part.is_none() && !live.contains(&id));
        let read = || {
            let run = [run, stand_in(store, &id)].into_iter().find(RunFolder::was_started)?;
            Some(Summary::read(&run, live.contains(&id)).map(P::of))
        };
        Some((part.map(Ok).or_else(read)?.map_err(|error| Damaged { run_id: id.clone(), error }), is_new))
    };
    let found: Vec<_> = known.into_par_iter().filter_map(complete).collect();
    append(store, found.iter().filter(|(_, is_new)| *is_new).flat_map(|(part, _)| part));
    Ok(found.into_iter().map(|(part, _)| part).collect())
}

/// The newest run in the scope. A damaged run may be the one that is meant, so it is never passed over.
pub fn latest(store: &Store, scope: &Scope) -> Result<Option<RunFolder>, StoreError> {
    const WITHOUT_INDEX: usize = 8;
    let is_meant = |run: &RunFolder| {
        matches!(scope, Scope::Store)
            || Summary::read(run, false).map_or(true, |summary| summary.head.is_in(scope))
    };
    if let Some(run) = store.runs()?.take(WITHOUT_INDEX).find(is_meant) {
        return Ok(Some(run));
    }
    let id = |run: Result<Head, Damaged>| {
        run.map_or_else(|damaged| Some(damaged.run_id), |head| head.is_in(scope).then_some(head.run_id))
    };
    Ok(all::<Head>(store)?.into_iter().rev().find_map(id).map(|id| store.run(&id)))
}
