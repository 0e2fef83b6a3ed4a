//! What stacks have shown: where a regression's time goes, and what a job was doing when it was killed.

use serde::{Deserialize, Serialize};

use crate::{Bytes, Io, Nanos, Pair, Task};

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    /// The file name of its program or library.
    pub module: String,
    /// Relative to the repository, if it lies there.
    pub file: Option<String>,
    pub line: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Explanation {
    pub pair: Pair,
    pub metric: String,
    /// Those that account for the change, the largest first.
    pub functions: Vec<Blame>,
    /// Why there are none, or how to learn more.
    pub note: Option<String>,
    /// The names in `stacks`.
    pub names: Vec<String>,
    pub stacks: Vec<Stack>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Blame {
    pub function: Function,
    /// Its part of the baseline's time, and of the candidate's.
    pub times: [Nanos; 2],
    /// Whether those include the functions that it calls, beyond the system's own.
    pub is_inclusive: bool,
    /// Whether most of the change is time spent waiting.
    pub is_waiting: bool,
    /// Whether the revisions differ in its file; `None` if that is unknown.
    pub is_touched: Option<bool>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Stack {
    /// Positions in `names`, from the outermost call.
    #[serde(rename = "f")]
    pub frames: Vec<u32>,
    #[serde(rename = "t")]
    pub times: [Nanos; 2],
}

/// A job's tree just before it was killed. It holds no argument and no variable.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub task: Task,
    /// Since the job started, and since it last printed, if it did.
    pub age: Nanos,
    pub silent: Option<Nanos>,
    pub cpu: Nanos,
    pub memory: Bytes,
    pub io: Option<Io>,
    pub threads: Vec<Thread>,
    /// The threads for which there was no time or room.
    pub left_out: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Thread {
    pub pid: i32,
    pub tid: i32,
    pub program: String,
    /// As in "running" or "waits for a lock".
    pub state: String,
    pub cpu: Nanos,
    /// Of its process.
    pub memory: Bytes,
    /// From the innermost call.
    pub stack: Vec<Function>,
}
