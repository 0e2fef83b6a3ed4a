//! What a report says of one comparison.

use std::collections::{HashMap, HashSet};

use journal::{BenchmarkId, Better, Comparison, Judgement, Layout, Pair, RunState, Verdict};
use serde::Serialize;

use super::wording;
use crate::analysis::{bisect, comparison, duets, gate, night, rounds};
use crate::metrics::{self, MetricId};
use crate::public_names::{self, public_names};
use crate::words;

/// CPU time that changed within this fraction of wall time's ratio says nothing new.
const FOLLOWS_WALL: f64 = 0.1;

/// How a verdict was reached.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Rounds,
    Duets,
    Blocks,
    Unpaired,
    Identical,
}

public_names! {
    Method { Rounds = "rounds", Duets = "duets", Blocks = "blocks", Unpaired = "unpaired", Identical = "identical" }
}

#[derive(Serialize)]
pub struct ComparisonResult<'a> {
    pub baseline: String,
    pub candidate: String,
    pub metric: MetricId<'a>,
    pub ratio: Option<f64>,
    low: Option<f64>,
    high: Option<f64>,
    pub paired: bool,
    #[serde(with = "public_names")]
    pub method: Method,
    #[serde(with = "public_names")]
    pub verdict: Verdict,
    pub gating: bool,
    pub threshold: f64,
    pub rounds: u32,
    lone_rounds: Option<u32>,
    /// For wall time: both sides' own times in each duet.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub duets_ns: Vec<(f64, f64)>,
    pub why_not_duets: Option<String>,
    pub adjusted_rounds: u32,
    pub uneven: bool,
    rounds_needed: Option<u64>,
    pub sentence: String,

    #[serde(skip)]
    pub pair: Pair,
    /// The interval that people are shown, which for a constant is a point.
    #[serde(skip)]
    pub bounds: Option<(f64, f64)>,
    #[serde(skip)]
    pub unit: &'a str,
    #[serde(skip)]
    pub better: Better,
    /// The ratio, turned so that it is above 1 if the candidate is worse.
    #[serde(skip)]
    pub worsening: f64,
    /// Whether it is inconclusive, and leaves open more than a gate may let pass.
    #[serde(skip)]
    pub is_blocking: bool,
    /// The rounds and the seconds that would probably decide it, if they are worth spending.
    #[serde(skip)]
    pub worth_sampling: Option<(u64, u64)>,
    /// The sentence without its subject.
    #[serde(skip)]
    pub predicate: String,
    #[serde(skip)]
    pub is_regression: bool,
    /// Whether the pair's wall time gates, and so has a row of its own that this one may stand under.
    #[serde(skip)]
    pub wall_gates: bool,
    /// Whether a person needs to be told: it gates, or it shows a change that a gating wall time does not.
    #[serde(skip)]
    pub is_news: bool,
}

