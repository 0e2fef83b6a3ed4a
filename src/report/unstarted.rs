//! What stands for the report of a run that never got a journal. It has the keys that a notifier reads first.

use journal::{FailureKind, Grade, Status};
use serde::Serialize;

use super::failure::FailureReport;
use super::model::{RunKind, SCHEMA};
use super::outcome::Outcome;
use crate::public_names;

#[derive(Serialize)]
pub struct Unstarted<'a> {
    #[serde(with = "public_names")]
    pub outcome: Outcome,
    pub headline: String,
    next: [(); 0],
    schema: u32,
    run_id: Option<&'a str>,
    #[serde(with = "public_names")]
    kind: RunKind,
    name: Option<&'a str>,
    #[serde(with = "public_names")]
    status: Status,
    #[serde(with = "public_names")]
    cleanup: Grade,
    stop_reason: &'a str,
    failures: [FailureReport<'a>; 1],
    results: [(); 0],
    comparisons: [(); 0],
    caveats: [(); 0],
}

impl<'a> Unstarted<'a> {
    pub fn new(kind: RunKind, outcome: Outcome, reason: &'a str) -> Self {
        let failure = FailureReport {
            step: "start",
            kind: FailureKind::NotStarted,
            message: reason.into(),
            exit_code: None,
            signal: None,
            output_tail: "",
            wall_ns: None,
            cpu_ns: None,
            largest_process_bytes: None,
            log: None,
        };
        Self {
            outcome,
            headline: format!("{}: {reason}", outcome.title()),
            next: [],
            schema: SCHEMA,
            run_id: None,
            kind,
            name: None,
            status: Status::Failed,
            cleanup: Grade::Proven,
            stop_reason: reason,
            failures: [failure],
            results: [],
            comparisons: [],
            caveats: [],
        }
    }
}
