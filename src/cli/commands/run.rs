//! `runproof run`

use std::path::PathBuf;

use clap::Args;
use journal::{HistoryCheck, Mode, Plan, Shard};

use crate::cli::common::Common;
use crate::cli::exit::{Error, Exit};
use crate::cli::measure::Measurement;
use crate::cli::notifier::Notifier;
use crate::cli::presentation::Presentation;
use crate::engine;
use crate::evidence::source;
use crate::git::{GitError, Repository};
use crate::history::project::Project;
use crate::history::references::{self, Tonight};
use crate::history::timeline::History;
use crate::report::RunKind;
use crate::store::{RunFolder, Store};
use crate::suite::tuning::Tuning;
use crate::suite::worker::WorkerFlags;
use crate::suite::{Suite, revisions};

const MAX_SHARDS: u32 = 1000;

#[derive(Args)]
pub struct Run {
    /// The benchmarks to run, with their baselines [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// The suite [default: the nearest runproof.toml, from this folder upward]
    #[arg(long, value_name = "FILE")]
    suite: Option<PathBuf>,
    /// Compare each benchmark with its accepted commit too, and exit with 4 if it is worse
    #[arg(long)]
    check_history: bool,
    /// Compare with this revision instead of the accepted commit; it implies --check-history
    #[arg(long, value_name = "REV")]
    against: Option<String>,
    /// Bisect an alarm however many commits are in question [default: up to 16]
    #[arg(long, overrides_with = "no_bisect")]
    bisect: bool,
    /// Never bisect an alarm
    #[arg(long)]
    no_bisect: bool,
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
                    if self.check_history || self.against.is_some() {
                        plan.mode = Mode::Night(Box::new(self.history_check(&suite, &plan, store, run)?));
                    }
                    Ok(plan)
                },
            )
        })
    }

    fn history_check(
        &self,
        suite: &Suite,
        plan: &Plan,
        store: &Store,
        run: &RunFolder,
    ) -> Result<HistoryCheck, Error> {
        let refuse = |problem: &dyn std::fmt::Display| Error::usage(format!("--check-history: {problem}"));
        let source = source::describe(&suite.folder, false, &[store.root(), run.path()])
            .map_err(|problem| refuse(&problem))?;
        let side = revisions::tonight(plan, &suite.folder, &suite.inputs(), run, &source)
            .map_err(|problem| refuse(&problem))?;
        let repository = Repository { top: source.repository.as_path().into() };
        let against = self
            .against
            .as_ref()
            .map(|name| revisions::commit(&repository, name))
            .transpose()
            .map_err(Error::usage)?;
        let known = Project::around(&suite.folder).zip(engine::lineage(plan, &suite.folder));
        let (project, lineage) = known.ok_or_else(|| refuse(&GitError::NoRepository))?;
        let history = History::load(store)?;
        super::history::tell_of_damage(&history);
        let is_shallow = lineage.root.is_none();
        let tonight = Tonight {
            plan,
            project: &project,
            repository: &repository,
            lineage: &lineage,
            source: &source,
            is_shallow,
            against: against.as_deref(),
        };
        let (references, nights) =
            references::references(&history, &tonight).map_err(|problem| refuse(&problem))?;
        let bisects = (self.bisect || self.no_bisect).then_some(self.bisect).or(suite.bisects());
        Ok(HistoryCheck { tonight: side, references, nights, bisects, is_shallow })
    }
}
