//! Patterns in a series of times that a summary would hide.

use super::interval;
use super::summary::{median, middle, sorted};

const MIN_DRIFT: f64 = 0.05;
const MIN_SLOW_START: f64 = 1.2;

/// How many values at the start stand well above the rest, if some do and the rest hardly ever.
pub fn slow_start(values: &[f64]) -> Option<usize> {
    let typical = values.get(2).map(|_| median(values))?;
    let scatter = median(&values.iter().map(|value| (value - typical).abs()).collect::<Vec<_>>());
    let is_slow = |value: &&f64| **value > (typical * MIN_SLOW_START).max(typical + 8.0 * scatter);
    let leading = values.iter().take_while(is_slow).count();
    (leading > 0 && values[leading..].iter().filter(is_slow).count() * 10 <= values.len()).then_some(leading)
}

/// The last third's median over the first third's, if the two clearly differ.
pub fn drift(values: &[f64]) -> Option<f64> {
    let values = &values[slow_start(values).unwrap_or(0)..];
    let third = Some(values.len() / 3).filter(|&third| third >= 3)?;
    let [early, late] = [&values[..third], &values[values.len() - third..]].map(sorted);
    // The middle halves must not overlap; with few values, nothing may.
    let spread = |part: &[f64]| match interval::of_median(part, 0.01) {
        Some((low, high)) => (low.min(part[third / 4]), high.max(part[third - 1 - third / 4])),
        None => (part[0], part[third - 1]),
    };
    let (early_low, early_high) = spread(&early);
    let (late_low, late_high) = spread(&late);
    let ratio = middle(&late) / middle(&early);
    ((early_high < late_low || late_high < early_low) && (ratio - 1.0).abs() > MIN_DRIFT).then_some(ratio)
}
