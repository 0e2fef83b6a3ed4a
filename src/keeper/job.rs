//! One job from start to settlement: its timed window, its limits and its accounts.

use journal::{Exit, Limits, Nanos, Reading, Timestamp, Usage};
use nix::unistd::Pid;

use super::accounts::{Schedule, plus_one_read};
use super::command::Prepared;
use super::counters::Counters;
use super::leftovers::LINGER;
use super::protocol::{After, Ending, Execution, Job, Printed, Spec};
use super::serve::Keeper;
use crate::linux::clock::{Moment, time_suspended};
use crate::linux::sys::{self, Children};
use crate::linux::tree::Meter;

/// How often memory and CPU time are held against their limits.
const LIMIT_INTERVAL: Nanos = Nanos::from_millis(10);
/// The time that a batch system or a service manager may take to send TERM to each process of a job.
const SIGNAL_SPREAD: Nanos = Nanos::from_millis(500);
/// The part of a good sample's time for which we allow that, unless it is less than a wake-up is worth.
const SPREAD_SHARE: f64 = 0.01;
const LEAST_SPREAD: Nanos = Nanos::from_millis(1);
/// The CPU time that a process may still be charged after it has told us of its exit.
const LAST_BREATH: Nanos = Nanos(50_000);
/// The two clocks that reveal a suspend are not read at the same instant.
const SUSPEND_SLACK: Nanos = Nanos::from_millis(500);

/// The end of a timed window.
struct End {
    at: Moment,
    ending: Ending,
    /// The leader's schedule, and how long we queued for a CPU before we could read the clock.
    queueing: Option<(Schedule, Nanos)>,
}

/// What is known of a compared job's waits for a CPU.
#[derive(Default)]
struct Queueing {
    at_start: Option<Schedule>,
    at_end: Option<(Schedule, Nanos)>,
}

