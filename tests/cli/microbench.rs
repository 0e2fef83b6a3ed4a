//! A microbenchmark tool's inner benchmarks as a benchmark's figures.

use serde_json::json;

use crate::support::{Sandbox, comparison, each, samples};

fn suite(harness: &str, more: &str) -> Sandbox {
    Sandbox::with_suite(&format!(
        "[[benchmark]]\nname = 'micro'\nharness = '{harness}'\nrepetitions = 16\n{more}"
    ))
}

#[test]
fn an_execution_is_one_sample_and_aggregates_are_skipped() {
    let sandbox = suite("google-benchmark", "command = 'cp saved out.json'\nresults = 'out.json'");
    let row = |name, kind, time| json!({ "name": name, "run_name": "sort", "run_type": kind, "real_time": time, "time_unit": "us" });
    let rows = [row("sort", "iteration", 1), row("sort", "iteration", 3), row("sort_stddev", "aggregate", 9)];
    sandbox.write("saved", format!("\u{feff}{}\r\n", json!({ "benchmarks": rows })));
    let report = sandbox.json("run");
    let summary = &report["results"][0]["summary"];
    assert!(
        samples(&report, 0).len() == 16
            && summary["sort"]["median"] == 2000.0
            && summary["sort_stddev"].is_null()
    );
}

#[test]
fn a_results_file_left_from_before_is_never_read() {
    let sandbox = suite("pytest-benchmark", "command = 'true'\nresults = 'out.json'");
    sandbox.write(
        "out.json",
        json!({ "benchmarks": [{ "fullname": "a", "stats": { "median": 1 } }] }).to_string(),
    );
    sandbox.run("run").exits(1).says("out.json");
}

#[test]
fn inner_benchmarks_gate_in_their_own_direction_and_wall_time_does_not() {
    let sandbox = suite("go", "command = 'cat printed'");
    sandbox.write("printed", "BenchmarkCopy-2  100  50 ns/op  200 MB/s\n");
    sandbox.commit();
    sandbox.write("printed", "BenchmarkCopy-2  100  50 ns/op  100 MB/s\n");
    let report = sandbox.run("compare HEAD --json").exits(4).json();
    let shown = json!(["BenchmarkCopy-2", "BenchmarkCopy-2 MB/s"].map(|metric| comparison(&report, metric)));
    assert_eq!(each(&shown, "verdict"), json!(["same", "slower"]));
    assert_eq!(comparison(&report, "wall_ns")["gating"], false);
}

#[test]
fn a_results_file_is_read_before_the_conclude_hook_takes_it_away() {
    let sandbox =
        suite("go", "command = 'cp saved out'\nresults = 'out'\nconclude = 'mv out out-$RUNPROOF_ITERATION'");
    sandbox.write("saved", "BenchmarkCopy-2  100  50 ns/op\n");
    assert_eq!(samples(&sandbox.json("run"), 0).len(), 16);
    assert!(sandbox.path("out-0").exists() && sandbox.path("out-15").exists());
}

#[test]
fn a_rise_in_allocation_gates_and_one_of_unknown_direction_does_not() {
    let google = |allocated: u32, other: u32| json!({ "benchmarks": [{ "name": "a", "real_time": 5, "time_unit": "ns", "allocs_per_iter": allocated, "hits": other }] });
    let jmh = |allocated: u32, other: u32| {
        let score = |score: u32, unit: &str| json!({ "score": score, "scoreUnit": unit });
        let secondary =
            json!({ "gc.alloc.rate.norm": score(allocated, "B/op"), "gc.count": score(other, "counts") });
        json!([{ "benchmark": "a", "mode": "avgt", "primaryMetric": score(5, "ns/op"), "secondaryMetrics": secondary }])
    };
    for (harness, [before, harmless, worse]) in [
        ("google-benchmark", [google(16, 1), google(16, 99), google(16 * 99, 1)]),
        ("jmh", [jmh(16, 1), jmh(16, 99), jmh(16 * 99, 1)]),
    ] {
        let sandbox = suite(harness, "command = 'cat printed'");
        sandbox.write("printed", before.to_string());
        sandbox.commit();
        sandbox.write("printed", harmless.to_string());
        sandbox.run("compare HEAD").exits(0).says("get no verdict");
        sandbox.write("printed", worse.to_string());
        sandbox.run("compare HEAD --no-explain").exits(4).says("alloc");
    }
}
