//! `runproof verify`

use std::fs;
use std::path::PathBuf;

use clap::Args;
use journal::{Phase, RunState};
use serde_json::Value;

use super::exit::Exit;
use super::report::Format;
use super::{Common, Outcome, terminal};
use crate::evidence::worker::Job;
use crate::harness;
use crate::report::Report;
use crate::store::RunFolder;
use crate::words;

/// The parts of a report whose meaning no release changes. One from another release is held to these.
const LASTING: [&str; 9] =
    ["run_id", "status", "cleanup", "results", "samples", "wall_ns", "user_ns", "system_ns", "metrics"];
/// The fewest digits of a commit or a fingerprint that `--expect-source` takes.
const SHORTEST_ID: usize = 7;

#[derive(Args)]
pub struct Verify {
    /// An id or the start of one, `latest`, or the path of a run's folder
    #[arg(default_value = "latest")]
    run: PathBuf,
    /// Fail unless the run measured this commit, or source with this fingerprint
    #[arg(long, value_name = "ID")]
    expect_source: Option<String>,
    /// Fail unless the run has this id
    #[arg(long, value_name = "ID")]
    expect_run: Option<String>,
    #[arg(long, default_value = "text")]
    format: Format,
}

impl Verify {
    pub(super) fn run(self, common: &Common) -> Outcome {
        let folder = common.find_whole_run(&self.run)?;
        let state = match evidence(&folder).and_then(|state| self.check_expectations(&state).map(|()| state))
        {
            Ok(state) => state,
            Err(problem) => return Ok(refuse(&folder, &problem)),
        };
        let (report, format) =
            (Report::new(&state, false), if common.json { Format::Json } else { self.format });
        terminal::to_stdout(|stdout| format.write(&report, stdout))?;
        terminal::to_stderr(&format!(
            "verified: the evidence of run {} holds, and its status is {}",
            words::inert(report.run_id),
            words::name_of(&report.status)
        ));
        Ok(Exit::Success)
    }

    fn check_expectations(&self, state: &RunState) -> Result<(), String> {
        let origin = &state.origin;
        if let Some(expected) = self.expect_run.as_ref().filter(|expected| **expected != origin.run_id) {
            return Err(format!("run_id: expected {expected}, found {}", origin.run_id));
        }
        let Some(expected) = self.expect_source.as_ref().map(|id| id.to_lowercase()) else { return Ok(()) };
        let fits = |id: &str| expected.len() >= SHORTEST_ID && id.starts_with(&expected);
        let report = Report::new(state, false);
        let is_in_place = report.state.plan.watch.is_some();
        let side = &report.sides[if is_in_place { 0 } else { report.sides.len().min(2) - 1 }];
        let snapshot = origin.snapshot.as_ref().map(|snapshot| snapshot.sha256.as_str());
        if snapshot.is_some_and(fits) || (side.commit.is_some_and(fits) && !side.dirty) {
            return Ok(());
        }
        let dirty = if side.dirty { " with uncommitted changes" } else { "" };
        Err(format!(
            "source: expected {expected}, found commit {}{dirty} and fingerprint {}",
            side.commit.unwrap_or("none"),
            snapshot.unwrap_or("none")
        ))
    }
}

pub fn refuse(folder: &RunFolder, problem: &str) -> Exit {
    terminal::to_stderr(&words::inert(&format!(
        "error: the evidence in {} does not hold: {problem}",
        folder.path().display()
    )));
    Exit::Failed
}

/// Recomputes a finished run from the files in its folder, and from nothing else.
pub fn evidence(folder: &RunFolder) -> Result<RunState, String> {
    let state =
        journal::read(&folder.journal()).map_err(|error| format!("journal.redb: {}", error.problem))?;
    if state.phase != Phase::Finished {
        return Err("the run has not finished; if it crashed, `runproof recover` finishes it".into());
    }
    check_workers(&state, folder)?;
    let report = Report::new(&state, false);
    let is_ours = state.origin.version == env!("CARGO_PKG_VERSION");
    let saved = fs::read(folder.report()).map_err(|error| format!("report.json: {error}"))?;
    let recomputed = serde_json::to_vec(&report).map_err(|error| error.to_string())?;
    if saved != recomputed {
        let [saved, recomputed] = [saved, recomputed].map(|bytes| {
            serde_json::from_slice::<Value>(&bytes).map_err(|error| format!("report.json: {error}"))
        });
        first_difference(&recomputed?, &saved?, is_ours)
            .map_or(Ok(()), |difference| Err(format!("report.json{difference}")))?;
    }
    if state.plan.harness.is_some() {
        harness::check_written(folder.path(), &report)?;
    }
    folder.check_seal().map(|()| state)
}

fn check_workers(state: &RunState, folder: &RunFolder) -> Result<(), String> {
    for (id, _) in state.plan.workers() {
        let progress = &state.benchmarks[id];
        let Some((job, answer)) =
            Job::of(&state.plan, &state.origin, folder, id).zip(progress.answer.as_ref())
        else {
            continue;
        };
        job.check_request()?;
        let (samples, again) =
            job.validate(answer.pid, &answer.process).map_err(|failure| failure.message)?;
        if again.file != answer.file || samples != progress.samples {
            return Err(format!(
                "worker.json: expected SHA-256 {} and the journal's samples, found {}",
                answer.file.sha256, again.file.sha256
            ));
        }
    }
    Ok(())
}

/// The path of the first difference, with both values. Unless `whole`, only lasting fields count.
fn first_difference(expected: &Value, found: &Value, whole: bool) -> Option<String> {
    match (expected, found) {
        (Value::Object(ours), Value::Object(theirs)) => {
            let mut keys =
                ours.keys().chain(theirs.keys()).filter(|key| whole || LASTING.contains(&key.as_str()));
            keys.find_map(|key| {
                Some(format!(
                    ".{key}{}",
                    first_difference(&expected[key], &found[key], whole || key == "metrics")?
                ))
            })
        }
        (Value::Array(ours), Value::Array(theirs)) if ours.len() == theirs.len() => {
            ours.iter().zip(theirs).enumerate().find_map(|(index, (ours, theirs))| {
                Some(format!("[{index}]{}", first_difference(ours, theirs, whole)?))
            })
        }
        (Value::Array(ours), Value::Array(theirs)) => {
            Some(format!(": expected {} items, found {}", ours.len(), theirs.len()))
        }
        _ => (expected != found).then(|| {
            format!(
                ": expected {}, found {}",
                words::clip(&expected.to_string(), 100),
                words::clip(&found.to_string(), 100)
            )
        }),
    }
}
