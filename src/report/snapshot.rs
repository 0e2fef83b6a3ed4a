//! What a report says of a job that had to be killed.

use journal::{Bytes, Nanos, RunState, Snapshot, Thread};
use serde::Serialize;

use super::explanation::FunctionReport;
use crate::words;

const THREADS_SHOWN: usize = 8;
const FRAMES_SHOWN: usize = 4;

#[derive(Serialize)]
pub struct SnapshotReport<'a> {
    job: String,
    age_ns: Nanos,
    silent_ns: Option<Nanos>,
    cpu_ns: Nanos,
    memory_bytes: Bytes,
    read_bytes: Option<u64>,
    written_bytes: Option<u64>,
    threads: Vec<ThreadReport<'a>>,
    threads_left_out: u32,
}

#[derive(Serialize)]
struct ThreadReport<'a> {
    pid: i32,
    tid: i32,
    program: &'a str,
    state: &'a str,
    cpu_ns: Nanos,
    memory_bytes: Bytes,
    stack: Vec<FunctionReport<'a>>,
}

impl<'a> SnapshotReport<'a> {
    pub(super) fn new(state: &RunState, snapshot: &'a Snapshot) -> Self {
        let thread = |one: &'a Thread| ThreadReport {
            pid: one.pid,
            tid: one.tid,
            program: &one.program,
            state: &one.state,
            cpu_ns: one.cpu,
            memory_bytes: one.memory,
            stack: one.stack.iter().map(Into::into).collect(),
        };
        Self {
            job: words::task(state, snapshot.task),
            age_ns: snapshot.age,
            silent_ns: snapshot.silent,
            cpu_ns: snapshot.cpu,
            memory_bytes: snapshot.memory,
            read_bytes: snapshot.io.map(|io| io.rchar),
            written_bytes: snapshot.io.map(|io| io.wchar),
            threads: snapshot.threads.iter().map(thread).collect(),
            threads_left_out: snapshot.left_out,
        }
    }

    pub fn heading(&self) -> String {
        let is_all = |test: fn(&str) -> bool| {
            !self.threads.is_empty() && self.threads.iter().all(|one| test(one.state))
        };
        let doing = if self.threads.iter().any(|one| one.state == "running") {
            "was running"
        } else if is_all(|state| state.contains("a lock") || state.contains("a child")) {
            "had every thread waiting for another, as in a deadlock"
        } else {
            "was waiting"
        };
        let printed = self.silent_ns.map_or("had printed nothing".into(), |time| {
            format!("last printed {} before", words::time(time))
        });
        let io = self
            .read_bytes
            .zip(self.written_bytes)
            .map(|both| <[u64; 2]>::from(both).map(|bytes| words::size(Bytes(bytes))));
        format!(
            "After {}, {} {doing}. It held {}, had used {} of CPU time{}, and {printed}.",
            words::time(self.age_ns),
            self.job,
            words::size(self.memory_bytes),
            words::time(self.cpu_ns),
            io.map(|[read, written]| format!(", read {read} and written {written}")).unwrap_or_default(),
        )
    }

    /// Each thread with its innermost calls. Those that run come first, and those that wait for a child last.
    pub fn threads(&self) -> Vec<(String, Vec<String>)> {
        let mut threads: Vec<&ThreadReport> = self.threads.iter().collect();
        threads.sort_by_key(|one| (one.state != "running", one.state.contains("a child")));
        let lines = |one: &&ThreadReport| {
            let heading = format!(
                "{} {}: {}; CPU {}, {}",
                one.program,
                one.tid,
                one.state,
                words::time(one.cpu_ns),
                words::size(one.memory_bytes)
            );
            // Of the C library's calls, only the one that the program made says anything.
            let first = one
                .stack
                .iter()
                .position(|function| !function.is_in_c_library())
                .unwrap_or(0)
                .saturating_sub(1);
            let shown = one
                .stack
                .iter()
                .skip(first)
                .enumerate()
                .filter(|(depth, function)| *depth == 0 || !function.is_in_c_library());
            let mut calls: Vec<String> = shown.map(|(_, function)| function.line()).collect();
            calls.dedup();
            calls.truncate(if one.state.contains("a child") { 0 } else { FRAMES_SHOWN });
            (heading, calls)
        };
        let hidden = threads.len().saturating_sub(THREADS_SHOWN) + self.threads_left_out as usize;
        threads
            .iter()
            .take(THREADS_SHOWN)
            .map(lines)
            .chain((hidden > 0).then(|| (format!("and {}", words::count(hidden, "more thread")), Vec::new())))
            .collect()
    }
}
