//! Holds what a workload printed against what is expected of it, and reads its metrics.

use std::collections::HashMap;

use journal::{Benchmark, Bytes, Failure, FailureKind, Figure, Metric, MetricSource, OsText, OutputRule};
use regex::{Regex, RegexBuilder};
use serde_json::Value;

use super::quantity::{self, QuantityError};
use crate::keeper::protocol::{CAPTURE_LIMIT, Printed};
use crate::words;

/// How much of its output a failure keeps.
pub const TAIL_LINES: usize = 12;

#[derive(Debug, thiserror::Error)]
enum OutputError {
    #[error(transparent)]
    Regex(#[from] regex::Error),
    #[error("expected {expected} at line {line}, found {found}")]
    Differs { line: usize, expected: String, found: String },
    #[error("stdout does not contain {0:?}")]
    Lacks(String),
    #[error("stdout does not match `{0}`")]
    Mismatch(String),
    #[error("nothing in the output matches `{0}`")]
    NoMatch(String),
    #[error("`{regex}` takes only `{part}` out of a longer number")]
    PartOfNumber { regex: String, part: String },
    #[error("`{pointer}` holds {value}, not a number")]
    OtherJson { pointer: String, value: Value },
    #[error("neither stdout nor any of its lines is JSON with `{0}`")]
    NoJson(String),
    #[error(transparent)]
    Quantity(#[from] QuantityError),
}

/// Compiles a suite's regular expression, in which `^` and `$` match at the ends of each line.
pub fn pattern(text: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(text).multi_line(true).build()
}

#[derive(Default)]
pub struct Patterns(HashMap<String, Regex>);

/// Output as a person sees it: without colour codes, and with plain line ends.
pub fn plain(output: &OsText) -> String {
    console::strip_ansi_codes(&output.to_string()).replace("\r\n", "\n")
}

impl Patterns {
    /// Returns the benchmark's metrics, if the output is right.
    pub fn check(
        &mut self,
        benchmark: &Benchmark,
        printed: &Printed,
        may_lack: impl Fn(&str) -> bool,
    ) -> Result<Vec<Figure>, Failure> {
        if printed.overflowed {
            let limit = words::size(Bytes(CAPTURE_LIMIT as u64));
            let message =
                format!("printed more than the {limit} that can be checked; have it print a summary");
            return Err(Failure::new(FailureKind::WrongOutput, message));
        }
        let stdout = plain(&printed.stdout);
        let stderr = plain(&printed.stderr);
        for rule in &benchmark.expect.stdout {
            self.check_rule(rule, &stdout).map_err(|problem| {
                Failure::new(FailureKind::WrongOutput, format!("wrong output: {problem}"))
            })?;
        }
        let read = |metric: &Metric| {
            let Metric { name, source, unit, better } = metric;
            match self.read(source, unit, &stdout, &stderr) {
                Ok((value, unit)) => Ok(Some(Figure::new(name.clone(), &unit, *better, value))),
                Err(OutputError::NoMatch(_) | OutputError::NoJson(_)) if may_lack(name) => Ok(None),
                Err(problem) => Err(Failure::new(FailureKind::Metric, format!("metric `{name}`: {problem}"))),
            }
        };
        benchmark.metrics.iter().map(read).filter_map(Result::transpose).collect()
    }

    fn compiled(&mut self, text: &str) -> Result<&Regex, OutputError> {
        if !self.0.contains_key(text) {
            self.0.insert(text.to_owned(), pattern(text)?);
        }
        Ok(&self.0[text])
    }

    fn check_rule(&mut self, rule: &OutputRule, stdout: &str) -> Result<(), OutputError> {
        match rule {
            OutputRule::Equals(expected) => {
                let mut expected = expected.trim_end().lines();
                let mut found = stdout.trim_end().lines();
                let shown = |line: Option<&str>| {
                    line.map_or("the end".into(), |line| format!("{:?}", words::clip(line, 80)))
                };
                for number in 1.. {
                    match (expected.next(), found.next()) {
                        (None, None) => break,
                        (one, other) if one == other => {}
                        (one, other) => {
                            return Err(OutputError::Differs {
                                line: number,
                                expected: shown(one),
                                found: shown(other),
                            });
                        }
                    }
                }
                Ok(())
            }
            OutputRule::Contains(part) if !stdout.contains(part) => Err(OutputError::Lacks(part.clone())),
            OutputRule::Matches(text) if !self.compiled(text)?.is_match(stdout) => {
                Err(OutputError::Mismatch(text.clone()))
            }
            OutputRule::Contains(_) | OutputRule::Matches(_) => Ok(()),
        }
    }

    /// Returns the value and its unit.
    fn read(
        &mut self,
        source: &MetricSource,
        unit: &str,
        stdout: &str,
        stderr: &str,
    ) -> Result<(f64, String), OutputError> {
        match source {
            MetricSource::Regex(text) => {
                let regex = self.compiled(text)?;
                let found = [stdout, stderr]
                    .into_iter()
                    .find_map(|output| Some((output, regex.captures_iter(output).last()?)));
                let (output, found) = found.ok_or_else(|| OutputError::NoMatch(text.clone()))?;
                let whole = found.get_match();
                let value = found.get(1).unwrap_or(found.get_match());
                let before = (value.start() == whole.start()).then(|| &output[..value.start()]);
                let after = (value.end() == whole.end()).then(|| &output[value.end()..]);
                // A greedy `.*` may have eaten the first digits.
                let follows_digit =
                    output[..value.start()].ends_with(is_digit) && value.as_str().starts_with(is_digit);
                if follows_digit
                    || before.is_some_and(ends_inside_number)
                    || after.is_some_and(continues_number)
                {
                    return Err(OutputError::PartOfNumber {
                        regex: text.clone(),
                        part: value.as_str().into(),
                    });
                }
                quantity::read(value.as_str(), &output[value.end()..], unit).map_err(Into::into)
            }
            MetricSource::JsonPointer(pointer) => {
                let documents = [stdout].into_iter().chain(stdout.lines().rev());
                let mut parsed = documents.filter_map(|text| {
                    serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}')).ok()
                });
                match parsed.find_map(|document| document.pointer(pointer).cloned()) {
                    Some(Value::String(text)) => Ok(quantity::read(&text, "", unit)?),
                    Some(value) => value
                        .as_f64()
                        .map(|number| (number, unit.into()))
                        .ok_or_else(|| OutputError::OtherJson { pointer: pointer.clone(), value }),
                    None => Err(OutputError::NoJson(pointer.clone())),
                }
            }
        }
    }
}

fn is_digit(letter: char) -> bool {
    letter.is_ascii_digit()
}

fn ends_inside_number(before: &str) -> bool {
    // After a letter or a digit, as in `run-5`, it is a hyphen.
    let is_negative = before
        .strip_suffix('-')
        .is_some_and(|rest| !rest.ends_with(|last: char| last.is_alphanumeric() || last == '-'));
    let before = before.strip_suffix(['+', '-']).filter(|rest| rest.ends_with(['e', 'E'])).unwrap_or(before);
    is_negative || before.strip_suffix([',', '.', 'e', 'E']).is_some_and(|rest| rest.ends_with(is_digit))
}

fn continues_number(after: &str) -> bool {
    let exponent = after.strip_prefix(['e', 'E']).map(|rest| rest.strip_prefix(['+', '-']).unwrap_or(rest));
    exponent.or(after.strip_prefix([',', '.'])).unwrap_or(after).starts_with(is_digit)
}
