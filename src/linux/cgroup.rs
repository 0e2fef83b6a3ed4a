//! A cgroup v2 for one run, beneath our own. No existing cgroup is ever changed.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use journal::Identity;
use nix::sys::signal::Signal;
use nix::unistd::{AccessFlags, Pid, access};
use procfs::process::Process;

use super::process::{self, Handle};

/// The folder of our own cgroup in the v2 hierarchy, or else in the v1 hierarchy of `controller`.
pub fn own_folder(controller: Option<&str>) -> Option<PathBuf> {
    let myself = Process::myself().ok()?;
    let own = myself.cgroups().ok()?.into_iter().find(|group| match controller {
        Some(name) => group.controllers.iter().any(|listed| listed == name),
        None => group.hierarchy == 0,
    })?;
    myself.mountinfo().ok()?.into_iter().find_map(|mount| {
        let fits = match controller {
            Some(name) => mount.fs_type == "cgroup" && mount.super_options.contains_key(name),
            None => mount.fs_type == "cgroup2",
        };
        let below = Path::new(&own.pathname).strip_prefix(&mount.root).ok()?;
        fits.then(|| mount.mount_point.join(below))
    })
}

static OWN: LazyLock<Option<PathBuf>> = LazyLock::new(|| own_folder(None));

#[derive(Debug, thiserror::Error)]
pub enum CgroupError {
    #[error("cgroup v2 is not mounted")]
    NotMounted,
    #[error("{} is not writable", .0.display())]
    NotWritable(&'static Path),
    #[error("{} is a threaded cgroup", .0.display())]
    Threaded(&'static Path),
}

/// Our own cgroup v2, if a run's cgroup can be made beneath it.
pub fn writable_parent() -> Result<&'static Path, CgroupError> {
    let own = OWN.as_deref().ok_or(CgroupError::NotMounted)?;
    // Starting a process in a child cgroup needs the right to move it out of this one.
    for path in [own, &own.join("cgroup.procs")] {
        access(path, AccessFlags::W_OK).map_err(|_| CgroupError::NotWritable(own))?;
    }
    match fs::read_to_string(own.join("cgroup.type")) {
        Ok(kind) if kind.trim() != "domain" => Err(CgroupError::Threaded(own)),
        _ => Ok(own),
    }
}

pub fn name(run_id: &str) -> String {
    format!("runproof-{run_id}")
}

fn subgroups(path: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(path).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path())
}

/// The processes in the cgroup and in any that a workload made beneath it.
pub fn members(path: &Path) -> Vec<Pid> {
    let listed = fs::read_to_string(path.join("cgroup.procs")).unwrap_or_default();
    let own = listed.lines().filter_map(|pid| pid.parse().ok().map(Pid::from_raw));
    own.chain(subgroups(path).flat_map(|group| members(&group))).collect()
}

pub fn kill(path: &Path) {
    if fs::OpenOptions::new()
        .write(true)
        .open(path.join("cgroup.kill"))
        .and_then(|mut file| io::Write::write(&mut file, b"1"))
        .is_ok()
    {
        return;
    }
    // Before Linux 5.14 there is no such file. A process that is still listed once we hold it is ours.
    let identities: Vec<Identity> = members(path).into_iter().filter_map(process::identify).collect();
    let held: Vec<Handle> = identities.into_iter().filter_map(|one| Handle::open(one).ok()?).collect();
    let listed = members(path);
    held.iter()
        .filter(|handle| listed.contains(&handle.pid))
        .for_each(|handle| handle.signal(Signal::SIGKILL));
}

/// Removes the cgroup, which the kernel allows only when it is empty. A missing one was empty too.
pub fn remove(path: &Path) -> io::Result<()> {
    subgroups(path).try_for_each(|group| remove(&group))?;
    match fs::remove_dir(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        _ => Ok(()),
    }
}

/// Whether this cgroup v2, or one above it, limits CPU time or memory. A process in a new cgroup beneath it is
/// still bound by that, but a runtime that reads only its own cgroup (Go, older JVMs) sizes itself as if it were not.
pub fn is_limited(path: &Path) -> bool {
    let hierarchy = path.ancestors().take_while(|folder| folder.join("cgroup.procs").exists());
    let mut limits =
        hierarchy.flat_map(|folder| ["cpu.max", "memory.max", "memory.high"].map(|name| folder.join(name)));
    limits.any(|file| fs::read_to_string(file).is_ok_and(|limit| !limit.starts_with("max")))
}
