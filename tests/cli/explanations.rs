//! The function behind a regression, and what a job was doing when it was killed.

use serde_json::{Value, json};

use crate::support::{Sandbox, caveat, each, list, number};

const SOURCE: &str = include_str!("../fixtures/stacks.c");
const CC: &str = "cc -O2 -fomit-frame-pointer -pthread stacks.c";

/// With `./before`, and `./after`, which does thirty times the work.
fn built(flags: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("stacks.c", SOURCE);
    sandbox.shell(&format!("{CC} {flags} -o before && {CC} {flags} -DCOST=30 -o after")).exits(0);
    sandbox
}

fn first(report: &Value) -> &Value {
    &report["explanations"][0]["functions"][0]
}

#[test]
fn a_regression_between_revisions_names_its_function_in_every_format() {
    let suite =
        format!("[build]\ncommand = '{CC} -g -o job'\n[[benchmark]]\nname = 'job'\ncommand = './job work'\n");
    let sandbox = Sandbox::with_suite(&suite);
    sandbox.write("stacks.c", SOURCE);
    sandbox.commit();
    sandbox.write("stacks.c", SOURCE.replace("COST 1", "COST 30"));
    let report = sandbox.run("compare HEAD --json").exits(4).json();
    let blamed = first(&report);
    assert_eq!(
        [&blamed["name"], &blamed["file"], &blamed["touched"]],
        [&json!("varied"), &json!("stacks.c"), &json!(true)]
    );
    assert!(number(&blamed["candidate_ns"]) > number(&blamed["baseline_ns"]));
    for (format, text) in [
        ("text", "in varied (stacks.c:"),
        ("markdown", "in varied"),
        ("html", "title=\"varied: "),
        ("folded", ";main;varied "),
    ] {
        sandbox.run(&format!("report latest --format {format}")).says(text);
    }
    sandbox.run("verify latest").exits(0);
    assert_eq!(sandbox.run("compare HEAD --json --no-explain").exits(4).json()["explanations"], json!([]));
}

#[test]
fn threads_child_processes_and_waits_are_followed() {
    let sandbox = built("");
    let threaded = sandbox.json("bench --explain './before thread; true' './after thread; true'");
    assert_eq!(first(&threaded)["name"], "varied", "{}", threaded["explanations"]);
    let asleep = sandbox.json("bench --explain './before doze' './after doze'");
    assert_eq!([&first(&asleep)["name"], &first(&asleep)["waiting"]], [&json!("doze"), &json!(true)]);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_wait_is_not_broken_and_an_idle_thread_is_not_blamed_for_it() {
    let report = built("").json("bench --explain './before await' './after await'");
    let names = each(&report["explanations"][0]["functions"], "name");
    assert!(names[0] == "await_event" && !names.to_string().contains("idle"), "{}", report["explanations"]);
}

#[test]
fn a_deadline_or_a_failed_hook_in_a_profile_leaves_the_gate_as_it_was() {
    let sandbox = Sandbox::new();
    sandbox.write("job.sh", "grep -q 'TracerPid:.0' /proc/$$/status || { touch traced; sleep ${HANG:-0}; }");
    let bench = "bench --explain -r 12 --threshold 400% --fail-on slower 'sh job.sh a' 'sh job.sh b'";
    let report = sandbox.json(&format!("{bench} --cleanup 'test ! -e traced'"));
    assert!(caveat(&report, "hook-failed").is_some());
    let report = sandbox.json(&format!("{bench} --deadline 8s --env HANG=100"));
    assert!(report["stop_reason"].is_string());
}

#[test]
fn a_stripped_program_gives_its_module_and_no_change_blames_nothing() {
    let sandbox = built("-s");
    sandbox.run("bench --explain './before work' './after work'").says("build it with -g");
    let same = sandbox.json("bench --explain --threshold 400% './before work' './before work again'");
    assert_eq!(same["explanations"][0]["functions"], json!([]));
}

#[test]
fn a_side_that_fails_under_the_profiler_changes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("job.sh", "grep -q 'TracerPid:.0' /proc/$$/status");
    let report = sandbox.json("bench --explain -r 2 'sh job.sh a' 'sh job.sh b'");
    assert_eq!(report["status"], "checks_passed");
    assert!(report["explanations"][0]["note"].to_string().contains("could not be profiled"));
}

#[test]
#[ignore = "needs Python"]
fn python_gives_its_own_functions() {
    let sandbox = Sandbox::new();
    sandbox
        .write("job.py", "import sys\ndef größe(n):\n    for _ in range(n): pass\ngröße(int(sys.argv[1]))\n");
    let report =
        sandbox.json("bench --explain '/usr/bin/python3 job.py 1000' '/usr/bin/python3 job.py 9000000'");
    assert_eq!(first(&report)["name"], "größe");
}

#[test]
fn inspect_tells_the_kinds_of_hang_apart_and_keeps_arguments_out() {
    let sandbox = built("-g");
    sandbox.shell("mkfifo queue").exits(0);
    for (mode, limit, state, function) in [
        ("spin", "--timeout 2s", "was running", "spin ("),
        ("deadlock", "--timeout 2s", "deadlock", "take_lock ("),
        ("fifo", "--timeout 2s", "the FIFO queue", "open_fifo ("),
        ("hoard", "--memory-limit 100MB", "memory", "hoard ("),
    ] {
        let report = sandbox.run(&format!("bench --json {limit} './before {mode} hunter2'")).exits(1).json();
        assert!(list(&each(&report["snapshots"][0]["threads"], "program")).contains(&json!("before")));
        assert!(!report["snapshots"][0]["threads"].to_string().contains("hunter2"));
        sandbox.run("inspect latest").says(state).says(function);
    }
}

#[test]
fn an_execution_that_is_killed_from_outside_keeps_its_usage() {
    let sandbox = Sandbox::new();
    let report = sandbox.run("bench --json 'kill -9 $$'").exits(1).json();
    assert!(number(&report["results"][0]["failures"][0]["largest_process_bytes"]) > 0.0);
    sandbox.run("inspect latest").says("when memory runs out");
}

#[test]
fn a_failed_hook_shows_its_log() {
    let sandbox = Sandbox::new();
    for hook in ["setup", "prepare", "conclude", "cleanup"] {
        sandbox.run(&format!("bench -r 1 --{hook} 'expr 1200 + 34; false' true")).says("1234");
    }
}

#[test]
fn a_crash_names_what_was_killed_and_a_resume_what_it_set_aside() {
    let sandbox = Sandbox::new();
    sandbox.crash("bench -r 3 -w 0 './workload trapped 2'");
    let ended = |sandbox: &Sandbox| sandbox.json("list")["runs"][0]["duration_ns"].clone();
    let before = ended(&sandbox);
    sandbox.run("recover").says("killed: workload").says("in flight:");
    assert!(before.is_number() && ended(&sandbox) == before, "{}", sandbox.json("list"));
    let report = sandbox.json("resume latest");
    assert_eq!(list(&report["set_aside"]).len(), 1);
    assert!(caveat(&report, "resumed").unwrap().contains("set aside"));
}
