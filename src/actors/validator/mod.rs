//! The validator actor: admits or rejects executions, and fingerprints the files behind them.

mod admit;
mod explain;
mod inner;
mod output;
mod overlap;
pub mod quantity;
mod service;

use journal::{Benchmark, BenchmarkId};
use tokio::sync::mpsc;
use tokio::task::block_in_place;

pub use admit::Admitter;
pub use output::pattern;

use super::message::Validator;
use crate::evidence::binding::bind;
use crate::evidence::fingerprint::Fingerprinter;
use crate::evidence::{artifacts, manifest};
use crate::own_code::{self, redirect};

pub async fn run(mut inbox: mpsc::Receiver<Validator>) {
    let mut admitter = Admitter::default();
    let mut files = Fingerprinter::default();
    while let Some(message) = inbox.recv().await {
        match message {
            Validator::Admit(context, observed, reply) => {
                tracing::info!(executions = observed.len(), "admitting");
                let admit = || admitter.admit(&context, observed);
                reply.send(if context.plan.workers().next().is_some() {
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
            Validator::RecheckSource(context, reply) => {
                reply.send(block_in_place(|| {
                    manifest::recheck(&context.plan, &context.origin, &context.folder)
                }));
            }
            Validator::Artifacts(plan, side, reply) => {
                reply.send(block_in_place(|| artifacts::fingerprint(&mut files, &plan, side)))
            }
            Validator::Bind(context, ids, reply) => reply.send(block_in_place(|| {
                let of = |&id: &BenchmarkId| {
                    let planned = &context.plan.benchmarks[id];
                    let place =
                        redirect::place(context.plan.sides[planned.side].checkout.as_ref(), &planned.place);
                    bind(&mut files, &Benchmark { place, ..planned.clone() })
                };
                ids.iter().map(of).collect()
            })),
            Validator::Examine(evidence, reply) => {
                reply.send(block_in_place(|| own_code::examine(&evidence)))
            }
            Validator::Overlap(context, pair, memory, reply) => {
                reply.send(block_in_place(|| overlap::cpus(&context, pair, memory)))
            }
            Validator::Explain(context, question, reply) => {
                reply.send(block_in_place(|| explain::explain(&context, *question)))
            }
            Validator::Diagnose(files, reply) => {
                reply.send(block_in_place(|| crate::stacks::snapshot::resolve(&files)))
            }
            Validator::Recheck(recorded, reply) => reply.send(block_in_place(|| files.recheck(&recorded))),
        }
    }
}
