//! The error rates and the power of whole comparisons.

use journal::{
    BenchmarkId, Comparison, GateOutcome, Judgement, Layout, Nanos, Plan, RunState, Step, Task, Verdict,
};
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use super::executor::{Execution, Simulation, plan};
use super::machines::{MACHINES, Machine, Maker, Rng, heavy_tailed, noisy, normal, quiet};
use crate::analysis::comparison::of_wall;
use crate::stats::paired::{Change, TestParams, compare_unpaired};

/// The baseline's cost. The default budget then allows about 100 rounds.
const COST: Nanos = Nanos::from_millis(50);
const SETUP_COST: Nanos = Nanos::from_millis(100);

/// The fraction of seeded runs for which `counts` holds. `make` gives each run its executions.
fn rate<F: FnMut(Task) -> Execution>(
    plan: &Plan,
    runs: u64,
    make: impl Fn(Rng) -> F + Sync,
    counts: impl Fn(&RunState) -> bool + Sync,
) -> f64 {
    let counted = (0..runs).into_par_iter().filter(|&seed| {
        let mut plan = plan.clone();
        plan.settings.seed = seed.cast_signed();
        counts(&Simulation::new(plan, make(Rng::seed_from_u64(seed))).run_to_end())
    });
    counted.count() as f64 / runs as f64
}

/// Executions on a machine. `candidate` is the cost of every benchmark but the first, whose cost is 1.
fn on<'a>(
    machine: Maker,
    candidate: fn(&mut Rng) -> f64,
) -> impl Fn(Rng) -> Box<dyn FnMut(Task) -> Execution + 'a> + Sync {
    move |mut rng| {
        let mut machine = machine();
        let mut serial = 0;
        Box::new(move |task| {
            let Task::Benchmark(id, Step::Sample) = task else { return Execution::taking(SETUP_COST) };
            let cost = if id == BenchmarkId(0) { 1.0 } else { candidate(&mut rng) };
            let slowed = machine(&mut rng, serial);
            serial += 1;
            Execution::taking(COST.times(cost * slowed))
        })
    }
}

fn judgement(state: &RunState) -> &Judgement {
    state.judgements.values().next().unwrap()
}

fn wall(state: &RunState) -> &Comparison {
    of_wall(judgement(state)).unwrap()
}

fn says(verdict: Verdict) -> impl Fn(&RunState) -> bool + Sync {
    move |state| wall(state).verdict == verdict
}

/// Whether any metric of any pair is said to have changed.
fn is_alarm(state: &RunState) -> bool {
    let mut comparisons = state.judgements.values().flat_map(|judged| &judged.comparisons);
    comparisons.any(|one| matches!(one.verdict, Verdict::Slower | Verdict::Faster))
}

fn fifty_candidates(flags: &str) -> Plan {
    plan(&format!("{flags} {}", "command ".repeat(51)))
}

#[test]
fn false_alarms_stay_within_one_percent_on_every_machine() {
    for (name, machine) in MACHINES {
        let rate = rate(&plan("a b"), 1000, on(machine, |_| 1.0), is_alarm);
        assert!(rate <= 0.01, "{name}: {rate}");
    }
}

#[test]
fn false_alarms_stay_within_one_percent_in_blocks_and_with_a_short_budget_or_a_fixed_count() {
    let blocks = plan("--setup one --setup two a b");
    assert_eq!(blocks.groups[0].layout, Layout::Blocks);
    for plan in [blocks, plan("--budget 700ms a b"), plan("-r 12 a b")] {
        let rates = MACHINES.map(|(_, machine)| rate(&plan, 200, on(machine, |_| 1.0), is_alarm));
        assert!(rates.iter().sum::<f64>() / rates.len() as f64 <= 0.01, "{rates:?}");
    }
}

#[test]
fn fifty_unchanged_benchmarks_are_not_fifty_chances() {
    let plan = fifty_candidates("-M 30");
    let rates = MACHINES.map(|(_, machine)| rate(&plan, 20, on(machine, |_| 1.0), is_alarm));
    assert!(rates.iter().sum::<f64>() / rates.len() as f64 <= 0.01, "{rates:?}");
}

