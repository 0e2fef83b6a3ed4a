//! What history tells a night, and the alarms that it raises.

use serde::{Deserialize, Serialize};

use crate::{BenchmarkId, Side, Timestamp};

/// What a night is held against.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HistoryCheck {
    /// The recipe for a private checkout of the tree that is measured.
    pub tonight: Side,
    /// One for each benchmark that is gated, and then those for new figures.
    pub references: Vec<Reference>,
    /// The commits of earlier nights that git has, oldest first, without tonight's.
    #[serde(default)]
    pub nights: Vec<String>,
    /// Whether an alarm is bisected. `None` does so if it has few commits in question.
    #[serde(default)]
    pub bisects: Option<bool>,
    #[serde(default)]
    pub is_shallow: bool,
}

/// What one benchmark is held against.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reference {
    pub benchmark: BenchmarkId,
    pub basis: Basis,
    pub commit: String,
    /// Whether git lacks that commit.
    pub is_gone: bool,
    /// The position in `nights` from which they may stand in for it.
    pub substitutes: Option<usize>,
    /// A digest of all that decides the comparison: both trees, the local edits and the gate's settings.
    pub inputs: String,
    /// Set if the comparison need not be made.
    pub known: Option<KnownPass>,
    /// The gating metrics in which the night before found a gain.
    pub gains: Vec<String>,
    /// Commits of the nights since acceptance, each with its worst gating ratio. Newest first, and each with a
    /// lower ratio than the one before.
    pub approach: Vec<(String, f64)>,
    /// The alarm that is still open.
    pub alarm: Option<Onset>,
}

/// Why a benchmark is held against that commit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// There was no night before, and the commit is tonight's.
    FirstNight,
    /// The benchmark is new, and the commit is the last night's.
    LastNight,
    #[default]
    Accepted,
    ByHand,
    /// As `ByHand`, for a benchmark that has no accepted commit yet.
    ByHandFirst,
    /// A benchmark's second reference: the accepted commit lacks some of its figures, and this one has them.
    NewFigures,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KnownPass {
    SameTree,
    /// An earlier night passed with the same inputs.
    Earlier {
        run_id: String,
        bound: Option<f64>,
    },
}

/// When a regression was first seen, and where it came in. `summary.json` has it too.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Onset {
    pub run_id: String,
    pub time_ns: Timestamp,
    /// The commits in question are those that `bad` has and `good` lacks.
    pub good: String,
    pub bad: String,
    pub culprit: Option<String>,
    /// Whether a bisection has come to its end, even with no culprit.
    pub is_searched: bool,
    /// Whether the culprit explains only a part of it.
    #[serde(default)]
    pub is_partial: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Alarm {
    pub benchmark: BenchmarkId,
    pub onset: Onset,
    /// The number of commits in question, if git can tell.
    pub count: Option<usize>,
    /// The newest few of them, or the culprit alone.
    pub commits: Vec<Commit>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Commit {
    pub id: String,
    pub subject: String,
    pub author: String,
    pub authored: Timestamp,
}
