//! The traced execution: what escapes it, what it breaks, and that nothing outlives it.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::{LEVELS, REFUSE, Sandbox, WORKLOAD, samples};

const IS_TRACED: &str = "grep -q 'TracerPid:.[1-9]' /proc/self/status";

fn harmless(top: &str, job: &str) -> Sandbox {
    let sandbox = Sandbox::project(top, &[("job.sh", job)]);
    sandbox.change(&[("README", "words")]);
    sandbox
}

#[test]
fn one_execution_a_side_is_traced_and_no_hook_or_sample() {
    let log = |who: &str| format!("{IS_TRACED} && echo {who} $RUNPROOF_ITERATION >>$OUT/log; true");
    let sandbox = harmless(
        &format!("defaults = {{ setup = \"{}\", prepare = \"{}\" }}", log("setup"), log("prepare")),
        &format!("{}; echo 1", log("job")),
    );
    let report = sandbox.gate("", "-r 3").exits(0).json();
    assert_eq!(
        (sandbox.log("../out/log").as_str(), samples(&report, 0).len()),
        ("job warmup-0 job warmup-0", 3)
    );
    assert!(!sandbox.folder_of(&report).join("scratch").exists());
}

#[test]
fn a_command_that_tracing_breaks_is_compared_all_the_same() {
    for trouble in ["exit 1", "kill -SEGV $$"] {
        let sandbox = harmless("", &format!("{IS_TRACED} && {trouble}; echo 1"));
        assert_eq!(sandbox.gate("", "").says("fails under the tracer").passes_by(), "rounds");
    }
}

#[test]
fn where_tracing_is_refused_the_checks_that_need_none_are_made() {
    let refused = format!("{} ptrace", REFUSE.display());
    let sandbox = harmless("", "echo 1");
    let done = sandbox.gate(&refused, "");
    assert!(
        done.passes_by() == "rounds" && done.json()["gate"]["unproven"][0].to_string().contains("ptrace")
    );
    sandbox.change(&[("job.sh", "echo 2")]);
    sandbox.gate(&refused, "-- sh $TREE/job.sh").is_undecided("users-tree");
}

#[test]
fn what_escapes_the_watching_rules_out_identity_and_does_not_fail_the_gate() {
    let daemon = format!("{} leave daemon", WORKLOAD.display());
    for (top, job, what) in [
        (String::new(), "bash -c ': >/dev/udp/127.0.0.1/9'; echo 1".to_owned(), "socket"),
        (String::new(), format!("{daemon}; echo 1"), "leaves processes"),
        (format!("defaults.setup = '{daemon}'"), "echo 1".into(), "left running"),
    ] {
        let done = harmless(&top, &job).gate("", "-M 8");
        assert!(
            done.passes_by() != "identical" && done.json()["gate"]["unproven"].to_string().contains(what),
            "{what}"
        );
    }
}

#[test]
fn nothing_outlives_a_traced_execution_however_the_run_ends() {
    for level in &*LEVELS {
        for victims in [None, Some(&[][..]), Some(&["runproof-guard", "runproof-keeper", "runproof-init"])] {
            let job = format!(
                "cd $TREE; if {IS_TRACED} && test -e trap; then ./workload leave daemon; ./workload hang; fi; echo 1"
            );
            let sandbox = harmless("", &job);
            sandbox.write(".git/info/exclude", "workload\ntrap\nhanging\nalive");
            let running = sandbox.start_trapped(&format!("compare HEAD~1 -M 8 --contain {level}"));
            if let Some(victims) = victims {
                running.kill_with(victims);
                crate::support::wait_for("the traced tree to end", || sandbox.is_deserted());
            } else {
                running.signal(Signal::SIGINT);
                running.finish().exits(130);
            }
            assert!(sandbox.is_deserted(), "{level}");
            sandbox.remove("trap");
            assert_eq!(sandbox.json("resume latest")["gate"]["outcome"], "passed");
        }
    }
}

#[test]
fn the_executable_is_what_a_shim_turns_into() {
    let sandbox = Sandbox::project("", &[("../out/bin/shop", "#!/bin/sh\ncat /dev/null; exec /bin/echo 1")]);
    sandbox.change(&[("runproof.toml", "benchmark = [{ name = 'a', command = 'shop', repetitions = 1 }]")]);
    let report = sandbox.shell("PATH=../out/bin:$PATH $RUNPROOF run --json").exits(0).json();
    assert_eq!(
        report["results"][0]["executable"]["path"],
        json!(std::fs::canonicalize("/bin/echo").unwrap())
    );
}
