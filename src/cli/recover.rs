//! `runproof recover`, and the recovery with which every run begins.

use std::fmt::Write;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use journal::{Grade, RunState};
use serde_json::json;

use super::exit::{Error, Exit};
use super::{Common, Outcome, block_on, terminal};
use crate::archive::conclude;
use crate::engine::{self, Options, recover};
use crate::linux::host;
use crate::progress::Updates;
use crate::report::{Report, SCHEMA};
use crate::store::{Claim, RunFolder};
use crate::words;

#[derive(Args)]
pub struct Recover {
    /// An id or the start of one, `latest`, or the path of a run's folder [default: all that crashed]
    run: Option<PathBuf>,
    /// Also run the cleanup hooks that never ran. Days later, they may delete newer work
    #[arg(long)]
    run_hooks: bool,
}

pub enum Recovery {
    Live,
    Done(Box<RunState>),
}

impl Recover {
    pub(super) fn run(self, common: &Common) -> Outcome {
        let options = Options { store: common.store()?, updates: Updates::default(), share_stdout: false };
        let (mut exit, mut states) = (Exit::Success, Vec::new());
        let folders = self.choose(common, &options)?;
        block_on(async {
            for folder in &folders {
                match one(folder, self.run_hooks, &options).await {
                    Ok(Recovery::Live) => terminal::to_stderr(&format!(
                        "run {} is still going on, and was left alone",
                        folder.id()
                    )),
                    Ok(Recovery::Done(state)) => states.push((folder, state)),
                    Err(error) => exit = error.show(),
                }
            }
            Ok(())
        })?;
        if common.json {
            let reports: Vec<_> = states.iter().map(|(_, state)| Report::new(state, false)).collect();
            let rows = reports.iter().map(|one| {
                json!({ "run_id": one.run_id, "status": one.status, "cleanup": one.cleanup, "cleanup_grounds": one.cleanup_grounds, "survivors": one.survivors, "owed_hooks": one.owed_hooks })
            });
            terminal::print_json(&json!({ "schema": SCHEMA, "runs": rows.collect::<Vec<_>>() }))?;
        } else if folders.is_empty() {
            terminal::print("No run needs recovering.\n")?;
        } else {
            let advice = |(folder, state): &(&RunFolder, Box<RunState>)| {
                format!("{}\n{}", account(state), advice(state, &common.reference(folder)))
            };
            terminal::print(&states.iter().map(advice).collect::<String>())?;
        }
        let hook_failed = self.run_hooks
            && states
                .iter()
                .any(|(_, state)| !state.late_failures.is_empty() || !state.owed_hooks().is_empty());
        Ok(match exit {
            _ if states.iter().any(|(_, state)| Exit::of_run(state) == Exit::Unclean) => Exit::Unclean,
            Exit::Success if hook_failed => Exit::Failed,
            exit => exit,
        })
    }

    fn choose(&self, common: &Common, options: &Options) -> Result<Vec<RunFolder>, Error> {
        let store = &options.store;
        if let Some(run) = &self.run {
            return Ok(vec![common.find_whole_run(run)?]);
        }
        let live = store.live_ids()?;
        // A store that was copied without its marks still shows which runs have no report.
        let is_due = |run: &RunFolder| {
            live.contains(&run.id())
                || !(run.report().exists() || run.is_summary_only())
                || (run.owed().exists() && !run.imported().exists())
        };
        Ok(store.runs()?.filter(is_due).collect())
    }
}

/// Recovers a run unless it is live, and then runs its owed hooks if asked.
pub async fn one(folder: &RunFolder, run_hooks: bool, options: &Options) -> Result<Recovery, Error> {
    let Some(claim) = claim(folder).await? else { return Ok(Recovery::Live) };
    let mut state = journal::read(&folder.journal())?;
    if recover::is_supervised_elsewhere(&state) {
        return Ok(Recovery::Live);
    }
    if state.is_at_rest() && folder.report().exists() && !options.store.is_marked(folder) {
        drop(claim);
    } else {
        let (recovered, saved) = conclude(&options.store, recover::recover(claim, options).await?);
        state = saved.map(|()| recovered)?;
    }
    if run_hooks && state.is_at_rest() && !state.owed_hooks().is_empty() {
        let refusal =
            |reason| Error::usage(format!("the hooks of run {} were not run: {reason}", folder.id()));
        engine::may_run_again(&state, folder).map_err(refusal)?;
        let Some(claim) = self::claim(folder).await? else { return Ok(Recovery::Live) };
        let (paid, saved) = conclude(&options.store, recover::run_owed_hooks(claim, options).await?);
        state = saved.map(|()| paid)?;
    }
    Ok(Recovery::Done(Box::new(state)))
}

/// Waits for another recovery of the same run, but not for a supervisor.
async fn claim(folder: &RunFolder) -> Result<Option<Claim>, Error> {
    loop {
        match Claim::try_take(folder.clone())? {
            None if !folder.is_supervised() => tokio::time::sleep(Duration::from_millis(20)).await,
            claim => return Ok(claim),
        }
    }
}

/// Recovers the store's crashed runs from this host. Their troubles never keep a new run from starting.
pub async fn crashed_runs_first(options: &Options) {
    for id in options.store.live_ids().unwrap_or_default() {
        let folder = options.store.run(&id);
        if folder.is_supervised() {
            continue;
        }
        if !folder.was_started() {
            options.store.forget_if_abandoned(&folder);
            continue;
        }
        // Trying again from here would tell no more than it did the last time.
        let is_beyond_us = |state: RunState| {
            !state.origin.host.is_same_machine(&host::host())
                || state.settlement.is_some_and(|settled| settled.grade == Grade::Unknown)
        };
        if journal::read(&folder.journal()).is_ok_and(is_beyond_us) {
            continue;
        }
        match one(&folder, false, options).await {
            Ok(Recovery::Done(state)) => {
                account(&state).lines().for_each(|line| options.updates.notice(line.into()))
            }
            Ok(Recovery::Live) => {}
            Err(error) => options.updates.notice(format!("run {id} could not be recovered: {error}")),
        }
    }
}

/// What a recovery found, in a few lines.
pub fn account(state: &RunState) -> String {
    let report = Report::new(state, false);
    let samples =
        words::count(state.benchmarks.iter().map(|progress| progress.samples.len()).sum(), "sample");
    let (status, grounds) = (words::name_of(&report.status), report.cleanup_grounds.unwrap_or_default());
    let mut text =
        format!("run {}: {status}, {samples} kept; cleanup {}: {grounds}", report.run_id, report.cleanup);
    let survivors = report.survivors.iter().map(words::survivor);
    let owed = report.owed_hooks.iter().map(|owed| {
        format!("owed: the {} hook `{}`, in {}", words::name_of(&owed.hook), owed.command, owed.folder)
    });
    let failed = state.late_failures.iter().map(|(task, failure)| {
        format!("{} failed: {}", crate::report::describe(state, *task), failure.message)
    });
    for line in survivors.chain(owed).chain(failed) {
        // Writing to a string cannot fail.
        let _ = write!(text, "\n  {}", words::inert(&line));
    }
    text
}

fn advice(state: &RunState, run: &str) -> String {
    let hooks = (!state.owed_hooks().is_empty())
        .then(|| format!("  `runproof recover --run-hooks {run}` runs the owed hooks\n"));
    let resumable = state.is_at_rest() && state.status(false).is_resumable();
    hooks
        .into_iter()
        .chain(resumable.then(|| format!("  `runproof resume {run}` takes the missing samples\n")))
        .collect()
}
