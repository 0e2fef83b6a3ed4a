//! A bare makefile. Its rules may miss a header or a flag, so it never builds incrementally.

use std::path::Path;

use super::project::{Project, pattern};
use super::recipe::{Entry, Recipe};
use crate::quoting::word;

pub const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];

/// The makefile is only read: even a dry run of `make` remakes the files that it includes.
pub fn placeholder(project: &Project) -> Recipe {
    let makefile = MAKEFILES.into_iter().find(|name| project.has(name)).map(|name| project.read(name));
    match linked_program(&makefile.unwrap_or_default()) {
        Some(path) => Recipe::of(Entry::start_up(&format!("{} --help", word(Path::new(".").join(&path)))))
            .built_by(&["make --always-make"])
            .making(&path),
        None => Recipe::of(Entry::task("make", "make --always-make")),
    }
}

/// The first target that plainly is a program: its recipe links it, or leaves that to a built-in rule.
fn linked_program(makefile: &str) -> Option<String> {
    let mut text = makefile.to_owned();
    // Later variables may be written in terms of earlier ones.
    for variable in pattern(r"(?m)^(\w+)[ \t]*[:?]?=[ \t]*(\S+)[ \t]*$")
        .captures_iter(makefile)
        .collect::<Vec<_>>()
        .iter()
        .rev()
    {
        for reference in [format!("$({})", &variable[1]), format!("${{{}}}", &variable[1])] {
            text = text.replace(&reference, &variable[2]);
        }
    }
    pattern(r"(?m)^((?:[\w-]+/)*[\w-]+)[ \t]*:([^=\n].*)?((?:\n\t.*)*)").captures_iter(&text).find_map(
        |rule| {
            let target = &rule[1];
            let words = rule[0].split_whitespace().collect::<Vec<_>>();
            let links = words.windows(2).any(|pair| pair[0] == "-o" && ["$@", target].contains(&pair[1]));
            let is_built_in = rule[3].is_empty()
                && ["c", "o"].iter().any(|ending| words.contains(&format!("{target}.{ending}").as_str()));
            let is_other = words.iter().any(|word| ["-c", "-shared", "cd"].contains(word));
            ((links || is_built_in) && !is_other).then(|| target.into())
        },
    )
}
