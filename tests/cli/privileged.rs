//! Tests that need root. `.ci/run` runs them with `--ignored`.

use crate::support::{Sandbox, samples, wait_for};

/// Runs a copy of runproof, which the user `nobody` can reach, as that user.
const AS_NOBODY: &str = "setpriv --reuid=65534 --regid=65534 --clear-groups ./runproof";

fn open_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.shell("test -e runproof || cp $RUNPROOF runproof; cp -L workload raised; chmod 4755 raised; chmod 777 . ..").exits(0);
    sandbox
}

#[test]
#[ignore = "needs root"]
fn what_cannot_be_killed_is_named_and_a_later_recovery_confirms_its_end() {
    let sandbox = open_sandbox();
    let report = sandbox
        .shell(&format!("exec {AS_NOBODY} bench -r 3 --json './raised leave root 20'"))
        .exits(5)
        .json();
    assert!(
        report["cleanup"] == "survivors"
            && report["survivors"][0]["name"] == "raised"
            && report["status"] == "failed"
    );
    sandbox.shows_everywhere(report["run_id"].as_str().unwrap(), "unclean", "survivors");
    wait_for("it to end by itself", || sandbox.is_deserted());
    sandbox.shell(&format!("exec {AS_NOBODY} recover")).exits(0).says("cleanup none_found");
}

#[test]
#[ignore = "needs root"]
fn a_level_that_is_not_available_is_an_error() {
    let sandbox = open_sandbox();
    sandbox
        .shell(&format!("exec {AS_NOBODY} bench --contain cgroup true"))
        .exits(2)
        .says("--contain cgroup is not available");
    assert!(!sandbox.store().exists());
}

#[test]
#[ignore = "needs root"]
fn a_full_disk_stops_the_measuring_cleans_up_and_can_be_resumed() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "script",
        r"
        mkdir ../store
        mount -t tmpfs -o size=2m tmpfs ../store
        code=0
        $RUNPROOF bench -r 2000 -s './workload leave daemon' -c 'echo >>cleaned' \
            'if [ $RUNPROOF_ITERATION = 30 ] && mkdir once; then cat /dev/zero >../store/filler; fi; true' >&2 || code=$?
        test $code = 70
        flock -n alive true
        test -s cleaned
        $RUNPROOF inspect latest --json >stopped.json
        rm ../store/filler
        mount -o remount,size=20m ../store
        $RUNPROOF resume latest --json",
    );
    let resumed = sandbox.shell("unshare --mount sh -e script").exits(0).says("No space left").json();
    let stopped = serde_json::from_str(&sandbox.read("stopped.json")).unwrap();
    assert!((30..2000).contains(&samples(&stopped, 0).len()) && samples(&resumed, 0).len() == 2000);
    assert!(samples(&resumed, 0).starts_with(samples(&stopped, 0)));
}

#[test]
#[ignore = "needs root"]
fn a_full_store_is_told_of_and_can_be_pruned() {
    let sandbox =
        Sandbox::with_suite("on_failure = 'cat >told'\nbenchmark = [{ name = 'a', command = 'true' }]");
    sandbox.write(
        "script",
        r"
        mkdir ../store
        mount -t tmpfs -o size=2m tmpfs ../store
        $RUNPROOF run -r 1 >&2
        cat /dev/zero >../store/filler || true
        code=0
        $RUNPROOF run -r 1 >&2 || code=$?
        test $code = 70
        $RUNPROOF prune --keep 0 --json
        test $(ls ../store/runs/*/* | wc -l) = 1
        $RUNPROOF list | grep -q ^passed",
    );
    let pruned = sandbox.shell("unshare --mount sh -e script").exits(0).json();
    assert!(pruned["pruned"][0]["run_id"].is_string() && sandbox.read("told").contains("No space left"));
}
