//! What a blocked thread waits for, from the system call that it is in.

use std::fs;

use nix::unistd::Pid;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wait {
    /// Each of these two is mostly for another thread or process, whose own stack says more.
    Child,
    Lock,
    Events,
    /// On the descriptor in the first argument.
    Descriptor(&'static str),
    /// On the path in this argument.
    Open(usize),
    Sleep,
    Other,
}

#[cfg(target_arch = "x86_64")]
fn of_older_call(number: libc::c_long) -> Wait {
    match number {
        libc::SYS_vfork => Wait::Child,
        libc::SYS_poll | libc::SYS_select | libc::SYS_epoll_wait | libc::SYS_pause => Wait::Events,
        libc::SYS_open => Wait::Open(0),
        _ => Wait::Other,
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn of_older_call(_: libc::c_long) -> Wait {
    Wait::Other
}

/// With the call's arguments. `None` if the thread runs, or may not be looked at.
pub fn of(pid: Pid, thread: Pid) -> Option<(Wait, Vec<u64>)> {
    let line = fs::read_to_string(format!("/proc/{pid}/task/{thread}/syscall")).ok()?;
    let mut words = line.split_whitespace();
    let wait = match words.next()?.parse().ok()? {
        libc::SYS_wait4 | libc::SYS_waitid | libc::SYS_clone | libc::SYS_clone3 | libc::SYS_rt_sigsuspend => {
            Wait::Child
        }
        libc::SYS_futex => Wait::Lock,
        libc::SYS_ppoll
        | libc::SYS_pselect6
        | libc::SYS_epoll_pwait
        | libc::SYS_epoll_pwait2
        | libc::SYS_rt_sigtimedwait => Wait::Events,
        libc::SYS_read | libc::SYS_readv | libc::SYS_pread64 | libc::SYS_recvfrom | libc::SYS_recvmsg => {
            Wait::Descriptor("to read")
        }
        libc::SYS_write | libc::SYS_writev | libc::SYS_pwrite64 | libc::SYS_sendto | libc::SYS_sendmsg => {
            Wait::Descriptor("to write to")
        }
        libc::SYS_accept | libc::SYS_accept4 | libc::SYS_connect => Wait::Descriptor("for a connection on"),
        libc::SYS_flock | libc::SYS_fcntl => Wait::Descriptor("for a lock on"),
        libc::SYS_fsync | libc::SYS_fdatasync => Wait::Descriptor("for the disk to take"),
        libc::SYS_openat => Wait::Open(1),
        libc::SYS_nanosleep | libc::SYS_clock_nanosleep => Wait::Sleep,
        other => of_older_call(other),
    };
    Some((
        wait,
        words.filter_map(|word| u64::from_str_radix(word.trim_start_matches("0x"), 16).ok()).collect(),
    ))
}
