//! `summary.json`: the little that `list` and `history` need of a run. It outlives pruning, so its
//! fields are only ever added to.

use std::fs;
use std::path::Path;

use journal::{BenchmarkId, Better, Host, Nanos, RunKind, RunState, Status, Timestamp, Verdict};
use serde::{Deserialize, Serialize};

use crate::engine::{self, confirm};
use crate::files::{self, FileError};
use crate::linux::host;
use crate::metrics::{self, BUILT_IN};
use crate::stats::summary::median;
use crate::store::{RunFolder, Scope};
use crate::words;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    #[serde(flatten)]
    pub head: Head,
    /// Empty unless the run passed, and measured one tree in place.
    pub benchmarks: Vec<Measured>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Head {
    pub run_id: String,
    pub status: Status,
    pub cleanup: String,
    pub kind: RunKind,
    /// The suite's name.
    pub name: Option<String>,
    pub subject: String,
    pub project: Option<String>,
    pub started_ns: Timestamp,
    pub duration_ns: Nanos,
    pub samples: usize,
    pub commit: Option<String>,
    pub dirty: bool,
    pub machine: String,
    pub shard: Option<journal::Shard>,
    /// Whether the summary is all that is left.
    pub pruned: bool,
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
    pub confirmation: Option<Verdict>,
    pub metrics: Vec<Median>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Median {
    pub metric: String,
    pub unit: String,
    pub better: Better,
    pub value: f64,
}

/// Names the hardware and not the host, since a CI system's hosts come and go.
pub fn machine(host: &Host, label: Option<&str>) -> String {
    let [_, (_, cpu), (_, count), (_, memory)] = host::facts(host);
    format!("{}{count} × {cpu}, {memory}", label.map(|label| format!("{label}: ")).unwrap_or_default())
}

pub fn parameters(planned: &journal::Benchmark) -> String {
    let sorted: std::collections::BTreeMap<_, _> =
        planned.parameters.iter().map(|(name, value)| (name, crate::report::parameter(value))).collect();
    serde_json::json!(sorted).to_string()
}

impl Head {
    pub fn is_clean(&self) -> bool {
        serde_json::from_value(self.cleanup.as_str().into()).is_ok_and(journal::Grade::is_clean)
    }

    pub fn is_in(&self, scope: &Scope) -> bool {
        scope.has(self.project.as_deref().map(Path::new))
    }
}

impl Summary {
    pub fn of(state: &RunState, supervised: bool) -> Self {
        let (plan, origin, status) = (&state.plan, &state.origin, state.status(supervised));
        let first_side =
            || (0..plan.benchmarks.len()).map(BenchmarkId).filter(|&id| plan.benchmarks[id].side.0 == 0);
        let titles = || {
            first_side().take(4).map(|id| plan.benchmarks[id].title.as_str()).collect::<Vec<_>>().join(", ")
        };
        let is_in_place = matches!(plan.kind, RunKind::Bench | RunKind::Run);
        let sides: String =
            plan.sides.iter().take(2).filter(|_| !is_in_place).flat_map(|side| [" ", &side.label]).collect();
        let head = Head {
            run_id: origin.run_id.clone(),
            status,
            cleanup: state
                .settlement
                .as_ref()
                .map_or("pending".into(), |settlement| words::name_of(&settlement.grade)),
            kind: plan.kind,
            name: plan.name.clone(),
            subject: plan.name.clone().unwrap_or_else(titles) + &sides,
            project: origin.project.as_ref().map(ToString::to_string),
            started_ns: state.created(),
            duration_ns: if status == Status::Running { Timestamp::now() } else { state.last_event }.0
                - state.created().0,
            samples: state.benchmarks.iter().map(|progress| progress.samples.len()).sum(),
            commit: origin.source.value().map(|source| source.commit.clone()),
            dirty: origin.source.value().is_some_and(journal::Source::is_dirty),
            machine: machine(&origin.host, plan.settings.hardware.as_deref()),
            shard: plan.settings.shard.clone(),
            pruned: false,
        };
        let counted = first_side().filter(|_| is_in_place && status == Status::ChecksPassed);
        Self { head, benchmarks: counted.map(|id| measured(state, id)).collect() }
    }

    /// From the saved summary if the run is at rest, and otherwise from its journal.
    pub fn read(folder: &RunFolder, is_live: bool) -> Result<Self, String> {
        let saved = fs::read(folder.summary())
            .ok()
            .filter(|_| !is_live)
            .and_then(|bytes| serde_json::from_slice::<Self>(&bytes).ok());
        let from_journal = || {
            engine::snapshot(folder)
                .map(|now| Self::of(&now.state, now.supervised))
                .map_err(|error| error.problem.to_string())
        };
        saved.map_or_else(from_journal, Ok)
    }

    pub fn write(&self, folder: &RunFolder) -> Result<(), FileError> {
        files::write_atomically(&folder.summary(), |file| Ok(serde_json::to_writer(file, self)?))
    }
}

fn measured(state: &RunState, id: BenchmarkId) -> Measured {
    let (planned, progress) = (&state.plan.benchmarks[id], &state.benchmarks[id]);
    let all = metrics::with_reported(&BUILT_IN, &progress.samples);
    let of = |(metric, unit, better): (&str, &str, Better)| {
        let values = metrics::values(&progress.samples, metric);
        (!values.is_empty()).then(|| Median {
            metric: metric.into(),
            unit: unit.into(),
            better,
            value: median(&values),
        })
    };
    let own = state.origin.project.as_ref().unwrap_or(&state.origin.folder).as_path();
    let executable = progress.binding.as_ref().and_then(|binding| binding.executable.value());
    Measured {
        name: planned.name.clone(),
        title: planned.title.clone(),
        parameters: parameters(planned),
        command: planned.command.text.to_string(),
        runtime: executable
            .filter(|file| !file.path.as_path().starts_with(own))
            .map(|file| format!("{:.16}", file.sha256)),
        confirmation: confirm::outcome(state, id),
        metrics: all.filter(|(name, ..)| metrics::is_meaningful(planned, name)).filter_map(of).collect(),
    }
}
