//! Turns the plan for one working tree into a plan for two revisions of it.

use std::path::{Path, PathBuf};

use journal::{
    Benchmark, Checkout, Group, LocalEdits, Mode, OsText, Plan, Purpose, Side, SideId, SideRole, Source,
};

use super::assemble::group;
use super::tuning::Tuning;
use crate::engine::schedule::grouping;
use crate::evidence::fingerprint::{self, Fingerprinter};
use crate::evidence::source;
use crate::files::FileError;
use crate::git::checkout::{Submodule, submodules};
use crate::git::{GitError, Repository};
use crate::own_code::python;
use crate::store::{RunFolder, Store};

#[derive(Debug, thiserror::Error)]
pub enum RevisionError {
    #[error("{0}, so there are no revisions to compare")]
    NoRepository(GitError),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error("`{0}` names both revisions already")]
    TwoHeads(String),
    #[error("this repository has no revision `{name}`{hint}")]
    Unknown { name: String, hint: String },
    #[error("{base} and {head} have no commit in common{hint}")]
    Unrelated { base: String, head: String, hint: String },
    #[error("{good} must come before {bad} in the history{hint}")]
    WrongOrder { good: String, bad: String, hint: String },
    #[error("the input {0} is not in the repository's folder")]
    InputOutside(OsText),
    #[error("the submodule {path} lacks commit {commit:.12}; try `git -C {path} fetch origin {commit}`")]
    SubmoduleCommit { path: OsText, commit: String },
    #[error(
        "the submodule {0} differs, and is not checked out; try `git submodule update --init --recursive`"
    )]
    SubmoduleMissing(OsText),
}

#[derive(Debug, Clone)]
pub struct Revision {
    label: String,
    commit: String,
    dirty: bool,
}

impl Revision {
    fn of(commit: &str) -> Self {
        Self { label: format!("{commit:.10}"), commit: commit.into(), dirty: false }
    }
}

/// A repository and the two revisions to compare, the baseline first.
pub struct Ends {
    repository: Repository,
    revisions: [Revision; 2],
}

