//! Checked workers: admission, what is bound, and the examples.

use std::fs;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::worker::good;
use crate::support::{LEVELS, Running, Sandbox, each, list, samples};

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn a_refusal_names_the_rule_and_the_numbers_before_anything_is_created() {
    let ledger = format!("run --suite '{PROJECT}/examples/ledger'");
    let cases = [
        ("--profile NONE", "no profile `NONE`; the suite has APPEND, CORRECTIONS"),
        ("--warmups 3", "warmups is 3, and must be from 0 to 2"),
        ("--repetitions 6", "repetitions is 6, and must be from 1 to 5"),
        ("--deadline 29", "the deadline is 29 s, and must be from 30 s to 600 s"),
        ("--seed 9223372036854775808", "too large"),
        ("--set rows=1", "no dimension `rows`"),
        ("--set entities=1025", "entities is 1025, and must be from 1 to 1024"),
        ("--set entities=128", "(`entities < commits`, with entities = 128, commits = 128)"),
        ("--set commits=4096", "which makes 33024"),
        ("--set commits=2000 -w 0 -r 1", "the constraint reference_work"),
        ("--set commits=512 --attributed", "the constraint attributed_scopes"),
        ("--observe --set entities=128", "in the case `corrections`"),
        ("--scratch-parent missing", "--scratch-parent missing"),
    ];
    let sandbox = Sandbox::new();
    for (flags, message) in cases {
        sandbox.run(&format!("{ledger} {flags}")).exits(2).says(message);
    }
    assert!(!sandbox.store().exists());
    for (more, flags, message) in [
        (
            "constraints.c = 'rows * rows * rows > 0'",
            "--set rows=9000000000000000000",
            "cannot be worked out",
        ),
        ("constraints.c = 'row > 0'", "", "did you mean `rows`?"),
        ("protocol = 1", "--set rows=4", "protocol 1 cannot carry dimensions"),
        ("caps.snapshot_files = 2", "", "over the cap `snapshot_files` of 2"),
        ("caps.snapshot = 10", "", "over the cap `snapshot` of 10"),
    ] {
        let sandbox = Sandbox::with_worker(&good(2), "", more);
        sandbox.run(&format!("run {flags}")).exits(2).says(message);
        assert!(!sandbox.store().exists());
    }
}

#[test]
fn a_run_prints_its_summary_and_can_lie_on_another_filesystem() {
    for level in &*LEVELS {
        let sandbox = Sandbox::with_worker(&good(2), "test $TMPDIR = $PWD/tmp", "");
        let done = sandbox.run(&format!("run --scratch-parent . --contain {level}"));
        let summary: Value = serde_json::from_str(
            done.exits(0).stdout.lines().find_map(|line| line.strip_prefix("WORKLOAD_SUMMARY ")).unwrap(),
        )
        .unwrap();
        let folder = sandbox.path(summary["run_id"].as_str().unwrap());
        done.says(&format!("run folder: {}\nreport: {0}/report.json", folder.display()));
        assert!(
            ["request.json", "worker.json", "stores", "tmp"].iter().all(|name| folder.join(name).exists())
        );
        assert_eq!(each(&sandbox.json("list")["runs"], "run_id"), json!([summary["run_id"]]));
        assert!(sandbox.json("verify latest")["surroundings"]["mount"]["filesystem"].is_string());
    }
}

#[test]
fn ambient_overrides_are_removed_and_only_their_names_recorded() {
    let unset = r#"test -z "$JAVA_TOOL_OPTIONS$CLASSPATH$LD_BIND_NOW$MINE_A" -a -n "$OTHER" -a "$MAVEN_SKIP_RC" = true"#;
    let sandbox =
        Sandbox::with_worker(&good(2), unset, &format!("scrub = ['MINE_*']\n[build]\ncommand = '{unset}'"));
    let names = ["CLASSPATH", "JAVA_TOOL_OPTIONS", "LD_BIND_NOW", "MINE_A"];
    let report = Running::start(
        sandbox.command("run --json").envs(names.map(|name| (name, "hunter2"))).env("OTHER", "1"),
    )
    .finish()
    .exits(0)
    .json();
    assert!(
        names.iter().all(|name| list(&report["scrubbed_variables"]).contains(&json!(name)))
            && !report.to_string().contains("hunter2")
    );
}

