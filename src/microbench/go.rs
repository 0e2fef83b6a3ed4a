//! The output of `go test -bench`.

use journal::{Better, Figure};

use super::common::time;

/// Lines such as `BenchmarkSort-8  1000  1234 ns/op  64 B/op`, under the `pkg:` that they belong to.
pub fn read(text: &str) -> Vec<Figure> {
    let mut figures = Vec::new();
    let mut package = "";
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
