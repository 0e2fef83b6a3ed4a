//! A good answer is admitted, and each alteration of it is rejected for its own reason.

use serde_json::{Value, json};

use crate::support::outcome::TELL;
use crate::support::worker::{declared, good};
use crate::support::{LEVELS, Sandbox, samples};

fn altered(mut answer: Value, pointer: &str, value: Option<Value>) -> Value {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    match (answer.pointer_mut(parent).unwrap(), value) {
        (Value::Array(items), Some(value)) => items[key.parse::<usize>().unwrap()] = value,
        (Value::Array(items), None) => drop(items.remove(key.parse().unwrap())),
        (table, Some(value)) => table[key] = value,
        (table, None) => drop(table.as_object_mut().unwrap().remove(key)),
    }
    answer
}

#[track_caller]
fn is_rejected(sandbox: &Sandbox, flags: &str, reason: &str) {
    let report = sandbox.run(&format!("run --json {flags}")).exits(1).says(reason).json();
    assert!(
        samples(&report, 0).is_empty() && report["results"][0]["failures"][0]["kind"] == "rejected",
        "{reason}"
    );
}

#[test]
fn each_version_of_a_good_answer_is_admitted_and_recomputed() {
    for (schema, flags, more) in [(1, "", "protocol = 1"), (2, "", ""), (3, "--attributed", "")] {
        let report = Sandbox::with_worker(&good(schema), "", more).json(&format!("run --validate {flags}"));
        let [sample] = samples(&report, 0).as_slice() else { panic!("{report}") };
        assert!(sample["wall_ns"] == 9000 && sample["user_ns"] == 2000 && sample["minor_faults"].is_null());
        assert_eq!(
            sample["metrics"],
            json!({ "put_per_second": 5e5, "process_read_bytes_per_journal_byte": 0.0 })
        );
        assert!(
            sample["io"]["unavailable"] == "write_bytes: it decreased"
                && sample["repetition"]["operations"][0]["p50_ns"] == 2000
        );
        let work = json!({ "operation": "put", "read_bytes": 0, "write_bytes": 30, "syncs": 3, "history_bytes": 30 });
        assert_eq!(sample["repetition"]["attributed"], if schema == 3 { json!([work]) } else { json!([]) });
        assert_eq!(report["results"][0]["worker"]["answer"]["logical_bytes"], 60);
    }
}

