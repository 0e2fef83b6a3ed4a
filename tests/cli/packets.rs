//! Suites of phases, their packets, and the scoreboard.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Sandbox, caveat, each, list, number};

const SUITE: &str = r#"
[harness]
task_id = "perf-001"
raw.raw_double = "2 * raw_rows"
scores.fill_score = "min(1, raw_rows / 4) * cpu_cores / cpu_cores"
[[benchmark]]
name = "scan"
command = "echo scan >>log; echo rows $((RUNPROOF_ITERATION + 1)); test $RUNPROOF_ITERATION != \"$FAIL\""
setup = "echo setup1 >>log"
metrics.rows = { regex = 'rows (\d+)', better = "higher" }
[[benchmark]]
name = "test"
command = "echo test >>log"
setup = "echo setup2 >>log"
"#;

fn packet(sandbox: &Sandbox, ending: &str) -> (String, Value) {
    let mut names = fs::read_dir(sandbox.path("results"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let name = format!("results/{}", names.find(|name| name.ends_with(&format!("-{ending}.yaml"))).unwrap());
    let options = serde_saphyr::options! { strict_booleans: true };
    (name.clone(), serde_saphyr::from_str_with_options(&sandbox.read(&name), options).unwrap())
}

#[test]
fn phases_run_in_order_three_times_with_raw_values_scores_and_statistics() {
    let sandbox = Sandbox::with_suite(SUITE);
    let report = sandbox.json("run --validate --hardware big");
    assert_eq!(sandbox.log("log"), "setup1 setup2 scan test scan test scan test");
    assert_eq!(each(&report["iterations"], "raw_measurements/raw_double"), json!([2, 4, 6]));
    assert_eq!(each(&report["iterations"], "scored_values/fill_score"), json!([0.25, 0.5, 0.75]));
    let raw = &report["iterations"][0]["raw_measurements"];
    let rows = &report["statistics"]["raw_rows"];
    assert!(
        (number(&raw["wall_time_seconds"])
            - number(&raw["raw_scan_wall_time_seconds"])
            - number(&raw["raw_test_wall_time_seconds"]))
        .abs()
            < 1e-12
    );
    assert!(
        rows["mean"] == 2.0
            && rows["n"] == 3
            && (number(&rows["stddev"]) - (2.0_f64 / 3.0).sqrt()).abs() < 1e-12
            && rows["stability"] == "high_variance"
    );
    assert!(
        report["statistics"]["action_count"]["stability"] == "stable"
            && caveat(&report, "hardware-profile").is_some()
            && caveat(&report, "source-only").is_some()
    );
    assert_eq!(
        sandbox.run("report --format harness-json").exits(0).json()["hardware_profile"]["cpu_class"],
        "big"
    );
}

#[test]
fn with_no_formula_there_is_no_score_and_any_run_gives_packets() {
    let sandbox = Sandbox::new();
    sandbox.json("bench -r 2 true 'echo a_score'");
    assert_eq!(
        sandbox
            .run("packets latest --quiet --no-summary --agent-id me --task-id perf-7")
            .exits(0)
            .stdout
            .lines()
            .count(),
        2
    );
    let (_, first) = packet(&sandbox, "iter-1");
    assert!(
        first.get("scored_values").is_none() && first["agent_id"] == "me" && first["task_id"] == "perf-7"
    );
    sandbox.run("scoreboard results").exits(0);
}

#[test]
fn a_suite_cannot_mix_the_two_namespaces() {
    for (from, to, message) in [
        ("scores.fill_score", "scores.fill", "does not end in `_score`"),
        ("scores.fill_score", "scores.rows_score", "`raw_rows` stands beside `rows_score`"),
        ("scores.fill_score", "scores.raw_fill_score", "among the scores"),
        ("raw.raw_double", "raw.double_score", "starts with `raw_`"),
        ("2 * raw_rows", "2 * fill_score", "`fill_score` is not known here"),
        ("metrics.rows", "metrics.errors", "has already"),
    ] {
        Sandbox::with_suite(&SUITE.replace(from, to)).run("run").exits(2).says(message);
    }
}

#[test]
fn a_failed_phase_stays_null_and_its_packet_is_failed_and_unranked() {
    let sandbox = Sandbox::with_suite(SUITE);
    let report = sandbox.shell("FAIL=2 exec $RUNPROOF run --json").exits(1).json();
    let last = &report["iterations"][2];
    assert!(
        last["raw_measurements"]["wall_time_seconds"].is_null()
            && last["raw_measurements"]["errors"] == 1
            && last["scored_values"]["fill_score"].is_null()
    );
    assert!(report["statistics"]["raw_rows"]["n"] == 2 && report["results"][0]["summary"].is_null());
    sandbox.run("report --format harness-yaml").says("raw_rows: null");
    sandbox.run("report --format markdown").says("| scan | 2 | — |");
    sandbox.json("packets");
    let (_, failed) = packet(&sandbox, "iter-3");
    assert!(
        failed["status"] == "failed"
            && failed["publishable"] == false
            && failed["raw_measurements"].get("raw_rows").is_none()
    );
    let (_, summary) = packet(&sandbox, "summary");
    assert!(summary["validity"] == "invalid" && summary["raw_measurements"]["errors"] == 1);
    assert!(summary["summary"].as_str().unwrap().contains("the mean of the 2 complete of 3 iterations"));
    let board = sandbox.run("scoreboard --json").exits(1).json();
    assert_eq!((list(&board["invalid"]).len(), each(&board["groups"], "summaries")), (2, json!([false])));
}

#[test]
fn packets_have_true_times_and_means_and_are_the_same_from_a_run_and_its_saved_reports() {
    let sandbox = Sandbox::with_suite(SUITE);
    let report = sandbox.json("run");
    sandbox.json("packets latest");
    let from_run = crate::support::contents(&sandbox.path("results"));
    let (_, second) = packet(&sandbox, "iter-2");
    let (_, summary) = packet(&sandbox, "summary");
    assert!(
        second["started_at"] == report["results"][0]["samples"][1]["started"]
            && second["raw_measurements"] == report["iterations"][1]["raw_measurements"]
    );
    assert!(
        summary["raw_measurements"]["raw_rows"] == 2
            && summary["outputs"]["summary_statistics"] == report["statistics"]
    );
    for ending in ["json", "yaml"] {
        let saved =
            fs::read_to_string(sandbox.folder_of(&report).join(format!("harness-report.{ending}"))).unwrap();
        sandbox.write(&format!("saved.{ending}"), format!("\u{feff}{}", saved.replace('\n', "\r\n")));
        sandbox.json(&format!("packets saved.{ending}"));
        assert!(crate::support::contents(&sandbox.path("results")) == from_run, "{ending}");
    }
}

#[test]
fn a_report_without_times_gets_them_from_its_id_and_a_bad_one_is_refused() {
    let sandbox = Sandbox::new();
    let iteration =
        |number: u32| json!({ "iteration": number, "raw_measurements": { "wall_time_seconds": 1.5 } });
    let good =
        json!({ "run_id": "../x-2027-01-02T06-16-02-838Z", "iterations": [iteration(1), iteration(2)] })
            .to_string();
    sandbox.write("report.json", &good);
    sandbox.json("packets report.json --task-id t");
    let (_, second) = packet(&sandbox, "iter-2");
    assert!(
        second["started_at"] == "2027-01-02T06:16:04.338Z"
            && second["ended_at"] == "2027-01-02T06:16:05.838Z"
    );
    assert!(list(&each(&second["outputs"]["caveats"], "id")).contains(&json!("derived-times")));
    for (from, to, message) in [
        ("\"wall_time_seconds\"", "\"a_score\"", "are mixed"),
        ("1.5", "\"1,5\"", "write a number"),
        (":2,", ":1,", "twice"),
        ("2027", "x", "no time in its id"),
    ] {
        sandbox.write("report.json", good.replace(from, to));
        sandbox.run("packets report.json --task-id t").exits(2).says(message);
    }
}

#[test]
fn the_scoreboard_ranks_within_a_cpu_class_and_names_each_bad_packet() {
    let sandbox = Sandbox::with_suite(SUITE);
    for hardware in ["big", "small"] {
        sandbox.json(&format!("run --hardware {hardware}"));
        sandbox.json("packets --no-summary");
    }
    let board = sandbox.json("scoreboard results");
    assert_eq!(
        (each(&board["groups"], "cpu_class"), each(&board["groups"][0]["entries"], "rank")),
        (json!(["big", "small"]), json!([1, 2, 3]))
    );
    sandbox
        .run("scoreboard --format markdown")
        .exits(0)
        .says("| rank | agent |")
        .says("different CPU classes");
    let (_, good) = packet(&sandbox, "iter-1");
    let cases = [
        ("/run_id", json!("x"), "unknown field `run_id`"),
        ("/node", json!(null), "node is null"),
        ("/raw_measurements/peak_memory_mb", json!(null), "is null"),
        ("/raw_measurements/errors", json!(0.5), "errors cannot be 0.5"),
        ("/raw_measurements/fill_score", json!(1), "contaminated"),
        ("/raw_measurements/raw_fill", json!(1), "stands beside"),
        ("/scored_values/raw_x", json!(1), "among the scores"),
        ("/ended_at", json!("2001-01-01T00:00:00Z"), "ends before it starts"),
        ("/validity", json!("invalid"), "publishable"),
        ("/tool_use_profile/classes_used", json!(["network"]), "not allowed"),
        ("/summary", json!(format!("ghp_{}", "a".repeat(36))), "looks like a secret"),
        ("/evidence", json!([good["evidence"][0], good["evidence"][0]]), "the same id"),
    ];
    for (pointer, value, message) in cases {
        let mut bad = good.clone();
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        bad.pointer_mut(parent).unwrap()[key] = value;
        sandbox.write("results/bad.json", bad.to_string());
        sandbox.run("scoreboard").exits(1).says("bad.json: ").says(message);
    }
}

#[test]
fn what_a_failed_workload_printed_is_not_published() {
    let sandbox = Sandbox::with_suite(
        "[[benchmark]]\nname = 'a'\ncommand = 'cat password'\nwarmups = 0\nexpect.stdout = 'ok'",
    );
    sandbox.write("password", "hunter2");
    sandbox.run("run").exits(1).says("hunter2");
    let published = sandbox
        .shell("$RUNPROOF packets latest --task-id t; cat results/*; $RUNPROOF report --format markdown");
    assert!(!published.exits(0).says("wrong output").stdout.contains("hunter2"));
}

#[test]
fn a_large_report_is_checked_too() {
    let sandbox = Sandbox::with_suite("[harness]\n[[benchmark]]\nname = 'a'\ncommand = 'true'");
    sandbox.run("run -r 1500 --validate").exits(0);
    let forged = "cd $RUNPROOF_STORE/runs/*; sed -i 's/\"errors\": 0/\"errors\": 1/' harness-report.json; $RUNPROOF verify .";
    sandbox.shell(forged).exits(1).says("harness-report.json: its iterations are not those of the journal");
}

#[test]
fn a_packet_needs_a_task_id() {
    let sandbox = Sandbox::new();
    sandbox.json("bench -r 1 true");
    sandbox.run("packets latest").exits(2).says("--task-id");
    assert!(!sandbox.path("results").exists());
}

#[test]
fn every_packet_of_a_run_with_rejected_evidence_or_a_phase_that_always_fails_is_failed() {
    for (from, to) in [("echo test >>log", "echo >>source"), ("echo test >>log", "false")] {
        let sandbox = Sandbox::with_suite(&SUITE.replace(from, to));
        sandbox.write("source", "");
        sandbox.commit();
        sandbox.run("run").exits(1);
        sandbox.json("packets latest");
        for ending in ["iter-1", "summary"] {
            let (_, packet) = packet(&sandbox, ending);
            assert!(packet["status"] == "failed" && packet["validity"] == "invalid", "{to}: {packet}");
        }
        assert_eq!(sandbox.run("scoreboard --json").exits(1).json()["groups"], json!([]));
    }
}

#[test]
fn a_count_whose_mean_is_fractional_is_rounded_up_and_never_dropped() {
    let sandbox = Sandbox::new();
    let iteration = |number: u32| json!({ "iteration": number, "raw_measurements": { "wall_time_seconds": 1, "model_calls": number } });
    let report = json!({ "run_id": "2027-01-02T06-16-02-838Z", "iterations": [iteration(1), iteration(2)] });
    sandbox.write("report.json", report.to_string());
    sandbox.json("packets report.json --task-id perf-1");
    let (_, summary) = packet(&sandbox, "summary");
    assert!(
        summary["raw_measurements"]["model_calls"] == 2
            && summary["outputs"]["rounded_up"] == json!(["model_calls"])
    );
}

#[test]
fn source_only_and_container_runs_are_marked_where_the_formats_own_scoreboard_looks() {
    let sandbox = Sandbox::with_suite(SUITE);
    sandbox.shell("container=podman $RUNPROOF run; $RUNPROOF packets").exits(0);
    let (_, first) = packet(&sandbox, "iter-1");
    assert!(
        first["runtime"] == "source-harness" && first["hardware_profile"]["storage_class"] == "container",
        "{first}"
    );
}

#[test]
fn the_scoreboard_skips_what_is_no_packet_and_names_an_old_version() {
    let sandbox = Sandbox::with_suite(SUITE);
    sandbox.shell("$RUNPROOF run; $RUNPROOF packets").exits(0);
    sandbox.write("results/scoreboard.json", r#"{"entries": []}"#);
    sandbox.write("results/old.yaml", "schema_version: 1\nevidence: []\nfindings: []");
    let board = sandbox.run("scoreboard --json").exits(0).says("version 1 packet").json();
    assert_eq!(board["skipped"], json!(["scoreboard.json"]));
}
