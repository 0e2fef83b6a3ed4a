//! The figures of a sample, by name: which there are, how they are read, and which can fail a gate.

pub mod formula;
pub mod namespaces;
pub mod shown;

use journal::{Benchmark, Better, COUNTERS, Figure, Sample};

use crate::words;

pub const WALL: &str = "wall_ns";
pub const CPU: &str = "cpu_ns";
pub const USER: &str = "user_ns";
pub const SYSTEM: &str = "system_ns";
pub const MEMORY: &str = "peak_memory_bytes";
pub const LARGEST_PROCESS: &str = "largest_process_bytes";
/// Those that runproof measures itself.
pub const MEASURED: [&str; 6] = [WALL, CPU, USER, SYSTEM, MEMORY, LARGEST_PROCESS];
/// Those of them that get a verdict and a history.
pub const BUILT_IN: [&str; 3] = [WALL, CPU, MEMORY];

/// The metrics that a workload reports itself, as its first sample has them.
pub fn reported(samples: &[Sample]) -> &[Figure] {
    samples.first().map_or(&[], |sample| &sample.metrics)
}

/// The name, unit and direction of some that runproof measures, and then of those that are reported.
pub fn with_reported<'a>(
    measured: &[&'a str],
    samples: &'a [Sample],
) -> impl Iterator<Item = (&'a str, &'a str, Better)> {
    let unit = |name| if [MEMORY, LARGEST_PROCESS].contains(&name) { "bytes" } else { "ns" };
    let reported =
        reported(samples).iter().map(|figure| (figure.name.as_str(), figure.unit.as_str(), figure.better));
    measured.iter().map(move |&name| (name, unit(name), Better::Lower)).chain(reported)
}

/// `position` is where a reported metric usually is among the sample's.
pub fn value(sample: &Sample, metric: &str, position: usize) -> Option<f64> {
    match metric {
        WALL => Some(sample.wall.as_f64()),
        CPU => Some(sample.usage.cpu().as_f64()),
        USER => Some(sample.usage.user.as_f64()),
        SYSTEM => Some(sample.usage.system.as_f64()),
        MEMORY => sample.tree_memory().map(|bytes| bytes.0 as f64),
        LARGEST_PROCESS => Some(sample.usage.largest_process.0 as f64),
        _ => sample.metric(metric, position),
    }
}

/// Reads one metric from any of these samples.
pub fn reader<'a>(samples: &[Sample], metric: &'a str) -> impl Fn(&[Sample]) -> Vec<f64> + use<'a> {
    let position = reported(samples).iter().position(|figure| figure.name == metric).unwrap_or(0);
    move |some| some.iter().filter_map(|sample| value(sample, metric, position)).collect()
}

pub fn values(samples: &[Sample], metric: &str) -> Vec<f64> {
    reader(samples, metric)(samples)
}

/// The names that a gate may take, given those that a suite declares.
pub fn gateable<'a>(declared: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let all: indexmap::IndexSet<&str> = BUILT_IN.into_iter().chain(declared).chain(COUNTERS).collect();
    all.into_iter().collect()
}

pub fn check_gates<'a>(wanted: &[String], declared: impl IntoIterator<Item = &'a str>) -> Result<(), String> {
    let known = gateable(declared);
    match wanted.iter().find(|name| !known.contains(&name.as_str())) {
        Some(unknown) => {
            Err(format!("--gate: there is no metric `{unknown}`; choose {}", words::list(known, "or")))
        }
        None => Ok(()),
    }
}

/// A harness runs for as long as it likes, so the figures of its process say nothing of the code.
pub fn is_meaningful(benchmark: &Benchmark, metric: &str) -> bool {
    benchmark.harness.is_none() || !BUILT_IN.contains(&metric)
}

/// Whether a metric prolongs a comparison, and can fail a gate.
pub fn gates(benchmark: &Benchmark, metric: &str) -> bool {
    let is_inner = !BUILT_IN.contains(&metric)
        && !COUNTERS.contains(&metric)
        && benchmark.metrics.iter().all(|own| own.name != metric);
    benchmark.gating.iter().any(|gating| gating == metric)
        || if benchmark.harness.is_some() { is_inner } else { metric == WALL }
}
