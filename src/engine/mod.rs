//! Carries a plan out. `decide` says what comes next, and the supervisor has an actor do it and
//! journals the result. Starting, resuming and recovering differ only in how they reach that loop.

mod action;
mod actions;
mod announce;
mod checkouts;
mod containment;
mod decide;
mod fault;
mod followup;
mod interrupts;
mod origin;
mod overlap;
pub mod recover;
pub mod resume_checks;
mod retire;
mod run_loop;
pub mod schedule;
mod services;
mod stall;
mod start;
pub mod streams;
mod supervisor;
mod traces;
mod view;
mod work;

pub use checkouts::is_base;
pub use containment::check_containment;
pub use fault::Fault;
pub use interrupts::Interrupts;
pub use origin::{lineage, survey};
pub use run_loop::Ended;
pub use start::{resume, start};
pub use supervisor::Options;
pub use view::{RunView, view};
pub use work::CHECKOUT_COMMAND;

#[cfg(test)]
pub use {action::Action, decide::decide};
