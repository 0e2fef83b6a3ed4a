//! Where a value lies along an axis, and the axis's labels, which are whole and distinct.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

use crate::words;

/// The most steps between the ticks of an axis.
const STEPS: f64 = 5.0;
/// The letters that the labels of a scan's values may fill. A phone shows every other label.
const SCAN_LETTERS: f64 = 56.0;
const DAY: f64 = 86_400.0;

pub struct Axis {
    /// Logarithms, if the axis is logarithmic.
    low: f64,
    high: f64,
    pub is_logarithmic: bool,
    /// Values with their labels, rising.
    pub ticks: Vec<(f64, String)>,
}

/// The least and the greatest. `None` if there are none, or if they are too far apart to draw.
pub fn extent(values: impl IntoIterator<Item = f64>) -> Option<(f64, f64)> {
    let finite = values.into_iter().filter(|value| value.is_finite());
    let (low, high) =
        finite.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
    (low <= high && low.abs().max(high.abs()) < 1e300).then_some((low, high))
}

/// Whether an axis has this unit in its labels. Any other belongs in the caption, since it may be long.
pub fn shows_unit(unit: &str) -> bool {
    ["ns", "bytes", ""].contains(&unit)
}

/// What labels of this size are divided by, and what follows them.
fn scale(size: f64, unit: &str) -> (f64, String) {
    let power = |base: f64| (size.log(base) + 1e-9).floor() as i32;
    let named = |base: f64, names: &[&str]| {
        let position = usize::try_from(power(base)).unwrap_or(0).min(names.len() - 1);
        (base.powf(position as f64), names[position].to_owned())
    };
    match unit {
        _ if size > 0.0 && !(1e-4..1e15).contains(&size) => {
            let unit = if shows_unit(unit) { unit } else { "" };
            (10_f64.powi(power(10.0)), format!("e{} {unit}", power(10.0)).trim_end().into())
        }
        "ns" => named(1e3, &[" ns", " µs", " ms", " s"]),
        "bytes" => named(1024.0, &[" B", " KiB", " MiB", " GiB", " TiB"]),
        _ if size < 1e4 => (1.0, String::new()),
        _ => named(1e3, &["", "k", "M", "G", "T"]),
    }
}

/// Multiples of 1, 2 or 5 times a power of ten, and the decimals that tell them apart.
fn round_values(low: f64, high: f64, min_step: f64) -> (impl Iterator<Item = f64>, usize) {
    let least = ((high - low) / STEPS).max(min_step);
    let power = 10_f64.powf(least.log10().floor());
    let step = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * power).find(|&step| step >= least);
    let step = step.unwrap_or(10.0 * power);
    let multiples = (low / step).ceil() as i64..=(high / step).floor() as i64;
    (
        multiples.map(move |multiple| multiple as f64 * step),
        (-(step.log10() + 1e-9).floor()).max(0.0) as usize,
    )
}

impl Axis {
    /// With some room at the ends, and at least `min_span` of the values' size across, so that noise looks small.
    pub fn linear((low, high): (f64, f64), unit: &str, min_span: f64) -> Self {
        let size = low.abs().max(high.abs());
        let room = ((high - low) * 0.05).max((size * min_span.max(1e-6) - (high - low)) / 2.0);
        let room = if room > 1e-300 { room } else { 1.0 };
        let (low, high) = (if low >= 0.0 { (low - room).max(0.0) } else { low - room }, high + room);
        let (divisor, suffix) = scale(size.max(room), unit);
        let (values, decimals) = round_values(low / divisor, high / divisor, 0.0);
        let label =
            |value: f64| if value == 0.0 { "0".into() } else { format!("{value:.decimals$}{suffix}") };
        Self {
            low,
            high,
            is_logarithmic: false,
            ticks: values.map(|one| (one * divisor, label(one))).collect(),
        }
    }

    pub fn from_zero((low, high): (f64, f64), unit: &str) -> Self {
        Self::linear((low.min(0.0), high.max(0.0)), unit, 0.0)
    }

    /// From 1 to `count`.
    pub fn counting(count: usize) -> Self {
        let (low, high) = (0.5, count as f64 + 0.5);
        let ticks = round_values(low, high, 1.0).0.map(|value| (value, value.to_string())).collect();
        Self { low, high, is_logarithmic: false, ticks }
    }

