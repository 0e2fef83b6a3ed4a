//! One job from its start until its processes are gone: its timed window, its limits and its accounts.

use std::collections::{BTreeMap, HashSet};
use std::ffi::{CString, OsString};
use std::io;

use journal::{Limits, Nanos, ProcessExit, Snapshot, Task, Timestamp};
use nix::sys::signal::Signal;
use nix::unistd::Pid;

use super::accounts::{IoAccount, Schedule, Waits};
use super::children::{self, Reaped};
use super::command::{Prepared, inherited_environment};
use super::counters::Counters;
use super::ending::{self, Facts};
use super::event_loop::EventLoop;
use super::leftovers;
use super::service::ServiceMeter;
use super::terminal::Terminal;
use crate::keeper::protocol::{After, Ending, Execution, Job, ServiceUsage, Spec};
use crate::linux::clock::{Moment, time_suspended};
use crate::linux::process::PidRange;
use crate::linux::sys::{self, ChildStatus, Launcher, SingleThreaded};
use crate::linux::tree::Meter;
use crate::stacks::snapshot;

/// How often memory and CPU time are held against their limits.
const LIMIT_INTERVAL: Nanos = Nanos::from_millis(10);
/// The interval is at least this many times what a poll took, so that polling uses at most 5% of a CPU.
const LIMIT_INTERVAL_FACTOR: f64 = 20.0;
/// The CPU time that a process may still be charged after it has told us of its exit.
const EXIT_CPU_SLACK: Nanos = Nanos(50_000);
/// The two clocks that reveal a suspend are not read at the same instant.
const SUSPEND_SLACK: Nanos = Nanos::from_millis(500);

/// What a keeper keeps from one job to the next.
pub struct Equipment {
    launcher: Launcher,
    environment: BTreeMap<OsString, CString>,
    pub io: IoAccount,
    terminal: Option<Terminal>,
    /// The tasks that have exited with 143 before, and so may simply do that.
    exit_as_if_terminated: HashSet<Task>,
}

impl Equipment {
    pub fn new(single_threaded: SingleThreaded, terminal: Option<Terminal>) -> io::Result<Self> {
        Ok(Self {
            launcher: Launcher::new(single_threaded)?,
            environment: inherited_environment(),
            io: IoAccount::open(),
            terminal,
            exit_as_if_terminated: HashSet::new(),
        })
    }
}

/// The job in flight.
pub struct ActiveJob<'a, 'line> {
    events: &'a mut EventLoop<'line>,
    equipment: &'a mut Equipment,
    job: &'a Job,
    spec: &'a Spec,
    reaped: Reaped,
    facts: Facts,
    window: Window,
    meter: Option<Meter>,
    service: Option<ServiceMeter>,
}

/// The timed window: from the child's last act before `execve` until we see the leader dead.
struct Window {
    leader: i32,
    started: Moment,
    wall: Nanos,
    /// For a compared job: the leader's schedule at each end.
    first_schedule: Option<Schedule>,
    last_schedule: Option<Schedule>,
    /// How long we queued for a CPU ourselves before we could read the clock.
    noticed_late: Nanos,
    /// The same, since before the last wait that found the leader alive.
    may_be_late: Nanos,
    waits: Option<Waits>,
}

impl<'a, 'line> ActiveJob<'a, 'line> {
    pub fn new(
        events: &'a mut EventLoop<'line>,
        equipment: &'a mut Equipment,
        job: &'a Job,
        spec: &'a Spec,
    ) -> Self {
        events.task = Some(job.task);
        events.drain.begin(spec, job.digest);
        let window = Window {
            leader: 0,
            started: Moment::now(),
            wall: Nanos::ZERO,
            first_schedule: None,
            last_schedule: None,
            noticed_late: Nanos::ZERO,
            may_be_late: Nanos::ZERO,
            waits: None,
        };
        Self {
            events,
            equipment,
            job,
            spec,
            reaped: Reaped::default(),
            facts: Facts::default(),
            window,
            meter: None,
            service: None,
        }
    }

