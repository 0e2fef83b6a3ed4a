//! Reads the results of microbenchmark tools. Each inner benchmark becomes one figure of the
//! sample, since iterations inside one process are not independent of each other.

mod common;
mod criterion;
mod divan;
mod go;
mod google;
mod jmh;
mod libtest;
mod pytest;
#[cfg(test)]
mod tests;
mod vitest;

use std::collections::HashSet;

pub use common::ParseError;
use common::Row;
use indexmap::IndexMap;
use journal::{Figure, MicrobenchTool};

use crate::stats::summary::median;

#[derive(Debug, Default)]
pub struct Results {
    pub figures: Vec<Figure>,
    /// The rows for which the tool has no figure, each with the reason.
    pub unavailable: Vec<(String, String)>,
}

/// Times are in nanoseconds, whatever unit the tool chose for this run. A row that cannot be read is an error.
pub fn read(kind: MicrobenchTool, text: &str) -> Result<Results, ParseError> {
    let text = text.trim_start_matches('\u{feff}');
    let rows = match kind {
        MicrobenchTool::GoogleBenchmark => google::read(text),
        MicrobenchTool::Jmh => jmh::read(text),
        MicrobenchTool::PytestBenchmark => pytest::read(text),
        MicrobenchTool::Go => go::read(text),
        MicrobenchTool::Criterion => criterion::read(text),
        MicrobenchTool::Libtest => libtest::read(text),
        MicrobenchTool::Divan => divan::read(text),
        MicrobenchTool::Vitest => vitest::read(text),
    }?;
    let mut by_name: IndexMap<&str, IndexMap<&str, Vec<&Row>>> = IndexMap::new();
    for row in &rows {
        by_name.entry(&row.name).or_default().entry(&row.origin).or_default().push(row);
    }
    let mut results = Results::default();
    let mut taken = HashSet::new();
    for namesakes in by_name.values() {
        let firsts: Vec<&Row> = namesakes.values().map(|repetitions| repetitions[0]).collect();
        for (name, repetitions) in distinct_names(&firsts).into_iter().zip(namesakes.values()) {
            if !taken.insert(name.clone()) {
                return Err(ParseError::Unreadable(format!("there are two of {name}")));
            }
            let Row { unit, better, .. } = repetitions[0];
            match repetitions.iter().map(|row| row.value.clone()).collect::<Result<Vec<f64>, _>>() {
                Ok(values) => results.figures.push(Figure {
                    is_undirected: better.is_none(),
                    ..Figure::new(name, unit, better.unwrap_or_default(), median(&values))
                }),
                Err(reason) => results.unavailable.push((name, reason)),
            }
        }
    }
    if results.figures.is_empty() { Err(ParseError::Empty) } else { Ok(results) }
}

/// Where only their order tells namesakes apart, the name has their number too. When one comes or goes, the
/// others then get new names, and are not compared with the wrong ones.
fn distinct_names(namesakes: &[&Row]) -> Vec<String> {
    let count = namesakes.len();
    let labels: HashSet<&String> = namesakes.iter().flat_map(|row| &row.label).collect();
    let name = |(position, row): (usize, &&Row)| match &row.label {
        _ if count == 1 => row.name.clone(),
        Some(label) if labels.len() == count => format!("{} {label}", row.name),
        _ => format!("{} ({position} of {count})", row.name),
    };
    (1..).zip(namesakes).map(name).collect()
}
