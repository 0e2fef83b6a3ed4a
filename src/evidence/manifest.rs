//! Fingerprints of the source, taken before a suite is built, which must hold after it is measured.
//!
//! A plain suite's source is the tracked files, since its build and workloads may write others. A
//! checked worker's also has every file that is not ignored, with or without git.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use journal::format::positional;
use journal::{Bytes, Fingerprint, Origin, Plan, SourceDigest};
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::fingerprint::{self, OverCap, Stamp};
use crate::files::{self, FileError};
use crate::git::{self, Repository};
use crate::store::RunFolder;

/// Each file of the source, by its path from the top.
pub struct Manifest(Vec<(Stamp, Fingerprint)>);

/// `None` if the run does not measure the working tree in place, or nothing is known to be source.
pub fn take(plan: &Plan, folder: &Path, own: &[&Path]) -> Result<Option<Manifest>, OverCap> {
    let Some((top, paths)) = list(plan, folder, own) else { return Ok(None) };
    plan.workers()
        .next()
        .map_or(Ok(()), |(_, worker)| fingerprint::check_caps("the source", &paths, &worker.caps))?;
    Ok(Some(read(&top, &paths, &[])))
}

/// Names the files that differ from the run's manifest.
pub fn recheck(plan: &Plan, origin: &Origin, run: &RunFolder) -> Option<String> {
    let recorded = origin.source_digest.as_ref()?;
    let then = fs::read(run.manifest())
        .ok()
        .and_then(|bytes| positional::decode(&bytes).ok())
        .map_or(Manifest(Vec::new()), Manifest);
    let (top, paths) = list(plan, origin.folder.as_path(), &origin.own_folders()).unwrap_or_default();
    let now = read(&top, &paths, &then.0);
    let files = |manifest: &Manifest| manifest.0.iter().map(|(_, file)| file.clone()).collect::<Vec<_>>();
    if now.digest() == *recorded {
        return None;
    }
    let named =
        if then.digest() == *recorded { fingerprint::changed(&files(&then), &files(&now)) } else { None };
    Some(named.unwrap_or_else(|| "its fingerprint differs".into()))
}

fn list(plan: &Plan, folder: &Path, own: &[&Path]) -> Option<(PathBuf, Vec<PathBuf>)> {
    if !plan.mode.runs_suite_in_place() {
        return None;
    }
    let repository = Repository::around(folder).ok();
    let tracked =
        repository.as_ref().and_then(|one| one.bytes(&["ls-files", "-z", "--recurse-submodules"]).ok());
    let top = repository.map_or(folder.to_owned(), |one| one.top);
    let checked = plan.workers().next().is_some();
    if tracked.is_none() && !checked {
        return None;
    }
    let builds = plan.sides.iter().flat_map(|side| &side.build);
    let artifacts = builds.flat_map(|build| {
        build.artifacts.iter().map(|name| build.place.folder.as_path().join(name.as_path()))
    });
    let excluded: Vec<PathBuf> = artifacts.chain(own.iter().map(|&folder| folder.to_owned())).collect();
    let is_source = move |path: &Path| excluded.iter().all(|apart| !path.starts_with(apart));

    let names =
        tracked.iter().flat_map(|listing| listing.split(|&byte| byte == 0)).filter(|name| !name.is_empty());
    let mut paths: Vec<PathBuf> =
        names.map(|name| top.join(git::path_from(name))).filter(|path| is_source(path)).collect();
    if checked {
        let mut walk = ignore::WalkBuilder::new(&top);
        walk.add(folder).hidden(false).ignore(false).require_git(false);
        let entries = walk
            .filter_entry(move |entry| entry.file_name() != ".git" && is_source(entry.path()))
            .build()
            .flatten();
        let unignored = entries
            .filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()))
            .map(ignore::DirEntry::into_path);
        paths = paths.into_iter().chain(unignored).collect::<BTreeSet<_>>().into_iter().collect();
    }
    Some((top, paths))
}

/// A file is read again only if it was written to since `earlier`.
fn read(top: &Path, paths: &[PathBuf], earlier: &[(Stamp, Fingerprint)]) -> Manifest {
    let earlier: HashMap<&Path, _> = earlier.iter().map(|entry| (entry.1.path.as_path(), entry)).collect();
    let one = |path: &PathBuf| {
        let name = path.strip_prefix(top).unwrap_or(path);
        let (stamp, file) = match fingerprint::of_entry(path, earlier.get(name).copied()) {
            Ok(found) => found?,
            // A tracked file may be deleted, and one that we may not read is no input of the build.
            Err(error) if error.kind() == ErrorKind::NotFound => return None,
            Err(error) => (
                Stamp::from(&path.symlink_metadata().ok()?),
                fingerprint::of_bytes(path, error.to_string().as_bytes()),
            ),
        };
        Some((stamp, Fingerprint { path: name.into(), ..file }))
    };
    Manifest(paths.par_iter().filter_map(one).collect())
}

impl Manifest {
    pub fn digest(&self) -> SourceDigest {
        let mut hasher = Sha256::new();
        for (_, file) in &self.0 {
            [file.sha256.as_bytes(), &file.path.0, b"\0"].iter().for_each(|part| hasher.update(part));
        }
        let bytes = Bytes(self.0.iter().map(|(_, file)| file.length.0).sum());
        SourceDigest { sha256: hex::encode(hasher.finalize()), files: self.0.len() as u64, bytes }
    }

    /// It is not synced: if it is lost, a change is still noticed, only not named.
    pub fn save(&self, run: &RunFolder) -> Result<(), FileError> {
        let bytes = positional::encode(&self.0).map_err(std::io::Error::other);
        bytes.and_then(|bytes| fs::write(run.manifest(), bytes)).map_err(files::at(&run.manifest()))
    }
}
