//! Which source a run measures: its commit, and how the working tree differs from it.

use std::fs;
use std::path::Path;

use journal::{OsText, Source};

use super::fingerprint::{self, differences};
use crate::git::{GitError, Repository};

/// Describes the repository around `folder`. Untracked files count as changes only on request, since
/// builds and workloads often write them. Nothing in the `own` folders counts at all.
pub fn describe(folder: &Path, with_untracked: bool, own: &[&Path]) -> Result<Source, GitError> {
    let repository = Repository::around(folder)?;
    let mut status = repository.status(with_untracked)?;
    status
        .changes
        .retain(|change| own.iter().all(|folder| !repository.top.join(&change.path).starts_with(folder)));
    let commit = status.commit.ok_or(GitError::NoCommit)?;
    let counted = status.changes.iter().filter(|change| change.tracked || with_untracked);
    let with_digest =
        |path: &Path| (OsText::from(path), digest(&repository.top.join(path), with_untracked, own));
    Ok(Source {
        changes: counted.map(|change| with_digest(&change.path)).collect(),
        untracked: status.changes.iter().filter(|change| !change.tracked).count() as u64,
        repository: repository.top.into(),
        commit,
    })
}

fn digest(path: &Path, with_untracked: bool, own: &[&Path]) -> String {
    let of_text = |text: String| fingerprint::of_bytes(path, text.as_bytes()).sha256;
    if let Ok(target) = fs::read_link(path) {
        of_text(target.display().to_string())
    } else if path.join(".git").exists() {
        of_text(format!(
            "{:?}",
            describe(path, with_untracked, own).map(|inner| (inner.commit, inner.changes))
        ))
    } else {
        fingerprint::of_file(path).map_or_else(|_| "absent".into(), |file| file.sha256)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum SourceChange {
    #[error("the source changed: {0}")]
    Files(String),
    #[error("the source was at commit {then:.12}, and is now at {now:.12}")]
    Commit { then: String, now: String },
}

pub fn check_unchanged(then: &Source, now: &Source) -> Result<(), SourceChange> {
    fn pairs(source: &Source) -> impl Iterator<Item = (&OsText, &String)> {
        source.changes.iter().map(|(path, digest)| (path, digest))
    }
    if then.commit != now.commit {
        return Err(SourceChange::Commit { then: then.commit.clone(), now: now.commit.clone() });
    }
    differences(pairs(then), pairs(now)).map_or(Ok(()), |files| Err(SourceChange::Files(files)))
}
