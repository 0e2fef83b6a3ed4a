//! Google Benchmark's JSON.

use std::sync::LazyLock;

use indexmap::IndexMap;
use journal::Better;
use regex::Regex;
use serde_json::Value;

use super::common::{ParseError, Row, documents, items, pattern, unreadable};

/// The numbers of a row that are not counters.
const OWN_FIELDS: [&str; 8] = [
    "family_index",
    "per_family_instance_index",
    "repetitions",
    "repetition_index",
    "threads",
    "iterations",
    "real_time",
    "cpu_time",
];
/// A memory manager watches at most this many iterations.
const MEMORY_ITERATIONS: f64 = 16.0;
/// Fewer iterations than this would often divide a counter by chance.
const TELLING_ITERATIONS: f64 = 50.0;

pub fn read(text: &str) -> Result<Vec<Row>, ParseError> {
    static START: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?m)^\{\s*"(?:context|benchmarks)""#));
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
                let time = row(name, origin, item)?;
                let counters = if time.value.is_ok() { counters(&time, item) } else { Vec::new() };
                rows.push(time);
                rows.extend(counters);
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
    if item["skipped"] == true {
        return Ok(Row::without_figure(name, &origin, format!("it was skipped: {}", item["skip_message"])));
    }
    let read = || Row::time(name, &origin, item["real_time"].as_f64()?, item["time_unit"].as_str()?);
    read().ok_or_else(|| ParseError::Unreadable(format!("{name} has no finite time")))
}

fn counters(time: &Row, item: &Value) -> Vec<Row> {
    let fields = item.as_object().into_iter().flatten();
    let numbers = fields.filter(|(name, value)| {
        (value.is_number() || value.is_null()) && !OWN_FIELDS.contains(&name.as_str())
    });
    let counter = |(name, value): (&String, &Value)| {
        let better = direction(&words_of(name));
        let is_cost = better == Some(Better::Lower);
        let value = value
            .as_f64()
            .map(|value| if is_cost { value / iterations_in(name, value, item) } else { value });
        time.beside(name, name, better, value)
    };
    numbers.map(counter).collect()
}

/// `BytesAllocated/op` becomes `bytes allocated per op`.
fn words_of(name: &str) -> String {
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[KMG]iB|[A-Z]?[a-z]+|[A-Z]+|\d+|/"));
    let words = WORD.find_iter(name).map(|word| word.as_str().to_lowercase().replace('/', "per"));
    words.collect::<Vec<_>>().join(" ")
}

/// The JSON does not say what kind a counter is, so only its name can. A name with any other word, as in
/// `memory_bandwidth`, may mean anything.
fn direction(words: &str) -> Option<Better> {
    static MEMORY: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\b(?:m?alloc(?:s|ated|ations?)?|mem|memory|heap|rss|bytes used)\b"));
    static AMOUNT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^(?:\s|\b(?:bytes?|[kmg]i?b|size|count|calls|n|num|total|avg|peak|max|used|usage|per|op|item|iter|iteration)\b)*$",
        )
    });
    static RATE: LazyLock<Regex> = LazyLock::new(|| pattern(r" per (?:s|sec|second)$"));
    static UNWANTED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"alloc|error|fail|fault|miss|drop|retr[iy]"));
    if RATE.is_match(words) {
        (!UNWANTED.is_match(words)).then_some(Better::Higher)
    } else {
        (MEMORY.is_match(words) && AMOUNT.is_match(&MEMORY.replace_all(words, ""))).then_some(Better::Lower)
    }
}

/// How many iterations a cost is the sum of. Faster code gets more iterations, so a sum would rise as it improves.
fn iterations_in(name: &str, value: f64, item: &Value) -> f64 {
    static IS_NO_SUM: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(?:per|avg|peak|max)\b"));
    let iterations = item["iterations"].as_f64().unwrap_or(1.0).max(1.0);
    let is_fixed = item["name"].as_str().is_some_and(|name| name.contains("/iterations:"));
    if name == "total_allocated_bytes" && item.get("allocs_per_iter").is_some() {
        iterations.min(MEMORY_ITERATIONS)
    } else if iterations >= TELLING_ITERATIONS
        && value % iterations == 0.0
        && !is_fixed
        && !IS_NO_SUM.is_match(&words_of(name))
    {
        iterations
    } else {
        1.0
    }
}
