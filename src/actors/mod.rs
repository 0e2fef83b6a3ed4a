//! The five actors. Each owns its state, takes typed messages on a bounded channel, and answers the
//! supervisor alone. None imports another, and none writes the journal.
//!
//! Cancellation does not pass through their channels, where it would queue behind work: the build
//! and worker actors watch the run's [`Cutoff`].

mod build;
mod cleanup;
pub mod message;
mod sampler;
pub mod validator;
mod worker;

use tokio::sync::{mpsc, oneshot, watch};
use tracing::{Instrument, Span, info_span};

use crate::keeper::client::Inheritance;
use crate::keeper::crew::Crew;
use crate::keeper::protocol::Cutoff;
use crate::progress::Updates;

#[derive(Debug, thiserror::Error)]
#[error("the {0} actor died")]
pub struct ActorDied(&'static str);

pub struct Mailbox<Message> {
    name: &'static str,
    sender: mpsc::Sender<Message>,
}

impl<Message> Mailbox<Message> {
    fn spawn<Life>(name: &'static str, span: Span, live: impl FnOnce(mpsc::Receiver<Message>) -> Life) -> Self
    where
        Life: Future<Output = ()> + Send + 'static,
    {
        // The supervisor waits for each answer, so one place is enough.
        let (sender, inbox) = mpsc::channel(1);
        tokio::spawn(live(inbox).instrument(span));
        Self { name, sender }
    }

    /// Sends a message, and returns its answer to be awaited later.
    pub async fn tell<Answer, Compose: FnOnce(message::Reply<Answer>) -> Message>(
        &self,
        compose: Compose,
    ) -> Result<impl Future<Output = Result<Answer, ActorDied>> + use<Answer, Compose, Message>, ActorDied>
    {
        let (name, (reply, answer)) = (self.name, oneshot::channel());
        self.sender.send(compose(message::Reply(reply))).await.map_err(|_| ActorDied(name))?;
        Ok(async move { answer.await.map_err(|_| ActorDied(name)) })
    }

    pub async fn ask<Answer>(
        &self,
        compose: impl FnOnce(message::Reply<Answer>) -> Message,
    ) -> Result<Answer, ActorDied> {
        self.tell(compose).await?.await
    }
}

/// The actors end when this is dropped.
pub struct Actors {
    pub build: Mailbox<message::Build>,
    pub worker: Mailbox<message::Worker>,
    pub sampler: Mailbox<message::Sampler>,
    pub validator: Mailbox<message::Validator>,
    pub cleanup: Mailbox<message::Cleanup>,
}

impl Actors {
    pub fn spawn(inheritance: &Inheritance, cutoff: &watch::Receiver<Cutoff>, updates: &Updates) -> Self {
        let crew = || Crew::new(inheritance.clone(), cutoff.clone(), updates.clone());
        Self {
            build: Mailbox::spawn("build", info_span!("build"), |inbox| build::live(inbox, crew())),
            worker: Mailbox::spawn("worker", info_span!("worker"), |inbox| worker::live(inbox, crew())),
            sampler: Mailbox::spawn("sampler", info_span!("sampler"), sampler::live),
            validator: Mailbox::spawn("validator", info_span!("validator"), validator::live),
            cleanup: Mailbox::spawn("cleanup", info_span!("cleanup"), |inbox| {
                cleanup::live(inbox, inheritance.clone())
            }),
        }
    }
}
