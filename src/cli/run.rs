//! `runproof run`

use std::path::PathBuf;

use clap::Args;

use super::measure::{Presentation, measure};
use super::{Common, Outcome};
use crate::suite::Suite;
use crate::suite::admission::WorkerFlags;
use crate::suite::tuning::Tuning;

#[derive(Args)]
pub struct Run {
    /// The benchmarks to run, with their baselines [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// The suite [default: the nearest runproof.toml, from this folder upward]
    #[arg(long, value_name = "FILE")]
    suite: Option<PathBuf>,
    #[command(flatten)]
    tuning: Tuning,
    #[command(flatten)]
    workers: WorkerFlags,
    #[command(flatten)]
    presentation: Presentation,
}

impl Run {
    pub(super) fn run(self, common: &Common) -> Outcome {
        let suite = Suite::find(self.suite.as_deref())?;
        measure(common, &self.presentation, &suite.folder, &self.tuning, |_, _| {
            Ok(suite.plan(&self.names, &suite.tuned(&self.tuning), &self.workers, true)?)
        })
    }
}
