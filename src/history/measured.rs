//! What a run adds to the history of each benchmark. It is part of `summary.json`, so fields are only ever added.

use std::collections::{BTreeMap, HashMap};

use journal::{
    BenchmarkId, Better, Comparison, Grade, Group, Hooks, Judgement, KnownPass, Mode, Purpose, RunState,
    SideRole, Status, Verdict,
};
use serde::{Deserialize, Serialize};

use crate::analysis::acceptance::{self, NightResult};
use crate::analysis::gate;
use crate::analysis::limits;
use crate::analysis::night::{self, Course};
use crate::metrics::{self, Column, MetricId};
use crate::public_names;
use crate::stats::summary::median;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Measured {
    pub name: String,
    pub title: String,
    /// As JSON.
    pub parameters: String,
    pub command: String,
    /// The digest of its executable, unless the project itself builds that.
    pub runtime: Option<String>,
    /// The worst gating verdict of the night's comparison, if it made one.
    #[serde(default, with = "public_names::optional")]
    pub confirmation: Option<Verdict>,
    pub metrics: Vec<Median>,
    #[serde(default)]
    pub definition: Option<Definition>,
    /// For a backfill, which measures other commits than the working tree's.
    #[serde(default)]
    pub commit: Option<String>,
    /// The commit that the paired ratios refer to.
    #[serde(default)]
    pub against: Option<String>,
    #[serde(default)]
    pub night: Option<Box<NightResult>>,
}

/// What a build is called among the benchmarks.
const BUILD: &str = "[build]";

/// Checksums of what decides a benchmark's work besides its command.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Definition {
    pub hooks: u32,
    pub variables: u32,
    pub input: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Median {
    pub metric: String,
    pub unit: String,
    #[serde(with = "public_names")]
    pub better: Better,
    pub value: f64,
    #[serde(default)]
    pub paired: Option<Paired>,
}

/// This commit's figure over the other's, when the two were measured together.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Paired {
    pub ratio: f64,
    pub interval: Option<(f64, f64)>,
    #[serde(with = "public_names")]
    pub verdict: Verdict,
}

impl Paired {
    pub const SAME: Self = Self { ratio: 1.0, interval: Some((1.0, 1.0)), verdict: Verdict::Same };

    fn of(row: &Comparison) -> Option<Self> {
        let ratio = row.ratio.filter(|ratio| ratio.is_normal() && *ratio > 0.0)?;
        let interval = row.interval.filter(|(low, high)| low.is_finite() && high.is_finite());
        Some(Self { ratio, interval, verdict: row.verdict })
    }
}

impl Measured {
    pub fn is_build(&self) -> bool {
        self.title == BUILD
    }

    pub fn is_called(&self, name: &str) -> bool {
        self.name == name || self.title == name
    }

    /// What differs from an earlier run, of what the suite defines.
    pub fn redefined_since(&self, earlier: &Self) -> impl Iterator<Item = &'static str> + use<> {
        let both = self.definition.zip(earlier.definition);
        let differs = |part: fn(Definition) -> u32| both.is_some_and(|(now, then)| part(now) != part(then));
        let parts = [
            ("command", self.command != earlier.command),
            ("hooks", differs(|one| one.hooks)),
            ("variables", differs(|one| one.variables)),
            ("input", differs(|one| one.input)),
        ];
        parts.into_iter().filter_map(|(name, differs)| differs.then_some(name))
    }

    fn compared(mut self, against: &str, judgement: &Judgement) -> Self {
        let rows: HashMap<&str, &Comparison> =
            judgement.comparisons.iter().map(|row| (row.metric.as_str(), row)).collect();
        for figure in &mut self.metrics {
            figure.paired = rows.get(figure.metric.as_str()).and_then(|row| Paired::of(row));
        }
        Self { against: Some(against.into()), ..self }
    }
}

pub fn parameters(planned: &journal::Benchmark) -> String {
    let sorted: BTreeMap<_, _> =
        planned.parameters.iter().map(|(name, value)| (name, crate::report::parameter(value))).collect();
    serde_json::json!(sorted).to_string()
}

/// Empty unless the run is over and its evidence holds. A benchmark that failed costs only its own point.
pub fn all(state: &RunState) -> Vec<Measured> {
    let is_proven = state.cleanup.as_ref().is_some_and(|cleanup| cleanup.grade == Grade::Proven);
    let counts = match state.status {
        Some(Status::ChecksPassed) => true,
        Some(Status::Failed | Status::Unsupported) => is_proven && state.rejections.is_empty(),
        _ => false,
    };
    match state.plan.mode {
        Mode::Bench | Mode::Run | Mode::Night(_)
            if counts && state.plan.side(SideRole::InPlace).is_some() =>
        {
            in_place(state)
        }
        Mode::Backfill(_) if counts => backfilled(state),
        _ => Vec::new(),
    }
}

/// The benchmarks of the planned groups that have all their samples. A score of phases needs every one of them.
fn completed(state: &RunState) -> impl Iterator<Item = BenchmarkId> {
    let is_planned = |group: &&Group| group.purpose.original().is_none() && !group.purpose.is_bisection();
    let mut ids: Vec<BenchmarkId> =
        state.finished_groups().iter().filter(is_planned).flat_map(|group| group.members.clone()).collect();
    ids.sort_unstable();
    let is_cut_short = state.status != Some(Status::ChecksPassed) && state.plan.scoring().is_some();
    ids.into_iter().filter(move |&id| {
        !is_cut_short && !state.benchmarks[id].has_failed() && !state.benchmarks[id].samples.is_empty()
    })
}

