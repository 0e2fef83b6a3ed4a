//! `runproof backfill`

use std::collections::HashSet;
use std::path::PathBuf;

use clap::Args;
use journal::Plan;

use crate::cli::common::Common;
use crate::cli::exit::{Error, Exit};
use crate::cli::measure::Measurement;
use crate::cli::notifier::Notifier;
use crate::cli::presentation::Presentation;
use crate::cli::terminal;
use crate::git::Repository;
use crate::history::project::Project;
use crate::history::timeline::History;
use crate::report::RunKind;
use crate::suite::revisions;
use crate::suite::tuning::Tuning;
use crate::suite::values::Count;
use crate::suite::worker::WorkerFlags;
use crate::words;

#[derive(Args)]
pub struct Backfill {
    /// The commits to measure, both ends included, as in v1.0..main
    #[arg(value_name = "A..B")]
    range: String,
    /// Measure only this many of them, evenly spread [default: each first-parent commit]
    #[arg(long, value_name = "N")]
    commits: Option<Count<2>>,
    /// The suite [default: the nearest runproof.toml, from this folder upward]
    #[arg(long, value_name = "FILE")]
    suite: Option<PathBuf>,
    /// Measure only this benchmark of the suite; may be repeated
    #[arg(short, long, value_name = "NAME")]
    benchmark: Vec<String>,
    #[command(flatten)]
    tuning: Tuning,
    #[command(flatten)]
    workers: WorkerFlags,
    #[command(flatten)]
    presentation: Presentation,
}

impl Backfill {
    pub(super) fn run(self, common: &Common) -> Exit {
        Notifier::new(RunKind::Backfill, self.tuning.on_failure.as_deref()).around(|notifier| {
            let suite = notifier.load_suite(self.suite.as_deref())?;
            let tuning = suite.tuned(&self.tuning);
            Measurement { common, presentation: &self.presentation, notifier }.start(
                &suite.folder,
                &tuning,
                |store, run| {
                    let plan =
                        suite.plan(&self.benchmark, &tuning, &self.workers, false).map_err(Error::usage)?;
                    let repository = Repository::around(&suite.folder).map_err(Error::usage)?;
                    let all = revisions::range(&repository, &self.range).map_err(Error::usage)?;
                    let mut older = spread(&all, self.commits.map_or(all.len(), |count| count.0 as usize));
                    let newest = older.remove(0);
                    if let Some(project) = Project::around(&suite.folder) {
                        skip_measured(&mut older, &newest, &plan, &History::load(store)?, &project);
                    }
                    revisions::backfill(plan, &suite.folder, &suite.inputs(), run, &newest, older)
                        .map_err(Error::usage)
                },
            )
        })
    }
}

/// At most `count` of them, with the first and the last.
fn spread(all: &[String], count: usize) -> Vec<String> {
    if count >= all.len() {
        return all.to_vec();
    }
    (0..count).map(|step| all[step * (all.len() - 1) / (count - 1)].clone()).collect()
}

/// Leaves out what an earlier backfill has compared with the same commit.
fn skip_measured(older: &mut Vec<String>, newest: &str, plan: &Plan, history: &History, project: &Project) {
    let own = history
        .of(project)
        .filter(|(_, subfolder)| subfolder.as_os_str() == project.lineage().subfolder.as_str());
    let done: HashSet<(&str, &str, String)> = (own.flat_map(|((_, measured), _)| measured))
        .filter(|one| one.against.as_deref() == Some(newest))
        .filter_map(|one| Some((one.commit.as_deref()?, one.title.as_str(), one.command.clone())))
        .collect();
    let is_done = |commit: &mut String| {
        plan.benchmarks.iter().all(|one| done.contains(&(commit, &one.title, one.command.text.to_string())))
    };
    let skipped = older.extract_if(.., is_done).count();
    if skipped > 0 {
        terminal::to_stderr(&format!("History has {} of these already.", words::count(skipped, "commit")));
    }
}
