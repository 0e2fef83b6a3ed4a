//! `on_failure`: the user hears of each bad night, once, with the reason.

use nix::sys::signal::Signal::{SIGHUP, SIGINT, SIGTERM};
use serde_json::{Value, json};

use crate::support::{Sandbox, contents, each};

const HOOK: &str = "on_failure = 'cat >>told'\n";
const BENCHMARK: &str = "benchmark = [{ name = 'a', command = './workload trapped 0', repetitions = 1 }]\n";

fn project(more: &str) -> Sandbox {
    Sandbox::with_suite(&format!("{HOOK}{BENCHMARK}{more}"))
}

/// The reports that the hook has been handed.
fn told(sandbox: &Sandbox) -> Value {
    serde_json::Deserializer::from_str(&sandbox.read("told"))
        .into_iter::<Value>()
        .map(Result::unwrap)
        .collect()
}

#[track_caller]
fn told_once(sandbox: &Sandbox, reason: &str) {
    let told = told(sandbox);
    assert!(told[1].is_null() && told[0]["status"] != "checks_passed", "{told}");
    assert!(told[0].to_string().contains(reason), "no {reason:?} in {told}");
}

#[test]
fn a_good_night_and_the_users_own_ctrl_c_are_not_told() {
    let sandbox = project("");
    let running = sandbox.start_trapped("run");
    running.signal(SIGINT);
    running.finish().exits(130);
    sandbox.remove("trap");
    sandbox.json("run");
    assert_eq!(told(&sandbox), json!([]));
}

#[test]
fn a_night_that_cannot_start_is_told() {
    for (more, line, reason) in [
        ("warmupz = 2", "run", "warmupz"),
        ("<<<<<<< HEAD", "run --check-history", "runproof.toml"),
        ("env.KEY = 'sEcReT", "run", "runproof.toml:3"),
        ("", "run --deadline 1M", "month"),
        ("", "run other", "other"),
        ("", "compare HEAD", "git repository"),
        ("", "run --chek-history --on-failure 'cat >>told'", "--chek-history"),
        ("", "run --suite missing --on-failure 'cat >>told'", "missing"),
        ("", "run --store runproof.toml/store", "Not a directory"),
    ] {
        let sandbox = project(more);
        assert!(sandbox.run(line).code > 0);
        told_once(&sandbox, reason);
        assert!(!sandbox.read("told").contains("sEcReT"));
    }
}

#[test]
fn a_night_that_is_ended_by_term_or_hup_is_told() {
    for signal in [SIGTERM, SIGHUP] {
        let sandbox = project("");
        let running = sandbox.start_trapped("run");
        running.signal(signal);
        running.finish().exits(128 + signal as i32);
        sandbox.remove("trap");
        sandbox.json("run");
        told_once(&sandbox, signal.as_str());
    }
}

#[test]
fn a_killed_night_is_told_by_the_next_even_if_something_else_has_recovered_it() {
    for between in ["list", "recover", "bench -r 1 true"] {
        let sandbox = project("");
        sandbox.crash("run");
        let killed = sandbox.json("list")["runs"][0]["run_id"].take();
        sandbox.json(between);
        sandbox.json("run");
        sandbox.json("run");
        assert_eq!(each(&told(&sandbox), "run_id"), json!([killed]), "{between}");
        told_once(&sandbox, "crashed");
    }
}

#[test]
fn a_hung_build_times_out_and_is_told() {
    let sandbox = project("build = { command = './workload hang', timeout = 0.2 }");
    sandbox.run("run").exits(1).says("the build failed: timed out");
    told_once(&sandbox, "timed out");
    assert!(sandbox.is_deserted());
}

#[test]
fn a_night_does_not_queue_for_ever() {
    let sandbox = project("");
    let first = sandbox.start_trapped("run --json");
    sandbox.run("run --max-wait 0.1").exits(1);
    sandbox.remove("trap");
    told_once(&sandbox, first.finish().exits(0).json()["run_id"].as_str().unwrap());
}

#[test]
fn builds_and_waits_have_a_limit_by_default() {
    let sandbox = project("");
    let request = std::fs::read(sandbox.folder_of(&sandbox.json("run")).join("request.json")).unwrap();
    let settings = &serde_json::from_slice::<Value>(&request).unwrap()["plan"]["settings"];
    let hour = 3_600_000_000_000_u64;
    assert!(settings["build_timeout"] == 2 * hour && settings["max_wait"] == 6 * hour);
}

#[test]
fn a_notifier_may_finish_in_the_background() {
    let sandbox = Sandbox::new();
    let hook = "(while kill -0 $$ 2>/dev/null; do sleep 0.01; done; sleep 0.1; cat $RUNPROOF_REPORT >told) &";
    sandbox.run(&format!("bench --on-failure '{hook}' false")).exits(1);
    told_once(&sandbox, "exit code 1");
}

#[test]
fn a_signal_ends_a_notifier_and_all_that_it_started() {
    for hook in ["./workload hang", "./workload hang &"] {
        let sandbox = Sandbox::new();
        let running = sandbox.start(&format!("bench --on-failure '{hook}' false"));
        sandbox.wait_for_file("hanging");
        running.signal(SIGINT);
        running.finish().exits(130);
        assert!(sandbox.is_deserted());
    }
}

#[test]
fn no_report_shows_a_notifiers_address_or_a_variables_value() {
    let sandbox = Sandbox::new();
    let mut shown = String::new();
    for (hook, env) in
        [("--on-failure 'true sEcReT'", "--env KEY=sEcReT"), ("--on-failure=sEcReT", "--env=KEY=sEcReT2")]
    {
        let report = sandbox.json(&format!("bench -r 2 {hook} {env} true"));
        let shared = contents(&sandbox.folder_of(&report))
            .into_iter()
            .filter(|(path, _)| path.ends_with("report.json") || path.ends_with("summary.json"));
        shown.extend(shared.map(|(_, content)| String::from_utf8(content).unwrap()));
    }
    let first = sandbox.json("list")["runs"][1]["run_id"].take();
    for format in ["text", "json", "html", "markdown", "junit", "harness-yaml"] {
        shown += &sandbox.run(&format!("report latest --format {format}")).exits(0).stdout;
    }
    for format in ["text", "json", "markdown"] {
        let compared = sandbox.run(&format!("compare --saved {first} latest --format {format}"));
        shown += &compared.says("KEY").stdout;
    }
    shown += &sandbox.run("inspect latest").exits(0).stdout;
    assert!(!shown.contains("sEcReT"), "{}", shown.lines().find(|line| line.contains("sEcReT")).unwrap());
}

#[test]
fn a_killed_night_is_told_to_its_own_project_even_if_another_has_heard_of_it() {
    let sandbox = project("");
    sandbox.crash("run");
    let other =
        "mkdir -p ../other; cd ../other; $RUNPROOF bench -r 1 true --on-failure 'echo >>heard'; wc -l <heard";
    for _ in 0..2 {
        assert!(sandbox.shell(other).exits(0).stdout.ends_with("\n1\n"));
        assert_eq!(told(&sandbox), json!([]));
    }
    sandbox.json("run");
    told_once(&sandbox, "crashed");
}
