//! The only thing that ever deletes a run's evidence. It leaves the summary, so history stays whole.

use std::fs;

use journal::{Bytes, Nanos, Timestamp};
use serde::Serialize;

use super::index;
use super::summary::{Head, Summary};
use crate::files::{self, FileError};
use crate::store::{Claim, RunFolder, Scope, Store};

/// A run goes if any of these says so.
pub struct Rules {
    pub older_than: Option<Nanos>,
    pub keep: Option<usize>,
    pub max_size: Option<Bytes>,
}

#[derive(Serialize)]
pub struct Chosen {
    pub run_id: String,
    pub bytes: Bytes,
}

/// Live runs, and those whose cleanup is unconfirmed or that owe a hook, are never touched.
fn is_settled(store: &Store, run: &RunFolder, head: &Head) -> bool {
    !store.is_marked(run) && run.report().exists() && !run.owed().exists() && head.is_clean()
}

fn size(run: &RunFolder) -> Bytes {
    let files =
        walkdir::WalkDir::new(run.path()).into_iter().flatten().filter_map(|entry| entry.metadata().ok());
    Bytes(files.filter(fs::Metadata::is_file).map(|file| file.len()).sum())
}

/// The runs to prune, oldest first, and those that the rules would take but that must stay.
pub fn choose(store: &Store, scope: &Scope, rules: &Rules) -> Result<(Vec<Chosen>, Vec<String>), FileError> {
    let heads = index::all::<Head>(store)?.into_iter().flatten().filter(|head| head.is_in(scope));
    let (mut chosen, mut spared, mut total) = (Vec::new(), Vec::new(), 0);
    // A pruning that was cut short has left the journal.
    for (newer, head) in heads.filter(|head| store.run(&head.run_id).journal().exists()).rev().enumerate() {
        let run = store.run(&head.run_id);
        total += rules.max_size.map_or(0, |_| size(&run).0);
        let is_old = rules.older_than.is_some_and(|age| Timestamp::now().0 - head.started_ns.0 > age);
        if head.pruned
            || is_old
            || rules.keep.is_some_and(|keep| newer >= keep)
            || rules.max_size.is_some_and(|most| total > most.0)
        {
            if head.pruned || is_settled(store, &run, &head) {
                chosen.push(Chosen { bytes: size(&run), run_id: head.run_id })
            } else {
                spared.push(head.run_id)
            }
        }
    }
    chosen.reverse();
    Ok((chosen, spared))
}

/// Returns false if someone has taken the run up meanwhile.
pub fn prune(store: &Store, id: &str) -> Result<bool, FileError> {
    let run = store.run(id);
    let Some(_claim) = Claim::try_take(run.clone())?.filter(|_| !store.is_marked(&run)) else {
        return Ok(false);
    };
    let mut summary = Summary::read(&run, false)
        .map_err(|problem| files::at(run.path())(std::io::Error::other(problem)))?;
    summary.head.pruned = true;
    summary.write(&run)?;
    index::add(store, &summary);
    let remove = || {
        let mut doomed: Vec<_> = fs::read_dir(run.path())?
            .flatten()
            .map(|entry| entry.path())
            .filter(|path| *path != run.summary())
            .collect();
        doomed.sort_by_key(|path| *path == run.journal());
        doomed.iter().try_for_each(|path| files::remove(path))?;
        // A run on a scratch filesystem brings its summary home.
        let Ok(elsewhere) = fs::read_link(run.path()) else { return Ok(()) };
        let home = tempfile::tempdir_in(store.root())?;
        fs::copy(run.summary(), RunFolder::at(home.path().into()).summary())?;
        fs::remove_file(run.path())
            .and_then(|()| fs::rename(home.keep(), run.path()))
            .and_then(|()| fs::remove_dir_all(elsewhere))
    };
    remove().map(|()| true).map_err(files::at(run.path()))
}
