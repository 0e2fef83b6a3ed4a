//! One series for each benchmark and metric of a project.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use journal::{Better, Verdict};
use rayon::prelude::*;
use serde::{Serialize, Serializer};

use super::changes::{self, Findings};
use super::measured::{Measured, Median};
use super::point::Occasion;
pub use super::point::Point;
use super::timeline::Timeline;
use crate::metrics::MetricId;
use crate::report::RunKind;
use crate::{public_names, quoting, words};

#[derive(Serialize)]
pub struct Series<'a> {
    pub name: &'a str,
    /// The name with its parameters.
    pub label: &'a str,
    #[serde(serialize_with = "embedded")]
    pub parameters: &'a str,
    pub metric: MetricId<'a>,
    pub unit: &'a str,
    #[serde(with = "public_names")]
    pub better: Better,
    /// These three are the newest point's.
    pub project: Option<&'a str>,
    pub suite: Option<&'a str>,
    pub machine: &'a str,
    pub dirty: bool,
    pub points: Vec<Point<'a>>,
    #[serde(flatten)]
    pub findings: Findings<'a>,
    #[serde(skip)]
    pub timeline: &'a Timeline<'a>,
    /// What the metrics of one benchmark share.
    #[serde(skip)]
    group: usize,
}

fn embedded<S: Serializer>(json: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serde_json::from_str::<serde_json::Value>(json).unwrap_or_default().serialize(serializer)
}

/// A timeline, with what its points share.
pub struct Source<'a> {
    timeline: &'a Timeline<'a>,
    occasions: Vec<Occasion<'a>>,
    commit_ids: IndexSet<&'a str>,
}

/// One benchmark in one run.
type Record<'a> = (&'a Occasion<'a>, &'a Measured);

impl<'a> Source<'a> {
    pub fn new(timeline: &'a Timeline<'a>) -> Self {
        let mut commit_ids = IndexSet::new();
        let mut occasions = Vec::new();
        for entry in &timeline.entries {
            occasions.push(Occasion {
                entry,
                commit_id: commit_ids.insert_full(entry.commit.unwrap_or_default()).0,
                described: entry.commit.and_then(|commit| timeline.commits.get(commit)),
                time: words::timestamp(entry.run.started_ns).to_string(),
                day: words::timestamp(timeline.time(entry)),
            });
            let mut others: Vec<&str> =
                entry.measured.iter().filter_map(|one| one.against.as_deref()).collect();
            others.dedup();
            commit_ids.extend(others);
        }
        Self { timeline, occasions, commit_ids }
    }

    /// The records of each benchmark. Without paired ratios to join them, each machine has its own.
    fn benchmarks(&'a self, is_wanted: &dyn Fn(&Measured) -> bool) -> Vec<Vec<Record<'a>>> {
        // A suite is known by its file. Where a run does not say that, its name leads there.
        let runs = self.occasions.iter().map(|one| one.entry);
        let files: HashMap<(&Path, &Option<String>), &Option<String>> = runs
            .filter_map(|entry| {
                Some(((entry.subfolder, &entry.run.name), &entry.run.lineage.as_ref()?.suite))
            })
            .collect();
        let mut suites: IndexMap<_, IndexMap<_, Vec<Record>>> = IndexMap::new();
        for occasion in &self.occasions {
            let (entry, run) = (occasion.entry, occasion.entry.run);
            let by_name = || files.get(&(entry.subfolder, &run.name)).copied().unwrap_or(&run.name);
            let file = run.lineage.as_ref().map_or_else(by_name, |lineage| &lineage.suite);
            let suite = suites.entry((entry.subfolder, file, is_dirty(occasion))).or_default();
            for measured in entry.measured.iter().filter(|one| is_wanted(one)) {
                suite.entry((&measured.title, &measured.parameters)).or_default().push((occasion, measured));
            }
        }
        let by_machine = |records: Vec<Record<'a>>| {
            let is_paired = records.iter().any(|(_, measured)| measured.against.is_some());
            let mut machines: IndexMap<_, Vec<Record>> = IndexMap::new();
            for record in records {
                machines.entry((!is_paired).then_some(&record.0.entry.run.machine)).or_default().push(record);
            }
            machines.into_values()
        };
        suites.into_values().flat_map(IndexMap::into_values).flat_map(by_machine).collect()
    }

