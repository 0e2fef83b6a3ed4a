//! `runproof resume`

use std::path::PathBuf;

use clap::Args;

use super::exit::{Error, Exit};
use super::measure::supervise;
use super::presentation::Presentation;
use super::recover::{self, Recovery};
use super::{Common, Outcome, block_on, terminal};
use crate::engine::{self, Options};
use crate::progress::Updates;
use crate::store::Claim;
use crate::words;

#[derive(Args)]
pub struct Resume {
    /// An id or the start of one, `latest`, or the path of a run's folder
    #[arg(default_value = "latest")]
    run: PathBuf,
    /// First run the cleanup hooks that the run still owes
    #[arg(long)]
    run_hooks: bool,
    /// Start at once, even if another suite run is measuring on this host
    #[arg(long)]
    no_wait: bool,
    #[command(flatten)]
    presentation: Presentation,
}

impl Resume {
    pub(super) fn run(self, common: &Common) -> Outcome {
        let store = common.store()?;
        let folder = common.find_whole_run(&self.run)?;
        self.presentation.prepare(common)?;
        let refuse =
            |reason: String| Error::usage(format!("run {} cannot be resumed: {reason}", folder.id()));
        let going_on = || refuse("it is still going on".into());
        let options = Options { store: store.clone(), updates: Updates::default(), share_stdout: false };
        let Recovery::Done(state) = block_on(recover::one(&folder, self.run_hooks, &options))? else {
            return Err(going_on());
        };
        if Exit::of_run(&state) == Exit::Unclean {
            terminal::to_stderr(&recover::account(&state));
            return Ok(Exit::Unclean);
        }
        if !state.status(false).is_resumable() {
            return Err(refuse(format!(
                "it has ended as {}, and only an interrupted or crashed run can go on",
                words::name_of(&state.status(false))
            )));
        }
        engine::may_run_again(&state, &folder)
            .and_then(|()| engine::is_unchanged(&state, &folder))
            .map_err(refuse)?;
        supervise(common, &self.presentation, &state.plan, async |options| {
            if let Some(level) = state.plan.settings.containment {
                engine::check_containment(level).await.map_err(refuse)?;
            }
            recover::crashed_runs_first(options).await;
            let claim = Claim::try_take(folder.clone())?.ok_or_else(going_on)?;
            Ok(engine::resume(claim, !self.no_wait, options).await?)
        })
    }
}
