//! Each way to fail has its own message, the contract's exit code, and its evidence.

use std::fs;

use serde_json::json;

use crate::support::{Sandbox, caveat, each, list, samples};

#[test]
fn each_failure_is_told_apart() {
    let sandbox = Sandbox::new();
    sandbox.write("plain", "");
    sandbox.script("crlf", "");
    sandbox.write("crlf", "#!/bin/sh\r\ntrue\r\n");
    let cases = [
        ("no-such-program", "not_started", "command not found: no-such-program"),
        ("workload", "not_started", "write ./workload"),
        ("./plain", "not_started", "Permission denied"),
        ("./crlf", "not_started", "CRLF"),
        ("'echo why >&2; seq 9999; exit 3'", "exit_code", "exit code 3\n  why"),
        ("'./workload segv'", "signal", "SIGSEGV"),
        ("'kill -40 $$'", "signal", "signal 40"),
        ("--timeout 0.1 './workload hang'", "timeout", "timed out after"),
        ("--memory-limit 50MB './workload private 30'", "memory_limit", "memory limit"),
        ("--memory-limit 5MB './workload fill 8'", "memory_limit", "memory limit"),
        ("--cpu-limit 50ms './workload orphan-burn 50000'", "cpu_limit", "CPU time limit"),
        ("--leftovers fail './workload leave daemon'", "leftovers", "left 1 process (workload) running"),
    ];
    for (line, kind, message) in cases {
        let report = sandbox.run(&format!("bench -r 3 --json {line}")).exits(1).says(message).json();
        let result = &report["results"][0];
        assert_eq!(each(&result["failures"], "kind"), json!([kind]), "{line}");
        assert!(
            report["status"] == "failed"
                && report["cleanup"] == "proven"
                && result["summary"].is_null()
                && samples(&report, 0).is_empty()
        );
        assert!(sandbox.is_deserted() && sandbox.folder_of(&report).join("report.json").exists(), "{line}");
    }
}

#[test]
fn a_failing_command_gets_no_ratio_and_the_other_is_still_measured() {
    for failing in ["false", "'sleep 99'"] {
        let report =
            Sandbox::new().run(&format!("bench --json --timeout 1 {failing} 'sleep 0.01'")).exits(1).json();
        assert_eq!(each(&report["results"], "status"), json!(["failed", "checks_passed"]));
        assert!(samples(&report, 1).len() >= 10 && list(&report["comparisons"]).is_empty());
    }
}

#[test]
fn a_late_failure_keeps_the_samples_before_it_and_voids_the_comparison() {
    let report = Sandbox::new().run("bench -r 9 --json true 'test $RUNPROOF_ITERATION != 7'").exits(1).json();
    assert_eq!(
        (samples(&report, 0).len(), samples(&report, 1).len(), list(&report["comparisons"]).len()),
        (9, 7, 0)
    );
}

#[test]
fn ignored_failures_are_counted_and_never_win_silently() {
    let sandbox = Sandbox::new();
    let report = sandbox.json("bench -i -r 6 'exit $((RUNPROOF_ITERATION % 2))'");
    assert_eq!(report["results"][0]["exit_codes"], json!({ "0": 3, "1": 3 }));
    assert!(caveat(&report, "exit-codes").unwrap().contains("mix"));
    sandbox
        .run("bench -i -r 2 true false")
        .exits(0)
        .says("2 × exit code 1")
        .says("may be those of a failure");
    sandbox.run("bench -i=2 -r 1 false").exits(1).says("expected 0 or 2");
}

#[test]
fn a_failed_build_stops_the_run_and_keeps_its_log() {
    let sandbox = Sandbox::with_suite(
        "build.command = '''\necho no such header\nfalse\ntrue'''\n[[benchmark]]\nname = 'a'\ncommand = 'touch ran'",
    );
    let report = sandbox
        .run("run --json")
        .exits(1)
        .says("the build failed: ended with exit code 1\n  no such header")
        .json();
    assert_eq!(fs::read_to_string(sandbox.folder_of(&report).join("build.log")).unwrap(), "no such header\n");
    assert!(!sandbox.path("ran").exists() && report["results"][0]["status"] == "not_run");
    sandbox.run("inspect latest").exits(0).says("no such header").says("build.log");
}

#[test]
fn an_artifact_must_exist_and_must_not_change() {
    let suite = |build| {
        format!(
            "build = {{ command = '{build}', artifacts = ['out'] }}\n[[benchmark]]\nname = 'a'\ncommand = 'echo >>out/lib'"
        )
    };
    Sandbox::with_suite(&suite("true")).run("run -r 1").exits(1).says("an artifact cannot be read: out");
    Sandbox::with_suite(&suite("mkdir out; touch out/lib"))
        .run("run -r 1")
        .exits(1)
        .says("an artifact changed while measuring: out/lib");
}

#[test]
fn one_deadline_covers_the_build_and_the_workloads() {
    let build = Sandbox::with_suite(
        "deadline = 0.5\nbuild.command = './workload hang'\n[[benchmark]]\nname = 'a'\ncommand = 'true'",
    );
    build.run("run").exits(1).says("deadline of 500 ms, during the build");
    assert!(build.is_deserted());

    let sandbox = Sandbox::new();
    sandbox.write("trap", "");
    let report = sandbox
        .run("bench --json -r 9 --deadline 4s --reserve 2s -c 'touch cleaned' './workload trapped 2'")
        .exits(1)
        .says("deadline")
        .json();
    assert!(samples(&report, 0).len() == 2 && sandbox.path("cleaned").exists() && sandbox.is_deserted());
}

#[test]
fn a_workload_that_ignores_term_leaves_time_for_cleanup_within_the_deadline() {
    let sandbox = Sandbox::new();
    sandbox
        .run("bench --deadline 3s --reserve 2s --grace 1m -c 'touch cleaned' './workload deaf'")
        .exits(1)
        .says("deadline");
    assert!(sandbox.path("cleaned").exists() && sandbox.is_deserted());
}

#[test]
fn a_timeout_sends_term_before_kill() {
    let sandbox = Sandbox::new();
    let signal = |line: &str| {
        sandbox.run(&format!("bench --json --timeout 0.5 {line}")).exits(1).json()["results"][0]["failures"]
            [0]["signal"]
            .clone()
    };
    assert_eq!(
        [
            signal("'./workload hang'"),
            signal("'./workload stopped'"),
            signal("--grace 0.1 './workload deaf'")
        ],
        [15, 15, 9]
    );
}

#[test]
fn an_edit_to_a_tracked_file_fails_the_run_and_a_new_file_does_not() {
    let sandbox = Sandbox::with_suite(
        "benchmark = [{ name = 'new', command = 'echo >>new' }, { name = 'edit', command = 'echo >>source' }]",
    );
    sandbox.write("source", "");
    sandbox.commit();
    sandbox.json("run -r 1 new");
    sandbox.run("run -r 1 edit").exits(1).says("the source changed while measuring: source");
}
