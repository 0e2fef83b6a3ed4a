//! Criterion's terminal output.

use std::sync::LazyLock;

use journal::Figure;
use regex::Regex;

use super::common::time;

/// The middle of each `time: [low estimate high]`. A long name stands on the line before.
pub fn read(text: &str) -> Vec<Figure> {
    static ESTIMATE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^(\S.*?)\s+time: +\[[\d.]+ \S+ ([\d.]+) (\S+) [\d.]+ \S+\]")
            .expect("the pattern is fixed")
    });
    ESTIMATE
        .captures_iter(text)
        .filter_map(|found| time(&found[1], found[2].parse().ok()?, &found[3]))
        .collect()
}
