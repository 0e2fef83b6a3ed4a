//! What has changed in a series, and whether the code or the environment did it.

use indexmap::IndexMap;
use journal::{Better, Verdict};
use serde::Serialize;

use super::line::{self, Node, RECENT};
use super::point::{self, CommitFields, Point};
use super::timeline::Timeline;
use crate::public_names;
use crate::stats::steps::{self, Changes};
use crate::stats::summary::median;

/// The paired line shares a raw change if it makes this part of it, in logarithms.
const SHARED_PART: f64 = 1.0 / 3.0;
/// The detector may place a step this many points from its cause.
const SLACK: usize = 2;

#[derive(Serialize)]
pub struct Change<'a> {
    /// Of the first point after the change, or of the first that a drift has moved.
    pub index: usize,
    /// Of a drift's last point.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end_index: Option<usize>,
    pub run_id: &'a str,
    pub before: f64,
    pub after: f64,
    pub ratio: Option<f64>,
    /// `slower` for worse, and `faster` for better.
    #[serde(with = "public_names")]
    pub direction: Verdict,
    /// Of a step that was tested.
    pub confidence: Option<f64>,
    /// Whether it was found on the paired line.
    pub paired: bool,
    /// What else changed with it.
    pub changed: Vec<&'static str>,
    pub last_before: Option<&'a str>,
    pub first_after: Option<&'a str>,
    pub culprit: Option<CommitFields<'a>>,
    /// The `bisect` command that finds the commit, if it is a worsening across commits.
    pub bisect: Option<String>,
    pub acknowledged: Option<&'a str>,
}

impl Change<'_> {
    /// Whether it came with a new command, hook, variable or input, and so is blamed on no commit.
    pub fn is_redefinition(&self) -> bool {
        self.first_after.is_none() && point::redefines(&self.changed)
    }
}

#[derive(Default, Serialize)]
pub struct Findings<'a> {
    pub change_points: Vec<Change<'a>>,
    pub drifts: Vec<Change<'a>>,
    pub environment_changes: Vec<Change<'a>>,
    /// The newest point over its predecessors, if it is clearly worse, and no comparison or change point covers it.
    pub suspect: Option<f64>,
}

impl<'a> Findings<'a> {
    /// Those that commits may have made.
    pub fn of_code(&self) -> impl Iterator<Item = &Change<'a>> {
        self.change_points.iter().chain(&self.drifts)
    }
}

/// A change between two points, which are neighbours on their line unless it is a drift.
#[derive(Clone, Copy)]
struct Span {
    from: usize,
    to: usize,
    before: f64,
    after: f64,
    /// `None` for a drift.
    confidence: Option<f64>,
}

/// `first` and `last` give the first and the last point of each value in which the changes were found.
fn spans(found: &Changes, first: impl Fn(usize) -> usize, last: impl Fn(usize) -> usize) -> Vec<Span> {
    let steps = found
        .steps
        .iter()
        .map(|step| (step.index - 1, step.index, step.before, step.after, Some(step.confidence)));
    let drifts = found.drifts.iter().map(|drift| (drift.start, drift.end, drift.before, drift.after, None));
    steps
        .chain(drifts)
        .map(|(from, to, before, after, confidence)| Span {
            from: last(from),
            to: first(to),
            before,
            after,
            confidence,
        })
        .collect()
}

struct Finder<'a, 'b> {
    points: &'b [Point<'a>],
    nodes: &'b [Node],
    better: Better,
    timeline: &'a Timeline<'a>,
}

/// Also sets the points' levels.
pub fn find<'a>(points: &mut [Point<'a>], better: Better, timeline: &'a Timeline<'a>) -> Findings<'a> {
    let nodes = line::draw(points);
    let finder = Finder { points, nodes: &nodes, better, timeline };
    let paired =
        spans(&line::changes(&nodes), |node| nodes[node].points.start, |node| nodes[node].points.end - 1);
    let mut code: Vec<Change> = paired.into_iter().map(|span| finder.blamed(span, true)).collect();
    let mut findings = Findings::default();
    let mut machines: IndexMap<&str, Vec<usize>> = IndexMap::new();
    for (index, point) in points.iter().enumerate().filter(|(_, point)| !point.is_merged()) {
        machines.entry(point.machine()).or_default().push(index);
    }
    for indices in machines.values() {
        let values: Vec<f64> = indices.iter().map(|&index| points[index].value).collect();
        let found = steps::changes(&values);
        for span in spans(&found, |at| indices[at], |at| indices[at]) {
            match finder.is_shared(span) {
                Some(true) => {}
                Some(false) if !finder.is_redefined(span) => {
                    findings.environment_changes.push(finder.change(span, false))
                }
                _ => code.push(finder.blamed(span, false)),
            }
        }
        if indices.last() == Some(&(points.len() - 1)) {
            findings.suspect = finder.suspect(&values[found.steps.last().map_or(0, |step| step.index)..]);
        }
    }
    findings.environment_changes.extend(finder.new_machines(&machines));
    findings.environment_changes.sort_by_key(|change| change.index);
    code.sort_by_key(|change| change.index);
    finder.acknowledge(&mut code);
    (findings.drifts, findings.change_points) =
        code.into_iter().partition(|change| change.end_index.is_some());
    findings
}

