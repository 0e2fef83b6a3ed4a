//! Finds the programs and scripts that a run takes from its repository without their being in its commit.
//!
//! Any other untracked file may be a note or last night's output, and must not split a history. An ignored one
//! is taken for a product of the build or a part of the environment.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use journal::{BenchmarkId, Command, Nanos, Origin, OsText, Place, Plan, SideRole, Step, Timestamp};

use super::binding;
use crate::git::Repository;

/// A file's times come from a clock that lags by up to one tick.
const CLOCK_SLACK: Nanos = Nanos::from_millis(20);

/// For each of the benchmarks, paths from the top of the repository. `created` is when the run began.
pub fn used(plan: &Plan, origin: &Origin, created: Timestamp, ids: &[BenchmarkId]) -> Vec<Vec<OsText>> {
    let Some(source) = origin.source.value().filter(|source| source.untracked > 0) else {
        return vec![Vec::new(); ids.len()];
    };
    let top = source.repository.as_path();
    let in_repository = |&id: &BenchmarkId| -> BTreeSet<PathBuf> {
        let files = possible_sources(plan, id, created).into_iter();
        files.filter_map(|file| Some(file.strip_prefix(top).ok()?.to_owned())).collect()
    };
    let named: Vec<BTreeSet<PathBuf>> = ids.iter().map(in_repository).collect();
    let all: BTreeSet<PathBuf> = named.iter().flatten().cloned().collect();
    // If git cannot tell, nothing shows that the commit holds them.
    let untracked = Repository { top: top.to_owned() }.untracked_among(&all).unwrap_or(all);
    named.iter().map(|own| own.intersection(&untracked).map(|path| path.as_path().into()).collect()).collect()
}

/// The files that a benchmark's commands and its build run, less those that the build or a hook has made.
fn possible_sources(plan: &Plan, id: BenchmarkId, created: Timestamp) -> Vec<PathBuf> {
    if plan.role_of(id) != SideRole::InPlace {
        return Vec::new();
    }
    let benchmark = &plan.benchmarks[id];
    let build = plan.sides[benchmark.side].build.as_ref();
    let steps = [Step::Setup, Step::Prepare, Step::Sample, Step::Conclude, Step::Cleanup];
    let commands = steps.into_iter().filter_map(|step| benchmark.hook(step));
    let commands = commands.chain(build.map(|build| (&build.command, &build.place)));

    let has_maker = build.is_some() || benchmark.hooks.setup.is_some() || benchmark.hooks.prepare.is_some();
    let artifacts = build.iter().flat_map(|build| {
        build.artifacts.iter().map(|name| build.place.folder.as_path().join(name.as_path()))
    });
    let artifacts: Vec<PathBuf> = artifacts.collect();
    // An incremental build may have left its product as it was, but that is seldom text.
    let is_made = |file: &Path| {
        has_maker
            && (is_binary(file)
                || was_written_since(file, created)
                || artifacts.iter().any(|own| file.starts_with(own)))
    };
    commands.flat_map(|(command, place)| files_run_by(command, place)).filter(|file| !is_made(file)).collect()
}

/// Each executable that the command names by its path, and each script that it hands to an interpreter.
fn files_run_by(command: &Command, place: &Place) -> Vec<PathBuf> {
    let words: Vec<OsText> = shlex::bytes::Shlex::new(&command.text.0).map(without_operator).collect();
    let mut place = place.clone();
    let mut files = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let path = place.folder.as_path().join(word.as_path());
        if index > 0 && words[index - 1].0 == b"cd" {
            place.folder = path.into();
        } else if word.0.contains(&b'/') && path.metadata().is_ok_and(|file| file.mode() & 0o111 != 0) {
            files.push(path);
        }
        files.extend(binding::script(&words[index..], &place));
    }
    files.into_iter().filter_map(|file| file.canonicalize().ok()).filter(|file| file.is_file()).collect()
}

/// The lexer leaves an operator on the word that it follows, as in `sh a.sh; sh b.sh`.
fn without_operator(mut word: Vec<u8>) -> OsText {
    word.truncate(word.iter().position(|byte| b";&|<>)".contains(byte)).unwrap_or(word.len()));
    OsText(word)
}

fn is_binary(file: &Path) -> bool {
    let mut start = Vec::new();
    File::open(file).and_then(|file| file.take(1024).read_to_end(&mut start)).is_ok() && start.contains(&0)
}

fn was_written_since(file: &Path, then: Timestamp) -> bool {
    file.metadata().is_ok_and(|file| {
        Nanos::from_secs(file.ctime() as u64) + Nanos(file.ctime_nsec() as u64) + CLOCK_SLACK >= then.0
    })
}
