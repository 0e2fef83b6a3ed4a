//! Decides what an execution amounts to. A workload's failure is data, never an `Err`.

use std::collections::HashSet;

use journal::{
    Benchmark, BenchmarkId, Better, Bytes, Exit, ExitCodes, Failure, FailureKind, Figure, HarnessResults,
    Leftovers, MemorySource, Nanos, OsText, Outcome, Plan, Reading, Sample, Step, Task, TaskResult,
};
use nix::sys::signal::Signal;

use super::harnesses;
use super::output::Patterns;
use crate::actors::message::{Brief, Observed};
use crate::evidence::worker;
use crate::keeper::protocol::{CAPTURE_LIMIT, Ending, Execution};
use crate::words;

const TAIL_LINES: usize = 12;
/// A file's times come from a clock that lags by up to one tick.
const CLOCK_SLACK: Nanos = Nanos::from_millis(20);
const TERMINAL_REMEDY: &str = "; nobody can answer a prompt here, so allow the command in sudoers with NOPASSWD, or use --cold, which needs no privilege";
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
        let Observed { execution, tree_peak, is_salvaged, timeline } = observed;
        let peak_memory = tree_peak.max(execution.usage.largest_process);
        // The keeper looks at intervals, so an execution may have gone over a limit and still exited.
        let limits = &benchmark.limits;
        let ending = match execution.ending.clone() {
            Ending::CutOff => return TaskResult::CutOff,
            // By now, the results file may be a later run's.
            _ if is_salvaged && step == Step::Sample && benchmark.results_file().is_some() => {
                return TaskResult::CutOff;
            }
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
            let mut metrics = self.patterns.check(benchmark, &execution.printed)?;
            // A batch may hold several warmups, of which only the last one's file is left.
            metrics.extend(
                benchmark
                    .harness
                    .as_ref()
                    .filter(|_| step == Step::Sample)
                    .map(|harness| inner(benchmark, harness, &execution))
                    .transpose()?
                    .into_iter()
                    .flatten(),
            );
            let counted = execution
                .counters
                .iter()
                .filter_map(|(name, count)| Some((name.clone(), *count.value()? as f64)));
            metrics.extend(counted.map(|(name, value)| Figure {
                name,
                unit: String::new(),
                better: Better::Lower,
                value,
            }));
            Ok((exit, metrics))
        });
        let (exit, metrics) = match checked {
            Err(failure) => return failed(failure, &execution),
            Ok(_) if step == Step::Warmup => return TaskResult::Passed,
            Ok(checked) => checked,
        };
        let memory_source =
            if is_salvaged && execution.wall > TOO_SHORT_TO_SAMPLE && benchmark.worker.is_none() {
                MemorySource::Unobserved
            } else if peak_memory > execution.usage.largest_process {
                MemorySource::SampledPss
            } else {
                MemorySource::LargestProcess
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
            unavailable: execution
                .counters
                .iter()
                .filter_map(|(name, count)| {
                    if let Reading::Unavailable(why) = count {
                        Some((name.clone(), why.clone()))
                    } else {
                        None
                    }
                })
                .collect(),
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

/// The inner benchmarks of a harness.
fn inner(
    benchmark: &Benchmark,
    harness: &HarnessResults,
    execution: &Execution,
) -> Result<Vec<Figure>, Failure> {
    let read = |name: &OsText| {
        let path = benchmark.place.folder.as_path().join(name.as_path());
        let metadata = path.metadata().map_err(|error| error.to_string())?;
        let age = metadata
            .modified()
            .ok()
            .and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok())
            .map(Nanos::from);
        if age.is_some_and(|written| written + CLOCK_SLACK < execution.timestamp.0) {
            return Err("this execution did not write it".to_owned());
        }
        if !metadata.is_file() || metadata.len() > CAPTURE_LIMIT as u64 {
            return Err(format!(
                "it is not a regular file of at most {}",
                words::size(Bytes(CAPTURE_LIMIT as u64))
            ));
        }
        std::fs::read(path).map(OsText).map_err(|error| error.to_string())
    };
    let text = harness.file.as_ref().map_or_else(|| Ok(execution.printed.stdout.clone()), read);
    text.and_then(|text| harnesses::read(harness.kind, &super::output::plain(&text))).map_err(|problem| {
        let source = harness.file.as_ref().map_or("stdout".into(), ToString::to_string);
        Failure::new(
            FailureKind::Metric,
            format!("the {} results in {source}: {problem}", words::name_of(&harness.kind)),
        )
    })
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
    let is_prompt = output_tail.lines().any(|line| {
        line.starts_with("sudo: ") && ["terminal", "tty", "password"].iter().any(|word| line.contains(word))
    });
    let message = failure.message + if is_prompt { TERMINAL_REMEDY } else { "" };
    TaskResult::Failed(Failure { exit: execution.exit, output_tail, message, kind: failure.kind })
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
        (Ending::WantsTerminal, _) => {
            (FailureKind::NotStarted, format!("it waits for the terminal{TERMINAL_REMEDY}"))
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
