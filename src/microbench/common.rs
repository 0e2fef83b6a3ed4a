//! What the readers share: errors, units of time, and finding JSON among other output.

use journal::{Better, Figure};
use serde_json::Value;

#[derive(Debug, thiserror::Error)]
pub enum ParseError {
    #[error("it holds no benchmark")]
    Empty,
    #[error("it holds no JSON; ask the harness for JSON, or name its file in `results`")]
    NoJson,
    #[error("{benchmark} reported an error: {message}")]
    Failed { benchmark: String, message: String },
}

/// The JSON that starts at the beginning of a line, among whatever else was printed.
pub fn document(text: &str, opening: &str) -> Result<Value, ParseError> {
    let text = text.trim_start_matches('\u{feff}');
    let starts = text
        .match_indices(opening)
        .map(|(at, _)| at)
        .filter(|&at| at == 0 || text[..at].ends_with('\n'))
        .take(100);
    let mut parsed =
        starts.filter_map(|at| serde_json::Deserializer::from_str(&text[at..]).into_iter().next()?.ok());
    parsed.next().ok_or(ParseError::NoJson)
}

pub fn nanoseconds(unit: &str) -> Option<f64> {
    [("ps", 1e-3), ("ns", 1.0), ("us", 1e3), ("µs", 1e3), ("ms", 1e6), ("s", 1e9), ("min", 6e10)]
        .into_iter()
        .find(|(name, _)| *name == unit)
        .map(|(_, size)| size)
}

pub fn time(name: &str, value: f64, unit: &str) -> Option<Figure> {
    Some(Figure {
        name: name.into(),
        unit: "ns".into(),
        better: Better::Lower,
        value: value * nanoseconds(unit)?,
    })
}

pub fn rows(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
