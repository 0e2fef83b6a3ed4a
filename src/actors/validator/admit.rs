//! Decides what an execution amounts to. A workload's failure is data, never an `Err`.

use std::collections::HashSet;

use journal::{
    Benchmark, BenchmarkId, Exit, ExitCodes, Failure, FailureKind, Leftovers, MemorySource, Nanos, Outcome,
    Plan, Sample, Step, Task, TaskResult,
};
use nix::sys::signal::Signal;

use super::output::Patterns;
use crate::actors::message::{Brief, Observed};
use crate::evidence::worker;
use crate::keeper::protocol::{Ending, Execution};
use crate::words;

const TAIL_LINES: usize = 12;
/// The sampler would not have looked at a shorter execution anyway.
const TOO_SHORT_TO_SAMPLE: Nanos = Nanos::from_millis(20);

#[derive(Default)]
pub struct Admitter {
    patterns: Patterns,
}

impl Admitter {
    pub fn admit(&mut self, brief: &Brief, batch: Vec<Observed>) -> Vec<Outcome> {
        let (mut outcomes, mut failed) = (Vec::new(), HashSet::new());
        for observed in batch {
            let Execution { task, round, wall, ref leftovers, .. } = observed.execution;
            let leftovers = leftovers.clone();
            let result = match task {
                // The keeper cannot see that output is wrong, and ran on. Only the first failure counts.
                Task::Benchmark(id, Step::Warmup | Step::Sample) if failed.contains(&id) => continue,
                Task::Benchmark(id, step @ (Step::Warmup | Step::Sample)) => {
                    let result = self.measured(brief, id, step, observed);
                    if matches!(result, TaskResult::Failed(_)) {
                        failed.insert(id);
                    }
                    result
                }
                _ => unmeasured(&brief.plan, &observed.execution),
            };
            outcomes.push(Outcome { task, round, wall, result, leftovers });
        }
        outcomes
    }

    fn measured(&mut self, brief: &Brief, id: BenchmarkId, step: Step, observed: Observed) -> TaskResult {
        let benchmark = &brief.plan.benchmarks[id];
        let Observed { execution, tree_peak, timeline } = observed;
        let peak_memory = tree_peak.unwrap_or_default().max(execution.usage.largest_process);
        // The keeper looks at intervals, so an execution may have gone over a limit and still exited.
        let limits = &benchmark.limits;
        let ending = match execution.ending.clone() {
            Ending::CutOff => return TaskResult::CutOff,
            // Even a failure may be the pause's doing.
            _ if execution.disturbed => return TaskResult::Disturbed,
            Ending::Exited if limits.memory.is_some_and(|limit| peak_memory > limit) => {
                Ending::OverMemory(peak_memory)
            }
            Ending::Exited if limits.cpu_time.is_some_and(|limit| execution.usage.cpu() > limit) => {
                Ending::OverCpu(execution.usage.cpu())
            }
            ending => ending,
        };
        let checked = check_ending(
            &ending,
            &execution,
            if benchmark.worker.is_some() { &ExitCodes::Any } else { &benchmark.expect.exit_codes },
            Some(benchmark),
        )
        .and_then(|exit| {
            check_leftovers(&execution, benchmark.leftovers)?;
            Ok((exit, self.patterns.check(benchmark, &execution.printed)?))
        });
        let (exit, metrics) = match checked {
            Err(failure) => return failed(failure, &execution),
            Ok(_) if step == Step::Warmup => return TaskResult::Passed,
            Ok(checked) => checked,
        };
        let memory_source = match tree_peak {
            None if execution.wall > TOO_SHORT_TO_SAMPLE && benchmark.worker.is_none() => {
                MemorySource::Unobserved
            }
            _ if peak_memory > execution.usage.largest_process => MemorySource::SampledPss,
            _ => MemorySource::LargestProcess,
        };
        let sample = Sample {
            round: execution.round,
            epoch: brief.epoch,
            started: execution.timestamp,
            wall: execution.wall,
            queued: execution.queued,
            usage: execution.usage,
            peak_memory,
            memory_source,
            io: execution.io.clone(),
            exit,
            metrics,
            timeline,
            stdout: execution.printed.digest,
            repetition: None,
        };
        let Some(job) = worker::Job::of(&brief.plan, &brief.origin, &brief.folder, id) else {
            return TaskResult::Measured(Box::new(sample));
        };
        match job.validate(execution.pid, &sample) {
            Ok((samples, answer)) => TaskResult::Answered(samples, Box::new(answer)),
            Err(failure) => failed(failure, &execution),
        }
    }
}

/// A checkout, a build or a hook.
fn unmeasured(plan: &Plan, execution: &Execution) -> TaskResult {
    let (benchmark, leftovers) = match execution.task {
        _ if execution.ending == Ending::CutOff => return TaskResult::CutOff,
        Task::Build(side) => (None, plan.sides[side].build.as_ref().map(|build| build.leftovers)),
        Task::Checkout(_) => (None, None),
        Task::Benchmark(id, _) => (Some(&plan.benchmarks[id]), None),
    };
    check_ending(&execution.ending, execution, &ExitCodes::default(), benchmark)
        .and_then(|_| check_leftovers(execution, leftovers.unwrap_or_default()))
        .map_or_else(|failure| failed(failure, execution), |()| TaskResult::Passed)
}

fn failed(failure: Failure, execution: &Execution) -> TaskResult {
    let output_tail = words::last_lines(&execution.printed.tail, TAIL_LINES);
    TaskResult::Failed(Failure { exit: execution.exit, output_tail, ..failure })
}

fn check_ending(
    ending: &Ending,
    execution: &Execution,
    accepted: &ExitCodes,
    benchmark: Option<&Benchmark>,
) -> Result<Exit, Failure> {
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
        (Ending::OverLog, _) => {
            (FailureKind::LogLimit, "printed more than its log may hold; see `caps.log`".into())
        }
        (_, Some(exit)) if accepted.accepts(exit) => return Ok(exit),
        (_, Some(Exit::Code(code))) => {
            let wanted = match accepted {
                ExitCodes::Only(codes) if codes != &[0] => format!(", expected {}", words::list(codes, "or")),
                _ => String::new(),
            };
            (FailureKind::ExitCode, format!("ended with exit code {code}{wanted}"))
        }
        (_, Some(Exit::Signal(number))) => {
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
