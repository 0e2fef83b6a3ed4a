//! Brings a run whose supervisor is gone to its end.

use journal::{BenchmarkId, Event, Phase, Resource, RunState, Step, StopReason, Task, Writer};

use super::decide::Action;
use super::interrupts::Interrupts;
use super::supervisor::Supervisor;
use super::{Ended, Fault, Options, start};
use crate::linux::host;
use crate::linux::process::Handle;
use crate::store::Claim;

/// Whether the run's supervisor lives, although this folder is not locked: it is then a copy.
pub fn is_supervised_elsewhere(state: &RunState) -> bool {
    state.supervision.as_ref().filter(|_| state.phase != Phase::Finished).is_some_and(|supervision| {
        host::pid_space().is_ok_and(|here| here == supervision.pids)
            && Handle::open(supervision.supervisor).is_ok_and(|held| held.is_some())
    })
}

/// Releases what a claimed run still holds, and finishes its journal. It runs none of its commands.
#[tracing::instrument(name = "recovery", skip_all, fields(run = claim.folder.id()))]
pub async fn recover(claim: Claim, options: &Options) -> Result<Ended, Fault> {
    let journal = Writer::open(&claim.folder.journal())?;
    let interrupts = Interrupts::none(&journal.state().plan.settings);
    let mut supervisor = Supervisor::new(journal, claim, interrupts, options);
    supervisor.closing_hooks = false;
    supervisor.free_ballast();
    if supervisor.state().phase != Phase::Finished {
        supervisor.stop(StopReason::Crashed)?;
    }
    if !supervisor.state().is_clean() {
        supervisor.record(Event::Entered(Phase::Settling))?;
    }
    Ok(supervisor.see_through().await)
}

/// Runs the hooks that a recovered run still owes. Call [`may_run_again`](super::may_run_again) first.
pub async fn run_owed_hooks(claim: Claim, options: &Options) -> Result<Ended, Fault> {
    let mut journal = Writer::open(&claim.folder.journal())?;
    let interrupts =
        Interrupts::listen(&journal::Settings { deadline: None, ..journal.state().plan.settings.clone() })?;
    claim.announce_supervised()?;
    options.store.mark_live(&claim.folder.id())?;
    journal.record(start::supervised()?)?;
    journal.record(Event::Entered(Phase::Settling))?;
    let mut supervisor = Supervisor::new(journal, claim, interrupts, options);
    for (id, step) in supervisor.state().owed_hooks() {
        if !supervisor.closing_hooks || supervisor.run_owed(id, step).await.is_err() {
            break;
        }
    }
    supervisor.closing_hooks = false;
    Ok(supervisor.see_through().await)
}

impl Supervisor {
    /// A hook whose private checkout is gone gets a fresh one. If its folder is missing, it stays owed.
    async fn run_owed(&mut self, id: BenchmarkId, step: Step) -> Result<(), Fault> {
        let side = self.state().plan.benchmarks[id].side;
        if let Some(checkout) =
            self.state().plan.sides[side].checkout.as_ref().filter(|_| !self.state().sides[side].checked_out)
        {
            self.record(Event::Acquired(Resource::Checkout(checkout.path.clone())))?;
            self.perform(Action::Run(vec![(Task::Checkout(side), 0)])).await?;
        }
        let has_folder = self.state().plan.benchmarks[id].place.folder.as_path().is_dir();
        if has_folder {
            self.perform(Action::Run(vec![(Task::Benchmark(id, step), 0)])).await
        } else {
            Ok(())
        }
    }
}