impl Ends {
    /// `base` may be `A..B` or `A...B`, where `...` means the commit at which B left A. With no head,
    /// it is the working tree.
    pub fn resolve(
        folder: &Path,
        base: &str,
        head: Option<&str>,
        store: &Store,
    ) -> Result<Self, RevisionError> {
        let repository = Repository::around(folder).map_err(RevisionError::NoRepository)?;
        repository.text(&["rev-parse", "--git-dir"])?;
        let (from, to) = base.split_once("...").or_else(|| base.split_once("..")).unwrap_or((base, ""));
        if !to.is_empty() && head.is_some() {
            return Err(RevisionError::TwoHeads(base.into()));
        }
        let head = match head.or(Some(to).filter(|to| !to.is_empty())) {
            Some(name) => named(&repository, name)?,
            None => working_tree(folder, store)?,
        };
        let mut baseline = named(&repository, if from.is_empty() { "HEAD" } else { from })?;
        if base.contains("...") {
            let fork = repository.text(&["merge-base", &baseline.commit, &head.commit]);
            let missing = |_| RevisionError::Unrelated {
                base: from.into(),
                head: head.label.clone(),
                hint: deepen(&repository, "--unshallow"),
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
    ) -> Result<Plan, RevisionError> {
        let top = &self.repository.top;
        let copied =
            fingerprint::expand(top, inputs.iter().map(PathBuf::as_path).filter(|path| path.exists()))?;
        plan.pinned.extend(Fingerprinter::default().all(Path::new(""), &copied)?);
        let ids = [SideId(0), SideId(1)];
        let side = |role, id: SideId| {
            let recipe = side(
                &self.repository,
                self.revisions[id.0].clone(),
                &plan,
                folder,
                inputs,
                &run.checkout(id),
            );
            recipe.map(|recipe| Side { role, ..recipe })
        };
        let sides = vec![side(SideRole::Baseline, ids[0])?, side(SideRole::Candidate, ids[1])?];
        let on_both =
            |benchmark: &Benchmark| ids.map(|id| benchmark.for_checkout(id, top, &run.checkout(id)));
        let benchmarks: Vec<Benchmark> = plan.benchmarks.iter().flat_map(on_both).collect();
        let count = plan.benchmarks.len();
        let groups =
            match plan.groups.iter().find(|group| grouping::alternating_phases(&plan, group).is_some()) {
                Some(phases) => vec![grouping::two_sided(
                    Purpose::Measure,
                    0,
                    &vec![true; count],
                    phases.layout,
                    phases.threshold,
                )],
                None => group(&benchmarks, &grouping::two_sided_pairs(0, count).collect::<Vec<_>>(), tuning),
            };
        Ok(Plan { mode: Mode::Compare, sides, benchmarks, groups, ..plan })
    }

    /// Makes the comparison of the ends into the first step of a bisection.
    pub fn bisection(&self, mut plan: Plan, tuning: &Tuning) -> Result<Plan, RevisionError> {
        let [good, bad] = &self.revisions;
        if good.commit == bad.commit || !self.repository.is_ancestor(&good.commit, &bad.commit) {
            return Err(RevisionError::WrongOrder {
                good: good.label.clone(),
                bad: bad.label.clone(),
                hint: deepen(&self.repository, "--unshallow"),
            });
        }
        let ends = grouping::merged(std::mem::take(&mut plan.groups))
            .map(|all| Group { purpose: Purpose::BisectEnds, ..all });
        let mode = Mode::Bisect { fixed_threshold: tuning.threshold.or(tuning.suite_threshold).is_some() };
        Ok(Plan { mode, groups: ends.into_iter().collect(), ..plan })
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
) -> Result<Side, RevisionError> {
    let top = &repository.top;
    let Revision { label, commit, dirty } = revision;
    let relative = |path: &Path| match path.strip_prefix(top) {
        Ok(below) if path.symlink_metadata().is_ok() => Ok(OsText::from(below)),
        _ => Err(RevisionError::InputOutside(path.into())),
    };
    let inputs = inputs.iter().map(|path| relative(path)).collect::<Result<_, _>>()?;
    let folder = relative(folder)?;
    let mut build = plan.side(SideRole::InPlace).and_then(|own| plan.sides[own].build.clone());
    build.iter_mut().for_each(|build| build.place.folder.rebase(top, path));
    Ok(Side {
        role: SideRole::Added,
        label,
        build,
        checkout: Some(Checkout {
            repository: top.clone().into(),
            commit,
            dirty,
            inputs,
            folder,
            path: path.into(),
            // The suite comes first among the pinned files.
            suite: if plan.mode == Mode::Bench {
                None
            } else {
                plan.pinned.first().and_then(|suite| relative(suite.path.as_path()).ok())
            },
            keeps_build: false,
            local_edits: None,
            python_path: python::editable_folders(plan, &repository.worktrees()),
        }),
    })
}

/// The recipe for a private checkout of the tree that `plan` measures in place. Its local edits go to any other
/// commit that the recipe is used for.
pub fn tonight(
    plan: &Plan,
    folder: &Path,
    inputs: &[PathBuf],
    run: &RunFolder,
    source: &Source,
) -> Result<Side, RevisionError> {
    let repository = Repository { top: source.repository.as_path().into() };
    let mut side =
        side(&repository, Revision::of(&source.commit), plan, folder, inputs, &run.checkout(SideId(0)))?;
    let edited = source.changes.iter().map(|(path, _)| path.clone()).collect();
    let edits = LocalEdits { commit: source.commit.clone(), edited, untracked: Vec::new() };
    side.checkout.as_mut().expect("a revision has a checkout").local_edits = Some(edits);
    Ok(side)
}

/// Makes the plan for one working tree into one that measures `newest`, and then each of `older` against it.
pub fn backfill(
    plan: Plan,
    folder: &Path,
    inputs: &[PathBuf],
    run: &RunFolder,
    newest: &str,
    older: Vec<String>,
) -> Result<Plan, RevisionError> {
    let repository = Repository::around(folder)?;
    let path = run.checkout(SideId(0));
    let side = Side {
        role: SideRole::Baseline,
        ..side(&repository, Revision::of(newest), &plan, folder, inputs, &path)?
    };
    let benchmarks =
        plan.benchmarks.iter().map(|one| one.for_checkout(SideId(0), &repository.top, &path)).collect();
    Ok(Plan { mode: Mode::Backfill(older), sides: vec![side], benchmarks, ..plan })
}

/// The first-parent commits that `A..B` has, from B back to A itself.
pub fn range(repository: &Repository, range: &str) -> Result<Vec<String>, RevisionError> {
    let (from, to) = range.split_once("..").unwrap_or((range, ""));
    let first = named(repository, from)?;
    let last = named(repository, if to.is_empty() { "HEAD" } else { to })?;
    if !repository.is_ancestor(&first.commit, &last.commit) {
        return Err(RevisionError::WrongOrder {
            good: first.label,
            bad: last.label,
            hint: deepen(repository, "--unshallow"),
        });
    }
    let mut commits = repository.ancestors(&["--first-parent", &last.commit, "--not", &first.commit])?;
    commits.push(first.commit);
    Ok(commits)
}

/// The commit that the user's name stands for.
pub fn commit(repository: &Repository, name: &str) -> Result<String, RevisionError> {
    named(repository, name).map(|revision| revision.commit)
}

fn deepen(repository: &Repository, how: &str) -> String {
    if repository.is_shallow() {
        format!("; this clone is shallow, so try `git fetch {how}`")
    } else {
        String::new()
    }
}

fn named(repository: &Repository, name: &str) -> Result<Revision, RevisionError> {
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
    Err(RevisionError::Unknown { name: name.into(), hint })
}

fn working_tree(folder: &Path, store: &Store) -> Result<Revision, RevisionError> {
    let source = source::describe(folder, true, &[store.root()])?;
    let dirty = source.is_dirty();
    Ok(Revision {
        label: if dirty { "working tree (dirty)" } else { "HEAD" }.into(),
        commit: source.commit,
        dirty,
    })
}

/// Each side builds its own pinned submodules, from the user's copies, with no network.
fn check_submodules(repository: &Repository, commits: [&String; 2]) -> Result<(), RevisionError> {
    let [before, after] = commits.map(|commit| submodules(repository, commit));
    let all: Vec<Submodule> = before?.into_iter().chain(after?).collect();
    for Submodule { path, commit, repository: copy } in &all {
        match copy {
            Some(copy) if copy.commit(commit).is_none() => {
                return Err(RevisionError::SubmoduleCommit {
                    path: path.clone().into(),
                    commit: commit.clone(),
                });
            }
            // One that the user does without stays empty, unless it is part of the change.
            None if all.iter().filter(|other| other.path == *path && other.commit == *commit).count() < 2 => {
                return Err(RevisionError::SubmoduleMissing(path.clone().into()));
            }
            _ => {}
        }
    }
    Ok(())
}
