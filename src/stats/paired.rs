//! Tells whether a candidate's values differ from a baseline's.

use super::interval::{self, Interval};
use super::looks::{self, ROUNDS_FOR_SAME};
use super::summary::{mean, middle, sorted};
use super::tails::Tails;

/// How one look's error rate is divided between the interval for the typical round and that for the total. Most
/// changes show in the first.
const TYPICAL_SHARE: f64 = 0.85;
const TOTAL_SHARE: f64 = 0.15;

/// Without pairs, batch means are compared: each side is cut into this many stretches. Neighbouring samples are
/// autocorrelated, so counting each of them would overstate the evidence.
const STRETCHES: usize = 10;

#[derive(Debug, Clone, Copy)]
pub struct TestParams {
    /// The relative change that matters.
    pub threshold: f64,
    /// This comparison's part of the run's error rate, over all looks.
    pub error_rate: f64,
    /// This look's share of that.
    pub share: f64,
    /// Whether there is no time for the rounds that rule out a change in only some samples.
    pub last: bool,
    /// One more deviation of this size is counted, while the rounds are too few for a sign test.
    pub prior: f64,
}

impl TestParams {
    fn prior_for(self, count: usize) -> f64 {
        if interval::sign_test_is_powerless(count, self.error_rate) { self.prior } else { 0.0 }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Higher,
    Lower,
    Same,
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    pub change: Change,
    /// Candidate over baseline. If `has_ratio` is false, this and the interval only tell the direction.
    pub ratio: f64,
    pub interval: Option<Interval>,
    pub has_ratio: bool,
    /// Whether the ratio is one of means, because the change lies in some samples only.
    pub uneven: bool,
}

/// Puts values on a scale where a relative change is a difference.
#[derive(Clone, Copy)]
enum Scale {
    Logarithmic,
    /// In units of this size, for a metric that reaches zero or below.
    Linear(f64),
}

impl Scale {
    fn of(baseline: &[f64], candidate: &[f64]) -> Self {
        if baseline.iter().chain(candidate).all(|&value| value > 0.0) {
            Self::Logarithmic
        } else {
            Self::linear(baseline, candidate)
        }
    }

    fn linear(baseline: &[f64], candidate: &[f64]) -> Self {
        Self::Linear(
            [mean(baseline).abs(), mean(candidate).abs()].into_iter().find(|&size| size > 0.0).unwrap_or(1.0),
        )
    }

    fn apply(self, value: f64) -> f64 {
        match self {
            Self::Logarithmic => value.ln(),
            Self::Linear(unit) => value / unit,
        }
    }

    fn changes(self, baseline: &[f64], candidate: &[f64]) -> Vec<f64> {
        baseline
            .iter()
            .zip(candidate)
            .map(|(&before, &after)| self.apply(after) - self.apply(before))
            .collect()
    }

