//! The bounded channel to one actor.

use tokio::sync::{mpsc, oneshot};
use tracing::{Instrument, Span};

use super::message;

#[derive(Debug, thiserror::Error)]
#[error("the {0} actor died")]
pub struct ActorDied(&'static str);

pub struct Mailbox<Message> {
    name: &'static str,
    sender: mpsc::Sender<Message>,
}

impl<Message> Mailbox<Message> {
    pub fn spawn<Actor>(
        name: &'static str,
        span: Span,
        run: impl FnOnce(mpsc::Receiver<Message>) -> Actor,
    ) -> Self
    where
        Actor: Future<Output = ()> + Send + 'static,
    {
        // The supervisor waits for each answer, so one place is enough.
        let (sender, inbox) = mpsc::channel(1);
        tokio::spawn(run(inbox).instrument(span));
        Self { name, sender }
    }

    /// Sends a message, and returns its answer to be awaited later.
    pub async fn tell<Response, Compose: FnOnce(message::Reply<Response>) -> Message>(
        &self,
        compose: Compose,
    ) -> Result<impl Future<Output = Result<Response, ActorDied>> + use<Response, Compose, Message>, ActorDied>
    {
        let name = self.name;
        let (reply, answer) = oneshot::channel();
        self.sender.send(compose(message::Reply(reply))).await.map_err(|_| ActorDied(name))?;
        Ok(async move { answer.await.map_err(|_| ActorDied(name)) })
    }

    pub async fn ask<Response>(
        &self,
        compose: impl FnOnce(message::Reply<Response>) -> Message,
    ) -> Result<Response, ActorDied> {
        self.tell(compose).await?.await
    }
}
