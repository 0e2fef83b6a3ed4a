//! What some paths hold, in a form that shows later whether they have changed.

use std::collections::BTreeMap;
use std::path::Path;

use journal::{Bytes, OsText};
use walkdir::WalkDir;

use crate::files::{self, FileError, at};
use crate::trace::{Content, FileState, digest};

/// A folder comes before what is in it.
pub type Tree = BTreeMap<OsText, Content>;

/// What is at a path now. A file is read unless its ctime shows it to be the `known` one.
pub fn content(path: &Path, known: Option<&Content>) -> Content {
    match (Content::at(path), known) {
        (Content::File(now), Some(&Content::File(then)))
            if then.digest.is_some() && (now.changed, now.length) == (then.changed, then.length) =>
        {
            Content::File(then)
        }
        (Content::File(now), _) => {
            Content::File(FileState { digest: digest::of_file(path, None, false).ok(), ..now })
        }
        (Content::Folder(_), Some(Content::Folder(Some(_)))) => {
            Content::Folder(digest::of_listing(path).ok())
        }
        (other, _) => other,
    }
}

/// Times do not count, so that a store may be copied to another machine.
pub fn is_same(one: Option<&Content>, other: Option<&Content>) -> bool {
    match one.zip(other) {
        Some((Content::File(one), Content::File(other))) => {
            (one.digest, one.length, one.is_executable) == (other.digest, other.length, other.is_executable)
        }
        Some((Content::Link { target: one, .. }, Content::Link { target: other, .. })) => one == other,
        _ => one == other,
    }
}

/// All that is beneath `top`, by its path from there. What `is_wanted` refuses is passed over with all that is in it.
pub fn scan(top: &Path, known: &Tree, mut is_wanted: impl FnMut(&Path) -> bool) -> Result<Tree, FileError> {
    let within = |path: &Path| OsText::from(path.strip_prefix(top).unwrap_or(path));
    let mut tree = Tree::new();
    for entry in WalkDir::new(top)
        .min_depth(1)
        .into_iter()
        .filter_entry(|entry| is_wanted(within(entry.path()).as_path()))
    {
        let entry = entry.map_err(|error| at(top)(files::cause(error)))?;
        let name = within(entry.path());
        let now = content(entry.path(), known.get(&name));
        tree.insert(name, now);
    }
    Ok(tree)
}

pub fn size(tree: &Tree) -> Bytes {
    Bytes(tree.values().map(|one| if let Content::File(file) = one { file.length } else { 0 }).sum())
}

/// Has every file read again at the next look.
pub fn distrust_times(tree: &mut Tree) {
    for content in tree.values_mut() {
        if let Content::File(file) = content {
            file.changed = journal::Timestamp::default();
        }
    }
}
