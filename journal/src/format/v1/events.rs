//! The events of format 1, and those parts of them that have another shape in format 2.

use serde::{Deserialize, Serialize};

use super::types::{
    Benchmark, Build, Checkout, CleanupResult, Failure, Finding, Fingerprint, HostActivity, Judgement,
    Layout, Level, Note, Origin, Pair, Phase, PhaseScoring, Reading, Reference, Resource, Settings, Status,
    StopReason, Supervision, Task, TaskOutcome,
};
use crate::format::{CodecError, named, positional};

#[derive(Serialize, Deserialize)]
struct Entry {
    at: u64,
    event: Event,
}

/// A field that is marked `skip_deserializing` is new in format 2, and [`Upgrader`] fills it in. One that is
/// marked `skip_serializing` is gone from format 2.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Event {
    Created(Box<Origin>, Box<Plan>),
    Supervised(Supervision),
    Resumed,
    EpochStarted(Level),
    Entered(Phase),
    Acquired(Resource),
    Released(usize),
    BatchStarted {
        id: u64,
        tasks: Vec<(Task, u32)>,
    },
    BatchFinished {
        id: u64,
        outcomes: Vec<TaskOutcome>,
    },
    Built {
        side: usize,
        artifacts: Result<Vec<Fingerprint>, Failure>,
    },
    Bound(usize, Binding),
    BlockOpened {
        members: Vec<usize>,
        #[serde(skip_deserializing)]
        is_one_round: bool,
    },
    BlockClosed,
    SamplingDone(usize),
    Judged(Judgement),
    GroupFinished,
    Extended {
        sides: Vec<Side>,
        benchmarks: Vec<Benchmark>,
        group: Group,
        #[serde(skip_serializing)]
        probe: Probe,
    },
    Found(Finding),
    HostObserved(Box<HostActivity>),
    Noted(Note),
    Stopped(StopReason),
    CleanedUp(CleanupResult),
    Checked {
        side: usize,
        failure: Option<Failure>,
    },
    Finished(Status),
    IterationRestarted,
}

#[derive(Deserialize)]
enum Probe {
    Narrow,
    Confirm,
    History(usize),
}

#[derive(Serialize, Deserialize)]
struct Plan {
    #[serde(skip_deserializing)]
    mode: Mode,
    #[serde(skip_serializing)]
    kind: RunKind,
    name: Option<String>,
    pinned: Vec<Fingerprint>,
    sides: Vec<Side>,
    benchmarks: Vec<Benchmark>,
    groups: Vec<Group>,
    /// The good commit, the bad commit, and whether the threshold is fixed.
    #[serde(skip_serializing)]
    search: Option<(String, String, bool)>,
    #[serde(skip_serializing)]
    harness: Option<PhaseScoring>,
    #[serde(skip_serializing)]
    observation: bool,
    #[serde(skip_serializing)]
    watch: Option<Box<HistoryCheck>>,
    settings: Settings,
}

#[derive(Deserialize)]
enum RunKind {
    Bench,
    Run,
    Compare,
    Bisect,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "snake_case")]
enum Mode {
    #[default]
    Bench,
    Run,
    Night(Box<HistoryCheck>),
    Compare,
    Bisect {
        fixed_threshold: bool,
    },
}

#[derive(Serialize, Deserialize)]
struct HistoryCheck {
    tonight: Side,
    references: Vec<Reference>,
}

#[derive(Serialize, Deserialize)]
struct Side {
    #[serde(skip_deserializing)]
    role: SideRole,
    label: String,
    checkout: Option<Checkout>,
    build: Option<Build>,
}

#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "snake_case")]
enum SideRole {
    InPlace,
    Baseline,
    Candidate,
    #[default]
    Added,
}

#[derive(Serialize, Deserialize)]
struct Group {
    #[serde(skip_deserializing)]
    purpose: Purpose,
    members: Vec<usize>,
    pairs: Vec<Pair>,
    layout: Layout,
    threshold: f64,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "snake_case")]
enum Purpose {
    #[default]
    Measure,
    Iterations(PhaseScoring),
    Case,
    Control,
    BisectEnds,
    BisectStep,
    BisectConfirm,
    HistoryCheck(usize),
}

#[derive(Serialize, Deserialize)]
struct Binding {
    executable: Reading<Fingerprint>,
    /// In format 1, this held the script of a benchmark that had no input.
    input: Option<Fingerprint>,
    #[serde(skip_deserializing)]
    script: Option<Fingerprint>,
}

/// Translates the entries of one journal, in order. Format 2 states some facts in an event that format 1 left
/// to the plan, so the upgrader remembers that much of it.
#[derive(Default)]
pub struct Upgrader {
    layouts: Vec<Layout>,
    finished_groups: usize,
    has_input: Vec<bool>,
}

impl Upgrader {
    pub fn upgrade(&mut self, bytes: &[u8]) -> Result<Vec<u8>, CodecError> {
        let mut entry: Entry = positional::decode(bytes)?;
        match &mut entry.event {
            Event::Created(_, plan) => {
                upgrade_plan(plan);
                *self = Self::default();
                self.remember(&plan.benchmarks, &plan.groups);
            }
            Event::Extended { benchmarks, group, probe, .. } => {
                group.purpose = match *probe {
                    Probe::Narrow => Purpose::BisectStep,
                    Probe::Confirm => Purpose::BisectConfirm,
                    Probe::History(suspect) => Purpose::HistoryCheck(suspect),
                };
                self.remember(benchmarks, std::slice::from_ref(group));
            }
            Event::GroupFinished => self.finished_groups += 1,
            Event::BlockOpened { is_one_round, .. } => {
                let layout = self.layouts.get(self.finished_groups);
                *is_one_round = matches!(layout, Some(Layout::Blocks | Layout::Sequential));
            }
            Event::Bound(id, binding) if self.has_input.get(*id) == Some(&false) => {
                binding.script = binding.input.take();
            }
            _ => {}
        }
        named::encode(&entry)
    }

    fn remember(&mut self, benchmarks: &[Benchmark], groups: &[Group]) {
        self.has_input.extend(benchmarks.iter().map(|benchmark| benchmark.input.is_some()));
        self.layouts.extend(groups.iter().map(|group| group.layout));
    }
}

fn upgrade_plan(plan: &mut Plan) {
    // Format 1 has a reference for each metric, and only a benchmark's commit is still of use.
    if let Some(check) = &mut plan.watch {
        check.references.dedup_by_key(|reference| reference.benchmark);
    }
    plan.mode = match plan.kind {
        RunKind::Bench => Mode::Bench,
        RunKind::Run => plan.watch.take().map_or(Mode::Run, Mode::Night),
        RunKind::Compare => Mode::Compare,
        RunKind::Bisect => {
            Mode::Bisect { fixed_threshold: plan.search.as_ref().is_some_and(|search| search.2) }
        }
    };
    let roles: &[SideRole] = match plan.kind {
        RunKind::Bench | RunKind::Run => &[SideRole::InPlace],
        RunKind::Compare | RunKind::Bisect => &[SideRole::Baseline, SideRole::Candidate],
    };
    for (side, &role) in plan.sides.iter_mut().zip(roles) {
        side.role = role;
    }
    let count = plan.groups.len();
    for (index, group) in plan.groups.iter_mut().enumerate() {
        group.purpose = match plan.harness.take() {
            Some(scoring) => Purpose::Iterations(scoring),
            None if plan.search.is_some() => Purpose::BisectEnds,
            None if plan.observation && index + 1 == count => Purpose::Control,
            None if plan.observation => Purpose::Case,
            None => Purpose::Measure,
        };
    }
}