#[test]
fn a_quiet_machine_says_same_in_twenty_rounds_and_catches_five_percent_in_ten() {
    let same = |state: &RunState| says(Verdict::Same)(state) && judgement(state).rounds == 20;
    assert!(rate(&plan("a b"), 300, on(quiet, |_| 1.0), same) > 0.99);
    let slower = |state: &RunState| says(Verdict::Slower)(state) && judgement(state).rounds <= 10;
    assert!(rate(&plan("a b"), 300, on(quiet, |_| 1.05), slower) > 0.99);
}

#[test]
fn a_slowdown_is_found_through_noise_and_is_never_called_faster_or_the_same() {
    let plan = plan("-M 400 --budget 1000h a b");
    for (name, machine) in MACHINES {
        let is_found = |state: &RunState| {
            assert!(matches!(wall(state).verdict, Verdict::Slower | Verdict::Inconclusive), "{name}");
            says(Verdict::Slower)(state)
        };
        let found = rate(&plan, 100, on(machine, |_| 1.05), is_found);
        assert!(found >= 0.95, "{name}: {found}");
    }
}

#[test]
fn a_slowdown_is_found_in_blocks() {
    assert!(
        rate(&plan("--setup one --setup two a b"), 100, on(quiet, |_| 1.05), says(Verdict::Slower)) > 0.98
    );
}

#[test]
fn a_twofold_slowdown_is_caught_in_five_rounds_in_a_suite_of_fifty() {
    let machine = || -> Machine { Box::new(|rng, _| (0.02 * normal(rng)).exp()) };
    let is_caught = |state: &RunState| says(Verdict::Slower)(state) && judgement(state).rounds == 5;
    assert!(rate(&fifty_candidates("-M 5"), 100, on(machine, |_| 2.0), is_caught) > 0.98);
}

#[test]
fn a_proven_change_gets_a_few_more_rounds_for_its_size() {
    let is_precise = |state: &RunState| {
        let judged = judgement(state);
        let (low, high) = judged.comparisons[0].interval.unwrap();
        judged.rounds <= 12 && low > 1.22 && high < 1.38
    };
    assert!(rate(&plan("a b"), 100, on(quiet, |_| 1.3), is_precise) > 0.95);
}

#[test]
fn one_slow_sample_in_five_is_a_slowdown_of_the_mean() {
    let plan = plan("-M 250 --budget 1h a b");
    let executions = on(quiet, |rng| if rng.random_bool(0.2) { 3.0 } else { 1.0 });
    assert!(rate(&plan, 500, &executions, says(Verdict::Same)) <= 0.02);
    assert!(
        rate(&plan, 200, &executions, |state| says(Verdict::Slower)(state) && wall(state).uneven) >= 0.95
    );
}

#[test]
fn intervals_hold_the_true_ratio_wherever_sampling_stops() {
    let misses =
        |state: &RunState| wall(state).interval.is_some_and(|(low, high)| !(low..=high).contains(&1.03));
    for machine in [quiet, noisy, heavy_tailed] {
        assert!(rate(&plan("a b"), 500, on(machine, |_| 1.03), misses) <= 0.01);
    }
}

#[test]
fn a_change_just_past_the_threshold_passes_for_the_same_at_most_once_in_a_hundred() {
    for (name, machine) in MACHINES {
        let rate = rate(&plan("a b"), 500, on(machine, |_| 1.0201), says(Verdict::Same));
        assert!(rate <= 0.01, "{name}: {rate}");
    }
}

#[test]
fn unpaired_samples_of_a_steady_machine_keep_the_error_rate() {
    let params = TestParams {
        threshold: 0.02,
        error_rate: 0.01,
        share: 1.0,
        last: true,
        prior: crate::stats::interval::PRIOR_DEVIATION,
    };
    let mut rng = Rng::seed_from_u64(7);
    let mut draw = |cost: f64| (0..30).map(|serial| cost * noisy()(&mut rng, serial)).collect::<Vec<_>>();
    let mut change = |cost: f64| compare_unpaired(&draw(1.0), &draw(cost), params).change;
    assert!((0..1000).filter(|_| matches!(change(1.0), Change::Higher | Change::Lower)).count() <= 10);
    assert_eq!(change(1.2), Change::Higher);
}

