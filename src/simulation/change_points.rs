//! Seeded simulations of the change-point detector, on series of 100 points with 2% noise.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use statrs::distribution::{ContinuousCDF, Normal};

use crate::stats::steps::{Step, steps};

/// The fraction of 1,000 series for which `counts` holds. `shape` gives each point's true level.
fn rate(correlation: f64, shape: impl Fn(usize) -> f64, counts: impl Fn(&[Step]) -> bool) -> f64 {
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
    (0..1000).filter(|_| counts(&steps(&series()))).count() as f64 / 1000.0
}

#[test]
fn flat_series_are_seldom_flagged() {
    for (correlation, newest, most) in [(0.0, 1.0, 0.02), (0.5, 1.0, 0.05), (0.0, 1.5, 0.02)] {
        let flagged =
            rate(correlation, |index| if index == 99 { newest } else { 1.0 }, |found| !found.is_empty());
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
            |found| found.iter().any(|step| step.index.abs_diff(at) <= 2),
        );
        println!("{at}: {placed}");
        assert!(placed >= 0.95, "{placed} at {at}");
    }
}

#[test]
fn a_step_and_its_undoing_are_both_found() {
    assert!(
        rate(0.0, |index| if (40..50).contains(&index) { 1.15 } else { 1.0 }, |found| found.len() == 2)
            >= 0.95
    );
}