    fn metrics(
        &'a self,
        mut records: Vec<Record<'a>>,
        group: usize,
        is_wanted: &(dyn Fn(&Median) -> bool + Sync),
    ) -> Vec<Series<'a>> {
        // A shard that ran twice in one night counts once.
        let mut seen = HashSet::new();
        records.reverse();
        records.retain(|(one, _)| {
            one.entry
                .run
                .shard
                .as_ref()
                .filter(|shard| shard.night.is_some())
                .is_none_or(|shard| seen.insert(shard))
        });
        let mut all: IndexMap<_, (Better, Vec<Point>)> = IndexMap::new();
        for &(occasion, measured) in records.iter().rev() {
            let against = measured.against.as_deref().and_then(|commit| self.commit_ids.get_index_of(commit));
            let acknowledged = occasion.entry.acknowledged(measured);
            for figure in measured.metrics.iter().filter(|figure| is_wanted(figure)) {
                let (better, points) = all.entry((&figure.metric, &figure.unit)).or_default();
                let ratio = against.zip(figure.paired.as_ref());
                let mut point = Point {
                    occasion,
                    measured,
                    value: figure.value,
                    ratio,
                    level: None,
                    changed: Vec::new(),
                    acknowledged,
                };
                if let Some(earlier) =
                    points.iter().rfind(|earlier| point.is_merged() || !earlier.is_merged())
                {
                    point.changed = point.changes_since(earlier);
                }
                *better = figure.better;
                points.push(point);
            }
        }
        let series =
            |((metric, unit), (better, mut points)): ((&'a String, &'a String), (Better, Vec<Point<'a>>))| {
                let findings = changes::find(&mut points, better, self.timeline);
                let Point { occasion, measured, .. } = points[points.len() - 1];
                let run = occasion.entry.run;
                let mut series = Series {
                    name: &measured.name,
                    label: &measured.title,
                    parameters: &measured.parameters,
                    metric: MetricId::of(metric),
                    unit,
                    better,
                    project: run.project.as_deref(),
                    suite: run.name.as_deref(),
                    machine: &run.machine,
                    dirty: is_dirty(occasion),
                    points,
                    findings,
                    timeline: self.timeline,
                    group,
                };
                series.add_bisect_commands();
                series
            };
        all.into_iter().map(series).collect()
    }
}

/// A night's local edits go to both sides, and a backfill has none.
fn is_dirty(occasion: &Occasion) -> bool {
    let run = occasion.entry.run;
    run.dirty && run.kind != RunKind::Backfill && !(run.is_night == Some(true) && run.lineage.is_some())
}

/// The metrics of a benchmark stand together.
pub fn all<'a>(
    sources: &'a [Source<'a>],
    benchmarks: &dyn Fn(&Measured) -> bool,
    metrics: &(dyn Fn(&Median) -> bool + Sync),
) -> Vec<Series<'a>> {
    let groups: Vec<_> = sources
        .iter()
        .flat_map(|source| source.benchmarks(benchmarks).into_iter().map(move |records| (source, records)))
        .collect();
    groups
        .into_par_iter()
        .enumerate()
        .flat_map_iter(|(group, (source, records))| source.metrics(records, group, metrics))
        .collect()
}

impl Series<'_> {
    pub fn values(&self) -> Vec<f64> {
        self.points.iter().map(|point| point.value).collect()
    }

    /// On the paired line, so that it agrees with the trend and the change beside it.
    pub fn latest(&self) -> Option<String> {
        self.points.last().map(|point| words::figure(point.level.unwrap_or(point.value), self.unit))
    }

    /// Whether the two differ in their metric alone.
    pub fn is_beside(&self, other: &Self) -> bool {
        self.group == other.group
    }

    /// The command that searches two commits for the cause of a change at this point.
    pub fn bisect_command(&self, index: usize, (good, bad): (&str, &str)) -> Option<String> {
        let gate = if self.metric == MetricId::Wall {
            String::new()
        } else {
            format!(" --gate {}", quoting::word(self.metric.name()))
        };
        let first = &self.points[index];
        let subject = if first.entry().run.kind == RunKind::Bench {
            format!("-- {}", quoting::word(&first.measured.command))
        } else {
            format!("-b {}", quoting::word(self.label))
        };
        (good != bad && !self.dirty && !first.measured.is_build())
            .then(|| format!("runproof bisect {good:.12} {bad:.12}{gate} {subject}"))
    }

    fn add_bisect_commands(&mut self) {
        for at in 0..self.findings.change_points.len() {
            let change = &self.findings.change_points[at];
            let ends =
                change.last_before.zip(change.first_after).filter(|_| change.direction == Verdict::Slower);
            self.findings.change_points[at].bisect =
                ends.and_then(|ends| self.bisect_command(change.index, ends));
        }
    }
}
