//! A repository, and the git commands that read it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::files::FileError;

/// The variables that tie git to one repository, as it sets them for its hooks. They are those of `git rev-parse
/// --local-env-vars`, less the ones that carry configuration.
pub const LOCAL_VARIABLES: [&str; 14] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// The oldest git that runproof is known to work with.
pub const MIN_VERSION: (u32, u32) = (2, 25);

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("not in a git repository")]
    NoRepository,
    #[error("the repository has no commit yet")]
    NoCommit,
    #[error("could not run git: {0}")]
    NotStarted(std::io::Error),
    #[error("git: {0}")]
    Failed(String),
    #[error("the local edit to {} does not apply to {commit:.10}; commit it, or take it back", path.display())]
    EditConflict { path: PathBuf, commit: String },
    #[error("the submodule {} is not at the commit that is pinned; run `git submodule update`", .0.display())]
    StaleSubmodule(PathBuf),
    #[error(transparent)]
    File(#[from] FileError),
}

#[derive(Debug, Clone)]
pub struct Repository {
    /// The top of the working tree.
    pub top: PathBuf,
}

pub fn path_from(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

pub fn output(command: &mut Command) -> Result<Vec<u8>, GitError> {
    let output = command.output().map_err(GitError::NotStarted)?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(GitError::Failed(
            String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("fatal: ").into(),
        ))
    }
}

/// The major and minor version of the git on `PATH`; `None` if it does not say.
pub fn version() -> Result<Option<(u32, u32)>, GitError> {
    let said = output(Command::new("git").arg("version"))?;
    let said = String::from_utf8_lossy(&said);
    let mut numbers =
        said.trim_start_matches("git version ").split('.').map(|number| number.trim().parse().ok());
    Ok(numbers.next().flatten().zip(numbers.next().flatten()))
}

impl Repository {
    pub fn around(folder: &Path) -> Result<Self, GitError> {
        let top = folder.ancestors().find(|folder| folder.join(".git").exists());
        Ok(Self { top: top.ok_or(GitError::NoRepository)?.to_owned() })
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new("git");
        // Without these, `status` rewrites the index and may start a daemon, and `read-tree` runs the user's hooks.
        command
            .args(["--no-optional-locks", "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null", "-C"])
            .arg(&self.top)
            .stdin(Stdio::null());
        for name in LOCAL_VARIABLES {
            command.env_remove(name);
        }
        command
    }

    pub fn bytes(&self, arguments: &[&str]) -> Result<Vec<u8>, GitError> {
        output(self.command().args(arguments))
    }

    pub fn text(&self, arguments: &[&str]) -> Result<String, GitError> {
        Ok(String::from_utf8_lossy(&self.bytes(arguments)?).trim_end().to_owned())
    }

    /// The full id of the commit that a revision names, if this repository has it.
    pub fn commit(&self, revision: &str) -> Option<String> {
        // git would take it for an option.
        if revision.starts_with('-') {
            return None;
        }
        self.text(&["rev-parse", "--verify", "--quiet", &format!("{revision}^{{commit}}")]).ok()
    }

    /// A file or folder of the git directory, wherever a linked worktree or submodule keeps it.
    pub fn internal(&self, name: &str) -> Result<PathBuf, GitError> {
        Ok(self.top.join(path_from(self.bytes(&["rev-parse", "--git-path", name])?.trim_ascii_end())))
    }

    /// The paths in which two commits differ.
    pub fn changed_between(&self, one: &str, other: &str) -> Result<Vec<PathBuf>, GitError> {
        let listing = self.bytes(&["diff-tree", "-r", "--no-renames", "--name-only", "-z", one, other])?;
        Ok(listing.split(|&byte| byte == 0).filter(|name| !name.is_empty()).map(path_from).collect())
    }

    /// This working tree, and then all of the repository's.
    pub fn worktrees(&self) -> Vec<PathBuf> {
        let listing = self.bytes(&["worktree", "list", "--porcelain"]).unwrap_or_default();
        let others = listing.split(|&byte| byte == b'\n').filter_map(|line| line.strip_prefix(b"worktree "));
        [self.top.clone()].into_iter().chain(others.map(path_from)).collect()
    }

    pub fn ignores(&self, path: &Path) -> bool {
        output(self.command().args(["check-ignore", "--quiet", "--"]).arg(path)).is_ok()
    }

    pub fn is_shallow(&self) -> bool {
        self.text(&["rev-parse", "--is-shallow-repository"]).is_ok_and(|answer| answer == "true")
    }
}