#[test]
fn a_wrong_binding_or_figure_is_rejected_with_the_field_and_both_values() {
    let cases = [
        ("/schema", json!(1), "schema: expected 2, found 1"),
        ("/run_id", json!("other"), "run_id: expected \"20"),
        ("/benchmark", json!("x"), "benchmark: expected \"w\", found \"x\""),
        ("/source_commit", json!("abc"), "source_commit: expected null, found \"abc\""),
        ("/source_sha256", json!("abc"), "source_sha256: expected"),
        ("/profile", json!("TWO"), "profile: expected \"ONE\", found \"TWO\""),
        ("/seed", json!(43), "seed: expected 42, found 43"),
        ("/pid", json!(1), "pid: expected"),
        ("/warmups", json!(0), "warmups: expected 1, found 0"),
        ("/repetitions", json!(2), "repetitions: expected 1, found 2"),
        ("/dimensions/rows", json!(4), r#"dimensions: expected {"rows":3}, found {"rows":4}"#),
        ("/extra", json!(1), "unknown field `extra`"),
        ("/reason", json!("why"), "reason: expected no such key"),
        ("/iterations/1/warmup", json!(true), "iterations[1].warmup: expected false"),
        ("/iterations/1/index", json!(1), "iterations[1].index: expected 0, found 1"),
        ("/iterations/1/wall_ns", json!(-1), "iterations[1].wall_ns: expected at least 1, found -1"),
        ("/iterations/1/wall_ns", json!(1.5), "iterations[1].wall_ns: expected"),
        ("/iterations/1/wall_ns", json!(2500), "samples_ns: expected at most 2500"),
        ("/iterations/1/wall_ns", json!(u64::MAX), "the life of the process"),
        ("/iterations/1/user_ns", json!(u64::MAX), "the CPU time of the process"),
        ("/iterations/1/operations/put/count", json!(4), "put.count: expected 3, found 4"),
        ("/iterations/1/operations", json!({}), "put.count: expected 3, found null"),
        (
            "/iterations/0/operations/put/p50_ns",
            json!(1999),
            "iterations[0].operations.put.p50_ns: expected 2000, found 1999",
        ),
        ("/iterations/1/operations/put/p95_ns", json!(2900), "p95_ns: expected 3000"),
        ("/iterations/1/operations/put/max_ns", json!(null), "max_ns: expected 3000, found null"),
        ("/iterations/1/operations/put/per_second", json!(5.0001e5), "per_second: expected 500000"),
        ("/iterations/1/io/rchar/delta", json!(8), "io.rchar.delta: expected 7, found 8"),
        ("/iterations/1/io/rchar/unavailable", json!("no"), "io.rchar.unavailable: expected null"),
        (
            "/iterations/1/io/write_bytes/unavailable",
            json!(null),
            "io.write_bytes.unavailable: expected a reason",
        ),
        ("/iterations/1/io/write_bytes/delta", json!(0), "io.write_bytes.delta: expected null, found 0"),
        (
            "/iterations/1/io/wchar",
            json!({ "before": 0, "after": 1 << 30, "delta": 1 << 30, "unavailable": null }),
            "the sum of io.wchar.delta",
        ),
        (
            "/iterations/1/ratios/process_read_bytes_per_journal_byte",
            json!(1),
            "ratios.process_read_bytes_per_journal_byte: expected 0.0",
        ),
        ("/iterations/1/journal", json!("other"), "journal: expected the name of a declared file"),
        ("/iterations/1/scopes", json!([]), "scopes: expected no such key"),
        ("/iterations/1/directory", json!("warm"), "directory: expected a folder of its own"),
        ("/iterations/1/directory", json!(".."), "directory: expected a folder of its own"),
        ("/iterations/1/files/0/name", json!("../warm/history"), "files[0].name: expected a path of its own"),
        ("/iterations/1/files/0/name", json!("/etc/passwd"), "files[0].name: expected a path of its own"),
        ("/iterations/1/files/0/length", json!(31), "files[0].length: expected 30, found 31"),
        ("/iterations/1/files/0/sha256", json!("00"), "files[0].sha256: expected"),
    ];
    for (pointer, value, reason) in cases {
        is_rejected(&Sandbox::with_worker(&altered(good(2), pointer, Some(value)), "", ""), "", reason);
    }
}

#[test]
fn a_missing_key_is_rejected_even_if_it_may_be_null() {
    let cases = [
        ("/seed", "missing field `seed`"),
        ("/source_commit", "missing field `source_commit`"),
        ("/dimensions", "dimensions: expected {"),
        ("/iterations", "iterations: expected a value"),
        ("/iterations/1", "the number of iterations: expected 2, found 1"),
        ("/iterations/1/ratios", "ratios: expected a value"),
        ("/iterations/1/io/syscw", "missing field `syscw`"),
    ];
    for (pointer, reason) in cases {
        is_rejected(&Sandbox::with_worker(&altered(good(2), pointer, None), "", ""), "", reason);
    }
}

#[test]
fn attributed_work_is_held_against_the_historys_own_frames() {
    let scope = "/iterations/1/scopes";
    let cases = [
        (scope.to_owned(), None, "scopes: expected a value"),
        (format!("{scope}/2"), None, "one for each frame of the journal: expected 3, found 2"),
        (
            format!("{scope}/0/operation"),
            Some(json!("get")),
            "scopes of the operation put: expected 3, found 2",
        ),
        (
            format!("{scope}/0/file_write_bytes_per_history_byte/denominator"),
            Some(json!(30)),
            r#"expected {"numerator":9,"denominator":9}"#,
        ),
        (
            format!("{scope}/1/file_write_bytes_per_history_byte/numerator"),
            Some(json!(110)),
            r#"expected {"numerator":10,"denominator":10}"#,
        ),
        (
            format!("{scope}/0/work/journal/sync_attempts"),
            Some(json!(2)),
            "work.journal.sync_attempts: expected 1, found 2",
        ),
        (
            format!("{scope}/0/work/journal/read_bytes"),
            Some(json!(2)),
            "read_bytes: expected what 0 calls can move",
        ),
    ];
    for (pointer, value, reason) in cases {
        is_rejected(
            &Sandbox::with_worker(&altered(good(3), &pointer, value), "", ""),
            "--attributed",
            reason,
        );
    }
    for (history, reason) in [
        (&b"\0\0\0\x01a\0\0\0\0"[..], "the checksum of frame 0"),
        (b"\xff\xff\xff\xffa", "frame 0: expected a whole frame"),
    ] {
        let answer = (0..2).fold(good(3), |answer, index| {
            altered(answer, &format!("/iterations/{index}/files/0"), Some(declared("history", history)))
        });
        let sandbox = Sandbox::with_worker(&answer, "", "");
        sandbox.write("history", history);
        is_rejected(&sandbox, "--attributed", reason);
    }
}

#[test]
fn the_stores_must_hold_just_the_declared_regular_files() {
    let cases = [
        ("touch stores/measured/more", "stores/measured/more: expected only declared files"),
        ("rm stores/measured/history", "expected the file stores/measured/history, found none"),
        ("ln -sf ../warm/history stores/measured/history", "found a symlink"),
        ("mv stores tmp; ln -s tmp/stores stores", "found a symlink"),
        ("ln -f stores/warm/history stores/measured/history", "a second link"),
        ("mkfifo stores/pipe", "found a special file"),
        ("mv worker.json tmp; ln -s tmp/worker.json .", "expected a regular file"),
        ("exit 1", "the exit of a completed worker"),
        ("mv worker.json worker.partial.json", "is kept, and not admitted"),
    ];
    for (tamper, reason) in cases {
        is_rejected(&Sandbox::with_worker(&good(2), tamper, ""), "", reason);
    }
}

#[test]
fn hostile_text_and_sizes_are_refused_under_a_memory_cap() {
    let text = good(2).to_string();
    let with = |value: &str| text.replacen('{', &format!("{{\"x\":{value},"), 1);
    let cases = [
        (text.replace("\"seed\":42", "\"seed\":42,\"seed\":42"), "", "a duplicate `seed`"),
        (text.replace("\"rows\":3", "\"rows\":4,\"rows\":3"), "", "a duplicate `rows`"),
        (text.replace("500000.0", "NaN"), "", "expected value"),
        (text.replace("500000.0", "1e999"), "", "out of range"),
        (text.clone() + "{}", "", "trailing characters"),
        (with(&"[".repeat(1_000_000)), "", "a depth of at most 32"),
        (with(&format!("[{}0]", "0,".repeat(5_000_000))), "", "at most 500000 values"),
        (with(&format!("\"{}\"", "x".repeat(5000))), "", "at most 4096 characters, found 5000"),
        (text.clone(), "truncate -s 50G worker.json", "the cap `worker_file`"),
        (text.clone(), "truncate -s 500G tmp/sparse", "the cap `retained`"),
        (text.replace("\"length\":30", "\"length\":18446744073709551615"), "", "the cap `stores`"),
    ];
    for (answer, tamper, reason) in cases {
        Sandbox::with_worker(&answer, tamper, "")
            .shell("ulimit -d 300000; exec $RUNPROOF run")
            .exits(1)
            .says(reason);
    }
}

#[test]
fn a_failed_or_unsupported_answer_is_bound_to_its_request_too() {
    let answer = |outcome: &str, schema| {
        let ended = altered(altered(good(schema), "/iterations", None), "/outcome", Some(json!(outcome)));
        altered(ended, "/reason", Some(json!("no O_DIRECT")))
    };
    let unsupported = Sandbox::with_worker(&answer("unsupported", 2), "exit 3", "");
    unsupported.ends_as(&unsupported.run(&format!("run {TELL}")), 3, "failed").says("no O_DIRECT");
    assert_eq!(unsupported.json("inspect")["status"], "unsupported");
    Sandbox::with_worker(&answer("failed", 2), "exit 1", "")
        .run("run")
        .exits(1)
        .says("the worker failed: no O_DIRECT");
    is_rejected(
        &Sandbox::with_worker(&answer("unsupported", 1), "exit 3", ""),
        "",
        "schema: expected 2, found 1",
    );
}

#[test]
fn an_operation_that_the_suite_does_not_declare_is_rejected() {
    let put = good(2)["iterations"][1]["operations"]["put"].clone();
    let answer = altered(good(2), "/iterations/1/operations/get", Some(put));
    is_rejected(&Sandbox::with_worker(&answer, "", ""), "", "`get` is not declared");
    let answer = altered(answer, "/iterations/1/wall_ns", Some(json!(20_000)));
    Sandbox::with_worker(&answer, "", "operations.get = '*'").json("run");
}

#[test]
fn times_that_are_a_thousand_times_too_small_are_rejected() {
    let sandbox = Sandbox::with_worker(&good(2), "sleep 0.06", "");
    sandbox.write("runproof.toml", sandbox.read("runproof.toml").replace("min_timed_share = 0", ""));
    is_rejected(&sandbox, "", "give nanoseconds");
}

#[test]
fn the_corpus_must_be_the_same_in_each_repetition_and_is_reported() {
    let history = good(2)["iterations"][1]["files"][0]["sha256"].clone();
    let corpus = |digit: &str| json!({ "schedule_sha256": digit.repeat(64), "history_sha256": history });
    let worker = |last: Option<Value>| {
        let mut answer = good(2);
        answer["warmups"] = 0.into();
        answer["repetitions"] = 2.into();
        answer["iterations"][0]["warmup"] = false.into();
        answer["iterations"][1]["index"] = 1.into();
        answer["iterations"][0]["corpus"] = corpus("a");
        Sandbox::with_worker(&altered(answer, "/iterations/1/corpus", last), "", "")
    };
    let flags = "--warmups 0 --repetitions 2";
    let report = worker(Some(corpus("a"))).json(&format!("run {flags}"));
    assert_eq!(report["results"][0]["worker"]["answer"]["corpus"], corpus("a"));
    for other in [Some(corpus("b")), None] {
        is_rejected(&worker(other), flags, "iterations[1].corpus: expected");
    }
    is_rejected(&Sandbox::with_worker(&good(2), "", "corpus = true"), "", "corpus: expected a value");
}

#[test]
fn a_worker_may_be_any_process_of_its_jobs_tree() {
    for level in &*LEVELS {
        for command in ["./answer 2>&1; true", "./wrapper"] {
            let sandbox = Sandbox::with_worker(&good(2), "", "");
            sandbox.script("wrapper", "sh -c './answer; true'; true");
            sandbox.write("runproof.toml", sandbox.read("runproof.toml").replace("./answer", command));
            sandbox.json(&format!("run --contain {level}"));
        }
    }
}

#[test]
fn all_of_an_answers_errors_are_told_at_once_and_a_failed_workers_reason_is_kept() {
    let wrong = altered(altered(good(2), "/seed", Some(json!(43))), "/iterations/1/index", Some(json!(1)));
    Sandbox::with_worker(&wrong, "", "").run("run").exits(1).says("seed: expected").says("index: expected");
    let incomplete = altered(altered(wrong, "/pid", None), "/iterations/1/wall_ns", None);
    Sandbox::with_worker(&incomplete, "", "")
        .run("run")
        .exits(1)
        .says("`pid`")
        .says("`wall_ns`")
        .says("seed: expected 42");
    let hasty = json!({ "outcome": "failed", "reason": format!("the disk is full{}", ".".repeat(5000)) });
    Sandbox::with_worker(&hasty, "exit 1", "")
        .run("run")
        .exits(1)
        .says("the worker failed: the disk is full");
}

#[test]
fn a_build_log_past_its_cap_fails_a_workers_run() {
    let more = "caps.log = '10kB'\n[build]\ncommand = 'seq 100000'";
    Sandbox::with_worker(&good(2), "", more).run("run").exits(1).says("the build failed: printed more than");
}
