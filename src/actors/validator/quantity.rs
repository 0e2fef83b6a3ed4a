//! Reads a number that a workload has printed, with the unit that it may carry.

use std::sync::LazyLock;

use regex::Regex;

use crate::metrics::units;
use crate::words;

#[derive(Debug, thiserror::Error)]
pub enum QuantityError {
    #[error("`{0}` is ambiguous, since a comma may group digits or mark decimals; print it without one")]
    Comma(String),
    #[error("`{}` is not a number, or one with a unit of time or size", words::clip(.0, 80))]
    NotANumber(String),
    #[error("`{text}` cannot be given in the metric's unit, `{unit}`")]
    OtherKind { text: String, unit: String },
}

/// Returns the value and its unit. `following` is the output after `text`, and `declared` the suite's unit, which
/// may be empty.
pub fn read(text: &str, following: &str, declared: &str) -> Result<(f64, String), QuantityError> {
    let text = text.trim();
    if let Some(value) = text.parse::<f64>().ok().filter(|value| value.is_finite()) {
        return Ok(with_following_unit(value, following, declared));
    }
    if text.contains(',') {
        return Err(QuantityError::Comma(text.into()));
    }
    let (value, base) = in_base_unit(text).ok_or_else(|| QuantityError::NotANumber(text.into()))?;
    match units::in_base(declared) {
        Some((own, size)) if own == base => Ok((value / size, declared.into())),
        _ if declared.is_empty() => Ok((value, base.into())),
        None if base.is_empty() => Ok((value, declared.into())),
        _ => Err(QuantityError::OtherKind { text: text.into(), unit: declared.into() }),
    }
}

/// A unit that the pattern has left out may still change from one execution to the next. It is converted if the
/// suite has declared one of its kind. Otherwise it is kept, so that a comparison can see the change.
fn with_following_unit(value: f64, following: &str, declared: &str) -> (f64, String) {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^ ?([\p{L}/]+)").expect("the pattern is fixed"));
    let seen = WORD.captures(following).and_then(|found| Some(found.get(1)?.as_str()));
    match (seen.and_then(units::in_base), units::in_base(declared)) {
        (Some((kind, size)), Some((own_kind, own_size))) if kind == own_kind => {
            (value * (size / own_size), declared.into())
        }
        (Some(_), None) if declared.is_empty() || !following.starts_with(' ') => {
            (value, format!("{} {declared}", seen.unwrap_or_default()).trim_end().into())
        }
        _ => (value, declared.into()),
    }
}

/// Go prints a duration in parts, such as `1m3.5s`. Alone, `m` may be minutes or a thousandth.
fn in_base_unit(text: &str) -> Option<(f64, &'static str)> {
    static PARTS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:(\d+)h)?(?:(\d+)m)??([-+]?[\d.]+(?:[eE][-+]?\d+)?) ?([\p{L}/%]+)$")
            .expect("the pattern is fixed")
    });
    let found = PARTS.captures(text)?;
    let part = |index| found.get(index).and_then(|part| part.as_str().parse::<f64>().ok());
    let (base, size) = if &found[4] == "%" { ("%", 1.0) } else { units::in_base(&found[4])? };
    let minutes = part(1).unwrap_or(0.0) * 60.0 + part(2).unwrap_or(0.0);
    let value = part(3)? * size + minutes * units::nanoseconds("min")?;
    (value.is_finite() && (minutes == 0.0 || base == "ns")).then_some((value, base))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_unit_is_converted_to_the_declared_one_or_else_to_its_base() {
        let cases = [
            ("950us", "", "", 950e3, "ns"),
            ("1.5 ms", "", "us", 1500.0, "us"),
            ("1m3.5s", "", "s", 63.5, "s"),
            ("12.5k", "", "req/s", 12500.0, "req/s"),
            ("2KiB", "", "", 2048.0, "bytes"),
            ("1.5GB/s", "", "MB/s", 1500.0, "MB/s"),
            ("99.5%", "", "", 99.5, "%"),
            ("1e3", "\n", "", 1000.0, ""),
            ("950", "us  1.2ms", "ms", 0.95, "ms"),
            ("950", "us", "", 950.0, "us"),
            ("7", " samples", "", 7.0, ""),
        ];
        for (text, following, declared, value, unit) in cases {
            let found = read(text, following, declared).unwrap();
            assert!((found.0 / value - 1.0).abs() < 1e-12 && found.1 == unit, "{text}: {found:?}");
        }
    }

    #[test]
    fn what_could_mean_two_things_is_refused() {
        for (text, declared) in
            [("1.2m", ""), ("1,5ms", ""), ("5ms", "MB"), ("5ms", "rows"), ("NaN", ""), ("1m5kB", "")]
        {
            assert!(read(text, "", declared).is_err(), "{text}");
        }
    }
}
