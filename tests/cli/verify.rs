//! `verify`

use std::fs;

use crate::support::Sandbox;
use crate::support::worker::good;

/// Moves the latest run out of its store, alters it, and has `verify` refuse it.
#[track_caller]
fn refuses(sandbox: &Sandbox, edit: &str, reseal: bool, message: &str) {
    let sums = if reseal { "sha256sum $(cut -c67- SHA256SUMS) >sums; mv sums SHA256SUMS" } else { "" };
    sandbox.shell(&format!("rm -rf ../moved; cp -r ../store/runs/* ../moved; cd ../moved; sha256sum -c SHA256SUMS; {edit}; {sums}")).exits(0);
    let done = sandbox.run("verify ../moved --json");
    assert_eq!(done.exits(1).says(message).stdout, "", "{edit}");
}

#[test]
fn any_edit_to_a_plain_run_is_found() {
    let sandbox = Sandbox::new();
    let report = sandbox.json("bench -r 6 'echo a' 'echo b'");
    assert_eq!(sandbox.json("verify latest"), report);
    refuses(
        &sandbox,
        r#"sed -i 's/"wall_ns":\([0-9]\)/"wall_ns":9\1/' report.json"#,
        true,
        "report.json.results[0].samples[0].wall_ns: expected",
    );
    refuses(
        &sandbox,
        r#"sed -i 's/"verdict":"[a-z]*"/"verdict":"mine"/' report.json"#,
        true,
        "comparisons[0].verdict",
    );
    refuses(&sandbox, "sed -i 's/echo a/echo c/' journal.redb", true, "journal.redb: the journal is damaged");
    for file in ["report.json", "request.json", "1-echo-a/worker.log"] {
        refuses(&sandbox, &format!("echo >>{file}"), false, &format!("{file}: changed"));
    }
    refuses(&sandbox, "rm SHA256SUMS", false, "SHA256SUMS");
    let length = fs::metadata(sandbox.folder_of(&report).join("journal.redb")).unwrap().len();
    for at in (1..8).map(|eighth| length * eighth / 8 - 1) {
        refuses(
            &sandbox,
            &format!("printf '\\252' | dd of=journal.redb bs=1 seek={at} conv=notrunc status=none"),
            false,
            "journal.redb",
        );
    }
}

#[test]
fn any_edit_to_a_workers_evidence_is_found() {
    let sandbox = Sandbox::with_worker(&good(2), "", "");
    sandbox.json("run");
    refuses(&sandbox, "sed -i 's/3000,1000/3000,1001/' worker.json", true, "per_second");
    refuses(
        &sandbox,
        "sed -i 's/\"wall_ns\":9000/\"wall_ns\":8000/' worker.json",
        true,
        "the journal's samples",
    );
    refuses(&sandbox, "sed -i 's/42/43/' request.json", true, "request.json");
    refuses(&sandbox, "echo >>stores/measured/history", false, "length: expected 31");
}

#[test]
fn the_expected_run_and_source_must_be_met() {
    let sandbox = Sandbox::with_suite("benchmark = [{ name = 'a', command = 'true', repetitions = 1 }]");
    let commit = sandbox.commit();
    let report = sandbox.json("run");
    sandbox.json(&format!("verify --expect-run {} --expect-source {commit}", report["run_id"]));
    sandbox.json(&format!("verify --expect-source {}", report["source_snapshot"]["sha256"]));
    sandbox.run("verify --expect-run other").exits(1).says("run_id: expected other");
    sandbox.run("verify --expect-source 0123456789").exits(1).says("source: expected");
    sandbox.shell("echo >>runproof.toml; $RUNPROOF run").exits(0);
    sandbox.run(&format!("verify --expect-source {commit}")).exits(1).says("with uncommitted changes");
}

#[test]
fn a_crashed_run_verifies_only_once_it_is_recovered() {
    let sandbox = Sandbox::new();
    sandbox.crash("bench -r 3 './workload trapped 1'");
    sandbox.run("verify latest").exits(1).says("has not finished");
    sandbox.json("recover");
    sandbox.run("verify latest").exits(0).says("its status is crashed");
}
