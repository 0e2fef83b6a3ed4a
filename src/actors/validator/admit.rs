//! Decides what an execution amounts to. A workload's failure is data, never an `Err`.

use std::collections::HashSet;
use std::path::Path;

use journal::format::named;
use journal::{
    Benchmark, BenchmarkId, Better, ExitCodes, Failure, FailureKind, Figure, Leftovers, MemorySource, Nanos,
    Plan, ProcessExit, Reading, Sample, Step, Task, TaskOutcome, TaskResult, Traced,
};
use nix::sys::signal::Signal;

use super::output::{Patterns, TAIL_LINES};
use super::{inner, service};
use crate::actors::message::{Observed, ValidationContext};
use crate::analysis::coverage;
use crate::checked::CheckedWorker;
use crate::evidence::fingerprint::Fingerprinter;
use crate::keeper::protocol::{Ending, Execution};
use crate::linux::process::PidRange;
use crate::microbench::Results;
use crate::own_code::kinds::{is_elf, is_systems};
use crate::own_code::missing;
use crate::trace::Record;
use crate::words;

const MAX_LOADED: usize = 32;
const TERMINAL_REMEDY: &str = "; nobody can answer a prompt here, so allow the command in sudoers with NOPASSWD, or use --cold, which needs no privilege";
/// The sampler would not have scanned a shorter execution anyway.
const TOO_SHORT_TO_SAMPLE: Nanos = Nanos::from_millis(20);

#[derive(Default)]
pub struct Admitter {
    patterns: Patterns,
    programs: Fingerprinter,
}

impl Admitter {
    pub fn admit(&mut self, context: &ValidationContext, batch: Vec<Observed>) -> Vec<TaskOutcome> {
        let mut outcomes = Vec::new();
        let mut failed = HashSet::new();
        for observed in batch {
            let Execution { task, round, wall, ref leftovers, .. } = observed.execution;
            // What a traced execution leaves dies with its tracer.
            let leftovers = if matches!(task, Task::Benchmark(_, Step::Trace | Step::Profile)) {
                None
            } else {
                leftovers.clone()
            };
            let mut result = match task {
                Task::Benchmark(id, Step::Trace) => self.traced(context, id, &observed),
                // The keeper cannot see that output is wrong, and ran on. Only the first failure counts.
                Task::Benchmark(id, Step::Warmup | Step::Sample) if failed.contains(&id) => continue,
                Task::Benchmark(id, step @ (Step::Warmup | Step::Sample)) => {
                    let result = self.measured(context, id, step, &observed);
                    if matches!(result, TaskResult::Failed(_)) {
                        failed.insert(id);
                    }
                    result
                }
                Task::Benchmark(id, Step::Profile) => profiled(context, id, &observed.execution),
                Task::Benchmark(id, Step::Duet) => self.measured(context, id, Step::Duet, &observed),
                _ => unmeasured(context, &observed.execution),
            };
            if let TaskResult::Failed(failure) = &mut result
                && let Some(hint) = missing::hint(&context.plan, &context.folder, task, failure)
            {
                failure.message = format!("{}; {hint}", failure.message);
            }
            outcomes.push(TaskOutcome { task, round, wall, result, leftovers });
        }
        outcomes
    }

    fn traced(&mut self, context: &ValidationContext, id: BenchmarkId, observed: &Observed) -> TaskResult {
        let record = Record::load(&context.folder.trace(id, context.traces[id.0]));
        let problem = match (self.measured(context, id, Step::Warmup, observed), &record) {
            (result @ (TaskResult::CutOff | TaskResult::Disturbed), _) => return result,
            (_, Ok(Record { refusal: Some(refusal), .. })) => Some(refusal.clone()),
            (TaskResult::Passed, Ok(_)) => None,
            (TaskResult::Failed(Failure { kind: FailureKind::Timeout, .. }), _) => {
                Some("it times out under the tracer".into())
            }
            _ => Some("it fails under the tracer, as sanitizers, debuggers and sudo do".into()),
        };
        let has_written = record.as_ref().is_ok_and(|record| record.fixed_writes().next().is_some());
        let files = record.iter().flat_map(Record::files_read);
        let loaded = files.filter(|(path, used, _)| used.is_run && !is_systems(path) && is_elf(path));
        let loaded = loaded.take(MAX_LOADED).map(|(path, ..)| path.into()).collect();
        let program = record.ok().and_then(|record| record.final_program);
        let executable = program.and_then(|path| self.programs.file(path.as_path()).ok());
        TaskResult::Traced(Box::new(Traced { problem, executable, has_written, loaded }))
    }

