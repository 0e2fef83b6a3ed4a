//! What only a process with one thread may do.

use std::io;
use std::marker::PhantomData;
use std::os::fd::{AsRawFd, BorrowedFd};

use nix::errno::Errno;
use nix::unistd::{ForkResult, Pid};

/// Proof that the process has one thread, so that a forked child may allocate and do I/O. The child
/// must start no thread: the C library may still have its parent's thread id.
#[derive(Clone, Copy)]
pub struct SingleThreaded(PhantomData<*const ()>);

#[allow(clippy::unused_self, reason = "`self` is the proof")]
impl SingleThreaded {
    /// Takes over a freshly executed process, before it starts any thread: closes what it inherited
    /// beyond stdio, and resets every signal, since an ignored one would pass on to workloads and an
    /// ignored SIGCHLD would make `wait` report that no child is left.
    pub(crate) fn take_over() -> Self {
        // SAFETY: nothing owns a descriptor above 2 yet, and a zeroed action is `SIG_DFL`.
        unsafe {
            if libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) != 0 {
                for descriptor in 3..1024 {
                    libc::close(descriptor);
                }
            }
            // glibc's wrappers refuse two signals, which its `posix_spawn` leaves ignored.
            let default_action = [0_u64; 4];
            for signal in 1..=libc::SIGRTMAX() {
                libc::syscall(libc::SYS_rt_sigaction, signal, &raw const default_action, 0, size_of::<u64>());
            }
        }
        // A forked child's peak memory starts at ours, so large buffers must go back to the kernel.
        #[cfg(target_env = "gnu")]
        // SAFETY: it only sets a parameter of the allocator.
        unsafe {
            libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 10);
        }
        Self(PhantomData)
    }

    /// Returns the child's pid in the parent, and `None` in the child.
    pub fn fork(self) -> io::Result<Option<Pid>> {
        // SAFETY: the process has one thread.
        Ok(match unsafe { nix::unistd::fork() }? {
            ForkResult::Parent { child } => Some(child),
            ForkResult::Child => None,
        })
    }

    /// Forks a child that is born in a cgroup. Moving it there instead takes milliseconds.
    pub fn fork_into(self, cgroup: BorrowedFd) -> io::Result<Option<Pid>> {
        const CLONE_INTO_CGROUP: u64 = 1 << 33;
        // `struct clone_args`: the flags come first, the exit signal fifth and the cgroup last.
        let mut arguments = [0_u64; 11];
        arguments[0] = CLONE_INTO_CGROUP;
        arguments[4] = libc::SIGCHLD as u64;
        arguments[10] = cgroup.as_raw_fd() as u64;
        // SAFETY: the process has one thread, and without `CLONE_VM` this is a plain fork.
        let pid = Errno::result(unsafe {
            libc::syscall(libc::SYS_clone3, &raw const arguments, size_of_val(&arguments))
        })?;
        Ok((pid != 0).then(|| Pid::from_raw(pid as i32)))
    }
}
