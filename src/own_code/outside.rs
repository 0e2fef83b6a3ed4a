//! Finds the files outside a side's checkout that are not its own: the user's tree's, or the other side's.

use std::path::{Path, PathBuf};

use journal::Reason;

use super::kinds::{DEPENDENCIES, has_part, is_code, is_dependency, is_elf, is_lockfile, is_test_or_prose};
use super::view::SideView;
use super::{python, redirect};
use crate::analysis::night::NOT_IN_REVISION;
use crate::builds::Slot;
use crate::trace::{Content, Use, digest};

#[derive(Default)]
pub struct Findings {
    pub refusals: Vec<Reason>,
    pub unproven: Vec<String>,
}

impl Findings {
    /// One file of each kind is enough to name the cause.
    pub fn refuse(&mut self, reason: Reason) {
        if self.refusals.iter().all(|earlier| earlier.id != reason.id) {
            self.refusals.push(reason);
        }
    }
}

/// A file of the user's tree, or of a shared build folder, where the side's own copy differs. `changed` are the
/// files in which the revisions differ, and `own_folders` those of runproof.
pub fn check_users_tree(
    side: &SideView,
    changed: &[PathBuf],
    own_folders: [&Path; 2],
    findings: &mut Findings,
) {
    let top = side.checkout.repository.as_path();
    let shared = redirect::shared_folders(side.checkout, &side.benchmark.place);
    let mut roots: Vec<(&Path, &Path)> =
        shared.iter().map(|folder| (folder.shared.as_path(), folder.own.as_path())).collect();
    roots.push((top, side.root()));
    let input = side.benchmark.input.as_ref().and_then(|input| input.as_path().canonicalize().ok());
    let is_exempt = |path: &Path| {
        own_folders.iter().any(|folder| path.starts_with(folder))
            || path.starts_with(top.join(".git"))
            || Some(path) == input.as_deref()
            // Its source is checked instead.
            || path.extension() == Some("pyc".as_ref())
    };
    let mut built_by_user = None;
    for (path, used, _) in side.files_read().filter(|(path, ..)| !is_exempt(path)) {
        let own = roots.iter().find_map(|(from, to)| Some(to.join(path.strip_prefix(from).ok()?)));
        let Some(within) = own.as_deref().and_then(|own| own.strip_prefix(side.root()).ok()) else {
            continue;
        };
        let differs = match side.own_digest(within) {
            // A log or a cache at a fixed path is nobody's code.
            _ if used.is_written && !is_code(path, used) && !changed.iter().any(|file| file == within) => {
                false
            }
            Some(own) => digest::of_file(path, Some(side.root()), true).ok() != Some(own),
            None => changed.iter().any(|file| within.starts_with(file)),
        };
        if differs && !side.root().join(within).exists() {
            let cause = format!("{} uses {}, which that revision lacks", side.label, path.display());
            findings.refuse(Reason::new(
                NOT_IN_REVISION,
                cause,
                "keep the command from falling back on your own tree",
            ));
        } else if differs {
            let cause = format!(
                "{} uses {}, which differs from that side's own {}",
                side.label,
                path.display(),
                within.display()
            );
            findings.refuse(Reason::new(
                "users-tree",
                cause,
                "name it by a relative path, or reach it through a search path such as PYTHONPATH",
            ));
        } else if used.is_run && !side.root().join(within).exists() && is_elf(path) && !is_dependency(path) {
            built_by_user.get_or_insert(path);
        }
    }
    if let Some(path) = built_by_user {
        findings.unproven.push(format!(
            "both sides of {} run {}, which neither has built",
            side.benchmark.title,
            path.display()
        ));
    }
}

