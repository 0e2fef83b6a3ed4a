//! `runproof run`

use std::path::PathBuf;

use clap::Args;
use journal::{Plan, Shard};

use super::exit::Error;
use super::measure::measure;
use super::presentation::Presentation;
use super::{Common, Outcome};
use crate::history::series::History;
use crate::history::{summary, watch};
use crate::linux::host;
use crate::store::{RunFolder, Scope, Store, project_of};
use crate::suite::admission::WorkerFlags;
use crate::suite::tuning::Tuning;
use crate::suite::{Suite, revisions};

const MOST_SHARDS: u32 = 1000;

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

fn shard(text: &str) -> Result<Shard, String> {
    let numbers = text
        .split_once('/')
        .and_then(|(index, count)| index.trim().parse().ok().zip(count.trim().parse().ok()));
    let (index, count) = numbers
        .filter(|&(index, count)| (1..=count).contains(&index) && count <= MOST_SHARDS)
        .ok_or(format!("write it as I/N, with 1 ≤ I ≤ N ≤ {MOST_SHARDS}"))?;
    Ok(Shard { index, count, night: None })
}

impl Run {
    pub(super) fn run(self, common: &Common) -> Outcome {
        let suite = Suite::find(self.suite.as_deref())?;
        let shard = self.shard.clone().map(|shard| Shard { night: self.night.clone(), ..shard });
        measure(common, &self.presentation, &suite.folder, &self.tuning, |store, run| {
            let mut plan = suite.plan(
                &self.names,
                &Tuning { shard, ..suite.tuned(&self.tuning) },
                &self.workers,
                true,
            )?;
            if self.check_history {
                plan.watch = Some(watch(&suite, &plan, store, run)?);
            }
            Ok(plan)
        })
    }
}

fn watch(suite: &Suite, plan: &Plan, store: &Store, run: &RunFolder) -> Result<journal::Watch, Error> {
    let tonight = revisions::tonight(plan, &suite.folder, &suite.inputs(), run, store)
        .map_err(|problem| Error::usage(format!("--check-history: {problem}")))?;
    // A night may have been imported at the top of the repository, above the suite.
    let top =
        tonight.checkout.as_ref().map(|checkout| checkout.repository.as_path()).or(project_of(&suite.folder));
    let history = History::load(store, &top.map_or(Scope::Store, |top| Scope::Project(top.to_owned())))?;
    super::history::tell_of_damage(&history);
    let references = watch::references(
        &history,
        plan,
        &summary::machine(&host::host(), plan.settings.hardware.as_deref()),
        &top.into_iter().chain(project_of(&suite.folder)).collect::<Vec<_>>(),
    );
    Ok(journal::Watch { tonight, references })
}
