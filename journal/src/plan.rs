//! What a run was asked to do, frozen before anything starts.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{
    Assignment, Benchmark, BenchmarkId, Better, Bytes, Fingerprint, Leftovers, Level, Nanos, OsText, Step,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub kind: RunKind,
    /// The suite's name, if it has one.
    pub name: Option<String>,
    /// The suite file, and the ignored inputs that private checkouts get: what a resumed run must
    /// find unchanged.
    pub pinned: Vec<Fingerprint>,
    pub sides: Vec<Side>,
    pub benchmarks: Vec<Benchmark>,
    /// Measured one after another. Every benchmark is in exactly one.
    pub groups: Vec<Group>,
    pub search: Option<Search>,
    /// Set if the benchmarks are the ordered phases of an iteration.
    pub harness: Option<Harness>,
    /// Whether the benchmarks are the cases of an observation, the last being the first one's control.
    pub observation: bool,
    /// Set by `--check-history`.
    pub watch: Option<Watch>,
    pub settings: Settings,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunKind {
    Bench,
    Run,
    Compare,
    Bisect,
}

/// What holds for the whole run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// Fixes the order of each round and the size of its environment.
    pub seed: i64,
    pub deadline: Option<Nanos>,
    /// The time that cleanup hooks get after a signal, and the part of the deadline kept for them.
    pub reserve: Nanos,
    /// The time between TERM and KILL.
    pub grace: Nanos,
    /// `None` takes the best level that needs no set-up.
    pub containment: Option<Level>,
    /// Sampling time for each comparison; `None` is the default rule.
    pub budget: Option<Nanos>,
    pub fail_on_slower: bool,
    pub require_verdict: bool,
    pub turn: Turn,
    /// The most that each benchmark's log keeps.
    pub log_limit: Bytes,
    /// The time between two progress lines while nothing else is said.
    pub heartbeat: Nanos,
    /// The user's name for this class of hardware.
    pub hardware: Option<String>,
    /// The metrics that the summary and the exports show; empty for the default.
    pub shown: Vec<Shown>,
    pub shard: Option<Shard>,
    /// Runs after a failure or a regression, and is handed the report.
    pub on_failure: Option<Command>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shown {
    pub metric: String,
    pub unit: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Shard {
    /// From 1.
    pub index: u32,
    pub count: u32,
    pub night: Option<String>,
}

/// What a night is held against.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Watch {
    /// The recipe for a private checkout of the tree that is measured.
    pub tonight: Side,
    pub references: Vec<Reference>,
}

/// What history says that one metric of one benchmark should be.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reference {
    pub benchmark: BenchmarkId,
    pub metric: String,
    pub better: Better,
    pub level: f64,
    /// How much worse it may look, as a fraction, before it is suspected.
    pub tolerance: f64,
    /// The last good one.
    pub commit: String,
}

/// How the run behaves towards others in its store and on its host.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Turn {
    /// Neither waits nor makes others wait.
    Ignore,
    /// Makes others wait if it can, but starts at once.
    Try,
    Wait,
}

/// One version of the project. A plain run has a single side: the folder that it was started in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Side {
    /// The revision as the user named it; empty for a plain run.
    pub label: String,
    pub checkout: Option<Checkout>,
    pub build: Option<Build>,
}

/// A private copy of one revision.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Checkout {
    /// The top of the user's working tree, which is only read.
    pub repository: OsText,
    pub commit: String,
    /// Whether the working tree's uncommitted and untracked files are laid over the commit.
    pub dirty: bool,
    /// Ignored files and folders that are copied in, relative to the repository.
    pub inputs: Vec<OsText>,
    /// The suite's folder, relative to the repository. It is made if the commit lacks it.
    pub folder: OsText,
    pub path: OsText,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Build {
    pub command: Command,
    pub place: Place,
    /// Files and folders that must not change while measuring, relative to the place's folder.
    pub artifacts: Vec<OsText>,
    pub leftovers: Leftovers,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Command {
    /// As the user would type it.
    pub text: OsText,
    /// What is executed, the shell included.
    pub argv: Vec<OsText>,
    /// The shell that reads `text`; `None` if the command runs directly.
    pub shell: Option<String>,
}

/// Where a command runs.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub folder: OsText,
    /// Only what the user declared. The rest of the environment is inherited and never recorded.
    pub env: Vec<(OsText, OsText)>,
    /// Variables that are not inherited. A name that ends in `*` stands for all that start so.
    pub scrub: Vec<String>,
}

impl Place {
    pub fn at(folder: impl Into<OsText>) -> Self {
        Self { folder: folder.into(), ..Self::default() }
    }

    pub fn scrubs(&self, variable: &[u8]) -> bool {
        let fits = |pattern: &String| match pattern.strip_suffix('*') {
            Some(start) => variable.starts_with(start.as_bytes()),
            None => variable == pattern.as_bytes(),
        };
        self.scrub.iter().any(fits)
    }
}

/// Benchmarks that are measured together because they are compared.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub members: Vec<BenchmarkId>,
    pub pairs: Vec<Pair>,
    pub layout: Layout,
    /// The relative change that matters: 0.02 is 2%.
    pub threshold: f64,
}

