//! `ptrace` and seccomp. nix's wrappers lose real-time signals.

use std::io;
use std::mem::MaybeUninit;

use journal::ProcessExit;
use nix::errno::Errno;
use nix::unistd::Pid;

/// Why `wait` returned.
pub enum Stop {
    Ended(ProcessExit),
    /// The filter has stopped a system call before it runs.
    Call,
    Executed,
    /// This signal is about to be delivered.
    Signal(i32),
    /// A stopping signal has taken effect.
    Stopped,
    Other,
}

#[repr(C)]
pub struct SystemCall {
    _kind: u32,
    pub architecture: u32,
    _pointers: [u64; 2],
    pub number: u64,
    pub arguments: [u64; 6],
}

fn request(request: u32, pid: Pid, address: usize, data: usize) -> io::Result<()> {
    // SAFETY: the one request that writes to our memory is given a buffer and its size.
    Errno::result(unsafe { libc::syscall(libc::SYS_ptrace, request, pid.as_raw(), address, data) })?;
    Ok(())
}

/// Traces a process and all that it starts. The kernel kills them all when we exit.
pub fn seize(pid: Pid) -> io::Result<()> {
    const SEIZE: u32 = 0x4206;
    let children = libc::PTRACE_O_TRACEFORK | libc::PTRACE_O_TRACEVFORK | libc::PTRACE_O_TRACECLONE;
    let options = children | libc::PTRACE_O_TRACEEXEC | libc::PTRACE_O_TRACESECCOMP | libc::PTRACE_O_EXITKILL;
    request(SEIZE, pid, 0, options as usize)
}

/// Waits for the next change of any traced thread.
pub fn wait() -> io::Result<(Pid, Stop)> {
    let mut status = 0;
    // SAFETY: the pointer is valid for writing.
    let pid = Errno::result(unsafe { libc::waitpid(-1, &raw mut status, libc::__WALL) })?;
    let stop = match status >> 16 {
        _ if libc::WIFEXITED(status) => Stop::Ended(ProcessExit::Code(libc::WEXITSTATUS(status))),
        _ if libc::WIFSIGNALED(status) => Stop::Ended(ProcessExit::Signal(libc::WTERMSIG(status))),
        0 => Stop::Signal(libc::WSTOPSIG(status)),
        libc::PTRACE_EVENT_SECCOMP => Stop::Call,
        libc::PTRACE_EVENT_EXEC => Stop::Executed,
        libc::PTRACE_EVENT_STOP if libc::WSTOPSIG(status) != libc::SIGTRAP => Stop::Stopped,
        _ => Stop::Other,
    };
    Ok((Pid::from_raw(pid), stop))
}

/// Lets a thread go on as it would untraced. That fails only if it was killed meanwhile, which `wait` reports.
pub fn resume(pid: Pid, stop: &Stop) {
    const CONTINUE: u32 = 7;
    const LISTEN: u32 = 0x4208;
    let _ = match *stop {
        Stop::Ended(_) => Ok(()),
        Stop::Stopped => request(LISTEN, pid, 0, 0),
        Stop::Signal(number) => request(CONTINUE, pid, 0, number as usize),
        Stop::Call | Stop::Executed | Stop::Other => request(CONTINUE, pid, 0, 0),
    };
}

/// The call at which a thread has stopped.
pub fn system_call(pid: Pid) -> io::Result<SystemCall> {
    const GET_SYSCALL_INFO: u32 = 0x420e;
    let mut call = MaybeUninit::<SystemCall>::zeroed();
    request(GET_SYSCALL_INFO, pid, size_of::<SystemCall>(), call.as_mut_ptr().expose_provenance())?;
    // SAFETY: any bytes are valid for its integers.
    Ok(unsafe { call.assume_init() })
}

/// The filter stays on the calling process and its descendants for good, and disarms set-user-id programs.
pub fn install_filter(instructions: &[libc::sock_filter]) -> io::Result<()> {
    nix::sys::prctl::set_no_new_privs()?;
    let program =
        libc::sock_fprog { len: instructions.len() as u16, filter: instructions.as_ptr().cast_mut() };
    // SAFETY: the kernel only reads the program, which is as long as it says.
    Errno::result(unsafe {
        libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &raw const program)
    })?;
    Ok(())
}
