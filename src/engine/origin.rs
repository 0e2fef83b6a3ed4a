//! Records a run's origin: its host, its source and its folder.

use std::collections::BTreeSet;
use std::path::Path;

use journal::{Lineage, Mode, Origin, Plan};

use crate::evidence::fingerprint::OverCap;
use crate::evidence::manifest::{self, Manifest};
use crate::evidence::{source, variables};
use crate::git::Repository;
use crate::linux::{host, surroundings};
use crate::store::{self, RunFolder, Store};

/// Call it before the run's folder is made. `folder` is where the user's project is looked for.
pub fn survey(
    plan: &Plan,
    folder: &Path,
    run: &RunFolder,
    store: &Store,
) -> Result<(Origin, Option<Manifest>), OverCap> {
    let token = hex::encode(rand::random::<[u8; 12]>());
    let own = [store.root(), run.path()];
    let manifest = manifest::take(plan, folder, &own)?;
    let scrubs = |name: &std::ffi::OsString| {
        plan.workers().any(|(id, _)| plan.benchmarks[id].place.scrubs(name.as_encoded_bytes()))
    };
    let scrubbed = std::env::vars_os()
        .map(|(name, _)| name)
        .filter(scrubs)
        .map(|name| name.to_string_lossy().into_owned());
    let origin = Origin {
        run_id: run.id(),
        version: env!("CARGO_PKG_VERSION").into(),
        order: None,
        location: run.path().into(),
        store: store.root().into(),
        invocation: std::env::args_os().skip(1).map(Into::into).collect(),
        folder: folder.into(),
        project: store::project_of(folder).map(Into::into),
        source: source::describe(folder, plan.copies_working_tree(), &own).into(),
        lineage: lineage(plan, folder),
        source_digest: manifest.as_ref().map(Manifest::digest),
        host: host::host(),
        surroundings: surroundings::around(run.path()),
        scrubbed: scrubbed.collect::<BTreeSet<_>>().into_iter().collect(),
        user: nix::unistd::geteuid().as_raw(),
        variables: variables::record(plan, &token),
        token,
    };
    Ok((origin, manifest))
}

/// `bench` starts sooner without it.
pub fn lineage(plan: &Plan, folder: &Path) -> Option<Lineage> {
    let repository = Repository::around(folder).ok().filter(|_| plan.mode != Mode::Bench)?;
    let project = store::project_of(folder)?;
    // The suite comes first among the pinned files.
    let suite = plan.pinned.first().and_then(|suite| suite.path.as_path().strip_prefix(project).ok());
    Some(Lineage {
        subfolder: project.strip_prefix(&repository.top).ok()?.to_string_lossy().into_owned(),
        suite: suite.map(|name| name.to_string_lossy().into_owned()),
        ..repository.lineage()
    })
}