impl Keeper<'_> {
    /// Runs one job. Also returns whether the batch may go on without the supervisor's say.
    pub fn execute(&mut self, batch: u64, job: &Job, command: &mut Prepared) -> (Execution, bool) {
        let spec = command.spec;
        let suspended = time_suspended();
        self.family.usage = Usage::default();
        self.drain.begin(spec, job.digest);
        let mut execution = Execution {
            batch,
            sequence: job.sequence,
            task: job.task,
            round: job.round,
            ending: Ending::Exited,
            pid: 0,
            exit: None,
            started: Moment::now(),
            timestamp: Timestamp::now(),
            wall: Nanos::ZERO,
            queued: None,
            usage: Usage::default(),
            io: Reading::Unavailable(String::new()),
            counters: Vec::new(),
            disturbed: false,
            leftovers: None,
            survivors: Vec::new(),
            printed: Printed::default(),
        };
        let (mut queueing, counters) = (Queueing::default(), Counters::open(&spec.counters));
        if spec.argv.is_empty() {
            self.family.leader_exit = Some(Exit::Code(0));
        } else if self.cutoff_for(job).has_passed() {
            execution.ending = Ending::CutOff;
        } else {
            queueing = self.time(job, command, &mut execution);
        }
        self.settle(spec.after, &mut execution);
        self.account(&queueing, &mut execution);
        execution.counters = counters.take();
        if self.terminal.as_mut().is_some_and(|terminal| terminal.take_back(execution.exit)) {
            (execution.ending, self.cutoff.work) = (Ending::CutOff, Moment::now());
        }

        let was_paused = std::mem::take(&mut self.disturbed);
        execution.disturbed = was_paused || time_suspended() - suspended > SUSPEND_SLACK;
        let mut passed =
            execution.ending == Ending::Exited && execution.exit.is_some_and(|exit| spec.accepts(exit));
        if passed && spec.timed && self.was_cut_short(job, &execution) {
            (execution.ending, passed) = (Ending::CutOff, false);
        }
        execution.printed = self.drain.finish(!passed || spec.capture);
        if spec.log_is_a_limit
            && execution.printed.length > spec.log_limit
            && execution.ending == Ending::Exited
        {
            execution.ending = Ending::OverLog;
        }
        // The sampler must learn of a newly kept process before the next sample.
        let kept = spec.after == After::Keep && execution.leftovers.is_some();
        let goes_on = passed && !kept && !execution.disturbed && execution.survivors.is_empty();
        (execution, goes_on)
    }

    fn cutoff_for(&self, job: &Job) -> Moment {
        if job.task.is_closing() { self.cutoff.closing } else { self.cutoff.work }
    }

    /// The timed window: from the child's last act before `execve` until we see the leader dead.
    fn time(&mut self, job: &Job, command: &mut Prepared, execution: &mut Execution) -> Queueing {
        let running = match command
            .evict()
            .and_then(|()| command.start(job, &self.launcher, &self.environment, &mut self.drain))
        {
            Ok(running) => running,
            Err(reason) => {
                execution.ending = Ending::NotStarted(reason);
                return Queueing::default();
            }
        };
        self.family.leader = Some(running.leader);
        execution.pid = running.leader.as_raw();
        let paused_before = self.paused.0;
        let end = self.watch(job, command.spec);
        let launched = self.launcher.launched();
        execution.started = launched.started.unwrap_or(execution.started);
        execution.wall = end.at - execution.started - (self.paused.0 - paused_before);
        execution.ending =
            launched.error.map_or(end.ending, |error| Ending::NotStarted(command.explain(&error)));
        if execution.ending == Ending::Exited
            && self.family.leader_exit.is_some_and(|exit| !command.spec.accepts(exit))
        {
            // A signal that stops the whole run may have reached the workload first.
            self.await_cutoff(
                job,
                if is_terminated(self.family.leader_exit) { SIGNAL_SPREAD } else { LINGER },
            );
            if self.cutoff_for(job).has_passed() {
                execution.ending = Ending::CutOff;
            }
        }
        Queueing { at_start: Schedule::parse(&launched.noted), at_end: end.queueing }
    }

    fn await_cutoff(&mut self, job: &Job, patience: Nanos) {
        let until = Moment::now() + patience;
        while !until.has_passed() && !self.leaving && !self.cutoff_for(job).has_passed() {
            self.idle(until);
        }
    }

    /// A workload may answer TERM with a good exit, which must not pass for a whole sample. So a long
    /// one is followed by a short wait for the TERM that we would get too.
    fn was_cut_short(&mut self, job: &Job, execution: &Execution) -> bool {
        let is_news = is_terminated(execution.exit) && self.exit_as_if_terminated.insert(job.task);
        let patience = if is_news { SIGNAL_SPREAD } else { execution.wall.times(SPREAD_SHARE) };
        if patience >= LEAST_SPREAD {
            self.await_cutoff(job, patience.min(SIGNAL_SPREAD));
        }
        self.terminated
    }

    /// Waits for the leader to exit, or for a reason to end it.
    fn watch(&mut self, job: &Job, spec: &Spec) -> End {
        let (began, paused_before) = (Moment::now(), self.paused.0);
        let limits = &spec.limits;
        let limited = limits.memory.is_some() || limits.cpu_time.is_some();
        let (mut meter, mut look_at) = (None, if limited { began + LIMIT_INTERVAL } else { Moment::NEVER });
        let timeout = |keeper: &Self| match (limits.timeout, keeper.paused) {
            (Some(timeout), (paused, None)) => began + timeout + (paused - paused_before),
            _ => Moment::NEVER,
        };
        let ending = loop {
            let wake = self.wait(timeout(self).min(look_at).min(self.cutoff_for(job)), spec.compared);
            if wake.death
                && let Some(end) = self.reap_until_leader(wake.queued_before)
            {
                return end;
            }
            if wake.death
                && self
                    .terminal
                    .as_mut()
                    .zip(self.family.leader)
                    .is_some_and(|(terminal, leader)| !terminal.lend_if_wanted(leader))
            {
                break Ending::WantsTerminal;
            }
            if self.leaving || self.cutoff_for(job).has_passed() {
                break Ending::CutOff;
            }
            if spec.log_is_a_limit && self.drain.printed_by_job() > spec.log_limit {
                break Ending::OverLog;
            }
            if timeout(self).has_passed() {
                break Ending::TimedOut;
            }
            if look_at.has_passed() {
                let looked = Moment::now();
                let meter = meter.get_or_insert_with(|| Meter::new(Pid::this(), self.family.spared.clone()));
                if let Some(ending) = exceeded(meter, limits) {
                    break ending;
                }
                look_at = Moment::now() + LIMIT_INTERVAL.max(looked.elapsed().times(20.0));
            }
        };
        End { at: Moment::now(), ending, queueing: None }
    }

    /// Reaps the children that have ended, and stops at the leader if it is one of them.
    fn reap_until_leader(&mut self, queued_before: Option<Nanos>) -> Option<End> {
        self.family.acknowledge();
        while let Children::Ended(child) = sys::peek() {
            if Some(child) == self.family.leader {
                let at = Moment::now();
                let late = queued_before.and_then(|before| Some(self.own_queueing()? - before));
                let queueing = late.and_then(|late| Some((Schedule::of(child)?, late)));
                self.family.reap(child);
                return Some(End { at, ending: Ending::Exited, queueing });
            }
            self.reap_other(child);
        }
        None
    }

    /// A spared child's lifetime of I/O is no part of the job during which it happens to end.
    fn reap_other(&mut self, child: Pid) {
        let before = self.family.spared.contains(&child).then(|| self.read_io()).flatten();
        self.family.reap(child);
        if let (Some(base), Some(before), Some(after)) =
            (self.io_before, before, before.and_then(|_| self.read_io()))
        {
            self.io_before = Some(base.zip(after.zip(before, u64::saturating_sub), u64::saturating_add));
        }
    }

    fn account(&mut self, queueing: &Queueing, execution: &mut Execution) {
        execution.exit =
            self.family.leader_exit.take().filter(|_| !matches!(execution.ending, Ending::NotStarted(_)));
        execution.usage = self.family.usage;
        if let (Some(at_start), Some((at_end, noticed_late))) = (queueing.at_start, queueing.at_end) {
            // With other threads or processes, the leader may have queued behind its own kin.
            let alone =
                at_end.ran > Nanos::ZERO && execution.usage.cpu() <= at_end.ran.times(1.005) + LAST_BREATH;
            let queued = at_end.queued - at_start.queued + noticed_late;
            execution.queued = (alone && queued < execution.wall).then_some(queued);
        }

        let after = self.read_io();
        let before = std::mem::replace(&mut self.io_before, after);
        // The child's reading of its own schedule is no part of the workload.
        let before =
            before.map(|io| queueing.at_start.map_or(io, |read| plus_one_read(io, read.length.into())));
        execution.io = match (before.zip(after), &self.io) {
            (Some((before, after)), _) => Reading::Value(after.zip(before, u64::saturating_sub)),
            (None, Err(error)) => Reading::Unavailable(format!("/proc/self/io: {error}")),
            (None, Ok(_)) => Reading::Unavailable("/proc/self/io could not be read".into()),
        };
    }
}

fn is_terminated(exit: Option<Exit>) -> bool {
    matches!(exit, Some(Exit::Signal(libc::SIGTERM) | Exit::Code(143)))
}

fn exceeded(meter: &mut Meter, limits: &Limits) -> Option<Ending> {
    let look = meter.unchanged().unwrap_or_else(|| meter.look());
    let memory = limits.memory.filter(|&limit| look.memory > limit).map(|_| Ending::OverMemory(look.memory));
    memory.or(limits.cpu_time.filter(|&limit| look.cpu > limit).map(|_| Ending::OverCpu(look.cpu)))
}
