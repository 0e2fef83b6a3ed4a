//! Bounds a slowdown where the machine disturbs many samples of both sides.
//!
//! A neighbour only ever adds time, so the better half of the samples is far less noisy than a round's ratio. This
//! is a paired t test on ranks, with the worse half tied, inverted for the largest shift that it cannot reject.

use super::interval;
use super::summary::{middle, sorted};
use super::tails::Tails;

/// With fewer, the better half is too few.
const MIN_ROUNDS: usize = 15;
/// Of the search for the shift: a factor of 20, to within a ten-thousandth.
const MAX_SHIFT: f64 = 3.0;
const HALVINGS: usize = 15;

/// The most by which the candidate's values are higher. Both are logarithms, one of each in a round. `alpha` is the
/// chance that it is too low. `None` unless the noise strikes both sides alike: otherwise the worse half may hold
/// a real change.
pub fn upper(baseline: &[f64], candidate: &[f64], threshold: f64, alpha: f64) -> Option<f64> {
    let changes: Vec<f64> = baseline.iter().zip(candidate).map(|(before, after)| after - before).collect();
    if changes.len() < MIN_ROUNDS
        || !Tails::of(&changes, middle(&sorted(&changes)), threshold).are_common_noise()
    {
        return None;
    }
    let is_rejected = |shift: f64| {
        let shifted: Vec<f64> = candidate.iter().map(|value| value - shift).collect();
        let pooled = sorted(&[baseline, &shifted].concat());
        let rank = |value: f64| pooled.partition_point(|&other| other < value).min(baseline.len()) as f64;
        let leads: Vec<f64> =
            baseline.iter().zip(&shifted).map(|(&before, &after)| rank(after) - rank(before)).collect();
        interval::of_mean(&leads, 2.0 * alpha, 0.0).is_some_and(|(_, high)| high < 0.0)
    };
    let (mut low, mut high) = (0.0, MAX_SHIFT);
    for _ in 0..HALVINGS {
        let middle = f64::midpoint(low, high);
        if is_rejected(middle) { high = middle } else { low = middle }
    }
    (high < MAX_SHIFT).then_some(high)
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    use super::upper;

    /// Of 500 comparisons, the number that rule out 25%. Neighbours slow 40% of all samples down up to threefold.
    fn passes(slowdown: impl Fn(usize) -> f64) -> usize {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(5);
        let mut noise = || {
            rng.random_range(0.0..0.3) + if rng.random_bool(0.4) { rng.random_range(0.0..1.1) } else { 0.0 }
        };
        let mut passes = || {
            let (before, after): (Vec<f64>, Vec<f64>) =
                (0..50).map(|round| (noise(), noise() + slowdown(round).ln())).unzip();
            upper(&before, &after, 0.02, 0.005).is_some_and(|bound| bound < 1.25f64.ln())
        };
        (0..500).filter(|_| passes()).count()
    }

    #[test]
    fn no_change_is_bounded_on_a_busy_machine_and_a_slowdown_is_not() {
        assert!(passes(|_| 1.0) >= 450);
        assert!(passes(|_| 1.25) <= 5);
        assert!(passes(|round| if round % 2 == 0 { 3.0 } else { 1.0 }) <= 5);
    }
}
