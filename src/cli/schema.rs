//! `runproof schema`

use clap::{Args, ValueEnum};
use schemars::schema_for;

use super::exit::Exit;
use super::{Outcome, terminal};
use crate::evidence::worker::envelope::{Envelope, Request};

#[derive(Args)]
pub struct Schema {
    document: Document,
}

#[derive(Clone, Copy, ValueEnum)]
enum Document {
    /// What a checked worker is asked
    Request,
    /// What a checked worker answers
    Worker,
    /// `runproof.toml`, for editors
    Suite,
    /// What `--json` prints of a run
    Report,
}

impl Schema {
    pub(super) fn run(self) -> Outcome {
        terminal::print_json(&match self.document {
            Document::Request => schema_for!(Request),
            Document::Suite => schema_for!(crate::suite::SuiteFile),
            Document::Report => {
                return Ok(terminal::print(include_str!("../../docs/schemas/report.json"))
                    .map(|()| Exit::Success)?);
            }
            Document::Worker => schema_for!(Envelope),
        })?;
        Ok(Exit::Success)
    }
}
