//! Finding processes, and signalling them without ever hitting a stranger.

use std::env;
use std::fmt;
use std::fs;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use journal::{Identity, OsText, Place, Survivor};
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::signal::Signal;
use nix::unistd::{AccessFlags, Pid, access};
use procfs::process::Stat;
use procfs::{Current, CurrentSI, FromRead, KernelStats, LoadAverage};
use rustix::process::{PidfdFlags, pidfd_open, pidfd_send_signal};
use serde::{Deserialize, Serialize};

use super::clock::Moment;

pub fn stat(pid: Pid) -> Option<Stat> {
    Stat::from_file(format!("/proc/{pid}/stat")).ok()
}

/// Our own identity, as the mounted `/proc` numbers us.
pub fn own_identity() -> io::Result<Identity> {
    let stat = Stat::from_file("/proc/self/stat").map_err(io::Error::other)?;
    Ok(Identity { pid: stat.pid, start_time: stat.starttime })
}

pub fn identify(pid: Pid) -> Option<Identity> {
    stat(pid).map(|stat| Identity { pid: stat.pid, start_time: stat.starttime })
}

/// Names a process by its command alone, since its arguments may hold secrets.
pub fn survivor(pid: Pid) -> Survivor {
    let (start_time, name) = stat(pid).map_or_else(|| (0, "?".into()), |stat| (stat.starttime, stat.comm));
    Survivor { identity: Identity { pid: pid.as_raw(), start_time }, name }
}

pub fn numbered_entries(folder: impl AsRef<Path>) -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok().map(Pid::from_raw))
}

/// The children of a process with `threads` threads, oldest first.
pub fn children(parent: Pid, threads: i64) -> Vec<Pid> {
    let of_thread = |thread: Pid| -> io::Result<Vec<Pid>> {
        let listed = fs::read_to_string(format!("/proc/{parent}/task/{thread}/children"))?;
        Ok(listed.split_whitespace().filter_map(|pid| pid.parse().ok().map(Pid::from_raw)).collect())
    };
    match of_thread(parent) {
        Ok(children) if threads == 1 => children,
        Ok(_) => numbered_entries(format!("/proc/{parent}/task")).flat_map(of_thread).flatten().collect(),
        Err(_) if Path::new("/proc/thread-self/children").exists() => Vec::new(),
        // The kernel was built without that file. A scan is slow, and loses races that it wins.
        Err(_) => {
            let is_child = |&pid: &Pid| stat(pid).is_some_and(|stat| stat.ppid == parent.as_raw());
            numbered_entries("/proc").filter(is_child).collect()
        }
    }
}

/// Whether the process was started with the variable. One whose main thread has exited shows its
/// environment only through the others.
fn is_marked(pid: Pid, variable: &str) -> bool {
    let threads = numbered_entries(format!("/proc/{pid}/task"));
    let mut environments =
        threads.filter_map(|thread| fs::read(format!("/proc/{pid}/task/{thread}/environ")).ok());
    let environment = environments.find(|bytes| !bytes.is_empty()).unwrap_or_default();
    environment
        .split(|&byte| byte == 0)
        .any(|pair| pair.strip_prefix(variable.as_bytes()).is_some_and(|rest| rest.starts_with(b"=")))
}

/// Whether we, or any of our ancestors, were started with the variable.
pub fn descends_from_marked(variable: &str) -> bool {
    let parent = |&child: &Pid| stat(child).map(|stat| Pid::from_raw(stat.ppid));
    std::iter::successors(Some(Pid::this()), parent).any(|pid| is_marked(pid, variable))
}

/// The pids that the kernel handed out between two moments. It hands them out in rising order, and starts
/// again at the bottom, so all of a job's processes lie within the range that its life spans.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct PidRange {
    pub first: i32,
    pub last: i32,
}

impl PidRange {
    /// The number of processes that the machine has started since it booted.
    pub fn forks() -> Option<u64> {
        KernelStats::current().ok().map(|stats| stats.processes)
    }

    /// From `first` to the newest pid. It holds every pid if the numbers may have gone all the way round since
    /// there were `forks_before`.
    pub fn since(first: i32, forks_before: Option<u64>) -> Self {
        let newest = || {
            let forks = Self::forks()?.checked_sub(forks_before?)?;
            let pid_max = u64::try_from(procfs::sys::kernel::pid_max().ok()?).ok()?;
            (forks < pid_max / 2).then_some(LoadAverage::current().ok()?.latest_pid.cast_signed())
        };
        newest().map_or(Self { first: 1, last: i32::MAX }, |last| Self { first, last })
    }

    pub fn contains(self, pid: i32) -> bool {
        if self.first <= self.last {
            (self.first..=self.last).contains(&pid)
        } else {
            pid >= self.first || (1..=self.last).contains(&pid)
        }
    }
}

impl fmt::Display for PidRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} to {}", self.first, self.last)
    }
}

/// A hold on one process, which a later process with the same pid cannot take over.
pub struct Handle {
    pidfd: OwnedFd,
    pub pid: Pid,
}

