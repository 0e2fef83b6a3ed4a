//! `--metrics`: which figures the summary and the exports show, and in which units, as hyperfine has them.

use journal::{COUNTERS, Sample, Shown};

use super::id::MetricId;
use crate::words;

const TIMES: [MetricId; 4] = [MetricId::Wall, MetricId::Cpu, MetricId::User, MetricId::System];
const DEFAULT: [MetricId; 2] = [MetricId::Wall, MetricId::PeakMemory];

/// A name, and a size in seconds, bytes or counts.
pub type Unit = (&'static str, f64);

#[derive(Debug, thiserror::Error)]
pub enum ChoiceError {
    #[error(
        "there is no metric `{0}`; choose default, time or all alone, or from {known}",
        known = words::list(all().map(MetricId::hyperfine_name), "and")
    )]
    UnknownMetric(String),
    #[error("{metric} has no unit `{unit}`; choose {}", words::list(known, "or"))]
    UnknownUnit { metric: String, unit: String, known: Vec<&'static str> },
    #[error("{0} is named twice")]
    Repeated(String),
}

/// The units that are picked automatically, the base unit first, and then those that must be asked for.
fn units(metric: MetricId) -> (&'static [Unit], &'static [Unit]) {
    const K: f64 = 1024.0;
    match metric {
        MetricId::PeakMemory => (
            &[("B", 1.0), ("KiB", K), ("MiB", K * K), ("GiB", K * K * K), ("TiB", K * K * K * K)],
            &[("kB", 1e3), ("MB", 1e6), ("GB", 1e9), ("TB", 1e12)],
        ),
        _ if metric.is_time() => (
            &[("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)],
            &[("us", 1e-6), ("ns", 1e-9), ("min", 60.0), ("h", 3600.0)],
        ),
        _ => (&[("count", 1.0), ("k", 1e3), ("M", 1e6), ("B", 1e9)], &[]),
    }
}

fn all_units(metric: MetricId) -> impl Iterator<Item = Unit> + use<> {
    let (automatic, others) = units(metric);
    automatic.iter().chain(others).copied()
}

/// The metrics that hyperfine knows.
pub fn all() -> impl Iterator<Item = MetricId<'static>> {
    TIMES.into_iter().chain([MetricId::PeakMemory]).chain(COUNTERS.map(MetricId::Counter))
}

pub fn metric(shown: &Shown) -> MetricId<'_> {
    MetricId::of_either_name(&shown.metric)
}

fn in_any_unit<'a>(metrics: impl IntoIterator<Item = MetricId<'a>>) -> Vec<Shown> {
    metrics.into_iter().map(|metric| Shown { metric: metric.hyperfine_name().into(), unit: None }).collect()
}

pub fn parse(text: &str) -> Result<Vec<Shown>, ChoiceError> {
    let chosen: Vec<Shown> = match text {
        "default" => in_any_unit(DEFAULT),
        "time" => in_any_unit(TIMES),
        "all" => in_any_unit(all()),
        _ => text.split(',').map(|item| parse_item(item.trim())).collect::<Result<_, _>>()?,
    };
    match chosen.iter().find(|one| chosen.iter().filter(|other| other.metric == one.metric).count() > 1) {
        Some(twice) => Err(ChoiceError::Repeated(twice.metric.clone())),
        None => Ok(chosen),
    }
}

fn parse_item(item: &str) -> Result<Shown, ChoiceError> {
    let (name, unit) = item.split_once(':').map_or((item, None), |(name, unit)| (name, Some(unit)));
    let metric = MetricId::of_either_name(name);
    if all().all(|known| known != metric) {
        return Err(ChoiceError::UnknownMetric(name.into()));
    }
    let known: Vec<&str> = all_units(metric).map(|unit| unit.0).collect();
    let metric = metric.hyperfine_name().to_owned();
    match unit {
        Some(unit) if !known.contains(&unit) => {
            Err(ChoiceError::UnknownUnit { metric, unit: unit.into(), known })
        }
        _ => Ok(Shown { metric, unit: unit.map(Into::into) }),
    }
}

/// What the user chose, or else the default. The first is the primary metric.
pub fn or_default(chosen: &[Shown]) -> Vec<Shown> {
    if chosen.is_empty() { in_any_unit(DEFAULT) } else { chosen.to_vec() }
}

/// In seconds, bytes or counts.
pub fn value(sample: &Sample, metric: MetricId) -> Option<f64> {
    let scale = if metric.is_time() { 1e9 } else { 1.0 };
    Some(metric.value(sample, 0)? / scale)
}

pub fn values(samples: &[Sample], metric: MetricId) -> Vec<f64> {
    samples.iter().filter_map(|sample| value(sample, metric)).collect()
}

/// The unit that was asked for, or else one that suits `typical`, or without that the base unit.
pub fn unit(shown: &Shown, typical: Option<f64>) -> Unit {
    if let Some(asked) = all_units(metric(shown)).find(|unit| Some(unit.0) == shown.unit.as_deref()) {
        return asked;
    }
    let mut automatic = units(metric(shown)).0.to_vec();
    let Some(typical) = typical else { return automatic[0] };
    automatic.sort_by(|one, other| one.1.total_cmp(&other.1));
    *automatic.iter().rfind(|unit| unit.1 <= typical).unwrap_or(&automatic[0])
}

/// The metric's heading in a table.
pub fn title(metric: MetricId) -> String {
    match metric {
        MetricId::Wall => "Wall Time".into(),
        MetricId::Cpu => "CPU Time".into(),
        MetricId::User => "User Time".into(),
        MetricId::System => "System Time".into(),
        MetricId::PeakMemory => "Memory".into(),
        counter => counter.name().replace('_', " "),
    }
}
