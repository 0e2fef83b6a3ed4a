//! `runproof list`

use clap::Args;
use console::style;
use journal::{Nanos, RunKind, Status, Timestamp};
use serde::Serialize;
use serde_json::json;

use super::exit::Exit;
use super::{Common, Outcome, terminal};
use crate::engine::recover::{self, Snapshot};
use crate::report::{self, SCHEMA, story, table, text};
use crate::store::{RunFolder, Scope};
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
    Run {
        run_id: String,
        status: Status,
        cleanup: String,
        kind: RunKind,
        subject: String,
        started: String,
        #[serde(skip)]
        created: Timestamp,
        duration_ns: Nanos,
        samples: usize,
        commit: Option<String>,
    },
    Damaged {
        run_id: String,
        status: &'static str,
        error: String,
    },
}

fn row(folder: &RunFolder, scope: &Scope) -> Option<Row> {
    let Snapshot { state, supervised } = match recover::snapshot(folder) {
        Ok(snapshot) => snapshot,
        Err(error) => {
            return Some(Row::Damaged {
                run_id: folder.id(),
                status: "damaged",
                error: error.problem.to_string(),
            });
        }
    };
    let (plan, status) = (&state.plan, state.status(supervised));
    let titles = || {
        plan.benchmarks
            .iter()
            .filter(|one| one.side.0 == 0)
            .take(4)
            .map(|one| one.title.as_str())
            .collect::<Vec<_>>()
            .join(", ")
    };
    let sides: String = plan
        .sides
        .iter()
        .take(2)
        .filter(|side| !side.label.is_empty())
        .flat_map(|side| [" ", &side.label])
        .collect();
    scope.covers(&state.origin).then(|| Row::Run {
        run_id: state.origin.run_id.clone(),
        status,
        cleanup: state
            .settlement
            .as_ref()
            .map_or("pending".into(), |settlement| words::name_of(&settlement.grade)),
        kind: plan.kind,
        subject: plan.name.clone().unwrap_or_else(titles) + &sides,
        started: report::timestamp(state.created()).to_string(),
        created: state.created(),
        duration_ns: if status == Status::Running { Timestamp::now() } else { state.last_event }.0
            - state.created().0,
        samples: state.benchmarks.iter().map(|progress| progress.samples.len()).sum(),
        commit: state.origin.source.value().map(|source| source.commit.clone()),
    })
}

fn cells(row: &Row) -> Vec<String> {
    match row {
        Row::Run { run_id, status, kind, subject, created, duration_ns, samples, .. } => vec![
            words::inert(run_id),
            story::local_time(*created),
            text::status(*status).to_string(),
            words::time(*duration_ns),
            samples.to_string(),
            format!("{} {}", style(words::name_of(kind)).dim(), words::inert(subject)),
        ],
        Row::Damaged { run_id, error, .. } => {
            vec![words::inert(run_id), String::new(), format!("{}  {error}", style("damaged").red())]
        }
    }
}

impl List {
    pub(super) fn run(self, common: &Common) -> Outcome {
        let (store, scope) = (common.store()?, if self.all { Scope::Store } else { Scope::here() });
        let limit = self.limit.unwrap_or(if common.json { usize::MAX } else { ROWS_IN_TEXT });
        let mut all = store.runs()?.filter_map(|folder| row(&folder, &scope));
        let rows: Vec<Row> = all.by_ref().take(limit).collect();
        if common.json {
            terminal::print_json(&json!({ "schema": SCHEMA, "runs": rows }))?;
        } else if rows.is_empty() {
            let whose = if matches!(scope, Scope::Store) {
                "The store has no runs yet."
            } else {
                "This project has no runs yet; --all lists the others."
            };
            terminal::print(&format!("{whose}\n"))?;
        } else {
            let heading = ["RUN", "STARTED", "STATUS", "TOOK", "SAMPLES", "WHAT"]
                .map(|title| style(title).bold().to_string());
            let cells: Vec<Vec<String>> =
                [heading.into()].into_iter().chain(rows.iter().map(cells)).collect();
            let mut lines = table::aligned(&cells, &[3, 4]);
            lines.extend(
                all.next().map(|_| style("There are older runs; --limit shows more.").dim().to_string()),
            );
            terminal::print(
                &lines.iter().map(|line| words::clip(line, table::width()) + "\n").collect::<String>(),
            )?;
        }
        Ok(Exit::Success)
    }
}
