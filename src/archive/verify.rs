//! Checks a finished run's evidence, on any machine.

use std::fs;

use journal::{Phase, RunState};
use serde_json::Value;

use crate::evidence::seal;
use crate::evidence::worker::Job;
use crate::report::Report;
use crate::store::RunFolder;
use crate::{harness, words};

/// The parts of a report whose meaning no release changes. One from another release is held to these.
const LASTING: [&str; 9] =
    ["run_id", "status", "cleanup", "results", "samples", "wall_ns", "user_ns", "system_ns", "metrics"];

/// Recomputes a finished run from the files in its folder, and from nothing else.
pub fn verify(folder: &RunFolder) -> Result<RunState, String> {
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
        harness::check_written(folder.path(), &report, is_ours)?;
    }
    seal::check(folder).map(|()| state)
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
