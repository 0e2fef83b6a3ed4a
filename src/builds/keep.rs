//! Records what a build has left in its slot, and what it used outside.

use std::path::Path;

use journal::{Nanos, OsText};

use super::slot::{Record, Slot};
use super::tree::{self, Tree};
use crate::files::FileError;
use crate::trace::{self, Content, Use};

/// Folders and files whose content follows from other files, or is only a tool's own bookkeeping.
const CACHES: [&str; 12] = [
    "/go-build/",
    "/go/telemetry/",
    "/ccache/",
    "/.ccache/",
    "/.package-cache",
    "/.global-cache",
    "/registry/index/",
    "/.git/objects/",
    "/__pycache__/",
    "/.npm/_logs/",
    "/node-compile-cache/",
    "/tmp/hsperfdata_",
];

/// `trace` is `None` if the build ran untraced, and `time` if it failed. `run` is the run's own folder.
pub fn keep(
    slot: &Slot,
    trace: Option<&trace::Record>,
    time: Option<Nanos>,
    run: &Path,
) -> Result<(), FileError> {
    let Some(mut record) = slot.record() else { return Ok(()) };
    record.build_time = time;
    let doubt = match trace {
        Some(trace) => note_outside(&mut record.outside, trace, [slot.path(), run]),
        None => Some("could not be traced".into()),
    };
    record.doubt = record.doubt.or(doubt);
    let is_search =
        |used: &Use| !used.is_written && matches!(used.content, Content::Missing | Content::Folder(Some(_)));
    let searches = trace.iter().flat_map(|trace| &trace.paths).filter(|(_, used)| is_search(used));
    record
        .searched
        .extend(searches.filter_map(|(path, _)| Some(path.as_path().strip_prefix(slot.path()).ok()?.into())));
    // What cannot be read cannot be vouched for.
    let Ok(files) = tree::scan(slot.path(), &record.files, |within| !Slot::is_own(within)) else {
        return slot.forget();
    };
    let is_stale = |&(name, now): &(&OsText, &Content)| {
        matches!(now, Content::File(file) if file.is_executable)
            && record.files.get(name) == Some(now)
            && !record.source.contains_key(name)
            && trace.is_some_and(|trace| trace.get(&slot.path().join(name.as_path())).is_none())
    };
    let stale = files.iter().filter(is_stale).map(|(name, _)| name.clone()).collect();
    slot.save(Record { files, stale, ..record })
}

/// Returns why the files that it read do not tell whether the build would do the same again.
fn note_outside(outside: &mut Tree, trace: &trace::Record, own: [&Path; 2]) -> Option<String> {
    let mut doubt = trace.escapes.first().cloned();
    let counts = |&(path, used): &(&OsText, &Use)| {
        let text = format!("{path}/");
        !used.is_temporary
            && own.iter().all(|folder| !path.as_path().starts_with(folder))
            && CACHES.iter().all(|cache| !text.contains(cache))
    };
    for (path, used) in trace.paths.iter().filter(counts) {
        let known =
            if let Content::Folder(_) = used.content { Some(&used.content) } else { outside.get(path) };
        let now = tree::content(path.as_path(), known);
        match (&used.content, &now) {
            (Content::Missing, Content::Missing) if used.is_written => {}
            _ if used.is_written => drop(doubt.get_or_insert(format!("wrote {path}"))),
            (then, _) if then.changed() != now.changed() || (then.changed().is_none() && *then != now) => {
                doubt.get_or_insert(format!("used {path} while that changed"));
            }
            _ => drop(outside.insert(path.clone(), now)),
        }
    }
    doubt
}
