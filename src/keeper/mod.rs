//! The keeper: a small, synchronous re-execution of runproof that starts every build, hook and
//! workload, times it, and sweeps up after it. As a child subreaper it inherits every orphan, so
//! "no child left" proves that nothing is left.
//!
//! ```text
//! supervisor ── guard ── keeper ── job
//! ```
//!
//! The guard is a second subreaper that only waits, and sweeps if the keeper is killed.

pub mod client;
pub mod process;
pub mod protocol;
pub mod receipt;

pub use protocol::mark;