    /// Also returns whether the batch may go on without the supervisor's say.
    pub fn run(mut self, batch: u64, command: &mut Prepared) -> (Execution, bool) {
        let Self { job, spec, .. } = self;
        let suspended = time_suspended();
        let timestamp = Timestamp::now();
        let forks_before = spec.notes_pids.then(PidRange::forks);
        let counters = Counters::open(&spec.counters);
        if spec.argv.is_empty() {
            self.reaped.leader_exit = Some(ProcessExit::Code(0));
        } else if self.cutoff().has_passed() {
            self.facts.stopped_by_keeper = Some(Ending::CutOff);
        } else {
            self.service = spec.service.as_ref().map(|file| ServiceMeter::start(file.as_path()));
            self.execute(command);
        }
        let service = self.finish_service();

        if self.events.leaving {
            self.events.note_what_runs();
        }
        let so_far = ending::classify(spec, &self.facts);
        let remains = leftovers::handle(self.events, &mut self.reaped, job.task, &so_far, spec.after);
        self.facts.exit =
            if matches!(so_far, Ending::NotStarted(_)) { None } else { self.reaped.leader_exit };
        let io = self.equipment.io.take(self.window.first_schedule);
        let counters = counters.take();
        if self.equipment.terminal.as_mut().is_some_and(|terminal| terminal.take_back(self.facts.exit)) {
            self.facts.was_interrupted = true;
            self.events.cutoff.work = Moment::now();
        }
        let was_paused = std::mem::take(&mut self.events.pauses.is_unreported);
        let disturbed = was_paused || time_suspended() - suspended > SUSPEND_SLACK;
        if spec.timed && ending::has_passed(spec, &self.facts) {
            self.wait_for_late_term();
        }
        let printed = self.events.drain.finish(spec.capture || !ending::has_passed(spec, &self.facts));
        self.facts.printed = printed.length;

        // The sampler must learn of a newly kept process before the next sample.
        let has_kept = spec.after == After::Keep && remains.left.is_some();
        let goes_on =
            ending::has_passed(spec, &self.facts) && !has_kept && !disturbed && remains.survivors.is_empty();
        let execution = Execution {
            batch,
            sequence: job.sequence,
            task: job.task,
            round: job.round,
            ending: ending::classify(spec, &self.facts),
            pid: self.window.leader,
            pids: forks_before.map(|forks| PidRange::since(self.window.leader, forks)),
            exit: self.facts.exit,
            started: self.window.started,
            timestamp,
            wall: self.window.wall,
            queued: self.queued(),
            usage: self.reaped.usage,
            io,
            counters,
            disturbed,
            leftovers: remains.left,
            survivors: remains.survivors,
            service,
            printed,
        };
        (execution, goes_on)
    }

    /// A signal that stops the whole run may reach the service first, and is then not its failure.
    fn finish_service(&mut self) -> Option<ServiceUsage> {
        let used = self.service.take()?.finish();
        if used.is_none() {
            self.wait_for_cutoff(ending::wait_after_failure(Some(ProcessExit::Signal(libc::SIGTERM))));
            let is_stopping = self.events.leaving || self.cutoff().has_passed();
            self.facts.stopped_by_keeper =
                Some(if is_stopping { Ending::CutOff } else { Ending::ServiceDied });
        }
        used
    }

    fn cutoff(&self) -> Moment {
        if self.job.task.is_closing() { self.events.cutoff.closing } else { self.events.cutoff.work }
    }

