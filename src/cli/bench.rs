//! `runproof bench`

use std::ffi::OsString;

use clap::Args;

use super::measure::{Presentation, measure};
use super::{Common, Outcome, current_folder};
use crate::suite::adhoc;
use crate::suite::tuning::Tuning;

#[derive(Args)]
pub struct Bench {
    /// The commands to time, each in quotes
    #[arg(required = true, value_name = "CMD")]
    commands: Vec<OsString>,
    #[command(flatten)]
    flags: adhoc::Flags,
    #[command(flatten)]
    tuning: Tuning,
    #[command(flatten)]
    presentation: Presentation,
}

impl Bench {
    pub(super) fn run(self, common: &Common) -> Outcome {
        let (folder, commands): (_, Vec<_>) =
            (current_folder()?, self.commands.into_iter().map(Into::into).collect());
        measure(common, &self.presentation, &folder, &self.tuning, |_, _| {
            Ok(adhoc::plan(&commands, &self.flags, &self.tuning, &folder)?)
        })
    }
}
