//! What a report says of the source, the machine and the files that were measured.

use crate::analysis::limits;
use journal::{
    Bytes, Fingerprint, Host, HostActivity, Mount, Nanos, OsText, Reading, Reuse, RunState, SideId, SideRole,
    Source, SourceDigest, Surroundings, Survivor,
};
use serde::Serialize;

use crate::words;

const MAX_HOST_OBSERVATIONS: usize = 120;

/// A figure as itself, or as `{"unavailable": REASON}`.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Known<'a, T> {
    Value(T),
    Unavailable { unavailable: &'a str },
}

impl<'a, T> Known<'a, T> {
    pub fn of<U>(reading: &'a Reading<U>, publish: impl FnOnce(&'a U) -> T) -> Self {
        match reading {
            Reading::Value(value) => Self::Value(publish(value)),
            Reading::Unavailable(reason) => Self::Unavailable { unavailable: reason },
        }
    }

    pub fn value(&self) -> Option<&T> {
        match self {
            Self::Value(value) => Some(value),
            Self::Unavailable { .. } => None,
        }
    }
}

#[derive(Serialize)]
pub struct FileReport<'a> {
    path: &'a OsText,
    length: Bytes,
    sha256: &'a str,
}

impl<'a> From<&'a Fingerprint> for FileReport<'a> {
    fn from(file: &'a Fingerprint) -> Self {
        Self { path: &file.path, length: file.length, sha256: &file.sha256 }
    }
}

#[derive(Serialize)]
pub struct SourceReport<'a> {
    pub commit: &'a str,
    pub dirty: bool,
    untracked: u64,
    repository: &'a OsText,
}

impl<'a> SourceReport<'a> {
    pub fn new(source: &'a Source, dirty: bool) -> Self {
        Self { commit: &source.commit, dirty, untracked: source.untracked, repository: &source.repository }
    }
}

#[derive(Serialize)]
pub struct DigestReport<'a> {
    pub sha256: &'a str,
    files: u64,
    bytes: Bytes,
}

impl<'a> From<&'a SourceDigest> for DigestReport<'a> {
    fn from(digest: &'a SourceDigest) -> Self {
        Self { sha256: &digest.sha256, files: digest.files, bytes: digest.bytes }
    }
}

#[derive(Serialize)]
pub struct SideReport<'a> {
    #[serde(skip)]
    pub role: SideRole,
    pub label: &'a str,
    pub commit: Option<&'a str>,
    pub dirty: bool,
    build: Option<&'a OsText>,
    pub build_ns: Option<Nanos>,
    /// `kept` or `incremental`, if it has anything of an earlier run's build.
    pub build_reuse: Option<&'static str>,
    pub artifact_bytes: Option<Bytes>,
    /// With `--keep-checkouts`.
    pub checkout: Option<&'a OsText>,
    artifacts: Vec<FileReport<'a>>,
}

impl<'a> SideReport<'a> {
    pub fn new(state: &'a RunState, id: SideId) -> Self {
        let planned = &state.plan.sides[id];
        let source = state.origin.source.value();
        let (commit, dirty) = match &planned.checkout {
            Some(checkout) => (Some(checkout.commit.as_str()), checkout.dirty),
            None => (source.map(|source| source.commit.as_str()), state.is_dirty()),
        };
        Self {
            role: planned.role,
            label: &planned.label,
            commit,
            dirty,
            build: planned.build.as_ref().map(|build| &build.command.text),
            build_ns: state.sides[id].build_time,
            build_reuse: state.sides[id]
                .reuse
                .map(|reuse| if reuse == Reuse::Incremental { "incremental" } else { "kept" }),
            artifact_bytes: limits::artifact_size(state, id),
            checkout: planned
                .checkout
                .as_ref()
                .filter(|_| state.plan.settings.keeps_checkouts)
                .map(|checkout| &checkout.path),
            artifacts: state.sides[id].artifacts.iter().flatten().map(Into::into).collect(),
        }
    }
}

#[derive(Serialize)]
pub struct HostReport<'a> {
    pub name: &'a str,
    machine: Option<&'a str>,
    pub kernel: &'a str,
    pub architecture: &'a str,
    pub cpu_model: Option<&'a str>,
    pub cpus: usize,
    pub memory: Option<Bytes>,
}