    fn execute(&mut self, command: &mut Prepared) {
        let Equipment { launcher, environment, .. } = &*self.equipment;
        let started = command
            .evict()
            .and_then(|()| command.start(self.job, launcher, environment, &mut self.events.drain));
        let running = match started {
            Ok(running) => running,
            Err(reason) => {
                return self.facts.stopped_by_keeper = Some(Ending::NotStarted(reason.to_string()));
            }
        };
        self.reaped.leader = Some(running.leader);
        self.window.leader = running.leader.as_raw();
        let paused_before = self.events.pauses.total;
        let (ended, stopped) = self.wait_for_exit();

        let launched = self.equipment.launcher.launched();
        self.window.started = launched.started.unwrap_or(self.window.started);
        self.window.wall = ended - self.window.started - (self.events.pauses.total - paused_before);
        self.window.first_schedule = Schedule::parse(&launched.noted);
        let not_executed = launched.error.map(|error| Ending::NotStarted(command.explain(&error)));
        self.facts.stopped_by_keeper = not_executed.or(stopped);
        self.take_snapshot();
        let exit = self.reaped.leader_exit;
        if self.facts.stopped_by_keeper.is_none() && exit.is_some_and(|exit| !self.spec.accepts(exit)) {
            self.wait_for_cutoff(ending::wait_after_failure(exit));
            self.facts.stop_followed_failure = self.cutoff().has_passed();
        }
    }

    fn meter(&mut self) -> &mut Meter {
        self.meter.get_or_insert_with(|| Meter::new(Pid::this(), self.events.children.spared.clone()))
    }

    fn take_snapshot(&mut self) {
        let is_over_memory = matches!(self.facts.stopped_by_keeper, Some(Ending::OverMemory(_)));
        let is_killed = is_over_memory
            || matches!(
                self.facts.stopped_by_keeper,
                Some(Ending::TimedOut | Ending::OverCpu(_) | Ending::CutOff)
            );
        let Some(file) = self.spec.snapshot.as_ref().filter(|_| is_killed && !self.events.leaving) else {
            return;
        };
        let roots = self.events.children.remaining(&mut self.reaped);
        let usage = self.meter().measure();
        let facts = Snapshot {
            task: self.job.task,
            age: self.window.wall,
            silent: self.events.drain.silence(),
            cpu: usage.cpu,
            memory: usage.memory,
            io: usage.io,
            threads: Vec::new(),
            left_out: 0,
        };
        let stop = || {
            roots.iter().filter(|_| is_over_memory).for_each(|&root| children::signal(root, Signal::SIGSTOP))
        };
        // The job fails for its own reason, with a snapshot or without.
        let _ = snapshot::take(facts, roots.clone(), stop, file.as_path());
    }

    fn wait_for_cutoff(&mut self, timeout: Nanos) {
        let until = Moment::now() + timeout;
        while !until.has_passed() && !self.events.leaving && !self.cutoff().has_passed() {
            self.events.idle(until);
        }
    }

    fn wait_for_late_term(&mut self) {
        let is_suspicious = ending::looks_terminated(self.facts.exit)
            && self.equipment.exit_as_if_terminated.insert(self.job.task);
        if let Some(timeout) = ending::wait_after_success(self.window.wall, is_suspicious) {
            self.wait_for_cutoff(timeout);
        }
        self.facts.term_followed_success = self.events.terminated;
    }

