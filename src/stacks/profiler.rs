//! The profiler: runproof executed again, as a keeper's job. It starts the command, and stops each of its threads
//! some 2,000 times a second to read the stack.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Seek};
use std::os::fd::AsFd;
use std::path::Path;
use std::process::ExitCode;

use journal::{Function, Nanos, OsText, ProcessExit};
use nix::unistd::Pid;

use super::maps::{self, Memory, word_in};
use super::node;
use super::profile::{self, Profile};
use super::python::Interpreter;
use super::stall::Stall;
use super::symbols::Symbols;
use super::unwind::{Frame, Modules, Space};
use super::waits::{self, Wait};
use crate::linux::clock::Moment;
use crate::linux::sys::SingleThreaded;
use crate::linux::sys::ptrace::{self, Stop};
use crate::linux::{process, runnable};
use crate::trace::child::{self, Role};

/// The first argument under which runproof is the profiler.
const MARK: &str = "--as-profiler";
/// The command runs for about this long between two samples, and at least twice as long as a sample took.
const INTERVAL: Nanos = Nanos(400_000);
/// A short command is run again until it has so many samples, or has run this often, or has taken this long.
const ENOUGH: (u32, u32) = (5000, 50);
pub const REPEAT_TIME: Nanos = Nanos::from_millis(2500);
/// How long a thread is given to stop, if it waits for the disk and if it runs.
const DISK_TIMEOUT: Nanos = Nanos::from_secs(5);
const STOP_TIMEOUT: Nanos = Nanos::from_millis(20);
/// A stack is read in pieces of this size.
const PIECE: u64 = 8192;

/// The command that profiles `argv` into a file. It repeats a short one, unless hooks must run around each execution.
pub fn command(file: &Path, repeats: bool, argv: Vec<OsText>) -> Vec<OsText> {
    ["/proc/self/exe".into(), MARK.into(), file.into(), repeats.to_string().into()]
        .into_iter()
        .chain(argv)
        .collect()
}

/// Becomes the profiler, if that is what we were started as. Call it before any thread is started.
pub fn take_over(arguments: &[OsString]) -> Option<ExitCode> {
    let [_, mark, file, repeats, argv @ ..] = arguments else { return None };
    if mark != MARK || argv.is_empty() {
        return None;
    }
    let argv: Vec<OsText> = argv.iter().cloned().map(Into::into).collect();
    let node_folder = Path::new(file).with_extension("node");
    let variables: Vec<_> =
        node::options(&node_folder).map(|options| ("NODE_OPTIONS", options)).into_iter().collect();
    let _ = nix::sys::prctl::set_name(c"runproof-stacks");
    let single_threaded = SingleThreaded::take_over();
    let mut sampler = Sampler::default();
    let began = Moment::now();
    let mut exit = Ok(ProcessExit::Code(0));
    for _ in 0..if repeats == "true" { ENOUGH.1 } else { 1 } {
        exit = match child::start(single_threaded, &argv, &variables, None) {
            Ok(Role::Child(failure)) => return Some(failure),
            Ok(Role::Tracer(leader)) => sampler.follow(leader),
            Err(error) => Err(error),
        };
        let rewound = io::stdin().as_fd().try_clone_to_owned().and_then(|input| File::from(input).rewind());
        let has_failed =
            !matches!(exit, Ok(ProcessExit::Code(0))) || rewound.is_err() || !sampler.threads.is_empty();
        if has_failed || sampler.samples >= ENOUGH.0 || began.elapsed() >= REPEAT_TIME {
            break;
        }
    }
    let mut profile = sampler.finish(&node_folder);
    profile.problem = exit.as_ref().err().map(ToString::to_string);
    let saved = profile.save(Path::new(file));
    Some(if let (Ok(ProcessExit::Code(code)), Ok(())) = (exit, saved) {
        ExitCode::from(code as u8)
    } else {
        ExitCode::FAILURE
    })
}

/// Native calls and Python's, each from the innermost.
type Calls = (Vec<Frame>, Vec<Function>);

struct Process {
    memory: Memory,
    space: Space,
    python: Option<Interpreter>,
}

/// With the process that it is of.
type Stack = (Pid, Calls);

struct Thread {
    pid: Pid,
    stat: Option<File>,
    /// Its stack, as long as it has not run since. That is told by its `schedstat`, once it is back in its wait.
    parked: Option<(Stack, Option<Vec<u8>>)>,
}

