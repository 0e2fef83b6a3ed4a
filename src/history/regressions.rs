//! The regressions in a project's series: each once, with all that it has made worse, and whether it is still open.

use indexmap::{IndexMap, IndexSet};
use journal::{GateOutcome, Verdict};

use super::changes::Change;
use super::point::{CommitFields, Point};
use super::series::Series;
use crate::metrics::MetricId;
use crate::quoting;
use crate::report::RunKind;
use crate::report::outcome::NextStep;

/// A loss is mended once no more than a quarter of it is left, within these bounds, in logarithms.
const LEFT_WHEN_MENDED: (f64, f64) = (0.01, 0.05);
/// A change of CPU time this many points from one of wall time is the same change.
const SAME_CHANGE: usize = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Standing<'a> {
    Open,
    /// On that day.
    Mended(jiff::Timestamp),
    /// With that note.
    Accepted(&'a str),
    /// It is still there, and too small for the gate.
    Tolerated,
}

/// One series getting worse.
pub struct Loss<'a> {
    pub series: &'a Series<'a>,
    /// Of the first point that shows it.
    pub index: usize,
    /// Of a drift's last point.
    pub end_index: Option<usize>,
    pub before: f64,
    pub after: f64,
    /// Whether both commits were measured together, so that the machine cannot be the cause.
    pub paired: bool,
    /// The last commit that was seen without it, and the first with it.
    pub range: Option<(&'a str, &'a str)>,
    pub culprit: Option<&'a str>,
    pub standing: Standing<'a>,
}

/// The losses that have one cause and one standing, the largest first.
pub struct Regression<'a> {
    pub losses: Vec<Loss<'a>>,
}

/// Newest first.
pub fn all<'a>(series: &'a [Series<'a>]) -> Vec<Regression<'a>> {
    let mut by_cause: IndexMap<_, Vec<Loss>> = IndexMap::new();
    for loss in series.chunk_by(Series::is_beside).flat_map(of_benchmark) {
        let commits = loss.culprit.map(|commit| (commit, commit)).or(loss.range);
        let cause = commits.ok_or(&loss.first().entry().run.run_id);
        by_cause.entry((cause, loss.standing)).or_default().push(loss);
    }
    let regression = |mut losses: Vec<Loss<'a>>| {
        losses.sort_by(|one, other| other.size().total_cmp(&one.size()));
        Regression { losses }
    };
    let mut all: Vec<Regression> = by_cause.into_values().map(regression).collect();
    all.sort_by_key(|one| std::cmp::Reverse(one.largest().first().occasion.day));
    all
}

/// A working tree with local edits is an experiment, and has none.
fn of_benchmark<'a>(metrics: &'a [Series<'a>]) -> Vec<Loss<'a>> {
    let mut losses: Vec<Loss> = metrics.iter().filter(|series| !series.dirty).flat_map(of_series).collect();
    let of_wall = losses.iter().filter(|loss| loss.series.metric == MetricId::Wall);
    let walls: Vec<_> = of_wall.map(|loss| (loss.index, loss.last_index())).collect();
    losses.retain(|loss| {
        let follows = |&(first, last): &(usize, usize)| {
            loss.index <= last + SAME_CHANGE && first <= loss.last_index() + SAME_CHANGE
        };
        loss.series.metric != MetricId::Cpu || !walls.iter().any(follows)
    });
    losses
}

fn of_series<'a>(series: &'a Series<'a>) -> Vec<Loss<'a>> {
    let mut changes: Vec<&Change> = series.findings.of_code().filter(|one| !one.is_redefinition()).collect();
    changes.sort_by_key(|change| change.index);
    let mut losses = Vec::new();
    // What is left of each loss, in logarithms.
    let mut left = Vec::new();
    for change in changes {
        if change.direction == Verdict::Slower {
            losses.push(Loss::of_change(series, change));
            left.push(distance(change.before, change.after));
        } else {
            let day = series.points[change.end_index.unwrap_or(change.index)].occasion.day;
            make_good(&mut losses, &mut left, distance(change.before, change.after), day);
        }
    }
    apply_gate(series, &mut losses);
    losses
}

/// In logarithms. A change from or to zero is larger than any other.
fn distance(before: f64, after: f64) -> f64 {
    (after / before).abs().ln().abs().min(f64::MAX.ln())
}

/// A gain undoes the loss of its own size if there is one, and otherwise the newest losses first.
fn make_good(losses: &mut [Loss], left: &mut [f64], mut gain: f64, day: jiff::Timestamp) {
    let slack = |loss: &Loss| (loss.size() / 4.0).clamp(LEFT_WHEN_MENDED.0, LEFT_WHEN_MENDED.1);
    let mut unmended: Vec<usize> = (0..losses.len()).rev().filter(|&at| left[at] > 0.0).collect();
    unmended.sort_by_key(|&at| (left[at] - gain).abs() > slack(&losses[at]));
    for at in unmended {
        let undone = gain.min(left[at]);
        gain -= undone;
        left[at] -= undone;
        if undone > 0.0 && left[at] <= slack(&losses[at]) {
            left[at] = 0.0;
            losses[at].standing = Standing::Mended(day);
        }
    }
}

/// The newest night that came to a decision has the last word on the losses since the commit that it was held against.
fn apply_gate<'a>(series: &'a Series<'a>, losses: &mut Vec<Loss<'a>>) {
    let points = &series.points;
    let decided = points.iter().enumerate().rev().find_map(|(index, point)| {
        let night = point.measured.night.as_ref().filter(|night| night.outcome != GateOutcome::Undecided)?;
        (!point.is_merged()).then_some((index, night, point.ratio?.1))
    });
    let Some((newest, night, paired)) = decided else { return };
    let against = points[newest].measured.against.as_deref();
    let accepted = points.iter().rposition(|point| point.entry().commit == against);
    let is_gated = |loss: &Loss| Some(loss.index) > accepted && loss.index <= newest;
    if matches!(paired.verdict, Verdict::Same | Verdict::Faster) {
        let open = losses.iter_mut().filter(|loss| loss.is_open() && is_gated(loss));
        open.for_each(|loss| loss.standing = Standing::Tolerated);
    }
    let Some(alarm) = night.alarm.as_ref().filter(|_| paired.verdict == Verdict::Slower) else { return };
    let is_told = |loss: &Loss| is_gated(loss) && !matches!(loss.standing, Standing::Mended(_));
    if losses.iter().any(is_told) {
        return;
    }
    // The gate has found what the series do not show as a change, as when small losses have added up.
    let index = points.iter().position(|point| point.entry().run.run_id == alarm.run_id).unwrap_or(newest);
    losses.retain(|loss| loss.index != index);
    let after = points[newest].level.unwrap_or(points[newest].value);
    losses.push(Loss {
        series,
        index,
        end_index: None,
        before: after / paired.ratio,
        after,
        paired: true,
        range: Some((&alarm.good, &alarm.bad)),
        culprit: alarm.culprit.as_deref().filter(|_| !alarm.is_partial),
        standing: accepted_since(&points[index..]).map_or(Standing::Open, Standing::Accepted),
    });
}

