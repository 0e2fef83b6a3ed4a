//! All of runproof's `unsafe` code: the calls that nix and rustix lack or cannot make safe.

mod launch;
pub mod ptrace;
mod single_threaded;

use std::io;
use std::mem::MaybeUninit;
use std::ptr;

use journal::{Bytes, Nanos, ProcessExit, Usage};
use nix::errno::Errno;
use nix::sys::signal::{SigSet, Signal};
use nix::unistd::Pid;

pub use launch::{Launch, Launcher};
pub use single_threaded::SingleThreaded;

pub enum ChildStatus {
    /// This child has ended, and waits to be reaped.
    Ended(Pid),
    Running,
    /// `ECHILD`: for a subreaper, the proof that no descendant is left.
    None,
}

/// Looks for a child that has ended, without reaping it or waiting.
pub fn peek() -> ChildStatus {
    let mut info = MaybeUninit::<libc::siginfo_t>::zeroed();
    let options = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT | libc::__WALL;
    // SAFETY: `info` is valid when zeroed, and `si_pid` stays zero unless a child has ended.
    let pid = unsafe {
        if libc::waitid(libc::P_ALL, 0, info.as_mut_ptr(), options) != 0 {
            return if Errno::last() == Errno::ECHILD { ChildStatus::None } else { ChildStatus::Running };
        }
        info.assume_init().si_pid()
    };
    if pid == 0 { ChildStatus::Running } else { ChildStatus::Ended(Pid::from_raw(pid)) }
}

/// Waits for a child and reaps it. nix's `waitpid` gives no usage, and loses real-time signals.
pub fn reap(child: Pid) -> io::Result<(ProcessExit, Usage)> {
    let mut status = 0;
    let mut usage = MaybeUninit::<libc::rusage>::zeroed();
    // SAFETY: both pointers are valid for writing, and a zeroed `rusage` is a valid one.
    let usage = unsafe {
        Errno::result(libc::wait4(child.as_raw(), &raw mut status, libc::__WALL, usage.as_mut_ptr()))?;
        usage.assume_init()
    };
    let exit = if libc::WIFSIGNALED(status) {
        ProcessExit::Signal(libc::WTERMSIG(status))
    } else {
        ProcessExit::Code(libc::WEXITSTATUS(status))
    };
    let nanos = |time: libc::timeval| Nanos(time.tv_sec as u64 * 1_000_000_000 + time.tv_usec as u64 * 1000);
    let usage = Usage {
        user: nanos(usage.ru_utime),
        system: nanos(usage.ru_stime),
        largest_process: Bytes(usage.ru_maxrss as u64 * 1024),
        minor_faults: usage.ru_minflt as u64,
        major_faults: usage.ru_majflt as u64,
        voluntary_switches: usage.ru_nvcsw as u64,
        involuntary_switches: usage.ru_nivcsw as u64,
    };
    Ok((exit, usage))
}

pub fn ignore(signal: Signal) {
    // SAFETY: `SIG_IGN` installs no handler.
    unsafe { libc::signal(signal as i32, libc::SIG_IGN) };
}

pub fn restore_default(signal: Signal) {
    // SAFETY: `SIG_DFL` installs no handler.
    unsafe { libc::signal(signal as i32, libc::SIG_DFL) };
}

/// Whether we were started with the signal ignored, as `nohup` does.
pub fn is_ignored(signal: Signal) -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with no new action this only reads the current one, into a valid zeroed value.
    unsafe {
        libc::sigaction(signal as i32, ptr::null(), action.as_mut_ptr());
        action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}

/// Describes a lock on one byte of a file.
pub fn byte_lock(kind: i32, byte: i64) -> libc::flock {
    // SAFETY: all zeros is a valid `flock`, whose padding differs between architectures.
    let mut lock: libc::flock = unsafe { std::mem::zeroed() };
    lock.l_type = kind as i16;
    lock.l_whence = libc::SEEK_SET as i16;
    lock.l_start = byte;
    lock.l_len = 1;
    lock
}

/// Spawns a command that does not inherit our blocked signals.
pub fn spawn_unblocked(command: &mut std::process::Command) -> io::Result<std::process::Child> {
    use std::os::unix::process::CommandExt;
    // SAFETY: setting the signal mask is async-signal-safe.
    unsafe { command.pre_exec(|| Ok(SigSet::empty().thread_set_mask()?)) }.spawn()
}

/// Opens a hardware counter that counts in our descendants from their `execve` on, in user space.
/// Reading it gives the count, the time that it was on, and the time that the kernel had it scheduled.
pub fn count_in_children(event: u64) -> io::Result<std::fs::File> {
    const WITH_TIMES: u64 = 0b11;
    // Disabled, inherit, exclude_kernel, exclude_hv and enable_on_exec.
    const FLAGS: u64 = 1 | 1 << 1 | 1 << 5 | 1 << 6 | 1 << 12;
    const CLOSE_ON_EXEC: u64 = 8;
    // The first 64 bytes of `struct perf_event_attr`; a type of 0 is hardware.
    let attributes: [u64; 8] = [64 << 32, event, 0, 0, WITH_TIMES, FLAGS, 0, 0];
    // SAFETY: the structure is as long as it says, and the new descriptor is owned by nobody else.
    unsafe {
        let descriptor = Errno::result(libc::syscall(
            libc::SYS_perf_event_open,
            &raw const attributes,
            0,
            -1,
            -1,
            CLOSE_ON_EXEC,
        ))?;
        Ok(std::os::fd::FromRawFd::from_raw_fd(descriptor as i32))
    }
}
