//! Does what `decide` says, and folds the events that the supervisor would journal.

use std::path::Path;

use clap::Parser;
use journal::{
    BenchmarkId, Binding, Bytes, CleanupResult, DuetRule, Entry, Event, Failure, FailureKind, Grade, Host,
    Level, MemorySource, Nanos, Origin, OsText, Overlap, Plan, ProcessExit, Reading, RunState, Sample, Step,
    Surroundings, Task, TaskOutcome, TaskResult, Timestamp, Traced, Usage,
};

use crate::engine::{Action, decide};
use crate::stats::looks::ROUNDS_FOR_SAME;
use crate::suite::adhoc;
use crate::suite::tuning::Tuning;

/// How one execution went.
#[derive(Clone, Copy)]
pub struct Execution {
    pub wall: Nanos,
    /// The part of `wall` spent waiting for a CPU, if that is known.
    pub queued: Option<Nanos>,
    pub fails: bool,
}

impl Execution {
    pub fn taking(wall: Nanos) -> Self {
        Self { wall, queued: None, fails: false }
    }
}

#[derive(Parser)]
struct BenchArguments {
    commands: Vec<String>,
    #[command(flatten)]
    flags: adhoc::Flags,
    #[command(flatten)]
    tuning: Tuning,
}

/// The plan that `runproof bench` makes of these arguments, without duets.
pub fn plan(arguments: &str) -> Plan {
    let mut plan = plan_with_duets(arguments);
    plan.settings.duets = DuetRule::Never;
    plan
}

pub fn plan_with_duets(arguments: &str) -> Plan {
    let parsed = BenchArguments::parse_from(shlex::split(&format!("bench --seed 1 {arguments}")).unwrap());
    let commands: Vec<OsText> = parsed.commands.iter().map(|text| text.as_str().into()).collect();
    adhoc::plan(&commands, &parsed.flags, &parsed.tuning, Path::new("/")).unwrap()
}

fn origin() -> Origin {
    let host = Host {
        name: String::new(),
        machine: None,
        kernel: String::new(),
        architecture: String::new(),
        cpu_model: None,
        cpus: 2,
        memory: None,
    };
    Origin {
        run_id: String::new(),
        version: String::new(),
        order: None,
        location: OsText::default(),
        invocation: Vec::new(),
        store: OsText::default(),
        folder: OsText::default(),
        project: None,
        source: unavailable(),
        source_digest: None,
        lineage: None,
        host,
        surroundings: Surroundings::default(),
        scrubbed: Vec::new(),
        user: 0,
        token: String::new(),
        variables: Vec::new(),
    }
}

fn unavailable<T>() -> Reading<T> {
    Reading::Unavailable(String::new())
}

/// A run whose executions are answered by `execute`.
pub struct Simulation<F> {
    pub state: RunState,
    execute: F,
    /// Those that duets may use.
    pub cpus: usize,
}

impl<F: FnMut(Task) -> Execution> Simulation<F> {
    pub fn new(plan: Plan, execute: F) -> Self {
        let created = Event::Created(Box::new(origin()), Box::new(plan));
        let state = RunState::begin(Entry { at: Timestamp::default(), event: created }).unwrap();
        let mut simulation = Self { state, execute, cpus: 2 };
        simulation.record(Event::EpochStarted(Level::Subreaper));
        simulation
    }

    /// Panics if the event cannot follow the state.
    pub fn record(&mut self, event: Event) {
        self.state.apply(Entry { at: Timestamp::default(), event }).unwrap();
    }

    pub fn run_to_end(mut self) -> RunState {
        while self.step() {}
        self.state
    }

    /// Performs one action. False once the run is done.
    pub fn step(&mut self) -> bool {
        match decide(&self.state, true) {
            Action::Record(events) => events.into_iter().for_each(|event| self.record(event)),
            Action::Run(slots) => self.run(&slots),
            Action::Fingerprint(side) => self.record(Event::Built { side, artifacts: Ok(Vec::new()) }),
            Action::Bind(ids) => ids.into_iter().for_each(|id| self.bind(id)),
            Action::Release => self.record(Event::CleanedUp(CleanupResult {
                grade: Grade::Proven,
                grounds: String::new(),
                survivors: Vec::new(),
                killed: Vec::new(),
            })),
            Action::Check(side) => self.record(Event::Checked { side, failure: None }),
            Action::Overlap(pair, _) => self.record(Event::Overlapped(Overlap {
                pair,
                cpus: Ok((0..self.cpus.min(ROUNDS_FOR_SAME)).collect()),
            })),
            Action::Diagnose => self.record(Event::Diagnosed(Vec::new())),
            Action::Done => return false,
            other => unimplemented!("{other:?} needs a repository or a receipt"),
        }
        true
    }

    fn bind(&mut self, id: BenchmarkId) {
        let binding = Binding { executable: unavailable(), input: None, script: None, may_be_shim: false };
        self.record(Event::Bound(id, binding));
    }

    fn run(&mut self, slots: &[(Task, u32)]) {
        let id = self.state.batches + 1;
        self.record(Event::BatchStarted { id, tasks: slots.iter().map(|&(task, _)| (task, 1)).collect() });
        let mut outcomes = Vec::new();
        for &(task, round) in slots {
            let execution = (self.execute)(task);
            let result = match task {
                _ if execution.fails => TaskResult::Failed(Failure::new(FailureKind::ExitCode, "failed")),
                Task::Benchmark(_, Step::Trace) => TaskResult::Traced(Box::new(Traced {
                    problem: None,
                    executable: None,
                    has_written: false,
                    loaded: Vec::new(),
                })),
                Task::Benchmark(_, Step::Sample | Step::Duet) => {
                    TaskResult::Measured(Box::new(self.sample(round, execution)))
                }
                _ => TaskResult::Passed,
            };
            outcomes.push(TaskOutcome { task, round, wall: execution.wall, result, leftovers: None });
            // As a keeper does, it ends the batch at a failure.
            if execution.fails {
                break;
            }
        }
        self.record(Event::BatchFinished { id, outcomes });
    }

    fn sample(&self, round: u32, execution: Execution) -> Sample {
        Sample {
            round,
            epoch: self.state.epoch(),
            started: Timestamp::default(),
            wall: execution.wall,
            queued: execution.queued,
            usage: Usage { user: execution.wall - execution.queued.unwrap_or_default(), ..Usage::default() },
            peak_memory: Bytes(0),
            memory_source: MemorySource::Unobserved,
            io: unavailable(),
            exit: ProcessExit::Code(0),
            metrics: Vec::new(),
            unavailable: Vec::new(),
            timeline: Vec::new(),
            stdout: None,
            repetition: None,
        }
    }
}