    fn answer(self, estimate: f64, interval: Option<Interval>, threshold: f64) -> Estimate {
        let to_ratio =
            |change: f64| if matches!(self, Self::Logarithmic) { change.exp() } else { 1.0 + change };
        let ratio = to_ratio(interval.map_or(estimate, |(low, high)| estimate.clamp(low, high)));
        let interval =
            interval.map(|(low, high)| (to_ratio(low), to_ratio(high))).filter(|(_, high)| high.is_finite());
        let change = match interval {
            Some((low, _)) if low > 1.0 && ratio > 1.0 + threshold => Change::Higher,
            Some((_, high)) if high < 1.0 && ratio < 1.0 - threshold => Change::Lower,
            Some((low, high)) if low >= 1.0 - threshold && high <= 1.0 + threshold => Change::Same,
            _ => Change::Unknown,
        };
        Estimate { change, ratio, interval, has_ratio: true, uneven: false }
    }
}

fn has_ratio(baseline: &[f64], candidate: &[f64]) -> bool {
    mean(baseline) > 0.0 || baseline == candidate
}

/// Compares values that were taken side by side, one of each in a round. There must be at least one.
pub fn compare_paired(baseline: &[f64], candidate: &[f64], params: TestParams) -> Estimate {
    let TestParams { threshold, last, .. } = params;
    let alpha = params.error_rate * params.share;
    let prior = params.prior_for(baseline.len());

    let scale = Scale::of(baseline, candidate);
    let changes = sorted(&scale.changes(baseline, candidate));
    let typical = typical(&changes, scale, params, prior);

    let linear = Scale::linear(baseline, candidate);
    let differences = linear.changes(baseline, candidate);
    let total = linear.answer(
        mean(&differences),
        interval::of_mean(&differences, alpha * TOTAL_SHARE, prior),
        threshold,
    );

    let tails = Tails::of(&changes, middle(&changes), threshold);
    let means_differ = (total.ratio - 1.0).abs() > threshold && !tails.are_balanced();
    let trusted =
        if tails.are_ruled_out() { !(means_differ && tails.are_lopsided()) } else { last && !means_differ };
    let answer = match (typical.change, total.change) {
        (Change::Higher | Change::Lower, _) if !opposed(typical.change, total.change) => typical,
        (_, Change::Higher | Change::Lower) => Estimate {
            uneven: (typical.ratio - 1.0).abs() <= threshold || opposed(typical.change, total.change),
            ..total
        },
        // The typical round then bounds nothing, and the interval must hold the mean as well.
        (change, _) if (change == Change::Same && !trusted) || (means_differ && tails.are_lopsided()) => {
            let both = typical.interval.zip(total.interval);
            let interval = both.map(|(one, other)| (one.0.min(other.0).max(0.0), one.1.max(other.1)));
            Estimate { change: Change::Unknown, interval, ..typical }
        }
        _ => typical,
    };
    Estimate { has_ratio: has_ratio(baseline, candidate), ..answer }
}

fn opposed(one: Change, other: Change) -> bool {
    matches!((one, other), (Change::Higher, Change::Lower) | (Change::Lower, Change::Higher))
}

/// What the typical round says. `sorted` are the rounds' changes.
fn typical(sorted: &[f64], scale: Scale, params: TestParams, prior: f64) -> Estimate {
    let answer = |share: f64, of_centre: &dyn Fn(f64) -> Option<Interval>| {
        let interval = typical_interval(sorted, params.error_rate * share * TYPICAL_SHARE, of_centre);
        scale.answer(middle(sorted), interval, params.threshold)
    };
    let plain = answer(params.share, &|alpha| interval::of_mean(sorted, alpha, prior));
    if matches!(plain.change, Change::Higher | Change::Lower) {
        return plain;
    }
    if sorted.len() < ROUNDS_FOR_SAME {
        let early = (params.last && sorted.len() >= looks::MIN_DUETS_FOR_SAME).then(|| {
            answer(looks::SHARE_OF_EARLY_SAME.max(params.share), &|alpha| {
                interval::of_mean(sorted, alpha, prior)
            })
        });
        return early.filter(|early| early.change == Change::Same).unwrap_or(plain);
    }
    // Trimming raises no alarm: under noise on two levels, it can leave one level and no spread.
    let share = looks::share_for_same(sorted.len()).max(params.share);
    match (answer(share, &|alpha| interval::of_trimmed_mean(sorted, alpha)), plain.change) {
        (trimmed @ Estimate { change: Change::Same, .. }, _) => trimmed,
        (trimmed, Change::Same) => Estimate { change: Change::Unknown, ..trimmed },
        _ => plain,
    }
}

/// Noise that strikes both sides alike is symmetric, so its mean, trimmed or not, and its median are one.
/// Each of their intervals is the narrower under some noise, and where they overlap, both hold.
fn typical_interval(
    sorted: &[f64],
    alpha: f64,
    of_mean: &dyn Fn(f64) -> Option<Interval>,
) -> Option<Interval> {
    let Some(median) = interval::of_median(sorted, alpha / 2.0) else { return of_mean(alpha) };
    let overlap = of_mean(alpha / 2.0).map(|mean| (mean.0.max(median.0), mean.1.min(median.1)));
    // If the overlap misses the median, or points where only half of the rounds do, the changes are
    // skewed, and their mean is no typical one.
    let lower_middle = sorted[(sorted.len() - 1) / 2];
    let upper_middle = sorted[sorted.len() / 2];
    let is_typical = |&(low, high): &Interval| {
        (low..=high).contains(&middle(sorted))
            && (low <= 0.0 || lower_middle > 0.0)
            && (high >= 0.0 || upper_middle < 0.0)
    };
    Some(overlap.filter(is_typical).unwrap_or(median))
}

/// Compares values that were taken at different times. Each side must have at least one.
pub fn compare_unpaired(baseline: &[f64], candidate: &[f64], params: TestParams) -> Estimate {
    let scale = Scale::of(baseline, candidate);
    let stretches = |values: &[f64]| -> Vec<f64> {
        let count = values.len().min(STRETCHES);
        let stretch =
            |index: usize| &values[index * values.len() / count..(index + 1) * values.len() / count];
        (0..count).map(|index| scale.apply(mean(stretch(index)))).collect()
    };
    let before = stretches(baseline);
    let after = stretches(candidate);
    let prior = params.prior_for(before.len().min(after.len()));
    let interval = interval::of_difference(&before, &after, params.error_rate * params.share, prior);
    let answer = scale.answer(mean(&after) - mean(&before), interval, params.threshold);
    Estimate { has_ratio: has_ratio(baseline, candidate), ..answer }
}

/// The rounds in all that would probably decide an unknown answer, if the estimate stays put.
pub fn rounds_needed(answer: &Estimate, rounds: usize, threshold: f64) -> u64 {
    let change = (answer.ratio - 1.0).abs();
    let margin = if change > threshold { change } else { (threshold - change).max(threshold / 2.0) };
    // With very few rounds the interval says more about their number than about the noise.
    let by_width = match answer.interval {
        Some((low, high)) if rounds >= looks::FIRST => {
            // At these error rates, the normal quantile is about this part of Student's.
            let shrinking = 1.0 - 3.6 / rounds as f64;
            rounds as f64 * (shrinking * (high - low) / 2.0 / margin.max(1e-3)).powi(2)
        }
        _ => 0.0,
    };
    let least = if change > threshold { 2 * looks::FIRST } else { ROUNDS_FOR_SAME };
    (by_width as u64).max(least.max(rounds + rounds / 2) as u64)
}
