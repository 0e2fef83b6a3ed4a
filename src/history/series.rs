//! One series for each project, benchmark, metric and machine, with its change points.

use std::collections::HashSet;

use indexmap::IndexMap;
use journal::{Better, Verdict};
use rayon::prelude::*;
use serde::{Serialize, Serializer};

use super::acknowledgement::Acknowledgement;
use super::index::{self, Damaged, Whole};
use super::summary::{Head, Measured, Median};
use crate::files::FileError;
use crate::metrics::MetricId;
use crate::quoting;
use crate::report::RunKind;
use crate::stats::steps::{self, Step};
use crate::stats::summary::median;
use crate::store::{RunFilter, Store};
use crate::{public_names, words};

/// The points before the newest that it is held against.
pub const RECENT: usize = 10;

/// The runs that pass a filter, oldest first.
pub struct History {
    pub runs: Vec<Whole>,
    acknowledgements: Vec<Acknowledgement>,
    /// What could not be read, and so is left out.
    pub damaged: Vec<String>,
}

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
    pub project: Option<&'a str>,
    pub suite: Option<&'a str>,
    pub machine: &'a str,
    pub dirty: bool,
    pub points: Vec<Point<'a>>,
    pub change_points: Vec<ChangePoint<'a>>,
    /// The newest point over its predecessors, if it is clearly worse and not yet a change point.
    pub suspect: Option<f64>,
}

#[derive(Serialize)]
pub struct Point<'a> {
    #[serde(skip)]
    pub run: &'a Head,
    #[serde(skip)]
    pub measured: &'a Measured,
    pub run_id: &'a str,
    pub time: jiff::Timestamp,
    pub commit: Option<&'a str>,
    pub value: f64,
    /// What differs from the point before: `command` or `runtime`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changed: Vec<&'static str>,
    #[serde(with = "public_names::optional", skip_serializing_if = "Option::is_none")]
    pub confirmation: Option<Verdict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub acknowledged: Option<&'a str>,
}

#[derive(Serialize)]
pub struct ChangePoint<'a> {
    /// Of the first point after the change.
    pub index: usize,
    pub run_id: &'a str,
    pub before: f64,
    pub after: f64,
    pub ratio: Option<f64>,
    /// `slower` for worse, and `faster` for better.
    #[serde(with = "public_names")]
    pub direction: Verdict,
    pub confidence: f64,
    pub last_before: Option<&'a str>,
    pub first_after: Option<&'a str>,
    /// The `bisect` command that finds the commit, if it is a worsening across commits.
    pub bisect: Option<String>,
    pub acknowledged: Option<&'a str>,
}

fn embedded<S: Serializer>(json: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serde_json::from_str::<serde_json::Value>(json).unwrap_or_default().serialize(serializer)
}

impl History {
    pub fn load(store: &Store, filter: &RunFilter) -> Result<Self, FileError> {
        let mut runs = Vec::new();
        let mut acknowledgements = Vec::new();
        let mut damaged = Vec::new();
        for run in index::all::<Whole>(store)? {
            match run {
                Ok(run) => runs.extend(run.0.is_in(filter).then_some(run)),
                Err(Damaged { run_id, error }) => damaged.push(format!("run {run_id}: {error}")),
            }
        }
        for one in Acknowledgement::all(store) {
            one.map_or_else(|error| damaged.push(error.to_string()), |one| acknowledgements.push(one));
        }

        // A shard that passed twice in one night counts once.
        let mut seen = HashSet::new();
        for (head, measured) in runs.iter_mut().rev().filter(|(_, measured)| !measured.is_empty()) {
            let shard = head.shard.clone().filter(|shard| shard.night.is_some());
            if shard.is_some_and(|shard| !seen.insert((head.project.clone(), head.name.clone(), shard))) {
                measured.clear();
            }
        }

        Ok(Self { runs, acknowledgements, damaged })
    }

