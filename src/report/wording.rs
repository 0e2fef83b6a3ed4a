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
/// An interval whose ends are further apart than this factor, as after two rounds, says nothing.
const MAX_SPAN: f64 = 1000.0;

/// A time or a rate is slower or faster, whoever measured it. Any other figure is worse or better.
pub fn verdict(unit: &str, verdict: Verdict) -> &'static str {
    let is_speed = unit == "ns" || unit.starts_with("ns/") || unit.ends_with("/s");
    match verdict {
        Verdict::Slower if !is_speed => "worse",
        Verdict::Faster if !is_speed => "better",
        _ => verdict.name(),
    }
}

/// As in "+4.2% to +6.0%", or in factors if the change is one. A constant has none.
pub fn interval(ratio: f64, bounds: Option<(f64, f64)>) -> Option<String> {
    let Some((low, high)) =
        bounds.filter(|&(low, high)| high <= MAX_SPAN * if low > 0.0 { low } else { 1.0 })
    else {
        return Some("unbounded".into());
    };
    let [low, high] =
        [low, high].map(if words::is_tenfold(ratio) { words::factor } else { words::signed_percent });
    (low != high).then(|| format!("{low} to {high}"))
}

/// As in "+5.1% (+4.2% to +6.0%)".
pub fn change(ratio: f64, bounds: Option<(f64, f64)>) -> String {
    signed(ratio) + &interval(ratio, bounds).map(|interval| format!(" ({interval})")).unwrap_or_default()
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

pub fn advice((rounds, seconds): (u64, u64)) -> String {
    format!(
        "about {rounds} rounds would decide it (--runs {rounds}, or --budget {seconds}s with no fixed count)"
    )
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
        Some(needs) if comparison.gating => format!("{text}; {}", advice(needs)),
        _ => text,
    }
}

pub fn sentence(candidate: &str, metric: MetricId, predicate: &str) -> String {
    match metric {
        MetricId::Wall => format!("{candidate} {predicate}"),
        _ => format!("the {} of {candidate} {predicate}", metric.in_words()),
    }
}

#[cfg(test)]
mod tests {
    use journal::Better;

    use super::*;

    #[test]
    fn a_change_is_that_of_the_figure_itself() {
        assert_eq!(change(1.0 / 1.81, Some((0.54, 0.57))), "-44.8% (-46.0% to -43.0%)");
        assert_eq!(change(10.5, Some((9.5, 11.5))), "×10.5 (×9.50 to ×11.5)");
        assert_eq!(change(0.04, Some((0.04, 0.04))), "÷25");
        assert_eq!(change(1.5, Some((1e-9, 1e9))), "+50.0% (unbounded)");
    }

    #[test]
    fn nobody_is_advised_to_sample_for_hours() {
        let needing = |seconds| Comparison {
            metric: "wall_ns".into(),
            better: Better::Lower,
            gating: true,
            ratio: Some(1.02),
            interval: Some((0.9, 1.1)),
            verdict: Verdict::Inconclusive,
            uneven: false,
            threshold: None,
            needs: Some((900, Nanos::from_secs(seconds))),
        };
        assert_eq!(worth_sampling(&needing(90)), Some((900, 90)));
        assert_eq!(worth_sampling(&needing(31 * 3600)), None);
    }
}
