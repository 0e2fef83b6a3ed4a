//! Runs that meet in one store.

use nix::sys::signal::Signal;

use crate::support::{LEVELS, Sandbox, caveat, wait_for};

const SUITE: &str = "
defaults = { warmups = 0, repetitions = 1 }
benchmark = [{ name = 'held', command = './workload trapped 0' }, { name = 'quick', command = 'touch ran' }]";

#[test]
fn suite_runs_take_turns_and_say_what_they_wait_for() {
    let sandbox = Sandbox::with_suite(SUITE);
    let first = sandbox.start_trapped("run --json held");
    let id = sandbox.json("inspect latest")["run_id"].as_str().unwrap().to_owned();
    let second = sandbox.start("run --json quick");
    let third = sandbox.start("run quick");
    wait_for("both to wait", || {
        [&second, &third].iter().all(|run| run.stderr().contains(&format!("waiting for run {id}")))
    });
    third.signal(Signal::SIGINT);
    third.finish().exits(130);
    assert!(!sandbox.path("ran").exists());
    sandbox.remove("trap");
    for run in [first, second] {
        assert_eq!(caveat(&run.finish().exits(0).json(), "overlap"), None);
    }
}

#[test]
fn runs_that_do_not_wait_each_get_a_caveat() {
    for line in ["bench -r 1 true", "run --no-wait quick"] {
        let sandbox = Sandbox::with_suite(SUITE);
        let first = sandbox.start_trapped("run --json held");
        let second = sandbox.json(line);
        sandbox.remove("trap");
        let first = first.finish().exits(0).json();
        for (one, other) in [(&first, &second), (&second, &first)] {
            assert!(caveat(one, "overlap").unwrap().contains(other["run_id"].as_str().unwrap()));
        }
    }
}

#[test]
fn a_runproof_inside_a_measured_command_does_not_deadlock() {
    for level in &*LEVELS {
        let bare = "env -i PATH=\"$PATH\" RUNPROOF_STORE=\"$RUNPROOF_STORE\"";
        for prefix in ["", bare] {
            let sandbox = Sandbox::with_suite(
                &SUITE.replace("./workload trapped 0", &format!("{prefix} $RUNPROOF run quick")),
            );
            sandbox.json(&format!("run held --contain {level} --timeout 20"));
            assert!(sandbox.path("ran").exists());
        }
    }
}
