//! `--metrics`: which figures the summary and the exports show, and in which units, by hyperfine's names.

use journal::{COUNTERS, Sample, Shown};

use crate::words;

pub const WALL: &str = "time_wall_clock";
pub const MEMORY: &str = "memory_peak_resident";
const TIMES: [&str; 4] = [WALL, "time_cpu", "time_user", "time_system"];

/// Each unit with its size in seconds, bytes or counts. The first is the base.
fn units(metric: &str) -> &'static [(&'static str, f64)] {
    const K: f64 = 1024.0;
    match metric {
        MEMORY => &[
            ("B", 1.0),
            ("KiB", K),
            ("MiB", K * K),
            ("GiB", K * K * K),
            ("TiB", K * K * K * K),
            ("kB", 1e3),
            ("MB", 1e6),
            ("GB", 1e9),
            ("TB", 1e12),
        ],
        _ if TIMES.contains(&metric) => &[
            ("s", 1.0),
            ("ms", 1e-3),
            ("µs", 1e-6),
            ("us", 1e-6),
            ("ns", 1e-9),
            ("min", 60.0),
            ("h", 3600.0),
        ],
        _ => &[("count", 1.0), ("k", 1e3), ("M", 1e6), ("B", 1e9)],
    }
}

pub fn names() -> impl Iterator<Item = &'static str> {
    TIMES.into_iter().chain([MEMORY]).chain(COUNTERS)
}

pub fn parse(text: &str) -> Result<Vec<Shown>, String> {
    let plain = |names: Vec<&str>| {
        Ok(names.into_iter().map(|name| Shown { metric: name.into(), unit: None }).collect())
    };
    let one = |item: &str| {
        let (metric, unit) =
            item.trim().split_once(':').map_or((item.trim(), None), |(metric, unit)| (metric, Some(unit)));
        let metric = synonyms().find(|(_, ours)| *ours == metric).map_or(metric, |(theirs, _)| theirs);
        if !names().any(|name| name == metric) {
            return Err(format!(
                "there is no metric `{metric}`; choose default, time or all alone, or from {}",
                words::list(names(), "and")
            ));
        }
        match unit.filter(|unit| units(metric).iter().all(|(name, _)| name != unit)) {
            Some(unknown) => Err(format!(
                "{metric} has no unit `{unknown}`; choose {}",
                words::list(units(metric).iter().map(|unit| unit.0), "or")
            )),
            None => Ok(Shown { metric: metric.into(), unit: unit.map(Into::into) }),
        }
    };
    let all: Vec<Shown> = match text {
        "default" => return plain(vec![WALL, MEMORY]),
        "time" => return plain(TIMES.into()),
        "all" => return plain(names().collect()),
        _ => text.split(',').map(one).collect::<Result<_, _>>()?,
    };
    match all.iter().find(|one| all.iter().filter(|other| other.metric == one.metric).count() > 1) {
        Some(twice) => Err(format!("{} is named twice", twice.metric)),
        None => Ok(all),
    }
}

/// What the user chose, or the default.
pub fn chosen(plan: &journal::Plan) -> Vec<Shown> {
    if plan.settings.shown.is_empty() {
        parse("default").unwrap_or_default()
    } else {
        plan.settings.shown.clone()
    }
}

/// In seconds, bytes or counts.
pub fn value(sample: &Sample, metric: &str) -> Option<f64> {
    let scale = if TIMES.contains(&metric) { 1e9 } else { 1.0 };
    Some(super::value(sample, own_name(metric), 0)? / scale)
}

/// hyperfine's name for each metric that we call otherwise, and ours.
fn synonyms() -> impl Iterator<Item = (&'static str, &'static str)> {
    names().zip([super::WALL, super::CPU, super::USER, super::SYSTEM, super::MEMORY])
}

/// Its name in our reports.
pub fn own_name(metric: &str) -> &str {
    synonyms().find(|(theirs, _)| *theirs == metric).map_or(metric, |(_, ours)| ours)
}

pub fn values(samples: &[Sample], metric: &str) -> Vec<f64> {
    samples.iter().filter_map(|sample| value(sample, metric)).collect()
}

/// The unit that was asked for, or else one that suits `typical`, or without that the base unit.
pub fn unit(shown: &Shown, typical: Option<f64>) -> (&'static str, f64) {
    let all = units(&shown.metric);
    let automatic = all.iter().take(if shown.metric == MEMORY {
        5
    } else if all[0].0 == "s" {
        3
    } else {
        4
    });
    let fitting = || {
        typical.and_then(|value| {
            automatic.clone().filter(|unit| unit.1 <= value).max_by(|one, other| one.1.total_cmp(&other.1))
        })
    };
    let smallest = || typical.and_then(|_| automatic.clone().min_by(|one, other| one.1.total_cmp(&other.1)));
    *all.iter()
        .find(|unit| Some(unit.0) == shown.unit.as_deref())
        .or_else(fitting)
        .or_else(smallest)
        .unwrap_or(&all[0])
}

/// The metric's title, and its unit in hyperfine's JSON.
pub fn describe(metric: &str) -> (String, Option<&'static str>) {
    match metric {
        WALL => ("Wall Time".into(), Some("second")),
        "time_cpu" => ("CPU Time".into(), Some("second")),
        "time_user" => ("User Time".into(), Some("second")),
        "time_system" => ("System Time".into(), Some("second")),
        MEMORY => ("Memory".into(), Some("byte")),
        counter => (counter.replace('_', " "), None),
    }
}