    /// For positive values that span a power of ten or more.
    pub fn logarithmic(extent: (f64, f64), unit: &str) -> Self {
        let axis = Self::unlabelled(extent, true);
        let (first, last) = (axis.low.floor() as i32, axis.high.ceil() as i32);
        let factors: &[f64] = if axis.high - axis.low < 2.5 { &[1.0, 3.0] } else { &[1.0] };
        let powers = (first..=last).step_by(((axis.high - axis.low) / STEPS).ceil().max(1.0) as usize);
        let label = |value: f64| {
            let (divisor, suffix) = scale(value, unit);
            (value, format!("{}{suffix}", (value / divisor * 1e4).round() / 1e4))
        };
        let values = powers.flat_map(|power| factors.iter().map(move |factor| factor * 10_f64.powi(power)));
        let ticks = values.filter(|&value| (0.0..=1.0).contains(&axis.place(value))).map(label).collect();
        Self { ticks, ..axis }
    }

    /// For the distinct values of a scan, rising, as they were typed. It is logarithmic if that spaces them more evenly.
    pub fn of_scan(values: &[(f64, String)]) -> Option<Self> {
        let (low, high) = extent(values.iter().map(|one| one.0))?;
        let widest_gap = |axis: &Self| {
            values.windows(2).map(|two| axis.place(two[1].0) - axis.place(two[0].0)).fold(0.0, f64::max)
        };
        let [linear, logarithmic] = [false, true].map(|kind| Self::unlabelled((low, high), kind));
        let is_geometric = low > 0.0 && widest_gap(&logarithmic) * 1.1 < widest_gap(&linear);
        let mut axis = if is_geometric { logarithmic } else { linear };
        let min_gap =
            values.iter().map(|(_, label)| label.len() + 1).fold(4, usize::max) as f64 / SCAN_LETTERS;
        for (value, label) in values {
            if axis.ticks.last().is_none_or(|last| axis.place(*value) - axis.place(last.0) >= min_gap) {
                axis.ticks.push((*value, label.clone()));
            }
        }
        Some(axis)
    }

    /// For ratios, labelled as changes. It holds 1, and a doubling is as long as a halving.
    pub fn of_ratios((low, high): (f64, f64)) -> Self {
        let mut axis = Self::unlabelled((low.min(0.98), high.max(1.02)), true);
        let (low, high) = (10_f64.powf(axis.low), 10_f64.powf(axis.high));
        axis.ticks = if high / low < 4.0 {
            let label = |percent: f64| if percent == 0.0 { "0".into() } else { format!("{percent:+}%") };
            let percents = round_values((low - 1.0) * 100.0, (high - 1.0) * 100.0, 1.0).0;
            percents.map(|percent| (1.0 + percent / 100.0, label(percent))).collect()
        } else {
            let base = if high / low < 50.0 { 2.0 } else { 10_f64 };
            let label = |power: f64| {
                if power == 0.0 { "0".into() } else { words::signed(base.powf(power)).replace(".0%", "%") }
            };
            let powers = round_values(low.log(base), high.log(base), 1.0).0;
            powers.map(|power| (base.powf(power), label(power))).collect()
        };
        axis
    }

    /// For seconds since 1970, labelled in UTC.
    pub fn of_time((low, high): (f64, f64)) -> Self {
        let room = if high - low < 1.0 { DAY } else { (high - low) * 0.015 };
        let (low, high) = (low - room, high + room);
        let least = (high - low) / 7.0;
        let at = |seconds: f64| Timestamp::from_second(seconds as i64).unwrap_or_default();
        let minutes = [1.0, 2.0, 5.0, 15.0, 30.0, 60.0, 180.0, 360.0, 720.0].map(|count| count * 60.0);
        let days = [1.0, 2.0, 4.0, 7.0, 14.0].map(|count| count * DAY);
        let mut steps = [1.0, 5.0, 15.0, 30.0].into_iter().chain(minutes).chain(days);
        let ticks = match steps.find(|&step| step >= least) {
            Some(step) => {
                let multiples = (low / step).ceil() as i64..=(high / step).floor() as i64;
                let pattern = |time: f64| match step {
                    _ if time % DAY == 0.0 => "%b %-d",
                    ..60.0 => "%T",
                    ..10_800.0 => "%R",
                    _ => "%a %R",
                };
                let times = multiples.map(|multiple| multiple as f64 * step);
                times.map(|time| (time, at(time).strftime(pattern(time)).to_string())).collect()
            }
            None => months(at(low).to_zoned_datetime(TimeZone::UTC).year(), (low, high), least),
        };
        Self { low, high, is_logarithmic: false, ticks }
    }

