//! A checked worker's evidence. Nothing that it says is believed until it has been recomputed.

use std::fs::{self, File};
use std::io::Read;

use journal::{
    Answer, Assignment, BenchmarkId, Bytes, Corpus, Failure, FailureKind, Origin, Plan, ProcessExit, Sample,
};
use serde::Deserialize;
use serde_json::Value;

use super::protocol::{Envelope, Iteration, Request, WorkerOutcome};
use super::rejection::{Checker, Rejection};
use super::{admission, iteration, scopes, shape, stores};
use crate::evidence::fingerprint;
use crate::files::{self, FileError};
use crate::linux::process::PidRange;
use crate::store::{RunFolder, WorkerFiles};
use crate::{strict_json, words};

const MAX_REASON: usize = 4096;

/// One worker of one run.
pub struct CheckedWorker<'a> {
    assignment: &'a Assignment,
    request: Request,
    files: WorkerFiles,
    cpus: usize,
}

/// How much of a saved answer could be checked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    Whole,
    /// Its `stores/` folder is gone, so its files were taken as it declares them.
    WithoutStores,
}

impl<'a> CheckedWorker<'a> {
    /// `None` if the benchmark is no worker.
    pub fn of(plan: &'a Plan, origin: &Origin, run: &RunFolder, id: BenchmarkId) -> Option<Self> {
        let benchmark = &plan.benchmarks[id];
        let source = origin.source.value();
        let assignment = benchmark.worker.as_ref()?;
        let checkout = plan.sides[benchmark.side].checkout.as_ref();
        // A private checkout is fixed by its commit and by what was laid over it.
        let of_checkout = |checkout: &journal::Checkout| {
            let changes = if checkout.dirty { source.map(|source| &source.changes) } else { None };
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
                .source_digest
                .as_ref()
                .map(|digest| digest.sha256.clone())
                .or(checkout.map(of_checkout))
                .unwrap_or_default(),
            profile: assignment.profile.clone(),
            seed: assignment.seed,
            warmups: assignment.warmups,
            repetitions: assignment.repetitions,
            dimensions: (assignment.protocol > 1).then(|| assignment.dimensions.iter().cloned().collect()),
        };
        Some(Self { assignment, request, files: run.worker(plan, id), cpus: origin.host.cpus })
    }

    pub fn in_folder(self, files: WorkerFiles) -> Self {
        Self { files, ..self }
    }

    pub fn write_request(&self) -> Result<(), FileError> {
        fs::create_dir_all(&self.files.0).map_err(files::at(&self.files.0))?;
        files::write_atomically(&self.files.request(), |file| {
            Ok(serde_json::to_writer_pretty(file, &self.request)?)
        })
    }

    /// Turns the answer into samples. `process` is what the keeper saw, and `pids` are those of its tree.
    pub fn validate(&self, pids: PidRange, process: &Sample) -> Result<(Vec<Sample>, Answer), Failure> {
        if self.files.answer().symlink_metadata().is_err() {
            return Err(self.no_answer(process.exit));
        }
        let checker = &mut Checker::default();
        let bytes = self.read(checker).map_err(|rejection| rejected(&rejection, None))?;
        let envelope =
            parse(&bytes, &self.request, checker).map_err(|rejection| rejected(&rejection, Some(&bytes)))?;
        self.check_bindings(&envelope, checker);
        if !pids.contains(envelope.pid) {
            checker.mismatch(
                "pid",
                format_args!("a process that the worker's command started ({pids})"),
                envelope.pid,
            );
        }
        let mut measured = Default::default();
        if let (WorkerOutcome::Completed, Some(iterations)) = (envelope.outcome, &envelope.iterations) {
            measured = self.recompute(iterations, process, Depth::Whole, checker);
            admission::check(iterations, self.assignment, process, self.cpus, checker);
        }
        checker.verdict().map_err(|rejection| rejected(&rejection, Some(&bytes)))?;

        let reason = envelope.reason.as_deref().unwrap_or_default();
        match envelope.outcome {
            WorkerOutcome::Failed => {
                Err(Failure::new(FailureKind::WorkerFailed, format!("the worker failed: {reason}")))
            }
            WorkerOutcome::Unsupported => Err(Failure::new(
                FailureKind::Unsupported,
                format!("the worker lacks a capability: {reason}"),
            )),
            WorkerOutcome::Completed => {
                let (samples, stores) = measured;
                let corpus = envelope
                    .iterations
                    .iter()
                    .flatten()
                    .rev()
                    .find(|one| !one.warmup)
                    .and_then(|one| one.corpus.clone());
                let answer = Answer {
                    file: fingerprint::of_bytes("worker.json".as_ref(), &bytes),
                    pid: envelope.pid,
                    process: process.clone(),
                    store_files: stores.files,
                    logical_bytes: stores.logical,
                    allocated_bytes: stores.allocated,
                    corpus: corpus.map(|one| Corpus {
                        schedule_sha256: one.schedule_sha256,
                        history_sha256: one.history_sha256,
                    }),
                };
                Ok((samples, answer))
            }
        }
    }