fn judgement<'a>(state: &'a RunState, group: &Group) -> Option<&'a Judgement> {
    gate::of_pairs(state, &group.pairs).0.into_iter().next()
}

fn in_place(state: &RunState) -> Vec<Measured> {
    // Of a benchmark's two references, the first stands.
    let courses: HashMap<_, _> =
        night::courses(state).into_iter().rev().map(|one| (one.0.benchmark, one)).collect();
    let results = acceptance::results(state);
    let with_night = |id| {
        let mut one = measured(state, id, id);
        let Some(&(reference, course)) = courses.get(&id) else { return one };
        if let Course::Compared(group) | Course::Unrunnable(group) = course {
            one.confirmation = Some(gate::worst(state.judgements_of(group)).unwrap_or(Verdict::Inconclusive));
        }
        // The first release recorded no lineage, and its nights accepted nothing.
        if state.origin.lineage.is_none() {
            return one;
        }
        one.night = results.get(&id).cloned().map(Box::new);
        if results.get(&id).is_some_and(|night| night.outcome == journal::GateOutcome::Regressed) {
            one.confirmation = Some(Verdict::Slower);
        }
        match course {
            Course::Compared(group) => match judgement(state, group) {
                Some(judged) => one.compared(night::base_commit(state, group), judged),
                None => one,
            },
            Course::Known(KnownPass::SameTree) | Course::Baseline => {
                one.metrics.iter_mut().for_each(|figure| figure.paired = Some(Paired::SAME));
                let own = state.origin.source.value().map(|source| &source.commit);
                let against = if matches!(course, Course::Baseline) { own } else { Some(&reference.commit) };
                Measured { against: against.cloned(), ..one }
            }
            _ => one,
        }
    };
    completed(state).map(with_night).chain(of_build(state)).collect()
}

/// A build's own figures are a series only if the suite has a gate on any.
fn of_build(state: &RunState) -> Option<Measured> {
    let side = state.plan.side(SideRole::InPlace)?;
    let build = state.plan.sides[side]
        .build
        .as_ref()
        .filter(|build| !build.limits.is_empty() || build.size_threshold.is_some())?;
    let median = |(metric, unit, value): (&str, &str, f64)| Median {
        metric: metric.into(),
        unit: unit.into(),
        better: Better::Lower,
        value,
        paired: None,
    };
    let built = Measured {
        name: BUILD.into(),
        title: BUILD.into(),
        parameters: "{}".into(),
        command: build.command.text.to_string(),
        metrics: limits::of_build(state, side).into_iter().map(median).collect(),
        ..Measured::default()
    };
    state.sides[side].artifacts.is_some().then_some(built)
}

/// Those of one commit stand together.
fn backfilled(state: &RunState) -> Vec<Measured> {
    let commit = |id: BenchmarkId| state.plan.commit(state.plan.benchmarks[id].side);
    let at_commit =
        |id, planned| Measured { commit: Some(commit(id).into()), ..measured(state, id, planned) };
    let older = state.finished_groups().iter().filter_map(|group| {
        let Purpose::Backfill(planned) = group.purpose else { return None };
        let judged = judgement(state, group)?;
        Some(at_commit(judged.pair.candidate, planned).compared(commit(planned), judged))
    });
    completed(state).map(|id| at_commit(id, id)).chain(older).collect()
}

/// The samples of `id`, which repeats `original` or is that itself.
fn measured(state: &RunState, id: BenchmarkId, original: BenchmarkId) -> Measured {
    let planned = &state.plan.benchmarks[original];
    let samples = &state.benchmarks[id].samples;
    let of = |column: Column| {
        let values = column.values(samples);
        (!values.is_empty()).then(|| Median {
            metric: column.id.name().into(),
            unit: column.unit.into(),
            better: column.better,
            value: median(&values),
            paired: None,
        })
    };
    let own = state.origin.project.as_ref().unwrap_or(&state.origin.folder).as_path();
    let is_built = |file: &journal::Fingerprint| {
        file.path.as_path().starts_with(own) || state.plan.is_in_checkout(file.path.as_path())
    };
    Measured {
        name: planned.name.clone(),
        title: planned.title.clone(),
        parameters: parameters(planned),
        command: planned.command.text.to_string(),
        runtime: state.benchmarks[id]
            .executable()
            .filter(|file| !is_built(file))
            .map(|file| format!("{:.16}", file.sha256)),
        metrics: metrics::columns(&MetricId::JUDGED, samples)
            .filter(|column| column.id.is_meaningful_for(planned) && !column.is_undirected)
            .filter_map(of)
            .collect(),
        definition: Some(definition(state, original)),
        ..Measured::default()
    }
}

fn definition(state: &RunState, id: BenchmarkId) -> Definition {
    fn checksum<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> u32 {
        crc32fast::hash(&parts.into_iter().collect::<Vec<_>>().join(&0))
    }
    let planned = &state.plan.benchmarks[id];
    let Hooks { setup, prepare, conclude, cleanup } = &planned.hooks;
    let service = planned.service.iter().map(|service| &service.command.text.0[..]);
    let input = state.benchmarks[id].binding.iter().flat_map(|binding| &binding.input);
    Definition {
        hooks: checksum(
            [setup, prepare, conclude, cleanup]
                .map(|hook| hook.as_ref().map_or(&[][..], |hook| &hook.text.0))
                .into_iter()
                .chain(service),
        ),
        variables: checksum(planned.place.env.iter().flat_map(|(name, value)| [&name.0[..], &value.0])),
        // What a hook writes may be random.
        input: checksum(
            input.filter(|file| !state.hook_made.contains(&file.path)).map(|file| file.sha256.as_bytes()),
        ),
    }
}
