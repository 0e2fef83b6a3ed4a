//! The one table of a run's comparisons, which the terminal, Markdown and the page all draw.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use journal::{Better, Verdict};

use super::comparisons::{ComparisonResult, Method};
use super::model::Report;
use super::results::BenchmarkResult;
use super::wording;
use crate::metrics::MetricId;
use crate::{quoting, words};

/// A table with more rows folds those that show no change.
const MAX_UNFOLDED: usize = 12;
/// Two figures are shown side by side only if their ratio is this close to the change, or a tenth of the change.
const AGREEMENT: f64 = 0.01;

pub struct ComparisonTable<'r> {
    /// What every row is compared with, if that is one revision or one benchmark.
    pub base: Option<&'r str>,
    /// The revision that every row is of, if that is one.
    pub head: Option<&'r str>,
    /// Worst first: regressions, other changes for the worse, inconclusive, the same, and better.
    pub rows: Vec<Row<'r>>,
    pub geometric_mean: Option<GeometricMean>,
}

pub struct Row<'r> {
    pub comparison: &'r ComparisonResult<'r>,
    /// Unique within the table.
    pub name: String,
    pub base: String,
    /// The head's figure, or why the row has none.
    pub head: Result<String, Mark>,
}

/// Why a change is not simply the ratio of two medians. Such a row shows only the base's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Mark {
    Duets,
    WithoutQueueing,
    Paired,
    Means,
    Identical,
}

pub struct GeometricMean {
    pub ratio: f64,
    /// As in "geometric mean", or "geometric mean of 12 times" if other rows gate too.
    pub name: String,
}

impl Mark {
    /// What stands in the place of the head's figure.
    pub fn name(self) -> &'static str {
        match self {
            Self::Duets => "duets",
            Self::WithoutQueueing => "net",
            Self::Paired => "paired",
            Self::Means => "means",
            Self::Identical => "identical",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Duets => "the change was measured with both sides sharing one CPU",
            Self::WithoutQueueing => "the change leaves out time spent waiting for a CPU",
            Self::Paired => "the change was measured round by round, and the medians are noisier",
            Self::Means => "the change is that of the means, which the medians do not bear out",
            Self::Identical => "both sides used the same files",
        }
    }
}

impl<'r> Row<'r> {
    pub fn new(report: &'r Report<'r>, comparison: &'r ComparisonResult<'r>, name: String) -> Self {
        let [base, head] = [comparison.pair.baseline, comparison.pair.candidate].map(|id| {
            let figures = report.result(id).summary.as_ref()?.get(&comparison.metric)?.figures;
            Some(if comparison.uneven { figures.mean } else { figures.median })
        });
        let agree = base
            .zip(head)
            .zip(comparison.ratio)
            .is_none_or(|((base, head), ratio)| agrees(head / base, ratio));
        let show =
            |value: Option<f64>| value.map_or("—".into(), |value| words::figure(value, comparison.unit));
        let head = match comparison.method {
            Method::Identical => Err(Mark::Identical),
            Method::Duets if comparison.metric != MetricId::PeakMemory || !agree => Err(Mark::Duets),
            _ if agree => Ok(show(head)),
            Method::Unpaired => Err(Mark::Means),
            _ if comparison.adjusted_rounds > 0 && comparison.metric == MetricId::Wall => {
                Err(Mark::WithoutQueueing)
            }
            _ => Err(Mark::Paired),
        };
        Self { comparison, name, base: show(base), head }
    }

    /// Whether it shows no change, and keeps no gate from passing.
    pub fn is_quiet(&self) -> bool {
        matches!(self.comparison.verdict, Verdict::Same | Verdict::Inconclusive)
            && !self.comparison.is_blocking
    }

    fn rank(&self) -> u8 {
        match self.comparison.verdict {
            Verdict::Slower => u8::from(!self.comparison.is_regression),
            Verdict::Inconclusive if self.comparison.is_blocking => 2,
            Verdict::Inconclusive => 3,
            Verdict::Same => 4,
            Verdict::Faster => 5 + u8::from(!self.comparison.gating),
        }
    }
}

/// Whether a reader who divides the two figures would find the change that stands beside them.
fn agrees(of_figures: f64, ratio: f64) -> bool {
    let [seen, stated] = [of_figures.ln(), ratio.ln()];
    let is_opposite = seen * stated < 0.0 && (seen - stated).abs() > AGREEMENT / 10.0;
    // A figure of zero has no logarithm, and fails both comparisons.
    !(is_opposite || (seen - stated).abs() > AGREEMENT.max(stated.abs() / 10.0))
}

fn only<'r>(names: impl Iterator<Item = &'r str>) -> Option<&'r str> {
    let names: HashSet<&str> = names.collect();
    names.iter().next().copied().filter(|_| names.len() == 1)
}

impl<'r> ComparisonTable<'r> {
    /// The comparisons that gate, and the changes that those do not show.
    pub fn of(report: &'r Report<'r>) -> Self {
        Self::of_chosen(report, |one| one.is_news)
    }

