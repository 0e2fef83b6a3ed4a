//! Turns a batch's tasks into jobs for the keepers.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use journal::{
    Benchmark, BenchmarkId, Bytes, ExitCodes, Leftovers, Limits, Mode, Nanos, OsText, Output, Pair, Place,
    Role, RunState, SideId, Step, Task,
};

use super::action::Slot;
use super::checkouts::is_base;
use super::schedule::{self, GroupView};
use super::{services, traces};
use crate::actors::message::starts_traced;
use crate::builds::SIDE_VARIABLE;
use crate::git;
use crate::keeper::protocol::{After, Iteration, Job, Spec, Work};
use crate::linux::clock::Moment;
use crate::own_code::redirect;
use crate::stacks::profiler;
use crate::store::{RunFolder, WorkerFiles};
use crate::trace;

/// The hidden command by which a checkout runs as a job, with a job's deadline, log and containment.
pub const CHECKOUT_COMMAND: &str = "check-out";

const BUILD_LOG_LIMIT: Bytes = Bytes(2 << 20);
/// A timeout that suits a sample may be far too short for its hooks.
const MIN_HOOK_TIMEOUT: Nanos = Nanos::from_secs(600);
/// A profiled execution may take this many times as long as a sample, and at most this much more.
const PROFILE_SLOWNESS: f64 = 4.0;
const PROFILE_TIME: Nanos = Nanos::from_secs(20);
/// Half of a duet has half a CPU.
const DUET_SLOWNESS: f64 = 2.0;

/// Empty unless the slots are duets.
fn duet_cpus(state: &RunState, slots: &[Slot]) -> Vec<usize> {
    let [(Task::Benchmark(one, Step::Duet), _), (Task::Benchmark(other, _), _), ..] = *slots else {
        return Vec::new();
    };
    let cpus = [(one, other), (other, one)]
        .into_iter()
        .find_map(|(baseline, candidate)| state.duet_cpus(Pair { baseline, candidate }));
    cpus.unwrap_or_default().iter().copied().take(slots.len() / 2).collect()
}

/// The keepers that a batch needs.
pub fn roles(state: &RunState, slots: &[Slot]) -> BTreeSet<Role> {
    match duet_cpus(state, slots).len() as u16 {
        0 => slots.iter().map(|(task, _)| task.role()).collect(),
        cpus => (0..2 * cpus).map(Role::Duet).collect(),
    }
}

/// The batch must have been recorded as started.
pub fn work(state: &RunState, folder: &RunFolder, slots: &[Slot]) -> Work {
    let comparison = GroupView::current(state).filter(|view| !view.group.pairs.is_empty());
    let compared = comparison.is_some();
    let duet_cpus = duet_cpus(state, slots);
    // For each task: its spec, and how many of its jobs there are so far.
    let mut tasks: IndexMap<Task, (Spec, u32)> = IndexMap::new();
    let mut jobs: Vec<Job> = Vec::new();
    for (sequence, &(task, round)) in (0..).zip(slots) {
        let entry = tasks.entry(task);
        let position = entry.index();
        let (_, earlier) = entry.or_insert_with(|| (spec(state, folder, task, compared), 0));
        let iteration = match task {
            Task::Benchmark(_, Step::Trace | Step::Profile | Step::Warmup) => Iteration::Warmup(round),
            Task::Benchmark(id, Step::Sample) => {
                Iteration::Sample(state.benchmarks[id].samples.len() as u32 + *earlier)
            }
            Task::Benchmark(_, Step::Duet) => Iteration::Sample(round),
            Task::Benchmark(id, Step::Conclude) => {
                // In a batch of its own, it follows the latest sample, unless something went wrong.
                let measured = &state.benchmarks[id];
                let went_well = !measured.has_failed() && state.cut_off.is_none();
                let latest = if went_well { (measured.samples.len() as u32).checked_sub(1) } else { None };
                jobs.last()
                    .map(|job| job.iteration)
                    .or(latest.map(Iteration::Sample))
                    .unwrap_or(Iteration::None)
            }
            _ => Iteration::None,
        };
        *earlier += 1;
        // A prepare hook and its execution are never parted, and share an iteration.
        let prepare = jobs.last_mut().filter(|job| matches!(job.task, Task::Benchmark(_, Step::Prepare)));
        let prepared = prepare.map(|job| job.iteration = iteration).is_some();
        jobs.push(Job {
            sequence,
            spec: position,
            task,
            round,
            iteration,
            padding: if task.role() == Role::Measure {
                comparison.map(|view| view.rng().padding(round))
            } else {
                None
            },
            digest: compared && iteration == Iteration::Sample(0) && task.role() == Role::Measure,
            may_yield: sequence > 0 && !prepared && !task.is_closing() && duet_cpus.is_empty(),
        });
    }
    let mut specs: Vec<Spec> = tasks.into_values().map(|(spec, _)| spec).collect();
    // Under a git hook, a build that runs git anywhere would otherwise act on the repository being committed.
    // `bench` times a command as the user's shell would run it.
    if state.plan.mode != Mode::Bench {
        specs.iter_mut().for_each(|spec| spec.place.scrub.extend(git::LOCAL_VARIABLES.map(Into::into)));
    }

    Work { batch: state.batches, specs, jobs, yield_at: Moment::now() + schedule::SLICE, duet_cpus }
}