#[derive(Default)]
struct Sampler {
    modules: Modules,
    processes: HashMap<Pid, Process>,
    threads: HashMap<Pid, Thread>,
    /// By process, since Node's own profile takes the place of its samples.
    times: HashMap<(Pid, Calls, bool), f64>,
    stall: Stall<Stack>,
    samples: u32,
    leader: Option<Pid>,
    exit: Option<ProcessExit>,
}

impl Sampler {
    fn follow(&mut self, leader: Pid) -> io::Result<ProcessExit> {
        (self.leader, self.exit) = (Some(leader), None);
        let mut pause = INTERVAL;
        loop {
            let resumed = Moment::now();
            // A fixed interval could fall in step with the program's own loop.
            let due = resumed + pause.times(rand::random_range(0.5..1.5));
            self.handle_stops(&mut HashSet::new(), due, &mut |_, _| {})?;
            if let Some(exit) = self.exit {
                self.end_stall(&HashMap::new());
                return Ok(exit);
            }
            let stopped = Moment::now();
            self.sample((stopped - resumed).as_f64() / 1e9)?;
            pause = INTERVAL.max(stopped.elapsed().times(2.0)).min(INTERVAL.times(20.0));
        }
    }

    /// Lets every thread that stops go on, after `on_stop` if it is wanted. Returns at `until`, at the leader's exit,
    /// or when the last that was wanted has stopped.
    fn handle_stops(
        &mut self,
        wanted: &mut HashSet<Pid>,
        until: Moment,
        on_stop: &mut dyn FnMut(&mut Self, Pid),
    ) -> io::Result<()> {
        let has_wants = !wanted.is_empty();
        while self.exit.is_none() && (!has_wants || !wanted.is_empty()) && !until.has_passed() {
            let Some((id, stop)) = ptrace::poll()? else {
                ptrace::await_change(until.remaining());
                continue;
            };
            let is_wanted = wanted.remove(&id);
            if let Stop::Ended(exit) = stop {
                self.threads.remove(&id);
                self.processes.remove(&id);
                self.exit = (Some(id) == self.leader).then_some(exit);
                continue;
            }
            if matches!(stop, Stop::Executed) {
                self.processes.remove(&id);
                self.threads.retain(|_, thread| thread.pid != id);
            }
            self.threads.entry(id).or_insert_with(|| Thread::new(id));
            if is_wanted {
                on_stop(self, id);
            }
            ptrace::undo_interruption(id);
            ptrace::resume(id, &stop);
        }
        Ok(())
    }

    /// The time goes to the threads that run. If none does, it is held until one wakes.
    fn sample(&mut self, seconds: f64) -> io::Result<()> {
        let is_running = |thread: &Thread| thread.stat.as_ref().is_some_and(runnable::is_runnable);
        let mut wanted: HashSet<Pid> =
            self.threads.iter().filter(|(_, thread)| is_running(thread)).map(|(&id, _)| id).collect();
        if wanted.is_empty() {
            return self.sample_waits(seconds);
        }

        wanted.retain(|&id| ptrace::interrupt(id).is_ok());
        let mut found = HashMap::new();
        if !wanted.is_empty() {
            // A runnable thread stops as soon as it gets a CPU, which on a busy machine takes a while.
            self.handle_stops(&mut wanted, Moment::now() + STOP_TIMEOUT, &mut |sampler, id| {
                sampler.threads.entry(id).and_modify(|thread| thread.parked = None);
                found.extend(sampler.calls(id).map(|stack| (id, stack)));
            })?;
        }
        self.samples += u32::from(!found.is_empty());
        self.end_stall(&found.iter().collect());
        self.charge((found.into_values().collect(), seconds), false);
        Ok(())
    }

