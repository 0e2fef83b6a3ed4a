//! A project's runs in the order of git.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use journal::{Commit, Timestamp};

use super::acknowledgement::Acknowledgement;
use super::index::{self, Damaged, Whole};
use super::measured::Measured;
use super::project::Project;
use super::summary::Head;
use crate::files::FileError;
use crate::git::{Ancestry, GitError};
use crate::store::Store;

/// All that a store says, oldest first.
#[derive(Default)]
pub struct History {
    pub runs: Vec<Whole>,
    /// By the id of their run.
    acknowledgements: HashMap<String, Vec<Acknowledgement>>,
    /// What could not be read, and so is left out.
    pub damaged: Vec<String>,
    /// The ids of the runs among that.
    pub damaged_runs: Vec<String>,
}

impl History {
    pub fn load(store: &Store) -> Result<Self, FileError> {
        let mut history = Self::default();
        for run in index::all::<Whole>(store)? {
            match run {
                Ok(run) => history.runs.push(run),
                Err(Damaged { run_id, error }) => {
                    history.damaged.push(format!("run {run_id}: {error}"));
                    history.damaged_runs.push(run_id);
                }
            }
        }
        for one in Acknowledgement::all(store) {
            match one {
                Ok(one) => history.acknowledgements.entry(one.run_id.clone()).or_default().push(one),
                Err(error) => history.damaged.push(error.to_string()),
            }
        }
        Ok(history)
    }

    /// The runs of the project's repository, each with the subfolder of its suite.
    pub fn of<'a>(&'a self, project: &'a Project) -> impl Iterator<Item = (&'a Whole, &'a Path)> {
        let heads: Vec<&Head> = self.runs.iter().map(|(head, _)| head).collect();
        self.runs
            .iter()
            .zip(project.subfolders(&heads))
            .filter_map(|(run, subfolder)| Some((run, subfolder?)))
    }
}

/// What a commit is to the tip.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    /// An ancestor on the main line.
    Ancestor,
    /// An ancestor on a branch that was merged into the main line.
    Merged,
    /// It is on another branch.
    Elsewhere,
    /// git lacks it, or has it on no branch.
    Lost,
    /// There is no commit, or no repository, or it is an import's, which may name a commit in any way.
    Unknown,
}

/// What one run has measured of one commit.
pub struct Entry<'a> {
    pub run: &'a Head,
    pub subfolder: &'a Path,
    pub commit: Option<&'a str>,
    pub measured: &'a [Measured],
    pub relation: Relation,
    /// Entries are sorted by it. It is 0 before all of the tip's ancestors.
    pub position: usize,
    acknowledgements: &'a [Acknowledgement],
}

impl<'a> Entry<'a> {
    pub fn is_ancestor(&self) -> bool {
        matches!(self.relation, Relation::Ancestor | Relation::Merged)
    }

    /// `None` if either branch is unknown.
    pub fn is_on(&self, branch: Option<&str>) -> Option<bool> {
        Some(self.run.lineage.as_ref()?.branch.as_deref()? == branch?)
    }

    /// The note with which this run was accepted for the benchmark.
    pub fn acknowledged(&self, measured: &Measured) -> Option<&'a str> {
        self.acknowledgements.iter().find(|one| one.covers(measured)).map(|one| one.note.as_str())
    }
}

#[derive(Default)]
pub struct Timeline<'a> {
    pub entries: Vec<Entry<'a>>,
    pub ancestry: Ancestry,
    /// Of each entry's commit that git has.
    pub trees: HashMap<&'a str, String>,
    /// Filled by `describe`.
    pub commits: HashMap<String, Described>,
}

pub struct Described {
    pub commit: Commit,
    /// As text, since many points share it.
    pub date: String,
}

