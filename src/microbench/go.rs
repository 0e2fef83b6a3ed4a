//! The output of `go test -bench`, with or without `-json`.
//!
//! Go prints a row's name and a tab, runs the benchmark, and then prints its figures. Whatever the benchmark
//! prints meanwhile lands inside the row.

use std::collections::HashMap;
use std::sync::LazyLock;

use indexmap::IndexMap;
use journal::Better;
use regex::Regex;
use serde::Deserialize;

use super::common::{ParseError, Row, pattern};
use crate::metrics::units;

/// Output with no line end may stand before the name.
static NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(Benchmark\S*) *\t|^(Benchmark\S*) +(?:\d+ +[-+\d.N])"));
/// The iterations, and then each value with its unit. A program other than Go may use spaces for the tabs.
static FIGURES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\d+((?:\s+(?:[-+]?[\d.]+(?:e[-+]?\d+)?|NaN|[-+]Inf) +\S+)+)\s*$"));
static AS_GO_PRINTS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"[ \d]{7}\d(?:\t *(?:-?[\d.]+|NaN|[-+]Inf) \S+)+$"));
static FAILURE: LazyLock<Regex> = LazyLock::new(|| pattern(r"--- FAIL: \S+|^FAIL(?:\t.*)?$|^panic: .*"));
static UNIT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^Unit\s+(\S+)\s.*\bbetter=(higher|lower)\b"));

/// A line of `go test -json`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event {
    action: String,
    #[serde(default, alias = "ImportPath")]
    package: String,
    test: Option<String>,
    #[serde(default)]
    output: String,
}

pub fn read(text: &str) -> Result<Vec<Row>, ParseError> {
    let is_output = |line| serde_json::from_str::<Event>(line).is_ok_and(|event| event.action == "output");
    let is_json = text.lines().any(is_output);
    if is_json { read_rows(&printed(text)?) } else { read_rows(text) }
}

/// The text within the events. A row may be spread over several, with those of other packages between them.
fn printed(text: &str) -> Result<String, ParseError> {
    let mut by_package: IndexMap<String, String> = IndexMap::new();
    for line in text.lines() {
        match serde_json::from_str::<Event>(line) {
            Ok(Event { action, package, test, .. }) if ["fail", "build-fail"].contains(&action.as_str()) => {
                let message = format!("FAIL: {}", test.unwrap_or(package));
                return Err(ParseError::Failed { benchmark: "go test".into(), message });
            }
            Ok(event) => by_package.entry(event.package).or_default().push_str(&event.output),
            Err(_) if line.starts_with(r#"{""#) && line.contains(r#""Time""#) => {
                return Err(ParseError::Unreadable(line.into()));
            }
            // Before Go 1.24, a build's failure is plain text. So is a `Unit` line that the user adds.
            Err(_) => by_package.entry(String::new()).or_default().extend([line, "\n"]),
        }
    }
    let whole = by_package.into_values().collect::<Vec<_>>().join("\n");
    Ok(console::strip_ansi_codes(&whole).into_owned())
}

/// Rows such as `BenchmarkSort-8  1000  1234 ns/op  64 B/op`, under the `pkg:` that they belong to.
fn read_rows(text: &str) -> Result<Vec<Row>, ParseError> {
    let declared: HashMap<&str, Better> = (UNIT.captures_iter(text).map(|found| found.extract().1))
        .map(|[unit, better]| (unit, if better == "higher" { Better::Higher } else { Better::Lower }))
        .collect();
    let mut rows = Vec::new();
    let mut package = "";
    // The name whose figures have yet to come.
    let mut open: Option<&str> = None;
    let unfinished = |name: &str| ParseError::Unreadable(format!("{name} has no figures"));
    for line in text.lines() {
        if let Some(failure) = FAILURE.find(line) {
            return Err(ParseError::Failed { benchmark: "go test".into(), message: failure.as_str().into() });
        }
        package = line.strip_prefix("pkg: ").unwrap_or(package);
        let mut rest = line;
        if let Some(name) = NAME.captures(line).and_then(|found| found.get(1).or(found.get(2))) {
            rest = &line[name.end()..];
            if let Some(earlier) = open.replace(name.as_str()) {
                return Err(unfinished(earlier));
            }
        }
        let Some(figures) = figures(rest, rest.len() < line.len()) else { continue };
        let Some(name) = open.take() else {
            if figures.contains("ns/op") {
                return Err(ParseError::Unreadable(line.into()));
            }
            continue;
        };
        let name = if package.is_empty() { name.into() } else { format!("{package}.{name}") };
        for pair in figures.split_whitespace().collect::<Vec<_>>().chunks_exact(2) {
            let better = declared.get(pair[1]).copied().or_else(|| direction(pair[1]));
            rows.push(
                row(&name, pair[0], pair[1], better).ok_or_else(|| ParseError::Unreadable(line.into()))?,
            );
        }
    }
    open.map_or(Ok(rows), |name| Err(unfinished(name)))
}

/// The values and units at the end of a line. After other output, only Go's exact layout counts, so that a log
/// line such as `read 5 10 MB` does not.
fn figures(text: &str, follows_name: bool) -> Option<&str> {
    let start = AS_GO_PRINTS.find(text).map(|exact| exact.start());
    let found = FIGURES.captures(&text[start.unwrap_or(0)..])?;
    let is_whole = follows_name && text[..found.get_match().start()].trim().is_empty();
    if start.is_some() || is_whole { Some(found.get(1)?.as_str()) } else { None }
}

fn row(benchmark: &str, value: &str, unit: &str, better: Option<Better>) -> Option<Row> {
    let number: f64 = value.parse().ok()?;
    if unit == "ns/op" {
        return Row::time(benchmark, &"", number, "ns");
    }
    let value = match better {
        _ if number.is_finite() => Ok(number),
        Some(_) => return None,
        None => Err(format!("it is {value}")),
    };
    Some(Row {
        name: format!("{benchmark} {unit}"),
        origin: String::new(),
        label: None,
        unit: unit.into(),
        better,
        value,
    })
}

/// Time and memory are costs, and any other amount for a time is a rate. A count such as `hits/op` may be either.
fn direction(unit: &str) -> Option<Better> {
    let (amount, per) = unit.split_once('/').unwrap_or((unit, ""));
    let names = |is_wanted: fn(&str) -> bool| amount.split(['-', '_']).any(is_wanted);
    let is_time = |word: &str| units::nanoseconds(word).is_some() || word == "second";
    if names(is_time) {
        Some(Better::Lower)
    } else if is_time(per) {
        Some(Better::Higher)
    } else {
        names(|word| word == "allocs" || units::bytes(word).is_some()).then_some(Better::Lower)
    }
}
