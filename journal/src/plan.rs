//! What a run was asked to do, frozen before anything starts.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{
    Assignment, Benchmark, BenchmarkId, Bytes, DuetRule, Fingerprint, GateRules, Group, HistoryCheck,
    Leftovers, Level, MetricLimit, Nanos, OsText, PhaseScoring, Purpose, SideId, Step,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub mode: Mode,
    /// The suite's name, if it has one.
    pub name: Option<String>,
    /// The suite file, and the ignored inputs that private checkouts get: what a resumed run must
    /// find unchanged.
    pub pinned: Vec<Fingerprint>,
    pub sides: Vec<Side>,
    pub benchmarks: Vec<Benchmark>,
    /// Measured one after another. Every benchmark is in exactly one.
    pub groups: Vec<Group>,
    pub settings: Settings,
}

/// What kind of run it is, which decides the work that follows the planned groups.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Commands from the command line, measured in place.
    Bench,
    /// A suite, measured in place.
    Run,
    /// As `Run`, and then each benchmark is compared with its accepted commit.
    Night(Box<HistoryCheck>),
    /// Two revisions, each in a private checkout.
    Compare,
    /// As `Compare`, and then one more comparison for each step of the search.
    Bisect {
        /// Whether the user chose the threshold, which then holds for every step as well.
        fixed_threshold: bool,
    },
    /// The newest commit of a range by itself, and then each of these against it.
    Backfill(Vec<String>),
}

impl Mode {
    pub fn runs_suite_in_place(&self) -> bool {
        matches!(self, Self::Run | Self::Night(_))
    }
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
    #[serde(default)]
    pub duets: DuetRule,
    /// The most duets at a time; `None` is one for each core.
    #[serde(default)]
    pub max_duets: Option<u32>,
    /// Whether every comparison is explained, or none. `None` explains regressions between revisions.
    #[serde(default = "never")]
    pub explains: Option<bool>,
    pub fail_on_slower: bool,
    pub require_verdict: bool,
    #[serde(default)]
    pub gate: GateRules,
    pub turn: Turn,
    /// The longest wait for that turn.
    #[serde(default)]
    pub max_wait: Option<Nanos>,
    /// For each build, and for each checkout.
    #[serde(default)]
    pub build_timeout: Option<Nanos>,
    /// The most that the store's kept builds may take. With none, every side is built afresh in the run's folder.
    #[serde(default)]
    pub build_cache: Bytes,
    /// Whether the private checkouts stay when the run ends.
    #[serde(default)]
    pub keeps_checkouts: bool,
    /// The most that each benchmark's log keeps.
    pub log_limit: Bytes,
    /// The time between two progress lines while nothing else is said.
    pub heartbeat: Nanos,
    /// The user's name for this class of hardware.
    pub hardware: Option<String>,
    /// The metrics that the summary and the exports show; empty for the default.
    pub shown: Vec<Shown>,
    pub shard: Option<Shard>,
    /// Runs if the exit is not 0, and is handed the report.
    pub on_failure: Option<Command>,
}

