//! `verify`

use std::fs;

use crate::support::worker::good;
use crate::support::{Sandbox, caveat, list};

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
        "sed -i 's/\"wall_ns\":9000/\"wall_ns\":8000/2' worker.json",
        true,
        "the journal's samples",
    );
    refuses(&sandbox, "sed -i 's/9000/8000/' worker.json", true, "worker.json: expected SHA-256");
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

#[test]
fn an_untracked_script_makes_a_run_dirty_and_a_stray_file_does_not() {
    for command in ["sh job.sh", "./job.sh", "cat j*.sh | sh", "echo $(true;$PWD/job.sh)"] {
        let sandbox = Sandbox::with_suite(&format!(
            "build.command = 'true'\nbenchmark = [{{ name = 'a', command = '{command}', repetitions = 1 }}]"
        ));
        let commit = sandbox.commit();
        sandbox.script("job.sh", "true");
        assert_eq!(sandbox.json("run")["source"]["dirty"], true, "{command}");
        sandbox.run(&format!("verify --expect-source {commit}")).exits(1).says("job.sh");

        let commit = sandbox.commit();
        sandbox.json("run");
        sandbox.write("notes.txt", "stray");
        assert_eq!(sandbox.json("run")["source"]["dirty"], false);
        sandbox.json(&format!("verify --expect-source {commit}"));
        let series = sandbox.json("history --metric wall_ns")["series"].take();
        assert!(list(&series).iter().map(|one| list(&one["points"]).len()).eq([3]), "{series}");
    }
}

#[test]
fn a_workers_run_verifies_without_its_stores_and_says_what_it_did_not_check() {
    let sandbox = Sandbox::with_worker(&good(2), "", "");
    fs::remove_dir_all(sandbox.folder_of(&sandbox.json("run")).join("stores")).unwrap();
    sandbox.run("verify latest").exits(0).says("were not checked");
    refuses(&sandbox, "sed -i 's/3000,1000/3000,1001/' worker.json", true, "per_second");
}

#[test]
fn a_report_in_other_words_still_verifies() {
    let sandbox = Sandbox::new();
    sandbox.json("bench -r 6 'echo a' 'echo b'");
    let reword = r#"sed -i 's/"message":"/&once: /g; s/"cleanup_grounds":"/&once: /; s/"stddev":/"old":1,&/g' report.json"#;
    let reseal = "sha256sum $(cut -c67- SHA256SUMS) >sums; mv sums SHA256SUMS";
    sandbox.shell(&format!("cd ../store/runs/*; {reword}; grep -q once report.json; {reseal}")).exits(0);
    sandbox.run("verify latest").exits(0);
    sandbox.run("--store ../other import ../store").exits(0);
}

#[test]
fn an_untracked_suite_or_source_is_dirty_and_what_the_run_writes_is_not() {
    let sandbox = Sandbox::new();
    sandbox.commit();
    let suite =
        "build.command = 'cat source >made'\nbenchmark = [{ name = 'a', command = 'cat made; echo >>made' }]";
    for (name, content) in [("source", ""), ("runproof.toml", suite)] {
        sandbox.write(name, content);
        sandbox.write("runproof.toml", suite);
        let report = sandbox.json("run -r 2");
        assert!(report["source"]["dirty"] == true && caveat(&report, "dirty-source").unwrap().contains(name));
    }
    sandbox.shell("git add source runproof.toml; git commit -qm both").exits(0);
    assert_eq!(sandbox.json("run -r 2")["source"]["dirty"], false);
}
