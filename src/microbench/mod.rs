//! Reads the results of microbenchmark tools. Each inner benchmark becomes one figure of the
//! sample, since iterations inside one process are not independent of each other.

mod common;
mod criterion;
mod go;
mod google;
mod jmh;
mod pytest;

pub use common::ParseError;
use indexmap::IndexMap;
use journal::{Figure, MicrobenchTool};

use crate::stats::summary::median;

/// Times are in nanoseconds, whatever unit the tool chose for this run.
pub fn read(kind: MicrobenchTool, text: &str) -> Result<Vec<Figure>, ParseError> {
    let all = match kind {
        MicrobenchTool::GoogleBenchmark => google::read(text)?,
        MicrobenchTool::Jmh => jmh::read(text)?,
        MicrobenchTool::PytestBenchmark => pytest::read(text)?,
        MicrobenchTool::Go => go::read(text),
        MicrobenchTool::Criterion => criterion::read(text),
    };
    // A tool that was told to repeat itself has several rows for one benchmark.
    let mut rows: IndexMap<String, (Figure, Vec<f64>)> = IndexMap::new();
    for figure in all.into_iter().filter(|figure| figure.value.is_finite()) {
        rows.entry(figure.name.clone()).or_insert_with(|| (figure.clone(), Vec::new())).1.push(figure.value);
    }
    let figures: Vec<Figure> =
        rows.into_values().map(|(figure, values)| Figure { value: median(&values), ..figure }).collect();
    if figures.is_empty() { Err(ParseError::Empty) } else { Ok(figures) }
}
