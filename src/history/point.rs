//! One figure of a series.

use journal::Verdict;
use serde::Serialize;

use super::measured::{Measured, Paired};
use super::timeline::{Described, Entry, Relation};
use crate::public_names;

/// What the points of one entry share.
pub struct Occasion<'a> {
    pub entry: &'a Entry<'a>,
    /// The same number for the same commit.
    pub commit_id: usize,
    pub described: Option<&'a Described>,
    /// The run's, as text.
    pub time: String,
    /// The run's, or for a backfill the commit's.
    pub day: jiff::Timestamp,
}

pub struct Point<'a> {
    pub occasion: &'a Occasion<'a>,
    pub measured: &'a Measured,
    pub value: f64,
    /// With the number of the commit that it refers to.
    pub ratio: Option<(usize, &'a Paired)>,
    /// Its commit's height on the paired line.
    pub level: Option<f64>,
    /// What differs from the point before.
    pub changed: Vec<&'static str>,
    pub acknowledged: Option<&'a str>,
}

impl<'a> Point<'a> {
    pub fn entry(&self) -> &'a Entry<'a> {
        self.occasion.entry
    }

    pub fn machine(&self) -> &'a str {
        &self.entry().run.machine
    }

    pub fn is_merged(&self) -> bool {
        self.entry().relation == Relation::Merged
    }

    pub fn changes_since(&self, earlier: &Self) -> Vec<&'static str> {
        let runtimes = earlier.measured.runtime.as_ref().zip(self.measured.runtime.as_ref());
        let is_other_runtime =
            self.machine() == earlier.machine() && runtimes.is_some_and(|(before, after)| before != after);
        let others = [
            ("runtime", is_other_runtime),
            ("local edits", self.entry().run.dirty != earlier.entry().run.dirty),
        ];
        let others = others.into_iter().filter_map(|(name, differs)| differs.then_some(name));
        self.measured.redefined_since(earlier.measured).chain(others).collect()
    }

    pub fn is_redefined(&self) -> bool {
        redefines(&self.changed)
    }
}

/// Whether any of these differences between two points is in the suite's own definition of the work.
pub fn redefines(changed: &[&str]) -> bool {
    changed.iter().any(|what| !["runtime", "local edits"].contains(what))
}

#[derive(Serialize)]
pub struct CommitFields<'a> {
    pub commit: Option<&'a str>,
    pub subject: Option<&'a str>,
    pub author: Option<&'a str>,
    pub date: Option<&'a str>,
}

impl<'a> CommitFields<'a> {
    pub fn new(commit: Option<&'a str>, described: Option<&'a Described>) -> Self {
        Self {
            commit,
            subject: described.map(|one| one.commit.subject.as_str()),
            author: described.map(|one| one.commit.author.as_str()),
            date: described.map(|one| one.date.as_str()),
        }
    }
}

#[derive(Serialize)]
struct PointFields<'a> {
    run_id: &'a str,
    time: &'a str,
    #[serde(flatten)]
    commit: CommitFields<'a>,
    machine: &'a str,
    value: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    paired: Option<f64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    merged: bool,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    changed: &'a [&'static str],
    #[serde(with = "public_names::optional", skip_serializing_if = "Option::is_none")]
    confirmation: Option<Verdict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    acknowledged: Option<&'a str>,
}

impl Serialize for Point<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = PointFields {
            run_id: &self.entry().run.run_id,
            time: &self.occasion.time,
            commit: CommitFields::new(self.entry().commit, self.occasion.described),
            machine: self.machine(),
            value: self.value,
            paired: self.level,
            merged: self.is_merged(),
            changed: &self.changed,
            confirmation: self.measured.confirmation,
            acknowledged: self.acknowledged,
        };
        fields.serialize(serializer)
    }
}
