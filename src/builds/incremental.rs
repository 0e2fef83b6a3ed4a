//! The changes of source that build tools miss, so that a build on top of the last would be of the old code.

use std::path::Path;

use journal::OsText;

use super::slot::Record;
use super::tree::{Tree, is_same};
use crate::trace::Content;

/// A tool reads these once, and then keeps what it has found: an option's default, or the files that a pattern fits.
fn is_configuration(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    [
        "CMakeLists.txt",
        "CMakePresets.json",
        "Makefile",
        "makefile",
        "GNUmakefile",
        "meson.build",
        "meson.options",
        "meson_options.txt",
        "configure",
    ]
    .contains(&&*name)
        || [".cmake", ".mk"].iter().any(|ending| name.ends_with(ending))
}

/// The first such change, by its path in the slot.
pub fn missed_change<'a>(last: &'a Record, source: &'a Tree) -> Option<&'a OsText> {
    let remembers_listings = source
        .keys()
        .any(|name| ["CMakeLists.txt", "meson.build"].iter().any(|own| name.as_path().ends_with(own)));
    let is_missed = |name: &&OsText| {
        let (before, now) = (last.source.get(*name), source.get(*name));
        // A tool follows a link, and sees only the old time of what it leads to.
        let is_link = [before, now].iter().any(|one| matches!(one, Some(Content::Link { .. })));
        // A new header may hide one that comes later in the search path.
        let was_looked_for = before.is_none() && last.searched.contains(*name);
        let changes_listing = (before.is_none() || now.is_none())
            && name.as_path().parent().is_some_and(|folder| last.searched.contains(&folder.into()));
        !is_same(before, now)
            && (is_link
                || was_looked_for
                || is_configuration(name.as_path())
                || (remembers_listings && changes_listing))
    };
    source.keys().chain(last.source.keys()).find(is_missed)
}
