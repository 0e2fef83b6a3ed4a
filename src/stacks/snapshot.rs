//! What a job's tree was doing just before it was killed. The keeper copies the bare facts, since under Yama only an
//! ancestor may. They get their names after the sweep.

use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use journal::format::named;
use journal::{Bytes, Function, Nanos, OsText, Snapshot, Thread};
use nix::unistd::Pid;
use procfs::FromRead;
use procfs::process::Stat;
use serde::{Deserialize, Serialize};

use super::maps::{self, Mapping, Memory, word_in};
use super::profile;
use super::python::Interpreter;
use super::symbols::Symbols;
use super::unwind::{Modules, Space};
use super::waits::{self, Wait};
use crate::linux::clock::Moment;
use crate::linux::process;
use crate::linux::sys::ptrace::{self, Registers};

/// No thread is begun after this, which leaves the last one time to end within 200 ms.
const TIME_LIMIT: Nanos = Nanos::from_millis(150);
const STOP_TIMEOUT: Nanos = Nanos::from_millis(25);
const MAX_THREADS: usize = 64;
const STACK_BYTES: usize = 64 << 10;
const MAX_FRAMES: usize = 32;

#[derive(Serialize, Deserialize)]
struct Raw {
    snapshot: Snapshot,
    /// One for each thread.
    stacks: Vec<Option<RawStack>>,
}

#[derive(Serialize, Deserialize)]
struct RawStack {
    registers: Registers,
    bytes: OsText,
    mappings: Vec<Mapping>,
    of_python: Vec<Function>,
}

/// Adds the threads of `roots` and their descendants, and saves it all. With `stop`, that is called once their
/// states are known.
pub fn take(mut snapshot: Snapshot, roots: Vec<Pid>, stop: impl FnOnce(), file: &Path) -> io::Result<()> {
    let until = Moment::now() + TIME_LIMIT;
    let mut pending = roots;
    let mut all = Vec::new();
    while let Some(pid) = pending.pop().filter(|_| !until.has_passed()) {
        let threads: Vec<Pid> = process::numbered_entries(format!("/proc/{pid}/task")).collect();
        pending.extend(process::children(pid, threads.len().try_into().unwrap_or(i64::MAX)));
        all.extend(threads.into_iter().map(|thread| (pid, thread)));
    }
    snapshot.threads =
        all.iter().take(MAX_THREADS).filter_map(|&(pid, thread)| describe(pid, thread)).collect();
    snapshot.left_out = (all.len().saturating_sub(MAX_THREADS) + pending.len()) as u32;
    stop();
    // When the thread that traces ends, the kernel lets go of all its tracees, even those that never stopped.
    let copy_all =
        || snapshot.threads.iter().map(|thread| copy_stack(Pid::from_raw(thread.tid), until)).collect();
    let stacks = std::thread::scope(|scope| {
        std::thread::Builder::new().spawn_scoped(scope, copy_all).ok()?.join().ok()
    });
    file.parent().map(fs::create_dir_all).transpose()?;
    fs::write(
        file,
        named::encode(&Raw { snapshot, stacks: stacks.unwrap_or_default() }).map_err(io::Error::other)?,
    )
}

fn describe(pid: Pid, thread: Pid) -> Option<Thread> {
    let stat = Stat::from_file(format!("/proc/{pid}/task/{thread}/stat")).ok()?;
    let state = match (stat.state, waits::of(pid, thread)) {
        ('R', _) => "running".into(),
        ('Z' | 'X', _) => return None,
        ('T' | 't', _) => "stopped".into(),
        (_, Some((wait, arguments))) if wait != Wait::Other => in_words(thread, wait, &arguments),
        ('D', _) => "waits for a device".into(),
        _ => "waits".into(),
    };
    Some(Thread {
        pid: pid.as_raw(),
        tid: thread.as_raw(),
        program: process::stat(pid).map_or(stat.comm, |own| own.comm),
        state,
        cpu: Nanos((stat.utime + stat.stime) * 1_000_000_000 / procfs::ticks_per_second()),
        memory: Bytes(stat.rss * procfs::page_size()),
        stack: Vec::new(),
    })
}

