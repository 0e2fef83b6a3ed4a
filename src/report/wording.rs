//! The words for changes and verdicts, which every format uses.
//!
//! A change is always that of the figure itself, with its sign: a time that halves is -50%. It is never "50% faster",
//! which some read as 1.5 times the speed, and others as twice.

use journal::{Comparison, Judgement, Nanos, Verdict};

use crate::metrics::MetricId;
use crate::public_names::Named;
use crate::words::{self, percent, signed};

/// Nobody is advised to sample one comparison for longer.
const MAX_ADVISED: Nanos = Nanos::from_secs(600);

/// A time or a rate is slower or faster, whoever measured it. Any other figure is worse or better.
pub fn verdict(unit: &str, verdict: Verdict) -> &'static str {
    let is_speed = unit == "ns" || unit.starts_with("ns/") || unit.ends_with("/s");
    match verdict {
        Verdict::Slower if !is_speed => "worse",
        Verdict::Faster if !is_speed => "better",
        _ => verdict.name(),
    }
}

/// As in "+4.2% to +6.0%". A constant has none.
pub fn interval((low, high): (f64, f64)) -> Option<String> {
    (high - low > 1e-9).then(|| format!("{} to {}", signed(low), signed(high)))
}

/// As in "+5.1% (+4.2% to +6.0%)".
pub fn change(ratio: f64, bounds: Option<(f64, f64)>) -> String {
    let interval = bounds.map_or(Some("too few rounds for an interval".into()), interval);
    signed(ratio) + &interval.map(|interval| format!(" ({interval})")).unwrap_or_default()
}

/// As in "20 duets".
pub fn rounds(judgement: &Judgement) -> String {
    words::count(judgement.rounds as usize, if judgement.lone_rounds.is_some() { "duet" } else { "round" })
}

/// The rounds, and the whole seconds of sampling, that would probably decide a comparison, if they are worth it.
pub fn worth_sampling(comparison: &Comparison) -> Option<(u64, u64)> {
    let (rounds, time) = comparison.needs.filter(|(_, time)| *time <= MAX_ADVISED)?;
    Some((rounds, time.0.div_ceil(1_000_000_000)))
}

/// What the candidate's metric does, as in "is slower: +5.1% (+4.2% to +6.0%)".
pub fn predicate(judgement: &Judgement, comparison: &Comparison, unit: &str) -> String {
    let size = comparison
        .ratio
        .map_or("the baseline gives no ratio".into(), |ratio| change(ratio, comparison.interval));
    let mut text = match comparison.verdict {
        _ if judgement.is_identical => "is the same: the change does not reach it".into(),
        Verdict::Same => {
            format!(
                "is the same, within {}: {size}",
                percent(comparison.threshold.unwrap_or(judgement.threshold)).replace(".0%", "%")
            )
        }
        Verdict::Inconclusive => format!("is inconclusive after {}: {size}", rounds(judgement)),
        changed => format!("is {}: {size}", verdict(unit, changed)),
    };
    if comparison.uneven {
        text += " on average; only some samples changed";
    }
    match worth_sampling(comparison) {
        Some((rounds, seconds)) if comparison.gating => format!(
            "{text}; about {rounds} rounds would decide it (--runs {rounds}, or --budget {seconds}s with no fixed count)"
        ),
        _ => text,
    }
}

pub fn sentence(candidate: &str, metric: MetricId, predicate: &str) -> String {
    match metric {
        MetricId::Wall => format!("{candidate} {predicate}"),
        _ => format!("the {} of {candidate} {predicate}", metric.in_words()),
    }
}
