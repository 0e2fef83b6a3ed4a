//! What a report says of one comparison.

use std::collections::HashSet;

use journal::{BenchmarkId, Comparison, Judgement, Layout, Pair, RunState, Verdict};
use serde::Serialize;

use super::wording;
use crate::analysis::{comparison, duets, gate, night, rounds};
use crate::metrics::MetricId;
use crate::public_names::{self, public_names};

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
    threshold: f64,
    pub rounds: u32,
    lone_rounds: Option<u32>,
    /// For wall time: both sides' own times in each duet.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    duets_ns: Vec<(f64, f64)>,
    pub why_not_duets: Option<String>,
    adjusted_rounds: u32,
    uneven: bool,
    rounds_needed: Option<u64>,
    pub sentence: String,

    #[serde(skip)]
    pub pair: Pair,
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
            judged.comparisons.iter().map(move |one| Self::new(state, judged, method, one))
        };
        judgements.into_iter().flat_map(of).collect()
    }

    fn new(state: &RunState, judgement: &Judgement, method: Method, comparison: &'a Comparison) -> Self {
        let metric = MetricId::of(&comparison.metric);
        let candidate = state.plan.label(judgement.pair.candidate);
        let predicate = wording::predicate(judgement, comparison);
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
            threshold: judgement.threshold,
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
            predicate,
            is_regression: gate::is_regression(comparison),
            wall_gates: gating_wall.is_some(),
            is_news: comparison.gating || (is_change && gating_wall.is_some_and(|wall| !follows(wall))),
        }
    }

    /// The verdict in one word.
    pub fn word(&self) -> &'static str {
        wording::verdict(self.metric, self.verdict)
    }

    /// As signed changes; `None` if the samples bound nothing.
    pub fn interval(&self) -> Option<String> {
        self.low.zip(self.high).map(|interval| wording::signed_interval(Some(interval)))
    }
}
