//! Finds the benchmark that each of a suite's benchmarks is to be compared with.

use std::collections::HashMap;
use std::ops::Range;

use indexmap::IndexMap;
use journal::{Benchmark, BenchmarkId, Pair};

use super::assemble::Draft;
use super::diagnostic::Mistake;
use super::file::{Baseline, BenchmarkTable};

/// One `[[benchmark]]` table, and the positions of the benchmarks that it expanded into.
pub struct Expansion {
    pub table: BenchmarkTable,
    pub members: Range<usize>,
}

impl Expansion {
    pub fn name(&self) -> &str {
        self.table.name.as_ref().map_or("", |name| name.get_ref())
    }
}

fn values(benchmark: &Benchmark) -> IndexMap<&str, String> {
    benchmark.parameters.iter().map(|(name, value)| (name.as_str(), value.to_string())).collect()
}

pub fn pairs(expansions: &[Expansion], drafts: &[Draft]) -> Result<Vec<Pair>, Mistake> {
    let by_name: HashMap<_, _> = expansions.iter().rev().map(|one| (one.name(), one)).collect();
    let mut pairs = Vec::new();
    for expansion in expansions {
        let Some(declared) = &expansion.table.baseline else { continue };
        let mistake = |message: String| Mistake::at(declared.span(), message);
        let (source, fixed) = match declared.get_ref() {
            Baseline::Benchmark(name) => {
                let unknown = || {
                    let names: Vec<&str> = expansions.iter().map(Expansion::name).collect();
                    mistake(format!("there is no benchmark `{name}`")).suggest(name, &names)
                };
                (*by_name.get(name.as_str()).ok_or_else(unknown)?, IndexMap::new())
            }
            Baseline::Parameters(fixed) => (
                expansion,
                fixed.iter().map(|(name, value)| (name.as_str(), value.parameter().to_string())).collect(),
            ),
        };
        let axes: Vec<&str> = source.table.matrix.keys().map(|name| name.get_ref().as_str()).collect();
        if let Some(unknown) = fixed.keys().find(|name| !axes.contains(name)) {
            return Err(mistake(format!("the matrix has no parameter `{unknown}`")).suggest(unknown, &axes));
        }
        let by_values: HashMap<Vec<String>, usize> = source
            .members
            .clone()
            .map(|index| (values(&drafts[index].benchmark).into_values().collect(), index))
            .collect();
        for candidate in expansion.members.clone() {
            let own = values(&drafts[candidate].benchmark);
            let wanted: Option<Vec<String>> =
                axes.iter().map(|axis| fixed.get(axis).or(own.get(axis)).cloned()).collect();
            let baseline = wanted.and_then(|wanted| by_values.get(&wanted)).ok_or_else(|| {
                let help = "a baseline is matched by the values of its own parameters";
                mistake(format!("no baseline fits `{}`", drafts[candidate].benchmark.title)).help(help)
            })?;
            if *baseline != candidate {
                pairs.push(Pair { baseline: BenchmarkId(*baseline), candidate: BenchmarkId(candidate) });
            }
        }
    }
    Ok(pairs)
}
