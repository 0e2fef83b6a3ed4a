//! Finds, reads and checks a suite.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use journal::{Build, Fingerprint, Harness, OsText, Pair};

use super::assemble::Draft;
use super::baselines::{self, Family};
use super::diagnostic::Mistake;
use super::expand::{expand, place};
use super::file::{BuildTable, SuiteFile};
use super::shell::Shell;
use super::values::Count;
use super::{MOST_BENCHMARKS, Refusal};
use crate::evidence::fingerprint;
use crate::files;

pub const FILE_NAME: &str = "runproof.toml";
const LARGEST_FILE: u64 = 8 << 20;

/// A suite that has been checked in full.
pub struct Suite {
    pub folder: PathBuf,
    pub(super) file: SuiteFile,
    pub(super) fingerprint: Fingerprint,
    pub(super) build: Option<Build>,
    pub(super) families: Vec<Family>,
    pub(super) drafts: Vec<Draft>,
    pub(super) pairs: Vec<Pair>,
    pub(super) harness: Option<Harness>,
}

impl Suite {
    /// Reads the named file or folder, or else the nearest suite from the current folder upward.
    pub fn find(named: Option<&Path>) -> Result<Self, Refusal> {
        let here = std::env::current_dir().map_err(|error| format!("the current folder: {error}"))?;
        let path = match named {
            Some(folder) if folder.is_dir() => folder.join(FILE_NAME),
            Some(file) => file.to_owned(),
            None => here.ancestors().map(|folder| folder.join(FILE_NAME)).find(|path| path.exists()).ok_or_else(|| {
                format!("no {FILE_NAME} in this folder or above; `runproof init` writes one, and --suite names one")
            })?,
        };
        let unreadable = |error: &dyn std::fmt::Display| format!("{}: {error}", path.display());
        let bytes = files::read_within(&path, LARGEST_FILE).map_err(|error| unreadable(&error))?;
        let folder =
            here.join(&path).parent().unwrap_or(&here).canonicalize().map_err(|error| unreadable(&error))?;
        let fingerprint = fingerprint::of_bytes(&folder.join(path.file_name().unwrap_or_default()), &bytes);
        let text = String::from_utf8(bytes)
            .map_err(|error| format!("{} is not UTF-8 ({error}); save it as UTF-8", path.display()))?;
        let text = text.replace("\r\n", "\n");
        Self::parse(&text, folder, fingerprint)
            .map_err(|mistake| mistake.shown_in(path.strip_prefix(&here).unwrap_or(&path), &text))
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
        let (mut families, mut drafts, mut titles) = (Vec::new(), Vec::<Draft>::new(), HashSet::new());
        for table in std::mem::take(&mut file.benchmark) {
            let (span, table) = (table.span(), table.into_inner().or(defaults.clone()));
            let heading = span.start..span.start + text[span.clone()].find('\n').unwrap_or(span.len());
            let first = drafts.len();
            drafts.extend(expand(&table, heading.clone(), &folder, MOST_BENCHMARKS - first)?);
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
            families.push(Family { table, members: first..drafts.len() });
        }
        let pairs = baselines::pairs(&families, &drafts)?;
        let build = file.build.as_ref().map(|table| build(table, &folder)).transpose()?;
        let harness =
            file.harness.as_ref().map(|table| table.get_ref().check(&drafts, &table.span())).transpose()?;
        if let Some(baseline) =
            families.iter().find_map(|family| family.table.baseline.as_ref()).filter(|_| harness.is_some())
        {
            return Err(Mistake::at(
                baseline.span(),
                "the phases of an iteration are not compared with each other",
            ));
        }
        Ok(Self { folder, file, fingerprint, build, families, drafts, pairs, harness })
    }
}

fn build(table: &BuildTable, folder: &Path) -> Result<Build, Mistake> {
    let text = OsText(table.command.get_ref().template());
    if text.0.is_empty() {
        return Err(Mistake::at(table.command.span(), "the build's command is empty"));
    }
    Ok(Build {
        command: Shell::IfNeeded.script(text),
        place: place(folder, table.cwd.as_deref(), &table.env, &Vec::new())?,
        artifacts: table.artifacts.iter().map(|path| path.as_str().into()).collect(),
        leftovers: table.leftovers,
    })
}
