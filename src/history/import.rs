//! Brings runs from elsewhere into a store. Doing so twice changes nothing.

use std::fs;
use std::path::Path;

use rustix::fs::{CWD, RenameFlags, renameat_with};

use super::index;
use super::summary::{Head, Summary};
use crate::files;
use crate::store::{RunFolder, Store};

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

/// Returns false if the store has the run already. It appears whole or not at all.
pub fn import(store: &Store, summary: &Summary, content: &Content) -> Result<bool, String> {
    let id = &summary.head.run_id;
    if id.is_empty() || !id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
        return Err(format!("`{id}` is not a run's id"));
    }
    let home = store.run(id);
    let replaces = home.was_started();
    if replaces {
        let (mut ours, theirs) = (Summary::read(&home, false)?, &summary.head);
        // An import from the wrong folder is mended by one from the right folder.
        let moves =
            ours.head.project != theirs.project && theirs.project.is_some() && home.imported().exists();
        let was_pruned = ours.head.pruned;
        (ours.head.project, ours.head.pruned) = (theirs.project.clone(), theirs.pruned);
        if moves && ours == *summary {
            ours.head.pruned = was_pruned;
            ours.write(&home).map_err(|error| error.to_string())?;
            index::add(store, &ours);
            return Ok(true);
        }
        // A run that was resumed comes in two states, of which the later counts.
        let is_earlier = |one: &Head, other: &Head| {
            one.started_ns == other.started_ns
                && one.status.is_resumable()
                && one.duration_ns < other.duration_ns
        };
        if ours == *summary || is_earlier(theirs, &ours.head) {
            return Ok(false);
        }
        if !is_earlier(&ours.head, theirs) || !home.imported().exists() {
            return Err(format!("the store has another run with the id {id}"));
        }
    }
    let place = || -> Result<(), Box<dyn std::error::Error>> {
        store.prepare()?;
        let arriving = tempfile::Builder::new()
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
            .tempdir_in(store.root())?;
        let run = RunFolder::at(arriving.path().into());
        match content {
            Content::Folder(from) => files::copy(&from.path().canonicalize()?, run.path())?,
            Content::File(name, bytes) => fs::write(run.path().join(name), bytes)?,
        }
        fs::write(run.imported(), "")?;
        summary.write(&run)?;
        nix::unistd::syncfs(fs::File::open(run.path())?)?;
        // What is left at the temporary path goes with it.
        let flags = if replaces { RenameFlags::EXCHANGE } else { RenameFlags::empty() };
        Ok(renameat_with(CWD, run.path(), CWD, home.path(), flags)?)
    };
    place().map_err(|error| error.to_string())?;
    index::add(store, summary);
    Ok(true)
}
