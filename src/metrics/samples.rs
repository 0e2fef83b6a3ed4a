//! Reads metrics from a benchmark's samples.

use journal::{Better, Figure, Sample};

use super::id::MetricId;

/// One metric of one benchmark.
#[derive(Clone, Copy)]
pub struct Column<'a> {
    pub id: MetricId<'a>,
    pub unit: &'a str,
    pub better: Better,
    /// Whether it is unknown which direction is better.
    pub is_undirected: bool,
    /// Where a reported metric is in the first sample, and so usually in all. A search for each of thousands of
    /// inner benchmarks would take quadratic time.
    position: usize,
}

impl Column<'_> {
    /// Whether each of these samples that has the metric has it in this column's unit.
    pub fn has_one_unit_in(&self, samples: &[Sample]) -> bool {
        let MetricId::Reported(name) = self.id else { return true };
        samples
            .iter()
            .filter_map(|sample| sample.figure(name, self.position))
            .all(|figure| figure.unit == self.unit)
    }

    pub fn values(&self, samples: &[Sample]) -> Vec<f64> {
        samples.iter().filter_map(|sample| self.id.value(sample, self.position)).collect()
    }
}

/// The metrics that a workload reports itself, as its first sample has them.
pub fn reported(samples: &[Sample]) -> &[Figure] {
    samples.first().map_or(&[], |sample| &sample.metrics)
}

/// Some metrics that runproof measures, and then those that are reported.
pub fn columns<'a>(measured: &[MetricId<'a>], samples: &'a [Sample]) -> impl Iterator<Item = Column<'a>> {
    let unit = |id: MetricId| if id.is_time() { "ns" } else { "bytes" };
    let measured = measured.iter().map(move |&id| Column {
        id,
        unit: unit(id),
        better: Better::Lower,
        is_undirected: false,
        position: 0,
    });
    let reported = reported(samples).iter().enumerate().map(|(position, figure)| Column {
        id: MetricId::of(&figure.name),
        unit: &figure.unit,
        better: figure.better,
        is_undirected: figure.is_undirected,
        position,
    });
    measured.chain(reported)
}

pub fn values(samples: &[Sample], metric: MetricId) -> Vec<f64> {
    let column = columns(&MetricId::MEASURED, samples).find(|column| column.id == metric);
    column.map(|column| column.values(samples)).unwrap_or_default()
}
