//! `runproof run`

use std::path::PathBuf;

use clap::Args;
use journal::{Mode, Plan, Shard};

use crate::cli::common::Common;
use crate::cli::exit::{Error, Exit};
use crate::cli::measure::Measurement;
use crate::cli::notifier::Notifier;
use crate::cli::presentation::Presentation;
use crate::history::references;
use crate::history::series::History;
use crate::linux::host;
use crate::report::RunKind;
use crate::store::{RunFilter, RunFolder, Store, project_of};
use crate::suite::tuning::Tuning;
use crate::suite::worker::WorkerFlags;
use crate::suite::{Suite, revisions};
use crate::words;

const MAX_SHARDS: u32 = 1000;

#[derive(Args)]
pub struct Run {
    /// The benchmarks to run, with their baselines [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// The suite [default: the nearest runproof.toml, from this folder upward]
    #[arg(long, value_name = "FILE")]
    suite: Option<PathBuf>,
    /// Compare what looks worse than its history with the last good commit, and exit with 4 if it is
    #[arg(long)]
    check_history: bool,
    /// Run only the I'th of N even parts of the suite, from 1
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<Shard>,
    /// A label that all shards of one night share, such as the CI job's id
    #[arg(long, value_name = "LABEL", requires = "shard")]
    night: Option<String>,
    #[command(flatten)]
    tuning: Tuning,
    #[command(flatten)]
    workers: WorkerFlags,
    #[command(flatten)]
    presentation: Presentation,
}

#[derive(Debug, thiserror::Error)]
#[error("write it as I/N, with 1 ≤ I ≤ N ≤ {MAX_SHARDS}")]
struct NoShard;

fn shard(text: &str) -> Result<Shard, NoShard> {
    let numbers = text
        .split_once('/')
        .and_then(|(index, count)| index.trim().parse().ok().zip(count.trim().parse().ok()));
    let (index, count) = numbers
        .filter(|&(index, count)| (1..=count).contains(&index) && count <= MAX_SHARDS)
        .ok_or(NoShard)?;
    Ok(Shard { index, count, night: None })
}

impl Run {
    pub(super) fn run(self, common: &Common) -> Exit {
        Notifier::new(RunKind::Run, self.tuning.on_failure.as_deref()).around(|notifier| {
            let suite = notifier.load_suite(self.suite.as_deref())?;
            let shard = self.shard.clone().map(|shard| Shard { night: self.night.clone(), ..shard });
            let tuning = Tuning { shard, ..suite.tuned(&self.tuning) };
            Measurement { common, presentation: &self.presentation, notifier }.start(
                &suite.folder,
                &tuning,
                |store, run| {
                    let mut plan =
                        suite.plan(&self.names, &tuning, &self.workers, true).map_err(Error::usage)?;
                    if self.check_history {
                        plan.mode = Mode::Night(Box::new(history_check(&suite, &plan, store, run)?));
                    }
                    Ok(plan)
                },
            )
        })
    }
}

fn history_check(
    suite: &Suite,
    plan: &Plan,
    store: &Store,
    run: &RunFolder,
) -> Result<journal::HistoryCheck, Error> {
    let tonight = revisions::tonight(plan, &suite.folder, &suite.inputs(), run, store)
        .map_err(|problem| Error::usage(format!("--check-history: {problem}")))?;
    // A night may have been imported at the top of the repository, above the suite.
    let top =
        tonight.checkout.as_ref().map(|checkout| checkout.repository.as_path()).or(project_of(&suite.folder));
    let history =
        History::load(store, &top.map_or(RunFilter::Store, |top| RunFilter::Project(top.to_owned())))?;
    super::history::tell_of_damage(&history);
    let references = references::references(
        &history,
        plan,
        &words::machine(&host::host(), plan.settings.hardware.as_deref()),
        &top.into_iter().chain(project_of(&suite.folder)).collect::<Vec<_>>(),
    );
    Ok(journal::HistoryCheck { tonight, references })
}
