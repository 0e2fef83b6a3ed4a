//! Vitest's JSON: that of `--outputJson` up to Vitest 4, and that of `--reporter=json` from Vitest 5.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::common::{ParseError, Row, documents, items, pattern, unreadable};

/// Rows are named as Vitest shows them: `src/sort.bench.ts > group > name`.
pub fn read(text: &str) -> Result<Vec<Row>, ParseError> {
    static START: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?m)^\{\s*"(?:files|numTotalTestSuites)""#));
    let mut rows = Vec::new();
    for document in documents(text, &START)? {
        for group in items(&document["files"]).flat_map(|file| items(&file["groups"])) {
            for task in items(&group["benchmarks"]) {
                let name = name([&group["fullName"], &task["name"]]).ok_or_else(|| unreadable(task))?;
                rows.push(row(&name, rows.len(), &task["median"], &task["mean"])?);
            }
        }
        for file in items(&document["testResults"]) {
            read_tests(file, &mut rows)?;
        }
    }
    Ok(rows)
}

fn read_tests(file: &Value, rows: &mut Vec<Row>) -> Result<(), ParseError> {
    let tests = || items(&file["assertionResults"]);
    if file["status"] == "failed" {
        let message =
            tests().flat_map(|test| items(&test["failureMessages"])).next().unwrap_or(&file["message"]);
        return Err(ParseError::Failed {
            benchmark: file["name"].as_str().unwrap_or("a file").into(),
            message: message.as_str().and_then(|text| text.lines().next()).unwrap_or_default().into(),
        });
    }
    for group in tests().flat_map(|test| items(&test["benchmarks"])) {
        // What `bench.from` reads from a file was not measured now.
        for task in items(&group["tasks"]).filter(|task| task["fromStore"] != true) {
            let name =
                name([&file["name"], &group["name"], &task["name"]]).ok_or_else(|| unreadable(task))?;
            rows.push(row(&name, rows.len(), &task["latency"]["p50"], &task["latency"]["mean"])?);
        }
    }
    Ok(())
}

fn name<const N: usize>(parts: [&Value; N]) -> Option<String> {
    Some(parts.into_iter().map(Value::as_str).collect::<Option<Vec<_>>>()?.join(" > "))
}

/// Early versions give no median, and it is zero where a call is shorter than the clock's tick.
fn row(name: &str, position: usize, median: &Value, mean: &Value) -> Result<Row, ParseError> {
    let time = median.as_f64().filter(|&median| median > 0.0).or(mean.as_f64());
    // Up to Vitest 4, a benchmark that throws is listed without a time, and the exit code is 0.
    time.and_then(|time| Row::time(name, &position, time, "ms")).ok_or_else(|| ParseError::Failed {
        benchmark: name.into(),
        message: "it has no time, which means that it threw".into(),
    })
}
