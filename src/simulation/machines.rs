//! Kinds of noise that real machines have.

use rand::RngExt;
pub use rand::rngs::Xoshiro256PlusPlus as Rng;

/// The factor by which the machine slows the execution with this serial number.
pub type Machine = Box<dyn FnMut(&mut Rng, usize) -> f64>;

/// A standard normal variate, by the Box-Muller transform.
pub fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.random::<f64>()).ln()).sqrt() * (std::f64::consts::TAU * rng.random::<f64>()).cos()
}

pub fn quiet() -> Machine {
    Box::new(|rng, _| (0.005 * normal(rng)).exp())
}

pub fn noisy() -> Machine {
    Box::new(|rng, _| (0.05 * normal(rng)).exp())
}

pub fn drifting() -> Machine {
    Box::new(|rng, serial| (0.03 * serial as f64 + 0.005 * normal(rng)).exp())
}

pub fn bursty() -> Machine {
    let mut in_burst = false;
    Box::new(move |rng, _| {
        in_burst ^= rng.random_bool(0.1);
        if in_burst { rng.random_range(1.0..3.0) } else { (0.01 * normal(rng)).exp() }
    })
}

pub fn heavy_tailed() -> Machine {
    Box::new(|rng, _| 1.0 + 0.03 / (1.0 - rng.random::<f64>()))
}

/// Times that fall on two levels, so that most pairs tie.
pub fn coarse() -> Machine {
    Box::new(|rng, _| if rng.random() { 1.0 } else { 1.1 })
}

/// Whichever runs first in a round is slower.
pub fn order_sensitive() -> Machine {
    Box::new(|rng, serial| (if serial % 2 == 0 { 0.1 } else { 0.0 } + 0.002 * normal(rng)).exp())
}

pub type Maker = fn() -> Machine;

pub const MACHINES: [(&str, Maker); 7] = [
    ("quiet", quiet),
    ("noisy", noisy),
    ("drifting", drifting),
    ("bursty", bursty),
    ("heavy-tailed", heavy_tailed),
    ("coarse", coarse),
    ("order-sensitive", order_sensitive),
];
