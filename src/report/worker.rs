//! What a report says of a checked worker. Percentiles stand for each repetition, and are never pooled.

use journal::{Answer, Assignment, Bytes, FileWork, Io, Nanos, Operation, Repetition, Usage};
use serde::Serialize;

use super::provenance::{FileReport, Known};

#[derive(Serialize)]
pub struct WorkerReport<'a> {
    pub protocol: u8,
    pub warmups: u32,
    pub repetitions: u32,
    pub answer: Option<AnswerReport<'a>>,
    /// Where it would leave an unfinished answer, within the run's folder.
    #[serde(skip)]
    pub partial: std::path::PathBuf,
}

impl<'a> WorkerReport<'a> {
    pub fn new(assignment: &Assignment, answer: Option<&'a Answer>, partial: std::path::PathBuf) -> Self {
        let &Assignment { protocol, warmups, repetitions, .. } = assignment;
        Self { protocol, warmups, repetitions, answer: answer.map(Into::into), partial }
    }
}

#[derive(Serialize)]
pub struct AnswerReport<'a> {
    pid: i32,
    file: FileReport<'a>,
    pub store_files: u64,
    pub logical_bytes: Bytes,
    pub allocated_bytes: Bytes,
    corpus: Option<CorpusReport<'a>>,
    process: ProcessReport<'a>,
}

#[derive(Serialize)]
struct CorpusReport<'a> {
    schedule_sha256: &'a str,
    history_sha256: &'a str,
}

#[derive(Serialize)]
struct ProcessReport<'a> {
    wall_ns: Nanos,
    usage: UsageReport,
    peak_memory_bytes: Bytes,
    io: Known<'a, IoReport>,
}

impl<'a> From<&'a Answer> for AnswerReport<'a> {
    fn from(answer: &'a Answer) -> Self {
        let process = &answer.process;
        Self {
            pid: answer.pid,
            file: (&answer.file).into(),
            store_files: answer.store_files,
            logical_bytes: answer.logical_bytes,
            allocated_bytes: answer.allocated_bytes,
            corpus: answer.corpus.as_ref().map(|corpus| CorpusReport {
                schedule_sha256: &corpus.schedule_sha256,
                history_sha256: &corpus.history_sha256,
            }),
            process: ProcessReport {
                wall_ns: process.wall,
                usage: process.usage.into(),
                peak_memory_bytes: process.peak_memory,
                io: Known::of(&process.io, Into::into),
            },
        }
    }
}

#[derive(Serialize)]
struct UsageReport {
    user: Nanos,
    system: Nanos,
    largest_process: Bytes,
    minor_faults: u64,
    major_faults: u64,
    voluntary_switches: u64,
    involuntary_switches: u64,
}

impl From<Usage> for UsageReport {
    fn from(usage: Usage) -> Self {
        Self {
            user: usage.user,
            system: usage.system,
            largest_process: usage.largest_process,
            minor_faults: usage.minor_faults,
            major_faults: usage.major_faults,
            voluntary_switches: usage.voluntary_switches,
            involuntary_switches: usage.involuntary_switches,
        }
    }
}

#[derive(Serialize)]
pub struct IoReport {
    rchar: u64,
    wchar: u64,
    syscr: u64,
    syscw: u64,
    read_bytes: u64,
    write_bytes: u64,
    cancelled_write_bytes: u64,
}

impl From<&Io> for IoReport {
    fn from(&Io { rchar, wchar, syscr, syscw, read_bytes, write_bytes, cancelled_write_bytes }: &Io) -> Self {
        Self { rchar, wchar, syscr, syscw, read_bytes, write_bytes, cancelled_write_bytes }
    }
}

#[derive(Serialize)]
pub struct RepetitionReport<'a> {
    index: u32,
    operations: Vec<OperationReport<'a>>,
    logical_bytes: Bytes,
    journal_bytes: Option<Bytes>,
    attributed: Vec<FileWorkReport<'a>>,
}

impl<'a> From<&'a Repetition> for RepetitionReport<'a> {
    fn from(repetition: &'a Repetition) -> Self {
        Self {
            index: repetition.index,
            operations: repetition.operations.iter().map(Into::into).collect(),
            logical_bytes: repetition.logical_bytes,
            journal_bytes: repetition.journal_bytes,
            attributed: repetition.attributed.iter().map(Into::into).collect(),
        }
    }
}

#[derive(Serialize)]
struct OperationReport<'a> {
    name: &'a str,
    count: u64,
    p50_ns: Option<Nanos>,
    p95_ns: Option<Nanos>,
    p99_ns: Option<Nanos>,
    max_ns: Option<Nanos>,
    per_second: Option<f64>,
}

impl<'a> From<&'a Operation> for OperationReport<'a> {
    fn from(
        &Operation { ref name, count, p50_ns, p95_ns, p99_ns, max_ns, per_second }: &'a Operation,
    ) -> Self {
        Self { name, count, p50_ns, p95_ns, p99_ns, max_ns, per_second }
    }
}

#[derive(Serialize)]
struct FileWorkReport<'a> {
    operation: &'a str,
    read_bytes: u64,
    write_bytes: u64,
    syncs: u64,
    history_bytes: Option<u64>,
}

impl<'a> From<&'a FileWork> for FileWorkReport<'a> {
    fn from(
        &FileWork { ref operation, read_bytes, write_bytes, syncs, history_bytes }: &'a FileWork,
    ) -> Self {
        Self { operation, read_bytes, write_bytes, syncs, history_bytes }
    }
}
