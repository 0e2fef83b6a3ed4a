//! Google Benchmark's JSON.

use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;
use serde_json::Value;

use super::common::{ParseError, Row, documents, items, unreadable};

pub fn read(text: &str) -> Result<Vec<Row>, ParseError> {
    static START: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?m)^\{\s*"(?:context|benchmarks)""#).expect("the pattern is fixed"));
    let mut rows = Vec::new();
    for (program, document) in documents(text, &START)?.iter().enumerate() {
        let mut benchmarks: IndexMap<(&str, String), Vec<&Value>> = IndexMap::new();
        // A fit of complexity is derived from the other rows.
        for item in
            items(&document["benchmarks"]).filter(|item| item.get("big_o").or(item.get("rms")).is_none())
        {
            let name = item["run_name"].as_str().or(item["name"].as_str()).ok_or_else(|| unreadable(item))?;
            let origin = format!("{program} {} {}", item["family_index"], item["per_family_instance_index"]);
            benchmarks.entry((name, origin)).or_default().push(item);
        }
        for ((name, origin), all) in &benchmarks {
            for item in figures_among(all) {
                rows.push(row(name, origin, item)?);
            }
        }
    }
    Ok(rows)
}

/// The repetitions or, if only aggregates are reported, their median or else their mean.
fn figures_among<'a>(all: &[&'a Value]) -> Vec<&'a Value> {
    let repetitions: Vec<&Value> =
        all.iter().copied().filter(|item| item["run_type"] != "aggregate").collect();
    let aggregate = |name: &str| all.iter().copied().find(|item| item["aggregate_name"] == name);
    if repetitions.is_empty() {
        vec![aggregate("median").or(aggregate("mean")).unwrap_or(&Value::Null)]
    } else {
        repetitions
    }
}

fn row(name: &str, origin: &str, item: &Value) -> Result<Row, ParseError> {
    if item["error_occurred"] == true {
        return Err(ParseError::Failed {
            benchmark: name.into(),
            message: item["error_message"].to_string(),
        });
    }
    let time = |value, unit| Row::time(name, &origin, value, unit);
    let read = || match item["skipped"].as_bool() {
        Some(true) => {
            Some(Row { value: Err(format!("it was skipped: {}", item["skip_message"])), ..time(0.0, "ns")? })
        }
        _ => time(item["real_time"].as_f64()?, item["time_unit"].as_str()?),
    };
    read().ok_or_else(|| ParseError::Unreadable(format!("{name} has no finite time")))
}