    fn unlabelled((low, high): (f64, f64), is_logarithmic: bool) -> Self {
        let (low, high) = if is_logarithmic { (low.log10(), high.log10()) } else { (low, high) };
        let room = if high > low { (high - low) * 0.04 } else { 1.0 };
        Self { low: low - room, high: high + room, is_logarithmic, ticks: Vec::new() }
    }

    /// 0 at the axis's start, and 1 at its end.
    pub fn place(&self, value: f64) -> f64 {
        let value = if self.is_logarithmic { value.max(f64::MIN_POSITIVE).log10() } else { value };
        (value - self.low) / (self.high - self.low)
    }

    /// The length of the longest label, in letters.
    pub fn label_length(&self) -> usize {
        self.ticks.iter().map(|(_, label)| label.chars().count()).max().unwrap_or(0)
    }
}

/// Ticks at the starts of months, at least `least` seconds apart.
fn months(first_year: i16, (low, high): (f64, f64), least: f64) -> Vec<(f64, String)> {
    let months = (least / (31.0 * DAY)).ceil() as i64;
    let step = [1, 2, 3, 6].into_iter().find(|&step| step >= months).unwrap_or((months + 11) / 12 * 12);
    let pattern = if step < 12 { "%b %Y" } else { "%Y" };
    let tick = |date: Date| {
        let time = jiff::tz::Offset::UTC.to_timestamp(date.at(0, 0, 0, 0)).ok()?;
        Some((time.as_second() as f64, date.strftime(pattern).to_string()))
    };
    let all = jiff::civil::date(first_year, 1, 1).series(step.months()).map_while(tick);
    all.skip_while(|tick| tick.0 < low).take_while(|tick| tick.0 <= high).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use proptest::prelude::*;

    use super::*;

    fn labels(axis: &Axis) -> Vec<&str> {
        axis.ticks.iter().map(|(_, label)| label.as_str()).collect()
    }

    fn is_readable(axis: &Axis) -> bool {
        let is_within = axis.ticks.iter().all(|(value, _)| (-1e-6..=1.000_001).contains(&axis.place(*value)));
        let distinct = labels(axis).into_iter().collect::<HashSet<_>>().len();
        is_within && distinct == axis.ticks.len() && (1..=8).contains(&distinct) && axis.label_length() <= 20
    }

    proptest! {
        #[test]
        fn labels_are_distinct_for_any_values(power in -30.0..30.0, spread in -9.0..6.0, unit in "ns|bytes|rows/s") {
            let (low, factor) = (10_f64.powf(power), 1.0 + 10_f64.powf(spread));
            let extent = (low, low * factor);
            for axis in [
                Axis::linear(extent, &unit, 0.0),
                Axis::linear((-extent.1, -extent.0), &unit, 0.1),
                Axis::from_zero(extent, &unit),
                Axis::logarithmic((low, extent.1 * 10.0), &unit),
                Axis::of_ratios((1.0 / factor, factor.sqrt())),
                Axis::of_time((1.8e9, 1.8e9 + factor * 1e3)),
            ] {
                prop_assert!(is_readable(&axis), "{:?}", labels(&axis));
            }
        }
    }

    #[test]
    fn close_values_get_the_digits_that_tell_them_apart() {
        assert_eq!(labels(&Axis::linear((1.36e6, 1.38e6), "bytes", 0.0))[..2], ["1.300 MiB", "1.305 MiB"]);
        assert_eq!(labels(&Axis::from_zero((1.0, 12e6), "rows/s")), ["0", "5M", "10M"]);
    }

    #[test]
    fn only_a_geometric_scan_gets_a_logarithmic_axis() {
        let is_logarithmic = |values: &[f64]| {
            let values: Vec<_> = values.iter().map(|&value| (value, value.to_string())).collect();
            Axis::of_scan(&values).unwrap().is_logarithmic
        };
        assert!(is_logarithmic(&[1.0, 2.0, 4.0]) && is_logarithmic(&[10.0, 20.0, 50.0, 100.0, 1000.0]));
        assert!(!is_logarithmic(&[1.0, 2.0, 3.0, 4.0]) && !is_logarithmic(&[0.0, 10.0, 100.0]));
        assert!(!is_logarithmic(&[1.0, 1000.0]));
    }
}
