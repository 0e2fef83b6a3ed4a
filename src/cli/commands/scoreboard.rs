//! `runproof scoreboard`

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use crate::cli::common::Common;
use crate::cli::exit::{CommandResult, Error, Exit};
use crate::cli::terminal;
use crate::packets::scoreboard::Board;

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
    pub(super) fn run(self, common: &Common) -> CommandResult {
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
