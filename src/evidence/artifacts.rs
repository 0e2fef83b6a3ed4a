//! What a build has made.

use std::io;
use std::path::{Path, PathBuf};

use journal::{Build, Failure, FailureKind, Fingerprint, OsText, Plan, SideId};

use super::fingerprint::{Fingerprinter, Stamp, check_caps, expand};
use crate::files;
use crate::git::{self, Repository};

fn stamp(path: &Path) -> Option<Stamp> {
    path.symlink_metadata().ok().map(|metadata| Stamp::from(&metadata))
}

/// Removes the artifacts that git ignores, which are disposable by convention, and notes the others,
/// which may be the user's only copy, so that any that the build leaves alone can be called stale.
pub fn clean(files: &mut Fingerprinter, build: &Build) -> io::Result<()> {
    let folder = build.place.folder.as_path();
    let repository = Repository::around(folder).ok();
    let is_ignored = |path: &Path| {
        repository.as_ref().is_some_and(|one| {
            git::output(one.command().args(["check-ignore", "-q", "--"]).arg(path)).is_ok()
        })
    };
    for name in build.artifacts.iter().map(OsText::as_path) {
        let path: PathBuf = folder.join(name).components().collect();
        let is_within = name.components().all(|part| matches!(part, std::path::Component::Normal(_)));
        // In a folder that is ignored as a whole, that says nothing of one file.
        if is_within && path != folder && is_ignored(&path) && !is_ignored(folder) {
            files::remove(&path)?;
        }
        let present = expand(folder, [name]).unwrap_or_default();
        files.before_build.extend(present.into_iter().filter_map(|path| Some((path.clone(), stamp(&path)?))));
    }
    Ok(())
}

pub fn fingerprint(
    files: &mut Fingerprinter,
    plan: &Plan,
    side: SideId,
) -> Result<Vec<Fingerprint>, Failure> {
    let Some(build) = &plan.sides[side].build else { return Ok(Vec::new()) };
    let folder = build.place.folder.as_path();
    let failure = |message| Failure::new(FailureKind::Evidence, message);
    let unreadable = |problem| failure(format!("an artifact cannot be read: {problem}"));
    let paths = expand(folder, build.artifacts.iter().map(OsText::as_path)).map_err(unreadable)?;
    let before = std::mem::take(&mut files.before_build);
    if let Some(stale) =
        paths.iter().find(|path| before.get(*path).is_some_and(|&then| Some(then) == stamp(path)))
    {
        let name = stale.strip_prefix(folder).unwrap_or(stale).display();
        return Err(failure(format!(
            "the artifact {name} is stale, since this build did not write it; a worker needs a clean build"
        )));
    }
    plan.workers()
        .next()
        .map_or(Ok(()), |(_, worker)| check_caps("the build", &paths, &worker.caps))
        .map_err(|over| failure(over.to_string()))?;
    files.all(folder, &paths).map_err(unreadable)
}
