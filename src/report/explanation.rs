//! What a report says of the functions behind a change.

use journal::{Blame, Explanation, Function, Pair, RunState};
use serde::Serialize;

use crate::words;

#[derive(Serialize)]
pub struct ExplanationReport<'a> {
    pub baseline: String,
    pub candidate: String,
    metric: &'a str,
    functions: Vec<BlameReport<'a>>,
    note: Option<&'a str>,
    #[serde(skip)]
    pub pair: Pair,
    #[serde(skip)]
    pub whole: &'a Explanation,
}

#[derive(Serialize)]
pub struct FunctionReport<'a> {
    name: &'a str,
    module: &'a str,
    file: Option<&'a str>,
    line: Option<u32>,
}

#[derive(Serialize)]
struct BlameReport<'a> {
    #[serde(flatten)]
    function: FunctionReport<'a>,
    baseline_ns: u64,
    candidate_ns: u64,
    inclusive: bool,
    waiting: bool,
    touched: Option<bool>,
}

impl<'a> From<&'a Function> for FunctionReport<'a> {
    fn from(function: &'a Function) -> Self {
        Self {
            name: &function.name,
            module: &function.module,
            file: function.file.as_deref(),
            line: function.line,
        }
    }
}

impl FunctionReport<'_> {
    pub fn is_in_c_library(&self) -> bool {
        self.module.starts_with("libc.")
    }

    /// As in "parse (src/parse.c:41)".
    pub fn line(&self) -> String {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        match self.file {
            Some(file) => format!("{} ({file}{line})", words::clip(self.name, 80)),
            None if self.name.starts_with('[') => self.name.into(),
            None => format!("{} ({})", words::clip(self.name, 80), self.module),
        }
    }
}

impl<'a> ExplanationReport<'a> {
    pub(super) fn new(state: &RunState, whole: &'a Explanation) -> Self {
        let blame = |one: &'a Blame| BlameReport {
            function: (&one.function).into(),
            baseline_ns: one.times[0].0,
            candidate_ns: one.times[1].0,
            inclusive: one.is_inclusive,
            waiting: one.is_waiting,
            touched: one.is_touched,
        };
        Self {
            baseline: state.plan.label(whole.pair.baseline),
            candidate: state.plan.label(whole.pair.candidate),
            metric: &whole.metric,
            functions: whole.functions.iter().map(blame).collect(),
            note: whole.note.as_deref(),
            pair: whole.pair,
            whole,
        }
    }

    /// One for each function, and the note.
    pub fn lines(&self) -> Vec<String> {
        let line = |one: &BlameReport| {
            let [before, after] =
                [one.baseline_ns, one.candidate_ns].map(|time| words::figure(time as f64, "ns"));
            let remarks = [
                (one.inclusive, ", with its calls"),
                (one.waiting, ", mostly waiting"),
                (one.touched == Some(true), "; the diff touches that file"),
                (one.touched == Some(false), "; the diff leaves that file alone"),
            ];
            let remarks: String =
                remarks.into_iter().filter_map(|(holds, words)| holds.then_some(words)).collect();
            format!("in {}: {before} to {after}{remarks}", one.function.line())
        };
        self.functions.iter().map(line).chain(self.note.map(Into::into)).collect()
    }
}
