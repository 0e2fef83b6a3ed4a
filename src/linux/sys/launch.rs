//! From `fork` to `execve`, with as little of us in the child as can be.
//!
//! A child faults in each stretch of code that it runs. That counts towards its peak memory, and `execve`
//! unmaps it again inside the timed window. So the child runs one function, which calls only `syscall`.

use std::ffi::{CStr, c_char};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::ptr;
use std::sync::atomic::{AtomicI32, AtomicU8, AtomicU64, AtomicUsize, Ordering};

use journal::Nanos;
use nix::errno::Errno;
use nix::sched::CpuSet;
use nix::unistd::Pid;

use super::single_threaded::SingleThreaded;
use crate::linux::clock::Moment;

/// Everything that a child needs between `fork` and `execve`, made ready beforehand.
pub struct Launch<'a> {
    pub program: &'a CStr,
    pub argv: &'a [&'a CStr],
    pub env: &'a [&'a CStr],
    pub folder: &'a CStr,
    /// Stdin, stdout and stderr; `None` keeps ours. All must be above 2.
    pub stdio: [Option<BorrowedFd<'a>>; 3],
    pub cpus: Option<&'a CpuSet>,
    /// A short file that the child reads just before the clock, into [`Launched::noted`].
    pub note: Option<&'a CStr>,
}

/// What the child reports through shared memory.
#[repr(C)]
struct Mailbox {
    started: AtomicU64,
    errno: AtomicI32,
    note_length: AtomicUsize,
    note: [AtomicU8; 128],
}

pub struct Launched {
    /// When the child called `execve`; `None` if it did not get that far.
    pub started: Option<Moment>,
    /// Empty if the file could not be read.
    pub noted: Vec<u8>,
    pub error: Option<io::Error>,
}

/// Starts commands by `fork`. Under `vfork` or `posix_spawn`, a child's peak memory would start at
/// our own high-water mark.
pub struct Launcher {
    _single_threaded: SingleThreaded,
    mailbox: &'static Mailbox,
}

impl Launcher {
    pub fn new(single_threaded: SingleThreaded) -> io::Result<Self> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let sharing = libc::MAP_SHARED | libc::MAP_ANONYMOUS;
        // SAFETY: a new anonymous mapping aliases nothing.
        let page = unsafe { libc::mmap(ptr::null_mut(), size_of::<Mailbox>(), access, sharing, -1, 0) };
        if page == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        [fork_and_execute as *const (), libc::syscall as *const ()].into_iter().for_each(fence);
        // SAFETY: the page is aligned, zeroed (a valid `Mailbox`) and never unmapped.
        Ok(Self { _single_threaded: single_threaded, mailbox: unsafe { &*page.cast() } })
    }

    /// Starts the command as the leader of a new process group. It dies if we do.
    pub fn launch(&self, launch: &Launch) -> io::Result<Pid> {
        let pointers = |strings: &[&CStr]| -> Vec<*const c_char> {
            strings.iter().map(|string| string.as_ptr()).chain([ptr::null()]).collect()
        };
        self.mailbox.started.store(0, Ordering::Relaxed);
        self.mailbox.errno.store(0, Ordering::Relaxed);
        self.mailbox.note_length.store(0, Ordering::Relaxed);
        // SAFETY: we are `SingleThreaded`, and both lists end in a null pointer.
        let child =
            unsafe { fork_and_execute(launch, &pointers(launch.argv), &pointers(launch.env), self.mailbox) };
        Ok(Pid::from_raw((child? as u32).cast_signed()))
    }

    /// The report of the latest child, complete once it has ended.
    pub fn launched(&self) -> Launched {
        let started = self.mailbox.started.load(Ordering::Acquire);
        let errno = self.mailbox.errno.load(Ordering::Acquire);
        let note = self.mailbox.note.iter().take(self.mailbox.note_length.load(Ordering::Relaxed));
        Launched {
            started: (started != 0).then_some(Moment(Nanos(started))),
            noted: note.map(|byte| byte.load(Ordering::Relaxed)).collect(),
            error: (errno != 0).then(|| io::Error::from_raw_os_error(errno)),
        }
    }
}

/// Makes the two pages at `code` a mapping of their own. One fault may otherwise map a whole folio of the
/// page cache, which can be 2 MiB. If this fails, the least memory that can be reported is merely higher.
fn fence(code: *const ()) {
    let page = procfs::page_size() as usize;
    // SAFETY: this advice changes no content and no permission.
    unsafe {
        libc::madvise(code.map_addr(|at| at / page * page).cast_mut().cast(), 2 * page, libc::MADV_RANDOM)
    };
}

/// Returns the child's pid, and only in the parent.
///
/// # Safety
/// The process must have one thread, and `argv` and `env` must be lists of strings that end in a null pointer.
#[inline(never)]
unsafe fn fork_and_execute(
    launch: &Launch,
    argv: &[*const c_char],
    env: &[*const c_char],
    mailbox: &Mailbox,
) -> Result<usize, Errno> {
    macro_rules! call {
        ($name:ident $(, $argument:expr)*) => {
            // SAFETY: each pointer below is valid for the size that goes with it. Without `CLONE_VM` or a
            // stack, `clone` is a plain fork, and the child never uses its old stdio again.
            match unsafe { libc::syscall(libc::$name $(, $argument as usize)*) } {
                -1 => Err(Errno::last()),
                result => Ok(result as usize),
            }
        };
    }
    // The child would fault in the page that holds its name.
    let note = launch.note.map(CStr::to_owned);
    if let child @ 1.. = call!(SYS_clone, libc::SIGCHLD, 0, 0, 0, 0)? {
        return Ok(child);
    }
    let no_signals = 0_u64;
    let mut now = MaybeUninit::<libc::timespec>::zeroed();
    let mut execute = || {
        call!(SYS_setpgid, 0, 0)?;
        call!(SYS_prctl, libc::PR_SET_PDEATHSIG, libc::SIGKILL)?;
        for (target, source) in launch.stdio.iter().enumerate() {
            if let Some(source) = source {
                call!(SYS_dup3, source.as_raw_fd(), target, 0)?;
            }
        }
        call!(SYS_chdir, launch.folder.as_ptr())?;
        if let Some(cpus) = launch.cpus {
            call!(SYS_sched_setaffinity, 0, size_of::<CpuSet>(), ptr::from_ref(cpus))?;
        }
        call!(SYS_rt_sigprocmask, libc::SIG_SETMASK, &raw const no_signals, 0, size_of::<u64>())?;
        if let Some(path) = &note
            && let Ok(file) = call!(SYS_openat, libc::AT_FDCWD, path.as_ptr(), libc::O_CLOEXEC)
            && let Ok(length) = call!(SYS_read, file, mailbox.note.as_ptr(), mailbox.note.len())
        {
            mailbox.note_length.store(length, Ordering::Relaxed);
            call!(SYS_close, file)?;
        }
        call!(SYS_clock_gettime, libc::CLOCK_MONOTONIC, now.as_mut_ptr())?;
        // SAFETY: it is valid even when zeroed.
        let libc::timespec { tv_sec, tv_nsec, .. } = unsafe { now.assume_init() };
        mailbox.started.store(tv_sec as u64 * 1_000_000_000 + tv_nsec as u64, Ordering::Release);
        call!(SYS_execve, launch.program.as_ptr(), argv.as_ptr(), env.as_ptr())
    };
    mailbox.errno.store(execute().err().map_or(0, |error| error as i32), Ordering::Release);
    // SAFETY: `_exit` runs none of the parent's destructors or exit handlers.
    unsafe { libc::_exit(127) }
}
