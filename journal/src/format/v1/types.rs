//! The types that have the same shape in formats 1 and 2.
//!
//! bincode reads them by position, so the order of fields and variants is that of format 1. `MessagePack`
//! writes them by name, so the names are those of format 2. Neither may change.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

macro_rules! frozen {
    ($($item:item)*) => {$(
        #[derive(Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        $item
    )*};
}

// The plan.
frozen! {
    pub struct Settings { seed: i64, deadline: Option<u64>, reserve: u64, grace: u64, containment:
        Option<Level>, budget: Option<u64>, fail_on_slower: bool, require_verdict: bool, turn: Turn,
        log_limit: u64, heartbeat: u64, hardware: Option<String>, shown: Vec<Shown>, shard: Option<Shard>,
        on_failure: Option<Command> }
    pub struct Shown { metric: String, unit: Option<String> }
    pub struct Shard { index: u32, count: u32, night: Option<String> }
    pub struct Reference { pub benchmark: usize, #[serde(skip_serializing)] _metric: String,
        #[serde(skip_serializing)] _better: Better, #[serde(skip_serializing)] _level: f64,
        #[serde(skip_serializing)] _tolerance: f64, commit: String }
    pub enum Turn { Ignore, Try, Wait }
    pub struct Checkout { repository: ByteBuf, commit: String, dirty: bool, inputs: Vec<ByteBuf>, folder:
        ByteBuf, path: ByteBuf }
    pub struct Build { command: Command, place: Place, artifacts: Vec<ByteBuf>, leftovers: Leftovers }
    pub struct Command { text: ByteBuf, argv: Vec<ByteBuf>, shell: Option<String> }
    pub struct Place { folder: ByteBuf, env: Vec<(ByteBuf, ByteBuf)>, scrub: Vec<String> }
    pub struct Pair { baseline: usize, candidate: usize }
    #[derive(Clone, Copy)]
    pub enum Layout { Rounds, Blocks, Sequential, Phases }
    pub struct PhaseScoring { task_id: Option<String>, raw: Vec<(String, String)>, scores: Vec<(String,
        String)> }
    pub struct Benchmark { name: String, title: String, name_template: String, parameters: Vec<(String,
        Parameter)>, side: usize, command: Command, place: Place, pub input: Option<ByteBuf>, output: Output,
        hooks: Hooks, warmups: u32, repetitions: Option<u32>, min_samples: Option<u32>, max_samples:
        Option<u32>, cold: Vec<ByteBuf>, counters: Vec<String>, microbench: Option<Microbench>, limits:
        Limits, leftovers: Leftovers, expect: Expect, metrics: Vec<Metric>, gating: Vec<String>, worker:
        Option<Assignment> }
    pub struct Microbench { kind: MicrobenchTool, file: Option<ByteBuf> }
    pub enum MicrobenchTool { GoogleBenchmark, Jmh, Go, PytestBenchmark, Criterion }
    pub enum Parameter { Text(String), Integer(i64), Float(f64), Bool(bool) }
    pub enum Output { Pipe, Null, Inherit, File(ByteBuf) }
    pub struct Hooks { setup: Option<Command>, prepare: Option<Command>, conclude: Option<Command>, cleanup:
        Option<Command> }
    pub struct Limits { timeout: Option<u64>, memory: Option<u64>, cpu_time: Option<u64>, cpus: Vec<usize> }
    pub enum Leftovers { Kill, Fail, Keep }
    pub struct Expect { exit_codes: ExitCodes, stdout: Vec<OutputRule> }
    pub enum ExitCodes { Only(Vec<i32>), Any }
    pub enum OutputRule { Equals(String), Contains(String), Matches(String) }
    pub struct Metric { name: String, source: MetricSource, unit: String, better: Better }
    pub enum MetricSource { Regex(String), JsonPointer(String) }
    pub enum Better { Lower, Higher }
    pub struct Assignment { protocol: u8, profile: Option<String>, seed: i64, warmups: u32, repetitions: u32,
        dimensions: Vec<(String, i64)>, operations: Vec<(String, u64)>, caps: Caps }
    pub struct Caps { worker_file: u64, snapshot: u64, snapshot_files: u64, stores: u64, store_files: u64,
        retained: u64 }
    pub struct Answer { file: Fingerprint, pid: i32, process: Sample, store_files: u64, logical_bytes: u64,
        allocated_bytes: u64 }
    pub struct Repetition { index: u32, operations: Vec<Operation>, logical_bytes: u64, journal_bytes:
        Option<u64>, attributed: Vec<FileWork> }
    pub struct Operation { name: String, count: u64, p50_ns: Option<u64>, p95_ns: Option<u64>, p99_ns:
        Option<u64>, max_ns: Option<u64>, per_second: Option<f64> }
    pub struct FileWork { operation: String, read_bytes: u64, write_bytes: u64, syncs: u64, history_bytes:
        Option<u64> }
}

// Where the run took place, and what it held.
frozen! {
    pub enum Reading<T> { Value(T), Unavailable(String) }
    pub struct Origin { run_id: String, version: String, location: ByteBuf, invocation: Vec<ByteBuf>, store:
        ByteBuf, folder: ByteBuf, project: Option<ByteBuf>, source: Reading<Source>, source_digest:
        Option<SourceDigest>, host: Host, surroundings: Surroundings, scrubbed: Vec<String>, user: u32, token:
        String, variables: Vec<Variable> }
    pub struct Source { repository: ByteBuf, commit: String, changes: Vec<(ByteBuf, String)>, untracked: u64 }
    pub struct SourceDigest { sha256: String, files: u64, bytes: u64 }
    pub struct Surroundings { virtual_machine: bool, container: Option<String>, cpu_quota: Option<f64>, mount:
        Option<Mount> }
    pub struct Mount { point: ByteBuf, filesystem: String, options: Vec<String>, device: Option<String>,
        model: Option<String>, rotational: Option<bool>, logical_block_size: Option<u64>, write_cache:
        Option<String>, scheduler: Option<String> }
    pub struct Host { name: String, machine: Option<String>, kernel: String, architecture: String, cpu_model:
        Option<String>, cpus: usize, memory: Option<u64> }
    pub struct Supervision { supervisor: Identity, pids: PidSpace }
    pub struct PidSpace { boot_id: String, namespace: u64 }
    pub struct Variable { name: String, digest: Option<String> }
    pub struct Fingerprint { path: ByteBuf, length: u64, sha256: String }
    pub struct Note { id: String, severity: Severity, message: String, machine_key: String, machine_value:
        String }
    pub enum Severity { Info, Warn }
    pub enum Level { Subreaper, Cgroup, Namespace }
    pub struct Identity { pid: i32, start_time: u64 }
    pub enum Role { Build, Measure, Setup, Prepare }
    pub enum Resource { Cgroup(ByteBuf), Namespace(Identity), Keeper { role: Role, keeper: Identity, guard:
        Identity }, Checkout(ByteBuf) }
    pub enum Grade { Proven, NoneFound, Survivors, Unknown }
    pub struct Survivor { identity: Identity, name: String }
    pub struct CleanupResult { grade: Grade, grounds: String, survivors: Vec<Survivor> }
}

// What happened.
frozen! {
    pub enum Phase { Created, Building, Measuring, CleaningUp, Validating, Finished }
    pub enum StopReason { BuildFailed, Deadline, Signal(i32), Fault(String), Survivors, Crashed, CaseFailed }
    pub enum Status { Running, ChecksPassed, Failed, Unsupported, Interrupted, Crashed }
    pub enum Task { Checkout(usize), Build(usize), Benchmark(usize, Step) }
    pub enum Step { ShellStart, Setup, Prepare, Warmup, Sample, Conclude, Cleanup }
    pub struct TaskOutcome {
        #[serde(rename = "t")] task: Task, #[serde(rename = "r")] round: u32,
        #[serde(rename = "w")] wall: u64, #[serde(rename = "o")] result: TaskResult,
        leftovers: Option<LeftBehind>,
    }
    pub enum TaskResult { Passed, Measured(Box<Sample>), Failed(Failure), CutOff, Disturbed,
        Answered(Vec<Sample>, Box<Answer>) }
    pub struct LeftBehind { count: u32, names: Vec<String>, kept: bool }
    pub struct Failure { kind: FailureKind, message: String, exit: Option<ProcessExit>, output_tail: String }
    pub enum FailureKind { NotStarted, ExitCode, Signal, Timeout, MemoryLimit, CpuLimit, Leftovers,
        WrongOutput, Metric, Evidence, LogLimit, Rejected, WorkerFailed, Unsupported }
    pub struct Sample {
        #[serde(rename = "r")] round: u32, #[serde(rename = "e")] epoch: u32,
        #[serde(rename = "t")] started: u64, #[serde(rename = "w")] wall: u64,
        #[serde(rename = "q")] queued: Option<u64>, #[serde(rename = "u")] usage: Usage,
        #[serde(rename = "m")] peak_memory: u64, #[serde(rename = "ms")] memory_source: MemorySource,
        io: Reading<Io>, #[serde(rename = "x")] exit: ProcessExit, metrics: Vec<Figure>,
        unavailable: Vec<(String, String)>, timeline: Vec<Tick>, stdout: Option<Digest>,
        repetition: Option<Box<Repetition>>,
    }
    pub struct Figure {
        #[serde(rename = "n")] name: String, #[serde(rename = "u")] unit: String,
        #[serde(rename = "b")] better: Better, #[serde(rename = "v")] value: f64,
    }
    pub struct Usage {
        #[serde(rename = "u")] user: u64, #[serde(rename = "s")] system: u64,
        #[serde(rename = "m")] largest_process: u64, #[serde(rename = "f")] minor_faults: u64,
        #[serde(rename = "mf")] major_faults: u64, #[serde(rename = "vs")] voluntary_switches: u64,
        #[serde(rename = "is")] involuntary_switches: u64,
    }
    pub enum MemorySource { LargestProcess, SampledPss, Unobserved }
    pub struct Io {
        #[serde(rename = "rc")] rchar: u64, #[serde(rename = "wc")] wchar: u64,
        #[serde(rename = "sr")] syscr: u64, #[serde(rename = "sw")] syscw: u64,
        #[serde(rename = "rb")] read_bytes: u64, #[serde(rename = "wb")] write_bytes: u64,
        #[serde(rename = "cb")] cancelled_write_bytes: u64,
    }
    pub enum ProcessExit { Code(i32), Signal(i32) }
    pub struct Tick {
        at: u64, cpu: u64, #[serde(rename = "m")] memory: u64, #[serde(rename = "r")] read: Option<u64>,
        #[serde(rename = "w")] written: Option<u64>,
    }
    pub struct Digest { length: u64, crc32: u32 }
    pub struct HostActivity { at: u64, load: Reading<f64>, cpu_pressure: Reading<u64>, memory_pressure:
        Reading<u64>, io_pressure: Reading<u64>, steal: Reading<u64>, swapped_pages: Reading<u64>, throttled:
        Reading<u64> }
    pub struct Judgement { pair: Pair, is_final: bool, paired: bool, rounds: u32, adjusted_rounds: u32,
        threshold: f64, comparisons: Vec<Comparison> }
    pub struct Comparison { metric: String, better: Better, gating: bool, ratio: Option<f64>, interval:
        Option<(f64, f64)>, verdict: Verdict, uneven: bool, needs: Option<(u64, u64)> }
    pub enum Verdict { Slower, Faster, Same, Inconclusive }
    pub struct Finding { first_bad: Option<String>, untested: Vec<String>, explanation: String }
}

// A keeper's receipt.
frozen! {
    pub struct Execution { batch: u64, sequence: u32, task: Task, round: u32, ending: Ending, pid: i32, exit:
        Option<ProcessExit>, started: u64, timestamp: u64, wall: u64, queued: Option<u64>, usage: Usage, io:
        Reading<Io>, counters: Vec<(String, Reading<u64>)>, disturbed: bool, leftovers: Option<LeftBehind>,
        survivors: Vec<Survivor>, printed: Printed }
    pub enum Ending { Exited, NotStarted(String), TimedOut, OverMemory(u64), OverCpu(u64), OverLog,
        WantsTerminal, CutOff }
    pub struct Printed { tail: ByteBuf, length: u64, digest: Option<Digest>, stdout: ByteBuf, stderr: ByteBuf,
        overflowed: bool }
    pub struct Swept { survivors: Vec<Survivor> }
}
