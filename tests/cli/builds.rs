//! Builds that are kept from one run to the next.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Done, REFUSE, Sandbox, comparison, each, list};

/// The build runs a tool outside the project. Its cost goes from 10 to 100.
fn project(keys: &str, build: &str) -> Sandbox {
    let sandbox = Sandbox::project(
        &format!("[build]\ncommand = 'sh build.sh'\n{keys}"),
        &[
            ("build.sh", build),
            ("job.sh", "cat made"),
            ("cost", "10\n"),
            (".gitignore", "made\ntrap\nhanging\nalive"),
        ],
    );
    sandbox.script("../out/bin/tool", "cat \"$@\"");
    sandbox.change(&[("cost", "100\n")]);
    sandbox
}

const BUILD: &str = "tool cost >made";

/// What each side has had of an earlier build, in a comparison that has seen the change.
#[track_caller]
fn reuse(done: &Done) -> Value {
    let report = done.exits(4).json();
    assert_eq!(comparison(&report, "cost")["ratio"].as_f64().map(f64::round), Some(10.0));
    each(&report["sides"], "build_reuse")
}

fn slots(sandbox: &Sandbox) -> usize {
    fs::read_dir(sandbox.store().join("builds"))
        .into_iter()
        .flatten()
        .filter(|entry| entry.as_ref().unwrap().path().is_dir())
        .count()
}

#[test]
fn a_build_is_used_again_until_a_file_or_a_variable_that_it_depends_on_changes() {
    let sandbox = project("", BUILD);
    let (afresh, kept) = (json!([null, null]), json!(["kept", "kept"]));
    assert_eq!(reuse(&sandbox.gate("GITHUB_RUN_ID=1", "")), afresh);
    assert_eq!(reuse(&sandbox.gate("GITHUB_RUN_ID=2", "")), kept);
    assert_eq!(reuse(&sandbox.gate("CFLAGS=-O0", "")), afresh);
    assert_eq!(reuse(&sandbox.gate("", "--fresh-builds")), afresh);
    assert_eq!(reuse(&sandbox.gate("touch $OUT/bin/tool;", "")), kept);
    sandbox.script("../out/bin/tool", "cat -- \"$@\"");
    assert_eq!(reuse(&sandbox.gate("", "")), afresh);
    // It was looked for, and was not there.
    sandbox.script("../out/bin/cat", "exec /bin/cat \"$@\"");
    assert_eq!(reuse(&sandbox.gate("", "")), afresh);
    sandbox.write("new", "");
    assert_eq!(reuse(&sandbox.gate("", "")), json!(["kept", null]));
    assert_eq!(reuse(&sandbox.gate("", "")), kept);
    assert_eq!(reuse(&sandbox.gate("", "--build 'sh ./build.sh'")), afresh);
}

#[test]
fn a_build_whose_effects_are_not_all_in_its_checkout_is_never_used_again() {
    let cases = [("", "tool cost >made; echo >>$OUT/log"), ("leftovers = 'keep'", BUILD)];
    for (keys, build) in cases {
        let sandbox = project(keys, build);
        sandbox.gate("", "");
        assert_eq!(reuse(&sandbox.gate("", "")), json!([null, null]), "{keys}{build}");
        assert_eq!(slots(&sandbox), 0);
    }
}

#[test]
fn where_tracing_is_refused_the_build_runs_once_without() {
    let sandbox = project("", "mkdir once; tool cost >made; echo >>$OUT/log");
    assert_eq!(reuse(&sandbox.gate(&format!("{} ptrace", REFUSE.display()), "")), json!([null, null]));
    assert_eq!(sandbox.read("../out/log"), "\n\n");
}

#[test]
fn what_a_benchmark_does_to_its_checkout_never_reaches_the_next_run() {
    let sandbox = project("", BUILD);
    let with_hook = |hook: &str| {
        let suite = sandbox.read("runproof.toml").split("cleanup").next().unwrap().to_owned();
        sandbox.write("../work/runproof.toml", format!("{suite}cleanup = '{hook}'\n"));
        sandbox.gate("", "");
        reuse(&sandbox.gate("", ""))
    };
    assert_eq!(
        with_hook("[ $RUNPROOF_SIDE ]; echo x >>extra; [ $(wc -l <extra) -le 2 ] && echo 1 >cost"),
        json!(["kept", "kept"])
    );
    assert_eq!(with_hook("echo >>made"), json!([null, null]));
}

#[test]
fn an_incremental_build_finds_its_last_products_and_only_changed_files_newer() {
    let build = "[ ! -e made ] || find . -maxdepth 1 -type f -newer made ! -name seen >seen; sleep 0.02; tool cost >made; sleep 0.02";
    let sandbox = project("incremental = true", build);
    sandbox
        .change(&[("job.sh", "cat made; [ ! -e gone ] && { [ ! -e seen ] || [ $(cat seen) = ./cost ]; }")]);
    sandbox.change(&[("cost", "1000\n")]);
    assert_eq!(reuse(&sandbox.gate("", "")), json!([null, null]));
    sandbox.change(&[("cost", "10000\n")]);
    assert_eq!(reuse(&sandbox.gate("", "")), json!(["kept", "incremental"]));
    assert_eq!(slots(&sandbox), 2);
    // A new tool would leave a mixture.
    sandbox.script("../out/bin/tool", "cat -- \"$@\"");
    assert_eq!(reuse(&sandbox.gate("", "")), json!([null, null]));
}

