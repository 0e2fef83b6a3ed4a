//! The files behind one benchmark: its executable and its input.

use std::path::PathBuf;

use journal::{Benchmark, Binding, OsText, Place, Reading};

use super::fingerprint::Fingerprinter;
use crate::files::at;
use crate::linux::process::find_program;

/// Programs whose first argument is what really runs, by their names without a version.
const INTERPRETERS: [&str; 14] = [
    "sh", "bash", "dash", "zsh", "python", "pypy", "node", "bun", "ruby", "perl", "lua", "php", "Rscript",
    "java",
];

/// The words from the program on, and where they are run. Of a shell's command this is the program that
/// it starts with, which says more than the shell does.
fn first_command(benchmark: &Benchmark) -> Option<(Vec<OsText>, Place)> {
    let mut words = shlex::bytes::Shlex::new(&benchmark.command.text.0).map(OsText);
    let mut place = benchmark.place.clone();
    loop {
        match words.next()? {
            word if word.0 == b"cd" => {
                place.folder = place.folder.as_path().join(words.next()?.as_path()).into()
            }
            word if word.0 == b"&&" || word.0 == b"exec" || word.0.contains(&b'=') => {}
            // A path is the program even while it is missing, since a hook may yet make it.
            word if word.0.contains(&b'/') || find_program(&word, &place).is_ok() => {
                return Some(([word].into_iter().chain(words).collect(), place));
            }
            _ => return None,
        }
    }
}

fn script(words: &[OsText], place: &Place) -> Option<PathBuf> {
    let name = words[0]
        .as_path()
        .file_name()?
        .to_str()?
        .trim_end_matches(|last: char| last.is_ascii_digit() || last == '.');
    if !INTERPRETERS.contains(&name) {
        return None;
    }
    let first = words[1..].iter().find(|word| !word.0.starts_with(b"-"))?;
    Some(place.folder.as_path().join(first.as_path()))
}

pub fn bind(files: &mut Fingerprinter, benchmark: &Benchmark) -> Binding {
    let named = if benchmark.command.shell.is_some() { first_command(benchmark) } else { None };
    let (words, place) = named.unwrap_or_else(|| (benchmark.command.argv.clone(), benchmark.place.clone()));
    let executable = match find_program(&words[0], &place) {
        Ok(path) => files.file(&path).map_err(at(&path)).into(),
        Err(error) => Reading::Unavailable(error.to_string()),
    };
    Binding {
        executable,
        input: benchmark.input.as_ref().and_then(|path| files.file(path.as_path()).ok()),
        script: script(&words, &place).and_then(|path| files.file(&path).ok()),
    }
}
