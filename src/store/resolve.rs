//! From what the user typed to a run's folder.

use std::path::{Path, PathBuf};

use journal::{Event, JournalError, Origin, Plan};

use super::folder::RunFolder;
use super::root::Store;
use crate::files::FileError;

#[derive(Debug, thiserror::Error)]
pub enum ResolveError {
    #[error("no run matches `{0}`; `runproof list` shows the runs")]
    Unknown(String),
    #[error("`{prefix}` fits {count} runs, from {first} to {last}; type more of the id")]
    Ambiguous { prefix: String, count: usize, first: String, last: String },
    #[error("the store {} has no runs yet", .0.display())]
    Empty(PathBuf),
    #[error("the project in {} has no runs yet; `runproof list --all` shows the others", .0.display())]
    NoneInProject(PathBuf),
    #[error(transparent)]
    Store(#[from] FileError),
}

/// The nearest folder at or above `folder` that has a suite or a git repository.
pub fn project_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| ["runproof.toml", ".git"].iter().any(|name| folder.join(name).exists()))
}

impl RunFolder {
    /// Reads only the journal's first event.
    pub fn created(&self) -> Result<Option<(Origin, Plan)>, JournalError> {
        let mut created = None;
        journal::read_entries(&self.journal(), |entry| {
            if let Event::Created(origin, plan) = entry.event {
                created = Some((*origin, *plan));
            }
            false
        })?;
        Ok(created)
    }
}

impl Store {
    /// The runs that were started, by falling id.
    pub fn runs(&self) -> Result<impl Iterator<Item = RunFolder>, FileError> {
        Ok(self.ids()?.into_iter().rev().map(|id| self.run(&id)).filter(RunFolder::was_started))
    }

    /// `wanted` is an id, a unique prefix of one, or the path of a run's folder.
    pub fn resolve(&self, wanted: &Path) -> Result<RunFolder, ResolveError> {
        let text = wanted.to_string_lossy().into_owned();
        let as_path = wanted.canonicalize().ok().map(RunFolder::at);
        let as_id = (!text.contains('/')).then(|| self.run(&text));
        if let Some(run) = as_id.into_iter().chain(as_path).find(RunFolder::was_started) {
            return Ok(run);
        }
        let mut ids = self.ids()?;
        ids.retain(|id| !text.is_empty() && id.starts_with(&text) && self.run(id).was_started());
        match ids.as_slice() {
            [] => Err(ResolveError::Unknown(text)),
            [only] => Ok(self.run(only)),
            [first, .., last] => Err(ResolveError::Ambiguous {
                prefix: text,
                count: ids.len(),
                first: first.clone(),
                last: last.clone(),
            }),
        }
    }
}
