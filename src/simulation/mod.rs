//! Tests of the real engine, with a simulated executor in place of the actors. They are seeded, and start no
//! process.

mod change_points;
mod decisions;
mod duets;
mod error_rates;
mod executor;
mod machines;
