//! What a report says of a night: the commit that each benchmark was held against, and the alarms.

use indexmap::IndexMap;
use journal::{Alarm, Basis, Commit, KnownPass, Reference, RunState};
use serde::Serialize;

use super::invocation::Invocation;
use super::outcome::NextStep;
use crate::analysis::acceptance;
use crate::analysis::night::{self, Course};
use crate::public_names::{self, public_names};
use crate::words;

#[derive(Serialize)]
pub struct NightReport<'a> {
    benchmarks: Vec<Held<'a>>,
    pub alarms: Vec<AlarmReport<'a>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Check {
    Baseline,
    Unchanged,
    PassedBefore,
    Compared,
    NotCompared,
}

public_names! {
    Check { Baseline = "baseline", Unchanged = "unchanged", PassedBefore = "passed_before", Compared = "compared",
        NotCompared = "not_compared" }
}

#[derive(Serialize)]
struct Held<'a> {
    label: &'a str,
    #[serde(with = "public_names")]
    check: Check,
    against: Option<&'a str>,
    accepts: Option<String>,
    #[serde(skip)]
    sentence: Option<String>,
}

#[derive(Serialize)]
pub struct AlarmReport<'a> {
    benchmarks: Vec<&'a str>,
    first_night: &'a str,
    first_seen: jiff::Timestamp,
    good: &'a str,
    bad: &'a str,
    commit_count: Option<usize>,
    commits: Vec<CommitReport<'a>>,
    culprit: Option<CommitReport<'a>>,
    explanation: Option<&'a str>,
    /// Whether the culprit explains only a part of it.
    partial: bool,
    #[serde(skip)]
    is_tonights: bool,
}

#[derive(Serialize)]
struct CommitReport<'a> {
    commit: &'a str,
    subject: &'a str,
    author: &'a str,
    date: jiff::Timestamp,
}

impl<'a> From<&'a Commit> for CommitReport<'a> {
    fn from(commit: &'a Commit) -> Self {
        Self {
            commit: &commit.id,
            subject: &commit.subject,
            author: &commit.author,
            date: words::timestamp(commit.authored),
        }
    }
}

impl CommitReport<'_> {
    fn line(&self) -> String {
        words::commit(self.commit, self.subject, self.author)
    }
}

impl<'a> NightReport<'a> {
    /// `None` unless the run is one.
    pub fn of(state: &'a RunState) -> Option<Self> {
        night::check(state)?;
        let mut alarms: IndexMap<_, AlarmReport> = IndexMap::new();
        for alarm in &state.alarms {
            let report =
                alarms.entry(night::onset(state, alarm)).or_insert_with(|| AlarmReport::new(state, alarm));
            report.benchmarks.push(&state.plan.benchmarks[alarm.benchmark].title);
        }
        let mut results = acceptance::results(state);
        let benchmarks = night::courses(state)
            .into_iter()
            .filter(|(reference, _)| reference.basis != Basis::NewFigures)
            .map(|(reference, course)| {
                Held::new(
                    state,
                    reference,
                    course,
                    results.remove(&reference.benchmark).and_then(|result| result.accepts),
                )
            });
        Some(Self { benchmarks: benchmarks.collect(), alarms: alarms.into_values().collect() })
    }

    /// What needed no comparison, and what was accepted.
    pub fn sentences(&self) -> Vec<String> {
        let mut labels: IndexMap<&str, Vec<&str>> = IndexMap::new();
        for held in &self.benchmarks {
            if let Some(sentence) = &held.sentence {
                labels.entry(sentence).or_default().push(held.label);
            }
        }
        let with_labels = |(sentence, labels): (&str, Vec<&str>)| {
            if labels.len() == self.benchmarks.len() {
                sentence.into()
            } else {
                format!("{}: {sentence}", words::some(&labels))
            }
        };
        labels.into_iter().map(with_labels).collect()
    }
}

impl<'a> Held<'a> {
    fn new(
        state: &'a RunState,
        reference: &'a Reference,
        course: Course<'a>,
        accepts: Option<String>,
    ) -> Self {
        let commit = &reference.commit;
        let (check, sentence) = match (course, &accepts) {
            (Course::Baseline, Some(new)) => (
                Check::Baseline,
                Some(format!("set the baseline at {new:.10}, which later nights are compared with")),
            ),
            (Course::Baseline, None) => (Check::Baseline, None),
            (Course::Known(KnownPass::SameTree), _) => {
                (Check::Unchanged, Some(format!("no committed file has changed since {commit:.10}")))
            }
            (Course::Known(KnownPass::Earlier { run_id, .. }), _) => (
                Check::PassedBefore,
                Some(format!("run {run_id} has passed the same files against {commit:.10}")),
            ),
            (Course::Compared(_), Some(new)) if reference.basis == Basis::Accepted => (
                Check::Compared,
                Some(format!("a second night has confirmed a gain, so {new:.10} is now the accepted commit")),
            ),
            (Course::Compared(_), _) => (Check::Compared, None),
            _ => (Check::NotCompared, None),
        };
        let against = match course {
            Course::Baseline => None,
            Course::Compared(group) => Some(night::base_commit(state, group)),
            _ => Some(commit.as_str()),
        };
        Self { label: &state.plan.benchmarks[reference.benchmark].title, check, against, accepts, sentence }
    }
}

impl<'a> AlarmReport<'a> {
    fn new(state: &'a RunState, alarm: &'a Alarm) -> Self {
        Self {
            benchmarks: Vec::new(),
            first_night: &alarm.onset.run_id,
            first_seen: words::timestamp(alarm.onset.time_ns),
            good: &alarm.onset.good,
            bad: &alarm.onset.bad,
            commit_count: alarm.count,
            commits: alarm.commits.iter().map(Into::into).collect(),
            culprit: night::culprit(state, alarm).map(Into::into),
            explanation: night::finding(state, alarm).map(|found| found.explanation.as_str()),
            partial: night::onset(state, alarm).is_partial,
            is_tonights: alarm.onset.run_id == state.origin.run_id,
        }
    }

    pub fn heading(&self) -> String {
        let since = if self.is_tonights {
            "first seen tonight".into()
        } else {
            format!("first seen on {}, in run {}", self.first_seen.strftime("%F"), self.first_night)
        };
        format!("{} regressed, {since}", words::some(&self.benchmarks))
    }

    /// The culprit, or else the commits in question.
    pub fn details(&self) -> Vec<String> {
        if let Some(culprit) = &self.culprit {
            return vec![format!(
                "{} came with {}",
                if self.partial { "a part of it" } else { "it" },
                culprit.line()
            )];
        }
        let count = self.commit_count.map_or("the commits".into(), |count| words::count(count, "commit"));
        let range = format!("it came within {count} of {:.10}..{:.10}", self.good, self.bad);
        let commits = self.commits.iter().map(CommitReport::line);
        [range].into_iter().chain(commits).chain(self.explanation.map(Into::into)).collect()
    }

    /// `None` if a search has been made, and found nothing.
    pub(super) fn next_step(&self, invocation: &Invocation) -> Option<NextStep> {
        let benchmark = self.benchmarks.first()?;
        let bisect = |good: &str| {
            invocation.bisection(&format!("{good:.12}"), &format!("{:.12}", self.bad), benchmark)
        };
        match &self.culprit {
            Some(culprit) if self.partial => Some(NextStep::new("find the rest", bisect(culprit.commit))),
            Some(culprit) => {
                Some(NextStep::new("read the commit", format!("git show {:.12}", culprit.commit)))
            }
            None => self.explanation.is_none().then(|| NextStep::new("find the commit", bisect(self.good))),
        }
    }
}
