//! Finds an installed copy of a file that the revisions change, which a side uses in place of its own.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use journal::Reason;

use super::kinds::{DEPENDENCIES, Product, has_part, is_elf, is_test_or_prose, python_package};
use super::outside::Findings;
use super::view::SideView;
use crate::files;
use crate::trace::{Content, FileState, Use, digest};

/// Shorter files, such as a version number, are equal by chance.
const MIN_LENGTH: u64 = 8;

/// The files of one side's checkout that an installed file might be a copy of. Paths are from its top.
pub struct Originals {
    /// The changed files that both sides have, by the length that they have on the other side.
    by_length: HashMap<u64, Vec<PathBuf>>,
    /// Those, and all programs and libraries, by their names.
    by_name: HashMap<OsString, Vec<PathBuf>>,
    changed: HashSet<PathBuf>,
    /// The files that only this side has, by the name of their Python package, which may find them by a listing.
    added: HashMap<OsString, PathBuf>,
    /// The files that any of the side's benchmarks reads. One that compares the project with its installed release
    /// uses both.
    in_use: HashSet<PathBuf>,
}

impl Originals {
    pub fn new(side: &SideView, other: &SideView, changed: &[PathBuf], in_use: HashSet<PathBuf>) -> Self {
        let files_in = |path: PathBuf| {
            let is_own = |entry: &walkdir::DirEntry| {
                entry.file_name() != ".git" && !has_part(entry.file_name().as_ref(), &DEPENDENCIES)
            };
            let walk = walkdir::WalkDir::new(path).into_iter().filter_entry(is_own).flatten();
            walk.filter_map(|entry| match Content::at(entry.path()) {
                Content::File(file) => Some((entry.path().strip_prefix(side.root()).ok()?.to_owned(), file)),
                _ => None,
            })
        };
        let mut originals = Self {
            by_length: HashMap::new(),
            by_name: HashMap::new(),
            changed: HashSet::new(),
            added: HashMap::new(),
            in_use,
        };
        // A submodule changes as a whole.
        for (within, _) in changed.iter().flat_map(|path| files_in(side.root().join(path))) {
            if let Content::File(theirs) = Content::at(&other.root().join(&within)) {
                originals.by_length.entry(theirs.length).or_default().push(within.clone());
                originals.changed.insert(within);
            } else if let Some(package) = python_package(&side.root().join(&within))
                && !is_test_or_prose(&within)
            {
                originals.added.insert(stem(package), within);
            }
        }
        for (within, file) in files_in(side.root().to_owned()) {
            if file.is_executable || is_jar(&within) || originals.changed.contains(&within) {
                originals.by_name.entry(stem(&within)).or_default().push(within);
            }
        }
        originals
    }

    pub fn check(&self, side: &SideView, other: &SideView, findings: &mut Findings) {
        let input = side.benchmark.input.as_ref().and_then(|input| input.as_path().canonicalize().ok());
        let in_users_tree = |path: &Path| {
            path.strip_prefix(side.checkout.repository.as_path())
                .is_ok_and(|within| self.changed.contains(within))
        };
        for (path, used, file) in side.files_read().filter(|(path, ..)| {
            side.is_installed(path) && !in_users_tree(path) && Some(*path) != input.as_deref()
        }) {
            let original = self
                .with_content(side, other, path, file)
                .or_else(|| self.with_name(side, other, path, used))
                .or_else(|| self.with_package(side, other, path));
            if let Some(within) = original {
                let cause = format!(
                    "{} uses {}, an installed copy of {}, which the revisions change",
                    side.label,
                    path.display(),
                    within.display()
                );
                let remedy =
                    "run the project's own copy: by a relative path, an editable install or a search path";
                return findings.refuse(Reason::new("installed-copy", cause, remedy));
            }
        }
    }

    /// The file of which this is the other side's version.
    fn with_content(
        &self,
        side: &SideView,
        other: &SideView,
        path: &Path,
        file: &FileState,
    ) -> Option<&PathBuf> {
        let candidates = self.by_length.get(&file.length)?.iter().filter(|within| !side.has_read_own(within));
        let mut plausible =
            candidates.filter(|within| file.length >= MIN_LENGTH || within.file_name() == path.file_name());
        let found = digest::of_file(path, None, true).ok();
        plausible.find(|within| found == other.own_digest(within) && found != side.own_digest(within))
    }

