//! The validator actor: admits or rejects executions, and fingerprints the files behind them.

mod admit;
pub mod harnesses;
mod output;

use journal::{Benchmark, Binding, OsText, Place};
use tokio::sync::mpsc;
use tokio::task::block_in_place;

pub use admit::Admitter;
pub use output::pattern;

use super::message::Validator;
use crate::evidence::fingerprint::Fingerprinter;
use crate::evidence::{artifacts, snapshot};
use crate::linux::process::find_program;

pub async fn live(mut inbox: mpsc::Receiver<Validator>) {
    let (mut admitter, mut files) = (Admitter::default(), Fingerprinter::default());
    while let Some(message) = inbox.recv().await {
        match message {
            Validator::Admit(brief, observed, reply) => {
                tracing::info!(executions = observed.len(), "admitting");
                let admit = || admitter.admit(&brief, observed);
                reply.send(if brief.plan.workers().next().is_some() {
                    block_in_place(admit)
                } else {
                    admit()
                });
            }
            Validator::Clean(plan, side, reply) => {
                reply.send(block_in_place(|| {
                    plan.sides[side]
                        .build
                        .as_ref()
                        .map_or(Ok(()), |build| artifacts::clean(&mut files, build))
                }));
            }
            Validator::RecheckSource(brief, reply) => {
                reply.send(block_in_place(|| snapshot::recheck(&brief.plan, &brief.origin, &brief.folder)));
            }
            Validator::Artifacts(plan, side, reply) => {
                reply.send(block_in_place(|| artifacts::fingerprint(&mut files, &plan, side)))
            }
            Validator::Bind(plan, ids, reply) => {
                reply.send(block_in_place(|| {
                    ids.iter().map(|&id| bind(&mut files, &plan.benchmarks[id])).collect()
                }));
            }
            Validator::Recheck(recorded, reply) => reply.send(block_in_place(|| files.recheck(&recorded))),
        }
    }
}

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
