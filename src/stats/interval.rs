//! Two-sided intervals, each for one look. `alpha` is the chance that it misses.

use statrs::distribution::{Binomial, ContinuousCDF, DiscreteCDF, StudentsT};

use super::summary::{mean, squared_deviations};

pub type Interval = (f64, f64);

/// A few values can agree by luck: times often fall on two or three levels. So until there are enough
/// of them for their signs alone to carry a claim, one more deviation of this size is counted.
const DOUBT: f64 = 0.05;

/// The variance of the mean of `values`.
fn variance_of_mean(values: &[f64], doubt: bool) -> f64 {
    let count = values.len() as f64;
    (squared_deviations(values) + if doubt { DOUBT * DOUBT } else { 0.0 }) / (count - 1.0) / count
}

/// Whether `count` fair coins fall alike too often for an error rate.
pub fn too_few(count: usize, rate: f64) -> bool {
    (1.0 - count as f64).exp2() > rate
}

fn around(centre: f64, variance: f64, freedom: f64, alpha: f64) -> Option<Interval> {
    let reach = -StudentsT::new(0.0, 1.0, freedom).ok()?.inverse_cdf(alpha / 2.0) * variance.sqrt();
    reach.is_finite().then_some((centre - reach, centre + reach))
}

/// Student's interval, which uses the magnitudes: narrow for well-behaved noise, and for few values.
pub fn of_mean(values: &[f64], alpha: f64, doubt: bool) -> Option<Interval> {
    around(mean(values), variance_of_mean(values, doubt), values.len() as f64 - 1.0, alpha)
}

/// The t interval for the mean of all but the outer fifths, which a few outliers do
/// not widen.
pub fn of_trimmed_mean(sorted: &[f64], alpha: f64) -> Option<Interval> {
    let kept = &sorted[sorted.len() / 5..sorted.len() - sorted.len() / 5];
    let (&low, &high, count) = (kept.first()?, kept.last()?, kept.len() as f64);
    let pulled_in: Vec<f64> = sorted.iter().map(|value| value.max(low).min(high)).collect();
    around(mean(kept), squared_deviations(&pulled_in) / (count - 1.0) / count, count - 1.0, alpha)
}

/// Welch's interval for the mean of `second` less that of `first`.
pub fn of_difference(first: &[f64], second: &[f64], alpha: f64, doubt: bool) -> Option<Interval> {
    let part = |values: &[f64]| (variance_of_mean(values, doubt).max(1e-60), values.len() as f64 - 1.0);
    let ((a, a_freedom), (b, b_freedom)) = (part(first), part(second));
    let freedom = (a + b).powi(2) / (a * a / a_freedom + b * b / b_freedom);
    around(mean(second) - mean(first), a + b, freedom, alpha).filter(|_| a_freedom.min(b_freedom) >= 1.0)
}

/// The interval from order statistics, which assumes nothing of the noise and ignores outliers.
pub fn of_median(sorted: &[f64], alpha: f64) -> Option<Interval> {
    let coins = Binomial::new(0.5, sorted.len() as u64).ok()?;
    let ranks: Vec<u64> = (0..sorted.len() as u64 / 2).collect();
    let outside = ranks.partition_point(|&rank| 2.0 * coins.cdf(rank) <= alpha).checked_sub(1)?;
    Some((sorted[outside], sorted[sorted.len() - 1 - outside]))
}