fn spec(state: &RunState, folder: &RunFolder, task: Task, compared: bool) -> Spec {
    let has_workers = state.plan.workers().next().is_some();
    let limit = if has_workers { state.plan.settings.log_limit } else { BUILD_LOG_LIMIT };
    let plain = Spec::plain(Place::at(folder.path()), folder.log(&state.plan, task).into(), limit);
    let is_untraced = !matches!(task, Task::Benchmark(_, Step::Trace | Step::Profile | Step::Duet));
    let plain = Spec { snapshot: is_untraced.then(|| folder.snapshot(state.batches).into()), ..plain };
    let build_limits = Limits { timeout: state.plan.settings.build_timeout, ..Limits::default() };
    match task {
        Task::Checkout(side) => Spec { argv: checkout_argv(folder, side), limits: build_limits, ..plain },
        Task::Build(side) => match &state.plan.sides[side].build {
            Some(build) => Spec {
                argv: if starts_traced(state, task) {
                    trace::Request::plain(folder.build_trace(side).into(), build.command.argv.clone())
                        .command()
                } else {
                    build.command.argv.clone()
                },
                place: place(state, side, &build.place),
                after: after(build.leftovers),
                log_is_a_limit: has_workers,
                limits: build_limits,
                ..plain
            },
            None => plain,
        },
        Task::Benchmark(id, step) => {
            let benchmark = &state.plan.benchmarks[id];
            let argv = benchmark.command_for(step).map(|command| command.argv.clone()).unwrap_or_default();
            let own = Spec {
                argv,
                place: place(state, benchmark.side, &benchmark.place),
                log_limit: state.plan.settings.log_limit,
                ..plain
            };
            let spec = services::spec(state, folder, id, step, step_spec(benchmark, step, compared, own));
            match step {
                Step::Sample if benchmark.worker.is_some() => {
                    worker_spec(benchmark, &folder.worker(&state.plan, id), spec)
                }
                Step::Trace | Step::Profile | Step::Warmup => {
                    let spec = if benchmark.worker.is_some() {
                        worker_spec(benchmark, &folder.traced_worker(id), spec)
                    } else {
                        spec
                    };
                    match step {
                        Step::Trace => traced(state, folder, id, spec),
                        Step::Profile if benchmark.service.is_none() => profiled(state, folder, id, spec),
                        _ => spec,
                    }
                }
                Step::Duet => Spec {
                    limits: Limits {
                        timeout: spec.limits.timeout.map(|timeout| timeout.times(DUET_SLOWNESS)),
                        ..spec.limits.clone()
                    },
                    samples_waits: true,
                    ..spec
                },
                // The servers of a block live until its last cleanup hook has run.
                Step::Cleanup if state.block.as_ref().is_some_and(|block| block.owed.len() > 1) => {
                    Spec { after: After::Leave, ..spec }
                }
                _ => spec,
            }
        }
    }
}

/// Between revisions, a command also learns which one it is of. Both names of a side are of one length.
fn place(state: &RunState, side: SideId, planned: &Place) -> Place {
    let checkout = state.plan.sides[side].checkout.as_ref();
    let mut place = redirect::place(checkout, planned);
    place.env.extend(
        checkout.map(|_| (SIDE_VARIABLE.into(), if is_base(state, side) { "base" } else { "head" }.into())),
    );
    place
}

