//! How a working tree differs from its commit.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};

use super::repository::{GitError, Repository, output, path_from};
use crate::files::at;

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

fn records(listing: &[u8]) -> impl Iterator<Item = &[u8]> {
    listing.split(|&byte| byte == 0).filter(|record| !record.is_empty())
}

impl Repository {
    /// With `every_file`, an untracked folder is listed file by file.
    pub fn status(&self, every_file: bool) -> Result<Status, GitError> {
        let (status, hidden) = std::thread::scope(|threads| {
            let hidden = threads.spawn(|| self.hidden_from_status());
            (self.status_of_index(None, every_file), hidden.join().expect("listing files does not panic"))
        });
        let status = status?;
        let hidden = hidden?;
        if hidden.is_empty() {
            return Ok(status);
        }
        let scratch = tempfile::tempdir().map_err(at(&std::env::temp_dir()))?;
        let index = scratch.path().join("index");
        self.copy_index_unmarked(&index, &hidden)?;
        self.status_of_index(Some(&index), every_file)
    }

    /// The files whose edits `git status` would not see, as a list for `update-index -z`: those marked
    /// `assume-unchanged`, and those marked `skip-worktree` that a sparse checkout has not left out.
    fn hidden_from_status(&self) -> Result<Vec<u8>, GitError> {
        let mut hidden = Vec::new();
        for record in records(&self.bytes(&["ls-files", "-v", "-z"])?) {
            let [tag, b' ', path @ ..] = record else { continue };
            let is_present = || self.top.join(path_from(path)).symlink_metadata().is_ok();
            if *tag == b'h' || (tag.eq_ignore_ascii_case(&b's') && is_present()) {
                hidden.extend(path.iter().chain(&[0]));
            }
        }
        Ok(hidden)
    }

    fn copy_index_unmarked(&self, copy: &Path, paths: &[u8]) -> Result<(), GitError> {
        let original = self.internal("index")?;
        let prepare = || {
            fs::copy(&original, copy)?;
            // git distrusts an entry that is as new as the index, so the copy keeps its time.
            File::open(copy)?.set_modified(original.metadata()?.modified()?)?;
            let mut list = tempfile::tempfile()?;
            list.write_all(paths).map(|()| list)
        };
        let mut list = prepare().map_err(at(copy))?;
        // One call clears one mark.
        for unmark in ["--no-assume-unchanged", "--no-skip-worktree"] {
            let stdin = list.rewind().and_then(|()| list.try_clone()).map_err(at(copy))?;
            let mut command = self.command();
            command.env("GIT_INDEX_FILE", copy).args(["-c", "core.splitIndex=false"]);
            output(command.args(["update-index", unmark, "-z", "--stdin"]).stdin(stdin))?;
        }
        Ok(())
    }

    fn status_of_index(&self, index: Option<&Path>, every_file: bool) -> Result<Status, GitError> {
        let mut command = self.command();
        command.envs(index.map(|index| ("GIT_INDEX_FILE", index)));
        command.args(["status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--no-renames", "-z"]);
        command.args(if every_file {
            ["--untracked-files=all", "--ignore-submodules=none"]
        } else {
            ["--untracked-files=normal", "--ignore-submodules=untracked"]
        });
        let mut status = Status { commit: None, changes: Vec::new() };
        for line in records(&output(&mut command)?) {
            if let Some(commit) = line.strip_prefix(b"# branch.oid ").filter(|id| *id != b"(initial)") {
                status.commit = Some(String::from_utf8_lossy(commit).into_owned());
            }
            let fields_before_path = match line[0] {
                b'1' => 8,
                b'u' => 10,
                b'?' => 1,
                _ => continue,
            };
            let path = line.splitn(fields_before_path + 1, |&byte| byte == b' ').last().unwrap_or_default();
            status.changes.push(Change { path: path_from(path), tracked: line[0] != b'?' });
        }
        Ok(status)
    }

    /// Those of the files, named from the top, that git neither tracks nor ignores.
    pub fn untracked_among(&self, files: &BTreeSet<PathBuf>) -> Result<BTreeSet<PathBuf>, GitError> {
        if files.is_empty() {
            return Ok(BTreeSet::new());
        }
        let mut command = self.command();
        command
            .args(["--literal-pathspecs", "ls-files", "--others", "--exclude-standard", "-z", "--"])
            .args(files);
        Ok(records(&output(&mut command)?).map(path_from).collect())
    }
}