    fn sample_waits(&mut self, seconds: f64) -> io::Result<()> {
        let mut waits = HashMap::new();
        for (&id, thread) in &mut self.threads {
            let Some((wait, _)) = waits::of(thread.pid, id) else { continue };
            // A stop starts a call's timeout again, so a thread is stopped only once in each wait.
            let schedule = fs::read(format!("/proc/{}/task/{id}/schedstat", thread.pid)).unwrap_or_default();
            thread
                .parked
                .take_if(|(_, earlier)| *earlier.get_or_insert_with(|| schedule.clone()) != schedule);
            waits.insert(id, wait);
        }
        let is_due = |id: &Pid| self.threads[id].parked.is_none() && ptrace::interrupt(*id).is_ok();
        let mut wanted: HashSet<Pid> = waits.keys().copied().filter(is_due).collect();
        let began = Moment::now();
        if !wanted.is_empty() {
            self.handle_stops(&mut wanted, began + DISK_TIMEOUT, &mut |sampler, id| {
                let parked = sampler.calls(id).map(|stack| (stack, None));
                sampler.threads.entry(id).and_modify(|thread| thread.parked = parked);
            })?;
        }
        let waiter = |(id, wait)| Some((id, (wait, self.threads.get(&id)?.parked.as_ref()?.0.clone())));
        let waiters: HashMap<Pid, (Wait, Stack)> = waits.into_iter().filter_map(waiter).collect();
        self.end_stall(&waiters.iter().map(|(id, (_, stack))| (id, stack)).collect());
        self.samples += u32::from(!waiters.is_empty());
        // A wait for the disk cannot be interrupted, and has gone on meanwhile.
        self.stall.extend(waiters, seconds + began.elapsed().as_f64() / 1e9);
        Ok(())
    }

    /// A thread has woken if it is now `seen` elsewhere, or has ended by itself and not by its process's exit.
    fn end_stall(&mut self, seen: &HashMap<&Pid, &Stack>) {
        let woken = self.stall.end(|id, stack| match seen.get(&id) {
            Some(&now) => now != stack,
            None if self.threads.contains_key(&id) => false,
            None => id == stack.0 || seen.values().any(|(pid, _)| *pid == stack.0),
        });
        self.charge(woken, true);
    }

    fn charge(&mut self, (stacks, seconds): (Vec<Stack>, f64), is_waiting: bool) {
        let share = seconds / stacks.len() as f64;
        for (pid, calls) in stacks {
            *self.times.entry((pid, calls, is_waiting)).or_default() += share;
        }
    }

    fn calls(&mut self, id: Pid) -> Option<Stack> {
        let pid = self.threads.get(&id)?.pid;
        let registers = ptrace::registers(id).ok()?;
        // An address in no known module means that the process has loaded another.
        if self.processes.get(&pid).is_none_or(|process| process.space.frame(registers.pc).is_none()) {
            let mappings = maps::code(id);
            let python = self
                .processes
                .remove(&pid)
                .and_then(|earlier| earlier.python)
                .or_else(|| Interpreter::find(&mappings));
            self.processes.insert(
                pid,
                Process { memory: Memory::of(id)?, space: Space::new(mappings, &mut self.modules), python },
            );
        }
        let Process { memory, space, python } = self.processes.get_mut(&pid)?;
        let mut piece = (0, Vec::new());
        let native = space.unwind(registers, |address| {
            if address.checked_sub(piece.0).and_then(|offset| word_in(&piece.1, offset)).is_none() {
                piece =
                    (address.saturating_sub(64), memory.bytes(address.saturating_sub(64), PIECE as usize));
            }
            word_in(&piece.1, address - piece.0)
        });
        let of_python = python.as_mut().map(|python| python.stack(memory, id, registers)).unwrap_or_default();
        Some((pid, (native, of_python)))
    }

    fn finish(self, node_folder: &Path) -> Profile {
        let mut profile = Profile { samples: self.samples, ..Profile::default() };
        let mut of_process: HashMap<Pid, f64> = HashMap::new();
        self.times.iter().for_each(|((pid, ..), time)| *of_process.entry(*pid).or_default() += time);
        of_process.retain(|pid, time| {
            let Some(stacks) = node::stacks(node_folder, pid.as_raw()) else { return true };
            for (stack, share) in stacks {
                let is_idle = stack.last().is_some_and(|leaf| leaf.name == "(idle)");
                profile.add(stack, is_idle, *time * share);
            }
            false
        });
        let mut symbols = Symbols::default();
        let mut known: HashMap<Frame, Vec<Function>> = HashMap::new();
        for ((_, (native, of_python), is_waiting), time) in
            self.times.into_iter().filter(|((pid, ..), _)| of_process.contains_key(pid))
        {
            let functions = |frame: Frame| {
                known
                    .entry(frame)
                    .or_insert_with(|| symbols.functions(&self.modules.paths[frame.0], frame.1))
                    .clone()
            };
            let stack = profile::merged(native.into_iter().flat_map(functions).collect(), of_python);
            profile.add(stack.into_iter().rev(), is_waiting, time);
        }
        profile
    }
}

impl Thread {
    fn new(id: Pid) -> Self {
        let pid = process::group_of(id).unwrap_or(id);
        Self { pid, stat: File::open(format!("/proc/{pid}/task/{id}/stat")).ok(), parked: None }
    }
}
