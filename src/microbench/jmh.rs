//! JMH's JSON.

use std::sync::LazyLock;

use indexmap::IndexMap;
use journal::Better;
use regex::Regex;
use serde_json::Value;

use super::common::{ParseError, Row, documents, items, pattern, unreadable};
use crate::metrics::units::nanoseconds;

/// Bytes for each operation, from `-prof gc`.
const ALLOCATION: &str = "gc.alloc.rate.norm";
/// JMH's own few kilobytes are spread over the operations. So code that allocates nothing shows a fraction of a
/// byte, which can change severalfold by chance.
const MIN_ALLOCATION: f64 = 1.0;

/// JMH merges a benchmark's forks itself, so each row is one of its own.
pub fn read(text: &str) -> Result<Vec<Row>, ParseError> {
    static START: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?m)^\[\s*\{\s*""#));
    let documents = documents(text, &START)?;
    let mut rows = Vec::new();
    for (position, item) in documents.iter().flat_map(items).enumerate() {
        let primary = row(position, item).ok_or_else(|| unreadable(item))?;
        let secondary = secondary(&primary, &item["secondaryMetrics"]);
        rows.push(primary);
        rows.extend(secondary);
    }
    Ok(rows)
}

fn row(position: usize, item: &Value) -> Option<Row> {
    let parameters = item["params"].as_object().into_iter().flatten();
    let parameters: String =
        parameters.flat_map(|(name, value)| [" ", name, "=", value.as_str().unwrap_or_default()]).collect();
    let name = format!("{}{parameters} {}", item["benchmark"].as_str()?, item["mode"].as_str()?);
    let score = item["primaryMetric"]["score"].as_f64()?;
    let row = match item["primaryMetric"]["scoreUnit"].as_str()?.split_once('/')? {
        ("ops", per) => Row {
            unit: "ops/s".into(),
            better: Some(Better::Higher),
            value: Ok(score * 1e9 / nanoseconds(per)?),
            ..Row::time(&name, &position, score, per)?
        },
        (unit, _) => Row::time(&name, &position, score, unit)?,
    };
    Some(Row { label: item["threads"].as_u64().map(|threads| format!("threads={threads}")), ..row })
}

/// Only allocation can gate. A collector's totals rise when the code gets faster, a
/// user's counter may mean anything, and the tail of a short run is its few worst interruptions.
fn secondary(primary: &Row, metrics: &Value) -> Vec<Row> {
    // Before JMH 1.37, these names had a dot in front, and a percentile's had its method before that.
    let named = metrics.as_object().into_iter().flatten();
    let mut scores: IndexMap<String, (Option<f64>, &str)> = named
        .map(|(name, metric)| {
            let score = (metric["score"].as_f64(), metric["scoreUnit"].as_str().unwrap_or_default());
            (name.replace('·', " ").trim().to_owned(), score)
        })
        .collect();
    // It is left out when nothing at all was allocated.
    if scores.get("gc.alloc.rate").is_some_and(|(rate, _)| rate.is_some()) {
        scores.entry(ALLOCATION.into()).or_insert((Some(0.0), "B/op"));
    }
    let row = |(name, &(score, unit)): (&String, &(Option<f64>, &str))| {
        if name == ALLOCATION {
            primary.beside(name, unit, Some(Better::Lower), score.map(|bytes| bytes.max(MIN_ALLOCATION)))
        } else if let Some(size) = unit.strip_suffix("/op").and_then(nanoseconds) {
            primary.beside(name, "ns", None, score.map(|time| time * size))
        } else {
            primary.beside(name, unit, None, score)
        }
    };
    scores.iter().map(row).collect()
}
