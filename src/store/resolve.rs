//! From what the user typed to a run's folder.

use std::path::{Path, PathBuf};

use journal::{Event, JournalError, Origin};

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

/// Which runs `latest` and `list` mean.
#[derive(Debug, Clone)]
pub enum RunFilter {
    Project(PathBuf),
    Store,
}

impl RunFilter {
    pub fn here() -> Self {
        let folder = std::env::current_dir().unwrap_or_default();
        project_of(&folder).map_or(Self::Store, |project| Self::Project(project.to_owned()))
    }

    /// A repository's runs include those of the suites in its subfolders, and not those of a repository inside it.
    pub fn has(&self, project: Option<&Path>) -> bool {
        match self {
            Self::Project(top) => project.is_some_and(|own| {
                let mut between = own.ancestors().take_while(|folder| folder != top);
                own.starts_with(top) && !between.any(|folder| folder.join(".git").exists())
            }),
            Self::Store => true,
        }
    }
}

impl RunFolder {
    /// Reads only the journal's first event.
    pub fn origin(&self) -> Result<Option<Origin>, JournalError> {
        let mut origin = None;
        journal::read_entries(&self.journal(), |entry| {
            if let Event::Created(created, _) = entry.event {
                origin = Some(*created);
            }
            false
        })?;
        Ok(origin)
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
