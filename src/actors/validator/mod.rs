//! The validator actor: admits or rejects executions, and fingerprints the files behind them.

mod admit;
mod output;

use journal::{Benchmark, Binding, Failure, FailureKind, Fingerprint, OsText, Plan, SideId};
use tokio::sync::mpsc;
use tokio::task::block_in_place;

pub use admit::Admitter;
pub use output::pattern;

use super::message::Validator;
use crate::evidence::fingerprint::Fingerprinter;
use crate::linux::process::find_program;

pub async fn live(mut inbox: mpsc::Receiver<Validator>) {
    let (mut admitter, mut files) = (Admitter::default(), Fingerprinter::default());
    while let Some(message) = inbox.recv().await {
        match message {
            Validator::Admit { plan, epoch, observed, reply } => {
                tracing::info!(executions = observed.len(), "admitting");
                reply.send(admitter.admit(&plan, epoch, observed));
            }
            Validator::Artifacts(plan, side, reply) => {
                reply.send(block_in_place(|| artifacts(&mut files, &plan, side)))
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

pub fn artifacts(files: &mut Fingerprinter, plan: &Plan, side: SideId) -> Result<Vec<Fingerprint>, Failure> {
    let Some(build) = &plan.sides[side].build else { return Ok(Vec::new()) };
    files.tree(build.place.folder.as_path(), build.artifacts.iter().map(OsText::as_path)).map_err(|problem| {
        Failure::new(FailureKind::Evidence, format!("an artifact cannot be read: {problem}"))
    })
}

pub fn bind(files: &mut Fingerprinter, benchmark: &Benchmark) -> Binding {
    let command = &benchmark.command;
    // Under a shell, the program that the command starts with says more than the shell does.
    let first_word =
        command.shell.as_ref().and_then(|_| shlex::bytes::Shlex::new(&command.text.0).next()).map(OsText);
    let is_program = |word: &OsText| {
        (word.0.contains(&b'/') && !word.0.contains(&b'=')) || find_program(word, &benchmark.place).is_ok()
    };
    let program =
        find_program(first_word.filter(is_program).as_ref().unwrap_or(&command.argv[0]), &benchmark.place);
    let executable =
        program.and_then(|path| files.file(&path).map_err(|error| format!("{}: {error}", path.display())));
    Binding {
        executable: executable.into(),
        input: benchmark.input.as_ref().and_then(|path| files.file(path.as_path()).ok()),
    }
}
