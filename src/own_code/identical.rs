//! Says whether two sides used identical files.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use journal::Likeness;

use super::kinds::{has_part, is_code, is_dependency};
use super::view::SideView;
use crate::builds::SIDE_VARIABLE;
use crate::trace::{Content, Record, Use, digest};

/// A path within the side's checkout is relative, so that it is the same for both.
type Inputs<'a> = BTreeMap<&'a Path, &'a Use>;

/// Nothing may have escaped the watching.
pub fn likeness(sides: [&SideView; 2]) -> Likeness {
    let [one, other] = sides;
    let is_same_command = one.benchmark.command == other.benchmark.command
        && one.benchmark.place.env == other.benchmark.place.env;
    let mut executions = one.records.iter().zip(&other.records);
    if !is_same_command
        || asks_for_its_side(other)
        || !executions.all(|(ours, theirs)| are_alike(sides, [inputs(one, ours), inputs(other, theirs)]))
    {
        Likeness::Different
    } else if one.records.len() == 1 && sides.iter().any(|side| has_left_state(side)) {
        Likeness::IdenticalSoFar
    } else {
        Likeness::Identical
    }
}

/// Whether the command or the project's code names the one variable in which the sides differ.
fn asks_for_its_side(side: &SideView) -> bool {
    let names_it = |text: &[u8]| memchr::memmem::find(text, SIDE_VARIABLE.as_bytes()).is_some();
    let mut code = side.files_read().filter(|(path, used, _)| is_code(path, used) && !is_dependency(path));
    side.benchmark.definition().into_iter().any(names_it)
        || code.any(|(path, ..)| fs::read(path).is_ok_and(|text| names_it(&text)))
}

/// What the execution consulted, less the run's own files.
fn inputs<'a>(side: &SideView, record: &'a Record) -> Inputs<'a> {
    let is_ours = |path: &Path| path.starts_with(side.run) || Some(path) == side.root().parent();
    let consulted = record.paths.iter().filter(|(_, used)| used.is_consulted);
    let named = consulted
        .map(|(path, used)| (path.as_path().strip_prefix(side.root()).unwrap_or(path.as_path()), used));
    // Go's cache holds only what follows from the sources, under names that depend on the checkout's path.
    named
        .filter(|(path, _)| !(is_ours(path) || path.is_absolute() && has_part(path, &["go-build"])))
        .collect()
}

fn are_alike(sides: [&SideView; 2], [ours, theirs]: [Inputs; 2]) -> bool {
    // A temporary file has another name each time.
    let is_chance =
        |path: &Path, used: &Use| used.content == Content::Missing && (path.is_absolute() || used.is_written);
    let has_no_other = |own: &Inputs, other: &Inputs| {
        own.iter().all(|(path, used)| other.contains_key(path) || is_chance(path, used))
    };
    has_no_other(&ours, &theirs)
        && has_no_other(&theirs, &ours)
        && ours
            .iter()
            .all(|(path, used)| theirs.get(path).is_none_or(|other| is_same(sides, path, used, other)))
}

fn is_same([our_side, their_side]: [&SideView; 2], path: &Path, ours: &Use, theirs: &Use) -> bool {
    match (&ours.content, &theirs.content) {
        _ if ours.is_read != theirs.is_read => false,
        (Content::File(one), Content::File(other)) if one.is_executable != other.is_executable => false,
        (Content::File(one), Content::File(other)) => match (one.digest, other.digest) {
            (Some(one), Some(other)) => one == other,
            _ if !ours.is_read => one.length == other.length,
            _ => path.is_absolute() && one == other,
        },
        (Content::Link { target: one, .. }, Content::Link { target: other, .. }) => {
            digest::of_text(&one.0, Some(our_side.root()))
                == digest::of_text(&other.0, Some(their_side.root()))
        }
        (Content::Folder(None), _) if ours.is_read => false,
        (one, other) => one == other,
    }
}

/// Whether the execution wrote something that it had looked for, so that the next may take another way.
fn has_left_state(side: &SideView) -> bool {
    let mut paths = side.records.iter().flat_map(|record| &record.paths);
    paths.any(|(path, used)| {
        used.is_consulted
            && used.is_written
            && !matches!(used.content, Content::Folder(_))
            && path.as_path().exists()
    })
}