/// Executions that wait for a CPU for up to twice their own cost. The candidate waits `own_wait` times its cost
/// longer. If `is_known` is false, the waits cannot be told from the work.
fn queueing(
    cost: f64,
    own_wait: f64,
    is_known: bool,
) -> impl Fn(Rng) -> Box<dyn FnMut(Task) -> Execution> + Sync {
    move |mut rng| {
        Box::new(move |task| {
            let is_baseline = matches!(task, Task::Benchmark(BenchmarkId(0), _));
            let work = COST.times(if is_baseline { 1.0 } else { cost } * (0.005 * normal(&mut rng)).exp());
            let wait = work.times(rng.random_range(0.0..2.0) + if is_baseline { 0.0 } else { own_wait });
            Execution { queued: is_known.then_some(wait), ..Execution::taking(work + wait) }
        })
    }
}

#[test]
fn the_queueing_correction_gives_a_busy_machine_verdicts_that_it_would_not_have() {
    let plan = plan("a b");
    for (cost, verdict) in [(1.0, Verdict::Same), (1.05, Verdict::Slower)] {
        assert!(rate(&plan, 200, queueing(cost, 0.0, true), says(verdict)) >= 0.95);
        assert!(rate(&plan, 200, queueing(cost, 0.0, false), says(verdict)) <= 0.1);
    }
    assert!(rate(&plan, 1000, queueing(1.0, 0.0, true), is_alarm) <= 0.01);
}

#[test]
fn the_queueing_correction_does_not_hide_waits_that_one_side_causes() {
    assert!(rate(&plan("a b"), 200, queueing(1.0, 2.0, true), says(Verdict::Slower)) >= 0.95);
}

fn outcome(state: &RunState) -> GateOutcome {
    state.gate.as_ref().unwrap().outcome
}

fn very_noisy() -> Machine {
    Box::new(|rng, _| (0.3 * normal(rng)).exp())
}

#[test]
fn a_gate_samples_on_until_it_can_rule_out_the_tolerance_and_states_its_bound() {
    let is_prolonged_pass = |state: &RunState| {
        let bound = state.gate.as_ref().unwrap().bound;
        assert!(bound.is_none_or(|bound| bound <= 0.25));
        outcome(state) == GateOutcome::Passed && !state.prolonged.is_empty()
    };
    let plan = plan("--fail-on slower --budget 3s a b");
    assert!(rate(&plan, 300, on(very_noisy, |_| 1.0), |state| outcome(state) == GateOutcome::Passed) >= 0.9);
    assert!(rate(&plan, 300, on(very_noisy, |_| 1.0), is_prolonged_pass) >= 0.3);
    assert!(rate(&plan, 1000, on(very_noisy, |_| 1.0), is_alarm) <= 0.01);
}

#[test]
fn a_gate_gives_up_after_five_budgets() {
    let gives_up = |state: &RunState| {
        let spent: Nanos = state.benchmarks.iter().map(|measured| measured.sampling).sum();
        outcome(state) == GateOutcome::Undecided && (5.0..6.5).contains(&(spent.as_f64() / 1e9))
    };
    assert!(
        rate(
            &plan("--fail-on slower --budget 1s --tolerance 3% a b"),
            100,
            on(very_noisy, |_| 1.0),
            gives_up
        ) >= 0.95
    );
}

#[test]
fn a_slowdown_past_the_tolerance_passes_a_gate_at_most_once_in_a_hundred() {
    let plan = plan("--fail-on slower --budget 1s a b");
    for (name, machine) in MACHINES.into_iter().chain([("very noisy", very_noisy as Maker)]) {
        let rate = rate(&plan, 300, on(machine, |_| 1.26), |state| outcome(state) == GateOutcome::Passed);
        assert!(rate <= 0.01, "{name}: {rate}");
    }
}
