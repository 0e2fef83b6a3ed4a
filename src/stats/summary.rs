//! Describes one set of values.

use crate::public_names::{self, public_names};
use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Summary {
    pub n: usize,
    pub median: f64,
    pub mean: f64,
    /// Of the population.
    pub stddev: f64,
    /// The standard deviation over the mean; `None` if values vary around a mean of zero.
    pub cv: Option<f64>,
    pub min: f64,
    pub max: f64,
    /// `None` for a single value, or without a `cv`.
    #[serde(with = "public_names::optional")]
    pub stability: Option<Stability>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stability {
    Stable,
    Moderate,
    HighVariance,
}

public_names! {
    Stability { Stable = "stable", Moderate = "moderate", HighVariance = "high_variance" }
}

impl Stability {
    pub fn of(cv: f64) -> Self {
        match cv {
            ..0.05 => Self::Stable,
            ..=0.3 => Self::Moderate,
            _ => Self::HighVariance,
        }
    }
}

impl Summary {
    /// The one that people are shown, as by hyperfine. A single value has none.
    pub fn sample_stddev(&self) -> Option<f64> {
        (self.n > 1).then(|| self.stddev * (self.n as f64 / (self.n - 1) as f64).sqrt())
    }

    pub fn of(values: &[f64]) -> Option<Self> {
        let min = values.iter().copied().reduce(f64::min)?;
        let max = values.iter().copied().reduce(f64::max)?;
        let mean = mean(values);
        let stddev = (squared_deviations(values) / values.len() as f64).sqrt();
        let cv = (mean != 0.0).then(|| stddev / mean.abs()).or((stddev == 0.0).then_some(0.0));
        Some(Self {
            n: values.len(),
            median: median(values),
            mean,
            stddev,
            cv,
            min,
            max,
            stability: if values.len() > 1 { cv.map(Stability::of) } else { None },
        })
    }
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

pub fn squared_deviations(values: &[f64]) -> f64 {
    let mean = mean(values);
    values.iter().map(|value| (value - mean).powi(2)).sum()
}

pub fn sorted(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted
}

/// The median of values that are sorted and not empty.
pub fn middle(sorted: &[f64]) -> f64 {
    f64::midpoint(sorted[(sorted.len() - 1) / 2], sorted[sorted.len() / 2])
}

/// By selection, in linear time. There must be a value.
pub fn median(values: &[f64]) -> f64 {
    let count = values.len();
    let mut values = values.to_vec();
    let (below, &mut upper, _) = values.select_nth_unstable_by(count / 2, f64::total_cmp);
    if count % 2 == 1 { upper } else { f64::midpoint(below.iter().copied().fold(f64::MIN, f64::max), upper) }
}

/// How many values fall in each of `bins` equal parts of a range. Those outside count at its ends.
pub fn histogram(values: &[f64], (low, high): (f64, f64), bins: usize) -> Vec<usize> {
    let mut counts = vec![0; bins];
    for value in values {
        let position = if high > low { (value - low) / (high - low) } else { 0.5 };
        counts[((position * bins as f64) as usize).min(bins - 1)] += 1;
    }
    counts
}
