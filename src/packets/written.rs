//! The two harness reports that a suite of phases writes beside `report.json`.

use std::path::Path;
use std::{fs, io};

use serde::Deserialize;

use super::harness_report::{HarnessReport, Iteration};
use crate::files::{self, FileError};
use crate::report::Report;

const FILES: [&str; 2] = ["harness-report.json", "harness-report.yaml"];

#[derive(Debug, thiserror::Error)]
pub enum WrittenError {
    #[error("{0}: {1}")]
    Unreadable(&'static str, io::Error),
    #[error("{0}: its iterations are not those of the journal")]
    Different(&'static str),
}

/// The part of a harness report that no release may change.
#[derive(Deserialize)]
struct Lasting {
    iterations: Vec<Iteration>,
}

pub fn write(folder: &Path, report: &Report) -> Result<(), FileError> {
    let report = HarnessReport::of(report);
    let contents = [format!("{:#}\n", report.as_json()), report.as_yaml().map_err(files::at(folder))?];
    FILES.into_iter().zip(contents).try_for_each(|(name, content)| {
        files::write_atomically(&folder.join(name), |file| file.write_all(content.as_bytes()))
    })
}

/// The file is as long as the run was, so the limits on other people's reports do not apply.
fn read_back(path: &Path) -> io::Result<Lasting> {
    let text = fs::read_to_string(path)?;
    if path.extension() == Some("json".as_ref()) {
        return Ok(serde_json::from_str(&text)?);
    }
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false, budget: None };
    serde_saphyr::from_str_with_options(&text, options).map_err(io::Error::other)
}

/// Reads both back, and holds their iterations against the run's.
pub fn check_written(folder: &Path, report: &Report) -> Result<(), WrittenError> {
    let expected = HarnessReport::of(report).iterations;
    for name in FILES {
        let written = read_back(&folder.join(name)).map_err(|error| WrittenError::Unreadable(name, error))?;
        if written.iterations.iter().map(Iteration::figures).ne(expected.iter().map(Iteration::figures)) {
            return Err(WrittenError::Different(name));
        }
    }
    Ok(())
}
