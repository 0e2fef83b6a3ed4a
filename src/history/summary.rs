//! `summary.json`: the little that `list` and `history` need of a run. It outlives pruning, so its
//! fields are only ever added to.

use std::fs;
use std::path::Path;

use journal::{BenchmarkId, Better, Grade, Nanos, RunState, SideRole, Status, Timestamp, Verdict};
use serde::{Deserialize, Serialize};

use crate::analysis::gate;
use crate::engine::{self, Fault};
use crate::files::{self, FileError};
use crate::metrics::{self, Column, MetricId};
use crate::public_names::{self, Named};
use crate::report::RunKind;
use crate::stats::summary::median;
use crate::store::{RunFilter, RunFolder};
use crate::words;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunSummary {
    #[serde(flatten)]
    pub head: Head,
    /// Empty unless the run passed, and measured one tree in place.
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
    /// Whether a tracked file was edited. Such runs form series of their own.
    pub dirty: bool,
    pub machine: String,
    pub shard: Option<Shard>,
    /// Whether the summary is all that is left.
    pub pruned: bool,
    /// Its place in the order of the store's runs, which the first release did not record.
    #[serde(default)]
    pub order_ns: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
    pub night: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Measured {
    pub name: String,
    pub title: String,
    /// As JSON.
    pub parameters: String,
    pub command: String,
    /// The digest of its executable, unless the project itself builds that.
    pub runtime: Option<String>,
    /// What a comparison with the last good commit said, if this run made one.
    #[serde(default, with = "public_names::optional")]
    pub confirmation: Option<Verdict>,
    pub metrics: Vec<Median>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Median {
    pub metric: String,
    pub unit: String,
    #[serde(with = "public_names")]
    pub better: Better,
    pub value: f64,
}

pub fn parameters(planned: &journal::Benchmark) -> String {
    let sorted: std::collections::BTreeMap<_, _> =
        planned.parameters.iter().map(|(name, value)| (name, crate::report::parameter(value))).collect();
    serde_json::json!(sorted).to_string()
}

impl Head {
    pub fn is_clean(&self) -> bool {
        Grade::from_name(&self.cleanup).is_some_and(Grade::is_clean)
    }

    /// Sorts runs from oldest to newest. Without a recorded place, a time that has yet to come says nothing.
    pub fn place(&self, now: Timestamp) -> (Timestamp, Timestamp) {
        let by_clock = if self.started_ns <= now { self.started_ns } else { Timestamp::default() };
        (self.order_ns.unwrap_or(by_clock), self.started_ns)
    }

    pub fn is_in(&self, filter: &RunFilter) -> bool {
        filter.has(self.project.as_deref().map(Path::new))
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
            first_side().take(4).map(|id| plan.benchmarks[id].title.as_str()).collect::<Vec<_>>().join(", ")
        };
        let is_in_place = plan.side(SideRole::InPlace).is_some();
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
            duration_ns: if status == Status::Running { Timestamp::now() } else { state.last_event }.0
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
        };
        let is_history = is_in_place && status == Status::ChecksPassed;
        let benchmarks =
            if is_history { first_side().map(|id| measured(state, id)).collect() } else { Vec::new() };
        Self { head, benchmarks }
    }

    /// From the saved summary if the run is at rest, and otherwise from its journal.
    pub fn read(folder: &RunFolder, is_live: bool) -> Result<Self, Fault> {
        if !is_live && let Some(mut saved) = Self::saved(folder) {
            // On a full disk, pruning may not have been able to say so.
            saved.head.pruned |= !folder.journal().exists() && !folder.report().exists();
            return Ok(saved);
        }
        engine::view(folder).map(|now| Self::of(&now.state, now.supervised))
    }

    pub fn saved(folder: &RunFolder) -> Option<Self> {
        serde_json::from_slice(&fs::read(folder.summary()).ok()?).ok()
    }

    pub fn write(&self, folder: &RunFolder) -> Result<(), FileError> {
        files::write_atomically(&folder.summary(), |file| Ok(serde_json::to_writer(file, self)?))
    }
}

fn measured(state: &RunState, id: BenchmarkId) -> Measured {
    let planned = &state.plan.benchmarks[id];
    let measured = &state.benchmarks[id];
    let all = metrics::columns(&MetricId::JUDGED, &measured.samples);
    let of = |column: Column| {
        let values = column.values(&measured.samples);
        (!values.is_empty()).then(|| Median {
            metric: column.id.name().into(),
            unit: column.unit.into(),
            better: column.better,
            value: median(&values),
        })
    };
    let own = state.origin.project.as_ref().unwrap_or(&state.origin.folder).as_path();
    let executable = measured.executable();
    Measured {
        name: planned.name.clone(),
        title: planned.title.clone(),
        parameters: parameters(planned),
        command: planned.command.text.to_string(),
        runtime: executable
            .filter(|file| !file.path.as_path().starts_with(own))
            .map(|file| format!("{:.16}", file.sha256)),
        confirmation: gate::history_verdicts(state)
            .find(|(suspect, _)| *suspect == id)
            .map(|(_, verdict)| verdict),
        metrics: all
            .filter(|column| column.id.is_meaningful_for(planned) && !column.is_undirected)
            .filter_map(of)
            .collect(),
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
