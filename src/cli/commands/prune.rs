//! `runproof prune`

use clap::{ArgGroup, Args};
use journal::Bytes;
use serde_json::json;

use crate::cli::common::{Common, age};
use crate::cli::exit::{CommandResult, Error, Exit};
use crate::cli::terminal;
use crate::history::project::Project;
use crate::history::prune::{self, Rules};
use crate::suite::values::{Size, Time, ValueError};
use crate::words;

#[derive(Args)]
#[command(group(ArgGroup::new("rule").required(true).multiple(true)))]
pub struct Prune {
    /// Prune the runs that started longer ago than this, such as 30d
    #[arg(long, value_name = "TIME", group = "rule", value_parser = age)]
    older_than: Option<Time>,
    /// Prune all but the newest N runs
    #[arg(long, value_name = "N", group = "rule")]
    keep: Option<usize>,
    /// Prune the oldest runs until the rest fit this size
    #[arg(long, value_name = "SIZE", group = "rule", value_parser = size)]
    max_size: Option<Size>,
    /// Prune all kept builds; otherwise each goes with the run that used it last
    #[arg(long, group = "rule")]
    builds: bool,
    /// Say what would be pruned, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Consider the whole store's runs, not only this project's
    #[arg(long)]
    all: bool,
}

/// Elsewhere a bare number is bytes. Here a user may well mean megabytes, and would lose every run.
fn size(text: &str) -> Result<Size, ValueError> {
    if text.contains(char::is_alphabetic) { text.parse() } else { Err(ValueError::NoUnit(text.into())) }
}

impl Prune {
    pub(super) fn run(self, common: &Common) -> CommandResult {
        let store = common.store()?;
        let filter = if self.all { None } else { Project::here() };
        if !self.all && filter.is_none() {
            return Err(Error::usage("this folder is in no project; --all prunes the whole store"));
        }
        let rules = Rules {
            older_than: self.older_than.map(|time| time.0),
            keep: self.keep,
            max_size: self.max_size.map(|size| size.0),
            all_builds: self.builds,
        };
        if !self.dry_run {
            store.discard_abandoned()?;
        }
        let choice = prune::choose(&store, &filter, &rules)?;
        let builds = prune::prune_builds(&store, &filter, &rules, &choice, self.dry_run)?;
        let mut spared = choice.spared;
        let mut pruned = Vec::new();
        for run in choice.runs {
            if self.dry_run || prune::prune(&store, &run.run_id)? {
                pruned.push(run)
            } else {
                spared.push(run.run_id)
            }
        }
        if common.json {
            terminal::print_json(
                &json!({ "dry_run": self.dry_run, "pruned": pruned, "spared": spared, "builds": builds }),
            )?;
            return Ok(Exit::Success);
        }
        let verb = if self.dry_run { "Would prune" } else { "Pruned" };
        let freed = words::size(Bytes(pruned.iter().map(|run| run.bytes.0).sum()));
        let lines = pruned.iter().map(|run| format!("{}  {}\n", run.run_id, words::size(run.bytes)));
        let kept = spared
            .iter()
            .map(|id| format!("{id}  stays: it is live, its cleanup is unconfirmed, or it owes a hook\n"));
        let size_of_builds = words::size(Bytes(builds.iter().map(|size| size.0).sum()));
        let of_builds = (!builds.is_empty())
            .then(|| format!("{verb} {}, {size_of_builds}.\n", words::count(builds.len(), "kept build")));
        terminal::print(
            &lines
                .chain(kept)
                .chain(of_builds)
                .chain([format!(
                    "{verb} {}, {freed}. History keeps their summaries.\n",
                    words::count(pruned.len(), "run")
                )])
                .collect::<String>(),
        )?;
        Ok(Exit::Success)
    }
}
