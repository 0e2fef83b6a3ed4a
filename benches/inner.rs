//! The journal, replay, validation and statistics, without processes: `cargo bench`.

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use criterion::{Criterion, criterion_group, criterion_main};
use journal::{Entry, MicrobenchTool, RunState, Writer};
use runproof::internals::{
    Report, RunFolder, Summary, TestParams, changes, check_seal, compare_paired, read_microbench,
};

/// The folder of a real run of 10,000 samples.
fn recorded(store: &Path) -> PathBuf {
    let mut bench = Command::new(env!("CARGO_BIN_EXE_runproof"));
    bench.args(["bench", "-r", "10000", "true", "--store"]).arg(store).stdout(Stdio::null());
    assert!(bench.status().unwrap().success());
    store.join("runs").read_dir().unwrap().next().unwrap().unwrap().path()
}

fn write(entries: &[Entry]) -> RunState {
    let folder = tempfile::tempdir().unwrap();
    let mut writer =
        Writer::create(&folder.path().join("journal"), entries[0].event.clone(), Vec::new()).unwrap();
    for entry in &entries[1..] {
        writer.record(entry.event.clone()).unwrap();
    }
    writer.commit().unwrap();
    writer.close()
}

fn evidence(criterion: &mut Criterion) {
    let store = tempfile::tempdir().unwrap();
    let run = RunFolder::at(recorded(store.path()));
    let state = journal::read(&run.journal()).unwrap();
    let mut entries = Vec::new();
    journal::read_entries(&run.journal(), |entry| {
        entries.push(entry);
        true
    })
    .unwrap();
    let printed = "BenchmarkSort-8  1000  1234 ns/op  64 B/op\n".repeat(1000);
    criterion
        .bench_function("journal 10,000 samples", |timer| timer.iter(|| write(&entries)))
        .bench_function("replay 10,000 samples", |timer| {
            timer.iter(|| journal::read(&run.journal()).unwrap())
        })
        .bench_function("report 10,000 samples", |timer| {
            timer.iter(|| serde_json::to_vec(&Report::new(&state, false)).unwrap())
        })
        .bench_function("validate a seal", |timer| timer.iter(|| check_seal(&run).unwrap()))
        .bench_function("validate 1,000 rows of go", |timer| {
            timer.iter(|| read_microbench(MicrobenchTool::Go, &printed).unwrap())
        });
}

fn statistics(criterion: &mut Criterion) {
    let noise = |stride: u32| {
        (0..10_000).map(|index| 1.0 + f64::from(index * stride % 1009) / 1e4).collect::<Vec<f64>>()
    };
    let one = noise(389);
    let other = noise(601);
    let params = TestParams { threshold: 0.02, error_rate: 0.01, share: 0.1, last: false, prior: 0.05 };
    criterion
        .bench_function("summarise 10,000 samples", |timer| timer.iter(|| Summary::of(black_box(&one))))
        .bench_function("compare 1,000 rounds", |timer| {
            timer.iter(|| compare_paired(black_box(&one[..1000]), &other[..1000], params))
        })
        .bench_function("change points in 10,000 nights", |timer| timer.iter(|| changes(black_box(&one))));
}

criterion_group!(benches, evidence, statistics);
criterion_main!(benches);