/// A worker's own answer says what its exit code means.
fn worker_spec(benchmark: &Benchmark, files: &WorkerFiles, mut spec: Spec) -> Spec {
    let paths = [("request", "RUNPROOF_REQUEST", files.request()), ("tmp", "TMPDIR", files.tmp())];
    for (name, variable, path) in paths {
        let placeholder = format!("{{{name}}}");
        let path = OsText::from(path);
        // In a shell's command, the variable keeps the path's own letters from being read as syntax.
        let value =
            if benchmark.command.shell.is_some() { format!("\"${variable}\"").into() } else { path.clone() };
        spec.argv.iter_mut().for_each(|word| word.replace(&placeholder, &value.0));
        spec.place.env.retain(|(declared, _)| declared.0 != variable.as_bytes());
        spec.place.env.push((variable.into(), path));
    }
    Spec { exit_codes: ExitCodes::Any, log_is_a_limit: true, capture: true, notes_pids: true, ..spec }
}

fn traced(state: &RunState, folder: &RunFolder, id: BenchmarkId, spec: Spec) -> Spec {
    let measured = &state.benchmarks[id];
    let request = trace::Request {
        program: measured.executable().map(|file| file.path.clone()).unwrap_or_default(),
        ..traces::request(state, id, &folder.trace(id, measured.traces.len()), spec.argv)
    };
    Spec { argv: request.command(), after: After::Kill, compared: false, counters: Vec::new(), ..spec }
}

/// The profiler's own time and memory would count against the benchmark's limits, so it has a timeout alone.
fn profiled(state: &RunState, folder: &RunFolder, id: BenchmarkId, spec: Spec) -> Spec {
    let planned = &state.plan.benchmarks[id];
    let repeats = !planned.concludes() && planned.worker.is_none() && planned.cold.is_empty();
    let slack = spec.limits.timeout.map_or(PROFILE_TIME, |own| PROFILE_TIME.min(own + profiler::REPEAT_TIME));
    let timeout = state.benchmarks[id].latest.unwrap_or_default().times(PROFILE_SLOWNESS) + slack;
    Spec {
        argv: profiler::command(&folder.profile(id), repeats, spec.argv),
        limits: Limits { timeout: Some(timeout), cpus: spec.limits.cpus, ..Limits::default() },
        output: Output::Null,
        log: folder.profile(id).with_extension("log").into(),
        log_is_a_limit: false,
        after: After::Kill,
        compared: false,
        capture: false,
        counters: Vec::new(),
        ..spec
    }
}

fn checkout_argv(folder: &RunFolder, side: SideId) -> Vec<OsText> {
    let words = ["/proc/self/exe", CHECKOUT_COMMAND, &side.0.to_string()].map(OsText::from);
    words.into_iter().chain([folder.path().into()]).collect()
}

fn after(leftovers: Leftovers) -> After {
    if leftovers == Leftovers::Keep { After::Keep } else { After::Kill }
}

fn step_spec(benchmark: &Benchmark, step: Step, compared: bool, mut own: Spec) -> Spec {
    let hook_limits = Limits {
        timeout: benchmark.limits.timeout.map(|timeout| timeout.max(MIN_HOOK_TIMEOUT)),
        ..Limits::default()
    };
    let output = if benchmark.output == Output::Inherit { Output::Inherit } else { Output::Pipe };
    match step {
        Step::Setup | Step::Prepare => Spec { limits: hook_limits, output, after: After::Leave, ..own },
        Step::Conclude | Step::Cleanup => {
            Spec { limits: hook_limits, output, after: After::Terminate, ..own }
        }
        Step::StartService => Spec { after: After::Leave, ..own },
        Step::StopService => Spec { after: After::Terminate, ..own },
        Step::ShellStart => {
            // The shell's last argument is the command.
            own.argv.last_mut().into_iter().for_each(|command| command.0.clear());
            Spec { limits: hook_limits, timed: true, ..own }
        }
        Step::Trace | Step::Warmup | Step::Sample | Step::Duet | Step::Profile => Spec {
            input: benchmark.input.clone(),
            output: benchmark.output.clone(),
            limits: benchmark.limits.clone(),
            after: after(benchmark.leftovers),
            exit_codes: benchmark.expect.exit_codes.clone(),
            timed: true,
            compared,
            cold: benchmark.cold.clone(),
            counters: benchmark.counters.clone(),
            capture: benchmark.microbench.is_some()
                || !benchmark.metrics.is_empty()
                || !benchmark.expect.stdout.is_empty(),
            ..own
        },
    }
}
