//! Reads the results of microbenchmark harnesses. Each inner benchmark becomes one figure of the
//! sample, since iterations inside one process are not independent of each other.

use std::sync::LazyLock;

use indexmap::IndexMap;
use journal::{Better, Figure, HarnessKind};
use regex::Regex;
use serde_json::Value;

use crate::stats::summary::median;

/// Times are in nanoseconds, whatever unit the harness chose for this run.
pub fn read(kind: HarnessKind, text: &str) -> Result<Vec<Figure>, String> {
    let all = match kind {
        HarnessKind::GoogleBenchmark => google(&document(text, "{")?)?,
        HarnessKind::Jmh => jmh(&document(text, "[")?),
        HarnessKind::PytestBenchmark => pytest(&document(text, "{")?),
        HarnessKind::Go => go(text),
        HarnessKind::Criterion => criterion(text),
    };
    // A harness that was told to repeat itself has several rows for one benchmark.
    let mut rows: IndexMap<String, (Figure, Vec<f64>)> = IndexMap::new();
    for figure in all.into_iter().filter(|figure| figure.value.is_finite()) {
        rows.entry(figure.name.clone()).or_insert_with(|| (figure.clone(), Vec::new())).1.push(figure.value);
    }
    let figures: Vec<Figure> =
        rows.into_values().map(|(figure, values)| Figure { value: median(&values), ..figure }).collect();
    if figures.is_empty() { Err("it holds no benchmark".into()) } else { Ok(figures) }
}

/// The JSON that starts at the beginning of a line, among whatever else was printed.
fn document(text: &str, opening: &str) -> Result<Value, String> {
    let text = text.trim_start_matches('\u{feff}');
    let starts = text
        .match_indices(opening)
        .map(|(at, _)| at)
        .filter(|&at| at == 0 || text[..at].ends_with('\n'))
        .take(100);
    let mut parsed =
        starts.filter_map(|at| serde_json::Deserializer::from_str(&text[at..]).into_iter().next()?.ok());
    parsed
        .next()
        .ok_or_else(|| "it holds no JSON; ask the harness for JSON, or name its file in `results`".into())
}

fn nanoseconds(unit: &str) -> Option<f64> {
    [("ps", 1e-3), ("ns", 1.0), ("us", 1e3), ("µs", 1e3), ("ms", 1e6), ("s", 1e9), ("min", 6e10)]
        .into_iter()
        .find(|(name, _)| *name == unit)
        .map(|(_, size)| size)
}

fn time(name: &str, value: f64, unit: &str) -> Option<Figure> {
    Some(Figure {
        name: name.into(),
        unit: "ns".into(),
        better: Better::Lower,
        value: value * nanoseconds(unit)?,
    })
}

fn rows(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn google(document: &Value) -> Result<Vec<Figure>, String> {
    if let Some(failed) = rows(&document["benchmarks"]).find(|row| row["error_occurred"] == true) {
        return Err(format!("{} reported an error: {}", failed["name"], failed["error_message"]));
    }
    let measured =
        rows(&document["benchmarks"]).filter(|row| row["run_type"] != "aggregate" && row["skipped"] != true);
    Ok(measured
        .filter_map(|row| time(row["name"].as_str()?, row["real_time"].as_f64()?, row["time_unit"].as_str()?))
        .collect())
}

fn jmh(document: &Value) -> Vec<Figure> {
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
    rows(document).filter_map(figure).collect()
}

fn pytest(document: &Value) -> Vec<Figure> {
    rows(&document["benchmarks"])
        .filter_map(|row| time(row["fullname"].as_str()?, row["stats"]["median"].as_f64()?, "s"))
        .collect()
}

/// Lines such as `BenchmarkSort-8  1000  1234 ns/op  64 B/op`, under the `pkg:` that they belong to.
fn go(text: &str) -> Vec<Figure> {
    let (mut figures, mut package) = (Vec::new(), "");
    for line in text.lines() {
        package = line.strip_prefix("pkg: ").unwrap_or(package);
        let words: Vec<&str> = line.split_whitespace().collect();
        let [name, iterations, pairs @ ..] = words.as_slice() else { continue };
        if !name.starts_with("Benchmark") || iterations.parse::<u64>().is_err() {
            continue;
        }
        let name = if package.is_empty() { (*name).to_owned() } else { format!("{package}.{name}") };
        for (value, unit) in
            pairs.chunks_exact(2).filter_map(|pair| Some((pair[0].parse::<f64>().ok()?, pair[1])))
        {
            let better = if unit.ends_with("/s") { Better::Higher } else { Better::Lower };
            figures.extend(if unit == "ns/op" {
                time(&name, value, "ns")
            } else {
                Some(Figure { name: format!("{name} {unit}"), unit: unit.into(), better, value })
            });
        }
    }
    figures
}

/// The middle of each `time: [low estimate high]`. A long name stands on the line before.
fn criterion(text: &str) -> Vec<Figure> {
    static ESTIMATE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^(\S.*?)\s+time: +\[[\d.]+ \S+ ([\d.]+) (\S+) [\d.]+ \S+\]")
            .expect("the pattern is fixed")
    });
    ESTIMATE
        .captures_iter(text)
        .filter_map(|found| time(&found[1], found[2].parse().ok()?, &found[3]))
        .collect()
}
