//! The only thing that ever deletes a run's evidence. It leaves the summary, so history stays whole.

use std::{fs, io};

use journal::{Bytes, Nanos, Timestamp};
use serde::Serialize;

use super::index;
use super::project::{Project, RunFilter};
use super::summary::{Head, RunSummary, credible_times};
use crate::builds::{Cache, Label};
use crate::engine::Fault;
use crate::files::{self, FileError};
use crate::store::{Claim, RunFolder, Store};
use std::path::{Path, PathBuf};

/// A run goes if any of these says so.
pub struct Rules {
    pub older_than: Option<Nanos>,
    pub keep: Option<usize>,
    pub max_size: Option<Bytes>,
    pub all_builds: bool,
}

#[derive(Serialize)]
pub struct Chosen {
    pub run_id: String,
    pub bytes: Bytes,
}

/// Live runs, and those whose cleanup is unconfirmed or that owe a hook, are never touched.
fn may_go(store: &Store, run: &RunFolder, head: &Head) -> bool {
    !store.is_marked(run) && run.report().exists() && !run.owed().exists() && head.is_clean()
}

fn size(run: &RunFolder) -> Bytes {
    let files =
        walkdir::WalkDir::new(run.path()).into_iter().flatten().filter_map(|entry| entry.metadata().ok());
    Bytes(files.filter(fs::Metadata::is_file).map(|file| file.len()).sum())
}

/// Whether the run was made in a repository of its own within the project, even one that is gone by now.
fn is_of_inner_repository(run: &RunFolder, head: &Head, filter: &RunFilter) -> bool {
    let Some(Project { folder: top, .. }) = filter else { return false };
    if head.project.as_deref().map(Path::new) == Some(top) || run.imported().exists() {
        return false;
    }
    let origin = run.created().ok().flatten().map(|(origin, _)| origin);
    let repository =
        origin.as_ref().and_then(|origin| origin.source.value()).map(|source| source.repository.as_path());
    repository.is_some_and(|repository| repository != top && repository.starts_with(top))
}

#[derive(Default)]
pub struct Choice {
    /// Oldest first.
    pub runs: Vec<Chosen>,
    /// The runs that the rules would take, but that must stay.
    pub spared: Vec<String>,
    /// With `max_size`, that of the runs that stay.
    size_left: u64,
}

pub fn choose(store: &Store, filter: &RunFilter, rules: &Rules) -> Result<Choice, FileError> {
    let now = Timestamp::now();
    let heads: Vec<Head> = index::all::<Head>(store)?.into_iter().flatten().collect();
    let times = credible_times(&heads, now);
    // A pruning that was cut short has left the journal.
    let is_candidate = |(head, _): &(Head, Timestamp)| {
        let run = store.run(&head.run_id);
        head.is_in(filter) && run.journal().exists() && !is_of_inner_repository(&run, head, filter)
    };
    let mut choice = Choice::default();
    let mut total = 0;
    for (newer, (head, time)) in heads.into_iter().zip(times).filter(is_candidate).rev().enumerate() {
        let run = store.run(&head.run_id);
        if rules.max_size.is_some() {
            total += size(&run).0;
        }
        let is_due = rules.older_than.is_some_and(|age| now.0 - time.0 > age)
            || rules.keep.is_some_and(|keep| newer >= keep)
            || rules.max_size.is_some_and(|max| total > max.0);
        if head.pruned || (is_due && may_go(store, &run, &head)) {
            choice.runs.push(Chosen { bytes: size(&run), run_id: head.run_id });
        } else if is_due {
            choice.spared.push(head.run_id);
        } else {
            choice.size_left = total;
        }
    }
    choice.runs.reverse();
    Ok(choice)
}

/// Prunes each kept build that the rules take, or whose last run they take, and returns their sizes. The builds get
/// the room that the runs leave, since they can be made again.
pub fn prune_builds(
    store: &Store,
    filter: &RunFilter,
    rules: &Rules,
    choice: &Choice,
    is_dry: bool,
) -> Result<Vec<Bytes>, FileError> {
    if store.builds()?.is_empty() {
        return Ok(Vec::new());
    }
    let cache = Cache::lock(store)?;
    let is_ours = |label: &Label| {
        filter.as_ref().is_none_or(|project| {
            label.project.as_ref().is_some_and(|own| own.as_path().starts_with(&project.folder))
        })
    };
    let mut total = choice.size_left;
    let mut sizes = Vec::new();
    for (slot, label) in cache.free()? {
        let Some(label) = label.filter(is_ours) else { continue };
        total += label.size.0;
        if rules.all_builds
            || rules.older_than.is_some_and(|age| Timestamp::now().0 - label.used.0 > age)
            || rules.max_size.is_some_and(|max| total > max.0)
            || choice.runs.iter().any(|run| run.run_id == label.run_id)
        {
            sizes.push(label.size);
            if !is_dry {
                cache.remove(&slot)?;
            }
        }
    }
    Ok(sizes)
}

/// Returns false if someone has taken the run up meanwhile.
///
/// The disk may be full, so most files go before anything is written. The run can be pruned again from any point
/// at which this is cut short: it keeps its report until its summary says that it is pruned, and its journal
/// until the end.
pub fn prune(store: &Store, id: &str) -> Result<bool, Fault> {
    let run = store.run(id);
    let Some(_claim) = Claim::try_take(run.clone())? else { return Ok(false) };
    if store.is_marked(&run) {
        return Ok(false);
    }
    let mut summary = RunSummary::read(&run, false)?;
    summary.head.pruned = true;
    let remove_all_but = |kept: &[PathBuf]| {
        let mut paths = fs::read_dir(run.path())?.flatten().map(|entry| entry.path());
        paths.try_for_each(|path| if kept.contains(&path) { Ok(()) } else { files::remove(&path) })
    };
    let at_run = files::at(run.path());
    remove_all_but(&[run.summary(), run.journal(), run.report()]).map_err(&at_run)?;
    // If another writer has taken the room, the summary that is there will do.
    summary.write(&run).or_else(|error| if run.summary().exists() { Ok(()) } else { Err(error) })?;
    index::add(store, &summary);
    remove_all_but(&[run.summary(), run.journal()])
        .and_then(|()| fs::remove_file(run.journal()))
        .map_err(&at_run)?;
    bring_home(store, &run).map_err(at_run)?;
    Ok(true)
}

/// Moves the summary of a run on a scratch filesystem into the store.
fn bring_home(store: &Store, run: &RunFolder) -> io::Result<()> {
    let Ok(elsewhere) = fs::read_link(run.path()) else { return Ok(()) };
    let home = tempfile::tempdir_in(store.root())?;
    fs::copy(run.summary(), RunFolder::at(home.path().into()).summary())?;
    fs::remove_file(run.path())?;
    fs::rename(home.keep(), run.path())?;
    fs::remove_dir_all(elsewhere)
}
