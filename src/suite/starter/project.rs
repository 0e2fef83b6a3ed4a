//! A project's files, by their paths from its folder.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::git::Repository;

/// Folders of other people's code, of samples for tests, or of a build's output.
const NOT_OWN: [&str; 14] = [
    "node_modules",
    "vendor",
    "third_party",
    "third-party",
    "thirdparty",
    "3rdparty",
    "external",
    "extern",
    "deps",
    "_deps",
    "testdata",
    "fixtures",
    "site-packages",
    "__pycache__",
];
/// What marks a submodule, a virtual environment or a build folder.
const NOT_OWN_IF_WITH: [&str; 4] = [".git", "pyvenv.cfg", "CMakeCache.txt", "CACHEDIR.TAG"];

pub struct Project {
    pub folder: PathBuf,
    pub repository: Option<Repository>,
    /// Its own, in order: neither ignored nor hidden.
    files: Vec<PathBuf>,
}

impl Project {
    pub fn new(folder: &Path) -> Self {
        let is_own = |entry: &ignore::DirEntry| {
            let is_foreign = || {
                NOT_OWN.iter().any(|name| entry.file_name() == *name)
                    || NOT_OWN_IF_WITH.iter().any(|mark| entry.path().join(mark).exists())
            };
            !(entry.file_type().is_some_and(|kind| kind.is_dir()) && is_foreign())
        };
        let walk = ignore::WalkBuilder::new(folder).filter_entry(is_own).sort_by_file_name(Ord::cmp).build();
        let files = walk.flatten().filter(|entry| entry.path().is_file());
        Self {
            folder: folder.into(),
            repository: Repository::around(folder).ok(),
            files: files.filter_map(|entry| Some(entry.path().strip_prefix(folder).ok()?.into())).collect(),
        }
    }

    pub fn name(&self) -> String {
        self.folder.file_name().unwrap_or_default().to_string_lossy().into()
    }

    pub fn has(&self, path: impl AsRef<Path>) -> bool {
        self.folder.join(path).exists()
    }

    /// Empty if it cannot be read.
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let bytes = fs::read(self.folder.join(path)).unwrap_or_default();
        String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n")
    }

    /// The files whose path matches.
    pub fn files(&self, path: &str) -> Vec<&Path> {
        let path = pattern(path);
        self.files
            .iter()
            .map(PathBuf::as_path)
            .filter(|file| path.is_match(&file.to_string_lossy()))
            .collect()
    }

    /// The files whose path and content match.
    pub fn files_with(&self, path: &str, content: &str) -> Vec<&Path> {
        let content = pattern(content);
        self.files(path).into_iter().filter(|file| content.is_match(&self.read(file))).collect()
    }

    /// The innermost folder above a file that has one of these.
    pub fn holder<'a>(&self, file: &'a Path, names: &[&str]) -> Option<&'a Path> {
        file.ancestors().skip(1).find(|folder| names.iter().any(|name| self.has(folder.join(name))))
    }

    /// Those that exist, and that a checkout would lack.
    pub fn untracked<P: AsRef<Path>>(&self, paths: impl IntoIterator<Item = P>) -> Vec<String> {
        let is_tracked = |path: &str| {
            let listing = |repository: &Repository| {
                repository.text(&[
                    "ls-files",
                    "--",
                    &format!(":(literal){}", self.folder.join(path).display()),
                ])
            };
            self.repository
                .as_ref()
                .is_some_and(|repository| listing(repository).is_ok_and(|all| !all.is_empty()))
        };
        let paths = paths.into_iter().map(|path| text(path.as_ref()));
        paths.filter(|path| self.has(path) && !is_tracked(path)).collect()
    }
}

/// A path as a suite has it. The project's own folder is `.`.
pub fn text(path: &Path) -> String {
    if path.as_os_str().is_empty() { ".".into() } else { path.to_string_lossy().into() }
}

/// The way from a folder to `target`, where both start at the same place.
pub fn relative(folder: &Path, target: &Path) -> PathBuf {
    let mut above = folder.ancestors().enumerate();
    let way = above
        .find_map(|(up, above)| Some(Path::new(&"../".repeat(up)).join(target.strip_prefix(above).ok()?)));
    way.unwrap_or_else(|| target.into())
}

pub fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the patterns are fixed")
}

/// The first group of each match.
pub fn captures(text: &str, wanted: &str) -> Vec<String> {
    pattern(wanted).captures_iter(text).map(|found| found[1].to_owned()).collect()
}
