//! Turns the plan for one working tree into a plan for two revisions of it.

use std::path::{Path, PathBuf};

use journal::{Benchmark, Checkout, Group, Layout, OsText, Plan, RunKind, Search, Side, SideId};

use super::assemble::group;
use super::tuning::Tuning;
use crate::evidence::checkout::{Submodule, submodules};
use crate::evidence::fingerprint::{self, Fingerprinter};
use crate::evidence::git::Repository;
use crate::evidence::source;
use crate::store::{RunFolder, Store};

#[derive(Debug, Clone)]
pub struct Revision {
    label: String,
    commit: String,
    dirty: bool,
}

/// A repository and the two revisions to compare, the baseline first.
pub struct Ends {
    repository: Repository,
    revisions: [Revision; 2],
}

impl Ends {
    /// `base` may be `A..B` or `A...B`, where `...` means the commit at which B left A. With no head,
    /// it is the working tree.
    pub fn resolve(folder: &Path, base: &str, head: Option<&str>, store: &Store) -> Result<Self, String> {
        let repository = Repository::around(folder)
            .map_err(|error| format!("{error}, so there are no revisions to compare"))?;
        repository.text(&["rev-parse", "--git-dir"]).map_err(|error| error.to_string())?;
        let (from, to) = base.split_once("...").or_else(|| base.split_once("..")).unwrap_or((base, ""));
        if !to.is_empty() && head.is_some() {
            return Err(format!("`{base}` names both revisions already"));
        }
        let head = match head.or(Some(to).filter(|to| !to.is_empty())) {
            Some(name) => named(&repository, name)?,
            None => working_tree(folder, store)?,
        };
        let mut baseline = named(&repository, if from.is_empty() { "HEAD" } else { from })?;
        if base.contains("...") {
            let fork = repository.text(&["merge-base", &baseline.commit, &head.commit]);
            let missing = |_| {
                format!(
                    "{from} and {} have no commit in common{}",
                    head.label,
                    deepen(&repository, "--unshallow")
                )
            };
            baseline = Revision { label: format!("{from}..."), commit: fork.map_err(missing)?, dirty: false };
        }
        if baseline.label == head.label {
            baseline.label += " (base)";
        }
        check_submodules(&repository, [&baseline.commit, &head.commit])?;
        Ok(Self { repository, revisions: [baseline, head] })
    }

    /// A plan that measures each benchmark of `plan` on both sides.
    pub fn comparison(
        &self,
        mut plan: Plan,
        folder: &Path,
        inputs: &[PathBuf],
        run: &RunFolder,
        tuning: &Tuning,
    ) -> Result<Plan, String> {
        let top = &self.repository.top;
        let copied =
            fingerprint::expand(top, inputs.iter().map(PathBuf::as_path).filter(|path| path.exists()))?;
        plan.pinned.extend(Fingerprinter::default().all(Path::new(""), &copied)?);
        let ids = [SideId(0), SideId(1)];
        let sides = ids
            .iter()
            .map(|&id| {
                side(&self.repository, self.revisions[id.0].clone(), &plan, folder, inputs, &run.checkout(id))
            })
            .collect::<Result<_, _>>()?;
        let on_both =
            |benchmark: &Benchmark| ids.map(|id| benchmark.for_checkout(id, top, &run.checkout(id)));
        let benchmarks: Vec<Benchmark> = plan.benchmarks.iter().flat_map(on_both).collect();
        let both =
            |layout| Group::of_two_sides(0, &vec![true; plan.benchmarks.len()], layout, tuning.threshold());
        let groups = if plan.groups.first().is_some_and(|phases| plan.can_alternate(phases)) {
            vec![both(Layout::Phases)]
        } else {
            group(&benchmarks, &both(Layout::Rounds).pairs, tuning)
        };
        Ok(Plan { kind: RunKind::Compare, sides, benchmarks, groups, ..plan })
    }

    /// Makes the comparison of the ends into the first step of a bisection.
    pub fn bisection(&self, mut plan: Plan, tuning: &Tuning) -> Result<Plan, String> {
        let [good, bad] = &self.revisions;
        if good.commit == bad.commit
            || self.repository.text(&["merge-base", "--is-ancestor", &good.commit, &bad.commit]).is_err()
        {
            return Err(format!(
                "{} must come before {} in the history{}",
                good.label,
                bad.label,
                deepen(&self.repository, "--unshallow")
            ));
        }
        let all = plan.groups.drain(..).reduce(|mut all, group| {
            all.members.extend(group.members);
            all.pairs.extend(group.pairs);
            all.layout = if all.layout == Layout::Rounds { group.layout } else { all.layout };
            all
        });
        let search = Search {
            good: good.commit.clone(),
            bad: bad.commit.clone(),
            fixed_threshold: tuning.threshold.is_some(),
        };
        Ok(Plan { kind: RunKind::Bisect, groups: all.into_iter().collect(), search: Some(search), ..plan })
    }
}

