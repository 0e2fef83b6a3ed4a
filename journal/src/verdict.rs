//! What was concluded from a pair of benchmarks. Conclusions are stored, so that better statistics
//! in a later release cannot change what an old run said.

use serde::{Deserialize, Serialize};

use crate::{Better, Commit, Nanos, Pair};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    pub pair: Pair,
    /// False if the run stopped early, so that a resumed run samples on.
    pub is_final: bool,
    pub paired: bool,
    /// Whether it rests on the sides having used identical files, and not on their samples.
    #[serde(default)]
    pub is_identical: bool,
    /// With `lone_rounds`, these are duets.
    pub rounds: u32,
    /// Set if it rests on duets: the rounds in which each side ran alone as well.
    #[serde(default)]
    pub lone_rounds: Option<u32>,
    /// The rounds in which time spent queueing behind other programs was left out of wall time.
    pub adjusted_rounds: u32,
    pub threshold: f64,
    pub comparisons: Vec<Comparison>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub metric: String,
    pub better: Better,
    pub gating: bool,
    /// Candidate over baseline; `None` if the baseline is not positive.
    pub ratio: Option<f64>,
    /// `None` while the samples bound nothing.
    pub interval: Option<(f64, f64)>,
    pub verdict: Verdict,
    /// Whether the change lies in some of the samples only, so that the ratio is one of means.
    pub uneven: bool,
    /// For an inconclusive one: the rounds, and the sampling time, that would probably decide it.
    pub needs: Option<(u64, Nanos)>,
    /// Set if it has another threshold than its judgement.
    #[serde(default)]
    pub threshold: Option<f64>,
}

/// For a metric other than time, `Slower` stands for worse and `Faster` for better.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Slower,
    Faster,
    Same,
    Inconclusive,
}

/// How a bisection ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// Set only if a comparison with the commit before it confirmed the slowdown.
    pub first_bad: Option<String>,
    /// Earlier commits that could not be measured, any of which may be the true culprit.
    pub untested: Vec<String>,
    pub explanation: String,
    /// That commit, as git describes it.
    #[serde(default)]
    pub culprit: Option<Commit>,
    /// The titles of the benchmarks that the finding holds for.
    #[serde(default)]
    pub titles: Vec<String>,
    /// The commit's own ratio, if that is clearly less than the whole range's.
    #[serde(default)]
    pub part: Option<f64>,
    /// Whether the search was for a gain. The commits that have it then count as the bad ones.
    #[serde(default)]
    pub is_gain: bool,
}
