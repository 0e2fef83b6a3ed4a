//! JMH's JSON.

use journal::{Better, Figure};
use serde_json::Value;

use super::common::{ParseError, document, nanoseconds, rows, time};

pub fn read(text: &str) -> Result<Vec<Figure>, ParseError> {
    let figure = |row: &Value| {
        let parameters: String = row["params"]
            .as_object()
            .into_iter()
            .flatten()
            .flat_map(|(name, value)| [" ", name, "=", value.as_str().unwrap_or_default()])
            .collect();
        let name = format!("{}{parameters} {}", row["benchmark"].as_str()?, row["mode"].as_str()?);
        let score = row["primaryMetric"]["score"].as_f64()?;
        match row["primaryMetric"]["scoreUnit"].as_str()?.split_once('/')? {
            ("ops", per) => Some(Figure {
                name,
                unit: "ops/s".into(),
                better: Better::Higher,
                value: score * 1e9 / nanoseconds(per)?,
            }),
            (unit, _) => time(&name, score, unit),
        }
    };
    Ok(rows(&document(text, "[")?).filter_map(figure).collect())
}