    pub fn of_chosen(report: &'r Report<'r>, is_chosen: impl Fn(&ComparisonResult) -> bool) -> Self {
        let chosen: Vec<&ComparisonResult> = report.comparisons.iter().filter(|one| is_chosen(one)).collect();
        let candidate =
            |one: &ComparisonResult| -> &'r BenchmarkResult<'r> { report.result(one.pair.candidate) };
        let against = |one: &ComparisonResult| -> &'r str {
            let baseline = report.result(one.pair.baseline);
            match baseline.planned {
                _ if baseline.side != candidate(one).side => baseline.side,
                // The row's own name has the values.
                planned
                    if !planned.parameters.is_empty()
                        && planned.parameters == candidate(one).planned.parameters =>
                {
                    &planned.name_template
                }
                planned => &planned.title,
            }
        };
        let base = only(chosen.iter().map(|one| against(one)));
        let head = only(chosen.iter().map(|one| candidate(one).side));
        let row = |&one: &&'r ComparisonResult<'r>| {
            let mut name =
                if head.is_some() { &candidate(one).planned.title } else { &one.candidate }.clone();
            if one.metric != MetricId::Wall {
                name = format!("{name}: {}", one.metric.in_words());
            }
            if base.is_none() {
                name = format!("{name} vs {}", against(one));
            }
            Row::new(report, one, name)
        };
        let mut rows: Vec<Row> = chosen.iter().map(row).collect();
        rows.sort_by(|one, other| {
            one.rank()
                .cmp(&other.rank())
                .then(other.comparison.worsening.total_cmp(&one.comparison.worsening))
        });
        // Across rivals or commits, a mean says nothing.
        let is_between_two = head.is_some_and(|side| !side.is_empty());
        let geometric_mean = if is_between_two { geometric_mean(&chosen) } else { None };
        Self { base, head: head.filter(|side| !side.is_empty()), rows, geometric_mean }
    }

    /// As in "HEAD compared with main".
    pub fn caption(&self) -> Option<String> {
        let base = self.base?;
        Some(self.head.map_or(format!("Compared with {base}"), |head| format!("{head} compared with {base}")))
    }

    /// The rows to show at first, which are `most` at the most, and the others.
    pub fn fold(&self, most: usize) -> (Vec<&Row<'r>>, Vec<&Row<'r>>) {
        let mut shown = 0;
        self.rows.iter().partition(|row| {
            let is_shown = self.rows.len() <= MAX_UNFOLDED || (!row.is_quiet() && shown < most);
            shown += usize::from(is_shown);
            is_shown
        })
    }
}

/// As in "2 slower and 280 same".
pub fn tally<'r>(rows: impl IntoIterator<Item = &'r Row<'r>>) -> String {
    let mut counts: IndexMap<&str, usize> = IndexMap::new();
    rows.into_iter().for_each(|row| *counts.entry(row.comparison.word()).or_default() += 1);
    words::list(counts.into_iter().map(|(word, count)| format!("{count} {word}")), "and")
}

/// The marks that these rows bear, each once.
pub fn marks<'r>(rows: impl IntoIterator<Item = &'r Row<'r>>) -> IndexSet<Mark> {
    rows.into_iter().filter_map(|row| row.head.as_ref().err().copied()).collect()
}

/// What a reader must know to read these rows: their marks, what does not gate, and what would decide them.
pub fn notes(report: &Report, rows: &[&Row]) -> Vec<String> {
    let marks =
        marks(rows.iter().copied()).into_iter().map(|mark| format!("({}): {}", mark.name(), mark.meaning()));
    let those = |test: fn(&ComparisonResult) -> bool| rows.iter().filter(move |row| test(row.comparison));
    let uneven: Vec<&String> = those(|one| one.uneven).map(|row| &row.name).collect();
    let uneven = (!uneven.is_empty())
        .then(|| format!("only some samples changed, so the figures are means: {}", words::some(&uneven)));
    let ungated: IndexSet<&str> = those(|one| !one.gating && one.verdict == Verdict::Slower)
        .map(|row| row.comparison.metric.name())
        .collect();
    let ungated = ungated.first().filter(|_| report.gate.is_some()).map(|first| {
        let names: Vec<&str> = ungated.iter().map(|name| MetricId::of(name).in_words()).collect();
        format!("not gating: {}; --gate {} changes that", words::some(&names), quoting::word(first))
    });
    let needs = those(|one| one.gating).filter_map(|row| row.comparison.worth_sampling).max();
    let advice = needs
        .filter(|_| report.gate.is_none())
        .map(|needs| format!("inconclusive: {}", wording::advice(needs)));
    marks.chain(uneven).chain(ungated).chain(advice).collect()
}

/// Of the largest set of gating rows that have one unit and direction.
fn geometric_mean(comparisons: &[&ComparisonResult]) -> Option<GeometricMean> {
    let gating = || comparisons.iter().filter(|one| one.gating);
    let mut logs: IndexMap<(&str, bool), Vec<f64>> = IndexMap::new();
    for one in gating() {
        let log = one.ratio.map(f64::ln).filter(|log| log.is_finite());
        logs.entry((one.unit, one.better == Better::Lower)).or_default().extend(log);
    }
    let ((unit, _), logs) = logs.into_iter().rev().max_by_key(|(_, logs)| logs.len())?;
    let name = match unit {
        _ if logs.len() == gating().count() => "geometric mean".into(),
        "ns" => format!("geometric mean of {} times", logs.len()),
        "bytes" => format!("geometric mean of {} sizes", logs.len()),
        _ => format!("geometric mean of {} in {unit}", logs.len()).trim_end_matches(" in ").into(),
    };
    (logs.len() > 1).then(|| GeometricMean { ratio: crate::stats::summary::mean(&logs).exp(), name })
}

#[cfg(test)]
mod tests {
    use super::agrees;

    #[test]
    fn two_figures_stand_beside_a_change_only_if_they_bear_it_out() {
        assert!(agrees(1.305, 1.3));
        assert!(agrees(1.0002, 0.9999));
        assert!(!agrees(251.0 / 231.0, 0.967));
        assert!(!agrees(1.004, 0.996));
        assert!(!agrees(1.2, 1.05));
    }
}
