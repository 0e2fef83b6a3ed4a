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
}

impl Schema {
    pub(super) fn run(self) -> Outcome {
        terminal::print_json(&match self.document {
            Document::Request => schema_for!(Request),
            Document::Worker => schema_for!(Envelope),
        })?;
        Ok(Exit::Success)
    }
}