fn in_words(thread: Pid, wait: Wait, arguments: &[u64]) -> String {
    let file = |link: PathBuf, name: &Path| match fs::metadata(link).map(|found| found.file_type()) {
        Ok(kind) if kind.is_socket() => "a socket".into(),
        Ok(kind) if kind.is_fifo() && name.to_string_lossy().starts_with("pipe:") => {
            format!("a pipe ({})", name.display())
        }
        Ok(kind) if kind.is_fifo() => format!("the FIFO {}", name.display()),
        _ => name.display().to_string(),
    };
    let argument = |position: usize| arguments.get(position).copied().unwrap_or_default();
    match wait {
        Wait::Child => "waits for a child".into(),
        Wait::Lock => "waits for a lock or another thread".into(),
        Wait::Events => "waits for an event".into(),
        Wait::Sleep => "sleeps".into(),
        Wait::Descriptor(what) => {
            let link = PathBuf::from(format!("/proc/{thread}/fd/{}", argument(0)));
            format!("waits {what} {}", file(link.clone(), &fs::read_link(link).unwrap_or_default()))
        }
        Wait::Open(position) => {
            let mut name =
                Memory::of(thread).map(|memory| memory.bytes(argument(position), 512)).unwrap_or_default();
            name.truncate(memchr::memchr(0, &name).unwrap_or(name.len()));
            let name = PathBuf::from(std::ffi::OsString::from_vec(name));
            format!("waits to open {}", file(Path::new(&format!("/proc/{thread}/cwd")).join(&name), &name))
        }
        Wait::Other => "waits".into(),
    }
}

fn copy_stack(thread: Pid, until: Moment) -> Option<RawStack> {
    if until.has_passed() {
        return None;
    }
    ptrace::seize_thread(thread).and_then(|()| ptrace::interrupt(thread)).ok()?;
    // Waiting for the stop could reap the job's exit instead, so its registers are asked for until they are there.
    let give_up = Moment::now() + STOP_TIMEOUT;
    let registers = loop {
        match ptrace::registers(thread) {
            Ok(registers) => break registers,
            Err(_) if give_up.has_passed() => return None,
            Err(_) => std::thread::sleep(Nanos(100_000).into()),
        }
    };
    let (memory, mappings) = (Memory::of(thread)?, maps::code(thread));
    let of_python = Interpreter::find(&mappings)
        .map(|mut python| python.stack(&memory, thread, registers))
        .unwrap_or_default();
    Some(RawStack { registers, bytes: OsText(memory.bytes(registers.sp, STACK_BYTES)), mappings, of_python })
}

/// The snapshots in those files that exist. A copied stack may hold secrets, so each file is removed.
pub fn resolve(files: &[PathBuf]) -> Vec<Snapshot> {
    let mut modules = Modules::default();
    let mut symbols = Symbols::default();
    let mut read = |file: &PathBuf| {
        let bytes = fs::read(file).ok()?;
        let _ = fs::remove_file(file);
        let Raw { mut snapshot, stacks } = named::decode(&bytes).ok()?;
        for (thread, stack) in snapshot.threads.iter_mut().zip(stacks) {
            let Some(RawStack { registers, bytes, mappings, of_python }) = stack else { continue };
            let frames = Space::new(mappings, &mut modules)
                .unwind(registers, |address| word_in(&bytes.0, address.checked_sub(registers.sp)?));
            let native = frames
                .into_iter()
                .flat_map(|(module, address)| symbols.functions(&modules.paths[module], address));
            thread.stack = profile::merged(native.collect(), of_python);
            thread.stack.dedup();
            thread.stack.truncate(MAX_FRAMES);
        }
        Some(snapshot)
    };
    files.iter().filter_map(&mut read).collect()
}
