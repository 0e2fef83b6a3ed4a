//! The walk through a repository's history that a bisection takes.

use std::collections::HashMap;

use journal::{Alarm, BenchmarkId, Onset};

use super::repository::{GitError, Repository};

/// Of the commits in question, an alarm describes only so many.
const COMMITS_LISTED: usize = 10;

/// What a bisection has learned so far.
#[derive(Debug, Clone, Default)]
pub struct BisectState {
    pub good: Vec<String>,
    /// The earliest commit that is known to be slow.
    pub bad: String,
    /// Commits that could not be built or measured.
    pub skipped: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum NextCommit {
    /// The commit that best halves what is left, and how many there are that may be tried.
    Try { commit: String, open: usize },
    /// Nothing is left to try. `before` is the nearest measurable ancestor of the bad commit, and
    /// `untested` has the newest first.
    Exhausted { before: String, untested: Vec<String> },
}

impl NextCommit {
    /// The commit that is built next.
    pub fn commit(&self) -> &str {
        match self {
            Self::Try { commit, .. } | Self::Exhausted { before: commit, .. } => commit,
        }
    }
}

pub fn next_commit(repository: &Repository, known: &BisectState) -> Result<NextCommit, GitError> {
    let candidates = |order: &str| -> Result<Vec<String>, GitError> {
        let mut arguments = vec!["rev-list", order, &known.bad, "--not"];
        arguments.extend(known.good.iter().map(String::as_str));
        let listing = repository.text(&arguments)?;
        let commits = listing.lines().filter_map(|line| line.split(' ').next());
        Ok(commits.filter(|&commit| commit != known.bad).map(str::to_owned).collect())
    };
    let mut open = candidates("--bisect-all")?;
    open.retain(|commit| !known.skipped.contains(commit));
    if let Some(best) = open.first() {
        return Ok(NextCommit::Try { commit: best.clone(), open: open.len() });
    }
    let untested = candidates("--topo-order")?;
    let limit = format!("--max-count={}", known.skipped.len() + 1);
    let ancestors = repository.text(&["rev-list", "--first-parent", "--skip=1", &limit, &known.bad])?;
    let measurable = ancestors.lines().find(|&commit| known.skipped.iter().all(|skipped| skipped != commit));
    Ok(NextCommit::Exhausted {
        before: measurable.map_or_else(|| known.good[0].clone(), str::to_owned),
        untested,
    })
}

/// Asks git for the commits in question. If there is only one, it is the culprit.
pub fn alarms(repository: &Repository, onsets: Vec<(BenchmarkId, Onset)>) -> Vec<Alarm> {
    let describe = |benchmark, mut onset: Onset| -> Result<Alarm, GitError> {
        // Across a gap in a shallow clone, or rewritten history, git's list says nothing.
        let is_known = repository.is_ancestor(&onset.good, &onset.bad);
        let ids =
            if is_known { repository.ancestors(&[&onset.bad, "--not", &onset.good])? } else { Vec::new() };
        if let [only] = &ids[..] {
            onset.culprit = Some(only.clone());
        }
        let shown =
            onset.culprit.as_ref().map_or(&ids[..ids.len().min(COMMITS_LISTED)], std::slice::from_ref);
        let commits = repository.describe(shown.iter().map(String::as_str))?;
        Ok(Alarm { benchmark, count: is_known.then_some(ids.len()), commits, onset })
    };
    let mut described = HashMap::new();
    let alarm = |(benchmark, onset): (BenchmarkId, Onset)| {
        // The alarm stands even if git fails.
        let bare = |_| Alarm { benchmark, onset: onset.clone(), count: None, commits: Vec::new() };
        let alike = described
            .entry(onset.clone())
            .or_insert_with(|| describe(benchmark, onset.clone()).unwrap_or_else(bare));
        Alarm { benchmark, ..alike.clone() }
    };
    onsets.into_iter().map(alarm).collect()
}
