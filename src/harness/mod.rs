//! Harness reports, the result packets made from them, and the scoreboard made from those.

mod packet;
mod report;
pub mod scoreboard;
pub mod transform;

use std::io;
use std::path::Path;

use serde::Serialize;
use serde_json::Value;

pub use self::report::HarnessReport;
use crate::files::{self, FileError};
use crate::report::Report;
use crate::strict_json;

/// What a suite of phases writes beside `report.json`.
const FILES: [&str; 2] = ["harness-report.json", "harness-report.yaml"];
const LARGEST_FILE: u64 = 16 << 20;
/// Well within the limits on the size and the number of values in a file that is read.
const LARGEST_READ_BACK: usize = 1 << 20;

pub fn yaml(document: &impl Serialize) -> io::Result<String> {
    serde_saphyr::to_string(document).map_err(io::Error::other)
}

/// Reads a file that ends in `.json` as JSON, and any other as YAML. A duplicate key is an error.
fn read_document(path: &Path) -> Result<Value, String> {
    let bytes = files::read_within(path, LARGEST_FILE)?;
    let text =
        String::from_utf8(bytes).map_err(|error| format!("it is not UTF-8 ({error}); save it as UTF-8"))?;
    if path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json")) {
        return strict_json::parse(text.as_bytes());
    }
    // In YAML 1.2, the key `n` and the value `no` are text.
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    serde_saphyr::from_str_with_options(&text, options).map_err(|error| error.to_string())
}

/// The content of each of [`FILES`].
fn contents(report: &HarnessReport) -> io::Result<[String; 2]> {
    Ok([format!("{:#}\n", report.as_json()), report.as_yaml()?])
}

pub fn write(folder: &Path, report: &Report) -> Result<(), FileError> {
    let contents = contents(&HarnessReport::of(report)).map_err(files::at(folder))?;
    FILES.into_iter().zip(contents).try_for_each(|(name, content)| {
        files::write_atomically(&folder.join(name), |file| file.write_all(content.as_bytes()))
    })
}

/// Reads both of a run's harness reports back, which checks their namespaces, and holds their
/// iterations against the run's. One that is too large for that is compared byte for byte if this
/// release wrote it, and is otherwise left to the seal.
pub fn check_written(folder: &Path, report: &Report, is_ours: bool) -> Result<(), String> {
    let expected = HarnessReport::of(report);
    for (name, content) in FILES.into_iter().zip(contents(&expected).map_err(|error| error.to_string())?) {
        if content.len() > LARGEST_READ_BACK {
            if is_ours
                && files::read_within(&folder.join(name), content.len() as u64).as_deref()
                    != Ok(content.as_bytes())
            {
                return Err(format!("{name}: it is not what the journal implies"));
            }
            continue;
        }
        let written =
            HarnessReport::read(&folder.join(name)).map_err(|problem| format!("{name}: {problem}"))?;
        if written
            .iterations
            .iter()
            .map(report::Iteration::figures)
            .ne(expected.iterations.iter().map(report::Iteration::figures))
        {
            return Err(format!("{name}: its iterations are not those of the journal"));
        }
    }
    Ok(())
}
