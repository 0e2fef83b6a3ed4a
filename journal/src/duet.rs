//! Duets: both sides of a pair run at the same time on one CPU, so that they meet the same machine.

use serde::{Deserialize, Serialize};

use crate::Pair;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DuetRule {
    #[default]
    Never,
    /// Where the lone executions and a trace show that it is safe.
    IfSafe,
    /// On the user's word that it is.
    Always,
}

/// Whether a pair runs in duets from here on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Overlap {
    pub pair: Pair,
    /// One duet runs on each of these at a time. `Err` says why the pair takes rounds.
    pub cpus: Result<Vec<usize>, String>,
}
