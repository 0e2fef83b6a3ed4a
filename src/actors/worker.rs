//! The worker actor: runs batches of hooks, warmups and samples, each under the keeper for its role.

use tokio::sync::mpsc;

use super::message::Worker;
use crate::keeper::crew::Crew;

pub async fn live(mut inbox: mpsc::Receiver<Worker>, mut crew: Crew) {
    while let Some(message) = inbox.recv().await {
        match message {
            Worker::Hire(role, start, reply) => reply.send(crew.hire(role, start).await),
            Worker::Run(work, reply) => {
                let worked = crew.run(&work).await;
                tracing::info!(
                    batch = work.batch,
                    jobs = work.jobs.len(),
                    ran = worked.executions.len(),
                    "batch ended"
                );
                reply.send(worked);
            }
        }
    }
}
