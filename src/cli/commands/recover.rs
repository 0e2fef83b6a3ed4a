//! `runproof recover`

use std::path::PathBuf;

use clap::Args;
use journal::RunState;
use serde_json::json;

use crate::cli::common::{Common, block_on};
use crate::cli::exit::{CommandResult, Error, Exit};
use crate::cli::recovery::{Recovery, account, one};
use crate::cli::terminal;
use crate::engine::Options;
use crate::progress::Updates;
use crate::public_names::Named;
use crate::report::{Report, SCHEMA};
use crate::store::RunFolder;

#[derive(Args)]
pub struct Recover {
    /// An id or the start of one, `latest`, or the path of a run's folder [default: all that crashed]
    run: Option<PathBuf>,
    /// Also run the cleanup hooks that never ran. Days later, they may delete newer work
    #[arg(long)]
    run_hooks: bool,
}

impl Recover {
    pub(super) fn run(self, common: &Common) -> CommandResult {
        let options = Options { store: common.store()?, updates: Updates::default(), share_stdout: false };
        let mut exit = Exit::Success;
        let mut states = Vec::new();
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
                json!({
                    "run_id": one.run_id, "status": one.status.name(), "cleanup": one.cleanup,
                    "cleanup_grounds": one.cleanup_grounds, "survivors": one.survivors, "killed": one.killed,
                    "in_flight": one.in_flight, "owed_hooks": one.owed_hooks })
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
        store.discard_abandoned()?;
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

fn advice(state: &RunState, run: &str) -> String {
    let hooks = (!state.owed_hooks().is_empty())
        .then(|| format!("  `runproof recover --run-hooks {run}` runs the owed hooks\n"));
    let resumable = state.is_at_rest() && state.status(false).is_resumable();
    hooks
        .into_iter()
        .chain(resumable.then(|| format!("  `runproof resume {run}` takes the missing samples\n")))
        .collect()
}
