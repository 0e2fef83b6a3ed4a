//! How a working tree differs from its commit.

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

#[derive(Default)]
struct Index {
    /// The files whose edits `git status` would not see, as a list for `update-index -z`: those marked
    /// `assume-unchanged`, and those marked `skip-worktree` that a sparse checkout has not left out.
    hidden: Vec<u8>,
    /// Those that are checked out.
    submodules: Vec<PathBuf>,
}

fn records(listing: &[u8]) -> impl Iterator<Item = &[u8]> {
    listing.split(|&byte| byte == 0).filter(|record| !record.is_empty())
}

impl Repository {
    /// With `every_file`, an untracked folder is listed file by file.
    pub fn status(&self, every_file: bool) -> Result<Status, GitError> {
        let (status, index) = std::thread::scope(|threads| {
            let index = threads.spawn(|| self.index());
            (self.status_of_index(None, every_file), index.join().expect("listing files does not panic"))
        });
        let mut status = status?;
        let Index { hidden, submodules } = index?;
        if !hidden.is_empty() {
            let scratch = tempfile::tempdir().map_err(at(&std::env::temp_dir()))?;
            let copy = scratch.path().join("index");
            self.copy_index_unmarked(&copy, &hidden)?;
            status = self.status_of_index(Some(&copy), every_file)?;
        }
        // A submodule's own index may hide edits too.
        for path in submodules {
            if status.changes.iter().all(|change| change.path != path)
                && (Self { top: self.top.join(&path) })
                    .status(false)?
                    .changes
                    .iter()
                    .any(|change| change.tracked)
            {
                status.changes.push(Change { path, tracked: true });
            }
        }
        Ok(status)
    }

    fn index(&self) -> Result<Index, GitError> {
        let mut index = Index::default();
        for record in records(&self.bytes(&["ls-files", "-v", "--stage", "-z"])?) {
            let Some(tab) = memchr::memchr(b'\t', record) else { continue };
            let path = &record[tab + 1..];
            let is_present = |path: &Path| self.top.join(path).symlink_metadata().is_ok();
            if record[0] == b'h' || (record[0].eq_ignore_ascii_case(&b's') && is_present(&path_from(path))) {
                index.hidden.extend(path.iter().chain(&[0]));
            }
            if record[2..].starts_with(b"160000") && is_present(&path_from(path).join(".git")) {
                index.submodules.push(path_from(path));
            }
        }
        Ok(index)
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

    /// The files that git neither tracks nor ignores, also within submodules and other repositories inside this one.
    pub fn untracked(&self) -> Result<Vec<PathBuf>, GitError> {
        let mut files = Vec::new();
        for name in records(&self.bytes(&["ls-files", "--others", "--exclude-standard", "-z"])?) {
            // A repository is listed as one folder.
            let walk =
                walkdir::WalkDir::new(self.top.join(path_from(name))).follow_root_links(false).into_iter();
            let within = walk.filter_entry(|entry| entry.file_name() != ".git").flatten();
            files
                .extend(within.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path));
        }
        for path in self.index()?.submodules {
            files.extend(Self { top: self.top.join(path) }.untracked()?);
        }
        Ok(files)
    }
}
