//! The build actor: checks out and builds each side, and picks the commits of a bisection.

use journal::Role;
use tokio::sync::mpsc;
use tokio::task::block_in_place;

use super::message::Build;
use crate::git::bisect;
use crate::keeper::client::KeeperPool;

pub async fn run(mut inbox: mpsc::Receiver<Build>, mut pool: KeeperPool) {
    while let Some(message) = inbox.recv().await {
        match message {
            Build::Spawn(start, reply) => reply.send(pool.spawn(Role::Build, start).await),
            Build::Run(work, reply) => {
                tracing::info!(task = ?work.jobs[0].task, "started");
                reply.send(pool.run(&work).await);
            }
            Build::PickCommit(repository, known, reply) => {
                let next = block_in_place(|| bisect::next_commit(&repository, &known));
                tracing::info!(?next, "commit picked");
                let described = block_in_place(|| repository.describe([known.bad.as_str()]));
                reply.send(next.and_then(|next| Ok((next, described?.pop()))));
            }
            Build::DescribeAlarms(repository, onsets, reply) => {
                reply.send(block_in_place(|| bisect::alarms(&repository, onsets)));
            }
        }
    }
}
