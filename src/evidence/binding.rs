//! The files behind one benchmark: its executable and its input.

use journal::{Benchmark, Binding, OsText, Place, Reading};

use super::fingerprint::Fingerprinter;
use crate::files::{self, at};
use crate::linux::process::{find_program, script_of};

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

pub fn bind(files: &mut Fingerprinter, benchmark: &Benchmark) -> Binding {
    let named = if benchmark.command.shell.is_some() { first_command(benchmark) } else { None };
    let (words, place) = named.unwrap_or_else(|| (benchmark.command.argv.clone(), benchmark.place.clone()));
    let found = find_program(&words[0], &place);
    let may_be_shim =
        !words[0].0.contains(&b'/') && found.as_ref().is_ok_and(|path| files::starts_with(path, b"#!"));
    let executable = match found {
        Ok(path) => files.file(&path).map_err(at(&path)).into(),
        Err(error) => Reading::Unavailable(error.to_string()),
    };
    Binding {
        executable,
        input: benchmark.input.as_ref().and_then(|path| files.file(path.as_path()).ok()),
        script: script_of(&words)
            .and_then(|script| files.file(&place.folder.as_path().join(script.as_path())).ok()),
        may_be_shim,
    }
}
