//! `runproof packets`

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use crate::cli::common::Common;
use crate::cli::exit::{CommandResult, Error, Exit};
use crate::cli::terminal;
use crate::engine::{self, RunView};
use crate::files::write_atomically;
use crate::packets::{self, HarnessReport, transform};
use crate::report::Report;
use crate::words;

#[derive(Args)]
pub struct Packets {
    /// A run, or a harness report in JSON or YAML
    #[arg(value_name = "RUN|REPORT", default_value = "latest")]
    source: PathBuf,
    /// Where to write them
    #[arg(long, value_name = "DIR", default_value = "results")]
    output_dir: PathBuf,
    /// Who took part, for the scoreboard [default: the report's, or perf-harness]
    #[arg(long, value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    agent_id: Option<String>,
    /// The task [default: the suite's or the report's]
    #[arg(long, value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    task_id: Option<String>,
    /// Write no summary packet
    #[arg(long)]
    no_summary: bool,
    /// Print only the names of the files
    #[arg(short, long)]
    quiet: bool,
}

impl Packets {
    pub(super) fn run(self, common: &Common) -> CommandResult {
        let refuse =
            |problem: &dyn std::fmt::Display| Error::usage(format!("{}: {problem}", self.source.display()));
        let mut report = if self.source.is_file() {
            HarnessReport::read(&self.source).map_err(|problem| refuse(&problem))?
        } else {
            let RunView { state, supervised } = engine::view(&common.find_whole_run(&self.source)?)?;
            HarnessReport::of(&Report::new(&state, supervised))
        };
        report.agent_id = self.agent_id.clone().unwrap_or(report.agent_id);
        report.task_id = self.task_id.clone().or(report.task_id);
        let made = transform::packets(&report, !self.no_summary).map_err(|problem| refuse(&problem))?;
        let unwritable = |error: &dyn std::fmt::Display| {
            Error::usage(format!("--output-dir {}: {error}", self.output_dir.display()))
        };
        std::fs::create_dir_all(&self.output_dir).map_err(|error| unwritable(&error))?;
        let mut files = Vec::new();
        for (name, packet) in made {
            let path = self.output_dir.join(name);
            write_atomically(&path, |file| file.write_all(packets::yaml(&packet)?.as_bytes()))
                .map_err(|error| unwritable(&error))?;
            files.push(path.to_string_lossy().into_owned());
        }
        if common.json {
            terminal::print_json(&json!({ "packets": files }))?;
        } else {
            let closing = format!(
                "Wrote {}. `runproof scoreboard {}` ranks them.",
                words::count(files.len(), "packet"),
                self.output_dir.display()
            );
            files.extend((!self.quiet).then_some(closing));
            terminal::print(&(files.join("\n") + "\n"))?;
        }
        Ok(Exit::Success)
    }
}
