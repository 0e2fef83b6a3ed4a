//! A checked worker's evidence. Nothing that it says is believed until it has been recomputed.

pub mod envelope;
mod iteration;
mod scopes;
mod stores;

use std::fmt::Display;
use std::fs::{self, File};
use std::io::Read;

use journal::{
    Answer, Assignment, BenchmarkId, Bytes, Exit, Failure, FailureKind, Nanos, Origin, Plan, Sample,
};
use serde::Serialize;

use self::envelope::{Envelope, Outcome, Request};
use super::fingerprint;
use crate::files::{self, FileError};
use crate::store::{RunFolder, WorkerFiles};
use crate::{strict_json, words};

/// A worker reads its CPU time in clock ticks, once at each end of each iteration.
const CPU_SLACK: Nanos = Nanos::from_millis(40);

/// Why an answer is not admitted: the field, the expected value and the found one.
type Rejection = String;

fn mismatch(field: &str, expected: impl Display, found: impl Display) -> Rejection {
    format!("{field}: expected {expected}, found {}", words::clip(&found.to_string(), 200))
}

fn same<T: PartialEq + Serialize>(field: &str, expected: &T, found: &T) -> Result<(), Rejection> {
    if expected == found {
        Ok(())
    } else {
        Err(mismatch(field, serde_json::json!(expected), serde_json::json!(found)))
    }
}

/// Two languages may round a quotient differently.
fn close(field: &str, expected: Option<f64>, found: Option<f64>) -> Result<(), Rejection> {
    let near = expected
        .zip(found)
        .is_some_and(|(expected, found)| (expected - found).abs() <= expected.abs() * 1e-9);
    if near { Ok(()) } else { same(field, &expected, &found) }
}

fn at_most(field: &str, most: impl Into<u128>, what: &str, found: impl Into<u128>) -> Result<(), Rejection> {
    let (most, found) = (most.into(), found.into());
    if found <= most { Ok(()) } else { Err(mismatch(field, format!("at most {most} ({what})"), found)) }
}

/// One worker of one run.
pub struct Job<'a> {
    assignment: &'a Assignment,
    request: Request,
    files: WorkerFiles,
}

impl<'a> Job<'a> {
    /// `None` if the benchmark is no worker.
    pub fn of(plan: &'a Plan, origin: &Origin, run: &RunFolder, id: BenchmarkId) -> Option<Self> {
        let (benchmark, source) = (&plan.benchmarks[id], origin.source.value());
        let assignment = benchmark.worker.as_ref()?;
        let checkout = plan.sides[benchmark.side].checkout.as_ref();
        // A private checkout is fixed by its commit and by what was laid over it.
        let of_checkout = |checkout: &journal::Checkout| {
            let changes = source.filter(|_| checkout.dirty).map(|source| &source.changes);
            fingerprint::of_bytes(
                run.path(),
                serde_json::json!([checkout.commit, changes]).to_string().as_bytes(),
            )
            .sha256
        };
        let request = Request {
            schema: assignment.protocol,
            run_id: origin.run_id.clone(),
            benchmark: benchmark.title.clone(),
            source_commit: checkout
                .map(|checkout| &checkout.commit)
                .or(source.map(|source| &source.commit))
                .cloned(),
            source_sha256: origin
                .snapshot
                .as_ref()
                .map(|snapshot| snapshot.sha256.clone())
                .or(checkout.map(of_checkout))
                .unwrap_or_default(),
            profile: assignment.profile.clone(),
            seed: assignment.seed,
            warmups: assignment.warmups,
            repetitions: assignment.repetitions,
            dimensions: (assignment.protocol > 1).then(|| assignment.dimensions.iter().cloned().collect()),
        };
        Some(Self { assignment, request, files: run.worker(plan, id) })
    }

    pub fn write_request(&self) -> Result<(), FileError> {
        fs::create_dir_all(&self.files.0).map_err(files::at(&self.files.0))?;
        files::write_atomically(&self.files.request(), |file| {
            Ok(serde_json::to_writer_pretty(file, &self.request)?)
        })
    }

    /// Turns the answer into samples. `process` is what the keeper saw, and `pid` its leader's.
    pub fn validate(&self, pid: i32, process: &Sample) -> Result<(Vec<Sample>, Answer), Failure> {
        if self.files.answer().symlink_metadata().is_err() {
            let partial = self.files.partial().metadata().map(|partial| {
                format!(
                    "; its worker.partial.json ({}) is kept, and not admitted",
                    words::size(Bytes(partial.len()))
                )
            });
            let kind =
                if process.exit == Exit::Code(0) { FailureKind::Rejected } else { FailureKind::ExitCode };
            return Err(Failure::new(
                kind,
                format!(
                    "ended with {} and wrote no worker.json{}",
                    process.exit,
                    partial.unwrap_or_default()
                ),
            ));
        }
        let rejected =
            |reason| Failure::new(FailureKind::Rejected, format!("worker.json was rejected: {reason}"));
        let bytes = self.read().map_err(rejected)?;
        let envelope: Envelope = strict_json::parse(&bytes).map_err(rejected)?;
        self.check_bindings(&envelope, pid).map_err(rejected)?;
        let reason = envelope.reason.as_deref().unwrap_or_default();
        match envelope.outcome {
            Outcome::Failed => {
                Err(Failure::new(FailureKind::WorkerFailed, format!("the worker failed: {reason}")))
            }
            Outcome::Unsupported => Err(Failure::new(
                FailureKind::Unsupported,
                format!("the worker lacks a capability: {reason}"),
            )),
            Outcome::Completed => {
                let (samples, stores) = self.check_completed(&envelope, process).map_err(rejected)?;
                let file = fingerprint::of_bytes("worker.json".as_ref(), &bytes);
                let (store_files, logical_bytes, allocated_bytes) =
                    (stores.files, stores.logical, stores.allocated);
                Ok((
                    samples,
                    Answer {
                        file,
                        pid,
                        process: process.clone(),
                        store_files,
                        logical_bytes,
                        allocated_bytes,
                    },
                ))
            }
        }
    }

