//! Fetches the inner benchmarks of a sample, from what its microbenchmark tool printed or wrote.

use std::io;
use std::path::Path;
use std::time::UNIX_EPOCH;

use journal::{Benchmark, Bytes, Checkout, Failure, FailureKind, Microbench, MicrobenchTool, Nanos, OsText};

use super::output::plain;
use crate::keeper::protocol::{CAPTURE_LIMIT, Execution};
use crate::microbench::{self, ParseError, Results};
use crate::public_names::Named;
use crate::words;

/// A file's times come from a clock that lags by up to one tick.
const CLOCK_SLACK: Nanos = Nanos::from_millis(20);

#[derive(Debug, thiserror::Error)]
enum ResultsError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("this execution did not write it")]
    Stale,
    #[error("it is not a regular file of at most {}", words::size(Bytes(CAPTURE_LIMIT as u64)))]
    Unfit,
    #[error(transparent)]
    Parse(#[from] ParseError),
}

pub fn read(
    benchmark: &Benchmark,
    microbench: &Microbench,
    checkout: Option<&Checkout>,
    execution: &Execution,
) -> Result<Results, Failure> {
    let figures = || -> Result<_, ResultsError> {
        let mut text = match &microbench.file {
            Some(name) => {
                plain(&read_file(&benchmark.place.folder.as_path().join(name.as_path()), execution)?)
            }
            None => plain(&execution.printed.stdout),
        };
        // Vitest 5 names each file by its absolute path, which would start a new series in every clone.
        if microbench.kind == MicrobenchTool::Vitest {
            let folder = benchmark.place.folder.as_path().canonicalize()?;
            text = text.replace(&format!("\"{}/", folder.display()), "\"");
        }
        // A name may hold the absolute path of a data file.
        if let Some(Checkout { path, repository, .. }) = checkout {
            text = text.replace(&path.to_string(), &repository.to_string());
        }
        Ok(microbench::read(microbench.kind, &text)?)
    };
    figures().map_err(|problem| {
        let source = microbench.file.as_ref().map_or("stdout".into(), ToString::to_string);
        Failure::new(
            FailureKind::Metric,
            format!("the {} results in {source}: {problem}", microbench.kind.name()),
        )
    })
}

fn read_file(path: &Path, execution: &Execution) -> Result<OsText, ResultsError> {
    let metadata = path.metadata()?;
    let written = Nanos::from(metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default());
    if written + CLOCK_SLACK < execution.timestamp.0 {
        return Err(ResultsError::Stale);
    }
    if !metadata.is_file() || metadata.len() > CAPTURE_LIMIT as u64 {
        return Err(ResultsError::Unfit);
    }
    Ok(OsText(std::fs::read(path)?))
}