    /// For `verify`: the saved files must be those that gave the recorded answer and samples.
    pub fn verify(&self, answer: &Answer, samples: &[Sample]) -> Result<Depth, Rejection> {
        let checker = &mut Checker::default();
        match fs::read(self.files.request()).map(|bytes| strict_json::parse::<Request>(&bytes)) {
            Ok(Ok(saved)) => checker.same("request.json: the request", &self.request, &saved),
            Ok(Err(error)) => checker.problem("request.json", error),
            Err(error) => checker.problem("request.json", error),
        }
        let bytes = checker.within("worker.json", |checker| self.read(checker))?;
        let envelope = checker.within("worker.json", |checker| parse(&bytes, &self.request, checker))?;
        self.check_bindings(&envelope, checker);
        let has_stores = answer.store_files == 0 || self.files.stores().symlink_metadata().is_ok();
        let depth = if has_stores { Depth::Whole } else { Depth::WithoutStores };
        let iterations = envelope.iterations.as_deref().unwrap_or_default();
        if self.recompute(iterations, &answer.process, depth, checker).0 != samples {
            checker.mismatch("worker.json", "the journal's samples", "others");
        }
        let found = fingerprint::of_bytes("worker.json".as_ref(), &bytes).sha256;
        if found != answer.file.sha256 {
            checker.mismatch("worker.json", format_args!("SHA-256 {}", answer.file.sha256), found);
        }
        checker.verdict().map(|()| depth)
    }

    fn no_answer(&self, exit: ProcessExit) -> Failure {
        let partial = self.files.partial().metadata().map(|partial| {
            format!(
                "; its worker.partial.json ({}) is kept, and not admitted",
                words::size(Bytes(partial.len()))
            )
        });
        let kind = if exit == ProcessExit::Code(0) { FailureKind::Rejected } else { FailureKind::ExitCode };
        Failure::new(
            kind,
            format!("ended with {exit} and wrote no worker.json{}", partial.unwrap_or_default()),
        )
    }

    fn read(&self, checker: &mut Checker) -> Result<Vec<u8>, Rejection> {
        let path = self.files.answer();
        let cap = self.assignment.caps.worker_file.0;
        let mut bytes = Vec::new();
        match path.symlink_metadata() {
            Ok(found) if !found.is_file() => {
                checker.mismatch("the file", "a regular file", "a link or a special file")
            }
            Ok(found) if found.len() > cap => {
                checker.at_most("its length", cap, "the cap `worker_file`", found.len())
            }
            _ => {
                if let Err(error) = File::open(&path).and_then(|file| file.take(cap).read_to_end(&mut bytes))
                {
                    checker.problem("", error);
                }
            }
        }
        checker.verdict().map(|()| bytes)
    }

