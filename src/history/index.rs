//! Makes reading many runs quick. The index only repeats the runs' own summaries, so deleting it
//! loses nothing: whoever finds a run missing from it adds that run.
//!
//! Each file is a series of checksummed frames. A run enters it once it can take no more samples,
//! and a later entry for it, as from `prune`, replaces an earlier one.

use std::collections::{HashMap, HashSet};
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::PathBuf;

use rayon::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::measured::Measured;
use super::project::RunFilter;
use super::summary::{Head, RunSummary};
use crate::engine::Fault;
use crate::files::FileError;
use crate::frame;
use crate::store::{RunFolder, Store};
use journal::Timestamp;

/// What one of the two files holds of each run. `list` needs only the small one.
pub trait Part: Serialize + DeserializeOwned + Send {
    /// With the version of its layout.
    const FILE: &str;

    fn of(summary: RunSummary) -> Self;
    fn head(&self) -> &Head;
}

impl Part for Head {
    const FILE: &str = "runs-4";

    fn of(summary: RunSummary) -> Self {
        summary.head
    }

    fn head(&self) -> &Head {
        self
    }
}

pub type Whole = (Head, Vec<Measured>);

impl Part for Whole {
    const FILE: &str = "series-4";

    fn of(summary: RunSummary) -> Self {
        (summary.head, summary.benchmarks)
    }

    fn head(&self) -> &Head {
        &self.0
    }
}

pub struct Damaged {
    pub run_id: String,
    pub error: Fault,
}

impl Damaged {
    /// By the time in its id, if that is a time that has been.
    fn place(&self, now: Timestamp) -> (Timestamp, Timestamp) {
        let time = Store::time_of(&self.run_id).filter(|&time| time <= now).unwrap_or_default();
        (time, time)
    }
}

fn folder(store: &Store) -> PathBuf {
    store.root().join("index")
}

fn is_final(head: &Head) -> bool {
    head.pruned || !head.status.is_resumable() && head.is_clean() && head.status != journal::Status::Running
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

pub fn add(store: &Store, summary: &RunSummary) {
    append(store, [&summary.head]);
    append(store, [&Whole::of(summary.clone())]);
}

fn load<P: Part>(store: &Store) -> HashMap<String, P> {
    let path = folder(store).join(P::FILE);
    let bytes = fs::read(&path).unwrap_or_default();
    let mut rest = bytes.as_slice();
    let mut frames = Vec::new();
    while !rest.is_empty() {
        let (next, after) = rest.split_at(frame::complete(rest).unwrap_or(rest.len()));
        frames.push(next);
        rest = after;
    }
    let parts: Result<Vec<P>, _> = frames.into_par_iter().map(|mut next| frame::read(&mut next)).collect();
    if parts.is_err() {
        // Nothing that is added after a torn frame could be read, so the file starts again.
        let _ = fs::remove_file(path);
    }
    parts.into_iter().flatten().map(|part| (part.head().run_id.clone(), part)).collect()
}

/// Every run of the store, oldest first.
pub fn all<P: Part>(store: &Store) -> Result<Vec<Result<P, Damaged>>, FileError> {
    let (ids, mut indexed) = rayon::join(|| store.ids(), || load::<P>(store));
    let live: HashSet<String> = store.live_ids()?.into_iter().collect();
    let known: Vec<(Option<P>, String)> = ids?.into_iter().map(|id| (indexed.remove(&id), id)).collect();
    let complete = |(part, id): (Option<P>, String)| {
        let is_new = part.is_none() && !live.contains(&id);
        let read = || {
            let run = store.run(&id);
            if run.was_started() {
                Some(RunSummary::read(&run, live.contains(&id)).map(P::of))
            } else {
                RunSummary::saved(&store.stand_in(&id)?).map(P::of).map(Ok)
            }
        };
        Some((part.map(Ok).or_else(read)?.map_err(|error| Damaged { run_id: id.clone(), error }), is_new))
    };
    let found: Vec<_> = known.into_par_iter().filter_map(complete).collect();
    append(store, found.iter().filter(|(_, is_new)| *is_new).flat_map(|(part, _)| part));
    let mut all: Vec<_> = found.into_iter().map(|(part, _)| part).collect();
    let now = Timestamp::now();
    all.sort_by_key(|run| {
        run.as_ref().map_or_else(|damaged| damaged.place(now), |part| part.head().place(now))
    });
    Ok(all)
}

/// The newest run that passes the filter. A damaged run may be the one that is meant, so it is never passed over.
pub fn latest(store: &Store, filter: &RunFilter) -> Result<Option<RunFolder>, FileError> {
    // If the clock and the store agree on the newest run, the index need not be read.
    if let Some(run) = store.runs()?.next()
        && Some(run.id()) == store.newest_id()
        && (filter.is_none()
            || RunSummary::read(&run, false).map_or(true, |summary| summary.head.is_in(filter)))
    {
        return Ok(Some(run));
    }
    let id = |run: Result<Head, Damaged>| {
        run.map_or_else(|damaged| Some(damaged.run_id), |head| head.is_in(filter).then_some(head.run_id))
    };
    Ok(all::<Head>(store)?.into_iter().rev().find_map(id).map(|id| store.run(&id)))
}