    fn measured(
        &mut self,
        context: &ValidationContext,
        id: BenchmarkId,
        step: Step,
        observed: &Observed,
    ) -> TaskResult {
        let benchmark = &context.plan.benchmarks[id];
        let execution = &observed.execution;
        // By now, the results file may be a later run's.
        let is_lost = observed.is_salvaged && step == Step::Sample && benchmark.results_file().is_some();
        if execution.ending == Ending::CutOff || is_lost {
            return TaskResult::CutOff;
        }
        // Even a failure may be the pause's doing.
        if execution.disturbed {
            return TaskResult::Disturbed;
        }
        if execution.ending == Ending::ServiceDied {
            return TaskResult::Failed(service::died(context, id));
        }
        let sample = match self.check(&context.plan, id, step, observed) {
            Err(failure) => return failed(failure, execution),
            Ok(_) if step == Step::Warmup => return TaskResult::Passed,
            Ok((exit, results)) => sample(benchmark, observed, context.epoch, exit, results),
        };
        let Some(worker) = CheckedWorker::of(&context.plan, &context.origin, &context.folder, id) else {
            return TaskResult::Measured(Box::new(sample));
        };
        let pids = execution.pids.unwrap_or(PidRange { first: execution.pid, last: execution.pid });
        match worker.validate(pids, &sample) {
            Ok((samples, answer)) => TaskResult::Answered(samples, Box::new(answer)),
            Err(failure) => failed(failure, execution),
        }
    }

    /// Returns the exit and the metrics of an execution that did all that it had to.
    fn check(
        &mut self,
        plan: &Plan,
        id: BenchmarkId,
        step: Step,
        observed: &Observed,
    ) -> Result<(ProcessExit, Results), Failure> {
        let benchmark = &plan.benchmarks[id];
        let execution = &observed.execution;
        // The keeper polls at intervals, so an execution may have gone over a limit and still exited.
        let memory = observed.peak_memory();
        let cpu = execution.usage.cpu();
        let ending = match &execution.ending {
            Ending::Exited if benchmark.limits.memory.is_some_and(|limit| memory > limit) => {
                &Ending::OverMemory(memory)
            }
            Ending::Exited if benchmark.limits.cpu_time.is_some_and(|limit| cpu > limit) => {
                &Ending::OverCpu(cpu)
            }
            ending => ending,
        };
        let accepted = if benchmark.worker.is_some() && step == Step::Sample {
            &ExitCodes::Any
        } else {
            &benchmark.expect.exit_codes
        };
        let exit = check_ending(ending, execution, accepted, Some(benchmark))?;
        check_leftovers(execution, benchmark.leftovers)?;

        let mut results = Results {
            figures: self
                .patterns
                .check(benchmark, &execution.printed, |name| coverage::may_lack(plan, id, name))?,
            unavailable: Vec::new(),
        };
        // A batch may hold several warmups, of which only the last one's file is left.
        if step == Step::Sample
            && let Some(microbench) = &benchmark.microbench
        {
            let inner =
                inner::read(benchmark, microbench, plan.sides[benchmark.side].checkout.as_ref(), execution)?;
            results.figures.extend(inner.figures);
            results.unavailable.extend(inner.unavailable);
        }
        results.figures.extend(execution.service.iter().flat_map(|used| service::figures(*used)));
        for (name, count) in execution.counters.clone() {
            match count {
                Reading::Value(count) => {
                    results.figures.push(Figure::new(name, "", Better::Lower, count as f64))
                }
                Reading::Unavailable(reason) => results.unavailable.push((name, reason)),
            }
        }
        Ok((exit, results))
    }
}

fn sample(
    benchmark: &Benchmark,
    observed: &Observed,
    epoch: u32,
    exit: ProcessExit,
    results: Results,
) -> Sample {
    let execution = &observed.execution;
    let memory_source =
        if observed.is_salvaged && execution.wall > TOO_SHORT_TO_SAMPLE && benchmark.worker.is_none() {
            MemorySource::Unobserved
        } else if observed.tree_peak > execution.usage.largest_process {
            MemorySource::SampledPss
        } else {
            MemorySource::LargestProcess
        };

    Sample {
        round: execution.round,
        epoch,
        started: execution.timestamp,
        wall: execution.wall,
        queued: execution.queued,
        usage: execution.usage,
        peak_memory: observed.peak_memory(),
        memory_source,
        io: execution.io.clone(),
        exit,
        metrics: results.figures,
        unavailable: results.unavailable,
        timeline: observed.timeline.clone(),
        stdout: execution.printed.digest,
        repetition: None,
    }
}

/// The profile of an execution that failed says nothing of the benchmark.
fn profiled(context: &ValidationContext, id: BenchmarkId, execution: &Execution) -> TaskResult {
    let file = context.folder.profile(id);
    let planned = &context.plan.benchmarks[id];
    let has_passed = execution.exit.is_some_and(|exit| planned.expect.exit_codes.accepts(exit));
    if !has_passed
        && crate::stacks::profile::Profile::load(&file).is_ok_and(|profile| profile.problem.is_none())
    {
        let _ = std::fs::remove_file(file);
    }
    if execution.ending == Ending::CutOff { TaskResult::CutOff } else { TaskResult::Passed }
}

