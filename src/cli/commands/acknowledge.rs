//! `runproof acknowledge`

use std::path::PathBuf;

use clap::Args;

use crate::cli::common::Common;
use crate::cli::exit::{CommandResult, Error, Exit};
use crate::cli::terminal;
use crate::history::acknowledgement::Acknowledgement;
use crate::history::summary::RunSummary;
use crate::public_names::Named;

#[derive(Args)]
pub struct Acknowledge {
    /// The run that shows the change
    #[arg(default_value = "latest")]
    run: PathBuf,
    /// Why the change is accepted
    #[arg(short, long, value_name = "TEXT")]
    note: String,
    /// Accept it for this benchmark only; may be repeated
    #[arg(short, long, value_name = "NAME")]
    benchmark: Vec<String>,
}

impl Acknowledge {
    pub(super) fn run(self, common: &Common) -> CommandResult {
        let RunSummary { head, benchmarks } =
            RunSummary::read(&common.find_run(&self.run)?, false).map_err(Error::usage)?;
        if benchmarks.is_empty() || head.dirty {
            let reason = if head.dirty {
                "its source was dirty".into()
            } else if head.status == journal::Status::ChecksPassed {
                "it measured no benchmark of this tree alone".into()
            } else {
                format!("its status is {}", head.status.name())
            };
            return Err(Error::usage(format!("run {} cannot be acknowledged: {reason}", head.run_id)));
        }
        if let Some(unknown) = self
            .benchmark
            .iter()
            .find(|name| benchmarks.iter().all(|one| one.name != **name && one.title != **name))
        {
            return Err(Error::usage(format!("run {} has no benchmark `{unknown}`", head.run_id)));
        }
        let acknowledgement = Acknowledgement {
            run_id: head.run_id,
            benchmarks: self.benchmark,
            note: self.note,
            at: jiff::Timestamp::now(),
        };
        acknowledgement.save(&common.store()?)?;
        if common.json {
            terminal::print_json(&acknowledgement)?;
        } else {
            terminal::print(&format!("Later nights are held against run {}.\n", acknowledgement.run_id))?;
        }
        Ok(Exit::Success)
    }
}
