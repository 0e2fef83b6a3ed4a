//! A PID namespace for one run. When its first process ends, the kernel kills all the others.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;

use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, setns, unshare};
use nix::unistd::{getegid, geteuid};

/// Makes our next child the first process of a new PID namespace. Without the privilege for that,
/// it first enters a user namespace in which we keep our own ids.
pub fn create() -> io::Result<()> {
    if unshare(CloneFlags::CLONE_NEWPID).is_ok() {
        return Ok(());
    }
    let user = geteuid();
    let group = getegid();
    unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWPID)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
}

/// Gives the namespace's first process a `/proc` that shows its own pids. The host's mounts stay
/// visible, and none of ours reaches the host.
pub fn mount_proc() -> io::Result<()> {
    const NONE: Option<&str> = None;
    unshare(CloneFlags::CLONE_NEWNS)?;
    mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_SLAVE, NONE)?;
    let flags = MsFlags::MS_NOSUID | MsFlags::MS_NODEV | MsFlags::MS_NOEXEC;
    Ok(mount(Some("proc"), "/proc", Some("proc"), flags, NONE)?)
}

/// The mounts of a run's namespace, for a child to enter.
pub struct Mounts(File);

/// Makes our next child a member of the PID namespace whose first process is `pid`.
pub fn join(pid: i32) -> io::Result<Mounts> {
    let open = |kind| File::open(format!("/proc/{pid}/ns/{kind}"));
    let user = open("user")?;
    let pids = open("pid")?;
    let mounts = open("mnt")?;
    if user.metadata()?.ino() != fs::metadata("/proc/self/ns/user")?.ino() {
        setns(user, CloneFlags::CLONE_NEWUSER)?;
    }
    setns(pids, CloneFlags::CLONE_NEWPID)?;
    Ok(Mounts(mounts))
}

impl Mounts {
    pub fn enter(self) -> io::Result<()> {
        Ok(setns(self.0, CloneFlags::CLONE_NEWNS)?)
    }
}
