//! What a report says of a bisection.

use journal::{BenchmarkId, Commit, Group, Purpose, RunState};
use serde::Serialize;

use super::wording;
use crate::analysis::bisect::{self, Sought, Standing};
use crate::analysis::comparison;
use crate::{public_names, words};

#[derive(Serialize)]
pub struct Bisection<'a> {
    pub first_bad: Option<&'a str>,
    /// Whether `first_bad` is the first commit that is faster.
    pub is_gain: bool,
    pub untested: &'a [String],
    pub explanation: Option<&'a str>,
    pub steps: Vec<BisectionStep<'a>>,
    /// The commit's own ratio, if that is clearly less than the whole range's.
    #[serde(skip)]
    pub part: Option<f64>,
    #[serde(skip)]
    pub culprit: Option<&'a Commit>,
    /// The benchmarks of the two ends.
    #[serde(skip)]
    pub ends: &'a [BenchmarkId],
}

#[derive(Serialize)]
pub struct BisectionStep<'a> {
    pub commit: &'a str,
    /// Earlier releases did not record these two.
    pub subject: Option<&'a str>,
    pub author: Option<&'a str>,
    pub against: &'a str,
    #[serde(with = "public_names")]
    pub standing: Standing,
    /// The size of a regression, or else of the first gating change, with its interval.
    #[serde(skip)]
    pub change: Option<String>,
    /// The same as numbers.
    #[serde(skip)]
    pub estimate: Option<(f64, Option<(f64, f64)>)>,
    /// Whether it holds the suspect against the commit before it, and not against the good end.
    #[serde(skip)]
    pub is_confirmation: bool,
}

impl<'a> Bisection<'a> {
    /// `None` unless the run is one.
    pub fn of(state: &'a RunState) -> Option<Self> {
        let ends = state.plan.groups.first().filter(|group| group.purpose == Purpose::BisectEnds)?;
        let finding = state.findings.first();
        Some(Self {
            first_bad: finding.and_then(|finding| finding.first_bad.as_deref()),
            is_gain: Sought::of(state).is_gain,
            untested: finding.map_or(&[], |finding| &finding.untested),
            explanation: finding.map(|finding| finding.explanation.as_str()),
            steps: state.finished_groups().iter().map(|group| step(state, group)).collect(),
            culprit: finding.and_then(|finding| finding.culprit.as_ref()),
            part: finding.and_then(|finding| finding.part),
            ends: &ends.members,
        })
    }

    pub fn word(&self, standing: Standing) -> &'static str {
        Sought { is_gain: self.is_gain }.name_of(standing)
    }

    /// What the search has found, with its doubts; `None` until it has ended.
    pub fn answer(&self) -> Option<String> {
        let Some(first_bad) = self.first_bad else {
            return self.explanation.map(|why| format!("no commit was found: {why}"));
        };
        let commit = self.culprit.map_or(format!("{first_bad:.10}"), |culprit| {
            words::commit(first_bad, &culprit.subject, &culprit.author)
        });
        let kind = self.word(Standing::Bad);
        let part =
            self.part.map(|ratio| format!(", but its {} is only a part of the change", words::signed(ratio)));
        let commit = commit + &part.unwrap_or_default();
        Some(match self.untested.len() {
            0 => format!("the first {kind} commit is {commit}"),
            count => format!(
                "the first {kind} commit is {commit}, or else {}, which could not be measured",
                words::list(
                    self.untested
                        .iter()
                        .take(3)
                        .map(|id| format!("{id:.10}"))
                        .chain((count > 3).then(|| format!("{} more", count - 3))),
                    "or"
                )
            ),
        })
    }
}

impl BisectionStep<'_> {
    /// Its commit, with the subject and the author where those are known.
    pub fn described(&self) -> String {
        let known = self.subject.zip(self.author);
        known.map_or(format!("{:.10}", self.commit), |(subject, author)| {
            words::commit(self.commit, subject, author)
        })
    }
}

fn step<'a>(state: &'a RunState, group: &Group) -> BisectionStep<'a> {
    let (against, side) = bisect::sides(state, group);
    let shown = bisect::deciding(state, group);
    // The row may be any pair's, and is shown as exact only if its metric is a constant in all.
    let constants =
        group.pairs.iter().map(|&pair| comparison::constants(state, pair)).reduce(|all, own| &all & &own);
    let estimate = shown.and_then(|one| Some((one.ratio?, comparison::shown_interval(one, &constants?))));
    let described = state.commits.get(state.plan.commit(side));
    BisectionStep {
        commit: state.plan.commit(side),
        subject: described.map(|one| one.subject.as_str()),
        author: described.map(|one| one.author.as_str()),
        against: state.plan.commit(against),
        standing: bisect::standing(state, group),
        estimate,
        is_confirmation: group.purpose == Purpose::BisectConfirm,
        change: estimate.map(|(ratio, bounds)| wording::change(ratio, bounds)),
    }
}
