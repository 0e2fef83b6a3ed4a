//! `runproof verify`

use std::path::PathBuf;

use clap::Args;
use journal::{RunState, SideRole};

use crate::archive::{self, Verified};
use crate::cli::formats::Format;

use crate::cli::common::Common;
use crate::cli::exit::{CommandResult, Exit};
use crate::cli::terminal;
use crate::public_names::Named;
use crate::report::Report;
use crate::words;

/// The fewest digits of a commit or a fingerprint that `--expect-source` takes.
const SHORTEST_ID: usize = 7;

#[derive(Debug, thiserror::Error)]
enum Unexpected {
    #[error("run_id: expected {expected}, found {found}")]
    Run { expected: String, found: String },
    #[error("source: expected {expected}, found commit {commit} and fingerprint {fingerprint}")]
    Source { expected: String, commit: String, fingerprint: String },
    #[error("source: expected {expected}, but the run used {files}, which git did not track")]
    Untracked { expected: String, files: String },
}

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
    pub(super) fn run(self, common: &Common) -> CommandResult {
        let folder = common.find_whole_run(&self.run)?;
        let Verified { state, unchecked } = match archive::verify(&folder) {
            Ok(verified) => verified,
            Err(problem) => return Ok(Exit::refusing(&folder, &problem)),
        };
        if let Err(problem) = self.check_expectations(&state) {
            return Ok(Exit::refusing(&folder, &problem));
        }
        let report = common.report(&state, false, Some(&folder));
        let format = if common.json { Format::Json } else { self.format };
        terminal::to_stdout(|stdout| format.write(&report, stdout))?;
        terminal::to_stderr(&format!(
            "verified: the evidence of run {} holds, and its status is {}",
            words::inert(report.run_id),
            report.status.name()
        ));
        for sentence in unchecked {
            terminal::to_stderr(&words::inert(&format!("not verified: {sentence}")));
        }
        Ok(Exit::Success)
    }

    fn check_expectations(&self, state: &RunState) -> Result<(), Unexpected> {
        let origin = &state.origin;
        if let Some(expected) = self.expect_run.as_ref().filter(|expected| **expected != origin.run_id) {
            return Err(Unexpected::Run { expected: expected.clone(), found: origin.run_id.clone() });
        }
        let Some(expected) = self.expect_source.as_ref().map(|id| id.to_lowercase()) else { return Ok(()) };
        let fits = |id: &str| expected.len() >= SHORTEST_ID && id.starts_with(&expected);
        let report = Report::new(state, false);
        let side = report.side(SideRole::InPlace).or(report.side(SideRole::Candidate));
        let (commit, is_dirty) = side.map_or((None, false), |side| (side.commit, side.dirty));
        let fingerprint = origin.source_digest.as_ref().map(|digest| digest.sha256.as_str());
        // Only a checked worker's fingerprint takes in untracked files.
        let covers_all = state.untracked_used.is_empty() || state.plan.workers().next().is_some();
        if (fingerprint.is_some_and(fits) && covers_all) || (commit.is_some_and(fits) && !is_dirty) {
            return Ok(());
        }
        if !state.untracked_used.is_empty() {
            return Err(Unexpected::Untracked {
                expected,
                files: words::list(state.untracked_used.iter().take(5), "and"),
            });
        }
        let commit = format!(
            "{}{}",
            commit.unwrap_or("none"),
            if is_dirty { " with uncommitted changes" } else { "" }
        );
        Err(Unexpected::Source { expected, commit, fingerprint: fingerprint.unwrap_or("none").into() })
    }
}