    /// Returns when the leader's exit was seen, or else when and why we stopped waiting for it.
    fn wait_for_exit(&mut self) -> (Moment, Option<Ending>) {
        let spec = self.spec;
        let began = Moment::now();
        let paused_before = self.events.pauses.total;
        let is_limited = spec.limits.memory.is_some() || spec.limits.cpu_time.is_some();
        let mut poll_at = if is_limited { began + LIMIT_INTERVAL } else { Moment::NEVER };

        self.window.waits = spec.samples_waits.then(Waits::new);
        let timeout = |events: &EventLoop| match (spec.limits.timeout, events.pauses.current) {
            (Some(timeout), None) => began + timeout + (events.pauses.total - paused_before),
            _ => Moment::NEVER,
        };
        let mut queued_when_alive = None;
        let ending = loop {
            let sample_at = self.window.waits.as_ref().map_or(Moment::NEVER, |waits| waits.due);
            let wake = self.events.wait(
                timeout(self.events)
                    .min(poll_at)
                    .min(sample_at)
                    .min(self.service.as_ref().map_or(Moment::NEVER, |service| service.due))
                    .min(self.cutoff()),
                spec.compared,
            );
            if wake.death {
                if let Some(ended) = self.reap_until_leader(wake.queued_before) {
                    let unseen = wake.queued_before.zip(queued_when_alive).map(|(now, then)| now - then);
                    self.window.may_be_late = self.window.noticed_late + unseen.unwrap_or_default();
                    return (ended, None);
                }
                if let (Some(terminal), Some(leader)) = (&mut self.equipment.terminal, self.reaped.leader)
                    && !terminal.lend_if_wanted(leader)
                {
                    break Ending::WantsTerminal;
                }
            }
            queued_when_alive = wake.queued_before;
            if self.events.leaving || self.cutoff().has_passed() {
                break Ending::CutOff;
            }
            if spec.log_is_a_limit && self.events.drain.printed_by_job() > spec.log_limit {
                break Ending::OverLog;
            }
            if timeout(self.events).has_passed() {
                break Ending::TimedOut;
            }
            if let Some(waits) = self.window.waits.as_mut().filter(|waits| waits.due.has_passed()) {
                waits.sample();
            }
            if self.service.as_mut().is_some_and(|service| service.due.has_passed() && !service.poll()) {
                break Ending::ServiceDied;
            }
            if poll_at.has_passed() {
                let polled = Moment::now();
                let meter = self.meter();
                if let Some(ending) = exceeded(meter, &spec.limits) {
                    break ending;
                }
                poll_at = Moment::now() + LIMIT_INTERVAL.max(polled.elapsed().times(LIMIT_INTERVAL_FACTOR));
            }
        };
        (Moment::now(), Some(ending))
    }

    /// Reaps the children that have ended. If the leader is one of them, stops there and returns when it was seen.
    fn reap_until_leader(&mut self, queued_before: Option<Nanos>) -> Option<Moment> {
        self.events.children.acknowledge();
        while let ChildStatus::Ended(child) = sys::peek() {
            if Some(child) == self.reaped.leader {
                let ended = Moment::now();
                if let Some(late) =
                    queued_before.and_then(|before| Some(self.events.own_queueing()? - before))
                {
                    self.window.noticed_late = late;
                    self.window.last_schedule = Schedule::of(child);
                }
                self.events.children.reap(child, &mut self.reaped);
                return Some(ended);
            }
            let children = &mut self.events.children;
            if children.spared.contains(&child) {
                // Its lifetime of I/O is no part of the job during which it happens to end.
                self.equipment.io.excluding(|| children.reap(child, &mut self.reaped));
            } else {
                children.reap(child, &mut self.reaped);
            }
        }
        None
    }

    /// The part of the wall time that was spent waiting for a CPU. Unless it was sampled, it is unknown if the job
    /// had other threads or processes, since the leader may then have queued behind those.
    fn queued(&self) -> Option<Nanos> {
        let Window { wall, noticed_late, may_be_late, .. } = self.window;
        let cpu = self.reaped.usage.cpu();
        let of_leader =
            self.window.first_schedule.zip(self.window.last_schedule).and_then(|(first, last)| {
                let is_one_thread = last.ran > Nanos::ZERO && cpu <= last.ran.times(1.005) + EXIT_CPU_SLACK;
                is_one_thread.then(|| last.queued - first.queued)
            });
        match (self.window.waits.as_ref().map(|waits| wall - cpu - waits.total), of_leader) {
            // The kernel's account is exact, but for how late we saw the exit.
            (Some(sampled), Some(least)) => Some(sampled.clamp(least, least + may_be_late)),
            (Some(sampled), None) => Some(sampled),
            (None, least) => least.map(|least| least + noticed_late).filter(|&queued| queued < wall),
        }
    }
}

fn exceeded(meter: &mut Meter, limits: &Limits) -> Option<Ending> {
    let usage = meter.unchanged().unwrap_or_else(|| meter.measure());
    if limits.memory.is_some_and(|limit| usage.memory > limit) {
        Some(Ending::OverMemory(usage.memory))
    } else if limits.cpu_time.is_some_and(|limit| usage.cpu > limit) {
        Some(Ending::OverCpu(usage.cpu))
    } else {
        None
    }
}
