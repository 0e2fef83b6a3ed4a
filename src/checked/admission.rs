//! Holds an answer against what the kernel saw of the worker, and against what its suite declares.
//!
//! These rules apply once, when the worker has run. `verify` does not repeat them, so they can become stricter
//! without turning an older run's evidence false.

use std::collections::BTreeSet;

use journal::{Assignment, Nanos, ProcessExit, Sample};

use super::protocol::{Iteration, named_counters};
use super::rejection::Checker;

/// A worker reads its CPU time in clock ticks, once at each end of each iteration.
const CPU_SLACK: Nanos = Nanos::from_millis(40);
/// In a shorter time, a process's start-up may well be all but a thousandth of it.
const MIN_JUDGED_LIFE: Nanos = Nanos::from_millis(50);
/// The same for what an iteration does besides its operations.
const MIN_JUDGED_ITERATIONS: Nanos = Nanos(100_000);

/// `cpus` is the number that the run may use.
pub fn check(
    iterations: &[Iteration],
    assignment: &Assignment,
    process: &Sample,
    cpus: usize,
    checker: &mut Checker,
) {
    if process.exit != ProcessExit::Code(0) {
        checker.mismatch("the exit of a completed worker", ProcessExit::Code(0), process.exit);
    }
    check_times(iterations, assignment, process, cpus, checker);
    for (index, (name, whole)) in process.io.value().into_iter().flat_map(named_counters).enumerate() {
        let deltas = iterations.iter().filter_map(|one| one.io.as_ref()?.all()[index].delta);
        checker.at_most(
            &format!("the sum of io.{name}.delta"),
            whole,
            "the total of the process",
            sum(deltas),
        );
    }
    check_operations(iterations, assignment, checker);
    let first_repetition = iterations.iter().find(|one| !one.warmup);
    for (position, one) in iterations.iter().enumerate() {
        checker.within(format_args!("iterations[{position}]"), |checker| {
            if let (false, Some(first)) = (one.warmup, first_repetition) {
                check_corpus(one, assignment, first, checker);
            }
        });
    }
}

fn sum(values: impl Iterator<Item = u64>) -> u128 {
    values.map(u128::from).sum()
}

fn check_times(
    iterations: &[Iteration],
    assignment: &Assignment,
    process: &Sample,
    cpus: usize,
    checker: &mut Checker,
) {
    let wall = sum(iterations.iter().map(|one| one.wall_ns));
    let cpu = sum(iterations.iter().flat_map(|one| [one.user_ns, one.system_ns]));
    let slack = CPU_SLACK.times(iterations.len() as f64);
    let cpu_field = "the sum of user_ns and system_ns";
    checker.at_most("the sum of wall_ns", process.wall.0, "the life of the process", wall);
    checker.at_most(cpu_field, (process.usage.cpu() + slack).0, "the CPU time of the process", cpu);
    checker.at_most(
        cpu_field,
        wall * cpus as u128 + u128::from(slack.0),
        "the sum of wall_ns on every CPU",
        cpu,
    );

    // Microseconds that are given as nanoseconds cover less than a thousandth of the time around them.
    let mut covers = |field: &str, part: u128, whole: u128, min_judged: Nanos, what: &str| {
        let min = (whole as f64 * assignment.min_timed_share) as u128;
        if whole >= min_judged.0.into() && part < min {
            let percent = assignment.min_timed_share * 100.0;
            let remedy = "give nanoseconds, or lower `min_timed_share` in [worker]";
            checker.problem(
                field,
                format_args!("expected at least {min} ({percent}% of {what}), found {part} ({remedy})"),
            );
        }
    };
    covers("the sum of wall_ns", wall, process.wall.0.into(), MIN_JUDGED_LIFE, "the life of the process");
    let samples =
        iterations.iter().flat_map(|one| one.operations.values()).flat_map(|timings| &timings.samples_ns);
    if samples.clone().next().is_some() {
        covers(
            "the sum of samples_ns",
            sum(samples.copied()),
            wall,
            MIN_JUDGED_ITERATIONS,
            "the sum of wall_ns",
        );
    }
}

/// If the suite declares no operation, the first iteration's stand for them.
fn check_operations(iterations: &[Iteration], assignment: &Assignment, checker: &mut Checker) {
    let Some(uncounted) = &assignment.uncounted_operations else {
        let names = |one: &Iteration| one.operations.keys().cloned().collect::<BTreeSet<_>>();
        for (position, one) in iterations.iter().enumerate() {
            checker.same(&format!("iterations[{position}].operations"), &names(&iterations[0]), &names(one));
        }
        return;
    };
    let declared: BTreeSet<&String> =
        assignment.operations.iter().map(|(name, _)| name).chain(uncounted).collect();
    let reported: BTreeSet<&String> = iterations.iter().flat_map(|one| one.operations.keys()).collect();
    for name in reported.difference(&declared) {
        let remedy = "add it to the suite's [worker.operations], with \"*\" for any count";
        checker.problem("operations", format_args!("`{name}` is not declared ({remedy})"));
    }
}

fn check_corpus(iteration: &Iteration, assignment: &Assignment, first: &Iteration, checker: &mut Checker) {
    checker.same("corpus", &first.corpus, &iteration.corpus);
    let Some(corpus) = &iteration.corpus else {
        return checker.present("corpus", assignment.requires_corpus, false);
    };
    for (field, digest) in [
        ("corpus.schedule_sha256", &corpus.schedule_sha256),
        ("corpus.history_sha256", &corpus.history_sha256),
    ] {
        if digest.len() != 64 || !digest.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f')) {
            checker.mismatch(field, "64 hexadecimal digits in lower case", digest);
        }
    }
    if let Some(journal) = iteration.files.iter().find(|file| Some(&file.name) == iteration.journal.as_ref())
    {
        checker.same("corpus.history_sha256", &journal.sha256.to_lowercase(), &corpus.history_sha256);
    }
}
