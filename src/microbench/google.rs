//! Google Benchmark's JSON.

use journal::Figure;

use super::common::{ParseError, document, rows, time};

pub fn read(text: &str) -> Result<Vec<Figure>, ParseError> {
    let document = document(text, "{")?;
    if let Some(failed) = rows(&document["benchmarks"]).find(|row| row["error_occurred"] == true) {
        return Err(ParseError::Failed {
            benchmark: failed["name"].to_string(),
            message: failed["error_message"].to_string(),
        });
    }
    let measured =
        rows(&document["benchmarks"]).filter(|row| row["run_type"] != "aggregate" && row["skipped"] != true);
    Ok(measured
        .filter_map(|row| time(row["name"].as_str()?, row["real_time"].as_f64()?, row["time_unit"].as_str()?))
        .collect())
}
