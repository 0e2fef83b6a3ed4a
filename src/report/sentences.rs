//! Says a comparison in plain words.

use journal::{Comparison, Judgement, RunState, Verdict};

use crate::metrics::{CPU, MEMORY, WALL};
use crate::words;

pub fn metric_name(metric: &str) -> &str {
    match metric {
        WALL => "wall time",
        CPU => "CPU time",
        MEMORY => "peak memory",
        custom => custom,
    }
}

fn percent(fraction: f64) -> String {
    format!("{:.*}%", usize::from(fraction.abs() < 0.9995), fraction * 100.0)
}

/// A ratio as a signed change, such as `+5.1%`.
pub fn signed(ratio: f64) -> String {
    if ratio >= 11.0 {
        format!("×{}", words::number(ratio))
    } else {
        format!("{}{}", if ratio < 1.0 { "-" } else { "+" }, percent((ratio - 1.0).abs()))
    }
}

pub fn signed_interval(comparison: &Comparison) -> String {
    comparison.interval.map_or("too few rounds for an interval".into(), |(low, high)| {
        format!("{} to {}", signed(low), signed(high))
    })
}

/// The size of a proven change, in the words for its direction: percent for a small one, and a
/// factor for a large one. `wording` is for up and down in percent, then as factors.
fn size(ratio: f64, (low, high): (f64, f64), wording: [&str; 4]) -> String {
    let factor = words::number;
    match ratio {
        2.0.. => format!("{} {} ({} to {})", factor(ratio), wording[2], factor(low), factor(high)),
        1.0.. => format!(
            "{} {} ({} to {})",
            percent(ratio - 1.0),
            wording[0],
            percent(low - 1.0),
            percent(high - 1.0)
        ),
        _ if ratio > 0.5 || low <= 0.0 => format!(
            "{} {} ({} to {})",
            percent(1.0 - ratio),
            wording[1],
            percent(1.0 - high),
            percent(1.0 - low)
        ),
        _ => format!(
            "{} {} ({} to {})",
            factor(1.0 / ratio),
            wording[3],
            factor(1.0 / high),
            factor(1.0 / low)
        ),
    }
}

/// What the candidate's metric does, as in "is 5.1% slower (4.2% to 6.0%)".
pub fn predicate(judgement: &Judgement, comparison: &Comparison) -> String {
    let Comparison { ratio, interval, verdict, .. } = *comparison;
    let estimate = ratio.map(|ratio| format!("{} ({})", signed(ratio), signed_interval(comparison)));
    let mut text = match (verdict, ratio.zip(interval)) {
        (Verdict::Same, _) => format!(
            "is the same, within {}: {}",
            percent(judgement.threshold).replace(".0%", "%"),
            estimate.unwrap_or_default()
        ),
        (Verdict::Inconclusive, _) => format!(
            "is inconclusive after {}: {}",
            words::count(judgement.rounds as usize, "round"),
            estimate.unwrap_or("no ratio".into())
        ),
        (_, None) => format!(
            "is {}, from a baseline that gives no ratio",
            if verdict == Verdict::Slower { "worse" } else { "better" }
        ),
        (_, Some((ratio, interval))) if comparison.metric == WALL => {
            format!("is {}", size(ratio, interval, ["slower", "faster", "times as slow", "times as fast"]))
        }
        (_, Some((ratio, interval))) => {
            let judged = if verdict == Verdict::Slower { "worse" } else { "better" };
            format!(
                "is {}, which is {judged}",
                size(ratio, interval, ["higher", "lower", "times as high", "times lower"])
            )
        }
    };
    if comparison.uneven {
        text += " on average; only some samples changed";
    }
    if let Some((rounds, time)) = comparison.needs.filter(|_| comparison.gating) {
        let budget = (time.as_f64() / 1e9).ceil();
        text = format!(
            "{text}; about {rounds} rounds would settle it (--runs {rounds}, or --budget {budget}s with no fixed count)"
        );
    }
    text
}

pub fn sentence(state: &RunState, judgement: &Judgement, comparison: &Comparison) -> String {
    let (candidate, predicate) =
        (state.plan.label(judgement.pair.candidate), predicate(judgement, comparison));
    match comparison.metric.as_str() {
        WALL => format!("{candidate} {predicate}"),
        metric => format!("the {} of {candidate} {predicate}", metric_name(metric)),
    }
}