/// The recipe for building a revision in a private checkout at `path`.
fn side(
    repository: &Repository,
    revision: Revision,
    plan: &Plan,
    folder: &Path,
    inputs: &[PathBuf],
    path: &Path,
) -> Result<Side, String> {
    let (top, Revision { label, commit, dirty }) = (&repository.top, revision);
    let relative = |path: &Path| match path.strip_prefix(top) {
        Ok(below) if path.symlink_metadata().is_ok() => Ok(OsText::from(below)),
        _ => Err(format!("the input {} is not in the repository's folder", path.display())),
    };
    let (inputs, folder) =
        (inputs.iter().map(|path| relative(path)).collect::<Result<_, _>>()?, relative(folder)?);
    let mut build = plan.sides[0].build.clone();
    build.iter_mut().for_each(|build| build.place.folder.rebase(top, path));
    Ok(Side {
        label,
        build,
        checkout: Some(Checkout {
            repository: top.clone().into(),
            commit,
            dirty,
            inputs,
            folder,
            path: path.into(),
        }),
    })
}

/// The recipe for a private checkout of the tree that `plan` measures in place.
pub fn tonight(
    plan: &Plan,
    folder: &Path,
    inputs: &[PathBuf],
    run: &RunFolder,
    store: &Store,
) -> Result<Side, String> {
    let source = source::describe(folder, false, &[store.root()]).map_err(|error| error.to_string())?;
    let (dirty, repository) = (source.is_dirty(), Repository { top: source.repository.as_path().into() });
    let label = if dirty { "working tree (dirty)".into() } else { format!("{:.10}", source.commit) };
    side(
        &repository,
        Revision { label, commit: source.commit, dirty },
        plan,
        folder,
        inputs,
        &run.checkout(SideId(0)),
    )
}

fn deepen(repository: &Repository, how: &str) -> String {
    if repository.is_shallow() {
        format!("; this clone is shallow, so try `git fetch {how}`")
    } else {
        String::new()
    }
}

fn named(repository: &Repository, name: &str) -> Result<Revision, String> {
    if let Some(commit) = repository.commit(name) {
        let label = if commit == name { format!("{commit:.10}") } else { name.into() };
        return Ok(Revision { label, commit, dirty: false });
    }
    let start = name.split(['~', '^']).next().unwrap_or(name);
    let hint = if repository.commit(&format!("origin/{name}")).is_some() {
        format!("; did you mean origin/{name}?")
    } else if repository.commit(start).is_some() {
        let steps = name.split(['~', '^']).skip(1).map(|count| count.parse::<u64>().unwrap_or(1));
        deepen(repository, &format!("--deepen={}", steps.fold(0, u64::saturating_add)))
    } else if start.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        deepen(repository, "--unshallow")
    } else {
        let branch = start.strip_prefix("origin/").unwrap_or(start);
        deepen(
            repository,
            &format!(
                "origin {branch}:{}",
                if branch == start { start.into() } else { format!("refs/remotes/{start}") }
            ),
        )
    };
    Err(format!("this repository has no revision `{name}`{hint}"))
}

fn working_tree(folder: &Path, store: &Store) -> Result<Revision, String> {
    let source = source::describe(folder, true, &[store.root()]).map_err(|error| error.to_string())?;
    let dirty = source.is_dirty();
    Ok(Revision {
        label: if dirty { "working tree (dirty)" } else { "HEAD" }.into(),
        commit: source.commit,
        dirty,
    })
}

/// Each side builds its own pinned submodules, from the user's copies, with no network.
fn check_submodules(repository: &Repository, commits: [&String; 2]) -> Result<(), String> {
    let [before, after] =
        commits.map(|commit| submodules(repository, commit).map_err(|error| error.to_string()));
    let all: Vec<Submodule> = before?.into_iter().chain(after?).collect();
    for Submodule { path, commit, repository: copy } in &all {
        let shown = path.display();
        match copy {
            Some(copy) if copy.commit(commit).is_none() => {
                return Err(format!(
                    "the submodule {shown} lacks commit {commit:.12}; try `git -C {shown} fetch origin {commit}`"
                ));
            }
            // One that the user does without stays empty, unless it is part of the change.
            None if all.iter().filter(|other| other.path == *path && other.commit == *commit).count() < 2 => {
                return Err(format!(
                    "the submodule {shown} differs, and is not checked out; try `git submodule update --init --recursive`"
                ));
            }
            _ => {}
        }
    }
    Ok(())
}