impl<'a> Timeline<'a> {
    /// `tip` is a commit, and the name of its branch. Without it, the runs stay in the store's order.
    pub fn new(
        history: &'a History,
        runs: impl IntoIterator<Item = (&'a Whole, &'a Path)>,
        project: Option<&'a Project>,
        tip: Option<(&str, Option<&str>)>,
    ) -> Result<Self, GitError> {
        let mut timeline = Self::default();
        for ((run, all), subfolder) in runs {
            let acknowledgements = history.acknowledgements.get(&run.run_id).map_or(&[][..], Vec::as_slice);
            for measured in
                all.chunk_by(|one, next| one.commit == next.commit).chain(all.is_empty().then_some(&[][..]))
            {
                let commit = measured.first().and_then(|one| one.commit.as_deref()).or(run.commit.as_deref());
                timeline.entries.push(Entry {
                    run,
                    subfolder,
                    commit,
                    measured,
                    relation: Relation::Unknown,
                    position: 0,
                    acknowledgements,
                });
            }
        }
        let repository = project.and_then(|project| project.repository.as_ref());
        if let (Some(repository), Some((tip, branch)), false) = (repository, tip, timeline.entries.is_empty())
        {
            let commits: HashSet<&str> = timeline.entries.iter().filter_map(|entry| entry.commit).collect();
            timeline.ancestry = Ancestry::of(repository, tip)?;
            timeline.trees = repository.trees(commits)?;
            let others =
                timeline.trees.keys().copied().filter(|commit| timeline.ancestry.position(commit).is_none());
            let abandoned = repository.abandoned(others)?;
            timeline.order(&abandoned, branch);
        }
        Ok(timeline)
    }

    fn order(&mut self, abandoned: &HashSet<String>, branch: Option<&str>) {
        let position = |entry: &Entry| self.ancestry.position(entry.commit?);
        let main_line = self.ancestry.main_line(
            self.entries
                .iter()
                .filter(|entry| !entry.measured.is_empty() && entry.is_on(branch) != Some(false))
                .filter_map(position),
        );
        let mut highest = 0;
        for entry in &mut self.entries {
            entry.relation = match (entry.commit, position(entry)) {
                (_, Some(position)) if main_line[position] => Relation::Ancestor,
                (_, Some(_)) => Relation::Merged,
                (Some(commit), _) if self.trees.contains_key(commit) && !abandoned.contains(commit) => {
                    Relation::Elsewhere
                }
                (Some(_), _) if !entry.run.is_from_hyperfine() => Relation::Lost,
                _ => Relation::Unknown,
            };
            entry.position = match entry.relation {
                Relation::Unknown => highest,
                _ => position(entry).map_or(0, |position| position + 1),
            };
            highest = highest.max(entry.position);
        }
        self.entries.sort_by_key(|entry| entry.position);
    }

    /// Keeps the tip's ancestors, and returns the number of runs with figures that it has left out. The lost commits
    /// of its branch stay if a shallow clone may be hiding them, or if a rewriting of history has left nothing else.
    pub fn keep_ancestors(&mut self, branch: Option<&str>, is_shallow: bool) -> usize {
        let keeps_lost = is_shallow || !self.entries.iter().any(Entry::is_ancestor);
        let is_foreign = |entry: &mut Entry| match entry.relation {
            Relation::Elsewhere => true,
            Relation::Lost => !keeps_lost || entry.is_on(branch) == Some(false),
            Relation::Ancestor | Relation::Merged | Relation::Unknown => false,
        };
        let left_out = self.entries.extract_if(.., is_foreign).filter(|entry| !entry.measured.is_empty());
        left_out.map(|entry| &entry.run.run_id).collect::<HashSet<_>>().len()
    }

    /// Looks up the subject, author and date of each commit that a series may name.
    pub fn describe(&mut self, project: &Project) -> Result<(), GitError> {
        let Some(repository) = &project.repository else { return Ok(()) };
        let nights =
            self.entries.iter().flat_map(|entry| entry.measured).filter_map(|one| one.night.as_ref());
        let culprits: HashSet<&str> =
            nights.filter_map(|night| night.alarm.as_ref()?.culprit.as_deref()).collect();
        let known = self
            .trees
            .keys()
            .copied()
            .chain(culprits.into_iter().filter(|commit| self.ancestry.position(commit).is_some()));
        let described = |commit: Commit| {
            (
                commit.id.clone(),
                Described { date: crate::words::timestamp(commit.authored).to_string(), commit },
            )
        };
        self.commits = repository.describe(known)?.into_iter().map(described).collect();
        Ok(())
    }

    /// The run's time, or for a backfill the commit's.
    pub fn time(&self, entry: &Entry) -> Timestamp {
        let backfilled = entry.measured.first().and_then(|one| self.commits.get(one.commit.as_ref()?));
        backfilled.map_or(entry.run.started_ns, |described| described.commit.authored)
    }
}
