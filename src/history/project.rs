//! Which runs belong to a project, wherever it has lain.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use journal::Lineage;

use super::summary::Head;
use crate::git::{Repository, remote_digest};
use crate::report::RunKind;
use crate::store::project_of;

/// A folder with a suite or a repository, and the suites beneath it.
pub struct Project {
    pub folder: PathBuf,
    pub repository: Option<Repository>,
    /// git is asked only when a path does not settle the matter.
    lineage: OnceCell<Lineage>,
}

/// Which runs a command means: those of one project, or with `None` the whole store's.
pub type RunFilter = Option<Project>;

/// The path from `top` to a run's project, unless another repository lies on the way. Summaries hold paths as text.
fn beneath<'a>(top: &Path, head: &'a Head) -> Option<&'a Path> {
    let below = Path::new(head.project.as_ref()?).strip_prefix(&*top.to_string_lossy()).ok()?;
    let mut between = below.ancestors().take_while(|folder| !folder.as_os_str().is_empty());
    (!between.any(|folder| top.join(folder).join(".git").exists())).then_some(below)
}

impl Project {
    pub fn around(folder: &Path) -> Option<Self> {
        let folder = project_of(folder)?;
        Some(Self {
            folder: folder.into(),
            repository: Repository::around(folder).ok(),
            lineage: OnceCell::new(),
        })
    }

    pub fn here() -> RunFilter {
        Self::around(&std::env::current_dir().ok()?)
    }

    pub fn has_suite(&self) -> bool {
        self.folder.join("runproof.toml").exists()
    }

    fn top(&self) -> &Path {
        self.repository.as_ref().map_or(&self.folder, |repository| &repository.top)
    }

    pub fn lineage(&self) -> &Lineage {
        self.lineage.get_or_init(|| Lineage {
            subfolder: self
                .folder
                .strip_prefix(self.top())
                .unwrap_or(&self.folder)
                .to_string_lossy()
                .into_owned(),
            ..self.repository.as_ref().map(Repository::lineage).unwrap_or_default()
        })
    }

    /// For `list`, `latest` and `prune`. The runs of another clone stay with that clone as long as it exists.
    pub fn lists(&self, head: &Head) -> bool {
        let has_moved_here = |theirs: &Lineage| {
            head.project.as_ref().is_some_and(|folder| !Path::new(folder).exists())
                && theirs.is_same_repository(self.lineage())
                && Path::new(&theirs.subfolder).starts_with(&self.lineage().subfolder)
        };
        beneath(&self.folder, head).is_some() || head.lineage.as_ref().is_some_and(has_moved_here)
    }

    /// For history: of each run of this repository, in any clone, the subfolder of its suite.
    pub fn subfolders<'a>(&'a self, heads: &[&'a Head]) -> Vec<Option<&'a Path>> {
        let ours = self.lineage();
        let roots = self.roots(heads);
        let is_ours = |theirs: &Lineage| {
            theirs.is_same_repository(ours) || theirs.root.as_ref().is_some_and(|root| roots.contains(root))
        };
        let former_top = |head: &&'a Head| {
            let theirs = head.lineage.as_ref().filter(|theirs| is_ours(theirs))?;
            head.project.as_ref()?.strip_suffix(&theirs.subfolder).map(Path::new)
        };
        let mut former: HashSet<&Path> = heads.iter().filter_map(former_top).collect();
        former.retain(|top| !top.exists());
        let differ =
            |one: &Option<String>, other: &Option<String>| one.is_some() && other.is_some() && one != other;
        let by_path = |head: &'a Head| {
            let here = beneath(self.top(), head);
            let below = here.or_else(|| former.iter().find_map(|top| beneath(top, head)))?;
            let Some(theirs) = &head.lineage else { return Some(below) };
            // Rewritten history has a new root in the old folder. CI puts one project after another in one folder.
            let is_other =
                differ(&theirs.root, &ours.root) && (here.is_none() || differ(&theirs.remote, &ours.remote));
            // An import may lie at the top. Anything deeper than its subfolder was a repository of its own.
            (!is_other && Path::new(&theirs.subfolder).starts_with(below))
                .then(|| Path::new(&theirs.subfolder))
        };
        let mut known = HashMap::new();
        let subfolder = |&head: &&'a Head| match &head.lineage {
            Some(theirs) if is_ours(theirs) => Some(Path::new(&theirs.subfolder)),
            theirs => *known.entry((&head.project, theirs)).or_insert_with(|| by_path(head)),
        };
        let mut subfolders: Vec<_> = heads.iter().map(subfolder).collect();
        self.add_by_commit(heads, &mut subfolders);
        subfolders
    }

    /// A shallow clone lacks its root. Runs may know it: those from its origin, and those of a commit that it has.
    fn roots<'a>(&self, heads: &[&'a Head]) -> HashSet<&'a String> {
        let ours = self.lineage();
        let Some(repository) = self.repository.as_ref().filter(|_| ours.root.is_none()) else {
            return HashSet::new();
        };
        let present =
            repository.trees(heads.iter().filter_map(|head| head.commit.as_deref())).unwrap_or_default();
        let root = |head: &&'a Head| {
            let theirs = head.lineage.as_ref()?;
            let top = head.project.as_ref().and_then(|folder| folder.strip_suffix(&theirs.subfolder));
            let is_ours = theirs.is_same_repository(ours)
                || head.commit.as_deref().is_some_and(|commit| present.contains_key(commit))
                || (ours.remote.is_some() && top.map(remote_digest) == ours.remote);
            theirs.root.as_ref().filter(|_| is_ours)
        };
        heads.iter().filter_map(root).collect()
    }

    /// The first release recorded no lineage, so its runs in another folder are known by their commits.
    fn add_by_commit<'a>(&'a self, heads: &[&Head], subfolders: &mut [Option<&'a Path>]) {
        let own = Path::new(&self.lineage().subfolder);
        let is_candidate = |head: &Head| {
            let is_alike =
                |folder: &String| Path::new(folder).ends_with(own) && beneath(self.top(), head).is_none();
            head.kind == RunKind::Run && head.lineage.is_none() && head.project.as_ref().is_some_and(is_alike)
        };
        let mut open: Vec<_> = heads
            .iter()
            .zip(subfolders)
            .filter(|(head, found)| found.is_none() && is_candidate(head))
            .collect();
        let commits = open.iter().filter_map(|(head, _)| head.commit.as_deref());
        let present = self
            .repository
            .as_ref()
            .and_then(|repository| repository.trees(commits).ok())
            .unwrap_or_default();
        for (head, found) in &mut open {
            if head.commit.as_deref().is_some_and(|commit| present.contains_key(commit)) {
                **found = Some(own);
            }
        }
    }
}

impl Head {
    pub fn is_in(&self, filter: &RunFilter) -> bool {
        filter.as_ref().is_none_or(|project| project.lists(self))
    }
}