    /// `is_wanted` is asked of each metric of each benchmark of each run. A benchmark's series stand together.
    pub fn series(&self, is_wanted: impl Fn(&Head, &Measured, &Median) -> bool) -> Vec<Series<'_>> {
        let mut all: IndexMap<_, IndexMap<_, Series>> = IndexMap::new();
        for (run, measured) in
            self.runs.iter().flat_map(|(run, all)| all.iter().map(move |measured| (run, measured)))
        {
            let acknowledged = self
                .acknowledgements
                .iter()
                .find(|one| one.covers(&run.run_id, [&measured.name, &measured.title]));
            let key =
                (&run.project, &run.name, &measured.title, &measured.parameters, &run.machine, run.dirty);
            let own = all.entry(key).or_default();
            for figure in measured.metrics.iter().filter(|figure| is_wanted(run, measured, figure)) {
                let series = own.entry((&figure.metric, &figure.unit));
                let points = &mut series.or_insert_with(|| Series::empty(run, measured, figure)).points;
                let changed = points.last().map(|last| changes(last.measured, measured)).unwrap_or_default();
                points.push(Point {
                    run,
                    measured,
                    run_id: &run.run_id,
                    time: words::timestamp(run.started_ns),
                    commit: run.commit.as_deref(),
                    value: figure.value,
                    changed,
                    confirmation: measured.confirmation,
                    acknowledged: acknowledged.map(|one| one.note.as_str()),
                });
            }
        }
        let mut all: Vec<Series> = all.into_values().flat_map(IndexMap::into_values).collect();
        all.par_iter_mut().for_each(Series::analyse);
        all
    }
}

fn changes(before: &Measured, after: &Measured) -> Vec<&'static str> {
    let runtimes = before.runtime.as_ref().zip(after.runtime.as_ref());
    let both = [
        ("command", before.command != after.command),
        ("runtime", runtimes.is_some_and(|(before, after)| before != after)),
    ];
    both.into_iter().filter(|(_, differs)| *differs).map(|(what, _)| what).collect()
}

/// The level of some values, and how far from it their noise reaches, as a fraction.
pub fn level(values: &[f64]) -> (f64, f64) {
    (median(values), if values.len() < 3 { 0.0 } else { steps::noise(&steps::relative(values)) })
}

impl<'a> Series<'a> {
    fn empty(run: &'a Head, measured: &'a Measured, figure: &'a Median) -> Self {
        Self {
            name: &measured.name,
            label: &measured.title,
            parameters: &measured.parameters,
            metric: MetricId::of(&figure.metric),
            unit: &figure.unit,
            better: figure.better,
            project: run.project.as_deref(),
            suite: run.name.as_deref(),
            machine: &run.machine,
            dirty: run.dirty,
            points: Vec::new(),
            change_points: Vec::new(),
            suspect: None,
        }
    }

    pub fn values(&self) -> Vec<f64> {
        self.points.iter().map(|point| point.value).collect()
    }

    fn analyse(&mut self) {
        const MIN: f64 = 0.02;
        let values = self.values();
        self.change_points = steps::steps(&values).into_iter().map(|step| self.change_point(step)).collect();
        let since = self
            .change_points
            .last()
            .map_or(0, |change| change.index)
            .max(values.len().saturating_sub(2 * RECENT));
        if let Some((&newest, earlier)) =
            values[since..].split_last().filter(|(_, earlier)| earlier.len() >= 3)
        {
            let (level, noise) = level(earlier);
            let is_worse = self.better.is_worse(newest, level, MIN.max(4.0 * noise));
            let is_explained = self.points.last().is_some_and(|point| {
                point.acknowledged.is_some()
                    || matches!(point.confirmation, Some(Verdict::Same | Verdict::Faster))
            });
            self.suspect = (is_worse && !is_explained && level > 0.0).then(|| newest / level);
        }
    }

    fn change_point(&self, Step { index, before, after, confidence }: Step) -> ChangePoint<'a> {
        let last = &self.points[index - 1];
        let first = &self.points[index];
        let is_worse = self.better.is_worse(after, before, 0.0);
        let ends = last.commit.zip(first.commit).filter(|(good, bad)| good != bad && is_worse && !self.dirty);
        let gate = if self.metric == MetricId::Wall {
            String::new()
        } else {
            format!(" --gate {}", quoting::word(self.metric.name()))
        };
        let subject = if first.run.kind == RunKind::Run {
            format!("-b {}", quoting::word(self.label))
        } else {
            format!("-- {}", quoting::word(&first.measured.command))
        };
        ChangePoint {
            index,
            run_id: first.run_id,
            before,
            after,
            ratio: (before > 0.0).then(|| after / before),
            direction: if is_worse { Verdict::Slower } else { Verdict::Faster },
            confidence,
            last_before: last.commit,
            first_after: first.commit,
            bisect: ends.map(|(good, bad)| format!("runproof bisect {good:.12} {bad:.12}{gate} {subject}")),
            acknowledged: self.points[index..].iter().take(RECENT).find_map(|point| point.acknowledged),
        }
    }
}
