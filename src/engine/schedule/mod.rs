//! Picks the next work for the group that is being measured: which hooks, how many samples, and when to stop.
//!
//! Each [`Layout`](journal::Layout) has a file that implements [`Strategy`](strategy::Strategy), and
//! `layouts.rs` has the one match on it. `grouping.rs` chooses a layout when a group is planned.

mod batch;
mod block_steps;
mod blocks;
mod duets;
pub mod grouping;
mod judge;
mod layouts;
mod next;
mod phases;
pub mod placement;
mod rounds;
mod sequential;
pub mod stopping;
mod strategy;

pub use batch::{SLICE, one_warmup};
pub use block_steps::{closing_step, opening_step};
pub use judge::provisional;
pub use layouts::strategy;
pub use next::next;
pub use strategy::GroupView;