/// A checkout, a build or a hook.
fn unmeasured(context: &ValidationContext, execution: &Execution) -> TaskResult {
    let plan = &context.plan;
    let (benchmark, leftovers) = match execution.task {
        _ if execution.ending == Ending::CutOff => return TaskResult::CutOff,
        Task::Build(side) => (None, plan.sides[side].build.as_ref().map(|build| build.leftovers)),
        Task::Checkout(_) => (None, None),
        Task::Benchmark(id, _) => (Some(&plan.benchmarks[id]), None),
    };
    let checked = check_ending(&execution.ending, execution, &ExitCodes::default(), benchmark)
        .and_then(|_| check_leftovers(execution, leftovers.unwrap_or_default()));
    match (execution.task, checked) {
        (Task::Build(side), _)
            if context.starts_traced && is_broken_by_tracer(&context.folder.build_trace(side)) =>
        {
            TaskResult::Untraceable
        }
        (Task::Benchmark(_, Step::StartService), Err(_)) if context.starts_traced => TaskResult::Untraceable,
        (Task::Benchmark(id, Step::StartService), Err(failure)) => {
            TaskResult::Failed(service::not_ready(context, id, failure))
        }
        (_, Err(failure)) => failed(failure, execution),
        (Task::Checkout(side), Ok(())) => {
            let found = std::fs::read(context.folder.checked_out(side)).ok();
            found.and_then(|bytes| named::decode(&bytes).ok()).unwrap_or(TaskResult::Passed)
        }
        _ => TaskResult::Passed,
    }
}

fn is_broken_by_tracer(trace: &Path) -> bool {
    Record::load(trace).is_ok_and(|record| record.refusal.is_some() || record.needs_no_tracer)
}

fn failed(failure: Failure, execution: &Execution) -> TaskResult {
    let output_tail = words::last_lines(&execution.printed.tail.0, TAIL_LINES);
    let is_prompt = output_tail.lines().any(|line| {
        line.starts_with("sudo: ") && ["terminal", "tty", "password"].iter().any(|word| line.contains(word))
    });
    let message = failure.message + if is_prompt { TERMINAL_REMEDY } else { "" };
    let usage = execution.exit.map(|_| Box::new((execution.wall, execution.usage)));
    TaskResult::Failed(Failure { exit: execution.exit, output_tail, message, kind: failure.kind, usage })
}

fn check_ending(
    ending: &Ending,
    execution: &Execution,
    accepted: &ExitCodes,
    benchmark: Option<&Benchmark>,
) -> Result<ProcessExit, Failure> {
    let limits = benchmark.map(|benchmark| benchmark.limits.clone()).unwrap_or_default();
    let (kind, message) = match (ending, execution.exit) {
        (Ending::NotStarted(reason), _) => (FailureKind::NotStarted, reason.clone()),
        (Ending::TimedOut, _) => {
            (FailureKind::Timeout, format!("timed out after {}", words::time(execution.wall)))
        }
        (Ending::OverMemory(used), _) => {
            let limit = words::size(limits.memory.unwrap_or_default());
            (
                FailureKind::MemoryLimit,
                format!("went over its memory limit of {limit}, with {}", words::size(*used)),
            )
        }
        (Ending::OverCpu(used), _) => {
            let limit = words::time(limits.cpu_time.unwrap_or_default());
            (
                FailureKind::CpuLimit,
                format!("went over its CPU time limit of {limit}, with {}", words::time(*used)),
            )
        }
        (Ending::WantsTerminal, _) => {
            (FailureKind::NotStarted, format!("it waits for the terminal{TERMINAL_REMEDY}"))
        }
        (Ending::OverLog, _) => {
            (FailureKind::LogLimit, "printed more than its log may hold; see `caps.log`".into())
        }
        (_, Some(exit)) if accepted.accepts(exit) => return Ok(exit),
        (_, Some(ProcessExit::Code(code))) => {
            let wanted = match accepted {
                ExitCodes::Only(codes) if codes != &[0] => format!(", expected {}", words::list(codes, "or")),
                _ => String::new(),
            };
            (FailureKind::ExitCode, format!("ended with exit code {code}{wanted}"))
        }
        (_, Some(ProcessExit::Signal(number))) => {
            let name = Signal::try_from(number).map(|signal| format!(" ({signal})")).unwrap_or_default();
            (FailureKind::Signal, format!("was killed by signal {number}{name}"))
        }
        (_, None) => (FailureKind::Signal, "ended without an exit status".into()),
    };
    Err(Failure::new(kind, message))
}

fn check_leftovers(execution: &Execution, policy: Leftovers) -> Result<(), Failure> {
    match &execution.leftovers {
        Some(left) if policy == Leftovers::Fail => {
            Err(Failure::new(FailureKind::Leftovers, format!("left {} running", words::processes(left))))
        }
        _ => Ok(()),
    }
}
