//! `runproof bisect`

use clap::Args;

use super::compare::Subject;
use crate::cli::common::Common;
use crate::cli::exit::Exit;
use crate::report::RunKind;

#[derive(Args)]
pub struct Bisect {
    /// A revision that was fast
    good: String,
    /// A later revision that is slow. If it is faster instead, the search is for the gain
    #[arg(default_value = "HEAD")]
    bad: String,
    #[command(flatten)]
    subject: Subject,
}

impl Bisect {
    pub(super) fn run(self, common: &Common) -> Exit {
        self.subject.measure(common, RunKind::Bisect, &self.good, Some(&self.bad))
    }
}