    /// The file of which this is some other version, as from an older release.
    fn with_name(&self, side: &SideView, other: &SideView, path: &Path, used: &Use) -> Option<&PathBuf> {
        let unused = self.by_name.get(&stem(path))?.iter().filter(|within| !self.in_use.contains(*within));
        let mut namesakes = unused.filter(|within| {
            let own = side.root().join(within);
            let is_same_kind = if is_elf(&own) {
                is_elf(path)
            } else {
                files::starts_with(&own, b"#!") && files::starts_with(path, b"#!")
            };
            is_same_module(path, &own)
                || (used.is_run && is_same_kind)
                || (is_jar(path) && self.changes_jars())
        });
        namesakes.find(|within| {
            let own = side.own_digest(within);
            let theirs = other.own_digest(within);
            theirs.is_some() && own != theirs && own != digest::of_file(path, None, true).ok()
        })
    }

    /// Two builds of a jar always differ, since it holds the times of its files.
    fn changes_jars(&self) -> bool {
        self.changed.iter().any(|path| Product::of_source(path) == Some(Product::Jvm))
    }

    /// A file that only this side has, if the installed file is of the same package.
    fn with_package(&self, side: &SideView, other: &SideView, path: &Path) -> Option<&PathBuf> {
        let package = path.parent().filter(|_| path.ends_with("__init__.py"))?;
        let added = self.added.get(package.file_name()?)?;
        let own =
            python_package(&side.root().join(added))?.strip_prefix(side.root()).ok()?.join("__init__.py");
        let is_users_own = package.strip_prefix(side.checkout.repository.as_path()).ok() == own.parent();
        let is_copy = python_package(path) == Some(package) && !is_users_own && side.shares(other, path);
        (is_copy && !self.in_use.contains(&own)).then_some(added)
    }
}

fn is_jar(path: &Path) -> bool {
    path.extension() == Some("jar".as_ref())
}

/// A file's name, without the version of a library.
fn stem(path: &Path) -> OsString {
    let name = path.file_name().unwrap_or_default();
    name.to_str()
        .and_then(|name| name.split_once(".so."))
        .map_or_else(|| name.into(), |(library, _)| format!("{library}.so").into())
}

/// Whether an interpreter knows both files by the same name.
fn is_same_module(installed: &Path, own: &Path) -> bool {
    let name_within = |folders: &[&str]| {
        let folder =
            installed.ancestors().find(|folder| folders.iter().any(|name| folder.ends_with(name)))?;
        installed.strip_prefix(folder).ok()
    };
    let in_package = || installed.strip_prefix(python_package(installed)?.parent()?).ok();
    let in_python =
        name_within(&["site-packages", "dist-packages"]).or_else(in_package).is_some_and(|name| {
            // Inside another package, it would have a longer name.
            let above = own.ancestors().nth(name.iter().count());
            own.ends_with(name) && above.is_some_and(|folder| !folder.join("__init__.py").exists())
        });
    let in_node = || {
        let package = own.ancestors().find(|folder| folder.join("package.json").exists())?;
        let manifest: serde_json::Value =
            serde_json::from_slice(&fs::read(package.join("package.json")).ok()?).ok()?;
        Some(Path::new(manifest["name"].as_str()?).join(own.strip_prefix(package).ok()?))
    };
    // Perl, Ruby and Lua name a module by its path beneath a project's `lib`.
    let in_lib =
        own.extension().is_some_and(|ending| ["pm", "rb", "lua"].iter().any(|known| ending == *known))
            && (own.ancestors().find(|folder| folder.ends_with("lib")))
                .is_some_and(|lib| own.strip_prefix(lib).is_ok_and(|name| installed.ends_with(name)));
    in_python
        || in_lib
        || name_within(&["node_modules"]).is_some_and(|name| in_node().as_deref() == Some(name))
}
