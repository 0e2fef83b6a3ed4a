//! Finds the lasting steps in a series, in spite of spikes, of noise on two levels, and of autocorrelation from one
//! point to the next.

use std::ops::Range;

use statrs::distribution::{Binomial, ContinuousCDF, DiscreteCDF, StudentsT};

use super::drift;
use super::summary::{mean, median};

/// The fewest points on each side of a step. Fewer are a spike, or a suspect to measure again.
const SHORTEST: usize = 3;
/// The chance that a flat series shows a step.
const ERROR_RATE: f64 = 0.004;
/// Steps below this, as a log ratio, are not worth telling however sure they are.
const SMALLEST: f64 = 0.01;
/// In standard deviations: what makes a spike, and what makes a cut worth testing.
const SPIKE: f64 = 3.5;
const CANDIDATE: f64 = 4.0;
/// Noise has two levels if, within this many points of a stretch, there are this many jumps, and one in so many points.
const NEIGHBOURHOOD: usize = 60;
const MIN_JUMPS: usize = 2;
const MAX_JUMP_DISTANCE: usize = 40;

#[derive(Debug, Default)]
pub struct Changes {
    pub steps: Vec<Step>,
    pub drifts: Vec<Drift>,
}

/// A steady change, from the last point of one level to the first of another.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Drift {
    pub start: usize,
    pub end: usize,
    pub before: f64,
    pub after: f64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Step {
    /// The first point after the change.
    pub index: usize,
    /// The medians of the stretches on each side.
    pub before: f64,
    pub after: f64,
    /// One less the chance of so clear a step anywhere in a flat series of this length.
    pub confidence: f64,
}

/// Puts values on a scale where a relative change is a difference.
pub fn relative(values: &[f64]) -> Vec<f64> {
    let unit = linear_unit(values);
    values.iter().map(|value| unit.map_or_else(|| value.ln(), |unit| value / unit)).collect()
}

fn unscale(values: &[f64]) -> impl Fn(f64) -> f64 {
    let unit = linear_unit(values);
    move |scaled| unit.map_or_else(|| scaled.exp(), |unit| scaled * unit)
}

/// `None` if the values have logarithms.
fn linear_unit(values: &[f64]) -> Option<f64> {
    let largest = || values.iter().map(|value| value.abs()).fold(f64::MIN_POSITIVE, f64::max);
    values.iter().any(|&value| value <= 0.0).then(largest)
}

/// The standard deviation of the noise, from neighbours' differences, which steps hardly touch.
pub fn noise(values: &[f64]) -> f64 {
    let gaps: Vec<f64> = values.windows(2).map(|pair| (pair[1] - pair[0]).abs()).collect();
    if gaps.is_empty() { 0.0 } else { median(&gaps) / 0.9539 }
}

pub fn changes(values: &[f64]) -> Changes {
    if values.len() < 2 * SHORTEST {
        return Changes::default();
    }
    let scaled = relative(values);
    let scatter = noise(&scaled).max(SMALLEST / 10.0);
    let series = Series::of(without_spikes(&scaled, scatter));
    let mut cuts = vec![0, values.len()];
    series.propose(0..values.len(), scatter, &mut cuts);
    cuts.sort_unstable();
    let chances = loop {
        series.refine(&mut cuts);
        let mut chances = series.chances(&cuts);
        for (chance, around) in chances.iter_mut().zip(cuts.windows(3)) {
            *chance = chance.max(chance_as_spikes(&scaled, &series.values, around) * values.len() as f64);
        }
        let weakest = (0..chances.len()).max_by(|&one, &other| chances[one].total_cmp(&chances[other]));
        match weakest.filter(|&weakest| chances[weakest] > ERROR_RATE) {
            Some(weakest) => cuts.remove(weakest + 1),
            None => break chances,
        };
    };
    let ramps = drift::ramps(&series.values, &cuts, scatter);
    let step = |(around, chance): (&[usize], f64)| {
        // A drift beside a step is no part of either level.
        let start =
            ramps.iter().map(|ramp| ramp.end).filter(|&end| end < around[1]).fold(around[0], usize::max);
        let end = ramps
            .iter()
            .map(|ramp| ramp.start + 1)
            .filter(|&end| end > around[1])
            .fold(around[2], usize::min);
        Step {
            index: around[1],
            before: median(&values[start..around[1]]),
            after: median(&values[around[1]..end]),
            confidence: 1.0 - chance,
        }
    };
    let is_step =
        |(around, _): &(&[usize], f64)| ramps.iter().all(|ramp| !ramp.replaces.contains(&around[1]));
    let unscaled = unscale(values);
    let drift = |ramp: &drift::Ramp| Drift {
        start: ramp.start,
        end: ramp.end,
        before: unscaled(ramp.before),
        after: unscaled(ramp.after),
    };
    Changes {
        steps: cuts.windows(3).zip(chances).filter(is_step).map(step).collect(),
        drifts: ramps.iter().map(drift).collect(),
    }
}

