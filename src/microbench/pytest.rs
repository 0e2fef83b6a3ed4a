//! pytest-benchmark's JSON.

use journal::Figure;

use super::common::{ParseError, document, rows, time};

pub fn read(text: &str) -> Result<Vec<Figure>, ParseError> {
    Ok(rows(&document(text, "{")?["benchmarks"])
        .filter_map(|row| time(row["fullname"].as_str()?, row["stats"]["median"].as_f64()?, "s"))
        .collect())
}
