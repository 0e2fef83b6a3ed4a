//! `runproof resume`

use std::path::PathBuf;

use clap::Args;

use crate::cli::common::{Common, block_on};
use crate::cli::exit::{CommandResult, Error, Exit};
use crate::cli::measure::Measurement;
use crate::cli::notifier::Notifier;
use crate::cli::presentation::Presentation;
use crate::cli::recovery::{self, Recovery};
use crate::cli::terminal;
use crate::engine::{self, Options, resume_checks};
use crate::progress::Updates;
use crate::public_names::Named;
use crate::report::RunKind;
use crate::store::Claim;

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
    pub(super) fn run(self, common: &Common) -> CommandResult {
        let store = common.store()?;
        let folder = common.find_whole_run(&self.run)?;
        self.presentation.prepare(common)?;
        let refuse = |reason: &dyn std::fmt::Display| {
            Error::usage(format!("run {} cannot be resumed: {reason}", folder.id()))
        };
        let going_on = || refuse(&"it is still going on");
        let options = Options { store: store.clone(), updates: Updates::default(), share_stdout: false };
        let Recovery::Done(state) = block_on(recovery::one(&folder, self.run_hooks, &options))? else {
            return Err(going_on());
        };
        if Exit::of_run(&state) == Exit::Unclean {
            terminal::to_stderr(&recovery::account(&state));
            return Ok(Exit::Unclean);
        }
        if !state.status(false).is_resumable() {
            return Err(refuse(&format!(
                "it has ended as {}, and only an interrupted or crashed run can go on",
                state.status(false).name()
            )));
        }
        resume_checks::may_run_again(&state, &folder).map_err(|reason| refuse(&reason))?;
        resume_checks::check_unchanged(&state, &folder).map_err(|reason| refuse(&reason))?;
        Ok(Notifier::new(RunKind::Run, None).around(|notifier| {
            notifier.adopt(&state);
            let measurement = Measurement { common, presentation: &self.presentation, notifier };
            measurement.supervise(&state.plan, &folder.id(), async |interrupts, options| {
                let claim = Claim::try_take(folder.clone())?.ok_or_else(going_on)?;
                Ok(engine::resume(claim, !self.no_wait, interrupts, options).await?)
            })
        }))
    }
}
