//! The sampled stacks of one side, as the profiler leaves them in the run's scratch folder.

use std::path::Path;
use std::{fs, io};

use indexmap::IndexSet;
use journal::Function;
use journal::format::named;
use serde::{Deserialize, Serialize};

use super::python;

#[derive(Default, Serialize, Deserialize)]
pub struct Profile {
    pub functions: IndexSet<Function>,
    pub stacks: Vec<Sampled>,
    /// The moments at which it was sampled.
    pub samples: u32,
    /// Why it says nothing.
    pub problem: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Sampled {
    /// Positions in `functions`, from the outermost call.
    pub frames: Vec<usize>,
    pub is_waiting: bool,
    /// Wall time in seconds. Threads that ran at the same moment share it.
    pub time: f64,
}

impl Profile {
    pub fn add(&mut self, stack: impl IntoIterator<Item = Function>, is_waiting: bool, time: f64) {
        let frames = stack.into_iter().map(|function| self.functions.insert_full(function).0).collect();
        self.stacks.push(Sampled { frames, is_waiting, time });
    }

    pub fn load(path: &Path) -> io::Result<Self> {
        named::decode(&fs::read(path)?).map_err(io::Error::other)
    }

    pub fn save(&self, path: &Path) -> io::Result<()> {
        fs::write(path, named::encode(self).map_err(io::Error::other)?)
    }
}

/// One stack from a thread's two, each from its innermost call. Python's calls take the place of the interpreter's, and
/// of all that lies beyond the last of those.
pub fn merged(mut native: Vec<Function>, of_python: Vec<Function>) -> Vec<Function> {
    if !of_python.is_empty() {
        native.truncate(
            native
                .iter()
                .position(|function| python::is_interpreter(&function.module))
                .unwrap_or(native.len()),
        );
        native.extend(of_python);
    }
    native
}
