//! Holds what a workload printed against what is expected of it, and reads its metrics.

use std::collections::HashMap;

use journal::{Benchmark, Bytes, Failure, FailureKind, Figure, Metric, MetricSource, OsText, OutputRule};
use regex::{Regex, RegexBuilder};
use serde_json::Value;

use crate::keeper::protocol::{CAPTURE_LIMIT, Printed};
use crate::words;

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
    pub fn check(&mut self, benchmark: &Benchmark, printed: &Printed) -> Result<Vec<Figure>, Failure> {
        if printed.overflowed {
            let limit = words::size(Bytes(CAPTURE_LIMIT as u64));
            let message =
                format!("printed more than the {limit} that can be checked; have it print a summary");
            return Err(Failure::new(FailureKind::WrongOutput, message));
        }
        let (stdout, stderr) = (plain(&printed.stdout), plain(&printed.stderr));
        for rule in &benchmark.expect.stdout {
            self.hold(rule, &stdout).map_err(|problem| {
                Failure::new(FailureKind::WrongOutput, format!("wrong output: {problem}"))
            })?;
        }
        let read = |metric: &Metric| {
            let Metric { name, source, unit, better } = metric.clone();
            match self.read(&source, &stdout, &stderr) {
                Ok(value) => Ok(Figure { name, unit, better, value }),
                Err(problem) => Err(Failure::new(FailureKind::Metric, format!("metric `{name}`: {problem}"))),
            }
        };
        benchmark.metrics.iter().map(read).collect()
    }

    fn compiled(&mut self, text: &str) -> Result<&Regex, String> {
        if !self.0.contains_key(text) {
            self.0.insert(text.to_owned(), pattern(text).map_err(|error| error.to_string())?);
        }
        Ok(&self.0[text])
    }

    fn hold(&mut self, rule: &OutputRule, stdout: &str) -> Result<(), String> {
        match rule {
            OutputRule::Equals(expected) => {
                let (mut expected, mut found) = (expected.trim_end().lines(), stdout.trim_end().lines());
                let shown = |line: Option<&str>| {
                    line.map_or("the end".into(), |line| format!("{:?}", words::clip(line, 80)))
                };
                for number in 1.. {
                    match (expected.next(), found.next()) {
                        (None, None) => break,
                        (one, other) if one == other => {}
                        (one, other) => {
                            return Err(format!(
                                "expected {} at line {number}, found {}",
                                shown(one),
                                shown(other)
                            ));
                        }
                    }
                }
                Ok(())
            }
            OutputRule::Contains(part) if !stdout.contains(part) => {
                Err(format!("stdout does not contain {part:?}"))
            }
            OutputRule::Matches(text) if !self.compiled(text)?.is_match(stdout) => {
                Err(format!("stdout does not match `{text}`"))
            }
            OutputRule::Contains(_) | OutputRule::Matches(_) => Ok(()),
        }
    }

    fn read(&mut self, source: &MetricSource, stdout: &str, stderr: &str) -> Result<f64, String> {
        match source {
            MetricSource::Regex(text) => {
                let regex = self.compiled(text)?;
                let found = [stdout, stderr]
                    .into_iter()
                    .find_map(|output| Some((output, regex.captures_iter(output).last()?)));
                let (output, found) =
                    found.ok_or_else(|| format!("nothing in the output matches `{text}`"))?;
                let (whole, value) = (found.get_match(), found.get(1).unwrap_or(found.get_match()));
                let before = (value.start() == whole.start()).then(|| &output[..value.start()]);
                let after = (value.end() == whole.end()).then(|| &output[value.end()..]);
                // A greedy `.*` may have eaten the first digits.
                let follows_digit =
                    output[..value.start()].ends_with(is_digit) && value.as_str().starts_with(is_digit);
                if follows_digit
                    || before.is_some_and(ends_inside_number)
                    || after.is_some_and(continues_number)
                {
                    return Err(format!("`{text}` takes only `{}` out of a longer number", value.as_str()));
                }
                number(value.as_str())
            }
            MetricSource::JsonPointer(pointer) => {
                let documents = [stdout].into_iter().chain(stdout.lines().rev());
                let mut parsed = documents.filter_map(|text| {
                    serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}')).ok()
                });
                match parsed.find_map(|document| document.pointer(pointer).cloned()) {
                    Some(Value::String(text)) => number(&text),
                    Some(value) => {
                        value.as_f64().ok_or_else(|| format!("`{pointer}` holds {value}, not a number"))
                    }
                    None => Err(format!("neither stdout nor any of its lines is JSON with `{pointer}`")),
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

fn number(text: &str) -> Result<f64, String> {
    match text.trim().parse::<f64>() {
        Ok(value) if value.is_finite() => Ok(value),
        _ if text.contains(',') => Err(format!(
            "`{text}` is ambiguous, since a comma may group digits or mark decimals; print it without one"
        )),
        _ => Err(format!("`{}` is not a number", words::clip(text, 80))),
    }
}
