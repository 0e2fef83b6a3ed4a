//! Checks a finished run's evidence, on any machine and whichever release wrote it.

use std::{fs, io};

use journal::{Phase, Problem, RunState};

use super::lasting::{self, Difference};
use crate::checked::{CheckedWorker, Depth, Rejection};
use crate::evidence::seal::{self, SealError};
use crate::packets::{self, WrittenError};
use crate::report::Report;
use crate::store::RunFolder;

#[derive(Debug, thiserror::Error)]
pub enum VerifyError {
    #[error("journal.redb: {0}")]
    Journal(Problem),
    #[error("the run has not finished; if it crashed, `runproof recover` finishes it")]
    Unfinished,
    #[error(transparent)]
    Worker(#[from] Rejection),
    #[error("report.json: {0}")]
    UnreadableReport(#[from] io::Error),
    #[error("report.json{0}")]
    Report(#[from] Difference),
    #[error(transparent)]
    HarnessReport(#[from] WrittenError),
    #[error(transparent)]
    Seal(#[from] SealError),
}

pub struct Verified {
    pub state: RunState,
    /// A sentence for each part of the evidence that is no longer there to be checked.
    pub unchecked: Vec<String>,
}

/// Recomputes a finished run from the files in its folder, and from nothing else.
pub fn verify(folder: &RunFolder) -> Result<Verified, VerifyError> {
    let state = journal::read(&folder.journal()).map_err(|error| VerifyError::Journal(error.problem))?;
    if state.phase != Phase::Finished {
        return Err(VerifyError::Unfinished);
    }
    let mut unchecked = Vec::new();
    for (id, _) in state.plan.workers() {
        let measured = &state.benchmarks[id];
        if let Some(worker) = CheckedWorker::of(&state.plan, &state.origin, folder, id)
            && let Some(answer) = &measured.answer
            && worker.verify(answer, &measured.samples)? == Depth::WithoutStores
        {
            unchecked.push(format!(
                "the stores/ folder of {} is missing, so the lengths, digests and frames of its files were not checked",
                state.plan.label(id)
            ));
        }
    }
    let report = Report::new(&state, false);
    let saved = fs::read(folder.report())?;
    let recomputed = serde_json::to_vec(&report).map_err(io::Error::from)?;
    // Parsing a large report takes far longer than seeing that this release would write the same.
    if saved != recomputed {
        let parse = |bytes: &[u8]| serde_json::from_slice(bytes).map_err(io::Error::from);
        lasting::check(&parse(&recomputed)?, &parse(&saved)?)?;
    }
    if report.scored.is_some() {
        packets::check_written(folder.path(), &report)?;
    }
    seal::check(folder)?;
    Ok(Verified { state, unchecked })
}
