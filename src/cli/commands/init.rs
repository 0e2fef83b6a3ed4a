//! `runproof init`

use std::fs::File;
use std::io::{ErrorKind, Write};

use clap::Args;
use serde_json::json;

use crate::cli::common::{Common, current_folder};
use crate::cli::exit::{CommandResult, Error, Exit};
use crate::cli::terminal;
use crate::suite::FILE_NAME;
use crate::suite::starter::{Kind, starter};

#[derive(Args)]
pub struct Init {
    /// The kind of project [default: judged by the files in this folder]
    kind: Option<Kind>,
}

impl Init {
    pub(super) fn run(self, common: &Common) -> CommandResult {
        let folder = current_folder()?;
        let suite = starter(self.kind.unwrap_or_else(|| Kind::of(&folder)), &folder);
        File::create_new(FILE_NAME).and_then(|mut file| file.write_all(suite.as_bytes())).map_err(
            |error| match error.kind() {
                ErrorKind::AlreadyExists => {
                    Error::usage(format!("{FILE_NAME} is already here, and was left as it is"))
                }
                _ => Error::usage(format!("{FILE_NAME}: {error}")),
            },
        )?;
        if common.json {
            terminal::print_json(&json!({ "suite": folder.join(FILE_NAME).to_string_lossy() }))?;
        } else {
            terminal::print(&format!("{suite}\nWrote {FILE_NAME}. `runproof run` runs it.\n"))?;
        }
        Ok(Exit::Success)
    }
}
