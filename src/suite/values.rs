//! Durations, sizes and other values as people type them, on the command line and in a suite.

use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;
use std::time::Duration;

use journal::{Bytes, Nanos};
use serde::de::{self, Deserialize, Deserializer, Visitor};

use crate::linux::host;

/// The most samples, or warmups, of one benchmark.
pub const MAX_SAMPLES: u32 = 1_000_000;
/// The most benchmarks in one run, with every matrix expanded.
pub const MAX_BENCHMARKS: usize = 10_000;
const LONGEST: Duration = Duration::from_hours(24 * 366);

#[derive(Debug, thiserror::Error)]
pub enum ValueError {
    #[error("`{0}` is ambiguous, since a comma may group digits or mark decimals; write it without one")]
    Comma(String),
    #[error("`{0}` is ambiguous, since its unit may stand for minutes or months; write `min` or `month`")]
    MinuteOrMonth(String),
    #[error("`{0}` needs a unit, as in 30d or 5GB")]
    NoUnit(String),
    #[error("`{0}` is over the limit of a year")]
    TooLong(String),
    #[error("`{0}` is not a duration; write one like 500ms, 30s, 1.5m or 1h 30m")]
    NoDuration(String),
    #[error("it must be more than zero; leave it out for no limit")]
    Zero,
    #[error("`{0}` is not a size; write one like 512MB or 2GiB")]
    NoSize(String),
    #[error("`{text}` is ambiguous; write {number}% or {}%", (number * 1e8).round() / 1e6)]
    FractionOrPercent { text: String, number: f64 },
    #[error("`{0}` is not a percentage; write one like 2%")]
    NoPercentage(String),
    #[error("it must be a whole number from {0} to {MAX_SAMPLES}")]
    NoCount(u32),
    #[error("`{0}` is not a list of CPUs; write one like 0,2-3")]
    NoCpus(String),
    #[error("CPU {cpu} is not available; this process may use {}", crate::words::list(allowed, "and"))]
    ForbiddenCpu { cpu: usize, allowed: Vec<usize> },
}

/// Refuses what could be read in two ways, and evens out the rest.
fn tidied(text: &str) -> Result<String, ValueError> {
    if text.contains(',') {
        return Err(ValueError::Comma(text.into()));
    }
    let text = text.trim().to_lowercase().replace('\u{a0}', " ").replace('_', "");
    Ok(if text.starts_with('.') { format!("0{text}") } else { text })
}

#[derive(Debug, Clone, Copy)]
pub struct Time(pub Nanos);

impl FromStr for Time {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        if text.split(|letter: char| !letter.is_alphabetic()).any(|unit| unit == "M") {
            return Err(ValueError::MinuteOrMonth(text.into()));
        }
        let tidy = tidied(text)?.replace(['µ', 'μ'], "u");
        let duration = match tidy.parse::<f64>() {
            Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            Err(_) => humantime::parse_duration(&tidy).ok(),
        };
        match duration {
            Some(duration) if duration <= LONGEST => Ok(Self(duration.into())),
            Some(_) => Err(ValueError::TooLong(text.into())),
            None => Err(ValueError::NoDuration(text.into())),
        }
    }
}

/// A time that is not zero.
#[derive(Debug, Clone, Copy)]
pub struct Allowance(pub Nanos);

impl FromStr for Allowance {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let Time(time) = text.parse()?;
        if time == Nanos::ZERO { Err(ValueError::Zero) } else { Ok(Self(time)) }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Size(pub Bytes);

impl FromStr for Size {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let size = tidied(text)?.parse::<bytesize::ByteSize>().ok().filter(|size| size.0 > 0);
        size.map(|size| Self(Bytes(size.0))).ok_or_else(|| ValueError::NoSize(text.into()))
    }
}

/// Typed in percent, held as a fraction.
#[derive(Debug, Clone, Copy)]
pub struct Percent(pub f64);

impl FromStr for Percent {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let tidy = tidied(text)?;
        match tidy.trim_end_matches('%').trim_end().parse::<f64>() {
            Ok(bare) if bare > 0.0 && bare < 1.0 && !tidy.ends_with('%') => {
                Err(ValueError::FractionOrPercent { text: text.into(), number: bare })
            }
            Ok(percent) if (0.0..=10_000.0).contains(&percent) => Ok(Self(percent / 100.0)),
            _ => Err(ValueError::NoPercentage(text.into())),
        }
    }
}

/// A number of executions, from `MIN` on.
#[derive(Debug, Clone, Copy)]
pub struct Count<const MIN: u32>(pub u32);

impl<const MIN: u32> FromStr for Count<MIN> {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let count = tidied(text)?.parse::<f64>().ok().filter(|count| count.fract() == 0.0);
        let count = count.filter(|count| (f64::from(MIN)..=f64::from(MAX_SAMPLES)).contains(count));
        count.map(|count| Self(count as u32)).ok_or(ValueError::NoCount(MIN))
    }
}

/// A list such as `0,2-3`, of CPUs that we may use.
#[derive(Debug, Clone)]
pub struct Cpus(pub Vec<usize>);

impl FromStr for Cpus {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let allowed = host::allowed_cpus();
        let mut cpus = Vec::new();
        for part in text.split(',') {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            let range = first
                .trim()
                .parse::<usize>()
                .ok()
                .zip(last.trim().parse().ok())
                .filter(|(first, last)| first <= last);
            let (first, last) = range.ok_or_else(|| ValueError::NoCpus(text.into()))?;
            if let Some(cpu) = (first..=last).find(|cpu| !allowed.contains(cpu)) {
                return Err(ValueError::ForbiddenCpu { cpu, allowed });
            }
            cpus.extend(first..=last);
        }
        Ok(Self(cpus))
    }
}

/// Lets a suite give a value as a string or as a bare number.
struct AsText<T>(PhantomData<T>);

impl<T: FromStr<Err = ValueError>> Visitor<'_> for AsText<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string or a number")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }
}

macro_rules! deserialize_from_text {
    ($($value:ty),+) => {$(
        impl<'de> Deserialize<'de> for $value {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any(AsText(PhantomData))
            }
        }

        impl schemars::JsonSchema for $value {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($value).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "type": ["string", "number"] })
            }
        }
    )+};
}

deserialize_from_text!(Time, Allowance, Size, Percent, Count<0>, Count<1>, Cpus);