impl<'a> From<&'a Host> for HostReport<'a> {
    fn from(host: &'a Host) -> Self {
        Self {
            name: &host.name,
            machine: host.machine.as_deref(),
            kernel: &host.kernel,
            architecture: &host.architecture,
            cpu_model: host.cpu_model.as_deref(),
            cpus: host.cpus,
            memory: host.memory,
        }
    }
}

#[derive(Serialize)]
pub struct SurroundingsReport<'a> {
    virtual_machine: bool,
    pub container: Option<&'a str>,
    cpu_quota: Option<f64>,
    pub mount: Option<MountReport<'a>>,
}

impl<'a> From<&'a Surroundings> for SurroundingsReport<'a> {
    fn from(around: &'a Surroundings) -> Self {
        Self {
            virtual_machine: around.virtual_machine,
            container: around.container.as_deref(),
            cpu_quota: around.cpu_quota,
            mount: around.mount.as_ref().map(Into::into),
        }
    }
}

#[derive(Serialize)]
pub struct MountReport<'a> {
    point: &'a OsText,
    pub filesystem: &'a str,
    options: &'a [String],
    device: Option<&'a str>,
    model: Option<&'a str>,
    pub rotational: Option<bool>,
    logical_block_size: Option<u64>,
    write_cache: Option<&'a str>,
    scheduler: Option<&'a str>,
}

impl<'a> From<&'a Mount> for MountReport<'a> {
    fn from(mount: &'a Mount) -> Self {
        Self {
            point: &mount.point,
            filesystem: &mount.filesystem,
            options: &mount.options,
            device: mount.device.as_deref(),
            model: mount.model.as_deref(),
            rotational: mount.rotational,
            logical_block_size: mount.logical_block_size,
            write_cache: mount.write_cache.as_deref(),
            scheduler: mount.scheduler.as_deref(),
        }
    }
}

#[derive(Serialize)]
pub struct ActivityReport<'a> {
    at: jiff::Timestamp,
    load: Known<'a, f64>,
    cpu_pressure_ns: Known<'a, Nanos>,
    memory_pressure_ns: Known<'a, Nanos>,
    io_pressure_ns: Known<'a, Nanos>,
    steal_ns: Known<'a, Nanos>,
    swapped_pages: Known<'a, u64>,
    throttled_ns: Known<'a, Nanos>,
}

impl<'a> ActivityReport<'a> {
    /// Thinned from the end, so that the last observation is always among them.
    pub fn thinned(all: &'a [HostActivity]) -> Vec<Self> {
        let kept = all.iter().rev().step_by(all.len().div_ceil(MAX_HOST_OBSERVATIONS).max(1)).rev();
        let row = |activity: &'a HostActivity| Self {
            at: words::timestamp(activity.at),
            load: Known::of(&activity.load, Clone::clone),
            cpu_pressure_ns: Known::of(&activity.cpu_pressure, Clone::clone),
            memory_pressure_ns: Known::of(&activity.memory_pressure, Clone::clone),
            io_pressure_ns: Known::of(&activity.io_pressure, Clone::clone),
            steal_ns: Known::of(&activity.steal, Clone::clone),
            swapped_pages: Known::of(&activity.swapped_pages, Clone::clone),
            throttled_ns: Known::of(&activity.throttled, Clone::clone),
        };
        kept.map(row).collect()
    }
}

#[derive(Serialize)]
pub struct SurvivorReport<'a> {
    process: ProcessReport,
    name: &'a str,
}

#[derive(Serialize)]
struct ProcessReport {
    pid: i32,
    start_time: u64,
}

impl<'a> From<&'a Survivor> for SurvivorReport<'a> {
    fn from(Survivor { identity, name }: &'a Survivor) -> Self {
        Self { process: ProcessReport { pid: identity.pid, start_time: identity.start_time }, name }
    }
}

impl SurvivorReport<'_> {
    pub fn sentence(&self) -> String {
        format!("{} (pid {}) could not be killed", self.name, self.process.pid)
    }
}
