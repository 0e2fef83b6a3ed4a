//! The files behind one benchmark: its executable and its input.

use std::path::PathBuf;

use journal::{Benchmark, Binding, OsText, Place};

use super::fingerprint::Fingerprinter;
use crate::linux::process::find_program;

/// Programs whose first argument is what really runs, by their names without a version.
const INTERPRETERS: [&str; 14] = [
    "sh", "bash", "dash", "zsh", "python", "pypy", "node", "bun", "ruby", "perl", "lua", "php", "Rscript",
    "java",
];

/// The words from the program on, and where they are run. Of a shell's command this is the program that
/// it starts with, which says more than the shell does.
fn first_command(benchmark: &Benchmark) -> Option<(Vec<OsText>, Place)> {
    let (mut words, mut place) =
        (shlex::bytes::Shlex::new(&benchmark.command.text.0).map(OsText), benchmark.place.clone());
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
    let first =
        words[1..].iter().find(|word| !word.0.starts_with(b"-")).filter(|_| INTERPRETERS.contains(&name))?;
    Some(place.folder.as_path().join(first.as_path()))
}

pub fn bind(files: &mut Fingerprinter, benchmark: &Benchmark) -> Binding {
    let named = benchmark.command.shell.as_ref().and_then(|_| first_command(benchmark));
    let (words, place) = named.unwrap_or_else(|| (benchmark.command.argv.clone(), benchmark.place.clone()));
    let executable = find_program(&words[0], &place)
        .and_then(|path| files.file(&path).map_err(|error| format!("{}: {error}", path.display())));
    let input =
        benchmark.input.as_ref().map(|path| path.as_path().to_owned()).or_else(|| script(&words, &place));
    Binding { executable: executable.into(), input: input.and_then(|path| files.file(&path).ok()) }
}