#[test]
fn a_program_that_only_an_earlier_build_has_made_is_refused() {
    let sandbox = project("incremental = true", "for one in *.in; do cp $one ${one%.in}; done");
    sandbox.change(&[("job.sh", "./program"), ("program.in", "#!/bin/sh\necho 10"), ("other.in", "")]);
    sandbox.change(&[("note", "")]);
    sandbox.gate("", "").exits(0);
    sandbox.remove("program.in");
    sandbox.gate("", "").is_undecided("stale-build");
    sandbox.gate("", "").exits(1);
}

#[test]
fn a_bisection_builds_on_two_slots() {
    let sandbox = project("incremental = true", BUILD);
    let culprit = sandbox.shell("git rev-parse HEAD").stdout.trim().to_owned();
    // Each length leaves other sides in the slots when the suspect is confirmed.
    for length in 2..=6 {
        sandbox.change(&[("note", &length.to_string())]);
        let report = sandbox
            .shell(&format!("PATH=$PWD/../out/bin:$PATH $RUNPROOF bisect HEAD~{length} --no-explain --json"));
        assert_eq!(report.exits(0).json()["first_bad"], culprit);
        assert_eq!(slots(&sandbox), 2);
    }
}

#[test]
fn a_change_that_build_tools_miss_is_built_afresh() {
    // As a tool would, it takes the first of two files, and only if there is no product yet.
    let sandbox = project("incremental = true", "[ -e made ] || cat first >made || cat link >made");
    sandbox.shell("echo 10 >low; echo 100 >high; ln -s low link; touch CMakeLists.txt").exits(0);
    sandbox.commit();
    for change in ["ln -sf high link", "cp high first", "echo 100 | tee low >CMakeLists.txt"] {
        sandbox.run("compare HEAD --runs 1 --fail-on never").exits(0);
        sandbox.shell(change).exits(0);
        assert_eq!(
            reuse(&sandbox.run("compare HEAD --json --no-explain")),
            json!(["kept", null]),
            "{change}"
        );
        sandbox.shell("git checkout -q .; rm -f first").exits(0);
    }
}

#[test]
fn a_run_never_takes_the_slots_of_a_live_one_nor_trusts_a_build_that_was_killed() {
    let sandbox = project(
        "incremental = true",
        "echo 1 >made; (cd $TREE; [ $OTHER ] || ./workload trapped 0); cat cost >made",
    );
    sandbox.write(
        "runproof.toml",
        sandbox.read("runproof.toml").replace("sh build.sh", "RUNPROOF_ITERATION=0 sh build.sh"),
    );
    let first = sandbox.start_trapped("compare HEAD~1");
    assert_eq!(reuse(&sandbox.gate("OTHER=1", "--no-wait")), json!([null, null]));
    assert_eq!(slots(&sandbox), 4);
    first.kill_supervisor();
    sandbox.remove("trap");
    assert!(list(&reuse(&sandbox.run("compare HEAD~1 --json"))).iter().all(|one| one != "kept"));
}

#[test]
fn a_crashed_run_keeps_its_slots_until_it_is_recovered_and_then_resumes_on_its_builds() {
    let sandbox = project("", "cat cost >made");
    sandbox.change(&[("job.sh", "(cd $TREE; ./workload trapped 3); cat made")]);
    sandbox.change(&[("cost", "1000\n")]);
    sandbox.crash("compare HEAD~1 -r 8");
    sandbox.run("prune --builds").exits(0);
    assert_eq!(slots(&sandbox), 2);
    assert_eq!(reuse(&sandbox.run("resume latest --json")), json!(["kept", "kept"]));
}

#[test]
fn kept_builds_stay_within_their_limit_and_go_with_prune() {
    let sandbox = project("", "tool cost >made; head -c 1000000 /dev/zero >large");
    sandbox.gate("", "--build-cache 1.5MB").exits(4);
    assert_eq!(slots(&sandbox), 1);
    sandbox.run("prune --keep 5").exits(0);
    sandbox.run("prune --builds --dry-run").exits(0).says("Would prune 1 kept build");
    assert_eq!(slots(&sandbox), 1);
    sandbox.run("prune --keep 0").exits(0).says("Pruned 1 kept build");
    assert_eq!(slots(&sandbox), 0);
}

#[test]
fn checkouts_can_be_kept_and_commands_know_their_side() {
    let sandbox = project("", "echo $RUNPROOF_SIDE >side; tool cost >made");
    let report = sandbox.gate("", "--keep-checkouts").exits(4).json();
    let side = |path: &Value| fs::read_to_string(Path::new(path.as_str().unwrap()).join("side")).unwrap();
    assert_eq!(
        list(&each(&report["sides"], "checkout")).iter().map(side).collect::<Vec<_>>(),
        ["base\n", "head\n"]
    );
    // The files are identical, and the work is not.
    sandbox.change(&[("job.sh", "[ $RUNPROOF_SIDE = head ] && echo 100 || echo 10")]);
    sandbox.change(&[("note", "")]);
    sandbox.gate("", "").exits(4);
}
