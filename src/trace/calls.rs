//! The system calls that are watched, and what each means.

/// Where a call has a path: the positions of its folder's descriptor, if it takes one, and of the path itself.
#[derive(Clone, Copy)]
pub struct PathArgument {
    pub folder: Option<usize>,
    pub path: usize,
}

const fn plain(path: usize) -> PathArgument {
    PathArgument { folder: None, path }
}

const fn at(folder: usize) -> PathArgument {
    PathArgument { folder: Some(folder), path: folder + 1 }
}

#[derive(Clone, Copy)]
pub enum Call {
    /// The flags follow the path.
    Open(PathArgument),
    /// A pointer to the flags follows the path.
    OpenHow(PathArgument),
    Probe(PathArgument),
    /// A probe that does not follow a last link.
    ProbeLink(PathArgument),
    Execute(PathArgument),
    /// Makes a name, and fails if it is taken.
    Make(PathArgument),
    /// Removes a name, or what is under it.
    Replace(PathArgument),
    /// Gives a file another name, and with `true` takes away its old one.
    Rename(PathArgument, PathArgument, bool),
    List,
    /// Watched only with `PROT_EXEC`.
    Map,
    Socket,
    Connect,
    Escape(&'static str),
    /// Two executions that do this at the same time may get in each other's way.
    Exclusive(&'static str),
    /// The command follows the descriptor.
    Control,
    Trace,
}

pub const SOCKET: &str = "uses a socket";
pub const LOCK: &str = "takes a lock";
const IPC: &str = "uses System V or POSIX IPC";
const ROOT: &str = "changes its view of the filesystem";

const EVERYWHERE: &[(libc::c_long, Call)] = &[
    (libc::SYS_openat, Call::Open(at(0))),
    (libc::SYS_openat2, Call::OpenHow(at(0))),
    (libc::SYS_newfstatat, Call::Probe(at(0))),
    (libc::SYS_statx, Call::Probe(at(0))),
    (libc::SYS_faccessat, Call::Probe(at(0))),
    (libc::SYS_faccessat2, Call::Probe(at(0))),
    (libc::SYS_chdir, Call::Probe(plain(0))),
    (libc::SYS_getxattr, Call::Probe(plain(0))),
    (libc::SYS_readlinkat, Call::ProbeLink(at(0))),
    (libc::SYS_execve, Call::Execute(plain(0))),
    (libc::SYS_execveat, Call::Execute(at(0))),
    (libc::SYS_getdents64, Call::List),
    (libc::SYS_mmap, Call::Map),
    (libc::SYS_mkdirat, Call::Make(at(0))),
    (libc::SYS_mknodat, Call::Make(at(0))),
    (libc::SYS_unlinkat, Call::Replace(at(0))),
    (libc::SYS_symlinkat, Call::Make(at(1))),
    (libc::SYS_linkat, Call::Rename(at(0), at(2), false)),
    (libc::SYS_renameat, Call::Rename(at(0), at(2), true)),
    (libc::SYS_renameat2, Call::Rename(at(0), at(2), true)),
    (libc::SYS_socket, Call::Socket),
    (libc::SYS_connect, Call::Connect),
    (libc::SYS_listen, Call::Escape(SOCKET)),
    (libc::SYS_flock, Call::Exclusive(LOCK)),
    (libc::SYS_fcntl, Call::Control),
    (libc::SYS_ptrace, Call::Trace),
    (libc::SYS_bind, Call::Exclusive(SOCKET)),
    (libc::SYS_sync, Call::Exclusive("writes out all caches")),
    (libc::SYS_syncfs, Call::Exclusive("writes out all caches")),
    (libc::SYS_sched_setaffinity, Call::Exclusive("chooses its own CPUs")),
    (libc::SYS_setpriority, Call::Exclusive("sets its own priority")),
    (libc::SYS_sched_setscheduler, Call::Exclusive("sets its own priority")),
    (libc::SYS_shmget, Call::Escape(IPC)),
    (libc::SYS_msgget, Call::Escape(IPC)),
    (libc::SYS_semget, Call::Escape(IPC)),
    (libc::SYS_mq_open, Call::Escape(IPC)),
    (libc::SYS_mount, Call::Escape(ROOT)),
    (libc::SYS_move_mount, Call::Escape(ROOT)),
    (libc::SYS_chroot, Call::Escape(ROOT)),
    (libc::SYS_pivot_root, Call::Escape(ROOT)),
    (libc::SYS_setns, Call::Escape(ROOT)),
    (libc::SYS_open_by_handle_at, Call::Escape("opens a file by its handle")),
];

/// Newer architectures have only the forms that take a folder.
#[cfg(target_arch = "x86_64")]
const LEGACY: &[(libc::c_long, Call)] = &[
    (libc::SYS_open, Call::Open(plain(0))),
    (libc::SYS_creat, Call::Replace(plain(0))),
    (libc::SYS_stat, Call::Probe(plain(0))),
    (libc::SYS_access, Call::Probe(plain(0))),
    (libc::SYS_lstat, Call::ProbeLink(plain(0))),
    (libc::SYS_readlink, Call::ProbeLink(plain(0))),
    (libc::SYS_getdents, Call::List),
    (libc::SYS_mkdir, Call::Make(plain(0))),
    (libc::SYS_mknod, Call::Make(plain(0))),
    (libc::SYS_rmdir, Call::Replace(plain(0))),
    (libc::SYS_unlink, Call::Replace(plain(0))),
    (libc::SYS_symlink, Call::Make(plain(1))),
    (libc::SYS_link, Call::Rename(plain(0), plain(1), false)),
    (libc::SYS_rename, Call::Rename(plain(0), plain(1), true)),
];
#[cfg(not(target_arch = "x86_64"))]
const LEGACY: &[(libc::c_long, Call)] = &[];

/// The kernel's `AUDIT_ARCH_` value for the calls above: the ELF machine, 64-bit and little-endian.
pub const ARCHITECTURE: u32 = 0xc000_0000 | if cfg!(target_arch = "x86_64") { 62 } else { 183 };

pub fn watched() -> impl Iterator<Item = (u32, Call)> {
    EVERYWHERE.iter().chain(LEGACY).map(|&(number, call)| (number as u32, call))
}
