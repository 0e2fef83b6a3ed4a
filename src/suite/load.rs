//! Finds and reads a suite, and makes the plan of a `run` from it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use journal::{BenchmarkId, Build, Bytes, Fingerprint, OsText, Pair, Plan, RunKind, Side};

use super::assemble::{Draft, assemble};
use super::baselines::{self, Family};
use super::diagnostic::Mistake;
use super::expand::{expand, place};
use super::file::{BuildTable, SuiteFile};
use super::shell::Shell;
use super::tuning::Tuning;
use super::{MOST_BENCHMARKS, Refusal};
use crate::evidence::fingerprint;
use crate::words;

pub const FILE_NAME: &str = "runproof.toml";
const LARGEST_FILE: u64 = 8 << 20;
pub const LOG_LIMIT: Bytes = Bytes(2 << 20);

/// A suite that has been checked in full.
pub struct Suite {
    pub folder: PathBuf,
    file: SuiteFile,
    fingerprint: Fingerprint,
    build: Option<Build>,
    families: Vec<Family>,
    drafts: Vec<Draft>,
    pairs: Vec<Pair>,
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
        let unreadable = |error| format!("{}: {error}", path.display());
        let mut bytes = Vec::new();
        File::open(&path)
            .and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes))
            .map_err(unreadable)?;
        if bytes.len() as u64 > LARGEST_FILE {
            return Err(format!(
                "{} is over the limit of {}",
                path.display(),
                words::size(Bytes(LARGEST_FILE))
            )
            .into());
        }
        let folder = here.join(&path).parent().unwrap_or(&here).canonicalize().map_err(unreadable)?;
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
        let defaults = file.defaults.take().unwrap_or_default();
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
        Ok(Self { folder, file, fingerprint, build, families, drafts, pairs })
    }

    /// The flags, with the suite's own value for each that was not given.
    pub fn tuned(&self, flags: &Tuning) -> Tuning {
        let file = &self.file;
        Tuning {
            deadline: flags.deadline.or(file.deadline),
            reserve: flags.reserve.or(file.reserve),
            grace: flags.grace.or(file.grace),
            contain: flags.contain.or(file.contain),
            threshold: flags.threshold.or(file.threshold),
            budget: flags.budget.or(file.budget),
            order: flags.order.or(file.order),
            seed: flags.seed.or(file.seed),
            ..flags.clone()
        }
    }

    /// The ignored files that both sides of a `compare` get.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let resolved = |mut path: PathBuf, part: Component| {
            if part == Component::ParentDir {
                path.pop();
            } else {
                path.push(part);
            }
            path
        };
        self.file
            .inputs
            .iter()
            .map(|input| Path::new(input.get_ref()).components().fold(self.folder.clone(), resolved))
            .collect()
    }

    /// Plans the named benchmarks, or all. With `baselines`, each brings the one that it declares.
    pub fn plan(&self, names: &[String], tuning: &Tuning, baselines: bool) -> Result<Plan, Refusal> {
        let mut chosen = self.choose(names)?;
        let declared = self.pairs.iter().filter(|pair| baselines && chosen.contains(&pair.candidate.0));
        let pairs: Vec<Pair> = declared.copied().collect();
        chosen.extend(pairs.iter().map(|pair| pair.baseline.0));
        let ids: BTreeMap<usize, BenchmarkId> = chosen.iter().copied().zip((0..).map(BenchmarkId)).collect();
        let renumbered =
            |pair: &Pair| Pair { baseline: ids[&pair.baseline.0], candidate: ids[&pair.candidate.0] };
        let drafts = chosen.iter().map(|&index| self.drafts[index].clone()).collect();
        let (benchmarks, groups) =
            assemble(drafts, &pairs.iter().map(renumbered).collect::<Vec<_>>(), tuning)?;
        Ok(Plan {
            kind: RunKind::Run,
            name: self.file.name.clone(),
            suite_file: Some(self.fingerprint.clone()),
            sides: vec![Side { label: String::new(), checkout: None, build: self.build.clone() }],
            benchmarks,
            groups,
            search: None,
            settings: tuning.settings(true, LOG_LIMIT)?,
        })
    }

    fn choose(&self, names: &[String]) -> Result<BTreeSet<usize>, String> {
        let mut chosen: BTreeSet<usize> =
            if names.is_empty() { (0..self.drafts.len()).collect() } else { BTreeSet::new() };
        for name in names {
            let fits = |family: &Family, index: usize| {
                let benchmark = &self.drafts[index].benchmark;
                [family.name(), &benchmark.name, &benchmark.title].contains(&name.as_str())
            };
            let found: Vec<usize> = self
                .families
                .iter()
                .flat_map(|family| family.members.clone().filter(|&index| fits(family, index)))
                .collect();
            if found.is_empty() {
                let known = || self.families.iter().map(Family::name);
                let hint = words::nearest(name, known()).map(|meant| format!("did you mean `{meant}`?"));
                return Err(format!(
                    "the suite has no benchmark `{name}`; {}",
                    hint.unwrap_or_else(|| format!("it has {}", words::list(known().take(20), "and")))
                ));
            }
            chosen.extend(found);
        }
        Ok(chosen)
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