#[allow(clippy::unnecessary_wraps, reason = "serde wants the field's type")]
fn never() -> Option<bool> {
    Some(false)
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
    pub role: SideRole,
    /// The revision as the user named it; empty for a plain run.
    pub label: String,
    pub checkout: Option<Checkout>,
    pub build: Option<Build>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SideRole {
    /// The user's own folder.
    InPlace,
    /// The first of the two revisions that the user named.
    Baseline,
    Candidate,
    /// Added by follow-up work. If it does not build or run, the run goes on.
    Added,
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
    /// The suite's file, relative to the repository, if the run has a suite.
    #[serde(default)]
    pub suite: Option<OsText>,
    /// Whether the planned build stands even if the commit's suite has its own.
    #[serde(default)]
    pub keeps_build: bool,
    /// The folders that Python's editable installs lead into, relative to the repository.
    #[serde(default)]
    pub python_path: Vec<OsText>,
    #[serde(default)]
    pub local_edits: Option<LocalEdits>,
}

/// What a night takes from the user's tree into a checkout of any commit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LocalEdits {
    /// The commit that the user's tree has checked out.
    pub commit: String,
    /// Tracked files that differ from it, and untracked files that the run has read, relative to the repository.
    pub edited: Vec<OsText>,
    pub untracked: Vec<OsText>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Build {
    pub command: Command,
    pub place: Place,
    /// Files and folders that must not change while measuring, relative to the place's folder.
    pub artifacts: Vec<OsText>,
    pub leftovers: Leftovers,
    /// Whether it may build on what an earlier build of another revision has left.
    #[serde(default)]
    pub incremental: bool,
    /// On its time, and the size of its artifacts.
    #[serde(default)]
    pub limits: Vec<MetricLimit>,
    /// Set if the size of its artifacts gates: the fraction by which it may grow.
    #[serde(default)]
    pub size_threshold: Option<f64>,
}

impl Build {
    pub fn new(command: Command, place: Place) -> Self {
        Self {
            command,
            place,
            artifacts: Vec::new(),
            leftovers: Leftovers::Kill,
            incremental: false,
            limits: Vec::new(),
            size_threshold: None,
        }
    }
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

impl Plan {
    /// A name for a benchmark that also tells its parameters and its side.
    pub fn label(&self, id: BenchmarkId) -> String {
        let benchmark = &self.benchmarks[id];
        match &self.sides[benchmark.side].label {
            side if side.is_empty() => benchmark.title.clone(),
            side => format!("{} @ {side}", benchmark.title),
        }
    }

    /// The side that has a role. `Added` is the only role that several can have.
    pub fn side(&self, role: SideRole) -> Option<SideId> {
        self.sides.iter().position(|side| side.role == role).map(SideId)
    }

    /// The role of a benchmark's side.
    pub fn role_of(&self, id: BenchmarkId) -> SideRole {
        self.sides[self.benchmarks[id].side].role
    }

    pub fn benchmark_ids(&self) -> impl Iterator<Item = BenchmarkId> + Clone + use<> {
        (0..self.benchmarks.len()).map(BenchmarkId)
    }

    pub fn side_ids(&self) -> impl Iterator<Item = SideId> + use<> {
        (0..self.sides.len()).map(SideId)
    }

    /// Empty for a side that is measured in place.
    pub fn commit(&self, side: SideId) -> &str {
        self.sides[side].checkout.as_ref().map_or("", |checkout| &checkout.commit)
    }

    /// The formulas of a suite of phases.
    pub fn scoring(&self) -> Option<&PhaseScoring> {
        self.groups.iter().find_map(|group| match &group.purpose {
            Purpose::Iterations(scoring) => Some(scoring),
            _ => None,
        })
    }

    /// Whether the working tree is measured through a copy of it, untracked files included.
    pub fn copies_working_tree(&self) -> bool {
        let candidate = self.side(SideRole::Candidate).and_then(|side| self.sides[side].checkout.as_ref());
        candidate.is_some_and(|checkout| checkout.dirty)
    }

    /// Whether one execution of the hook serves both. The same text does other work in another folder
    /// or environment.
    pub fn share_hook(&self, one: BenchmarkId, other: BenchmarkId, step: Step) -> bool {
        self.benchmarks[one].hook(step) == self.benchmarks[other].hook(step)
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
    /// The user's own folder.
    pub fn in_place(build: Option<Build>) -> Self {
        Self { role: SideRole::InPlace, label: String::new(), checkout: None, build }
    }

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
        let mut side = Self { role: SideRole::Added, label: format!("{commit:.10}"), ..self.moved(path) };
        if let Some(checkout) = &mut side.checkout {
            checkout.commit = commit.into();
            checkout.dirty = false;
        }
        side
    }
}
