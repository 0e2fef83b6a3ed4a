//! Which runs `history` shows.

use std::collections::HashSet;
use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use journal::Timestamp;

use super::index::Whole;
use super::project::Project;
use super::timeline::{History, Timeline};
use crate::git::GitError;
use crate::report::RunKind;

#[derive(Clone, Copy)]
pub enum Since<'a> {
    Time(Timestamp),
    Commit(&'a str),
}

#[derive(Clone, Copy, Default)]
pub struct Selection<'a> {
    /// The name that the user gave, and its commit. `None` is `HEAD`.
    pub branch: Option<(&'a str, &'a str)>,
    pub since: Option<Since<'a>>,
    /// Whether `bench` runs count even in a project that has a suite.
    pub with_bench: bool,
}

#[derive(Default)]
pub struct Selected<'a> {
    pub timelines: Vec<Timeline<'a>>,
    /// The numbers of runs that are left out.
    pub elsewhere: usize,
    pub ad_hoc: usize,
}

/// Those that the store's runs were made in and that still exist, the most recently used first.
pub fn projects(history: &History) -> Vec<Project> {
    let folders: IndexSet<&String> =
        history.runs.iter().rev().filter_map(|(head, _)| head.project.as_ref()).collect();
    let project = |folder: &String| {
        Project::around(Path::new(folder)).filter(|project| project.folder == Path::new(folder))
    };
    folders.into_iter().filter_map(project).collect()
}

impl<'a> Selection<'a> {
    /// A timeline for each project, and with `the_rest` one for each other folder.
    pub fn select(
        &self,
        history: &'a History,
        projects: &'a [Project],
        the_rest: bool,
    ) -> Result<Selected<'a>, GitError> {
        let mut selected = Selected::default();
        let mut taken = HashSet::new();
        for project in projects {
            let mut runs: Vec<_> = history.of(project).collect();
            runs.retain(|((head, _), subfolder)| {
                subfolder.starts_with(&project.lineage().subfolder) && taken.insert(&head.run_id)
            });
            if !self.with_bench
                && (project.has_suite() || runs.iter().any(|((head, _), _)| head.kind == RunKind::Run))
            {
                let is_ad_hoc = |((head, _), _): &mut (&Whole, _)| {
                    head.kind == RunKind::Bench && !head.is_from_hyperfine()
                };
                selected.ad_hoc += runs.extract_if(.., is_ad_hoc).count();
            }
            let head = || project.repository.as_ref()?.commit("HEAD");
            let tip = self.branch.map(|(_, commit)| commit.to_owned()).or_else(head);

            let branch = self
                .branch
                .map(|(name, _)| name.trim_start_matches("origin/"))
                .or(project.lineage().branch.as_deref());
            let mut timeline =
                Timeline::new(history, runs, Some(project), tip.as_deref().map(|tip| (tip, branch)))?;
            selected.elsewhere += timeline.keep_ancestors(branch, project.lineage().root.is_none());
            timeline.describe(project)?;
            selected.timelines.push(timeline);
        }
        let mut others: IndexMap<_, Vec<_>> = IndexMap::new();
        for run in history.runs.iter().filter(|(head, _)| the_rest && !taken.contains(&head.run_id)) {
            others.entry(&run.0.project).or_default().push((run, Path::new("")));
        }
        for runs in others.into_values() {
            selected.timelines.push(Timeline::new(history, runs, None, None)?);
        }
        if let Some(since) = self.since {
            selected.timelines.iter_mut().for_each(|timeline| keep_since(timeline, since));
        }
        Ok(selected)
    }
}

fn keep_since(timeline: &mut Timeline, since: Since) {
    let mut entries = std::mem::take(&mut timeline.entries);
    entries.retain(|entry| match since {
        Since::Time(time) => timeline.time(entry) >= time,
        Since::Commit(commit) => {
            timeline.ancestry.position(commit).is_some_and(|position| entry.position > position)
        }
    });
    timeline.entries = entries;
}