impl<'a> Finder<'a, '_> {
    /// The points that may hold the cause of a change.
    fn around(&self, span: Span) -> &[Point<'a>] {
        &self.points[(span.from + 1).saturating_sub(SLACK)..self.points.len().min(span.to + SLACK + 1)]
    }

    fn is_redefined(&self, span: Span) -> bool {
        span.confidence.is_some() && self.around(span).iter().any(Point::is_redefined)
    }

    /// Whether the paired line moves with a raw change. `None` if it does not span it.
    fn is_shared(&self, span: Span) -> Option<bool> {
        let last = self.nodes.partition_point(|node| node.points.start <= span.from).checked_sub(1)?;
        let first = self.nodes.partition_point(|node| node.points.end <= span.to);
        if self.nodes.get(first)?.part != self.nodes[last].part {
            return None;
        }
        // The same stretches as the raw levels have, even if one commit fills them.
        let level = |points: &mut dyn Iterator<Item = &Point>| {
            median(
                &points
                    .filter(|point| !point.is_merged())
                    .filter_map(|point| point.level)
                    .take(2 * SLACK + 1)
                    .collect::<Vec<_>>(),
            )
        };
        let smooth =
            level(&mut self.points[span.to..].iter()) / level(&mut self.points[..=span.from].iter().rev());
        let sharp = self.nodes[first].level / self.nodes[last].level;
        Some([smooth, sharp].iter().any(|ratio| ratio.ln() / (span.after / span.before).ln() >= SHARED_PART))
    }

    /// Blamed on no commit.
    fn change(&self, span: Span, paired: bool) -> Change<'a> {
        let Span { from, to, before, after, confidence } = span;
        let index = if confidence.is_some() { to } else { from + 1 };
        let causes = if paired { &self.points[from + 1..=to] } else { self.around(span) };
        let mut changed: Vec<_> = causes.iter().flat_map(|point| point.changed.iter().copied()).collect();
        changed.sort_unstable();
        changed.dedup();
        Change {
            index,
            end_index: confidence.is_none().then_some(to),
            run_id: &self.points[index].entry().run.run_id,
            before,
            after,
            ratio: (before > 0.0).then(|| after / before),
            direction: if self.better.is_worse(after, before, 0.0) {
                Verdict::Slower
            } else {
                Verdict::Faster
            },
            confidence,
            paired,
            changed,
            last_before: None,
            first_after: None,
            culprit: None,
            bisect: None,
            acknowledged: None,
        }
    }

    fn blamed(&self, span: Span, paired: bool) -> Change<'a> {
        let change = self.change(span, paired);
        let [last, first] = [span.from, span.to].map(|index| self.points[index].entry().commit);
        // Later nights carry the alarm on, with the culprit if one of them has found it.
        let alarms =
            self.points[span.to..].iter().filter_map(|point| point.measured.night.as_ref()?.alarm.as_ref());
        let alarm = alarms
            .take(RECENT)
            .filter(|alarm| Some(&*alarm.bad) == first && paired && change.direction == Verdict::Slower)
            .last();
        let found = alarm.filter(|alarm| !alarm.is_partial).and_then(|alarm| alarm.culprit.as_deref());
        let is_redefined = if paired { self.points[span.to].is_redefined() } else { self.is_redefined(span) };
        if is_redefined && alarm.is_none() {
            return change;
        }
        let last_before =
            alarm.filter(|_| span.confidence.is_some()).map(|alarm| alarm.good.as_str()).or(last);
        let only =
            last_before.zip(first).filter(|(last, first)| self.timeline.ancestry.is_only_parent(last, first));
        let culprit = found.or(only.map(|(_, first)| first)).filter(|_| span.confidence.is_some());
        let culprit =
            culprit.map(|commit| CommitFields::new(Some(commit), self.timeline.commits.get(commit)));
        Change { last_before, first_after: first, culprit, ..change }
    }

    /// An acknowledgement accepts the losses since the accepted commit that have not been made good.
    fn acknowledge(&self, changes: &mut [Change<'a>]) {
        let mut end = self.points.len();
        for change in changes.iter_mut().rev() {
            let reach = if change.paired {
                end
            } else {
                self.points.len().min(change.end_index.unwrap_or(change.index) + RECENT)
            };
            if change.paired && change.direction == Verdict::Faster {
                end = change.index;
            } else {
                change.acknowledged =
                    self.points[change.index..reach].iter().find_map(|point| point.acknowledged);
            }
        }
    }

    /// Where one machine has taken over from another for good.
    fn new_machines(&self, machines: &IndexMap<&str, Vec<usize>>) -> Vec<Change<'a>> {
        let level = |indices: &mut dyn Iterator<Item = &usize>| {
            median(&indices.take(3).map(|&index| self.points[index].value).collect::<Vec<_>>())
        };
        let mut changes = Vec::new();
        let mut latest: Option<&Vec<usize>> = None;
        for indices in machines.values() {
            if let Some(old) = latest.filter(|old| old.last() < indices.first()) {
                let [before, after] = [level(&mut old.iter().rev()), level(&mut indices.iter())];
                let span =
                    Span { from: old[old.len() - 1], to: indices[0], before, after, confidence: Some(1.0) };
                changes.push(Change {
                    changed: vec!["machine"],
                    confidence: None,
                    ..self.change(span, false)
                });
            }
            latest = latest.filter(|old| old.last() > indices.last()).or(Some(indices));
        }
        changes
    }

    /// `values` are those of the newest point's machine, since their last step.
    fn suspect(&self, values: &[f64]) -> Option<f64> {
        const MIN: f64 = 0.02;
        let (&newest, earlier) = values[values.len().saturating_sub(2 * RECENT)..]
            .split_last()
            .filter(|(_, earlier)| earlier.len() >= 3)?;
        let point = self.points.last()?;
        let is_explained = point.acknowledged.is_some()
            || point.level.is_some()
            || matches!(point.measured.confirmation, Some(Verdict::Same | Verdict::Faster));
        let level = median(earlier);
        let tolerance = MIN.max(4.0 * steps::noise(&steps::relative(earlier)));
        (self.better.is_worse(newest, level, tolerance) && !is_explained && level > 0.0)
            .then(|| newest / level)
    }
}
