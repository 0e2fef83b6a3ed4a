//! The error rates of duets, their guards, and their time on more CPUs.

use journal::{BenchmarkId, Judgement, Nanos, RunState, Step, Task, Verdict};
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use super::executor::{Execution, Simulation, plan_with_duets};
use super::machines::{MACHINES, Maker, Rng, normal, quiet};
use crate::analysis::comparison::of_wall;
use crate::analysis::{duets, rounds};

#[derive(Clone, Copy)]
struct Case {
    flags: &'static str,
    cost: Nanos,
    cpus: usize,
    /// The noise that belongs to a process, and so stays in a duet.
    noise: Maker,
    /// The candidate's cost, alone and in a duet.
    alone: fn(&mut Rng) -> f64,
    in_duet: Option<f64>,
    /// What a duet does to both sides' own times.
    rise: f64,
}

const USUAL: Case = Case {
    flags: "",
    cost: Nanos::from_millis(100),
    cpus: 2,
    noise: quiet,
    alone: |_| 1.0,
    in_duet: None,
    rise: 1.0,
};

impl Case {
    /// The machine's own noise of 5% strikes each lone execution by itself, and both halves of a duet alike.
    fn run(self, seed: u64) -> RunState {
        let mut rng = Rng::seed_from_u64(seed);
        let mut noise = (self.noise)();
        let (mut halves, mut machine) = (0, 1.0);
        let execute = move |task| {
            let Task::Benchmark(id, step) = task else { unreachable!("there is no build") };
            let is_duet = step == Step::Duet;
            if !is_duet || halves % 2 == 0 {
                machine = (0.05 * normal(&mut rng)).exp();
            }
            let candidate = self.in_duet.filter(|_| is_duet).unwrap_or_else(|| (self.alone)(&mut rng));
            let cost = if id == BenchmarkId(0) { 1.0 } else { candidate };
            let own = self
                .cost
                .times(cost * machine * noise(&mut rng, halves) * if is_duet { self.rise } else { 1.0 });
            halves += usize::from(is_duet);
            let queued = if is_duet { own } else { Nanos::ZERO };
            Execution { queued: Some(queued), ..Execution::taking(own + queued) }
        };
        let mut plan = plan_with_duets(&format!("{} a b", self.flags));
        plan.settings.seed = seed.cast_signed();
        let mut simulation = Simulation::new(plan, execute);
        simulation.cpus = self.cpus;
        simulation.run_to_end()
    }

    fn mean(self, runs: u64, of: impl Fn(&RunState) -> f64 + Sync) -> f64 {
        (0..runs).into_par_iter().map(|seed| of(&self.run(seed))).sum::<f64>() / runs as f64
    }

    fn rate(self, runs: u64, counts: impl Fn(&Judgement, Verdict) -> bool + Sync) -> f64 {
        self.mean(runs, |state| {
            let judged = state.judgements.values().next().unwrap();
            counts(judged, of_wall(judged).unwrap().verdict).into()
        })
    }
}

#[test]
fn false_alarms_stay_within_one_percent_on_any_number_of_cpus() {
    // A drift or a burst is the machine's, and no noise of a process.
    for (name, noise) in MACHINES.into_iter().filter(|(name, _)| !["drifting", "bursty"].contains(name)) {
        for (cpus, flags) in [(1, "--budget 5s"), (2, "--budget 5s --threshold 0.5%"), (16, "--budget 1s")] {
            let rate = Case { flags, cpus, noise, ..USUAL }
                .rate(400, |_, verdict| matches!(verdict, Verdict::Slower | Verdict::Faster));
            assert!(rate <= 0.01, "{name} on {cpus}: {rate}");
        }
    }
}

#[test]
fn same_rests_on_twenty_duets_where_they_fit_and_never_on_fewer_than_ten() {
    let same_after = |count| {
        move |judged: &Judgement, verdict| {
            verdict == Verdict::Same && judged.lone_rounds.is_some() && judged.rounds == count
        }
    };
    assert!(USUAL.rate(200, same_after(20)) >= 0.95);
    let long = Case { cost: Nanos::from_secs(2), ..USUAL };
    assert!(long.rate(200, same_after(10)) >= 0.95);
    assert!(Case { flags: "--budget 15s", ..long }.rate(200, |_, verdict| verdict == Verdict::Same) == 0.0);
    assert!(Case { alone: |_| 1.0201, ..long }.rate(1000, |_, verdict| verdict == Verdict::Same) <= 0.01);
}

#[test]
fn one_slow_execution_in_five_does_not_pass_for_the_same() {
    let case =
        Case { flags: "--budget 5s", alone: |rng| if rng.random_bool(0.2) { 3.0 } else { 1.0 }, ..USUAL };
    assert!(case.rate(500, |_, verdict| verdict == Verdict::Same) <= 0.02);
}

#[test]
fn duets_that_change_the_times_or_disagree_with_the_lone_rounds_are_dropped() {
    let by_rounds = |judged: &Judgement, _| judged.lone_rounds.is_none();
    assert!(Case { rise: 2.2, ..USUAL }.rate(100, by_rounds) >= 0.99);
    assert!(Case { rise: 0.5, ..USUAL }.rate(100, by_rounds) >= 0.97);
    assert!(Case { in_duet: Some(1.5), ..USUAL }.rate(100, by_rounds) >= 0.99);
    assert!(Case { alone: |_| 1.6, ..USUAL }.rate(100, by_rounds) >= 0.99);
}

/// `docs/performance.md` has the figures that this prints.
#[test]
fn more_cpus_give_a_verdict_sooner() {
    let seconds = |state: &RunState| {
        let pair = state.plan.groups[0].pairs[0];
        let cpus = state.duet_cpus(pair).map_or(1, <[usize]>::len);
        let alone: Nanos = state.benchmarks.iter().map(|one| one.sampling + one.overhead).sum();
        (alone + duets::elapsed(&rounds::duets(state, pair), cpus)).as_f64() / 1e9
    };
    let noise: Maker = || Box::new(|rng, _| (0.015 * normal(rng)).exp());
    for (name, alone) in [("no change", (|_| 1.0) as fn(&mut Rng) -> f64), ("5% more", |_| 1.05)] {
        let times = [2, 4, 16, 64].map(|cpus| {
            Case { cost: Nanos::from_millis(200), cpus, noise, alone, ..USUAL }.mean(200, seconds)
        });
        println!("{name}: {times:.2?}");
        assert!(
            times[0] > 1.2 * times[1] && times[1] > 1.2 * times[2] && times[2] * 1.05 >= times[3],
            "{times:?}"
        );
    }
}