fn accepted_since<'a>(points: &[Point<'a>]) -> Option<&'a str> {
    points.iter().find_map(|point| point.acknowledged)
}

impl<'a> Loss<'a> {
    fn of_change(series: &'a Series<'a>, change: &'a Change<'a>) -> Self {
        let later = || accepted_since(&series.points[change.index..]).filter(|_| change.paired);
        Self {
            series,
            index: change.index,
            end_index: change.end_index,
            before: change.before,
            after: change.after,
            paired: change.paired,
            range: change.last_before.zip(change.first_after),
            culprit: change.culprit.as_ref().and_then(|culprit| culprit.commit),
            standing: change.acknowledged.or_else(later).map_or(Standing::Open, Standing::Accepted),
        }
    }

    pub fn is_open(&self) -> bool {
        self.standing == Standing::Open
    }

    pub fn first(&self) -> &'a Point<'a> {
        &self.series.points[self.index]
    }

    fn last_index(&self) -> usize {
        self.end_index.unwrap_or(self.index)
    }

    fn size(&self) -> f64 {
        distance(self.before, self.after)
    }

    /// `None` for a figure that was not above zero.
    pub fn ratio(&self) -> Option<f64> {
        (self.before > 0.0).then(|| self.after / self.before)
    }
}

impl<'a> Regression<'a> {
    pub fn largest(&self) -> &Loss<'a> {
        &self.losses[0]
    }

    pub fn standing(&self) -> Standing<'a> {
        self.largest().standing
    }

    pub fn culprit(&self) -> Option<CommitFields<'a>> {
        let Loss { series, culprit, .. } = *self.largest();
        culprit.map(|commit| CommitFields::new(Some(commit), series.timeline.commits.get(commit)))
    }

    pub fn next_steps(&self) -> Vec<NextStep> {
        let read = |commit| NextStep::new("read the commit", format!("git show {commit:.12}"));
        let find = self.bisect_command().map(|command| NextStep::new("find the commit", command));
        let accept = |command| NextStep::new("if it is intended, accept it", command);
        let accept = self.acknowledge_commands().into_iter().map(accept);
        self.largest().culprit.map(read).into_iter().chain(find).chain(accept).collect()
    }

    /// `None` if the commit is known, or there are no commits to search.
    fn bisect_command(&self) -> Option<String> {
        let loss = self.largest();
        loss.series.bisect_command(loss.index, loss.range.filter(|_| loss.culprit.is_none())?)
    }

    /// One for each run that shows it, since shards have their own. They accept no later regression.
    fn acknowledge_commands(&self) -> Vec<String> {
        let mut runs: IndexMap<(&str, usize), IndexSet<&str>> = IndexMap::new();
        for loss in &self.losses {
            let mut later = loss.series.points[loss.last_index()..].iter().map(Point::entry);
            if let Some(entry) = later.find(|entry| entry.run.kind != RunKind::Backfill) {
                runs.entry((&entry.run.run_id, entry.measured.len())).or_default().insert(loss.series.label);
            }
        }
        let command = |((run, measured), labels): ((&str, usize), IndexSet<&str>)| {
            let named = labels.iter().filter(|_| labels.len() < measured);
            let flags: String = named.flat_map(|label| [" -b ".into(), quoting::word(label)]).collect();
            format!("runproof acknowledge {}{flags} --note WHY", quoting::word(run))
        };
        runs.into_iter().map(command).collect()
    }
}
