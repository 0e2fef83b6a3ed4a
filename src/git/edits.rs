//! Carries the working tree's local edits into a checkout of any commit.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use journal::{LocalEdits, OsText};

use super::repository::{GitError, Repository, output};
use crate::files::{at, copy, remove};

/// `is_inside` says whether a path of the checkout may be written.
pub fn apply(
    source: &Repository,
    edits: &LocalEdits,
    commit: &str,
    target: &Path,
    is_inside: impl Fn(&Path) -> bool,
) -> Result<(), GitError> {
    let differing: HashSet<PathBuf> = source.changed_between(commit, &edits.commit)?.into_iter().collect();
    for path in edits.edited.iter().map(OsText::as_path).filter(|path| is_inside(path)) {
        let [edited, own] = [&source.top, target].map(|top| top.join(path));
        if differing.contains(path) && edited.join(".git").exists() {
            return Err(GitError::StaleSubmodule(path.into()));
        } else if differing.contains(path) {
            merge(source, &edits.commit, path, target)
                .map_err(|_| GitError::EditConflict { path: path.into(), commit: commit.into() })?;
        } else if !edited.join(".git").exists() {
            remove(&own).map_err(at(&own))?;
            if edited.symlink_metadata().is_ok() {
                copy(&edited, &own)?;
            }
        }
    }
    for path in edits.untracked.iter().map(OsText::as_path).filter(|path| is_inside(path)) {
        let own = target.join(path);
        if own.symlink_metadata().is_err() {
            copy(&source.top.join(path), &own)?;
            // It may be an earlier build's output, which `make` must not take for new.
            File::open(&own).and_then(|file| file.set_modified(SystemTime::UNIX_EPOCH)).map_err(at(&own))?;
        }
    }
    Ok(())
}

/// Makes the change from `original`'s file to the working tree's in the checkout's file.
fn merge(source: &Repository, original: &str, path: &Path, target: &Path) -> Result<(), GitError> {
    let own = target.join(path);
    // `merge-file` would write through a link.
    if own.is_symlink() {
        return Err(GitError::Failed("it is a link".into()));
    }
    let mut name = OsString::from(format!("{original}:"));
    name.push(path);
    let unedited = target.join(".git/unedited");
    fs::write(&unedited, output(source.command().args(["cat-file", "--filters"]).arg(name))?)
        .map_err(at(&unedited))?;
    output(source.command().args(["merge-file", "--quiet"]).args([own, unedited, source.top.join(path)]))
        .map(drop)
}
