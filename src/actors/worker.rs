//! The worker actor: runs batches of hooks, warmups and samples, each under the keeper for its role.

use tokio::sync::mpsc;
use tokio::task::block_in_place;

use super::message::Worker;
use crate::keeper::client::KeeperPool;
use crate::linux::page_cache;

pub async fn run(mut inbox: mpsc::Receiver<Worker>, mut pool: KeeperPool) {
    while let Some(message) = inbox.recv().await {
        match message {
            Worker::Spawn(role, start, reply) => reply.send(pool.spawn(role, start).await),
            Worker::Reload(programs, reply) => {
                block_in_place(|| page_cache::reload(&programs));
                reply.send(());
            }
            Worker::Run(work, reply) => {
                let result = pool.run(&work).await;
                tracing::info!(
                    batch = work.batch,
                    jobs = work.jobs.len(),
                    ran = result.executions.len(),
                    "batch ended"
                );
                reply.send(result);
            }
        }
    }
}
