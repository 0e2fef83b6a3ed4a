//! The files behind one benchmark: its executable and its input.

use journal::{Benchmark, Binding, OsText, Place};

use super::fingerprint::Fingerprinter;
use crate::linux::process::find_program;

/// The program that a shell's command starts with, which says more than the shell does.
fn first_program(benchmark: &Benchmark) -> Option<Result<std::path::PathBuf, String>> {
    let (mut words, mut place) =
        (shlex::bytes::Shlex::new(&benchmark.command.text.0).map(OsText), benchmark.place.clone());
    loop {
        match words.next()? {
            word if word.0 == b"cd" => {
                place = Place { folder: place.folder.as_path().join(words.next()?.as_path()).into(), ..place }
            }
            word if word.0 == b"&&" || word.0 == b"exec" || word.0.contains(&b'=') => {}
            // A path is the program even while it is missing, since a hook may yet make it.
            word => {
                return Some(find_program(&word, &place))
                    .filter(|found| found.is_ok() || word.0.contains(&b'/'));
            }
        }
    }
}

pub fn bind(files: &mut Fingerprinter, benchmark: &Benchmark) -> Binding {
    let named = benchmark.command.shell.as_ref().and_then(|_| first_program(benchmark));
    let program = named.unwrap_or_else(|| find_program(&benchmark.command.argv[0], &benchmark.place));
    let executable =
        program.and_then(|path| files.file(&path).map_err(|error| format!("{}: {error}", path.display())));
    Binding {
        executable: executable.into(),
        input: benchmark.input.as_ref().and_then(|path| files.file(path.as_path()).ok()),
    }
}