    /// What every answer must hold, whatever its outcome.
    fn check_bindings(&self, envelope: &Envelope, checker: &mut Checker) {
        let asked = &self.request;
        checker.same("schema", &asked.schema, &envelope.schema);
        checker.same("run_id", &asked.run_id, &envelope.run_id);
        checker.same("benchmark", &asked.benchmark, &envelope.benchmark);
        checker.same("source_commit", &asked.source_commit, &envelope.source_commit);
        checker.same("source_sha256", &asked.source_sha256, &envelope.source_sha256);
        checker.same("profile", &asked.profile, &envelope.profile);
        checker.same("seed", &asked.seed, &envelope.seed);
        checker.same("warmups", &asked.warmups, &envelope.warmups);
        checker.same("repetitions", &asked.repetitions, &envelope.repetitions);
        checker.same("dimensions", &asked.dimensions, &envelope.dimensions);
        let completed = envelope.outcome == WorkerOutcome::Completed;
        checker.present("iterations", completed, envelope.iterations.is_some());
        checker.present("reason", !completed, envelope.reason.is_some());
    }

    /// Derives the samples from the raw figures, and checks each claim that follows from those.
    fn recompute(
        &self,
        iterations: &[Iteration],
        process: &Sample,
        depth: Depth,
        checker: &mut Checker,
    ) -> (Vec<Sample>, stores::Totals) {
        let &Assignment { warmups, repetitions, .. } = self.assignment;
        checker.same(
            "the number of iterations",
            &(warmups as usize + repetitions as usize),
            &iterations.len(),
        );
        let scopes: usize = iterations.iter().map(|one| one.scopes.as_ref().map_or(0, Vec::len)).sum();
        checker.at_most("the number of scopes", scopes::MAX, "the limit", scopes as u64);

        let problems_before = checker.problems();
        let totals = match depth {
            Depth::Whole => stores::check(&self.files, iterations, &self.assignment.caps, checker),
            Depth::WithoutStores => stores::Totals::default(),
        };
        // A file is opened by a name from the answer only once it is known to be a regular file in `stores/`.
        let folder =
            (depth == Depth::Whole && checker.problems() == problems_before).then(|| self.files.stores());
        let mut samples = Vec::new();
        for (position, one) in (0..).zip(iterations) {
            let sample = checker.within(format_args!("iterations[{position}]"), |checker| {
                checker.same("warmup", &(position < warmups), &one.warmup);
                checker.same("index", &position.checked_sub(warmups).unwrap_or(position), &one.index);
                iteration::check(one, self.assignment, folder.as_deref(), process, checker)
            });
            samples.extend((!one.warmup).then_some(sample));
        }
        (samples, totals)
    }
}

fn parse(bytes: &[u8], request: &Request, checker: &mut Checker) -> Result<Envelope, Rejection> {
    let error = match strict_json::parse(bytes) {
        Ok(envelope) => return Ok(envelope),
        Err(error) => error,
    };
    if let Ok(answer) = strict_json::parse::<Value>(bytes) {
        shape::check(&answer, checker);
        for (key, asked) in serde_json::json!(request).as_object().into_iter().flatten() {
            answer.get(key).into_iter().for_each(|found| checker.same(key, asked, found));
        }
    }
    if checker.problems() == 0 {
        checker.problem("", error);
    }
    Err(checker.take())
}

/// A worker that has failed often writes a hasty answer, and its reason is still what its user needs most.
fn rejected(rejection: &Rejection, answer: Option<&[u8]>) -> Failure {
    #[derive(Deserialize)]
    struct Hasty {
        outcome: Option<String>,
        reason: String,
    }
    let message = match answer.and_then(|bytes| serde_json::from_slice::<Hasty>(bytes).ok()) {
        Some(Hasty { outcome, reason }) if outcome.as_deref() != Some("completed") => {
            format!(
                "the worker failed: {}; and worker.json was rejected: {rejection}",
                words::clip(&reason, MAX_REASON)
            )
        }
        _ => format!("worker.json was rejected: {rejection}"),
    };
    Failure::new(FailureKind::Rejected, message)
}
