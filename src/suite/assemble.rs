//! Puts benchmarks and their pairs together into a plan.

use indexmap::IndexMap;
use journal::{Benchmark, BenchmarkId, Group, Layout, Pair, Purpose};

use super::shell::{Shell, ShellError};
use super::tuning::{Order, Tuning};
use crate::analysis::gate::{self, UnknownGate};
use crate::engine::schedule::grouping;
use crate::metrics::OF_SERVICE;

#[derive(Debug, thiserror::Error)]
pub enum AssemblyError {
    #[error(transparent)]
    Gate(#[from] UnknownGate),
    #[error(transparent)]
    Shell(#[from] ShellError),
}

/// A benchmark whose shell still depends on those that it is compared with.
#[derive(Debug, Clone)]
pub struct Draft {
    pub benchmark: Benchmark,
    pub shell: Shell,
    pub is_worker: bool,
}

/// The flags must have been applied to the drafts.
pub fn assemble(
    drafts: Vec<Draft>,
    pairs: &[Pair],
    tuning: &Tuning,
) -> Result<(Vec<Benchmark>, Vec<Group>), AssemblyError> {
    let (mut benchmarks, shells): (Vec<Benchmark>, Vec<Shell>) =
        drafts.into_iter().map(|draft| (draft.benchmark, draft.shell)).unzip();
    // A worker or a microbenchmark tool names its metrics only when it has run.
    if benchmarks.iter().all(|benchmark| benchmark.worker.is_none() && benchmark.microbench.is_none()) {
        let declared = benchmarks.iter().flat_map(|benchmark| &benchmark.metrics);
        let of_services = benchmarks.iter().flat_map(|benchmark| &benchmark.service).flat_map(|_| OF_SERVICE);
        gate::check_names(&tuning.gate, declared.map(|metric| metric.name.as_str()).chain(of_services))?;
    }
    let groups = group(&benchmarks, pairs, tuning);
    for group in &groups {
        // A shell's start-up must weigh on all sides of a comparison, or on none.
        if group.members.iter().any(|&id| benchmarks[id].command.shell.is_some()) {
            for &id in &group.members {
                benchmarks[id].command = shells[id.0].command(benchmarks[id].command.text.clone(), true)?;
            }
        }
    }
    Ok((benchmarks, groups))
}

/// Benchmarks that are linked by comparisons form a group. Any other is a group of its own.
pub fn group(benchmarks: &[Benchmark], pairs: &[Pair], tuning: &Tuning) -> Vec<Group> {
    let mut links: Vec<usize> = (0..benchmarks.len()).collect();
    let root = |links: &[usize], id: BenchmarkId| {
        std::iter::successors(Some(id.0), |&at| (links[at] != at).then(|| links[at])).last().unwrap_or(id.0)
    };
    for pair in pairs {
        let one = root(&links, pair.baseline);
        let other = root(&links, pair.candidate);
        links[one.max(other)] = one.min(other);
    }
    let mut groups: IndexMap<usize, Group> = IndexMap::new();
    for id in (0..benchmarks.len()).map(BenchmarkId) {
        let empty = || Group {
            purpose: Purpose::Measure,
            members: Vec::new(),
            pairs: Vec::new(),
            layout: Layout::Rounds,
            threshold: tuning.threshold(),
        };
        groups.entry(root(&links, id)).or_insert_with(empty).members.push(id);
    }
    pairs.iter().for_each(|&pair| groups[&root(&links, pair.baseline)].pairs.push(pair));
    for group in groups.values_mut().filter(|group| group.members.len() > 1) {
        group.layout = match tuning.order {
            Some(Order::Sequential) => Layout::Sequential,
            _ => grouping::closest_layout(group.members.iter().map(|id| &benchmarks[id.0])),
        };
    }
    groups.into_values().collect()
}
