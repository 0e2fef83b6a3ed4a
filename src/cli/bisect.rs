//! `runproof bisect`

use clap::Args;

use super::compare::Subject;
use super::{Common, Outcome};
use crate::suite::revisions::Ends;

#[derive(Args)]
pub struct Bisect {
    /// A revision that was fast
    good: String,
    /// A later revision that is slow
    #[arg(default_value = "HEAD")]
    bad: String,
    #[command(flatten)]
    subject: Subject,
}

impl Bisect {
    pub(super) fn run(self, common: &Common) -> Outcome {
        self.subject.measure(common, &self.good, Some(&self.bad), Ends::bisection)
    }
}
