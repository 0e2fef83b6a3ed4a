//! The walk through a repository's history that a bisection takes.

use super::repository::{GitError, Repository};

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
    /// The commit that best halves what is left.
    Try(String),
    /// Nothing is left to try. `before` is the nearest measurable ancestor of the bad commit.
    Exhausted { before: String, untested: Vec<String> },
}

pub fn next_commit(repository: &Repository, known: &BisectState) -> Result<NextCommit, GitError> {
    let mut arguments = vec!["rev-list", "--bisect-all", &known.bad, "--not"];
    arguments.extend(known.good.iter().map(String::as_str));
    let listing = repository.text(&arguments)?;
    let candidates =
        listing.lines().filter_map(|line| line.split(' ').next()).filter(|&commit| commit != known.bad);
    let (untested, open): (Vec<String>, Vec<String>) =
        candidates.map(str::to_owned).partition(|commit| known.skipped.contains(commit));
    if let Some(best) = open.into_iter().next() {
        return Ok(NextCommit::Try(best));
    }
    let limit = format!("--max-count={}", known.skipped.len() + 1);
    let ancestors = repository.text(&["rev-list", "--first-parent", "--skip=1", &limit, &known.bad])?;
    let measurable = ancestors.lines().find(|&commit| known.skipped.iter().all(|skipped| skipped != commit));
    Ok(NextCommit::Exhausted {
        before: measurable.map_or_else(|| known.good[0].clone(), str::to_owned),
        untested,
    })
}
