//! `runproof report`

use std::path::PathBuf;

use clap::Args;
use journal::Better;

use super::exit::{Error, Exit};
use super::formats::{Format, deliver};
use super::{Common, Outcome, terminal};
use crate::engine::{self, Snapshot};
use crate::report::{Report, ci};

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
    pub(super) fn run(self, common: &Common) -> Outcome {
        let Snapshot { state, supervised } = engine::snapshot(&common.find_whole_run(&self.run)?)?;
        let (report, format) =
            (Report::new(&state, supervised), if common.json { Format::Json } else { self.format });
        if let Some(folder) = self.output.as_ref().filter(|_| format == Format::GithubActionBenchmark) {
            std::fs::create_dir_all(folder)
                .map_err(|error| Error::usage(format!("{}: {error}", folder.display())))?;
            for (name, direction) in
                [("customSmallerIsBetter.json", Better::Lower), ("customBiggerIsBetter.json", Better::Higher)]
            {
                deliver(Some(&folder.join(name)), |out| {
                    terminal::write_json(out, &ci::github_action_benchmark(&report, direction))
                })?;
            }
            return Ok(Exit::Success);
        }
        deliver(self.output.as_deref(), |out| format.write(&report, out))
    }
}
