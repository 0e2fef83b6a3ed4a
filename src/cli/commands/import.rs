//! `runproof import`

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use crate::archive;
use crate::cli::common::{Common, current_folder, date};
use crate::cli::exit::{CommandResult, Error, Exit};
use crate::cli::terminal;
use crate::files;
use crate::git::Repository;
use crate::history::hyperfine::{self, Circumstances, LARGEST_FILE};
use crate::history::import::{self, Content, ImportError, Importer};
use crate::history::nights::{Night, nights};
use crate::history::project::Project;
use crate::history::summary::RunSummary;
use crate::history::timeline::History;
use crate::linux::host;
use crate::store::{RunFolder, Store, project_of};
use crate::words;

#[derive(Args)]
pub struct Import {
    /// Run folders, folders or stores that hold them, or hyperfine's JSON exports
    #[arg(required = true, value_name = "FILE")]
    paths: Vec<PathBuf>,
    /// When an export was measured, as 2027-01-31 or 2027-01-31T02:00:00Z [default: its own start time]
    #[arg(long, value_parser = date)]
    date: Option<jiff::Timestamp>,
    /// The commit that an export measured
    #[arg(long)]
    commit: Option<String>,
    /// The machine that an export was measured on [default: this one]
    #[arg(long, value_name = "NAME")]
    machine: Option<String>,
}

/// A run's id, and whether it is new to the store.
type Imported = (String, bool);

impl Import {
    pub(super) fn run(self, common: &Common) -> CommandResult {
        let store = common.store()?;
        let here = current_folder()?;
        let given = Circumstances {
            date: self.date,
            commit: self.commit.as_ref().map(|name| {
                Repository::around(&here)
                    .ok()
                    .and_then(|one| one.commit(name))
                    .unwrap_or_else(|| name.clone())
            }),
            machine: self.machine.clone().unwrap_or_else(|| words::machine(&host::host(), None)),
            project: project_of(&here).map(|project| project.to_string_lossy().into_owned()),
        };
        let mut done = Vec::new();
        let mut exit = Exit::Success;
        let mut importer = Importer::new(&store)?;
        for path in &self.paths {
            let runs = if path.is_dir() { import::runs_in(path) } else { Vec::new() };
            importer.keep_order_of(&runs);
            if runs.is_empty() {
                match export(&store, &importer, path, &given) {
                    Ok(one) => done.push(one),
                    Err(error) => exit = error.show(),
                }
            }
            for run in runs {
                if run.path() != path && run.journal().exists() && !run.report().exists() {
                    terminal::to_stderr(&words::inert(&format!(
                        "skipped {}: it has not finished",
                        run.path().display()
                    )));
                    continue;
                }
                match folder(&importer, &run, &given) {
                    Ok(one) => done.push(one),
                    Err(failed) => exit = failed,
                }
            }
        }
        drop(importer);
        let history = History::load(&store)?;
        let filter = Project::here();
        let mut nights = nights(history.runs.iter().filter(|(head, _)| head.is_in(&filter)));
        nights
            .retain(|night| night.runs.iter().any(|(head, _)| done.iter().any(|(id, _)| *id == head.run_id)));
        if common.json {
            let runs: Vec<_> =
                done.iter().map(|(run_id, is_new)| json!({ "run_id": run_id, "new": is_new })).collect();
            terminal::print_json(&json!({ "runs": runs, "nights": nights }))?;
        } else {
            let lines = done.iter().map(|(id, is_new)| {
                format!("{id}  {}\n", if *is_new { "imported" } else { "is here already" })
            });
            terminal::print(&lines.chain(nights.iter().map(told)).collect::<String>())?;
        }
        Ok(exit)
    }
}

fn told(night: &Night) -> String {
    let name = night.night.or(night.commit).map(|name| format!(" {name:.24}")).unwrap_or_default();
    let missing = if night.missing.is_empty() {
        "none is missing".into()
    } else {
        format!("missing: {}", words::list(&night.missing, "and"))
    };
    let passed = night.shard_count as usize - night.missing.len();
    words::inert(&format!(
        "night{name}: {passed} of {} shards, {}; {missing}",
        night.shard_count,
        words::count(night.benchmarks.len(), "benchmark")
    )) + "\n"
}

/// Inside a project, what is imported becomes that project's. An error has been shown.
fn folder(importer: &Importer, run: &RunFolder, given: &Circumstances) -> Result<Imported, Exit> {
    let mut summary = if run.journal().exists() || run.report().exists() {
        let verified = archive::verify(run).map_err(|problem| Exit::refusing(run, &problem))?;
        for sentence in &verified.unchecked {
            terminal::to_stderr(&words::inert(&format!(
                "not verified in {}: {sentence}",
                run.path().display()
            )));
        }
        RunSummary::of(&verified.state, false)
    } else {
        RunSummary::read(run, false).map_err(|problem| Exit::refusing(run, &problem))?
    };
    summary.head.project = given.project.clone().or(summary.head.project);
    let id = summary.head.run_id.clone();
    match importer.import(summary, &Content::Folder(run)) {
        Ok(is_new) => Ok((id, is_new)),
        Err(ImportError::Store(fault)) => Err(Error::from(fault).show()),
        Err(problem) => Err(Exit::refusing(run, &problem)),
    }
}

fn export(store: &Store, importer: &Importer, path: &Path, given: &Circumstances) -> Result<Imported, Error> {
    let refuse = |problem: &dyn std::fmt::Display| Error::usage(format!("{}: {problem}", path.display()));
    if path.is_dir() {
        return Err(refuse(&"it holds no run"));
    }
    let bytes = files::read_within(path, LARGEST_FILE).map_err(|problem| refuse(&problem))?;
    let (summary, exported_from) = hyperfine::summary(&bytes, given).map_err(|problem| refuse(&problem))?;
    if let Some(id) = exported_from.filter(|id| store.run(id).was_started()) {
        return Ok((id, false));
    }
    let id = summary.head.run_id.clone();
    match importer.import(summary, &Content::File("hyperfine.json", &bytes)) {
        Ok(is_new) => Ok((id, is_new)),
        Err(ImportError::Store(fault)) => Err(fault.into()),
        Err(problem) => Err(refuse(&problem)),
    }
}