impl<'a> ComparisonResult<'a> {
    pub(super) fn all(state: &'a RunState) -> Vec<Self> {
        let mut judgements: Vec<&Judgement> = state.standing_judgements().collect();
        // A night's bisection shows in its alarms.
        if night::check(state).is_some()
            && let Some(search) = state.plan.groups.iter().find(|group| group.purpose.is_bisection())
        {
            judgements.retain(|judged| judged.pair.candidate < search.members[0]);
        }
        judgements.sort_by_key(|judged| judged.pair.candidate);
        let in_blocks = state.plan.groups.iter().filter(|group| group.layout == Layout::Blocks);
        let in_blocks: HashSet<BenchmarkId> = in_blocks.flat_map(|group| group.members.clone()).collect();
        let of = |judged: &'a Judgement| {
            let method = match (judged.is_identical, judged.paired) {
                (true, _) => Method::Identical,
                (false, false) => Method::Unpaired,
                _ if judged.lone_rounds.is_some() => Method::Duets,
                _ if in_blocks.contains(&judged.pair.candidate) => Method::Blocks,
                _ => Method::Rounds,
            };
            let columns =
                metrics::columns(&MetricId::JUDGED, &state.benchmarks[judged.pair.candidate].samples);
            let units: HashMap<&str, &str> = columns.map(|column| (column.id.name(), column.unit)).collect();
            let unbounded: HashSet<&String> = gate::unbounded(state, judged).map(|one| &one.metric).collect();
            let constants = comparison::constants(state, judged.pair);
            let needs_verdict = state.plan.settings.require_verdict;
            judged.comparisons.iter().map(move |one| Self {
                is_blocking: unbounded.contains(&one.metric) || (needs_verdict && gate::is_open(one)),
                ..Self::new(
                    state,
                    judged,
                    method,
                    one,
                    units.get(one.metric.as_str()).unwrap_or(&""),
                    comparison::shown_interval(one, &constants),
                )
            })
        };
        judgements.into_iter().flat_map(of).collect()
    }

    fn new(
        state: &RunState,
        judgement: &Judgement,
        method: Method,
        comparison: &'a Comparison,
        unit: &'a str,
        bounds: Option<(f64, f64)>,
    ) -> Self {
        let metric = MetricId::of(&comparison.metric);
        let candidate = state.plan.label(judgement.pair.candidate);
        let predicate =
            wording::predicate(judgement, &Comparison { interval: bounds, ..comparison.clone() }, unit);
        let gating_wall = comparison::of_wall(judgement).filter(|wall| wall.gating);
        let is_change = matches!(comparison.verdict, Verdict::Slower | Verdict::Faster);
        let follows = |wall: &Comparison| {
            let ratios = wall.ratio.zip(comparison.ratio);
            metric == MetricId::Cpu
                && wall.verdict == comparison.verdict
                && ratios.is_some_and(|(wall, cpu)| (cpu / wall - 1.0).abs() < FOLLOWS_WALL)
        };
        Self {
            baseline: state.plan.label(judgement.pair.baseline),
            sentence: wording::sentence(&candidate, metric, &predicate),
            candidate,
            metric,
            ratio: comparison.ratio,
            low: comparison.interval.map(|interval| interval.0),
            high: comparison.interval.map(|interval| interval.1),
            paired: judgement.paired,
            method,
            verdict: comparison.verdict,
            gating: comparison.gating,
            threshold: comparison.threshold.unwrap_or(judgement.threshold),
            rounds: judgement.rounds,
            lone_rounds: judgement.lone_rounds,
            duets_ns: if method == Method::Duets && metric == MetricId::Wall {
                duets::own_times(&rounds::duets(state, judgement.pair))
            } else {
                Vec::new()
            },
            why_not_duets: state.overlaps.get(&judgement.pair).and_then(|cpus| cpus.clone().err()),
            adjusted_rounds: judgement.adjusted_rounds,
            uneven: comparison.uneven,
            rounds_needed: comparison.needs.map(|needs| needs.0),
            pair: judgement.pair,
            bounds,
            unit,
            better: comparison.better,
            worsening: bisect::worsening(comparison),
            is_blocking: false,
            worth_sampling: wording::worth_sampling(comparison),
            predicate,
            is_regression: gate::is_regression(comparison),
            wall_gates: gating_wall.is_some(),
            is_news: comparison.gating || (is_change && gating_wall.is_some_and(|wall| !follows(wall))),
        }
    }

    /// The verdict in one word.
    pub fn word(&self) -> &'static str {
        wording::verdict(self.unit, self.verdict)
    }

    /// As in "+5.1%"; a dash if the baseline gives no ratio.
    pub fn change(&self) -> String {
        self.ratio.map_or("—".into(), words::signed)
    }

    /// As in "+4.2% to +6.0%"; `None` for a constant, and without a ratio.
    pub fn interval(&self) -> Option<String> {
        wording::interval(self.ratio?, self.bounds)
    }
}
