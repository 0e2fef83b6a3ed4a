//! The order of a store's runs, and what becomes of a run whose folder or input goes wrong.

use std::fs;
use std::io::Write;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::{CLOCK, Running, Sandbox, contents, each, wait_for};

const YEAR: i64 = 365 * 86400;

fn bench_with_clock(sandbox: &Sandbox, offset: i64) -> Value {
    let mut command = sandbox.command("bench --json -r 1 true");
    command.env("LD_PRELOAD", &*CLOCK).env("CLOCK_OFFSET", offset.to_string());
    Running::start(&mut command).finish().exits(0).json()["run_id"].take()
}

#[test]
fn a_wrong_clock_does_not_reorder_runs() {
    for offsets in [[0, 10 * YEAR, 0], [0, 0, -10 * YEAR]] {
        let sandbox = Sandbox::new();
        let [first, second, third] = offsets.map(|offset| bench_with_clock(&sandbox, offset));
        assert!(first.as_str().unwrap()[..4] != second.as_str().unwrap()[..4] || offsets[1] == 0);
        assert_eq!(sandbox.json("inspect latest")["run_id"], third);
        assert_eq!(each(&sandbox.json("list")["runs"], "run_id"), json!([third, second, first]));
        sandbox.json("--store ../other import ../store");
        assert_eq!(
            each(&sandbox.json("--store ../other list")["runs"], "run_id"),
            json!([third, second, first])
        );
        let history = sandbox.json("history --metric wall_ns");
        assert_eq!(each(&history["series"][0]["points"], "run_id"), json!([first, second, third]));
        assert_eq!(sandbox.json("prune --all --older-than 30d")["pruned"], json!([]));
        assert_eq!(each(&sandbox.json("prune --all --keep 1")["pruned"], "run_id"), json!([first, second]));
    }
}

#[test]
fn a_run_whose_folder_is_removed_or_moved_stops_and_cleans_up() {
    for change in [
        "rm -r ../store",
        "rm -r ../store/runs/*",
        "mv ../store/runs/* ../moved",
        "rm ../store/runs/*/journal.redb",
        "truncate -s 0 ../store/runs/*/journal.redb",
    ] {
        let sandbox = Sandbox::new();
        let running =
            sandbox.start_trapped("bench -r 2000 -c 'touch cleaned' 'echo >>log; ./workload trapped 3'");
        sandbox.shell(change).exits(0);
        sandbox.remove("trap");
        running.finish().exits(70).says("folder");
        assert!(sandbox.read("log").len() < 2000 && sandbox.path("cleaned").exists(), "{change}");
    }
}

#[test]
fn a_round_that_is_disturbed_every_time_is_not_taken_again_for_ever() {
    let sandbox = Sandbox::new();
    sandbox.run("bench -r 3 --contain subreaper --shell sh 'echo >>log; kill -CONT $PPID'").exits(70);
    assert!((2..100).contains(&sandbox.read("log").len()));
}

/// Starts a run, and returns once it has saved the start of its input.
fn start_saving(sandbox: &Sandbox) -> (Running, std::io::PipeWriter) {
    let (reader, mut writer) = std::io::pipe().unwrap();
    let running = Running::start(sandbox.command("bench --input /dev/stdin cat").stdin(reader));
    writer.write_all(b"the input").unwrap();
    wait_for("the input to be saved", || has_input(sandbox));
    (running, writer)
}

fn has_input(sandbox: &Sandbox) -> bool {
    let files = walkdir::WalkDir::new(sandbox.store()).into_iter().flatten();
    files.filter_map(|file| fs::read(file.path()).ok()).any(|content| content == b"the input")
}

#[test]
fn interrupted_input_is_removed_at_once_and_a_killed_runs_by_the_next_command() {
    let sandbox = Sandbox::new();
    let (running, _writer) = start_saving(&sandbox);
    running.signal(Signal::SIGINT);
    running.finish().exits(130);
    assert!(!has_input(&sandbox));
    for next in ["recover", "prune --all --keep 9", "bench -r 1 true"] {
        let (running, _writer) = start_saving(&sandbox);
        sandbox.json("recover");
        running.kill_supervisor();
        assert!(has_input(&sandbox));
        sandbox.json(next);
        assert!(!has_input(&sandbox), "{next}");
    }
}

#[test]
fn input_that_does_not_end_meets_the_deadline() {
    let sandbox = Sandbox::new();
    sandbox
        .shell("mkfifo pipe; $RUNPROOF bench --deadline 0.3 --input pipe cat")
        .exits(2)
        .says("did not end");
    assert!(contents(&sandbox.store().join("runs")).is_empty());
}

#[test]
#[ignore = "writes 2 GiB"]
fn endless_input_meets_the_limit() {
    let sandbox = Sandbox::new();
    sandbox.shell("yes | $RUNPROOF bench --input /dev/stdin cat").exits(2).says("over the limit of 2");
    assert!(contents(&sandbox.store().join("runs")).is_empty());
}
