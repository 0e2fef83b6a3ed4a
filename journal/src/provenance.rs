//! Where a run took place, and on what.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{Bytes, Identity, OsText, Reading, Timestamp};

/// Facts that were true when the run was created.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub run_id: String,
    pub version: String,
    /// Its place among the runs of its store: the time, unless that is not later than the run before.
    #[serde(default)]
    pub order: Option<Timestamp>,
    /// Where the run's folder was made. Anywhere else it is a copy, whose commands never run.
    pub location: OsText,
    /// runproof's own arguments.
    pub invocation: Vec<OsText>,
    pub store: OsText,
    /// The folder that it was called from, or the suite's.
    pub folder: OsText,
    /// The nearest folder at or above `folder` with a suite or a git repository.
    pub project: Option<OsText>,
    pub source: Reading<Source>,
    /// Not for `bench`.
    #[serde(default)]
    pub lineage: Option<Lineage>,
    /// The files of the source, for a suite that is run in place.
    pub source_digest: Option<SourceDigest>,
    pub host: Host,
    pub surroundings: Surroundings,
    /// The names of the inherited variables that were kept from the build and the workers.
    pub scrubbed: Vec<String>,
    pub user: u32,
    /// A random mark in the environment of every process of the run, and the salt of `variables`.
    pub token: String,
    /// The inherited variables that the commands name.
    pub variables: Vec<Variable>,
}

impl Origin {
    /// The folders that are no part of the source, even if they lie within it.
    pub fn own_folders(&self) -> [&Path; 2] {
        [self.store.as_path(), self.location.as_path()]
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    pub repository: OsText,
    pub commit: String,
    /// Tracked files that differ from the commit, each with a digest of what it holds now. Where a
    /// private checkout takes untracked files too, they are listed as well.
    pub changes: Vec<(OsText, String)>,
    pub untracked: u64,
}

impl Source {
    pub fn is_dirty(&self) -> bool {
        !self.changes.is_empty()
    }
}

/// What a project is known by, wherever it lies. `summary.json` has it too.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lineage {
    /// The first commit, which a shallow clone lacks.
    pub root: Option<String>,
    /// A digest of the host and path of the remote `origin`.
    pub remote: Option<String>,
    pub branch: Option<String>,
    /// The project's folder within the repository.
    pub subfolder: String,
    /// The suite's file within that folder.
    pub suite: Option<String>,
}

impl Lineage {
    pub fn is_same_repository(&self, other: &Self) -> bool {
        (self.root.is_some() && self.root == other.root)
            || (self.remote.is_some() && self.remote == other.remote)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceDigest {
    /// Over each file's path and content.
    pub sha256: String,
    pub files: u64,
    pub bytes: Bytes,
}

/// What the run found around it. `None` is unknown, or absent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Surroundings {
    pub virtual_machine: bool,
    /// What gave the container away.
    pub container: Option<String>,
    /// In CPUs.
    pub cpu_quota: Option<f64>,
    /// The filesystem of the run's folder.
    pub mount: Option<Mount>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mount {
    pub point: OsText,
    pub filesystem: String,
    /// Those that bear on speed or durability. Others may hold credentials.
    pub options: Vec<String>,
    pub device: Option<String>,
    pub model: Option<String>,
    pub rotational: Option<bool>,
    pub logical_block_size: Option<u64>,
    pub write_cache: Option<String>,
    pub scheduler: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Host {
    pub name: String,
    /// A digest of the machine id, which tells apart hosts of the same name.
    pub machine: Option<String>,
    pub kernel: String,
    pub architecture: String,
    pub cpu_model: Option<String>,
    /// The CPUs that the run may use.
    pub cpus: usize,
    pub memory: Option<Bytes>,
}

impl Host {
    pub fn is_same_machine(&self, other: &Self) -> bool {
        self.name == other.name && self.machine == other.machine
    }

    /// What must be the same for timings to be alike, each by its name.
    pub fn facts(&self) -> [(&'static str, String); 4] {
        // The kernel's count of memory varies a little from boot to boot.
        let memory = self.memory.map(|memory| format!("{:.0} GiB", memory.0 as f64 / f64::from(1 << 30)));
        let known = |fact: Option<String>| fact.unwrap_or_else(|| "unknown".into());
        [
            ("kernel", self.kernel.clone()),
            ("CPU", known(self.cpu_model.clone())),
            ("CPU count", self.cpus.to_string()),
            ("memory", known(memory)),
        ]
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Supervision {
    pub supervisor: Identity,
    pub pids: PidSpace,
}

/// The place in which recorded pids mean something.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PidSpace {
    pub boot_id: String,
    /// The inode of the PID namespace. Containers share a boot id, but not this.
    pub namespace: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    /// A salted digest of the value; `None` if it was unset.
    pub digest: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub path: OsText,
    pub length: Bytes,
    pub sha256: String,
}

/// The files behind one benchmark.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Binding {
    pub executable: Reading<Fingerprint>,
    /// The file on stdin.
    pub input: Option<Fingerprint>,
    /// The script that the executable is given, if that is a known interpreter.
    pub script: Option<Fingerprint>,
    /// Whether the executable is a script from the search path, which may only start the real program.
    #[serde(default)]
    pub may_be_shim: bool,
}

impl Binding {
    pub fn rebase(&mut self, from: &Path, to: &Path) {
        let executable = if let Reading::Value(file) = &mut self.executable { Some(file) } else { None };
        executable
            .into_iter()
            .chain(&mut self.input)
            .chain(&mut self.script)
            .for_each(|file| file.path.rebase(from, to));
    }

    pub fn files(&self) -> impl Iterator<Item = &Fingerprint> {
        self.executable.value().into_iter().chain(&self.input).chain(&self.script)
    }
}

/// A caveat in the words of the release that recorded it. The key and value are for machines, and the message
/// is for people.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    pub id: String,
    pub severity: Severity,
    pub message: String,
    pub machine_key: String,
    pub machine_value: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Info,
    Warn,
}
