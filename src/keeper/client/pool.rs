//! The keepers that one actor commands, and the routing of a batch's jobs among them.

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

use journal::{Resource, Role};
use tokio::sync::watch;

use super::connection::{Connection, JobEnvironment};
use crate::keeper::protocol::{Cutoff, Execution, Job, Start, Work};
use crate::keeper::receipt;
use crate::progress::Updates;

pub struct KeeperPool {
    keepers: BTreeMap<Role, (Connection, Start)>,
    environment: JobEnvironment,
    cutoff: watch::Receiver<Cutoff>,
    updates: Updates,
}

/// What a batch yielded. Executions that finished before a fault are still good.
#[derive(Debug)]
pub struct BatchResult {
    pub executions: Vec<Execution>,
    pub fault: Option<io::Error>,
}

impl KeeperPool {
    pub fn new(environment: JobEnvironment, cutoff: watch::Receiver<Cutoff>, updates: Updates) -> Self {
        Self { keepers: BTreeMap::new(), environment, cutoff, updates }
    }

    pub async fn spawn(&mut self, role: Role, start: Start) -> io::Result<Resource> {
        let (connection, keeper, guard) = Connection::keeper(&self.environment, &start).await?;
        tracing::debug!(?role, pid = keeper.pid, "keeper started");
        self.keepers.insert(role, (connection, start));
        Ok(Resource::Keeper { role, keeper, guard })
    }

    pub async fn run(&mut self, work: &Work) -> BatchResult {
        let fault = if work.duet_cpus.is_empty() {
            self.dispatch(work).await
        } else {
            self.dispatch_duets(work).await
        }
        .err();
        match receipt::executions(self.keepers.values().map(|(_, start)| start.receipt.as_path()), work.batch)
        {
            Ok(executions) => BatchResult { executions, fault },
            Err(error) => {
                BatchResult { executions: Vec::new(), fault: fault.or(Some(io::Error::other(error))) }
            }
        }
    }

    async fn dispatch(&mut self, work: &Work) -> io::Result<()> {
        for jobs in work.jobs.chunk_by(|one, next| one.task.role() == next.task.role()) {
            let role = jobs[0].task.role();
            let (connection, _) =
                self.keepers.get_mut(&role).ok_or_else(|| io::Error::other("a job has no keeper"))?;
            if !connection.run(part(work, jobs), &mut self.cutoff, &self.updates).await? {
                break;
            }
        }
        Ok(())
    }

    /// Each CPU has two keepers, and takes the next duet as soon as both are free. After a job that did not pass,
    /// those under way finish and no other starts.
    async fn dispatch_duets(&mut self, work: &Work) -> io::Result<()> {
        let next = AtomicUsize::new(0);
        let (cutoff, updates) = (&self.cutoff, &self.updates);
        let mut keepers: Vec<_> = self
            .keepers
            .range_mut(Role::Duet(0)..)
            .map(|(_, (connection, _))| connection)
            .enumerate()
            .collect();
        let half = async |(number, keeper): &mut (usize, &mut Connection), job: Job, cpu: usize| {
            let mut own = part(work, &[job]);
            own.specs[0].limits.cpus = vec![cpu];
            own.specs[0].log.0.extend(format!("-{number}.log").bytes());
            keeper.run(own, &mut cutoff.clone(), updates).await
        };
        let lanes = keepers.chunks_exact_mut(2).zip(&work.duet_cpus).map(async |(both, &cpu)| {
            let [one, other] = both else { unreachable!("a chunk has two") };
            while let Some(&[first, second]) = work.jobs.chunks(2).nth(next.fetch_add(1, Ordering::Relaxed)) {
                let (first, second) = tokio::join!(half(one, first, cpu), half(other, second, cpu));
                if !matches!((&first, &second), (Ok(true), Ok(true))) {
                    next.store(work.jobs.len(), Ordering::Relaxed);
                    return first.and(second).map(drop);
                }
            }
            Ok(())
        });
        futures_util::future::join_all(lanes).await.into_iter().collect()
    }
}

/// The jobs with only the specs that they use, since a keeper must stay small.
fn part(work: &Work, jobs: &[Job]) -> Work {
    let mut used = indexmap::IndexSet::new();
    let jobs = jobs.iter().map(|job| Job { spec: used.insert_full(job.spec).0, ..*job }).collect();
    Work {
        jobs,
        specs: used.into_iter().map(|spec| work.specs[spec].clone()).collect(),
        duet_cpus: Vec::new(),
        ..*work
    }
}
