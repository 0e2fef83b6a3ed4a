//! Holds the files in `stores/` against those that the worker declared.

use std::collections::{BTreeMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use journal::{Bytes, Caps};
use walkdir::WalkDir;

use super::envelope::{Iteration, StoreFile};
use super::{Rejection, at_most, mismatch, same};
use crate::evidence::fingerprint;
use crate::store::WorkerFiles;

#[derive(Default)]
pub struct Totals {
    pub files: u64,
    pub logical: Bytes,
    pub allocated: Bytes,
}

/// Each declared file by its path in `stores/`, with the field that declares it.
type Declared<'a> = BTreeMap<PathBuf, (String, &'a StoreFile)>;

fn declared(iterations: &[Iteration]) -> Result<Declared<'_>, Rejection> {
    let depth_within = |name: &str| {
        Path::new(name)
            .components()
            .try_fold(0, |depth, part| matches!(part, Component::Normal(_)).then_some(depth + 1))
    };
    let (mut all, mut folders) = (Declared::new(), HashSet::new());
    for (position, iteration) in iterations.iter().enumerate() {
        if depth_within(&iteration.directory) != Some(1) || !folders.insert(Path::new(&iteration.directory)) {
            return Err(mismatch(
                &format!("iterations[{position}].directory"),
                "a folder of its own, directly in stores/",
                &iteration.directory,
            ));
        }
        for (index, file) in iteration.files.iter().enumerate() {
            let field = format!("iterations[{position}].files[{index}]");
            let is_within = depth_within(&file.name).is_some_and(|depth| depth > 0);
            if !is_within
                || all
                    .insert(Path::new(&iteration.directory).join(&file.name), (field.clone(), file))
                    .is_some()
            {
                return Err(mismatch(
                    &format!("{field}.name"),
                    "a path of its own, within the iteration's folder",
                    &file.name,
                ));
            }
        }
    }
    Ok(all)
}

pub fn check(files: &WorkerFiles, iterations: &[Iteration], caps: &Caps) -> Result<Totals, Rejection> {
    let (stores, mut declared, mut totals) = (files.stores(), declared(iterations)?, Totals::default());
    at_most("the number of files", caps.store_files, "the cap `store_files`", declared.len() as u64)?;
    at_most(
        "the sum of the files' lengths",
        caps.stores.0,
        "the cap `stores`",
        declared.values().map(|(_, file)| u128::from(file.length)).sum::<u128>(),
    )?;
    // An archive may have dropped the folder if it was empty.
    for entry in WalkDir::new(&stores)
        .follow_root_links(false)
        .into_iter()
        .filter(|_| stores.symlink_metadata().is_ok())
    {
        let entry = entry.map_err(|error| error.to_string())?;
        let (name, metadata) = (
            entry.path().strip_prefix(&stores).unwrap_or(entry.path()),
            entry.metadata().map_err(|error| error.to_string())?,
        );
        let wrong = |expected: &str, found: &str| {
            Err(mismatch(&format!("stores/{}", name.display()), expected, found))
        };
        match entry.file_type() {
            kind if kind.is_dir() => continue,
            kind if kind.is_symlink() => return wrong("a regular file", "a symlink"),
            kind if !kind.is_file() => return wrong("a regular file", "a special file"),
            _ if metadata.nlink() > 1 => return wrong("an inode of its own", "a file with a second link"),
            _ => {}
        }
        let Some((field, file)) = declared.remove(name) else {
            return wrong("only declared files", "an undeclared one");
        };
        same(&format!("{field}.length"), &metadata.len(), &file.length)?;
        let found = fingerprint::of_file(entry.path())
            .map_err(|error| format!("stores/{}: {error}", name.display()))?;
        same(&format!("{field}.sha256"), &found.sha256, &file.sha256.to_lowercase())?;
        totals.files += 1;
        totals.logical.0 += metadata.len();
        totals.allocated.0 += metadata.blocks() * 512;
    }
    if let Some((path, (field, _))) = declared.first_key_value() {
        return Err(mismatch(
            &format!("{field}.name"),
            format!("the file stores/{}", path.display()),
            "none",
        ));
    }
    let own = [stores, files.tmp(), files.answer(), files.partial(), files.0.join("worker.log")];
    let kept = own
        .iter()
        .flat_map(WalkDir::new)
        .flatten()
        .filter_map(|entry| entry.metadata().ok())
        .filter(std::fs::Metadata::is_file);
    at_most(
        "the bytes that it keeps",
        caps.retained.0,
        "the cap `retained`, less `report_reserve`",
        kept.map(|file| u128::from(file.len())).sum::<u128>(),
    )?;
    Ok(totals)
}
