//! `runproof list`

use clap::Args;
use console::style;
use journal::Timestamp;
use serde::Serialize;

use crate::cli::common::Common;
use crate::cli::exit::{CommandResult, Exit};
use crate::cli::terminal;
use crate::engine::Fault;
use crate::history::index::{self, Damaged};
use crate::history::project::Project;
use crate::history::summary::{Head, RunSummary};
use crate::public_names::Named;
use crate::report::SCHEMA;
use crate::report::formats::text;
use crate::store::Store;
use crate::table;
use crate::words;

const ROWS_IN_TEXT: usize = 20;

#[derive(Args)]
pub struct List {
    /// List the whole store's runs, not only this project's
    #[arg(long)]
    all: bool,
    /// List at most N runs [default: 20; with --json, all]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Row {
    Run(Box<Head>),
    Damaged { run_id: String, status: &'static str, error: String },
}

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    runs: &'a [Row],
}

/// The newest few are read whole, so that damage to a journal shows while it is fresh.
fn row(store: &Store, position: usize, run: Result<Head, Damaged>) -> Row {
    let checked = run.and_then(|head| {
        let folder = store.run(&head.run_id);
        let is_small = || folder.journal().metadata().is_ok_and(|journal| journal.len() < 1 << 20);
        match (position < ROWS_IN_TEXT && !head.pruned && is_small()).then(|| RunSummary::read(&folder, true))
        {
            Some(Err(error)) => Err(Damaged { run_id: head.run_id, error }),
            _ => Ok(head),
        }
    });
    checked.map_or_else(
        |Damaged { run_id, error }| Row::Damaged { run_id, status: "damaged", error: cause(error) },
        |head| Row::Run(Box::new(head)),
    )
}

/// The row names the run already.
fn cause(error: Fault) -> String {
    if let Fault::Journal(error) = error { error.problem.to_string() } else { error.to_string() }
}

/// As in "5 min ago". The id has the time itself.
fn age(started: Timestamp) -> String {
    match (Timestamp::now().0 - started.0).0 / 60_000_000_000 {
        0 => "just now".into(),
        minutes @ ..120 => format!("{minutes} min ago"),
        minutes @ ..2880 => format!("{} h ago", minutes / 60),
        minutes => format!("{} d ago", minutes / 1440),
    }
}

fn cells(row: &Row) -> Vec<String> {
    match row {
        Row::Run(head) => vec![
            text::in_colour_of(head.outcome(), head.outcome().name()).to_string(),
            words::inert(&head.run_id),
            age(head.started_ns),
            words::time(head.duration_ns),
            format!(
                "{} {}{}",
                style(if head.is_night == Some(true) { "night" } else { head.kind.name() }).dim(),
                words::inert(&head.subject),
                style(if head.pruned { " (summary only)" } else { "" }).dim()
            ),
        ],
        Row::Damaged { run_id, error, .. } => {
            vec![
                style("damaged").red().to_string(),
                words::inert(run_id),
                String::new(),
                String::new(),
                words::inert(error),
            ]
        }
    }
}

/// What to do about the newest run.
fn advice(common: &Common, store: &Store, newest: &Row) -> Option<String> {
    let Row::Run(head) = newest else { return None };
    let step = head.outcome().next_step(&common.reference(&store.run(&head.run_id)))?;
    Some(format!("\nThe newest run: {}.\n{}\n", head.outcome().meaning(), text::steps(&[step]).join("\n")))
}

impl List {
    pub(super) fn run(self, common: &Common) -> CommandResult {
        let store = common.store()?;
        let filter = if self.all { None } else { Project::here() };
        let limit = self.limit.unwrap_or(if common.json { usize::MAX } else { ROWS_IN_TEXT });
        let mut all = index::all::<Head>(&store)?
            .into_iter()
            .rev()
            .filter(|run| run.as_ref().map_or(true, |head| head.is_in(&filter)));
        let rows: Vec<Row> =
            all.by_ref().take(limit).enumerate().map(|(position, run)| row(&store, position, run)).collect();
        if common.json {
            terminal::print_json(&Document { schema: SCHEMA, runs: &rows })?;
        } else if rows.is_empty() {
            let whose = if filter.is_none() {
                "The store has no runs yet."
            } else {
                "This project has no runs yet; --all lists the others."
            };
            terminal::print(&format!("{whose}\n"))?;
        } else {
            let heading =
                ["OUTCOME", "RUN", "STARTED", "TOOK", "WHAT"].map(|title| style(title).bold().to_string());
            let cells: Vec<Vec<String>> =
                [heading.into()].into_iter().chain(rows.iter().map(cells)).collect();
            let mut lines = table::aligned(&cells, &[2, 3]);
            if all.next().is_some() {
                lines.push(style("There are older runs; --limit shows more.").dim().to_string());
            }
            let table: String = lines.iter().map(|line| words::clip(line, table::width()) + "\n").collect();
            terminal::print(&(table + &advice(common, &store, &rows[0]).unwrap_or_default()))?;
        }
        Ok(Exit::Success)
    }
}
