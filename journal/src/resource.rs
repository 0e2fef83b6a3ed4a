//! What a run holds on its host, and the grounds for saying that it no longer does.

use serde::{Deserialize, Serialize};

use crate::OsText;

/// How firmly a run's processes are held. Each level includes what is available of those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Subreaper,
    Cgroup,
    Namespace,
}

/// One process, told apart from any other that had or will have its pid during this boot.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub pid: i32,
    /// In clock ticks since boot.
    pub start_time: u64,
}

/// Each kind of job has a keeper of its own, so that ending one job's processes spares the services
/// that another has started.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Build,
    Measure,
    /// Setup and cleanup hooks.
    Setup,
    /// Prepare and conclude hooks.
    Prepare,
    /// One half of the duets on one CPU, by number.
    Duet(u16),
    Service,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Resource {
    Cgroup(OsText),
    /// A PID namespace, by its first process.
    Namespace(Identity),
    Keeper {
        role: Role,
        keeper: Identity,
        guard: Identity,
    },
    Checkout(OsText),
}

/// From best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grade {
    Proven,
    NoneFound,
    Survivors,
    Unknown,
}

impl Grade {
    /// Whether nothing of the run is known or suspected to be running.
    pub fn is_clean(self) -> bool {
        self <= Self::NoneFound
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Survivor {
    pub identity: Identity,
    pub name: String,
}

/// The result of one cleanup.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CleanupResult {
    pub grade: Grade,
    pub grounds: String,
    pub survivors: Vec<Survivor>,
    /// The names of the programs that were still running when the run's supervisor was gone.
    #[serde(default)]
    pub killed: Vec<String>,
}
