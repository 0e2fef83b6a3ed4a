//! `summary.json`: the little that `list` and `history` need of a run. It outlives pruning, so its
//! fields are only ever added to.

use std::fs;

use indexmap::IndexSet;
use journal::{GateOutcome, Grade, Lineage, Mode, Nanos, RunState, SideRole, Status, Timestamp, Verdict};
use serde::{Deserialize, Serialize};

use super::measured::{self, Measured};
use crate::engine::{self, Fault};
use crate::files::{self, FileError};
use crate::public_names::{self, Named};
use crate::report::RunKind;
use crate::report::outcome::Outcome;
use crate::store::RunFolder;
use crate::words;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunSummary {
    #[serde(flatten)]
    pub head: Head,
    /// What the run adds to history.
    pub benchmarks: Vec<Measured>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Head {
    pub run_id: String,
    #[serde(with = "public_names")]
    pub status: Status,
    pub cleanup: String,
    #[serde(with = "public_names")]
    pub kind: RunKind,
    /// The suite's name.
    pub name: Option<String>,
    pub subject: String,
    pub project: Option<String>,
    pub started_ns: Timestamp,
    pub duration_ns: Nanos,
    pub samples: usize,
    pub commit: Option<String>,
    /// Whether a tracked file was edited.
    pub dirty: bool,
    pub machine: String,
    pub shard: Option<Shard>,
    /// Whether the summary is all that is left.
    pub pruned: bool,
    /// Its place in the order of the store's runs, which the first release did not record.
    #[serde(default)]
    pub order_ns: Option<Timestamp>,
    #[serde(default)]
    pub lineage: Option<Lineage>,
    /// Whether it had `--check-history`. It is unknown for a run of the first release that was pruned.
    #[serde(default)]
    pub is_night: Option<bool>,
    /// Earlier releases did not record it; [`Head::outcome`] always has one.
    #[serde(default, with = "public_names::optional")]
    pub outcome: Option<Outcome>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
    pub night: Option<String>,
}

impl Head {
    pub fn outcome(&self) -> Outcome {
        self.outcome.unwrap_or_else(|| self.outcome_with(None))
    }

    fn outcome_with(&self, gate: Option<GateOutcome>) -> Outcome {
        let is_unclean = Grade::from_name(&self.cleanup).is_some_and(|grade| !grade.is_clean());
        Outcome::from_parts(self.status, is_unclean && !self.is_from_hyperfine(), gate)
    }

    pub fn is_clean(&self) -> bool {
        Grade::from_name(&self.cleanup).is_some_and(Grade::is_clean)
    }

    pub fn is_from_hyperfine(&self) -> bool {
        self.kind == RunKind::Bench && self.pruned && !self.is_clean()
    }

    /// Sorts runs from oldest to newest. Without a recorded place, a time that has yet to come says nothing.
    pub fn place(&self, now: Timestamp) -> (Timestamp, Timestamp) {
        let by_clock = if self.started_ns <= now { self.started_ns } else { Timestamp::default() };
        (self.order_ns.unwrap_or(by_clock), self.started_ns)
    }
}

impl RunSummary {
    pub fn of(state: &RunState, supervised: bool) -> Self {
        let plan = &state.plan;
        let origin = &state.origin;
        let status = state.status(supervised);
        let first_side = || {
            plan.benchmark_ids()
                .filter(|&id| matches!(plan.role_of(id), SideRole::InPlace | SideRole::Baseline))
        };
        let titles = || {
            let titles: IndexSet<&str> =
                first_side().take(4).map(|id| plan.benchmarks[id].title.as_str()).collect();
            Vec::from_iter(titles).join(", ")
        };

        let revisions =
            [SideRole::Baseline, SideRole::Candidate].into_iter().filter_map(|role| plan.side(role));
        let sides: String = revisions.flat_map(|side| [" ", &plan.sides[side].label]).collect();
        let head = Head {
            run_id: origin.run_id.clone(),
            status,
            cleanup: state.cleanup.as_ref().map_or("pending", |cleanup| cleanup.grade.name()).into(),
            kind: RunKind::from(&plan.mode),
            name: plan.name.clone(),
            subject: plan.name.clone().unwrap_or_else(titles) + &sides,
            project: origin.project.as_ref().map(ToString::to_string),
            started_ns: state.created(),
            duration_ns: if status == Status::Running { Timestamp::now() } else { state.ended() }.0
                - state.created().0,
            samples: state.benchmarks.iter().map(|measured| measured.samples.len()).sum(),
            commit: origin.source.value().map(|source| source.commit.clone()),
            dirty: origin.source.value().is_some_and(journal::Source::is_dirty),
            machine: words::machine(&origin.host, plan.settings.hardware.as_deref()),
            shard: plan.settings.shard.clone().map(|journal::Shard { index, count, night }| Shard {
                index,
                count,
                night,
            }),
            pruned: false,
            order_ns: origin.order,
            lineage: origin.lineage.clone(),
            is_night: Some(matches!(plan.mode, Mode::Night(_))),
            outcome: Some(Outcome::of(state, supervised)),
        };
        Self { head, benchmarks: measured::all(state) }
    }

    /// From the saved summary if the run is at rest, and otherwise from its journal.
    pub fn read(folder: &RunFolder, is_live: bool) -> Result<Self, Fault> {
        if !is_live && let Some(mut saved) = Self::saved(folder) {
            // On a full disk, pruning may not have been able to say so.
            saved.head.pruned |= !folder.journal().exists() && !folder.report().exists();
            if saved.head.is_night.is_none()
                && let Ok(Some((_, plan))) = folder.created()
            {
                saved.head.is_night = Some(matches!(plan.mode, Mode::Night(_)));
            }
            saved.head.outcome = Some(saved.head.outcome.unwrap_or_else(|| saved.unrecorded_outcome(folder)));
            return Ok(saved);
        }
        engine::view(folder).map(|now| Self::of(&now.state, now.supervised))
    }

    /// For a summary of an earlier release. Without its journal, a night's points still tell what its gate found.
    fn unrecorded_outcome(&self, folder: &RunFolder) -> Outcome {
        if let Ok(state) = journal::read(&folder.journal()) {
            return Outcome::of(&state, false);
        }
        let of_point = |one: &Measured| {
            let confirmed = (one.confirmation == Some(Verdict::Slower)).then_some(GateOutcome::Regressed);
            self.head.outcome_with(one.night.as_ref().map(|night| night.outcome).or(confirmed))
        };
        self.benchmarks.iter().map(of_point).max().unwrap_or(self.head.outcome())
    }

    pub fn saved(folder: &RunFolder) -> Option<Self> {
        serde_json::from_slice(&fs::read(folder.summary()).ok()?).ok()
    }

    pub fn write(&self, folder: &RunFolder) -> Result<(), FileError> {
        files::write_atomically(&folder.summary(), |file| Ok(serde_json::to_writer(file, self)?))
    }
}

/// When each run began, as far as its clock can be believed: no earlier than the runs before it, and for a time
/// that has yet to come, no later than the run after it.
pub fn credible_times(heads: &[Head], now: Timestamp) -> Vec<Timestamp> {
    let mut latest = Timestamp::default();
    let rising = heads.iter().map(|head| {
        (head.started_ns <= now).then(|| {
            latest = latest.max(head.started_ns);
            latest
        })
    });
    let mut next = now;
    let mut times: Vec<Timestamp> = (rising.collect::<Vec<_>>().into_iter().rev())
        .map(|time| {
            next = time.unwrap_or(next);
            next
        })
        .collect();
    times.reverse();
    times
}
