//! pytest-benchmark's JSON.

use std::sync::LazyLock;

use regex::Regex;

use super::common::{ParseError, Row, documents, items, pattern, unreadable};

pub fn read(text: &str) -> Result<Vec<Row>, ParseError> {
    static START: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?m)^\{\s*"(?:machine_info|benchmarks)""#));
    let documents = documents(text, &START)?;
    let all = documents.iter().flat_map(|document| items(&document["benchmarks"])).enumerate();
    all.map(|(position, item)| {
        let read =
            || Row::time(item["fullname"].as_str()?, &position, item["stats"]["median"].as_f64()?, "s");
        read().ok_or_else(|| unreadable(item))
    })
    .collect()
}
