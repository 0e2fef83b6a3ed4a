//! `runproof scoreboard`

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::exit::{Error, Exit};
use super::{Common, Outcome, terminal};
use crate::harness::scoreboard::Board;

#[derive(Args)]
pub struct Scoreboard {
    /// The folder of packets, in YAML or JSON
    #[arg(value_name = "DIR", default_value = "results")]
    folder: PathBuf,
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
}

impl Scoreboard {
    pub(super) fn run(self, common: &Common) -> Outcome {
        let board = Board::of(&self.folder)
            .map_err(|problem| Error::usage(format!("{}: {problem}", self.folder.display())))?;
        match if common.json { Format::Json } else { self.format } {
            Format::Text => terminal::print(&board.text())?,
            Format::Json => terminal::print_json(&board)?,
            Format::Markdown => terminal::print(&board.markdown())?,
        }
        Ok(if board.invalid.is_empty() { Exit::Success } else { Exit::Failed })
    }
}
