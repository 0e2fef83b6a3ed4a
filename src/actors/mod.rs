//! The five actors. Each owns its state, takes typed messages on a bounded channel, and answers the
//! supervisor alone. None imports another, and none writes the journal.
//!
//! Cancellation does not pass through their channels, where it would queue behind work: the build
//! and worker actors watch the run's [`Cutoff`].

mod build;
mod cleanup;
mod mailbox;
pub mod message;
mod sampler;
pub mod validator;
mod worker;

pub use mailbox::ActorDied;
use mailbox::Mailbox;
use tokio::sync::watch;
use tracing::info_span;

use crate::keeper::client::{JobEnvironment, KeeperPool};
use crate::keeper::protocol::Cutoff;
use crate::progress::Updates;

/// The actors end when this is dropped.
pub struct Actors {
    pub build: Mailbox<message::Build>,
    pub worker: Mailbox<message::Worker>,
    pub sampler: Mailbox<message::Sampler>,
    pub validator: Mailbox<message::Validator>,
    pub cleanup: Mailbox<message::Cleanup>,
}

impl Actors {
    pub fn spawn(environment: &JobEnvironment, cutoff: &watch::Receiver<Cutoff>, updates: &Updates) -> Self {
        let pool = || KeeperPool::new(environment.clone(), cutoff.clone(), updates.clone());
        Self {
            build: Mailbox::spawn("build", info_span!("build"), |inbox| build::run(inbox, pool())),
            worker: Mailbox::spawn("worker", info_span!("worker"), |inbox| worker::run(inbox, pool())),
            sampler: Mailbox::spawn("sampler", info_span!("sampler"), sampler::run),
            validator: Mailbox::spawn("validator", info_span!("validator"), validator::run),
            cleanup: Mailbox::spawn("cleanup", info_span!("cleanup"), |inbox| {
                cleanup::run(inbox, environment.clone())
            }),
        }
    }
}
