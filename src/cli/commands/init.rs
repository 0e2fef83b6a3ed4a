//! `runproof init`

use std::fs::File;
use std::io::Write;

use clap::Args;
use serde_json::json;

use crate::cli::common::{Common, current_folder};
use crate::cli::exit::{CommandResult, Error, Exit};
use crate::cli::terminal;
use crate::suite::FILE_NAME;
use crate::suite::starter::{Kind, Starter, starter};
use crate::words;

#[derive(Args)]
pub struct Init {
    /// The kind of project [default: every kind that has benchmarks here]
    kind: Option<Kind>,
}

impl Init {
    pub(super) fn run(self, common: &Common) -> CommandResult {
        let folder = current_folder()?;
        // Looking may take a while, so this comes first.
        if folder.join(FILE_NAME).symlink_metadata().is_ok() {
            return Err(Error::usage(format!("{FILE_NAME} is already here, and was left as it is")));
        }
        let Starter { text, found, notes } = starter(self.kind, &folder);
        File::create_new(FILE_NAME)
            .and_then(|mut file| file.write_all(text.as_bytes()))
            .map_err(|error| Error::usage(format!("{FILE_NAME}: {error}")))?;
        if common.json {
            let suite = folder.join(FILE_NAME);
            terminal::print_json(
                &json!({ "suite": suite.to_string_lossy(), "found": found, "notes": notes }),
            )?;
        } else {
            let content = if found.is_empty() {
                "a placeholder to replace, since no benchmark could be taken from this project".into()
            } else {
                format!("this project's benchmarks: {}", words::list(&found, "and"))
            };
            let next = "`runproof run` runs it, and `runproof compare HEAD` checks your uncommitted changes.";
            let lines = [vec![text], notes, vec![format!("Wrote {FILE_NAME}, with {content}.\n{next}\n")]];
            terminal::print(&lines.concat().join("\n"))?;
        }
        Ok(Exit::Success)
    }
}
