//! Stopping a run by hand.

use std::time::Duration;

use nix::sys::signal::Signal::{SIGCONT, SIGHUP, SIGINT, SIGTERM, SIGTSTP};
use runproof::internals::stat;
use serde_json::json;

use crate::support::{LEVELS, Running, Sandbox, caveat, each, samples, wait_for};

#[test]
fn a_signal_stops_the_workload_runs_the_hooks_and_keeps_the_samples() {
    for level in &*LEVELS {
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            let sandbox = Sandbox::new();
            let running = sandbox.start_trapped(&format!("bench --json -r 9 --contain {level} -C 'echo C >>log' -c 'echo c >>log' './workload trapped 2'"));
            running.signal(signal);
            let report = running.finish().exits(128 + signal as i32).says("runproof resume").json();
            assert!(
                report["status"] == "interrupted" && report["cleanup"] == "proven" && sandbox.is_deserted()
            );
            assert_eq!((samples(&report, 0).len(), sandbox.log("log").as_str()), (2, "C C C c"));
            assert_eq!(report["results"][0]["failures"], json!([]));
        }
    }
}

#[test]
fn a_second_signal_skips_the_hooks_but_not_the_sweep() {
    let sandbox = Sandbox::new();
    let running = sandbox.start_trapped("bench --json -r 9 -s './workload leave daemon' -C './workload deaf' -c 'touch cleaned' './workload trapped 0'");
    running.signal(SIGINT);
    sandbox.wait_for_file("hanging");
    // Two signals in the same instant count as one.
    std::thread::sleep(Duration::from_millis(50));
    running.signal(SIGINT);
    let report = running.finish().exits(130).json();
    assert!(sandbox.is_deserted() && !sandbox.path("cleaned").exists() && report["cleanup"] == "proven");
    assert_eq!(each(&report["owed_hooks"], "hook"), json!(["conclude", "cleanup"]));
}

#[test]
fn a_cleanup_hook_gets_the_reserve_and_no_more() {
    let sandbox = Sandbox::new();
    let running = sandbox
        .start_trapped("bench -r 9 --reserve 0.2 --grace 0.1 -c './workload deaf' './workload trapped 0'");
    running.signal(SIGTERM);
    running.finish().exits(143).says("is owed");
    assert!(sandbox.is_deserted());
}

#[test]
fn term_to_every_process_at_once_is_an_interruption_and_no_failure() {
    let sandbox = Sandbox::new();
    let running = sandbox.start_trapped("bench --json -r 9 -c 'touch cleaned' './workload trapped 1'");
    let helpers = running.descendants(&["runproof-guard", "runproof-keeper"]);
    running.descendants(&["workload"]).iter().for_each(|process| process.signal(SIGTERM));
    crate::support::wait_for("the workload to die first", || sandbox.is_deserted());
    helpers.iter().for_each(|process| process.signal(SIGTERM));
    running.signal(SIGTERM);
    let report = running.finish().exits(143).json();
    assert!(report["results"][0]["failures"] == json!([]) && sandbox.path("cleaned").exists());
}

#[test]
fn a_hangup_under_nohup_is_survived() {
    let sandbox = Sandbox::new();
    sandbox.write("trap", "");
    let running = Running::start(
        sandbox.program("sh").args(["-c", "trap '' HUP; exec $RUNPROOF bench -r 2 './workload trapped 1'"]),
    );
    sandbox.wait_for_file("hanging");
    running.signal(SIGHUP);
    sandbox.remove("trap");
    running.finish().exits(0);
}

#[test]
fn ctrl_z_stops_the_workload_too_and_its_round_is_taken_again() {
    for level in &*LEVELS {
        let sandbox = Sandbox::new();
        let running = sandbox.start_trapped(&format!(
            "bench --json -r 2 --contain {level} 'echo a >>log' 'echo b >>log; ./workload trapped 0'"
        ));
        let workload = running.descendants(&["workload"]);
        running.signal(SIGTSTP);
        wait_for("all to stop", || {
            running.state() == 'T' && workload.iter().all(|one| stat(one.pid).unwrap().state == 'T')
        });
        sandbox.remove("trap");
        running.signal(SIGCONT);
        let report = running.finish().exits(0).json();
        assert!(
            sandbox.log("log").starts_with("a b a b ") && sandbox.read("log").lines().count() == 6,
            "{}",
            sandbox.log("log")
        );
        assert!(
            samples(&report, 0).len() == 2
                && samples(&report, 1).len() == 2
                && caveat(&report, "suspended").is_some()
        );
    }
}

#[test]
fn a_workload_that_answers_term_with_an_accepted_exit_yields_no_sample() {
    let sandbox = Sandbox::new();
    sandbox.script("graceful", "trap 'touch left; exit 143' TERM; touch up; while :; do sleep 0.01; done");
    let running = sandbox.start("bench --json -i -r 1 ./graceful");
    sandbox.wait_for_file("up");
    let helpers = running.descendants(&["runproof-keeper"]);
    let workload = running.descendants(&["graceful"]).remove(0);
    workload.signal(SIGTERM);
    crate::support::wait_for("the workload to end first", || {
        workload.wait(runproof::internals::Moment::now())
    });
    helpers.iter().for_each(|process| process.signal(SIGTERM));
    running.signal(SIGTERM);
    assert_eq!(running.finish().exits(143).json()["results"][0]["samples"], json!([]));
}
