//! Holds the files in `stores/` against those that the worker declared.

use std::collections::{BTreeMap, HashSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use journal::{Bytes, Caps};
use walkdir::WalkDir;

use super::protocol::{Iteration, StoreFile};
use super::rejection::Checker;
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

fn declared<'a>(iterations: &'a [Iteration], checker: &mut Checker) -> Declared<'a> {
    let depth_within = |name: &str| {
        Path::new(name)
            .components()
            .try_fold(0, |depth, part| matches!(part, Component::Normal(_)).then_some(depth + 1))
    };
    let mut all = Declared::new();
    let mut folders = HashSet::new();
    for (position, iteration) in iterations.iter().enumerate() {
        if depth_within(&iteration.directory) != Some(1) || !folders.insert(Path::new(&iteration.directory)) {
            let field = format!("iterations[{position}].directory");
            checker.mismatch(&field, "a folder of its own, directly in stores/", &iteration.directory);
            continue;
        }
        for (index, file) in iteration.files.iter().enumerate() {
            let field = format!("iterations[{position}].files[{index}]");
            let path = Path::new(&iteration.directory).join(&file.name);
            if depth_within(&file.name).is_none_or(|depth| depth == 0) || all.contains_key(&path) {
                checker.mismatch(
                    &format!("{field}.name"),
                    "a path of its own, within the iteration's folder",
                    &file.name,
                );
            } else {
                all.insert(path, (field, file));
            }
        }
    }
    all
}

pub fn check(files: &WorkerFiles, iterations: &[Iteration], caps: &Caps, checker: &mut Checker) -> Totals {
    let mut declared = declared(iterations, checker);
    let mut totals = Totals::default();
    let length: u128 = declared.values().map(|(_, file)| u128::from(file.length)).sum();
    checker.at_most("the number of files", caps.store_files, "the cap `store_files`", declared.len() as u64);
    checker.at_most("the sum of the files' lengths", caps.stores.0, "the cap `stores`", length);
    if declared.len() as u64 > caps.store_files || length > caps.stores.0.into() {
        return totals;
    }
    let stores = files.stores();
    // An archive may have dropped the folder if it was empty.
    let walk = stores.symlink_metadata().is_ok().then(|| WalkDir::new(&stores).follow_root_links(false));
    for entry in walk.into_iter().flatten() {
        match entry.and_then(|entry| Ok((entry.metadata()?, entry.into_path()))) {
            Ok((metadata, _)) if metadata.is_dir() => {}
            Ok((metadata, path)) => {
                let name = path.strip_prefix(&stores).unwrap_or(&path);
                check_file(&path, name, &metadata, declared.remove(name), checker);
                totals.files += 1;
                totals.logical.0 = totals.logical.0.saturating_add(metadata.len());
                totals.allocated.0 += metadata.blocks() * 512;
            }
            Err(error) => checker.problem("stores", error),
        }
    }
    for (path, (field, _)) in declared {
        checker.mismatch(
            &format!("{field}.name"),
            format_args!("the file stores/{}", path.display()),
            "none",
        );
    }
    let own = [stores, files.tmp(), files.answer(), files.partial(), files.0.join("worker.log")];
    let kept = own.iter().flat_map(WalkDir::new).flatten().filter_map(|entry| entry.metadata().ok());
    let kept: u128 = kept.filter(Metadata::is_file).map(|file| u128::from(file.len())).sum();
    checker.at_most(
        "the bytes that it keeps",
        caps.retained.0,
        "the cap `retained`, less `report_reserve`",
        kept,
    );
    totals
}

fn check_file(
    path: &Path,
    name: &Path,
    metadata: &Metadata,
    declared: Option<(String, &StoreFile)>,
    checker: &mut Checker,
) {
    let shown = format!("stores/{}", name.display());
    match declared {
        _ if metadata.is_symlink() => checker.mismatch(&shown, "a regular file", "a symlink"),
        _ if !metadata.is_file() => checker.mismatch(&shown, "a regular file", "a special file"),
        _ if metadata.nlink() > 1 => {
            checker.mismatch(&shown, "an inode of its own", "a file with a second link")
        }
        None => checker.mismatch(&shown, "only declared files", "an undeclared one"),
        // Only the declared lengths were held to the caps, so a longer file is not read.
        Some((field, file)) if file.length != metadata.len() => {
            checker.mismatch(&format!("{field}.length"), metadata.len(), file.length)
        }
        Some((field, file)) => match fingerprint::of_file(path) {
            Ok(found) => checker.same(&format!("{field}.sha256"), &found.sha256, &file.sha256.to_lowercase()),
            Err(error) => checker.problem(&shown, error),
        },
    }
}
