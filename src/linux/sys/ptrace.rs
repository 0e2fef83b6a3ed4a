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

const SEIZE: u32 = 0x4206;

fn request(request: u32, pid: Pid, address: usize, data: usize) -> io::Result<()> {
    // SAFETY: each request that writes to our memory is given a buffer and its size.
    Errno::result(unsafe { libc::syscall(libc::SYS_ptrace, request, pid.as_raw(), address, data) })?;
    Ok(())
}

/// Traces a process and all that it starts. The kernel kills them all when we exit.
pub fn seize(pid: Pid) -> io::Result<()> {
    let children = libc::PTRACE_O_TRACEFORK | libc::PTRACE_O_TRACEVFORK | libc::PTRACE_O_TRACECLONE;
    let options = children | libc::PTRACE_O_TRACEEXEC | libc::PTRACE_O_TRACESECCOMP | libc::PTRACE_O_EXITKILL;
    request(SEIZE, pid, 0, options as usize)
}

/// Traces one thread, until the calling thread ends.
pub fn seize_thread(thread: Pid) -> io::Result<()> {
    request(SEIZE, thread, 0, 0)
}

/// Has a thread stop as soon as it can.
pub fn interrupt(thread: Pid) -> io::Result<()> {
    const INTERRUPT: u32 = 0x4207;
    request(INTERRUPT, thread, 0, 0)
}

/// What it takes to walk a thread's stack.
#[derive(Debug, Clone, Copy, serde::Serialize, serde::Deserialize)]
pub struct Registers {
    pub pc: u64,
    pub sp: u64,
    pub fp: u64,
    /// The link register on Arm. On x86, where threads are known by it, the thread pointer.
    pub extra: u64,
}

/// Fails unless the thread has stopped.
pub fn registers(thread: Pid) -> io::Result<Registers> {
    // Their positions in `user_regs_struct`.
    let places = if cfg!(target_arch = "x86_64") { [16, 19, 4, 21] } else { [32, 31, 29, 30] };
    let all = all_registers(thread)?;
    let [pc, sp, fp, extra] = places.map(|place| all[place]);
    Ok(Registers { pc, sp, fp, extra })
}

fn all_registers(thread: Pid) -> io::Result<[u64; 34]> {
    const GET_REGISTER_SET: u32 = 0x4204;
    let mut all = [0_u64; 34];
    let mut buffer = libc::iovec { iov_base: all.as_mut_ptr().cast(), iov_len: size_of_val(&all) };
    request(GET_REGISTER_SET, thread, libc::NT_PRSTATUS as usize, (&raw mut buffer).expose_provenance())?;
    Ok(all)
}

/// A stop makes a few calls, such as `epoll_wait`, fail with EINTR. This has the kernel make such a call again, unless a
/// signal's handler runs. On Arm the kernel has decided that before the stop.
pub fn undo_interruption(thread: Pid) {
    const SET_REGISTER: u32 = 6;
    const RESTART_UNLESS_HANDLED: isize = -514;
    // The positions of `rax` and `orig_rax`.
    let (result, call) = (10, 15);
    let Some(Ok(all)) = cfg!(target_arch = "x86_64").then(|| all_registers(thread)) else { return };
    let call = all[call].cast_signed();
    // An interrupted `close` has closed its file.
    if all[result].cast_signed() == -i64::from(libc::EINTR) && call >= 0 && call != libc::SYS_close {
        let _ =
            request(SET_REGISTER, thread, result * size_of::<u64>(), RESTART_UNLESS_HANDLED.cast_unsigned());
    }
}

/// Waits for the next change of any traced thread.
pub fn wait() -> io::Result<(Pid, Stop)> {
    next_change(0)?.ok_or_else(|| io::Error::other("a wait ended early"))
}

/// As `wait`, but `None` if nothing has changed.
pub fn poll() -> io::Result<Option<(Pid, Stop)>> {
    next_change(libc::WNOHANG)
}

/// Waits until a child's or a tracee's state changes. SIGCHLD must be blocked.
pub fn await_change(timeout: std::time::Duration) {
    let set = nix::sys::signal::SigSet::from(nix::sys::signal::Signal::SIGCHLD);
    let timeout = nix::sys::time::TimeSpec::from(timeout);
    // SAFETY: the kernel only reads both, and takes a null pointer for the signal's details.
    unsafe { libc::sigtimedwait(set.as_ref(), std::ptr::null_mut(), timeout.as_ref()) };
}

fn next_change(options: i32) -> io::Result<Option<(Pid, Stop)>> {
    let mut status = 0;
    // SAFETY: the pointer is valid for writing.
    let pid = Errno::result(unsafe { libc::waitpid(-1, &raw mut status, libc::__WALL | options) })?;
    let stop = match status >> 16 {
        _ if libc::WIFEXITED(status) => Stop::Ended(ProcessExit::Code(libc::WEXITSTATUS(status))),
        _ if libc::WIFSIGNALED(status) => Stop::Ended(ProcessExit::Signal(libc::WTERMSIG(status))),
        0 => Stop::Signal(libc::WSTOPSIG(status)),
        libc::PTRACE_EVENT_SECCOMP => Stop::Call,
        libc::PTRACE_EVENT_EXEC => Stop::Executed,
        libc::PTRACE_EVENT_STOP if libc::WSTOPSIG(status) != libc::SIGTRAP => Stop::Stopped,
        _ => Stop::Other,
    };
    Ok((pid != 0).then_some((Pid::from_raw(pid), stop)))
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
