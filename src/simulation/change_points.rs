//! Seeded simulations of the change-point detector, on series of 100 points with 2% noise.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use statrs::distribution::{ContinuousCDF, Normal};

use crate::stats::steps::{Changes, changes};

/// The fraction of 1,000 series for which `counts` holds. `shape` gives each point's true level.
fn rate(correlation: f64, shape: impl Fn(usize) -> f64, counts: impl Fn(&Changes) -> bool) -> f64 {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(11);
    let normal = Normal::new(0.0, 0.02).unwrap();
    let mut series = || {
        let mut noise = normal.inverse_cdf(rng.random());
        let point = |index| {
            noise = correlation * noise
                + (1.0 - correlation * correlation).sqrt() * normal.inverse_cdf(rng.random());
            shape(index) * (1.0 + noise)
        };
        (0..100).map(point).collect::<Vec<f64>>()
    };
    (0..1000).filter(|_| counts(&changes(&series()))).count() as f64 / 1000.0
}

fn is_flagged(found: &Changes) -> bool {
    !found.steps.is_empty() || !found.drifts.is_empty()
}

#[test]
fn flat_series_are_seldom_flagged() {
    for (correlation, newest, most) in [(0.0, 1.0, 0.02), (0.5, 1.0, 0.05), (0.0, 1.5, 0.02)] {
        let flagged = rate(correlation, |index| if index == 99 { newest } else { 1.0 }, is_flagged);
        println!("{correlation} {newest}: {flagged}");
        assert!(flagged <= most, "{flagged} with correlation {correlation} and a newest point of {newest}");
    }
}

#[test]
fn steps_of_five_percent_are_placed_within_two_points() {
    for at in [20, 50, 85] {
        let placed = rate(
            0.0,
            |index| if index < at { 1.0 } else { 1.05 },
            |found| found.steps.iter().any(|step| step.index.abs_diff(at) <= 2),
        );
        println!("{at}: {placed}");
        assert!(placed >= 0.95, "{placed} at {at}");
    }
}

#[test]
fn a_step_and_its_undoing_are_both_found() {
    assert!(
        rate(0.0, |index| if (40..50).contains(&index) { 1.15 } else { 1.0 }, |found| found.steps.len() == 2)
            >= 0.95
    );
}

/// Of 200 series of 200 points with 0.5% noise, of which a share is on a second level.
fn rate_on_two_levels(share: f64, level: f64, step: f64, counts: impl Fn(&Changes) -> bool) -> f64 {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(12);
    let normal = Normal::new(1.0, 0.005).unwrap();
    let mut point = |index| {
        normal.inverse_cdf(rng.random())
            * if rng.random_bool(share) { level } else { 1.0 }
            * if index < 100 { 1.0 } else { step }
    };
    (0..200).filter(|_| counts(&changes(&(0..200).map(&mut point).collect::<Vec<f64>>()))).count() as f64
        / 200.0
}

#[test]
fn noise_on_two_levels_is_no_change_and_hides_no_large_one() {
    for share in [0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7] {
        for level in [1.05, 1.5, 40.0] {
            let flagged = rate_on_two_levels(share, level, 1.0, is_flagged);
            println!("{share} {level}: {flagged}");
            assert!(flagged <= 0.05, "{flagged} with {share} at {level}");
        }
    }
    assert!(
        rate_on_two_levels(0.3, 1.2, 1.5, |found| found
            .steps
            .iter()
            .any(|step| step.index.abs_diff(100) <= 2))
            >= 0.95
    );
}

#[test]
fn a_steady_drift_is_one_drift_and_no_step() {
    for (start, end, size) in [(0, 99, 0.2), (30, 70, 0.2), (50, 99, -0.15)] {
        let shape =
            |index: usize| 1.0 + size * (index.clamp(start, end) - start) as f64 / (end - start) as f64;
        let found = rate(0.0, shape, |found| found.steps.is_empty() && found.drifts.len() == 1);
        println!("{start} {end} {size}: {found}");
        assert!(found >= 0.9, "{found} from {start} to {end}");
    }
}

#[test]
fn two_steps_in_one_direction_are_no_drift() {
    for (first, second) in [(30, 70), (20, 50)] {
        let shape =
            |index| [first, second].iter().filter(|&&at| index >= at).fold(1.0, |level, _| level * 1.08);
        let found = rate(0.0, shape, |found| found.steps.len() == 2 && found.drifts.is_empty());
        println!("{first} {second}: {found}");
        assert!(found >= 0.9, "{found} at {first} and {second}");
    }
}
