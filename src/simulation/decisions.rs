//! What `decide` does, and in which order.

use std::cell::RefCell;

use journal::{
    BenchmarkId, Build, Event, Nanos, Phase, Place, Plan, RunState, Status, Step, StopReason, Task, Verdict,
};
use rand::SeedableRng;

use super::executor::{Execution, Simulation, plan};
use super::machines::{Rng, normal};
use crate::analysis::comparison::of_wall;

const COST: Nanos = Nanos::from_millis(100);
const HOOKS: &str = "--setup s --prepare p --conclude c --cleanup k";

fn with_build(mut plan: Plan) -> Plan {
    let command = plan.benchmarks[0].command.clone();
    plan.sides[0].build = Some(Build::new(command, Place::at("/")));
    plan
}

fn name(task: Task) -> String {
    match task {
        Task::Benchmark(id, step) => format!("{step:?}{}", id.0),
        Task::Build(_) => "Build".into(),
        Task::Checkout(_) => "Checkout".into(),
    }
}

/// The run, and its tasks in order. The task named `failing` fails.
fn run(plan: Plan, failing: &str) -> (RunState, String) {
    let mut done = Vec::new();
    let state = Simulation::new(plan, |task| {
        done.push(name(task));
        Execution { fails: name(task) == failing, ..Execution::taking(COST) }
    })
    .run_to_end();
    (state, done.join(" "))
}

fn sample_counts(state: &RunState) -> Vec<usize> {
    state.benchmarks.iter().map(|measured| measured.samples.len()).collect()
}

#[test]
fn the_build_comes_first_and_hooks_surround_each_execution() {
    let (state, done) = run(with_build(plan(&format!("{HOOKS} -w 1 -r 2 a"))), "");
    let around = |step: &str| format!("Prepare0 {step}0 Conclude0");
    assert_eq!(done, format!("Build Setup0 {} {1} {1} Cleanup0", around("Warmup"), around("Sample")));
    assert_eq!(state.status, Some(Status::ChecksPassed));
    let phases: Vec<Phase> = state.timeline.iter().map(|&(phase, _)| phase).collect();
    assert!(phases.ends_with(&[Phase::Measuring, Phase::CleaningUp, Phase::Validating, Phase::Finished]));
}

#[test]
fn nothing_is_measured_after_a_failed_build() {
    let (state, done) = run(with_build(plan("a b")), "Build");
    assert_eq!(done, "Build");
    assert_eq!((state.stop, state.status), (Some(StopReason::BuildFailed), Some(Status::Failed)));
}

#[test]
fn a_failed_setup_is_cleaned_up_and_fails_all_that_share_it() {
    let (state, done) = run(plan("--setup s --cleanup k a b"), "Setup0");
    assert_eq!(done, "Setup0 Cleanup0");
    assert!(state.benchmarks.iter().all(journal::BenchmarkState::has_failed));
}

#[test]
fn one_failure_fails_the_run_and_the_other_benchmarks_go_on() {
    let (state, _) = run(plan("-r 5 a b c"), "Sample1");
    assert_eq!(sample_counts(&state), [5, 0, 5]);
    assert_eq!(state.status, Some(Status::Failed));
    assert!(state.standing_judgements().map(|judged| judged.pair.candidate).eq([BenchmarkId(2)]));
}

#[test]
fn each_layout_takes_turns_in_its_own_way() {
    let done = |flags: &str| run(plan(&format!("{flags} a b")), "").1;
    assert_eq!(done("-r 2 --order sequential"), "Sample0 Sample0 Sample1 Sample1");
    let rounds = done("-r 20");
    let rounds: Vec<&str> = rounds.split(' ').collect();
    assert!(rounds.chunks(2).all(|round| round[0] != round[1]));
    assert!(["Sample0", "Sample1"].iter().all(|first| rounds.chunks(2).any(|round| round[0] == *first)));
    let blocks = done("-r 6 --setup one --setup two");
    assert!(blocks.starts_with("Setup0 Sample0 Cleanup0 Setup1 Sample1 Cleanup1 Setup"), "{blocks}");
}

#[test]
fn an_undecided_comparison_stops_when_its_budget_or_its_count_is_reached() {
    let noisy = |flags: &str| {
        let mut rng = Rng::seed_from_u64(1);
        let execute = |_| Execution::taking(COST.times((0.2 * normal(&mut rng)).exp()));
        let state = Simulation::new(plan(&format!("{flags} a b")), execute).run_to_end();
        assert_eq!(state.judgements.values().find_map(of_wall).unwrap().verdict, Verdict::Inconclusive);
        state
    };
    for (flags, budget) in [("", 10), ("--budget 3s", 3), ("--budget 20s --setup one --setup two", 20)] {
        let spent: Nanos = noisy(flags).benchmarks.iter().map(|one| one.sampling + one.overhead).sum();
        let budget = Nanos::from_secs(budget);
        assert!((budget..budget.times(1.15)).contains(&spent), "{flags}: {spent:?}");
    }
    assert_eq!(sample_counts(&noisy("-M 17")), [17, 17]);
    assert_eq!(sample_counts(&noisy("-m 40 --budget 1s")), [40, 40]);
}

#[test]
fn a_run_that_is_stopped_at_any_point_runs_its_closing_hooks_and_resumes_to_the_full_count() {
    for flags in [HOOKS, "--setup one --setup two --cleanup k", "--order sequential --setup s --cleanup k"] {
        for steps in 0.. {
            let done = RefCell::new(Vec::new());
            let mut simulation = Simulation::new(with_build(plan(&format!("{flags} -r 6 a b"))), |task| {
                done.borrow_mut().push(task);
                Execution::taking(COST)
            });
            for _ in 0..steps {
                simulation.step();
            }
            if simulation.state.cleanup.is_some() {
                assert!(steps > 10);
                break;
            }
            simulation.record(Event::Stopped(StopReason::Signal(libc::SIGTERM)));
            let before = done.borrow().len();
            while simulation.step() {}
            assert_eq!(simulation.state.status, Some(Status::Interrupted));
            assert!(done.borrow()[before..].iter().all(|task| task.is_closing()));
            let count = |step| {
                done.borrow()
                    .iter()
                    .filter(|task| matches!(task, Task::Benchmark(_, own) if *own == step))
                    .count()
            };
            assert!(count(Step::Cleanup) >= count(Step::Setup) && simulation.state.owed_hooks().is_empty());

            simulation.record(Event::Resumed);
            simulation.record(Event::EpochStarted(journal::Level::Subreaper));
            let state = simulation.run_to_end();
            assert_eq!(
                (state.status, sample_counts(&state)),
                (Some(Status::ChecksPassed), vec![6, 6]),
                "{flags}"
            );
        }
    }
}
