//! Seeded simulations of whole comparisons, looked at on the real schedule.

use rand::rngs::Xoshiro256PlusPlus as Dice;
use rand::{RngExt, SeedableRng};
use runproof::stats::looks;
use runproof::stats::paired::{Answer, Change, Question, compare_paired, compare_unpaired};

const THRESHOLD: f64 = 0.02;

/// The factor by which the machine slows the execution with this serial number.
type Machine = Box<dyn FnMut(&mut Dice, usize) -> f64>;

fn normal(dice: &mut Dice) -> f64 {
    (-2.0 * (1.0 - dice.random::<f64>()).ln()).sqrt() * (std::f64::consts::TAU * dice.random::<f64>()).cos()
}

fn quiet() -> Machine {
    Box::new(|dice, _| (0.005 * normal(dice)).exp())
}

fn noisy() -> Machine {
    Box::new(|dice, _| (0.05 * normal(dice)).exp())
}

fn drifting() -> Machine {
    Box::new(|dice, serial| (0.03 * serial as f64 + 0.005 * normal(dice)).exp())
}

fn bursty() -> Machine {
    let mut in_burst = false;
    Box::new(move |dice, _| {
        in_burst ^= dice.random_bool(0.1);
        if in_burst { dice.random_range(1.0..3.0) } else { (0.01 * normal(dice)).exp() }
    })
}

fn heavy_tailed() -> Machine {
    Box::new(|dice, _| 1.0 + 0.03 / (1.0 - dice.random::<f64>()))
}

/// Times that fall on two levels, so that most pairs tie.
fn coarse() -> Machine {
    Box::new(|dice, _| if dice.random() { 1.0 } else { 1.1 })
}

/// Whichever runs first in a round is slower.
fn order_sensitive() -> Machine {
    Box::new(|dice, serial| (if serial % 2 == 0 { 0.1 } else { 0.0 } + 0.002 * normal(dice)).exp())
}

type Maker = fn() -> Machine;

const MACHINES: [(&str, Maker); 7] = [
    ("quiet", quiet),
    ("noisy", noisy),
    ("drifting", drifting),
    ("bursty", bursty),
    ("heavy-tailed", heavy_tailed),
    ("coarse", coarse),
    ("order-sensitive", order_sensitive),
];

struct Trial {
    machine: Maker,
    /// The candidate's cost, where the baseline's is 1.
    candidate: fn(&mut Dice) -> f64,
    /// The comparisons in the run.
    family: usize,
    budget: usize,
}

impl Trial {
    const fn of(machine: Maker, candidate: fn(&mut Dice) -> f64) -> Self {
        Self { machine, candidate, family: 1, budget: 100 }
    }

    /// The answer, and the rounds that it took.
    fn once(&self, dice: &mut Dice) -> (Answer, usize) {
        let (mut machine, mut baseline, mut candidate) = ((self.machine)(), Vec::new(), Vec::new());
        let shuffle = runproof::stats::dice::Dice::new(dice.random(), 0);
        for rounds in 1.. {
            let slots =
                shuffle.order(&[machine(dice, 2 * rounds), machine(dice, 2 * rounds + 1)], rounds as u32 - 1);
            baseline.push(slots[0]);
            candidate.push(slots[1] * (self.candidate)(dice));
            let last = rounds == self.budget;
            let Some(share) = last.then_some(looks::LAST_SHARE).or(looks::share(rounds)) else { continue };
            let error_rate = looks::ERROR_RATE * looks::GATING_SHARE / self.family as f64;
            let answer = compare_paired(
                &baseline,
                &candidate,
                Question { threshold: THRESHOLD, error_rate, share, last },
            );
            if last || answer.change != Change::Unknown {
                return (answer, rounds);
            }
        }
        unreachable!()
    }

    /// The fraction of `trials` for which `counts` holds.
    fn rate(&self, trials: usize, counts: impl Fn(Answer, usize) -> bool) -> f64 {
        let mut dice = Dice::seed_from_u64(7);
        (0..trials).map(|_| self.once(&mut dice)).filter(|&(answer, rounds)| counts(answer, rounds)).count()
            as f64
            / trials as f64
    }
}

