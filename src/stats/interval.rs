//! Two-sided intervals, each for one look. `alpha` is the chance that it misses.

use statrs::distribution::{Binomial, ContinuousCDF, DiscreteCDF, StudentsT};

use super::summary::{mean, middle, sorted, squared_deviations};

pub type Interval = (f64, f64);

/// A prior on the variance. Times often fall on two or three levels, so a few values can agree by chance and show
/// no spread. Until a sign test could confirm a verdict, one more deviation of this size is counted. 5% is the
/// noise of a busy machine, and still lets a twofold change be found in five rounds.
pub const PRIOR_DEVIATION: f64 = 0.05;
/// The same for duets, from which the machine's noise is gone.
pub const PRIOR_OF_DUETS: f64 = 0.005;

/// The variance of the mean of `values`.
fn variance_of_mean(values: &[f64], prior: f64) -> f64 {
    let count = values.len() as f64;
    (squared_deviations(values) + prior * prior) / (count - 1.0) / count
}

/// True if a sign test on `count` pairs cannot reach significance at `rate`. Its least two-sided p-value is
/// 2^(1 - count).
pub fn sign_test_is_powerless(count: usize, rate: f64) -> bool {
    (1.0 - count as f64).exp2() > rate
}

fn around(centre: f64, variance: f64, freedom: f64, alpha: f64) -> Option<Interval> {
    let margin = -StudentsT::new(0.0, 1.0, freedom).ok()?.inverse_cdf(alpha / 2.0) * variance.sqrt();
    margin.is_finite().then_some((centre - margin, centre + margin))
}

/// Student's t interval: narrow for well-behaved noise, and for few values.
pub fn of_mean(values: &[f64], alpha: f64, prior: f64) -> Option<Interval> {
    around(mean(values), variance_of_mean(values, prior), values.len() as f64 - 1.0, alpha)
}

/// The Tukey-McLaughlin interval for the 20% trimmed mean, which a few outliers do not widen.
pub fn of_trimmed_mean(sorted: &[f64], alpha: f64) -> Option<Interval> {
    let kept = &sorted[sorted.len() / 5..sorted.len() - sorted.len() / 5];
    let &low = kept.first()?;
    let &high = kept.last()?;
    let count = kept.len() as f64;
    let winsorized: Vec<f64> = sorted.iter().map(|value| value.max(low).min(high)).collect();
    around(mean(kept), squared_deviations(&winsorized) / (count - 1.0) / count, count - 1.0, alpha)
}

/// Welch's interval for the mean of `second` less that of `first`.
pub fn of_difference(first: &[f64], second: &[f64], alpha: f64, prior: f64) -> Option<Interval> {
    let part = |values: &[f64]| (variance_of_mean(values, prior).max(1e-60), values.len() as f64 - 1.0);
    let (a, a_freedom) = part(first);
    let (b, b_freedom) = part(second);
    let freedom = (a + b).powi(2) / (a * a / a_freedom + b * b / b_freedom);
    if a_freedom.min(b_freedom) < 1.0 {
        return None;
    }
    around(mean(second) - mean(first), a + b, freedom, alpha)
}

/// The sign test's interval for the median. It assumes nothing of the noise, and ignores outliers.
pub fn of_median(sorted: &[f64], alpha: f64) -> Option<Interval> {
    let binomial = Binomial::new(0.5, sorted.len() as u64).ok()?;
    let ranks: Vec<u64> = (0..sorted.len() as u64 / 2).collect();
    let outside = ranks.partition_point(|&rank| 2.0 * binomial.cdf(rank) <= alpha).checked_sub(1)?;
    Some((sorted[outside], sorted[sorted.len() - 1 - outside]))
}

/// Whether the median's 95% interval lies within `tolerance` of it, as a fraction.
pub fn median_is_known(values: &[f64], tolerance: f64) -> bool {
    let sorted = sorted(values);
    of_median(&sorted, 0.05).is_some_and(|(low, high)| {
        let median = middle(&sorted);
        (median - low).max(high - median) <= median * tolerance
    })
}
