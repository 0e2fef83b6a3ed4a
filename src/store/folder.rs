//! Where each file of a run lives.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use journal::{BenchmarkId, HeldResource, Plan, Resource, Role, RunState, SideId, SideRole, Step, Task};

const NAME_LENGTH: usize = 40;

#[derive(Debug, Clone)]
pub struct RunFolder {
    path: PathBuf,
}

impl RunFolder {
    pub fn at(path: PathBuf) -> Self {
        Self { path }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn id(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn journal(&self) -> PathBuf {
        self.path.join("journal.redb")
    }

    pub fn request(&self) -> PathBuf {
        self.path.join("request.json")
    }

    pub fn report(&self) -> PathBuf {
        self.path.join("report.json")
    }

    pub fn summary(&self) -> PathBuf {
        self.path.join("summary.json")
    }

    pub fn seal(&self) -> PathBuf {
        self.path.join("SHA256SUMS")
    }

    /// A piped input, as it was saved.
    pub fn input(&self, position: usize) -> PathBuf {
        self.path.join(if position == 0 { "input".into() } else { format!("input-{}", position + 1) })
    }

    /// Present if the run came from another store.
    pub fn imported(&self) -> PathBuf {
        self.path.join("imported")
    }

    /// Space that is set aside while the run lives, and given up when the disk is full.
    pub fn reserved_space(&self) -> PathBuf {
        self.path.join("ballast")
    }

    /// Present while the run owes a cleanup hook, so that `recover` finds it without reading every journal.
    pub fn owed(&self) -> PathBuf {
        self.path.join("owed-hooks")
    }

    /// Whether the run got as far as its first commit, before which nothing is started.
    pub fn was_started(&self) -> bool {
        [self.journal(), self.summary(), self.request(), self.report()].iter().any(|file| file.exists())
    }

    /// Whether the run was pruned, or came from hyperfine.
    pub fn is_summary_only(&self) -> bool {
        self.summary().exists() && !self.journal().exists()
    }

    pub fn receipt(&self, role: Role) -> PathBuf {
        self.path.join(format!("{}.receipt", crate::words::role(role)))
    }

    /// Of all the keepers that the run has had.
    pub fn receipts(&self, state: &RunState) -> BTreeSet<PathBuf> {
        let of = |held: &HeldResource| match held.resource {
            Resource::Keeper { role, .. } => Some(self.receipt(role)),
            _ => None,
        };
        state.resources.iter().filter_map(of).collect()
    }

    /// All checkouts of a run have paths of one length, since a path's length can change a timing.
    pub fn checkout(&self, side: SideId) -> PathBuf {
        self.path.join(format!("checkout-{:03}", side.0))
    }

    /// The folder of one benchmark's own files.
    pub fn benchmark(&self, plan: &Plan, id: BenchmarkId) -> PathBuf {
        // A lone benchmark has the run's folder, and keeps it when follow-up work adds others.
        let mut in_place = plan.benchmark_ids().take_while(|&other| plan.role_of(other) == SideRole::InPlace);
        if in_place.next() == Some(id) && in_place.next().is_none() {
            return self.path.clone();
        }
        let words = plan.benchmarks[id].name.split(|letter: char| !letter.is_ascii_alphanumeric());
        let mut name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
        name.truncate(NAME_LENGTH);
        self.path.join(format!("{}-{name}", id.0 + 1).trim_end_matches('-'))
    }

    /// The folder itself, and those that [`Self::benchmark`] has named in it.
    pub fn with_benchmark_folders(&self) -> std::io::Result<Vec<PathBuf>> {
        let mut folders = vec![self.path.clone()];
        for entry in std::fs::read_dir(&self.path)? {
            let entry = entry?;
            if entry.file_name().as_encoded_bytes()[0].is_ascii_digit() && entry.file_type()?.is_dir() {
                folders.push(entry.path());
            }
        }
        Ok(folders)
    }

    pub fn worker(&self, plan: &Plan, id: BenchmarkId) -> WorkerFiles {
        WorkerFiles(self.benchmark(plan, id))
    }

    /// What is needed only until the run ends.
    pub fn scratch(&self) -> PathBuf {
        self.path.join("scratch")
    }

    /// The record of one of a benchmark's traced executions.
    pub fn trace(&self, id: BenchmarkId, number: usize) -> PathBuf {
        self.scratch().join(format!("trace-{}-{number}", id.0))
    }

    pub fn build_trace(&self, side: SideId) -> PathBuf {
        self.scratch().join(format!("build-trace-{}", side.0))
    }

    pub fn service_trace(&self, id: BenchmarkId) -> PathBuf {
        self.scratch().join(format!("service-trace-{}", id.0))
    }

    /// By which the keeper of the samples finds the service that is running.
    pub fn service(&self) -> PathBuf {
        self.scratch().join("service")
    }

    pub fn profile(&self, id: BenchmarkId) -> PathBuf {
        self.scratch().join(format!("profile-{}", id.0))
    }

    /// What a keeper saw of the job that it killed in this batch.
    pub fn snapshot(&self, batch: u64) -> PathBuf {
        self.scratch().join(format!("snapshot-{batch}"))
    }

    /// The folder of a checked worker while it is traced.
    pub fn traced_worker(&self, id: BenchmarkId) -> WorkerFiles {
        WorkerFiles(self.scratch().join(format!("worker-{}", id.0)))
    }

    /// What a side's checkout has found: its own suite, and an earlier build.
    pub fn checked_out(&self, side: SideId) -> PathBuf {
        self.scratch().join(format!("checked-out-{}", side.0))
    }

    /// The source's fingerprints, file by file, for as long as the run may need them.
    pub fn manifest(&self) -> PathBuf {
        self.path.join("source.manifest")
    }

    pub fn log(&self, plan: &Plan, task: Task) -> PathBuf {
        match task {
            Task::Checkout(side) | Task::Build(side) if plan.sides[side].checkout.is_none() => {
                self.path.join("build.log")
            }
            Task::Checkout(side) | Task::Build(side) => self.path.join(format!("build-{:03}.log", side.0)),
            // Each keeper adds its number. A failure carries the end of its own output.
            Task::Benchmark(_, Step::Duet) => self.scratch().join("duet"),
            Task::Benchmark(id, _) => self.benchmark(plan, id).join(match task.role() {
                Role::Setup => "setup.log",
                Role::Prepare => "prepare.log",
                Role::Service => "service.log",
                Role::Build | Role::Measure | Role::Duet(_) => "worker.log",
            }),
        }
    }
}

/// The folder of one checked worker.
pub struct WorkerFiles(pub PathBuf);

impl WorkerFiles {
    pub fn request(&self) -> PathBuf {
        self.0.join("request.json")
    }

    pub fn answer(&self) -> PathBuf {
        self.0.join("worker.json")
    }

    pub fn partial(&self) -> PathBuf {
        self.0.join("worker.partial.json")
    }

    pub fn stores(&self) -> PathBuf {
        self.0.join("stores")
    }

    pub fn tmp(&self) -> PathBuf {
        self.0.join("tmp")
    }

    /// Gives the worker empty folders. What an unfinished attempt left is moved aside, never removed.
    pub fn make_fresh(&self, attempt: u64) -> std::io::Result<()> {
        let aside = self.0.join(format!("before-batch-{attempt}"));
        for path in [self.answer(), self.partial(), self.stores(), self.tmp()] {
            if let (Some(name), Ok(_)) = (path.file_name(), path.symlink_metadata()) {
                std::fs::create_dir_all(&aside)?;
                std::fs::rename(&path, aside.join(name))?;
            }
        }
        [self.stores(), self.tmp()].iter().try_for_each(std::fs::create_dir_all)
    }
}