    fn read(&self) -> Result<Vec<u8>, Rejection> {
        let (path, cap) = (self.files.answer(), self.assignment.caps.worker_file.0);
        let metadata = path.symlink_metadata().map_err(|error| error.to_string())?;
        if !metadata.is_file() {
            return Err(mismatch("the file", "a regular file", "a link or a special file"));
        }
        at_most("its length", cap, "the cap `worker_file`", metadata.len())?;
        let mut bytes = Vec::with_capacity(metadata.len() as usize);
        File::open(&path)
            .and_then(|file| file.take(cap).read_to_end(&mut bytes))
            .map_err(|error| error.to_string())?;
        Ok(bytes)
    }

    /// What every answer must hold, whatever its outcome.
    fn check_bindings(&self, envelope: &Envelope, pid: i32) -> Result<(), Rejection> {
        let asked = &self.request;
        same("schema", &asked.schema, &envelope.schema)?;
        same("run_id", &asked.run_id, &envelope.run_id)?;
        same("benchmark", &asked.benchmark, &envelope.benchmark)?;
        same("source_commit", &asked.source_commit, &envelope.source_commit)?;
        same("source_sha256", &asked.source_sha256, &envelope.source_sha256)?;
        same("profile", &asked.profile, &envelope.profile)?;
        same("seed", &asked.seed, &envelope.seed)?;
        same("warmups", &asked.warmups, &envelope.warmups)?;
        same("repetitions", &asked.repetitions, &envelope.repetitions)?;
        same("dimensions", &asked.dimensions, &envelope.dimensions)?;
        same("pid", &pid, &envelope.pid)?;
        let completed = envelope.outcome == Outcome::Completed;
        present("iterations", completed, envelope.iterations.is_some())?;
        present("reason", !completed, envelope.reason.is_some())
    }

    fn check_completed(
        &self,
        envelope: &Envelope,
        process: &Sample,
    ) -> Result<(Vec<Sample>, stores::Totals), Rejection> {
        if process.exit != Exit::Code(0) {
            return Err(mismatch("the exit of a completed worker", Exit::Code(0), process.exit));
        }
        let (iterations, Assignment { warmups, repetitions, .. }) =
            (envelope.iterations.as_deref().unwrap_or_default(), self.assignment);
        same("the number of iterations", &(*warmups as usize + *repetitions as usize), &iterations.len())?;
        let scopes: usize = iterations.iter().map(|one| one.scopes.as_ref().map_or(0, Vec::len)).sum();
        at_most("the number of scopes", scopes::MOST, "the limit", scopes as u64)?;
        let stores = stores::check(&self.files, iterations, &self.assignment.caps)?;
        let mut samples = Vec::new();
        for (position, one) in (0..).zip(iterations) {
            let expected = if position < *warmups { (true, position) } else { (false, position - warmups) };
            let sample = iteration::check(one, expected, self, process)
                .map_err(|rest| format!("iterations[{position}].{rest}"))?;
            samples.extend((!one.warmup).then_some(sample));
        }
        let total =
            |figure: &dyn Fn(&envelope::Iteration) -> u128| iterations.iter().map(figure).sum::<u128>();
        at_most(
            "the sum of wall_ns",
            process.wall.0,
            "the life of the process",
            total(&|one| one.wall_ns.into()),
        )?;
        let cpu = process.usage.cpu() + CPU_SLACK.times(iterations.len() as f64);
        at_most(
            "the sum of user_ns and system_ns",
            cpu.0,
            "the CPU time of the process",
            total(&|one| u128::from(one.user_ns) + u128::from(one.system_ns)),
        )?;
        for (index, (name, whole)) in
            process.io.value().into_iter().flat_map(envelope::named_counters).enumerate()
        {
            let delta = |one: &envelope::Iteration| {
                one.io.as_ref().and_then(|io| io.all()[index].delta).unwrap_or(0).into()
            };
            at_most(
                &format!("the sum of io.{name}.delta"),
                whole,
                "the total of the process",
                total(&delta),
            )?;
        }
        Ok((samples, stores))
    }

    /// For `verify`: the saved request must be the one that the journal implies.
    pub fn check_request(&self) -> Result<(), Rejection> {
        let saved = fs::read(self.files.request())
            .map_err(|error| error.to_string())
            .and_then(|bytes| strict_json::parse::<Request>(&bytes));
        saved
            .and_then(|saved| same("the request", &self.request, &saved))
            .map_err(|reason| format!("request.json: {reason}"))
    }
}

fn present(field: &str, wanted: bool, found: bool) -> Result<(), Rejection> {
    let word = |there| if there { "a value" } else { "no such key" };
    if wanted == found { Ok(()) } else { Err(mismatch(field, word(wanted), word(found))) }
}
