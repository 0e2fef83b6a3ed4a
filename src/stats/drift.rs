//! Tells a steady drift from the steps that it can pass for, by fitting a ramp between two levels.

use std::ops::Range;

use super::summary::{mean, squared_deviations};

/// The fewest points in a drift, and its least size as a log ratio.
const SHORTEST: usize = 8;
const SMALLEST: f64 = 0.02;
/// What a parameter must gain, in variances times the logarithm of the length. It is twice Schwarz's criterion,
/// since a ramp's ends are searched for.
const PENALTY: f64 = 2.0;
/// The ends are first tried on a grid of this many places.
const GRID: usize = 12;

pub struct Ramp {
    pub start: usize,
    pub end: usize,
    pub before: f64,
    pub after: f64,
    /// The cuts that it explains.
    pub replaces: Range<usize>,
}

/// `cuts` start with 0 and end with the length. `scatter` is the noise's standard deviation.
pub fn ramps(values: &[f64], cuts: &[usize], scatter: f64) -> Vec<Ramp> {
    let levels: Vec<f64> = cuts.windows(2).map(|ends| mean(&values[ends[0]..ends[1]])).collect();
    let rise = |cut: usize| levels[cut] - levels[cut - 1];
    let is_sharp = |cut: usize| {
        let jump = (values[cuts[cut]] - values[cuts[cut] - 1]) * rise(cut).signum();
        jump > (0.6 * rise(cut).abs()).max(4.0 * scatter)
    };
    // A span has gradual cuts of one direction. Where the direction turns, two spans share a stretch.
    let mut spans = Vec::new();
    let mut first = 0;
    for (cut, _) in levels.iter().enumerate().skip(1) {
        if is_sharp(cut) {
            spans.push(first..=cut);
            first = cut;
        } else if cut > first + 1 && rise(cut) * rise(cut - 1) < 0.0 {
            spans.push(first..=cut);
            first = cut - 1;
        }
    }
    spans.push(first..=levels.len());
    spans.into_iter().filter_map(|span| ramp(values, &cuts[span], scatter)).collect()
}

/// The ramp over the stretches between `cuts`, if it describes them better.
fn ramp(all: &[f64], cuts: &[usize], scatter: f64) -> Option<Ramp> {
    let span = cuts[0]..cuts[cuts.len() - 1];
    let values = &all[span.clone()];
    let fits = Fits::of(values);
    let (start, end) = fits.best()?;
    let (slope, level, _) = fits.line(start, end);
    let rise = slope * (end - start) as f64;
    if rise.abs() < SMALLEST || end - start < SHORTEST {
        return None;
    }
    let fitted = |index: usize| level + slope * (index.clamp(start, end) - start) as f64;
    let residuals: Vec<f64> = values.iter().enumerate().map(|(index, value)| value - fitted(index)).collect();
    let count = values.len() as f64;
    let squares = residuals.iter().map(|residual| residual * residual).sum::<f64>().max(1e-24);
    let seen = residuals.windows(2).map(|pair| pair[0] * pair[1]).sum::<f64>() / squares;
    let carry_over = (seen + 4.0 * (1.0 + 3.0 * seen) / count).clamp(0.0, 0.9);
    let variance = (squares / (count - 4.0) * (1.0 + carry_over) / (1.0 - carry_over)).max(scatter * scatter);
    let of_steps: f64 = cuts.windows(2).map(|ends| squared_deviations(&all[ends[0]..ends[1]])).sum();
    // A ramp has two levels and two ends. Steps have a level for each stretch, and a place for each cut.
    let more_parameters = 4.0 - (2 * cuts.len() - 3) as f64;
    let needed = more_parameters.clamp(-2.0, 2.0) * PENALTY * count.ln();
    ((of_steps - squares) / variance > needed).then(|| Ramp {
        start: span.start + start,
        end: span.start + end,
        before: level,
        after: level + rise,
        replaces: span.start + 1..span.end,
    })
}

/// Least squares for any ramp in constant time, from running sums of the centred values.
struct Fits {
    mean: f64,
    /// Before each position: the sum of the values, and of each times its position.
    sums: Vec<(f64, f64)>,
}

impl Fits {
    fn of(values: &[f64]) -> Self {
        let mean = mean(values);
        let running = values.iter().enumerate().scan((0.0, 0.0), |sums, (index, value)| {
            *sums = (sums.0 + value - mean, sums.1 + (value - mean) * index as f64);
            Some(*sums)
        });
        Self { mean, sums: [(0.0, 0.0)].into_iter().chain(running).collect() }
    }

    /// The slope, the first level, and the sum of squares that the ramp explains.
    fn line(&self, start: usize, end: usize) -> (f64, f64, f64) {
        let count = (self.sums.len() - 1) as f64;
        let length = (end - start) as f64;
        let on_top = count - end as f64;
        let sum = length * (length - 1.0) / 2.0 + length * on_top;
        let squares = (length - 1.0) * length * (2.0 * length - 1.0) / 6.0 + length * length * on_top;
        let (from, to) = (self.sums[start], self.sums[end]);
        // The centred values add up to zero, so those on top add up to minus those before.
        let products = to.1 - from.1 - start as f64 * (to.0 - from.0) - length * to.0;
        let slope = products / (squares - sum * sum / count);
        (slope, self.mean - slope * sum / count, slope * products)
    }

    fn best(&self) -> Option<(usize, usize)> {
        let last = self.sums.len().checked_sub(2).filter(|&last| last >= SHORTEST)?;
        let best_of = |ends: &mut dyn Iterator<Item = (usize, usize)>| {
            let scored = ends.map(|ends| (ends, self.line(ends.0, ends.1).2));
            scored.max_by(|one, other| one.1.total_cmp(&other.1)).map(|(ends, _)| ends)
        };
        let grid = || (0..=GRID).map(|place| place * last / GRID);
        let mut ends = best_of(
            &mut grid()
                .flat_map(|end| grid().filter(move |&start| start < end).map(move |start| (start, end))),
        )?;
        for _ in 0..3 {
            ends = best_of(&mut (0..ends.1).map(|start| (start, ends.1)))?;
            ends = best_of(&mut (ends.0 + 1..=last).map(|end| (ends.0, end)))?;
        }
        Some(ends)
    }
}
