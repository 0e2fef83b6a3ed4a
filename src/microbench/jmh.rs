//! JMH's JSON.

use std::sync::LazyLock;

use journal::Better;
use regex::Regex;
use serde_json::Value;

use super::common::{ParseError, Row, documents, items, unreadable};
use crate::metrics::units::nanoseconds;

/// JMH merges a benchmark's forks itself, so each row is one of its own.
pub fn read(text: &str) -> Result<Vec<Row>, ParseError> {
    static START: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?m)^\[\s*\{\s*""#).expect("the pattern is fixed"));
    let documents = documents(text, &START)?;
    let all = documents.iter().flat_map(items).enumerate();
    all.map(|(position, item)| row(position, item).ok_or_else(|| unreadable(item))).collect()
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
