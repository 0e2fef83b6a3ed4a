//! Holds a saved report against the journal, in those parts that no release may change: what was measured and
//! what was concluded at the time. Wording, caveats and derived statistics are left to the seal.

use serde_json::Value;

use crate::words;

/// The keys that count, by where they stand. All beneath a key that has no entry here counts whole.
const LASTING: [(&str, &[&str]); 6] = [
    ("", &["run_id", "status", "cleanup", "first_bad", "gate", "results", "comparisons"]),
    ("results", &["name", "side", "command", "parameters", "summary", "samples"]),
    ("samples", &["wall_ns", "user_ns", "system_ns", "peak_memory_bytes", "metrics", "exit_code", "round"]),
    (
        "comparisons",
        &["baseline", "candidate", "metric", "ratio", "low", "high", "verdict", "gating", "rounds"],
    ),
    ("gate", &["outcome", "bound"]),
    (METRIC, &["n", "median", "mean", "min", "max"]),
];
/// Stands for each key of a `summary`. One that only one report has is a metric that a release added.
const METRIC: &str = "a metric's summary";
/// A sum may be taken in another order.
const TOLERANCE: f64 = 1e-9;

#[derive(Debug, thiserror::Error)]
#[error("{path}: expected {expected}, found {found}")]
pub struct Difference {
    path: String,
    expected: String,
    found: String,
}

pub fn check(recomputed: &Value, saved: &Value) -> Result<(), Difference> {
    compare(Some(""), recomputed, saved)
}

/// `place` is the key that the values stand under, or `None` within a part that counts whole.
fn compare(place: Option<&str>, expected: &Value, found: &Value) -> Result<(), Difference> {
    let within = |step: String| move |inner: Difference| Difference { path: step + &inner.path, ..inner };
    match (expected, found) {
        (Value::Object(ours), Value::Object(theirs)) => {
            let chosen = LASTING.iter().find(|(name, _)| Some(*name) == place).map(|(_, keys)| *keys);
            for key in ours.keys().chain(theirs.keys().filter(|key| !ours.contains_key(*key))) {
                let inner = match chosen {
                    Some(keys) if keys.contains(&key.as_str()) => Some(key.as_str()),
                    None if place != Some("summary") => None,
                    None if ours.contains_key(key) && theirs.contains_key(key) => Some(METRIC),
                    _ => continue,
                };
                compare(inner, &expected[key], &found[key])
                    .map_err(|inner| within(format!(".{key}"))(inner))?;
            }
            Ok(())
        }
        (Value::Array(ours), Value::Array(theirs)) if ours.len() == theirs.len() => {
            let mut pairs = ours.iter().zip(theirs).enumerate();
            pairs.try_for_each(|(index, (ours, theirs))| {
                compare(place, ours, theirs).map_err(|inner| within(format!("[{index}]"))(inner))
            })
        }
        _ if expected == found || (place == Some("mean") && are_close(expected, found)) => Ok(()),
        _ => Err(Difference { path: String::new(), expected: shown(expected), found: shown(found) }),
    }
}

fn are_close(one: &Value, other: &Value) -> bool {
    one.as_f64().zip(other.as_f64()).is_some_and(|(one, other)| (one - other).abs() <= one.abs() * TOLERANCE)
}

fn shown(value: &Value) -> String {
    match value {
        Value::Array(items) => words::count(items.len(), "item"),
        _ => words::clip(&value.to_string(), 100).into_owned(),
    }
}
