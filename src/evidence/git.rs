//! Calls git, in ways that leave the user's repository as it is.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::files::FileError;

pub const NO_REPOSITORY: &str = "not in a git repository";

/// Set inside git's own hooks, where they would send every call to the calling repository.
pub const REDIRECTS: [&str; 6] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct GitError(pub String);

impl From<FileError> for GitError {
    fn from(error: FileError) -> Self {
        Self(error.to_string())
    }
}

#[derive(Debug, Clone)]
pub struct Repository {
    /// The top of the working tree.
    pub top: PathBuf,
}

/// A path that differs from `HEAD`.
pub struct Change {
    pub path: PathBuf,
    pub tracked: bool,
}

pub struct Status {
    /// `None` before the first commit.
    pub commit: Option<String>,
    pub changes: Vec<Change>,
}

pub fn path_from(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

pub fn output(command: &mut Command) -> Result<Vec<u8>, GitError> {
    let output = command.output().map_err(|error| GitError(format!("could not run git: {error}")))?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(GitError(format!(
            "git: {}",
            String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("fatal: ")
        )))
    }
}

impl Repository {
    pub fn around(folder: &Path) -> Result<Self, GitError> {
        let top = folder.ancestors().find(|folder| folder.join(".git").exists());
        Ok(Self { top: top.ok_or_else(|| GitError(NO_REPOSITORY.into()))?.to_owned() })
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new("git");
        // Without these, `status` rewrites the index, and may start a daemon.
        command
            .args(["--no-optional-locks", "-c", "core.fsmonitor=false", "-C"])
            .arg(&self.top)
            .stdin(Stdio::null());
        for name in REDIRECTS {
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
        self.text(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ])
        .ok()
    }

    /// A file or folder of the git directory, wherever a linked worktree or submodule keeps it.
    pub fn internal(&self, name: &str) -> Result<PathBuf, GitError> {
        Ok(self.top.join(path_from(self.bytes(&["rev-parse", "--git-path", name])?.trim_ascii_end())))
    }

    pub fn is_shallow(&self) -> bool {
        self.text(&["rev-parse", "--is-shallow-repository"]).is_ok_and(|answer| answer == "true")
    }

    /// With `every_file`, an untracked folder is listed file by file.
    pub fn status(&self, every_file: bool) -> Result<Status, GitError> {
        let untracked = if every_file { "--untracked-files=all" } else { "--untracked-files=normal" };
        let submodules =
            if every_file { "--ignore-submodules=none" } else { "--ignore-submodules=untracked" };
        let listing = self.bytes(&[
            "status",
            "--porcelain=v2",
            "--branch",
            "--no-ahead-behind",
            "--no-renames",
            "-z",
            untracked,
            submodules,
        ])?;
        let mut status = Status { commit: None, changes: Vec::new() };
        for line in listing.split(|&byte| byte == 0) {
            if let Some(commit) = line.strip_prefix(b"# branch.oid ").filter(|id| *id != b"(initial)") {
                status.commit = Some(String::from_utf8_lossy(commit).into_owned());
            }
            let fields_before_path = match line.first() {
                Some(b'1') => 8,
                Some(b'u') => 10,
                Some(b'?') => 1,
                _ => continue,
            };
            let path = line.splitn(fields_before_path + 1, |&byte| byte == b' ').last().unwrap_or_default();
            status.changes.push(Change { path: path_from(path), tracked: line[0] != b'?' });
        }
        Ok(status)
    }
}