impl Group {
    /// For benchmarks that stand in the plan from `first` on, each as its baseline and then its candidate.
    /// `judged` says of each whether the two are compared, or only run because another needs them.
    pub fn of_two_sides(first: usize, judged: &[bool], layout: Layout, threshold: f64) -> Self {
        let pair = |index: usize| Pair {
            baseline: BenchmarkId(first + 2 * index),
            candidate: BenchmarkId(first + 2 * index + 1),
        };
        let mut members: Vec<_> = (first..first + 2 * judged.len()).map(BenchmarkId).collect();
        if layout == Layout::Phases {
            members.sort_by_key(|id| (id.0 - first) % 2);
        }
        Self {
            members,
            pairs: (0..judged.len()).filter(|&index| judged[index]).map(pair).collect(),
            layout,
            threshold,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Pair {
    pub baseline: BenchmarkId,
    pub candidate: BenchmarkId,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    /// One setup for all; each round has one sample of each member.
    Rounds,
    /// Each round has one block of each member: its setup, some samples and its cleanup.
    Blocks,
    /// One block for each member, in the order given.
    Sequential,
    /// As `Rounds`, but each side's members keep the order given, and each distinct setup runs.
    Phases,
}

impl Layout {
    /// The closest that these benchmarks can take turns.
    pub fn suiting(members: &[&Benchmark]) -> Self {
        // A worker takes all its samples in one execution.
        if members.iter().any(|one| one.worker.is_some()) {
            Self::Sequential
        } else if members.windows(2).any(|both| both[0].hook(Step::Setup) != both[1].hook(Step::Setup)) {
            Self::Blocks
        } else {
            Self::Rounds
        }
    }

    /// Whether all members are in scope at once, and each takes one sample a round.
    pub fn is_in_rounds(self) -> bool {
        matches!(self, Self::Rounds | Self::Phases)
    }
}

/// What a suite of phases derives from each iteration. The formulas are by name, in order.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Harness {
    pub task_id: Option<String>,
    pub raw: Vec<(String, String)>,
    pub scores: Vec<(String, String)>,
}

/// The ends of a bisection. The plan starts with their comparison and grows by one probe at a time.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Search {
    pub good: String,
    pub bad: String,
    /// Whether the user chose the threshold, which then holds for every probe as well.
    pub fixed_threshold: bool,
}

impl Plan {
    /// A name for a benchmark that also tells its parameters and its side.
    pub fn label(&self, id: BenchmarkId) -> String {
        let benchmark = &self.benchmarks[id];
        match &self.sides[benchmark.side].label {
            side if side.is_empty() => benchmark.title.clone(),
            side => format!("{} @ {side}", benchmark.title),
        }
    }

    /// Whether the working tree is measured through a copy of it, untracked files included.
    pub fn copies_working_tree(&self) -> bool {
        self.kind != RunKind::Run
            && self.sides.iter().flat_map(|side| &side.checkout).any(|checkout| checkout.dirty)
    }

    /// Whether one execution of the hook serves both. The same text does other work in another folder
    /// or environment.
    pub fn share_hook(&self, one: BenchmarkId, other: BenchmarkId, step: Step) -> bool {
        self.benchmarks[one].hook(step) == self.benchmarks[other].hook(step)
    }

    /// Whether these are phases whose iterations can alternate between two sides. With a setup they cannot:
    /// each side's might overwrite the other's files.
    pub fn can_alternate(&self, group: &Group) -> bool {
        group.layout == Layout::Phases
            && group.members.iter().all(|&id| self.benchmarks[id].hooks.setup.is_none())
    }

    pub fn workers(&self) -> impl Iterator<Item = (BenchmarkId, &Assignment)> {
        let all = self.benchmarks.iter().enumerate();
        all.filter_map(|(index, benchmark)| Some((BenchmarkId(index), benchmark.worker.as_ref()?)))
    }

    pub fn is_in_checkout(&self, path: &Path) -> bool {
        self.sides
            .iter()
            .flat_map(|side| &side.checkout)
            .any(|checkout| path.starts_with(checkout.path.as_path()))
    }
}

impl Side {
    /// The top of its private checkout.
    pub fn root(&self) -> &Path {
        self.checkout.as_ref().map_or(Path::new("/"), |checkout| checkout.path.as_path())
    }

    /// The same recipe, with its private checkout in another place.
    pub fn moved(&self, path: &Path) -> Self {
        let mut side = self.clone();
        side.checkout.iter_mut().for_each(|checkout| checkout.path = path.into());
        side.build.iter_mut().for_each(|build| build.place.folder.rebase(self.root(), path));
        side
    }

    /// The same recipe, for another commit.
    pub fn at_commit(&self, commit: &str, path: &Path) -> Self {
        let mut side = Self { label: format!("{commit:.10}"), ..self.moved(path) };
        side.checkout
            .iter_mut()
            .for_each(|checkout| (checkout.commit, checkout.dirty) = (commit.into(), false));
        side
    }
}
