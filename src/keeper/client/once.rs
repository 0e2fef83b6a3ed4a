//! Runs one command outside any run's journal, with a keeper's timeout and sweep. It writes to no disk, since
//! it may have to tell of a full one.

use std::io;

use journal::{Role, SideId, Task};
use tokio::sync::watch;

use super::connection::JobEnvironment;
use super::pool::KeeperPool;
use crate::files::MemoryFile;
use crate::keeper::protocol::{Cutoff, Execution, Iteration, Job, Spec, Start, Work};
use crate::linux::clock::Moment;
use crate::progress::Updates;

/// Output that the spec inherits goes to our stderr.
pub async fn run(spec: Spec, cutoff: watch::Receiver<Cutoff>) -> io::Result<Execution> {
    let receipt = MemoryFile::new(&[])?;
    let mut pool =
        KeeperPool::new(JobEnvironment { env: Vec::new(), stdout: false }, cutoff, Updates::default());
    let start = Start { receipt: receipt.path().into(), cgroup: None, namespace: None, terminal_owner: None };
    pool.spawn(Role::Build, start).await?;
    let job = Job {
        sequence: 0,
        spec: 0,
        task: Task::Build(SideId(0)),
        round: 0,
        iteration: Iteration::None,
        padding: None,
        digest: false,
        may_yield: false,
    };
    let mut result = pool
        .run(&Work {
            batch: 1,
            specs: vec![spec],
            jobs: vec![job],
            yield_at: Moment::NEVER,
            duet_cpus: Vec::new(),
        })
        .await;
    result
        .executions
        .pop()
        .ok_or_else(|| result.fault.unwrap_or_else(|| io::Error::other("its keeper did not start it")))
}
