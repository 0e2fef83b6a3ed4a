//! `runproof acknowledge`

use std::path::PathBuf;

use clap::Args;

use super::exit::{Error, Exit};
use super::{Common, Outcome, terminal};
use crate::history::acknowledgement::Acknowledgement;
use crate::history::summary::Summary;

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
    pub(super) fn run(self, common: &Common) -> Outcome {
        let Summary { head, benchmarks } =
            Summary::read(&common.find_run(&self.run)?, false).map_err(Error::usage)?;
        if benchmarks.is_empty() || head.dirty {
            return Err(Error::usage(format!(
                "run {} is no part of the clean history, so it cannot be its new normal",
                head.run_id
            )));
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
