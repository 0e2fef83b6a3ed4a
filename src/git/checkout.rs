//! Makes a private copy of a revision, and only reads the user's repository to do it.
//!
//! The copy is a repository of its own that borrows the user's objects, so `git describe` works in a
//! build, while `git worktree` would have left a record in the user's `.git`.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use journal::{Checkout, OsText};

use super::edits;
use super::repository::{self as git, GitError, Repository};
use crate::files::{at, copy, remove};

/// Nothing in the `own` folders is copied, even if it lies in the working tree.
pub fn make(checkout: &Checkout, own: &[&Path]) -> Result<(), GitError> {
    let source = Repository { top: checkout.repository.as_path().to_owned() };
    let target = checkout.path.as_path();
    remove(target).map_err(at(target))?;
    fill(&source, &checkout.commit, target, checkout.dirty.then_some(own))?;
    if let Some(edits) = &checkout.local_edits {
        edits::apply(&source, edits, &checkout.commit, target, |path| stays_inside(target, path))?;
        // A submodule that is edited, or at another commit, is taken as it is.
        for path in edits.edited.iter().map(OsText::as_path).filter(|path| stays_inside(target, path)) {
            let inner = Repository { top: source.top.join(path) };
            if let Some(head) = inner.top.join(".git").exists().then(|| inner.commit("HEAD")).flatten() {
                remove(&target.join(path)).map_err(at(path))?;
                fill(&inner, &head, &target.join(path), Some(own))?;
            }
        }
    }
    fs::create_dir_all(target.join(checkout.folder.as_path())).map_err(at(target))?;
    let mut inputs = checkout.inputs.iter().map(OsText::as_path).filter(|input| stays_inside(target, input));
    Ok(inputs.try_for_each(|input| copy(&source.top.join(input), &target.join(input)))?)
}

/// With `overlay`, the working tree's changes are laid over the commit, less those in those folders.
fn fill(source: &Repository, commit: &str, target: &Path, overlay: Option<&[&Path]>) -> Result<(), GitError> {
    fs::create_dir_all(target).map_err(at(target))?;
    borrow_objects(source, commit, target)?;
    // The user's own configuration applies, with its filters and its remote for missing objects.
    let mut read_tree = source.command();
    read_tree.env("GIT_INDEX_FILE", target.join(".git/index")).arg("--work-tree").arg(target);
    read_tree.args(["-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false"]);
    git::output(read_tree.args(["read-tree", "--reset", "-u", "--no-recurse-submodules", commit]))?;

    let mut filled = Vec::new();
    for Submodule { path, commit, repository } in submodules(source, commit)? {
        let Some(inner) = repository else { continue };
        let in_use = if inner.top == source.top.join(&path) { overlay } else { None };
        let head = if in_use.is_some() { inner.commit("HEAD") } else { None };
        let commit = head.unwrap_or(commit);
        fill(&inner, &commit, &target.join(&path), in_use)?;
        filled.push(path);
    }
    let Some(own) = overlay else { return Ok(()) };
    let mut changed: Vec<PathBuf> =
        source.status(true)?.changes.into_iter().map(|change| change.path).collect();
    changed.retain(|path| {
        !filled.contains(path) && own.iter().all(|folder| !source.top.join(path).starts_with(folder))
    });
    // A file may have become a folder or the reverse, so all that changed goes before any comes back.
    for path in changed.iter().filter(|path| stays_inside(target, path)) {
        remove(&target.join(path)).map_err(at(path))?;
    }
    let present = changed.iter().filter(|path| source.top.join(path).symlink_metadata().is_ok());
    Ok(present
        .filter(|path| stays_inside(target, path))
        .try_for_each(|path| copy(&source.top.join(path), &target.join(path)))?)
}

/// Whether the way to a path in a checkout passes no link that leads out of it. Beyond such a link lie
/// the user's own files, which both sides reach as they are.
fn stays_inside(checkout: &Path, path: &Path) -> bool {
    let existing = checkout.join(path).ancestors().skip(1).find_map(|folder| folder.canonicalize().ok());
    existing.zip(checkout.canonicalize().ok()).is_some_and(|(folder, top)| folder.starts_with(top))
}

fn borrow_objects(source: &Repository, commit: &str, target: &Path) -> Result<(), GitError> {
    // As variables, these are ignored by a git that knows no other formats.
    let formats = [
        ("GIT_DEFAULT_HASH", if commit.len() == 64 { "sha256" } else { "sha1" }),
        ("GIT_DEFAULT_REF_FORMAT", "files"),
    ];
    let mut init = Repository { top: target.to_owned() }.command();
    git::output(init.envs(formats).args(["init", "--quiet", "--template="]))?;
    let write = |name: &str, content: &[u8]| {
        let path = target.join(".git").join(name);
        Ok(fs::write(&path, content).map_err(at(&path))?)
    };
    write("objects/info/alternates", source.internal("objects")?.as_os_str().as_bytes())?;
    write("HEAD", format!("{commit}\n").as_bytes())?;
    write(
        "packed-refs",
        &source.bytes(&["for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"])?,
    )?;
    fs::read(source.internal("shallow")?).map_or(Ok(()), |boundary| write("shallow", &boundary))
}

pub struct Submodule {
    pub path: PathBuf,
    pub commit: String,
    /// The user's copy of it; `None` if it was never initialised.
    pub repository: Option<Repository>,
}

pub fn submodules(source: &Repository, commit: &str) -> Result<Vec<Submodule>, GitError> {
    let listing = source.bytes(&["ls-tree", "-r", "-d", "-z", commit])?;
    let links = listing.split(|&byte| byte == 0).filter_map(|line| line.strip_prefix(b"160000 commit "));
    let submodule = |line: &[u8]| {
        let (commit, path) = line.split_at(line.iter().position(|&byte| byte == b'\t')?);
        let path = git::path_from(&path[1..]);
        // One that the working tree no longer has may still be kept in the git directory.
        let in_use = Some(source.top.join(&path)).filter(|top| top.join(".git").exists());
        let kept =
            || Some(source.internal("modules").ok()?.join(&path)).filter(|kept| kept.join("HEAD").exists());
        let repository = in_use.or_else(kept).map(|top| Repository { top });
        Some(Submodule { path, commit: String::from_utf8_lossy(commit).into_owned(), repository })
    };
    Ok(links.filter_map(submodule).collect())
}