/// Where points often jump to another level and back, a few such jumps in a row look like a step. This is the chance
/// that the shorter stretch has so many points on its side, if they fall there as often as those around them do.
fn chance_as_spikes(values: &[f64], smooth: &[f64], around: &[usize]) -> f64 {
    let mut stretches = [around[0]..around[1], around[1]..around[2]];
    stretches.sort_by_key(Range::len);
    let [short, long] = stretches;
    let [own, other] = [&short, &long].map(|stretch| median(&smooth[stretch.clone()]));
    let is_on_its_side = |value: f64| (value - own).abs() < (value - other).abs();
    let near = short.start.saturating_sub(NEIGHBOURHOOD)..values.len().min(short.end + NEIGHBOURHOOD);
    let is_jump = |&index: &usize| is_on_its_side(values[index]) != is_on_its_side(smooth[index]);
    if (own - other).abs() < SMALLEST / 2.0 {
        return 1.0;
    }
    if near.clone().filter(is_jump).count() < MIN_JUMPS.max(near.len() / MAX_JUMP_DISTANCE) {
        return 0.0;
    }
    let count = |range: &Range<usize>| {
        values[range.clone()].iter().filter(|&&value| is_on_its_side(value)).count() as u64
    };
    let binomial = Binomial::new(count(&near) as f64 / near.len() as f64, short.len() as u64)
        .expect("a share is a probability");
    count(&short).checked_sub(1).map_or(1.0, |fewer| binomial.sf(fewer))
}

/// A Hampel filter: replaces each value that is far from the median of the five around it, which leaves a step sharp.
fn without_spikes(values: &[f64], scatter: f64) -> Vec<f64> {
    let tame = |(index, &value): (usize, &f64)| {
        let start = index.saturating_sub(2).min(values.len() - 5);
        let around = median(&values[start..start + 5]);
        if (value - around).abs() > SPIKE * scatter { around } else { value }
    };
    values.iter().enumerate().map(tame).collect()
}

struct Series {
    values: Vec<f64>,
    /// The sum of all values before each position.
    sums: Vec<f64>,
}

impl Series {
    fn of(values: Vec<f64>) -> Self {
        let running = values.iter().scan(0.0, |sum, value| {
            *sum += value;
            Some(*sum)
        });
        Self { sums: [0.0].into_iter().chain(running).collect(), values }
    }

    /// The difference of the means on the two sides of a cut, and that over its standard error for a
    /// noise of 1.
    fn contrast(&self, start: usize, cut: usize, end: usize) -> (f64, f64) {
        let left = (cut - start) as f64;
        let right = (end - cut) as f64;
        let difference =
            ((self.sums[end] - self.sums[cut]) / right - (self.sums[cut] - self.sums[start]) / left).abs();
        (difference, difference * (left * right / (left + right)).sqrt())
    }

    fn best_cut(&self, Range { start, end }: Range<usize>) -> Option<(usize, f64)> {
        let cuts = start + SHORTEST..=end.checked_sub(SHORTEST)?;
        cuts.map(|cut| (cut, self.contrast(start, cut, end).1)).max_by(|one, other| one.1.total_cmp(&other.1))
    }

    /// Finds candidate cuts, more than will pass the test. Windows of every scale are tried, since a step and its undoing cancel in the whole.
    fn propose(&self, whole: Range<usize>, scatter: f64, cuts: &mut Vec<usize>) {
        let mut pending = vec![whole];
        while let Some(Range { start, end }) = pending.pop() {
            let lengths = std::iter::successors(Some(end - start), |length| Some(length / 2))
                .take_while(|&length| length >= 2 * SHORTEST);
            let windows = lengths.flat_map(|length| {
                (start..end).step_by(length / 2).map(move |from| from..(from + length).min(end))
            });
            let best = windows
                .filter_map(|window| self.best_cut(window))
                .max_by(|one, other| one.1.total_cmp(&other.1));
            if let Some((cut, _)) = best.filter(|&(_, contrast)| contrast > CANDIDATE * scatter) {
                cuts.push(cut);
                pending.extend([start..cut, cut..end]);
            }
        }
    }

    /// Moves each cut to the best place between its neighbours.
    fn refine(&self, cuts: &mut [usize]) {
        for index in 1..cuts.len() - 1 {
            cuts[index] = self.best_cut(cuts[index - 1]..cuts[index + 1]).map_or(cuts[index], |(cut, _)| cut);
        }
    }

    /// For each inner cut, the chance of one as clear anywhere in a flat series with this one's noise.
    fn chances(&self, cuts: &[usize]) -> Vec<f64> {
        let mut residuals = Vec::with_capacity(self.values.len());
        for stretch in cuts.windows(2).map(|ends| &self.values[ends[0]..ends[1]]) {
            let level = mean(stretch);
            residuals.extend(stretch.iter().map(|value| value - level));
        }
        let count = residuals.len() as f64;
        let stretches = (cuts.len() - 1) as f64;
        let squares = residuals.iter().map(|residual| residual * residual).sum::<f64>().max(1e-24);
        // Fitting levels biases the autocorrelation downwards, which the second term corrects.
        let seen = residuals.windows(2).map(|pair| pair[0] * pair[1]).sum::<f64>() / squares;
        let carry_over = (seen + stretches * (1.0 + 3.0 * seen) / count).clamp(0.0, 0.9);
        let long_run = (squares / (count - stretches) * (1.0 + carry_over) / (1.0 - carry_over)).sqrt();
        let student = StudentsT::new(0.0, 1.0, count - stretches).expect("each stretch has several points");
        let chance = |around: &[usize]| match self.contrast(around[0], around[1], around[2]) {
            (difference, _) if difference < SMALLEST => f64::INFINITY,
            (_, contrast) => 2.0 * student.sf(contrast / long_run) * count,
        };
        cuts.windows(3).map(chance).collect()
    }
}
