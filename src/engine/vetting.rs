//! Whether a stopped run's commands may run again, and whether new samples would belong with its old.

use std::os::unix::fs::MetadataExt;

use journal::{BenchmarkId, RunState, SideId};

use crate::evidence::fingerprint::{self, Fingerprinter};
use crate::evidence::{artifacts, binding, snapshot, source, variables};
use crate::linux::host;
use crate::store::RunFolder;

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
        let now = binding::bind(&mut files, &plan.benchmarks[id]);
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
