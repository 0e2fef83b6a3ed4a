//! The build actor: checks out and builds each side, tends the kept builds, and picks the commits of a bisection.

use journal::Role;
use tokio::sync::mpsc;
use tokio::task::block_in_place;

use super::message::Build;
use crate::builds::{self, Cache};
use crate::git::bisect;
use crate::keeper::client::KeeperPool;
use crate::trace::Record;

pub async fn run(mut inbox: mpsc::Receiver<Build>, mut pool: KeeperPool) {
    while let Some(message) = inbox.recv().await {
        match message {
            Build::Spawn(start, reply) => reply.send(pool.spawn(Role::Build, start).await),
            Build::Run(work, reply) => {
                tracing::info!(task = ?work.jobs[0].task, "started");
                reply.send(pool.run(&work).await);
            }
            Build::Lease(store, run, request, reply) => {
                reply.send(block_in_place(|| Cache::lock(&store)?.lease(&run, &request)));
            }
            Build::Keep(slot, trace, time, run, reply) => reply.send(block_in_place(|| {
                builds::keep(
                    &slot,
                    trace.and_then(|path| Record::load(&path).ok()).as_ref(),
                    time,
                    run.path(),
                )
            })),
            Build::Release(store, run, checkout, limit, reply) => {
                reply.send(block_in_place(|| Cache::release(&store, &run, &checkout, limit)));
            }
            Build::PickCommit(repository, known, reply) => {
                let next = block_in_place(|| bisect::next_commit(&repository, &known));
                tracing::info!(?next, "commit picked");
                reply.send(next.and_then(|next| {
                    let commits = [&known.good[0], &known.bad, next.commit()];
                    let described = block_in_place(|| repository.describe(commits))?;
                    Ok((next, described))
                }));
            }
            Build::DescribeAlarms(repository, onsets, reply) => {
                reply.send(block_in_place(|| bisect::alarms(&repository, onsets)));
            }
        }
    }
}
