//! `runproof verify`

use std::path::PathBuf;

use clap::Args;
use journal::RunState;

use super::exit::Exit;
use super::formats::Format;
use super::{Common, Outcome, terminal};
use crate::archive;
use crate::report::Report;
use crate::store::RunFolder;
use crate::words;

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
        let state = match archive::verify(&folder)
            .and_then(|state| self.check_expectations(&state).map(|()| state))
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
