//! Collects all that is wrong with an answer, so that its author can fix it in one go.

use std::fmt::{self, Display};

use serde::Serialize;
use serde_json::json;

use crate::words;

/// Beyond this many, problems are only counted.
const NAMED: usize = 20;

/// Why an answer is not admitted. Each problem names a field, the expected value and the found one.
#[derive(Debug, Default, thiserror::Error)]
pub struct Rejection {
    named: Vec<String>,
    count: usize,
}

impl Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.named.join("; "))?;
        if self.count > NAMED {
            write!(f, "; and {} more", self.count - NAMED)?;
        }
        Ok(())
    }
}

#[derive(Default)]
pub struct Checker {
    /// The path of the value that is being checked, with a dot at its end unless it is empty.
    path: String,
    rejection: Rejection,
}

impl Checker {
    /// Runs checks on the fields of one value.
    pub fn within<T>(&mut self, field: impl Display, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.path.len();
        self.path = format!("{}{field}.", self.path);
        let result = check(self);
        self.path.truncate(outer);
        result
    }

    pub fn problem(&mut self, field: &str, problem: impl Display) {
        self.rejection.count += 1;
        if self.rejection.count <= NAMED {
            let path = format!("{}{field}", self.path);
            let path = path.trim_end_matches('.');
            self.rejection.named.push(if path.is_empty() {
                problem.to_string()
            } else {
                format!("{path}: {problem}")
            });
        }
    }

    pub fn mismatch(&mut self, field: &str, expected: impl Display, found: impl Display) {
        self.problem(
            field,
            format_args!("expected {expected}, found {}", words::clip(&found.to_string(), 200)),
        );
    }

    pub fn same<T: PartialEq + Serialize>(&mut self, field: &str, expected: &T, found: &T) {
        if expected != found {
            self.mismatch(field, json!(expected), json!(found));
        }
    }

    /// Two languages may round a quotient differently.
    pub fn close(&mut self, field: &str, expected: Option<f64>, found: Option<f64>) {
        if !expected
            .zip(found)
            .is_some_and(|(expected, found)| (expected - found).abs() <= expected.abs() * 1e-9)
        {
            self.same(field, &expected, &found);
        }
    }

    /// `what` says where the bound comes from.
    pub fn at_most(&mut self, field: &str, max: impl Into<u128>, what: &str, found: impl Into<u128>) {
        let max = max.into();
        let found = found.into();
        if found > max {
            self.mismatch(field, format_args!("at most {max} ({what})"), found);
        }
    }

    pub fn present(&mut self, field: &str, wanted: bool, found: bool) {
        let word = |is_there| if is_there { "a value" } else { "no such key" };
        if wanted != found {
            self.mismatch(field, word(wanted), word(found));
        }
    }

    pub fn problems(&self) -> usize {
        self.rejection.count
    }

    pub fn take(&mut self) -> Rejection {
        std::mem::take(&mut self.rejection)
    }

    /// Hands over the problems so far, if there are any.
    pub fn verdict(&mut self) -> Result<(), Rejection> {
        if self.problems() == 0 { Ok(()) } else { Err(self.take()) }
    }
}
