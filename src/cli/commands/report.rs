//! `runproof report`

use std::path::PathBuf;

use clap::Args;
use journal::Better;

use crate::cli::common::Common;
use crate::cli::exit::{CommandResult, Error, Exit};
use crate::cli::formats::{Format, deliver};
use crate::cli::terminal;
use crate::engine::{self, RunView};
use crate::report::formats::trackers;

#[derive(Args)]
pub struct Render {
    /// An id or the start of one, `latest`, or the path of a run's folder
    #[arg(default_value = "latest")]
    run: PathBuf,
    #[arg(long, default_value = "text")]
    format: Format,
    /// Write to this file instead of stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Render {
    pub(super) fn run(self, common: &Common) -> CommandResult {
        let folder = common.find_whole_run(&self.run)?;
        let RunView { state, supervised } = engine::view(&folder)?;
        let report = common.report(&state, supervised, Some(&folder));
        let format = if common.json { Format::Json } else { self.format };
        if let (Some(folder), Format::GithubActionBenchmark) = (&self.output, format) {
            std::fs::create_dir_all(folder)
                .map_err(|error| Error::usage(format!("{}: {error}", folder.display())))?;
            for (name, direction) in
                [("customSmallerIsBetter.json", Better::Lower), ("customBiggerIsBetter.json", Better::Higher)]
            {
                deliver(Some(&folder.join(name)), |out| {
                    terminal::write_json(out, &trackers::github_action_benchmark(&report, direction))
                })?;
            }
            return Ok(Exit::Success);
        }
        deliver(self.output.as_deref(), |out| format.write(&report, out))
    }
}