impl Handle {
    /// Holds the process if `is_wanted` says so once it is held, and it has not ended.
    fn open_if(pid: Pid, is_wanted: impl FnOnce() -> bool) -> io::Result<Option<Self>> {
        let Some(raw) = rustix::process::Pid::from_raw(pid.as_raw()) else { return Ok(None) };
        match pidfd_open(raw, PidfdFlags::empty()) {
            // While the held process lives, nothing else can have had its pid when we looked.
            Ok(pidfd) => {
                Ok(Some(Self { pidfd, pid }).filter(|held| is_wanted() && !held.wait(Moment::now())))
            }
            // The last two mean that the number now belongs to a thread.
            Err(rustix::io::Errno::SRCH | rustix::io::Errno::INVAL | rustix::io::Errno::NOENT) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// `None` if that very process has ended.
    pub fn open(identity: Identity) -> io::Result<Option<Self>> {
        let pid = Pid::from_raw(identity.pid);
        Self::open_if(pid, || identify(pid) == Some(identity))
    }

    /// Holds every living process whose environment has `variable`, and their descendants. With
    /// too many to hold at once, the caller finds the rest when it looks again; it is an error if none can
    /// be held.
    pub fn open_marked(variable: &str) -> io::Result<Vec<Self>> {
        let mut held = Vec::new();
        for pid in numbered_entries("/proc").filter(|&pid| pid != Pid::this() && is_marked(pid, variable)) {
            match Self::open_if(pid, || is_marked(pid, variable)) {
                Err(error) if held.is_empty() => return Err(error),
                opened => held.extend(opened.ok().flatten()),
            }
        }
        let mut next = 0;
        while let Some(parent) = held.get(next) {
            let is_child = |child| {
                stat(child).is_some_and(|stat| stat.ppid == parent.pid.as_raw())
                    && !parent.wait(Moment::now())
            };
            let mut found = Vec::new();
            for child in children(parent.pid, i64::MAX) {
                if child != Pid::this() && held.iter().all(|known| known.pid != child) {
                    found.extend(Self::open_if(child, || is_child(child)).ok().flatten());
                }
            }
            held.extend(found);
            next += 1;
        }
        Ok(held)
    }

    pub fn signal(&self, signal: Signal) {
        let Some(signal) = rustix::process::Signal::from_named_raw(signal as i32) else { return };
        // It may have ended, or be beyond our rights; waiting for it tells which.
        let _ = pidfd_send_signal(&self.pidfd, signal);
    }

    /// Waits until the process has ended or `until` has passed, and says whether it has ended.
    pub fn wait(&self, until: Moment) -> bool {
        loop {
            let mut watched = [PollFd::new(self.pidfd.as_fd(), PollFlags::POLLIN)];
            match ppoll(&mut watched, Some(until.remaining().into()), None) {
                Err(nix::errno::Errno::EINTR) => {}
                result => return result.is_ok_and(|ready| ready > 0),
            }
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ProgramNotFound {
    #[error("command not found: {0}")]
    Nowhere(OsText),
    #[error("command not found: {0}; for the file in this folder, write ./{0}")]
    NotOnPath(OsText),
}

/// The file that `program` names when it is run in `place`.
pub fn find_program(program: &OsText, place: &Place) -> Result<PathBuf, ProgramNotFound> {
    let folder = place.folder.as_path();
    if program.0.contains(&b'/') {
        let path: PathBuf = folder.join(program.as_path()).components().collect();
        return if path.exists() { Ok(path) } else { Err(ProgramNotFound::Nowhere(program.clone())) };
    }
    let declared =
        place.env.iter().find(|(name, _)| name.0 == b"PATH").map(|(_, value)| value.as_os_str().to_owned());
    let search =
        declared.or_else(|| env::var_os("PATH")).unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    let mut candidates = env::split_paths(&search).map(|entry| folder.join(entry).join(program.as_path()));
    candidates.find(|path| path.is_file() && access(path, AccessFlags::X_OK).is_ok()).ok_or_else(|| {
        if folder.join(program.as_path()).is_file() {
            ProgramNotFound::NotOnPath(program.clone())
        } else {
            ProgramNotFound::Nowhere(program.clone())
        }
    })
}

/// Programs whose first argument is what really runs, by their names without a version.
const INTERPRETERS: [&str; 14] = [
    "sh", "bash", "dash", "zsh", "python", "pypy", "node", "bun", "ruby", "perl", "lua", "php", "Rscript",
    "java",
];

/// The script that a command line hands to a known interpreter.
pub fn script_of(words: &[OsText]) -> Option<&OsText> {
    let name = words.first()?.as_path().file_name()?.to_str()?;
    if !INTERPRETERS.contains(&name.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.')) {
        return None;
    }
    words[1..].iter().find(|word| !word.0.starts_with(b"-"))
}

/// The process that a thread belongs to.
pub fn group_of(thread: Pid) -> Option<Pid> {
    let status = fs::read(format!("/proc/{thread}/status")).ok()?;
    String::from_utf8_lossy(&status)
        .lines()
        .find_map(|line| line.strip_prefix("Tgid:")?.trim().parse().ok())
        .map(Pid::from_raw)
}

/// All that are beneath a process and have not exited.
pub fn living_descendants(top: Pid) -> Vec<Pid> {
    let mut found = Vec::new();
    let mut pending = children(top, 1);
    while let Some(pid) = pending.pop() {
        let Some(stat) = stat(pid).filter(|stat| stat.state != 'Z' || stat.num_threads > 1) else { continue };
        found.push(pid);
        pending.extend(children(pid, stat.num_threads));
    }
    found
}
