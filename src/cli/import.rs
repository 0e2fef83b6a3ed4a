//! `runproof import`

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use super::exit::{Error, Exit};
use super::{Common, Outcome, current_folder, terminal, verify};
use crate::archive;
use crate::evidence::git::Repository;
use crate::files;
use crate::history::hyperfine::{self, Circumstances, LARGEST_FILE};
use crate::history::import::{self, Content};
use crate::history::nights::{Night, nights};
use crate::history::series::History;
use crate::history::summary::{self, Summary};
use crate::linux::host;
use crate::store::{RunFolder, Scope, Store, project_of};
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

fn date(text: &str) -> Result<jiff::Timestamp, String> {
    let in_utc = || jiff::tz::Offset::UTC.to_timestamp(text.trim().parse().ok()?).ok();
    text.trim()
        .parse()
        .ok()
        .or_else(in_utc)
        .ok_or_else(|| "write it with the year first, as 2027-01-31 or 2027-01-31T02:00:00Z".into())
}

impl Import {
    pub(super) fn run(self, common: &Common) -> Outcome {
        let (store, here) = (common.store()?, current_folder()?);
        let given = Circumstances {
            date: self.date,
            commit: self.commit.as_ref().map(|name| {
                Repository::around(&here)
                    .ok()
                    .and_then(|one| one.commit(name))
                    .unwrap_or_else(|| name.clone())
            }),
            machine: self.machine.clone().unwrap_or_else(|| summary::machine(&host::host(), None)),
            project: project_of(&here).map(|project| project.to_string_lossy().into_owned()),
        };
        let (mut done, mut exit) = (Vec::new(), Exit::Success);
        for path in &self.paths {
            let runs = if path.is_dir() { import::runs_in(path) } else { Vec::new() };
            if runs.is_empty() {
                match export(&store, path, &given) {
                    Ok(one) => done.push(one),
                    Err(problem) => exit = Error::usage(format!("{}: {problem}", path.display())).show(),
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
                match folder(&store, &run, &given) {
                    Ok(one) => done.push(one),
                    Err(problem) => exit = verify::refuse(&run, &problem),
                }
            }
        }
        let history = History::load(&store, &Scope::here())?;
        let mut nights = nights(&history.runs);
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

/// Inside a project, what is imported becomes that project's. Returns its id, and whether it is new.
fn folder(store: &Store, run: &RunFolder, given: &Circumstances) -> Result<(String, bool), String> {
    let mut summary = if run.journal().exists() || run.report().exists() {
        Summary::of(&archive::verify(run)?, false)
    } else {
        Summary::read(run, false)?
    };
    summary.head.pruned |= !run.journal().exists();
    summary.head.project = given.project.clone().or(summary.head.project);
    Ok((summary.head.run_id.clone(), import::import(store, &summary, &Content::Folder(run))?))
}

fn export(store: &Store, path: &Path, given: &Circumstances) -> Result<(String, bool), String> {
    if path.is_dir() {
        return Err("it holds no run".into());
    }
    let bytes = files::read_within(path, LARGEST_FILE)?;
    let (summary, exported_from) = hyperfine::summary(&bytes, given)?;
    if let Some(id) = exported_from.filter(|id| store.run(id).was_started()) {
        return Ok((id, false));
    }
    Ok((
        summary.head.run_id.clone(),
        import::import(store, &summary, &Content::File("hyperfine.json", &bytes))?,
    ))
}