/// Code outside the checkouts that is the other side's by the time that the samples are taken.
pub fn check_other_side(side: &SideView, other: &SideView, changed: &[PathBuf], findings: &mut Findings) {
    // What a build makes only if it is missing is a tool, if the changes have another way to the benchmark.
    let runs_own_build = side.files_read().any(|(path, used, file)| {
        !side.is_installed(path) && is_code(path, used) && side.has_made(path, file)
    });
    let may_hold_change =
        !runs_own_build && changed.iter().any(|path| !is_test_or_prose(path) && !side.has_read_own(path));
    let paths =
        side.records.iter().flat_map(|record| &record.paths).map(|(path, used)| (path.as_path(), used));
    for (path, used) in paths.filter(|(path, used)| used.is_read && !path.starts_with(side.root())) {
        let is_others = path.starts_with(other.root());
        if !is_others && !is_overwritten(side, other, path, used) {
            continue;
        }
        // The search path leads to the side's own folder before an editable install does.
        if python::is_editable_link(path) && !side.checkout.python_path.is_empty() {
            continue;
        }
        let is_code = is_code(path, used) || matches!(used.content, Content::Link { .. });
        if is_others || (is_code && (may_hold_change || !side.shares(other, path))) {
            let cause = format!(
                "{} uses {}, which the build of {} has written",
                side.label,
                path.display(),
                other.side
            );
            findings.refuse(Reason::new(
                "shared-build",
                cause,
                "have the build write beneath its own folder, and run the program from there",
            ));
        } else if !used.is_written && !is_dependency(path) {
            findings.unproven.push(format!(
                "both sides read {}, as the build of {} has left it",
                path.display(),
                other.side
            ));
        }
    }
}

/// A program that an incremental build has found in its slot, and that its own revision no longer builds.
pub fn check_stale_program(side: &SideView, findings: &mut Findings) {
    let is_program = |path: &Path, used: &Use| {
        used.is_run && path.extension() != Some("so".as_ref()) && !side.is_installed(path)
    };
    let Some((path, ..)) = side.files_read().find(|(path, used, _)| {
        side.products.is_some_and(|products| products.stale.contains(*path)) && is_program(path, used)
    }) else {
        return;
    };
    // If this fails, so does the next run's gate, for the same reason.
    let _ = Slot::of_checkout(side.root()).forget();
    let name = path.strip_prefix(side.root()).unwrap_or(path).display();
    let cause = format!(
        "{} runs {name}, which an earlier build has left, and its own build did not look at",
        side.label
    );
    findings.refuse(Reason::new(
        "stale-build",
        cause,
        "run it again, which builds that side afresh; or take out `incremental`",
    ));
}

/// Dependencies that the revisions would have differ, and that no side has installed for itself.
pub fn check_dependencies(side: &SideView, changed: &[PathBuf], findings: &mut Findings) {
    let Some(lockfile) = changed.iter().find(|path| is_lockfile(path)) else { return };
    let mut packages = side.files_read().filter(|(path, ..)| has_part(path, &DEPENDENCIES[..3])).peekable();
    if packages.peek().is_some() && !packages.any(|(path, _, file)| side.has_made(path, file)) {
        findings.unproven.push(format!(
            "the revisions change {}, and both sides use the same installed packages",
            lockfile.display()
        ));
    }
}

fn is_overwritten(side: &SideView, other: &SideView, path: &Path, used: &Use) -> bool {
    // The other side's hooks may have written it since, and then this side's will too.
    let seen_by_other =
        other.records.first().and_then(|record| record.get(path)).map(|used| used.content.clone());
    let is_later = other.built_during > side.built_during;
    let after_builds =
        if is_later { seen_by_other.unwrap_or_else(|| Content::at(path)) } else { used.content.clone() };
    let Some(changed) = after_builds.changed().filter(|&changed| other.has_built(changed)) else {
        return false;
    };
    match (&used.content, after_builds) {
        // This side has never seen it in another state, so nothing shows that its own build would make the same.
        (before, _) if before.changed() == Some(changed) => !is_dependency(path),
        // One of this side's own hooks has made it.
        (before, _) if side.built_during.is_some_and(|(_, ended)| before.changed() > Some(ended)) => false,
        (Content::Link { target: before, .. }, Content::Link { target: after, .. }) => *before != after,
        (Content::File(before), Content::File(after)) => {
            let same_way =
                if after.is_digest_of_program == before.is_digest_of_program { after.digest } else { None };
            before.digest.is_none()
                || before.digest
                    != same_way.or_else(|| digest::of_file(path, None, before.is_digest_of_program).ok())
        }
        _ => true,
    }
}
