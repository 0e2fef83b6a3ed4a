//! What a sample holds is true of the whole process tree, and of nothing else.

use std::fs;

use crate::support::{Sandbox, list, number, samples};

const MIB: f64 = (1 << 20) as f64;

#[test]
fn a_small_command_is_not_charged_for_a_large_neighbour_or_hook() {
    let report =
        Sandbox::new().json("bench -r 3 -p './workload fill 100' './workload fill 200' true 'seq 3000000'");
    assert!(samples(&report, 0).iter().all(|sample| number(&sample["peak_memory_bytes"]) > 200.0 * MIB));
    assert!(
        samples(&report, 1).iter().all(|sample| number(&sample["peak_memory_bytes"]) < 10.0 * MIB),
        "{}",
        report["results"][1]
    );
}

#[test]
fn the_trees_memory_adds_up_and_the_largest_process_is_its_own_figure() {
    let report = Sandbox::new().json("bench -r 1 './workload private 100'");
    let sample = &samples(&report, 0)[0];
    assert!((290.0..320.0).contains(&(number(&sample["peak_memory_bytes"]) / MIB)), "{sample}");
    assert!((100.0..110.0).contains(&(number(&sample["largest_process_bytes"]) / MIB)), "{sample}");
    assert_eq!(sample["memory_source"], "sampled_pss");
    let timeline = list(&sample["timeline"]["memory_bytes"]);
    assert!(timeline.len() <= 48 && timeline.contains(&sample["peak_memory_bytes"]), "{sample}");
}

#[test]
fn shared_pages_count_once() {
    let report = Sandbox::new().json("bench -r 1 './workload shared 100'");
    assert!(
        (100.0..125.0).contains(&(number(&samples(&report, 0)[0]["peak_memory_bytes"]) / MIB)),
        "{}",
        report["results"]
    );
}

#[test]
fn an_orphans_cpu_time_counts() {
    let report = Sandbox::new().json("bench -r 1 './workload orphan-burn 200'");
    let sample = &samples(&report, 0)[0];
    assert!(number(&sample["user_ns"]) + number(&sample["system_ns"]) >= 0.2e9, "{sample}");
}

#[test]
fn io_counters_are_the_workloads_alone() {
    let sandbox = Sandbox::new();
    let writer = "'dd if=/dev/zero bs=1000 count=500 status=none'";
    let single_threaded = sandbox.json(&format!("bench -r 3 {writer}"));
    let compared = sandbox.json(&format!("bench -r 3 {writer} true"));
    let first = &samples(&single_threaded, 0)[0]["io"];
    assert!(
        first["wchar"] == 500_000 && first["syscw"] == 500 && first.as_object().unwrap().len() == 7,
        "{first}"
    );
    for sample in samples(&single_threaded, 0).iter().chain(samples(&compared, 0)) {
        assert!(
            ["rchar", "wchar", "syscr", "syscw"].iter().all(|name| sample["io"][name] == first[name]),
            "{sample} {first}"
        );
        assert!(number(&sample["minor_faults"]) > 0.0 && sample["voluntary_switches"].is_u64());
    }
}

#[test]
fn the_host_is_observed_before_and_after() {
    let report = Sandbox::new().json("bench -r 1 true");
    let observations = list(&report["host_activity"]);
    assert_eq!(observations.len(), 2);
    for name in ["load", "cpu_pressure_ns", "steal_ns", "swapped_pages", "throttled_ns"] {
        assert!(
            observations[0][name].is_number() || observations[0][name]["unavailable"].is_string(),
            "{name}"
        );
    }
}

#[test]
fn a_log_keeps_its_head_and_tail_and_counts_the_rest() {
    let sandbox =
        Sandbox::with_suite("[[benchmark]]\nname = 'loud'\ncommand = 'seq 1000000'\nrepetitions = 2");
    let log = fs::read_to_string(sandbox.folder_of(&sandbox.json("run")).join("worker.log")).unwrap();
    let (head, rest) = log.split_once("\n[runproof: ").unwrap();
    let (dropped, tail) = rest.split_once(" bytes dropped]\n").unwrap();
    assert!(log.len() <= 2 << 20 && head.starts_with("1\n2\n") && tail.ends_with("999999\n1000000\n"));
    assert_eq!(head.len() + dropped.parse::<usize>().unwrap() + tail.len(), 3 * 6_888_896);
}

#[test]
fn a_workload_starts_with_default_signals_and_only_its_own_files() {
    let sandbox = Sandbox::new();
    sandbox.shell("trap '' INT PIPE CHLD; exec $RUNPROOF bench -r 1 --output ./status 'grep ^Sig[BI] /proc/self/status' 7</dev/null").exits(0);
    assert_eq!(sandbox.read("status").matches("\t0000000000000000").count(), 2, "{}", sandbox.read("status"));
    sandbox.shell("exec $RUNPROOF bench -r 1 --output ./files 'ls /proc/self/fd' 7</dev/null").exits(0);
    assert_eq!(sandbox.log("files"), "0 1 2 3");
}

#[test]
fn a_full_log_is_not_written_while_a_compared_sample_runs() {
    let sandbox = Sandbox::new();
    sandbox.script(
        "flood",
        r#"logs() { cat "$RUNPROOF_STORE"/runs/*/*/worker.log 2>/dev/null | cksum; }
        before=$(logs); head -c 3000000 /dev/zero; test "$RUNPROOF_ITERATION" = 0 || test "$before" = "$(logs)""#,
    );
    sandbox.run("bench -r 4 ./flood ./flood").exits(0);
}

#[test]
fn a_tree_that_wakes_from_sleep_is_seen_to_grow() {
    let sandbox = Sandbox::new();
    sandbox.script("late", "sleep 0.3; for one in 1 2; do (text=$(head -c 20000000 /dev/zero | tr '\\0' x); sleep 0.6; :) & done; wait");
    let report = sandbox.json("bench -r 1 ./late");
    let memory = &crate::support::samples(&report, 0)[0]["timeline"]["memory_bytes"];
    assert!(crate::support::list(memory).iter().any(|bytes| bytes.as_u64() > Some(35_000_000)), "{memory}");
}

#[test]
fn pages_that_were_copied_on_write_count_even_if_the_tree_then_sleeps() {
    Sandbox::new()
        .run("bench -r 1 --memory-limit 90MB './workload copy-on-write 60'")
        .exits(1)
        .says("memory limit");
}
