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
use crate::report::Report;
use crate::strict_json;

/// What a suite of phases writes beside `report.json`.
pub const FILES: [&str; 2] = ["harness-report.json", "harness-report.yaml"];
const LARGEST_FILE: u64 = 16 << 20;

pub fn yaml(document: &impl Serialize) -> io::Result<String> {
    serde_saphyr::to_string(document).map_err(io::Error::other)
}

/// Reads a file that ends in `.json` as JSON, and any other as YAML. A duplicate key is an error.
fn read_document(path: &Path) -> Result<Value, String> {
    let bytes = crate::store::read_within(path, LARGEST_FILE)?;
    let text =
        String::from_utf8(bytes).map_err(|error| format!("it is not UTF-8 ({error}); save it as UTF-8"))?;
    if path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json")) {
        return strict_json::parse(text.as_bytes());
    }
    // In YAML 1.2, the key `n` and the value `no` are text.
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    serde_saphyr::from_str_with_options(&text, options).map_err(|error| error.to_string())
}

/// Reads both of a run's harness reports back, which checks their namespaces, and holds their
/// iterations against the run's.
pub fn check_written(folder: &Path, report: &Report) -> Result<(), String> {
    let expected = HarnessReport::of(report);
    for name in FILES {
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
