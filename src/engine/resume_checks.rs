//! Whether a stopped run's commands may run again, and whether new samples would belong with its old.

use std::os::unix::fs::MetadataExt;

use journal::{Fingerprint, OsText, RunState, SideRole};

use crate::evidence::fingerprint::{self, Fingerprinter};
use crate::evidence::source::SourceChange;
use crate::evidence::variables::VariableChange;
use crate::evidence::{artifacts, binding, manifest, source, variables};
use crate::git::GitError;
use crate::linux::host;
use crate::store::RunFolder;

#[derive(Debug, thiserror::Error)]
pub enum CannotRunAgain {
    #[error("it is a copy of the run in {0}, and commands never run from an imported or moved run")]
    Copy(OsText),
    #[error("it belongs to another user (uid {0})")]
    OtherUser(u32),
    #[error("it took place on another host, {0}")]
    OtherHost(String),
    #[error("its folder {0} is gone")]
    FolderGone(OsText),
    #[error(transparent)]
    Variable(#[from] VariableChange),
}

#[derive(Debug, thiserror::Error)]
pub enum Change {
    #[error("the machine's {fact} was {then}, and is now {now}")]
    Machine { fact: &'static str, then: String, now: String },
    #[error("the suite changed, or an input that it names: {0}")]
    Suite(String),
    #[error("{0}")]
    UnreadableArtifact(String),
    #[error("an artifact changed: {0}")]
    Artifacts(String),
    #[error("a measured file changed: {0}")]
    MeasuredFile(OsText),
    #[error("the source cannot be checked: {0}")]
    UnreadableSource(#[from] GitError),
    #[error(transparent)]
    Source(#[from] SourceChange),
}

pub fn may_run_again(state: &RunState, folder: &RunFolder) -> Result<(), CannotRunAgain> {
    let origin = &state.origin;
    let user = nix::unistd::geteuid().as_raw();
    let owner = folder.journal().metadata().map(|metadata| metadata.uid()).ok();
    if folder.imported().exists()
        || folder.path().canonicalize().ok().as_deref() != Some(origin.location.as_path())
    {
        Err(CannotRunAgain::Copy(origin.location.clone()))
    } else if origin.user != user {
        Err(CannotRunAgain::OtherUser(origin.user))
    } else if owner != Some(user) {
        Err(CannotRunAgain::OtherUser(owner.unwrap_or(user)))
    } else if !host::host().is_same_machine(&origin.host) {
        Err(CannotRunAgain::OtherHost(origin.host.name.clone()))
    } else if !origin.folder.as_path().is_dir() {
        Err(CannotRunAgain::FolderGone(origin.folder.clone()))
    } else {
        Ok(variables::check(&origin.variables, &origin.token)?)
    }
}

/// Names the first thing that has changed since the run.
pub fn check_unchanged(state: &RunState, folder: &RunFolder) -> Result<(), Change> {
    let mut facts = state.origin.host.facts().into_iter().zip(host::host().facts());
    if let Some(((fact, then), (_, now))) = facts.find(|(then, now)| then != now) {
        return Err(Change::Machine { fact, then, now });
    }
    check_files(state)?;
    check_source(state, folder)
}

fn check_files(state: &RunState) -> Result<(), Change> {
    let plan = &state.plan;
    let mut files = Fingerprinter::default();
    if let Some(changed) = files.recheck(&plan.pinned) {
        return Err(Change::Suite(changed));
    }
    for side in plan.side_ids().filter(|&side| state.sides[side].ready) {
        let now = artifacts::fingerprint(&mut files, plan, side)
            .map_err(|failure| Change::UnreadableArtifact(failure.message))?;
        if let Some(changed) =
            fingerprint::changed(state.sides[side].artifacts.as_deref().unwrap_or_default(), &now)
        {
            return Err(Change::Artifacts(changed));
        }
    }
    // What lay in a private checkout is made again from the same commit.
    let lasts = |file: &&Fingerprint| {
        !state.hook_made.contains(&file.path) && !plan.is_in_checkout(file.path.as_path())
    };
    for id in plan.benchmark_ids() {
        let Some(then) = &state.benchmarks[id].binding else { continue };
        let now = binding::bind(&mut files, &plan.benchmarks[id]);
        if let Some(changed) = then.files().filter(lasts).find(|&file| now.files().all(|same| same != file)) {
            return Err(Change::MeasuredFile(changed.path.clone()));
        }
    }
    Ok(())
}

fn check_source(state: &RunState, folder: &RunFolder) -> Result<(), Change> {
    let RunState { plan, origin, .. } = state;
    let uses_working_tree = plan.copies_working_tree() || plan.side(SideRole::InPlace).is_some();
    if uses_working_tree && let Some(then) = origin.source.value() {
        let now =
            source::describe(origin.folder.as_path(), plan.copies_working_tree(), &origin.own_folders())?;
        source::check_unchanged(then, &now)?;
    }
    manifest::recheck(plan, origin, folder).map_or(Ok(()), |files| Err(SourceChange::Files(files).into()))
}
