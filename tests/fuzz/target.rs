//! The libFuzzer target that `run.sh` builds. `PARSER` names the parser.

#![no_main]

mod properties;

use std::sync::LazyLock;
use std::{env, fs};

use journal::{BenchmarkId, RunState};
use runproof::internals::{CheckedWorker, PidRange, Report, RunFolder, text_report};

static PARSER: LazyLock<String> = LazyLock::new(|| env::var("PARSER").unwrap());

/// A finished run of one checked worker, whose answer is replaced.
static RUN: LazyLock<(RunFolder, RunState)> = LazyLock::new(|| {
    let folder = RunFolder::at(env::var_os("WORKER_RUN").unwrap().into());
    let state = journal::read(&folder.journal()).unwrap();
    (folder, state)
});

/// Takes an answer through all of validation and, if it is admitted, into a report.
fn answer(bytes: &[u8]) {
    let (folder, state) = &*RUN;
    let id = BenchmarkId(0);
    fs::write(folder.worker(&state.plan, id).answer(), bytes).unwrap();
    let job = CheckedWorker::of(&state.plan, &state.origin, folder, id).unwrap();
    let seen = state.benchmarks[id].answer.as_ref().unwrap();
    if let Ok((samples, _)) = job.validate(PidRange { first: seen.pid, last: seen.pid }, &seen.process) {
        assert_eq!(samples.len(), state.benchmarks[id].samples.len());
        assert!(samples.iter().all(|sample| sample.wall <= seen.process.wall));
        let mut state = state.clone();
        state.benchmarks[id].samples = samples;
        assert!(!text_report(&Report::new(&state, false)).contains('\u{1b}'));
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| match PARSER.as_str() {
    "progress" => properties::progress(bytes),
    "frames" => properties::frames(bytes),
    "envelope" => [properties::envelope, answer].iter().for_each(|check| check(bytes)),
    "microbench" => properties::microbench(bytes),
    other => panic!("there is no parser {other}"),
});