fn is_alarm(answer: Answer, _: usize) -> bool {
    matches!(answer.change, Change::Higher | Change::Lower)
}

#[test]
fn false_alarms_stay_within_one_percent_on_every_machine() {
    for (name, machine) in MACHINES {
        let rate = Trial::of(machine, |_| 1.0).rate(1000, is_alarm);
        println!("{name}: {rate}");
        assert!(rate <= 0.01, "{name}: {rate}");
    }
}

#[test]
fn fifty_unchanged_benchmarks_are_not_fifty_chances() {
    let runs = 40;
    let alarms = MACHINES.map(|(_, machine)| {
        Trial { family: 50, budget: 30, ..Trial::of(machine, |_| 1.0) }.rate(50 * runs, is_alarm) * 50.0
    });
    assert!(alarms.iter().sum::<f64>() / alarms.len() as f64 <= 0.01, "{alarms:?}");
}

#[test]
fn a_quiet_machine_says_same_in_twenty_rounds_and_catches_five_percent_in_ten() {
    assert!(
        Trial::of(quiet, |_| 1.0).rate(300, |answer, rounds| answer.change == Change::Same && rounds == 20)
            > 0.99
    );
    assert!(
        Trial::of(quiet, |_| 1.05)
            .rate(300, |answer, rounds| answer.change == Change::Higher && rounds <= 10)
            > 0.99
    );
}

#[test]
fn a_slowdown_is_found_through_noise_and_is_never_called_faster_or_the_same() {
    for (name, machine) in MACHINES {
        let trial = Trial { budget: 400, ..Trial::of(machine, |_| 1.05) };
        assert!(
            trial.rate(100, |answer, _| matches!(answer.change, Change::Lower | Change::Same)) == 0.0,
            "{name}"
        );
        let found = trial.rate(100, |answer, _| answer.change == Change::Higher);
        assert!(found >= 0.95, "{name}: {found}");
    }
}

#[test]
fn a_twofold_slowdown_is_caught_in_five_rounds_in_a_suite_of_fifty() {
    let machine = || -> Machine { Box::new(|dice, _| (0.02 * normal(dice)).exp()) };
    assert!(
        Trial { family: 50, ..Trial::of(machine, |_| 2.0) }
            .rate(300, |answer, rounds| answer.change == Change::Higher && rounds == 5)
            > 0.98
    );
}

#[test]
fn one_slow_sample_in_five_is_a_slowdown_of_the_mean() {
    let trial =
        Trial { budget: 250, ..Trial::of(quiet, |dice| if dice.random_bool(0.2) { 3.0 } else { 1.0 }) };
    assert!(trial.rate(500, |answer, _| answer.change == Change::Same) <= 0.02);
    assert!(trial.rate(200, |answer, _| answer.change == Change::Higher && answer.uneven) >= 0.95);
}

#[test]
fn intervals_hold_the_true_ratio_wherever_sampling_stops() {
    for machine in [quiet, noisy, heavy_tailed] {
        let misses =
            |answer: Answer, _| answer.interval.is_some_and(|(low, high)| !(low..=high).contains(&1.03));
        assert!(Trial::of(machine, |_| 1.03).rate(500, misses) <= 0.01);
    }
}

#[test]
fn unpaired_samples_of_a_steady_machine_keep_the_error_rate() {
    let (mut dice, question) =
        (Dice::seed_from_u64(7), Question { threshold: THRESHOLD, error_rate: 0.01, share: 1.0, last: true });
    let mut draw = |cost: f64| (0..30).map(|serial| cost * noisy()(&mut dice, serial)).collect::<Vec<_>>();
    assert!(
        (0..1000).filter(|_| is_alarm(compare_unpaired(&draw(1.0), &draw(1.0), question), 0)).count() <= 10
    );
    assert_eq!(compare_unpaired(&draw(1.0), &draw(1.2), question).change, Change::Higher);
}

#[test]
fn a_change_just_past_the_threshold_passes_for_the_same_at_most_once_in_a_hundred() {
    for (name, machine) in MACHINES {
        let rate = Trial::of(machine, |_| 1.0201).rate(500, |answer, _| answer.change == Change::Same);
        assert!(rate <= 0.01, "{name}: {rate}");
    }
}
