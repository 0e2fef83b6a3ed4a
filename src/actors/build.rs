//! The build actor: checks out and builds each side, and picks the commits of a bisection.

use journal::Role;
use tokio::sync::mpsc;
use tokio::task::block_in_place;

use super::message::Build;
use crate::evidence::history;
use crate::keeper::crew::Crew;

pub async fn live(mut inbox: mpsc::Receiver<Build>, mut crew: Crew) {
    while let Some(message) = inbox.recv().await {
        match message {
            Build::Hire(start, reply) => reply.send(crew.hire(Role::Build, start).await),
            Build::Run(work, reply) => {
                tracing::info!(task = ?work.jobs[0].task, "started");
                reply.send(crew.run(&work).await);
            }
            Build::Follow(repository, known, reply) => {
                let lead = block_in_place(|| history::follow(&repository, &known));
                tracing::info!(?lead, "history followed");
                reply.send(lead);
            }
        }
    }
}
