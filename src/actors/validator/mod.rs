//! The validator actor: admits or rejects executions, and fingerprints the files behind them.

mod admit;
pub mod harnesses;
mod output;

use tokio::sync::mpsc;
use tokio::task::block_in_place;

pub use admit::Admitter;
pub use output::pattern;

use super::message::Validator;
use crate::evidence::binding::bind;
use crate::evidence::fingerprint::Fingerprinter;
use crate::evidence::{artifacts, snapshot};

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
