//! Reading, recovering and vetting a run whose supervisor may be gone.

use std::io;
use std::os::unix::fs::MetadataExt;

use journal::{
    BenchmarkId, Entry, Event, Grade, JournalError, Phase, Resource, RunState, Settlement, SideId, Step,
    StopReason, Task, Writer,
};

use super::decide::Action;
use super::interrupts::Interrupts;
use super::supervisor::Supervisor;
use super::{Ended, Fault, Options, start};
use crate::actors::message::{Brief, Observed};
use crate::actors::validator::{self, Admitter};
use crate::evidence::fingerprint::{self, Fingerprinter};
use crate::evidence::{artifacts, snapshot, source, variables};
use crate::keeper::receipt;
use crate::linux::host;
use crate::linux::process::Handle;
use crate::store::{Claim, RunFolder};

/// The executions of the batch in flight that are in the keepers' receipts.
pub(super) fn unacknowledged(state: &RunState, folder: &RunFolder) -> io::Result<Vec<Observed>> {
    Ok(receipt::executions(folder.receipts(), state.batches)?.into_iter().map(Into::into).collect())
}

/// A run as it stands, for showing. Nothing on disk changes.
pub struct Snapshot {
    pub state: RunState,
    pub supervised: bool,
}

pub fn snapshot(folder: &RunFolder) -> Result<Snapshot, JournalError> {
    // Tested before and after, since the run may start or end while its journal is read.
    let supervised = folder.is_supervised();
    let mut state = journal::read(&folder.journal())?;
    let supervised = supervised || folder.is_supervised();
    if let Some(mut tasks) = state.in_flight.clone() {
        let observed = unacknowledged(&state, folder).unwrap_or_default();
        let outcomes = Admitter::default().admit(&Brief::of(&state, folder), observed);
        for (task, count) in &mut tasks {
            *count -= outcomes
                .iter()
                .filter(|done| done.task == *task && done.result != journal::TaskResult::CutOff)
                .count()
                .min(*count as usize) as u32;
        }
        tasks.retain(|(_, count)| *count > 0);
        // A receipt that does not fit the journal is left out.
        let _ = state.apply(Entry {
            at: state.last_event,
            event: Event::BatchFinished { id: state.batches, outcomes },
        });
        state.in_flight = Some(tasks);
    }
    if !supervised && state.settlement.is_none() && keepers_swept(&state, folder) {
        let grounds = "each keeper's receipt shows that it had no child left".into();
        state.settlement = Some(Settlement { grade: Grade::Proven, grounds, survivors: Vec::new() });
    }
    Ok(Snapshot { state, supervised })
}

fn keepers_swept(state: &RunState, folder: &RunFolder) -> bool {
    state.unreleased().all(|(_, resource)| match resource {
        Resource::Keeper { role, .. } => {
            receipt::swept(&folder.receipt(*role)).is_some_and(|swept| swept.survivors.is_empty())
        }
        _ => true,
    })
}

/// Whether the run has finished, with nothing left to release.
pub fn is_at_rest(state: &RunState) -> bool {
    state.phase == Phase::Finished && state.unreleased().next().is_none()
}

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
    if !supervisor.state().settlement.as_ref().is_some_and(|settlement| settlement.grade.is_clean()) {
        supervisor.record(Event::Entered(Phase::Settling))?;
    }
    Ok(supervisor.see_through().await)
}

/// Runs the hooks that a recovered run still owes. Call [`may_run_again`] first.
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

/// Says why the run's recorded commands may not run again here.
pub fn may_run_again(state: &RunState, folder: &RunFolder) -> Result<(), String> {
    let (origin, user) = (&state.origin, nix::unistd::geteuid().as_raw());
    let owner = folder.journal().metadata().map(|metadata| metadata.uid()).ok();
    if folder.imported().exists()
        || folder.path().canonicalize().ok().as_deref() != Some(origin.location.as_path())
    {
        Err(format!(
            "it is a copy of the run in {}, and commands never run from an imported or moved run",
            origin.location
        ))
    } else if origin.user != user || owner != Some(user) {
        Err(format!(
            "it belongs to another user (uid {})",
            if origin.user == user { owner.unwrap_or(user) } else { origin.user }
        ))
    } else if !host::host().is_same_machine(&origin.host) {
        Err(format!("it took place on another host, {}", origin.host.name))
    } else if !origin.folder.as_path().is_dir() {
        Err(format!("its folder {} is gone", origin.folder))
    } else {
        variables::difference(&origin.variables, &origin.token).map_or(Ok(()), Err)
    }
}

/// Names what has changed since the run, so that new samples would not belong with its old ones.
pub fn is_unchanged(state: &RunState, folder: &RunFolder) -> Result<(), String> {
    let (plan, origin, mut files) = (&state.plan, &state.origin, Fingerprinter::default());
    let refuse = |difference: Option<String>| difference.map_or(Ok(()), Err);
    let other =
        host::facts(&origin.host).into_iter().zip(host::facts(&host::host())).find(|(then, now)| then != now);
    refuse(
        other.map(|((name, then), (_, now))| format!("the machine's {name} was {then}, and is now {now}")),
    )?;
    refuse(
        files
            .recheck(&plan.pinned)
            .map(|files| format!("the suite changed, or an input that it names: {files}")),
    )?;
    for side in (0..plan.sides.len()).map(SideId).filter(|&side| state.sides[side].ready) {
        let now = artifacts::fingerprint(&mut files, plan, side).map_err(|failure| failure.message)?;
        let changed = fingerprint::changed(state.sides[side].artifacts.as_deref().unwrap_or_default(), &now);
        refuse(changed.map(|files| format!("an artifact changed: {files}")))?;
    }
    for id in (0..plan.benchmarks.len()).map(BenchmarkId) {
        let Some(then) = &state.benchmarks[id].binding else { continue };
        // What lay in a private checkout is made again from the same commit.
        let lasts = |file: &&journal::Fingerprint| {
            !state.hook_made.contains(&file.path) && !plan.is_in_checkout(file.path.as_path())
        };
        let now = validator::bind(&mut files, &plan.benchmarks[id]);
        let changed = then.files().filter(lasts).find(|&file| now.files().all(|same| same != file));
        refuse(changed.map(|file| format!("a measured file changed: {}", file.path)))?;
    }
    let uses_working_tree = plan.copies_working_tree() || plan.sides[0].checkout.is_none();
    if let Some(then) = origin.source.value().filter(|_| uses_working_tree) {
        let now =
            source::describe(origin.folder.as_path(), plan.copies_working_tree(), &origin.own_folders());
        refuse(source::difference(
            then,
            &now.map_err(|error| format!("the source cannot be checked: {error}"))?,
        ))?;
    }
    refuse(snapshot::recheck(plan, origin, folder).map(|files| format!("the source changed: {files}")))
}
