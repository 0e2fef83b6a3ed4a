//! `runproof inspect`

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use crate::cli::common::Common;
use crate::cli::exit::{CommandResult, Error, Exit};
use crate::cli::terminal;
use crate::engine::{self, RunView};
use crate::history::summary::RunSummary;
use crate::report::formats::story;
use crate::report::{SCHEMA, events};
use crate::store::RunFolder;
use crate::words;

#[derive(Args)]
pub struct Inspect {
    /// An id or the start of one, `latest`, or the path of a run's folder
    #[arg(default_value = "latest")]
    run: PathBuf,
    /// Print every event in the journal
    #[arg(long)]
    events: bool,
}

impl Inspect {
    pub(super) fn run(self, common: &Common) -> CommandResult {
        let folder = common.find_run_to_show(&self.run)?;
        if folder.is_summary_only() {
            return print_summary(common, &RunSummary::read(&folder, false).map_err(Error::usage)?);
        }
        if self.events {
            return print_events(common, &folder);
        }
        let RunView { state, supervised } = engine::view(&folder)?;
        let report = common.report(&state, supervised, Some(&folder));
        if common.json {
            terminal::print_json(&report)?;
        } else {
            terminal::print(&story::story(&report, &folder))?;
        }
        Ok(Exit::Success)
    }
}

/// All that is left of a pruned run, or known of one from hyperfine.
fn print_summary(common: &Common, summary: &RunSummary) -> CommandResult {
    if common.json {
        terminal::print_json(summary)?;
        return Ok(Exit::Success);
    }
    let head = &summary.head;
    let heading = format!(
        "{}: run {}, on {}; only its summary is kept",
        head.outcome().title(),
        head.run_id,
        head.machine
    );
    let medians = summary.benchmarks.iter().flat_map(|one| {
        one.metrics.iter().map(|median| {
            format!("  {}: {} {}", one.title, median.metric, words::figure(median.value, &median.unit))
        })
    });
    terminal::print(
        &[heading].into_iter().chain(medians).map(|line| words::inert(&line) + "\n").collect::<String>(),
    )?;
    Ok(Exit::Success)
}

fn print_events(common: &Common, folder: &RunFolder) -> CommandResult {
    let mut entries = Vec::new();
    journal::read_entries(&folder.journal(), |entry| {
        entries.push(entry);
        true
    })?;
    // Read second, so that it knows all that the entries refer to even while the run goes on.
    let state = journal::read(&folder.journal())?;
    let events: Vec<_> = entries.iter().map(|entry| events::event(&state, entry)).collect();
    if common.json {
        terminal::print_json(&json!({ "schema": SCHEMA, "run_id": state.origin.run_id, "events": events }))?;
    } else {
        let line = |one: &events::EventReport| {
            format!("{}  {:<14}  {}", one.at, one.event, words::inert(&one.detail)).trim_end().to_owned()
                + "\n"
        };
        terminal::print(&events.iter().map(line).collect::<String>())?;
    }
    Ok(Exit::Success)
}
