//! The words for verdicts, which every format uses.

use journal::{Comparison, Judgement, Origin, OsText, Verdict};

use crate::metrics::MetricId;
use crate::public_names::Named;
use crate::quoting;
use crate::words::{self, percent, signed};

const HIDDEN: &str = "...";

/// Only wall time is slower or faster. Any other metric is worse or better.
pub fn verdict(metric: MetricId, verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Slower if metric != MetricId::Wall => "worse",
        Verdict::Faster if metric != MetricId::Wall => "better",
        _ => verdict.name(),
    }
}

pub fn signed_interval(interval: Option<(f64, f64)>) -> String {
    interval.map_or("too few rounds for an interval".into(), |(low, high)| {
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

/// As in "20 duets".
pub fn rounds(judgement: &Judgement) -> String {
    words::count(judgement.rounds as usize, if judgement.lone_rounds.is_some() { "duet" } else { "round" })
}

/// What the candidate's metric does, as in "is 5.1% slower (4.2% to 6.0%)".
pub fn predicate(judgement: &Judgement, comparison: &Comparison) -> String {
    let Comparison { ratio, interval, verdict, .. } = *comparison;
    let metric = MetricId::of(&comparison.metric);
    let estimate = ratio.map(|ratio| format!("{} ({})", signed(ratio), signed_interval(interval)));
    let mut text = match (verdict, ratio.zip(interval)) {
        _ if judgement.is_identical => "is the same: the change does not reach it".into(),
        (Verdict::Same, _) => format!(
            "is the same, within {}: {}",
            percent(judgement.threshold).replace(".0%", "%"),
            estimate.unwrap_or_default()
        ),
        (Verdict::Inconclusive, _) => {
            format!("is inconclusive after {}: {}", rounds(judgement), estimate.unwrap_or("no ratio".into()))
        }
        (_, None) => format!("is {}, from a baseline that gives no ratio", self::verdict(metric, verdict)),
        (_, Some((ratio, interval))) if metric == MetricId::Wall => {
            format!("is {}", size(ratio, interval, ["slower", "faster", "times as slow", "times as fast"]))
        }
        (_, Some((ratio, interval))) => {
            let judged = self::verdict(metric, verdict);
            format!(
                "is {}, which is {judged}",
                size(ratio, interval, ["higher", "lower", "times as high", "times lower"])
            )
        }
    };
    if comparison.uneven {
        text += " on average; only some samples changed";
    }
    if comparison.gating
        && let Some((rounds, time)) = comparison.needs
    {
        let budget = (time.as_f64() / 1e9).ceil();
        text = format!(
            "{text}; about {rounds} rounds would decide it (--runs {rounds}, or --budget {budget}s with no fixed count)"
        );
    }
    text
}

pub fn sentence(candidate: &str, metric: MetricId, predicate: &str) -> String {
    match metric {
        MetricId::Wall => format!("{candidate} {predicate}"),
        _ => format!("the {} of {candidate} {predicate}", metric.in_words()),
    }
}

/// The command line, without what is likely to be a secret: the notifier, and the values of variables.
pub fn invocation(origin: &Origin) -> String {
    let hide = |flag: &[u8], value: &[u8]| match flag {
        b"--on-failure" => Some(HIDDEN.as_bytes().to_vec()),
        b"--env" => {
            let assignments = shlex::bytes::Shlex::new(value);
            let names = assignments
                .filter_map(|word| Some(word[..=word.iter().position(|&byte| byte == b'=')?].to_vec()));
            Some(names.map(|name| [&name, HIDDEN.as_bytes()].concat()).collect::<Vec<_>>().join(&b' '))
        }
        _ => None,
    };
    let mut shown: Vec<Vec<u8>> = Vec::new();
    let mut previous: &[u8] = b"";
    for OsText(word) in &origin.invocation {
        let attached = word
            .iter()
            .position(|&byte| byte == b'=')
            .and_then(|at| Some([&word[..=at], &hide(&word[..at], &word[at + 1..])?].concat()));
        shown.push(hide(previous, word).or(attached).unwrap_or_else(|| word.clone()));
        previous = word;
    }
    format!("runproof {}", quoting::joined(shown.iter().map(Vec::as_slice)))
}
