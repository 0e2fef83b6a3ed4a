//! Finds, reads and checks a suite.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use journal::{Build, Fingerprint, OsText, Pair, PhaseScoring};

use super::assemble::Draft;
use super::baselines::{self, Expansion};
use super::diagnostic::Mistake;
use super::expand::{expand, place};
use super::file::{BuildTable, SuiteFile};
use super::gating;
use super::shell::Shell;
use super::values::{Count, MAX_BENCHMARKS};
use crate::evidence::fingerprint;
use crate::files::{self, ReadError};
use crate::metrics::BUILD_TIME;

pub const FILE_NAME: &str = "runproof.toml";
pub(super) const LARGEST_FILE: u64 = 8 << 20;

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("the current folder: {0}")]
    CurrentFolder(std::io::Error),
    #[error("no {FILE_NAME} in this folder or above; `runproof init` writes one, and --suite names one")]
    NotFound,
    #[error("{}: {}", .0.display(), .1)]
    Unreadable(PathBuf, ReadError),
    /// Drawn with the lines that it is about, under a heading of its own.
    #[error("{0}")]
    Mistake(String),
}

fn locate(named: Option<&Path>, here: &Path) -> Option<PathBuf> {
    match named {
        Some(folder) if folder.is_dir() => Some(folder.join(FILE_NAME)),
        Some(file) => Some(file.to_owned()),
        None => here.ancestors().map(|folder| folder.join(FILE_NAME)).find(|path| path.exists()),
    }
}

/// For a suite that does not load: its folder, and its `on_failure` if that line at least can be read.
pub fn salvage_on_failure(named: Option<&Path>) -> Option<(PathBuf, Option<String>)> {
    let path = locate(named, &std::env::current_dir().ok()?).filter(|path| path.is_file())?;
    let bytes = files::read_within(&path, LARGEST_FILE).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let (table, _) = toml::de::DeTable::parse_recoverable(&text);
    let command = table.get_ref().get("on_failure").and_then(|value| value.get_ref().as_str());
    Some((std::path::absolute(&path).ok()?.parent()?.to_owned(), command.map(Into::into)))
}

/// A suite that has been checked in full.
pub struct Suite {
    pub folder: PathBuf,
    pub(super) file: SuiteFile,
    pub(super) fingerprint: Fingerprint,
    pub(super) build: Option<Build>,
    pub(super) expansions: Vec<Expansion>,
    pub(super) drafts: Vec<Draft>,
    pub(super) pairs: Vec<Pair>,
    pub(super) scoring: Option<PhaseScoring>,
}

impl Suite {
    /// Reads the named file or folder, or else the nearest suite from the current folder upward.
    pub fn find(named: Option<&Path>) -> Result<Self, LoadError> {
        let here = std::env::current_dir().map_err(LoadError::CurrentFolder)?;
        let path = locate(named, &here).ok_or(LoadError::NotFound)?;
        let unreadable = |error: ReadError| LoadError::Unreadable(path.clone(), error);
        let text = files::read_text_within(&path, LARGEST_FILE).map_err(unreadable)?;
        let folder = here
            .join(&path)
            .parent()
            .unwrap_or(&here)
            .canonicalize()
            .map_err(|error| unreadable(error.into()))?;
        let fingerprint =
            fingerprint::of_bytes(&folder.join(path.file_name().unwrap_or_default()), text.as_bytes());
        let text = text.replace("\r\n", "\n");
        Self::parse(&text, folder, fingerprint).map_err(|mistake| {
            LoadError::Mistake(mistake.shown_in(path.strip_prefix(&here).unwrap_or(&path), &text))
        })
    }

    fn parse(text: &str, folder: PathBuf, fingerprint: Fingerprint) -> Result<Self, Mistake> {
        let mut file: SuiteFile = toml::from_str(text).map_err(|error| Mistake::from_toml(&error))?;
        if file.benchmark.is_empty() {
            return Err(Mistake::at(0..0, "the suite has no benchmark")
                .help("add a [[benchmark]] table with a name and a command"));
        }
        file.worker.check()?;
        let mut defaults = file.defaults.take().unwrap_or_default();
        if file.harness.is_some() {
            defaults.warmups.get_or_insert(Count(0));
        }
        if let Some(name) = &defaults.name {
            return Err(Mistake::at(name.span(), "a name cannot be a default"));
        }
        let leaves = |path: &&toml::Spanned<String>| Path::new(path.get_ref()).has_root();
        if let Some(input) = file.inputs.iter().find(leaves) {
            return Err(Mistake::at(input.span(), "an input is named relative to the suite")
                .help("both sides can read an absolute path as it is"));
        }
        let mut expansions = Vec::new();
        let mut drafts = Vec::<Draft>::new();
        let mut titles = HashSet::new();
        for table in std::mem::take(&mut file.benchmark) {
            let span = table.span();
            let table = table.into_inner().or(defaults.clone());
            let heading = span.start..span.start + text[span.clone()].find('\n').unwrap_or(span.len());
            let first = drafts.len();
            drafts.extend(expand(&table, heading.clone(), &folder, MAX_BENCHMARKS - first)?);
            if let Some(twice) =
                drafts[first..].iter().find(|draft| !titles.insert(draft.benchmark.title.clone()))
            {
                let span = table.name.as_ref().map_or(heading, toml::Spanned::span);
                return Err(Mistake::at(
                    span,
                    format!("there is already a benchmark `{}`", twice.benchmark.title),
                )
                .help("give each its own name"));
            }
            expansions.push(Expansion { table, members: first..drafts.len() });
        }
        let pairs = baselines::pairs(&expansions, &drafts)?;
        let build = file.build.as_ref().map(|table| build(table, &folder)).transpose()?;
        let scoring =
            file.harness.as_ref().map(|table| table.get_ref().check(&drafts, &table.span())).transpose()?;
        if scoring.is_some()
            && let Some(baseline) = expansions.iter().find_map(|expansion| expansion.table.baseline.as_ref())
        {
            return Err(Mistake::at(
                baseline.span(),
                "the phases of an iteration are not compared with each other",
            ));
        }
        if scoring.is_some()
            && let Some(service) = expansions.iter().find_map(|expansion| expansion.table.service.as_ref())
        {
            return Err(
                Mistake::at(service.span(), "a phase cannot have a service").help("start it in `setup`")
            );
        }
        Ok(Self { folder, file, fingerprint, build, expansions, drafts, pairs, scoring })
    }
}

pub(super) fn build(table: &BuildTable, folder: &Path) -> Result<Build, Mistake> {
    let text = OsText(table.command.get_ref().template());
    if text.0.is_empty() {
        return Err(Mistake::at(table.command.span(), "the build's command is empty"));
    }
    Ok(Build {
        command: Shell::IfNeeded.script(text),
        place: place(folder, table.cwd.as_deref(), &table.env, &Vec::new())?,
        artifacts: table.artifacts.iter().map(|path| path.as_str().into()).collect(),
        leftovers: table.leftovers.0,
        // Only a whole build has a time that a limit can judge.
        incremental: table.incremental && !table.limits.contains_key(BUILD_TIME),
        limits: gating::of_build(table)?,
        size_threshold: table.size_threshold.map(|percent| percent.0),
    })
}
