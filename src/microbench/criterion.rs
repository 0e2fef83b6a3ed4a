//! Criterion's terminal output.

use std::sync::LazyLock;

use regex::Regex;

use super::common::{ParseError, Row, pattern};

/// The middle of each `time: [low estimate high]`. A long name stands on the line before. Criterion never
/// repeats a benchmark, so each row is one of its own.
pub fn read(text: &str) -> Result<Vec<Row>, ParseError> {
    static ESTIMATES: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^(\S.*?)\s+time: +\[(.*)\]"));
    // A change since Criterion's own last run has the same form, in percent.
    let estimates = ESTIMATES.captures_iter(text).filter(|found| !found[2].contains('%'));
    let row = |(position, found): (usize, regex::Captures)| {
        let words: Vec<&str> = found[2].split_whitespace().collect();
        let read = || Row::time(&found[1], &position, words.get(2)?.parse().ok()?, words.get(3)?);
        read().ok_or_else(|| ParseError::Unreadable(found[0].into()))
    };
    let rows: Vec<Row> = estimates.enumerate().map(row).collect::<Result<_, _>>()?;
    let mut timed = text.lines().filter(|line| line.contains("time:   [") && !line.contains("%]"));
    timed.nth(rows.len()).map_or(Ok(rows), |line| Err(ParseError::Unreadable(line.into())))
}
