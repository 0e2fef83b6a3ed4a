//! `runproof schema`

use clap::{Args, ValueEnum};
use schemars::schema_for;

use crate::checked::protocol;
use crate::cli::exit::{CommandResult, Exit};
use crate::cli::terminal;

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
    pub(super) fn run(self) -> CommandResult {
        terminal::print_json(&match self.document {
            Document::Request => protocol::request_schema(),
            Document::Suite => schema_for!(crate::suite::SuiteFile),
            Document::Report => {
                return Ok(terminal::print(include_str!("../../../docs/schemas/report.json"))
                    .map(|()| Exit::Success)?);
            }
            Document::Worker => protocol::answer_schema(),
        })?;
        Ok(Exit::Success)
    }
}
