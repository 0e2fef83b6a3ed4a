//! Brings a revision into its slot, and leaves as much of the last build there as may be used again.

use std::fs;
use std::path::Path;

use journal::{Build, Checkout, Origin, OsText, Reuse};

use super::slot::{Record, Slot};
use super::tree::{self, Tree, is_same};
use super::{incremental, recipe};
use crate::files::{self, FileError, at};
use crate::git::Repository;
use crate::trace::Content;
use crate::trace::digest::Digest;

/// The revision is in the slot's `incoming` folder. Also returns why the last build is not enough, if there was one.
pub fn restore(
    origin: &Origin,
    checkout: &Checkout,
    build: &Build,
    is_base: bool,
) -> Result<(Option<Reuse>, Option<String>), FileError> {
    let slot = Slot::of_checkout(checkout.path.as_path());
    let recipe = recipe::digest(origin, checkout, build, &slot.incoming(), is_base);
    let source = incoming(&slot)?;
    let mut last = slot.record().filter(Record::is_of_use).unwrap_or_default();
    let mut now = slot.trim_to(&last.files)?;
    let (reuse, why) =
        match (obstacle(&slot, &last, [&now, &source], recipe), reason_to_build(&last, &source)) {
            _ if last.files.is_empty() => (None, None),
            (Some(obstacle), _) => (None, Some(obstacle)),
            (None, None) => (last.build_time.map(Reuse::Whole), None),
            (None, why) => ((build.incremental && last.is_incremental).then_some(Reuse::Incremental), why),
        };
    if reuse.is_none() {
        slot.forget()?;
        last = Record::default();
        now = slot.trim_to(&last.files)?;
    }
    let is_whole = matches!(reuse, Some(Reuse::Whole(_)));
    for gone in last.source.keys().filter(|name| now.contains_key(name) && !source.contains_key(name)) {
        files::remove(&slot.path().join(gone.as_path())).map_err(at(gone.as_path()))?;
    }
    // A file that stays keeps its time, and one that is replaced is newer than all that was built.
    let wanted = if is_whole { &last.files } else { &source };
    for (name, content) in &source {
        if !is_same(now.get(name), wanted.get(name)) || (is_bookkeeping(name) && now.contains_key(name)) {
            move_in(&slot, name.as_path(), content)?;
        }
    }
    files::remove(&slot.incoming()).map_err(at(slot.path()))?;
    // It fails if the checkout has uncommitted changes.
    let _ = Repository { top: slot.checkout() }.bytes(&["update-index", "-q", "--refresh"]);
    let files = tree::scan(slot.path(), &now, |within| !Slot::is_own(within))?;
    let build_time = last.build_time.filter(|_| is_whole);
    slot.save(Record { recipe, is_incremental: build.incremental, source, files, build_time, ..last })?;
    Ok((reuse, why))
}

/// By the paths that the files will have in the slot.
fn incoming(slot: &Slot) -> Result<Tree, FileError> {
    let files = tree::scan(&slot.incoming(), &Tree::new(), |_| true)?;
    let within = files.into_iter().map(|(name, content)| (slot.name().join(name.as_path()).into(), content));
    Ok(within.chain([(slot.name().into(), Content::Folder(None))]).collect())
}

/// These differ between two checkouts of the same source.
fn is_bookkeeping(name: &OsText) -> bool {
    [".git/index", ".git/objects/info/alternates"].iter().any(|end| name.as_path().ends_with(end))
}

/// Why nothing of the last build can be trusted.
fn obstacle(slot: &Slot, last: &Record, [now, source]: [&Tree; 2], recipe: Digest) -> Option<String> {
    if last.recipe != recipe {
        return Some("the command, its variables or the machine changed".into());
    }
    let shown =
        |name: &OsText| OsText::from(name.as_path().strip_prefix(slot.name()).unwrap_or(name.as_path()));
    // A file that is as it was checked out can be put back.
    let is_lost = |&(name, built): &(&OsText, &Content)| {
        !is_same(now.get(name), Some(built))
            && !is_same(last.source.get(name), Some(built))
            && !is_bookkeeping(name)
    };
    if let Some((name, _)) = last.files.iter().find(is_lost) {
        return Some(format!("{} changed after the last build", shown(name)));
    }
    if let Some(name) = incremental::missed_change(last, source) {
        return Some(format!("a build tool may miss the change to {}", shown(name)));
    }
    let has_changed = |&(path, then): &(&OsText, &Content)| {
        !is_same(Some(&tree::content(path.as_path(), Some(then))), Some(then))
    };
    last.outside.iter().find(has_changed).map(|(path, _)| format!("{path} changed"))
}

fn reason_to_build(last: &Record, source: &Tree) -> Option<String> {
    let is_same_source = last.source.len() == source.len()
        && source
            .iter()
            .all(|(name, content)| is_bookkeeping(name) || is_same(last.source.get(name), Some(content)));
    if !is_same_source {
        Some("the source changed".into())
    } else if last.build_time.is_none() {
        Some("the last build did not pass".into())
    } else {
        last.doubt.as_ref().map(|doubt| format!("the last build {doubt}"))
    }
}

fn move_in(slot: &Slot, name: &Path, content: &Content) -> Result<(), FileError> {
    let to = slot.path().join(name);
    let from = slot.incoming().join(name.strip_prefix(slot.name()).unwrap_or(name));
    let moved = files::remove(&to).and_then(|()| match content {
        Content::Folder(_) => fs::create_dir(&to),
        _ => fs::rename(from, &to),
    });
    moved.map_err(at(&to))
}
