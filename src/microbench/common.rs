//! What the readers share: rows, errors, and finding JSON among other output.

use std::sync::LazyLock;

use journal::Better;
use regex::{Captures, Regex};
use serde_json::Value;

use crate::metrics::units::nanoseconds;
use crate::words;

#[derive(Debug, thiserror::Error)]
pub enum ParseError {
    #[error("it holds no benchmark")]
    Empty,
    #[error("it holds no JSON; ask the tool for JSON, or name its file in `results`")]
    NoJson,
    #[error(
        "its JSON is cut short, or has other output within it ({0}); have the tool write a file, and name it in `results`"
    )]
    BrokenJson(serde_json::Error),
    #[error("{benchmark} reported an error: {message}")]
    Failed { benchmark: String, message: String },
    #[error("this row cannot be read: {}", words::clip(.0, 200))]
    Unreadable(String),
}

/// One figure of one inner benchmark.
pub struct Row {
    pub name: String,
    /// Rows with the same name and origin are repetitions. With another origin, they are another benchmark.
    pub origin: String,
    /// What tells it from others of its name, if the tool says.
    pub label: Option<String>,
    pub unit: String,
    /// `None` if the direction is unknown.
    pub better: Option<Better>,
    /// The figure, or why the tool has none.
    pub value: Result<f64, String>,
}

impl Row {
    pub fn time(name: &str, origin: &impl ToString, value: f64, unit: &str) -> Option<Self> {
        Some(Self {
            name: name.into(),
            origin: origin.to_string(),
            label: None,
            unit: "ns".into(),
            better: Some(Better::Lower),
            value: Ok(Some(value * nanoseconds(unit)?).filter(|value| value.is_finite())?),
        })
    }

    pub fn without_figure(name: &str, origin: &impl ToString, reason: String) -> Self {
        Self {
            name: name.into(),
            origin: origin.to_string(),
            label: None,
            unit: "ns".into(),
            better: Some(Better::Lower),
            value: Err(reason),
        }
    }

    /// A further figure of the same benchmark.
    pub fn beside(&self, what: &str, unit: &str, better: Option<Better>, value: Option<f64>) -> Self {
        Self {
            name: format!("{} {what}", self.name),
            origin: self.origin.clone(),
            label: self.label.clone(),
            unit: unit.into(),
            better,
            value: value.filter(|value| value.is_finite()).ok_or_else(|| "it is not a finite number".into()),
        }
    }
}

pub fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is fixed")
}

/// Google Benchmark and Python write numbers that are not finite as bare words, which JSON lacks.
fn with_null_for_non_finite(text: &str) -> String {
    static STRING_OR_WORD: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"("(?:[^"\\\n]|\\.)*")|-?\b(?:NaN|nan|Infinity|inf)\b"#));
    STRING_OR_WORD
        .replace_all(text, |found: &Captures| {
            found.get(1).map_or("null", |string| string.as_str()).to_owned()
        })
        .into_owned()
}

/// Each document that starts a line, among whatever else was printed. `start` matches how the tool's own begin,
/// so one of those that does not parse is an error.
pub fn documents(text: &str, start: &Regex) -> Result<Vec<Value>, ParseError> {
    let text = with_null_for_non_finite(text);
    let mut documents = Vec::new();
    let mut position = 0;
    while let Some(found) = start.find_at(&text, position) {
        let mut stream = serde_json::Deserializer::from_str(&text[found.start()..]).into_iter();
        documents.extend(stream.next().transpose().map_err(ParseError::BrokenJson)?);
        position = found.start() + stream.byte_offset();
    }
    if documents.is_empty() { Err(ParseError::NoJson) } else { Ok(documents) }
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn unreadable(row: &Value) -> ParseError {
    ParseError::Unreadable(row.to_string())
}