#[test]
fn an_edit_during_the_run_is_named_unless_the_file_is_ignored() {
    for (tamper, code, message) in [
        ("echo >>$here/history", 1, "the source changed while measuring: history"),
        ("touch $here/new", 1, ": new"),
        ("touch $here/x.log", 0, ""),
    ] {
        let sandbox = Sandbox::with_worker(&good(2), tamper, "");
        sandbox.write(".gitignore", "*.log\nanswer");
        sandbox.run("run").exits(code).says(message);
    }
    let sandbox = Sandbox::with_worker(&good(2), "echo >>$here/answer", "");
    sandbox.write(".gitignore", "answer");
    sandbox.run("run").exits(1).says("the runtime changed while measuring");
}

#[test]
fn no_stale_artifact_survives() {
    let sandbox = Sandbox::with_worker(
        &good(2),
        "",
        "[build]\ncommand = 'mkdir -p out; touch out/new'\nartifacts = ['out']",
    );
    sandbox.write("out/old", "");
    sandbox.run("run").exits(1).says("the artifact out/old is stale");
    assert!(sandbox.path("out/old").exists());
    sandbox.write(".gitignore", "out");
    sandbox.shell("git init -q").exits(0);
    assert_eq!(each(&sandbox.json("run")["sides"][0]["artifacts"], "path"), json!(["out/new"]));
}

#[test]
fn a_worker_that_overflows_its_log_fails() {
    for tamper in ["yes", "seq 500"] {
        let report =
            Sandbox::with_worker(&good(2), tamper, "caps.log = '1KiB'").run("run --json").exits(1).json();
        assert_eq!(report["results"][0]["failures"][0]["kind"], "log_limit");
    }
}

#[test]
fn an_interrupted_workers_partial_file_is_shown_and_a_resume_starts_afresh() {
    let tamper =
        "if test -e $here/trap; then mv worker.json worker.partial.json; cd $here; ./workload hang; fi";
    let sandbox = Sandbox::with_worker(&good(2), tamper, "");
    sandbox.write(".gitignore", "trap\nhanging\nalive");
    let running = sandbox.start_trapped("run");
    running.signal(Signal::SIGTERM);
    running.finish().exits(143);
    sandbox.run("inspect latest").says("worker.partial.json").says("not admitted");
    sandbox.remove("trap");
    let report = sandbox.json("resume latest --validate");
    assert!(
        samples(&report, 0).len() == 1
            && sandbox.folder_of(&report).join("before-batch-2/worker.partial.json").exists()
    );
}

#[test]
fn an_observation_stops_at_its_first_failure() {
    let cases = "[observation]\ncases = [{ name = 'w' }, { name = 'other', seed = 7 }, { name = 'never' }]";
    let report = Sandbox::with_worker(&good(2), "", cases).run("run --observe --json").exits(1).json();
    assert_eq!(each(&report["results"], "status"), json!(["checks_passed", "failed", "not_run", "not_run"]));
    assert!(report["results"][3]["name"] == "w again" && report["results"][1]["parameters"]["seed"] == 7);
}

#[test]
fn the_published_schemas_are_those_of_our_types() {
    for entry in fs::read_dir(format!("{PROJECT}/docs/schemas")).unwrap().flatten() {
        let name = entry.path().file_stem().unwrap().to_string_lossy().into_owned();
        assert_eq!(
            Sandbox::new().run(&format!("schema {name}")).exits(0).stdout,
            fs::read_to_string(entry.path()).unwrap(),
            "{name}"
        );
    }
}

/// Runs an example from a copy, and verifies a moved run with the copy gone.
fn example(name: &str, flags: &str) -> Value {
    let sandbox = Sandbox::new();
    sandbox.shell(&format!("cp -r '{PROJECT}/examples/{name}' .")).exits(0);
    let report = sandbox.json(&format!("run --suite {name} {flags}"));
    sandbox
        .shell(&format!("cp -r {} moved; rm -r ../store {name}", sandbox.folder_of(&report).display()))
        .exits(0);
    assert_eq!(sandbox.json("verify moved"), report);
    sandbox.run("verify moved --format markdown").exits(0).says("| operation | repetition | count | p50 |");
    report
}

#[test]
#[ignore = "needs Python"]
fn the_sqlite_example_passes_and_verifies() {
    assert_eq!(samples(&example("sqlite", "--set rows=20"), 0).len(), 3);
}

#[test]
#[ignore = "needs Java"]
fn the_ledger_example_passes_and_verifies() {
    let scaled = "--set entities=64 --set commits=512 --set queries=256 --set interval_width=8";
    for flags in [
        "",
        "--profile CORRECTIONS --seed -42 --warmups 0 --repetitions 1 --deadline 300",
        scaled,
        "--set queries=0 --attributed",
    ] {
        assert_eq!(example("ledger", flags)["status"], "checks_passed");
    }
    let observed = example("ledger", "--observe");
    assert!(list(&observed["results"]).len() == 10 && observed["control_ratio"].is_number());
}
