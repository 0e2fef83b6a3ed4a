//! The output of Rust's `#[bench]`, which the bencher crate and Criterion's `--output-format bencher` imitate.
//!
//! A row's `= 34 MB/s` is left out: it is the time again, cut to a whole number.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::common::{ParseError, Row, pattern};

/// With `--quiet`, the letters for earlier tests stand before it.
static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"test (.+?) +\.\.\. "));
static TIME: LazyLock<Regex> = LazyLock::new(|| pattern(r"bench: +(\S+) (\S+)/iter \(\+/- "));
static FAILURE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^test (?:.* \.\.\. |result: )FAILED.*"));
static NO_BENCHMARK: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:ok|ignored(?:, .*)?)(?: <.*>)?$"));

/// Rows such as `test sort ... bench:  1,234.50 ns/iter (+/- 12.00)`. No benchmark is repeated, so each row is one
/// of its own.
pub fn read(text: &str) -> Result<Vec<Row>, ParseError> {
    let mut rows = Vec::new();
    // The name whose time has yet to come. What the benchmark prints may stand between them.
    let mut open: Option<&str> = None;
    let unfinished = |name: &str| ParseError::Unreadable(format!("{name} has no time"));
    for line in text.lines() {
        if FAILURE.is_match(line) {
            return Err(failed(line));
        }
        if line.starts_with(r#"{ "type": ""#) {
            rows.extend(event(line, rows.len())?);
            continue;
        }
        let mut rest = line;
        if let Some(found) = NAME.captures(line) {
            rest = &line[found.get_match().end()..];
            let [name] = found.extract().1;
            if let Some(earlier) = open.replace(name) {
                return Err(unfinished(earlier));
            }
        }
        if let Some(found) = TIME.captures(rest) {
            let mut read =
                || Row::time(open.take()?, &rows.len(), found[1].replace(',', "").parse().ok()?, &found[2]);
            let row = read().ok_or_else(|| ParseError::Unreadable(line.into()))?;
            rows.push(row);
        } else if rest.len() < line.len() && NO_BENCHMARK.is_match(rest) {
            open = None;
        }
    }
    open.map_or(Ok(rows), |name| Err(unfinished(name)))
}

/// A line of `--format json`.
fn event(line: &str, position: usize) -> Result<Option<Row>, ParseError> {
    let unreadable = || ParseError::Unreadable(line.into());
    let event: Value = serde_json::from_str(line).map_err(|_| unreadable())?;
    if event["event"] == "failed" {
        return Err(failed(&format!("{} failed", event["name"].as_str().unwrap_or("the suite"))));
    }
    let read = || Row::time(event["name"].as_str()?, &position, event["median"].as_f64()?, "ns");
    (event["type"] == "bench").then(|| read().ok_or_else(unreadable)).transpose()
}

fn failed(message: &str) -> ParseError {
    ParseError::Failed { benchmark: "libtest".into(), message: message.into() }
}
