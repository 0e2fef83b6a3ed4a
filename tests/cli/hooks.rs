//! When hooks run, and how long what they start lives.

use serde_json::json;

use crate::support::{LEVELS, Sandbox, caveat, each, samples};

const HOOKS: &str = "-s 'echo s >>log' -p 'echo p >>log' -C 'echo C >>log' -c 'echo c >>log'";

#[test]
fn hooks_surround_warmups_and_samples() {
    let sandbox = Sandbox::new();
    let report = sandbox.json(&format!("bench -w 1 -r 2 {HOOKS} 'echo $RUNPROOF_ITERATION >>log'"));
    assert_eq!((sandbox.log("log").as_str(), samples(&report, 0).len()), ("s p warmup-0 C p 0 C p 1 C c", 2));
}

#[test]
fn a_failure_still_concludes_and_cleans_up() {
    for (line, log, message) in [
        (format!("{HOOKS} false"), "s p C c", "exit code 1"),
        ("-s false -c 'echo c >>log' 'echo x >>log'".into(), "c", "the setup hook failed"),
        ("-p false -C 'echo C >>log' 'echo x >>log'".into(), "C", "the prepare hook failed"),
        ("-C false 'echo x >>log'".into(), "x", "the conclude hook failed"),
        ("-c false 'echo x >>log'".into(), "x x", "the cleanup hook failed"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.run(&format!("bench -r 2 {line}")).exits(1).says(message);
        assert_eq!(sandbox.log("log"), log, "{line}");
    }
}

#[test]
fn a_setup_that_all_sides_share_runs_once() {
    let sandbox = Sandbox::new();
    sandbox.json("bench -r 6 -s 'echo s >>log' -c 'echo c >>log' true 'true 2'");
    assert_eq!(sandbox.log("log"), "s c");
}

#[test]
fn setups_that_differ_alternate_in_blocks_so_each_side_meets_its_own_files() {
    let sandbox = Sandbox::new();
    let report = sandbox.json("bench -r 8 -s 'echo a >file' -s 'echo b >file' -c 'cat file >>log; rm file' 'grep -q a file' 'grep -q b file'");
    assert_eq!((samples(&report, 0).len(), samples(&report, 1).len()), (8, 8));
    assert!(
        report["comparisons"][0]["paired"] == true
            && sandbox.log("log").starts_with("a b ")
            && sandbox.log("log").len() > 16
    );
}

#[test]
fn setups_that_use_up_the_budget_leave_one_unpaired_block_a_side() {
    let sandbox = Sandbox::new();
    let report = sandbox.json(
        "bench --budget 0.5 -s 'sleep 0.3; echo a >>log' -s 'sleep 0.3; echo b >>log' true 'sleep 0.02'",
    );
    assert_eq!(sandbox.log("log"), "a b");
    assert!(
        report["comparisons"][0]["paired"] == false
            && caveat(&report, "unpaired").is_some()
            && samples(&report, 0).len() > 1
    );
}

#[test]
fn a_hook_that_builds_the_executable_gets_its_own_one_recorded() {
    let sandbox = Sandbox::new();
    let report = sandbox.json("bench -r 2 -s 'cp /bin/true tool' -s 'cp /bin/echo tool' ./tool ./tool");
    let digests = sandbox
        .shell("sha256sum /bin/true /bin/echo")
        .stdout
        .lines()
        .map(|line| line[..64].to_owned())
        .collect::<Vec<_>>();
    assert_eq!(each(&report["results"], "executable/sha256"), json!(digests));
    assert_eq!(caveat(&report, "files-changed"), None);
}

#[test]
fn a_server_lives_until_the_matching_hook_has_run() {
    let (alive, gone) = ("'! flock -n alive true'", "'flock -n alive true'");
    for level in &*LEVELS {
        for hooks in [
            format!("-s './workload leave daemon' -c {alive}"),
            "-s './workload leave daemon'".into(),
            format!("-p 'flock -n alive true && ./workload leave daemon' -C {alive} -c {gone}"),
            "-p 'flock -n alive true && ./workload leave daemon'".into(),
        ] {
            let sandbox = Sandbox::new();
            let report = sandbox.json(&format!("bench -r 3 --contain {level} {hooks} {alive}"));
            assert!(sandbox.is_deserted() && caveat(&report, "leftovers").is_none(), "{level} {hooks}");
        }
    }
}

#[test]
fn a_servers_output_is_drained_while_others_are_measured() {
    let sandbox = Sandbox::new();
    sandbox.json("bench -r 1 -s '(seq 500000; touch said) &' 'until test -e said; do sleep 0.01; done'");
    assert!(sandbox.path("said").exists());
}

#[test]
fn a_shared_server_lives_until_the_last_cleanup_hook() {
    let sandbox = Sandbox::new();
    sandbox.json("bench -r 1 -s './workload leave daemon' -c '! flock -n alive true' -c '! flock -n alive true; echo >>log' true true");
    assert!(sandbox.is_deserted() && sandbox.read("log") == "\n");
}

#[test]
fn one_dear_setup_and_one_cheap_one_still_come_to_an_end() {
    let report = Sandbox::new().json("bench --budget 2 -s 'sleep 0.3' -s true 'sleep 0.01' 'sleep 0.01'");
    assert_eq!(report["comparisons"][0]["paired"], false);
}

#[test]
fn waits_for_a_cpu_are_not_discounted_beside_a_server_of_the_runs_own() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.json("bench -r 5 -s './workload leave daemon' true true")["comparisons"][0]["adjusted_rounds"],
        0
    );
}

#[test]
fn a_fifo_with_no_reader_is_a_failure_and_no_hang() {
    Sandbox::new().run("bench -s 'mkfifo pipe' --output ./pipe true").exits(1).says("could not open");
}
