//! Brings runs from elsewhere into a store. Doing so twice changes nothing.

use std::fs;
use std::os::unix::fs::PermissionsExt;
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

/// How a run that arrives stands to the one with its id that the store has.
enum Standing {
    Known,
    /// The same run, which was imported from the wrong folder before. This is its mended summary.
    Moved(Box<Summary>),
    /// A later state of it, after a resume.
    Later,
}

fn standing(home: &RunFolder, arriving: &Summary) -> Result<Standing, String> {
    let (ours, theirs, is_imported) = (Summary::read(home, false)?, &arriving.head, home.imported().exists());
    let mut moved = ours.clone();
    moved.head.project.clone_from(&theirs.project);
    let is_same = Head { pruned: theirs.pruned, ..moved.head.clone() } == *theirs
        && moved.benchmarks == arriving.benchmarks;
    let is_earlier = |one: &Head, other: &Head| {
        one.started_ns == other.started_ns && one.status.is_resumable() && one.duration_ns < other.duration_ns
    };
    if is_same && is_imported && theirs.project.is_some() && ours.head.project != theirs.project {
        Ok(Standing::Moved(Box::new(moved)))
    } else if is_same || is_earlier(theirs, &ours.head) {
        Ok(Standing::Known)
    } else if is_imported && is_earlier(&ours.head, theirs) {
        Ok(Standing::Later)
    } else {
        Err(format!("the store has another run with the id {}", theirs.run_id))
    }
}

/// The run appears whole or not at all.
fn place(
    store: &Store,
    summary: &Summary,
    content: &Content,
    flags: RenameFlags,
) -> Result<(), Box<dyn std::error::Error>> {
    store.prepare()?;
    let arriving =
        tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o700)).tempdir_in(store.root())?;
    let run = RunFolder::at(arriving.path().into());
    match content {
        Content::Folder(from) => files::copy(&from.path().canonicalize()?, run.path())?,
        Content::File(name, bytes) => fs::write(run.path().join(name), bytes)?,
    }
    fs::write(run.imported(), "")?;
    summary.write(&run)?;
    nix::unistd::syncfs(fs::File::open(run.path())?)?;
    // What an exchange leaves at the temporary path goes with it.
    Ok(renameat_with(CWD, run.path(), CWD, store.run(&summary.head.run_id).path(), flags)?)
}

/// Returns false if the store has the run already.
pub fn import(store: &Store, summary: &Summary, content: &Content) -> Result<bool, String> {
    let id = &summary.head.run_id;
    if id.is_empty() || !id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
        return Err(format!("`{id}` is not a run's id"));
    }
    let home = store.run(id);
    let flags = match home.was_started().then(|| standing(&home, summary)).transpose()? {
        None => RenameFlags::empty(),
        Some(Standing::Later) => RenameFlags::EXCHANGE,
        Some(Standing::Known) => return Ok(false),
        Some(Standing::Moved(mended)) => {
            mended.write(&home).map_err(|error| error.to_string())?;
            index::add(store, &mended);
            return Ok(true);
        }
    };
    place(store, summary, content, flags).map_err(|error| error.to_string())?;
    index::add(store, summary);
    Ok(true)
}
