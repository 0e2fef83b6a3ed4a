//! `list` and `inspect`.

use std::fs;

use serde_json::json;

use crate::support::{Running, Sandbox, contents, each, list, samples, wait_for};

#[test]
fn a_live_run_shows_its_samples_and_what_is_in_flight() {
    let sandbox = Sandbox::new();
    let running = sandbox.start_trapped("bench -r 5 './workload trapped 3'");
    let report = sandbox.json("inspect latest");
    assert!(
        report["status"] == "running" && report["cleanup"] == "pending" && samples(&report, 0).len() == 3
    );
    assert_eq!(each(&sandbox.json("list")["runs"], "status"), json!(["running"]));
    sandbox.run("inspect latest").says("3 of 5 samples").says("in flight sample 4 of ./workload trapped 3");
    sandbox.remove("trap");
    running.finish().exits(0);
}

#[test]
fn a_running_builds_log_can_be_read() {
    let sandbox = Sandbox::with_suite(
        "build.command = 'echo compiling; ./workload hang'\n[[benchmark]]\nname = 'a'\ncommand = 'true'",
    );
    let running = sandbox.start("run");
    wait_for("the log", || sandbox.run("inspect latest").stdout.contains("│ compiling"));
    running.kill_supervisor();
    sandbox.run("inspect latest").says("crashed").says("in flight the build").says("│ compiling");
}

#[test]
fn a_crashed_run_tells_its_story_and_stays_as_it_is() {
    let sandbox = Sandbox::new();
    sandbox.crash("bench -r 5 -c 'rm x' 'echo said $RUNPROOF_ITERATION; ./workload trapped 2'");
    let before = contents(&sandbox.store());
    let story = sandbox.run("inspect latest");
    for part in [
        "crashed",
        "runproof bench -r 5",
        "measuring",
        "2 of 5 samples",
        "sample 3 of",
        "supervisor died",
        "│ said 2",
        "cleanup   proven",
    ] {
        story.exits(0).says(part);
    }
    story.says("`rm x` never ran").says("runproof recover").says("runproof resume");
    sandbox.run("inspect latest --events").exits(0).says("batch_started");
    assert_eq!(each(&sandbox.json("list")["runs"], "status"), json!(["crashed"]));
    assert!(contents(&sandbox.store()) == before);
}

#[test]
fn events_show_every_transition_in_order() {
    let sandbox = Sandbox::new();
    sandbox.json("bench -r 1 true");
    let events = sandbox.json("inspect latest --events");
    let entered =
        list(&events["events"]).iter().filter(|one| one["event"] == "entered" || one["event"] == "finished");
    assert_eq!(
        entered.map(|one| one["detail"].as_str().unwrap()).collect::<Vec<_>>(),
        ["building", "measuring", "settling", "validating", "checks_passed"]
    );
}

#[test]
fn a_run_is_named_by_id_prefix_latest_or_path() {
    let sandbox = Sandbox::new();
    sandbox.run("inspect latest").exits(2).says("no runs yet");
    let first = sandbox.json("bench -r 1 true");
    let second = sandbox.json("bench -r 1 true");
    let id = first["run_id"].as_str().unwrap();
    for name in [id, &id[..id.len() - 2], sandbox.folder_of(&first).to_str().unwrap()] {
        assert_eq!(sandbox.json(&format!("inspect {name}"))["run_id"], id);
    }
    assert_eq!(sandbox.json("inspect latest")["run_id"], second["run_id"]);
    sandbox.run("inspect 2").exits(2).says("fits 2 runs");
    sandbox.run("inspect nothing").exits(2).says("no run matches");
}

#[test]
fn inside_a_project_only_its_runs_are_meant() {
    let sandbox = Sandbox::new();
    let within = |folder: &str, line: &str| {
        Running::start(sandbox.command(line).current_dir(sandbox.path(folder))).finish().exits(0).json()
    };
    let ids = ["one", "two"].map(|project| {
        sandbox.write(&format!("{project}/runproof.toml"), "");
        within(project, "bench --json -r 1 true")["run_id"].clone()
    });
    fs::create_dir(sandbox.path("one/deep")).unwrap();
    assert_eq!(within("one/deep", "inspect latest --json")["run_id"], ids[0]);
    assert_eq!(each(&within("one", "list --json")["runs"], "run_id"), json!([ids[0]]));
    assert_eq!(each(&within("one", "list --json --all")["runs"], "run_id"), json!([ids[1], ids[0]]));
    sandbox.write("runless/runproof.toml", "");
    assert_eq!(within("runless", "inspect latest --json")["run_id"], ids[1]);
    sandbox.shell("cd runless; $RUNPROOF resume latest").exits(2).says("runless");
}

#[test]
fn the_default_store_follows_xdg() {
    let sandbox = Sandbox::new();
    Running::start(
        sandbox
            .command("bench -r 1 true")
            .env_remove("RUNPROOF_STORE")
            .env("XDG_STATE_HOME", sandbox.outside("state")),
    )
    .finish()
    .exits(0);
    assert!(sandbox.outside("state/runproof/runs").is_dir());
}

#[test]
fn a_damaged_journal_is_an_error_and_hides_no_other_run() {
    let sandbox = Sandbox::new();
    sandbox.json("bench -r 1 true");
    let journal = sandbox.folder_of(&sandbox.json("bench -r 1 true")).join("journal.redb");
    let whole = fs::read(&journal).unwrap();
    for damaged in [&whole[..whole.len() / 3], b"", b"not a journal", &vec![0; whole.len()]] {
        fs::write(&journal, damaged).unwrap();
        sandbox.run("inspect latest").exits(70).says("damaged");
        assert_eq!(each(&sandbox.json("list")["runs"], "status"), json!(["damaged", "checks_passed"]));
    }
}

#[test]
fn a_store_of_format_1_still_opens() {
    let sandbox = Sandbox::new();
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/journal/tests/format-1");
    let (report, saved) =
        (sandbox.json(&format!("inspect '{folder}'")), fs::read(format!("{folder}/report.json")).unwrap());
    let saved: serde_json::Value = serde_json::from_slice(&saved).unwrap();
    for field in ["run_id", "status", "cleanup", "timeline", "source", "host"] {
        assert_eq!(report[field], saved[field], "{field}");
    }
    for (part, field) in [
        ("results", "samples"),
        ("results", "parameters"),
        ("comparisons", "ratio"),
        ("comparisons", "verdict"),
    ] {
        assert_eq!(each(&report[part], field), each(&saved[part], field), "{part} {field}");
    }
}
