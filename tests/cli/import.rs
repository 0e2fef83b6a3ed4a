//! `import`, and the shards that it joins.

use serde_json::json;

use crate::support::{REFUSE, Sandbox, each, list};

const OLD: &str = r#"{"results": [{"command": "é", "times": [0.1, 0.3, 0.2], "user": 0.1, "system": 0.05, "exit_codes": [0, 0, 0]}]}"#;

#[test]
fn a_run_from_another_store_is_verified_and_comes_once() {
    let sandbox = Sandbox::new();
    let id = sandbox.json("--store ../far bench -r 2 true")["run_id"].take();
    for is_new in [true, false] {
        assert_eq!(sandbox.json("import ../far")["runs"], json!([{ "run_id": id, "new": is_new }]));
    }
    assert_eq!(sandbox.json("history --metric wall_ns")["series"][0]["points"][0]["run_id"], id);
    sandbox.run("verify latest").exits(0);
    sandbox.shell("sed -i s/true/false/ ../far/runs/*/report.json").exits(0);
    sandbox.run("--store ../third import ../far").exits(1).says("report.json");
    sandbox
        .shell("rm ../far/runs/*/journal.redb; $RUNPROOF --store ../third import ../far")
        .exits(1)
        .says("journal.redb");
    assert_eq!(sandbox.json("--store ../third list")["runs"], json!([]));
}

#[test]
fn an_export_of_either_version_counts_in_history_however_it_was_saved() {
    let sandbox = Sandbox::new();
    sandbox.json("--store ../far bench -r 2 --export-json new.json true");
    sandbox.json("import new.json");
    sandbox.write("old.json", OLD);
    sandbox.run("import old.json").exits(2).says("--date");
    sandbox.write(
        "saved.json",
        format!(
            "\u{feff}{}\r\n",
            OLD.replace(", ", ",\r\n\t").replace("0.3", "3e-1").replace('é', "\\u00e9")
        ),
    );
    assert_eq!(
        each(&sandbox.json("import old.json saved.json --date 2026-01-31")["runs"], "new"),
        json!([true, false])
    );
    let series = &sandbox.json("history --metric wall_ns")["series"];
    assert_eq!(each(series, "name"), json!(["é", "true"]));
    assert!(
        series[0]["points"][0]["value"] == 2e8 && series[0]["points"][0]["time"] == "2026-01-31T00:00:00Z"
    );
    sandbox.commit();
    assert_eq!(sandbox.json("history")["series"], json!([]));
    sandbox.json("import new.json");
    assert_eq!(sandbox.json("history")["series"][0]["name"], "true");
    sandbox.run("import old.json --date 01/02/2026").exits(2).says("year first");
}

#[test]
fn shards_split_a_suite_keep_comparisons_together_and_join_into_a_night() {
    let sandbox = Sandbox::with_suite(
        "defaults = { command = 'true', repetitions = 1 }\n[[benchmark]]\nname = 'single'\nmatrix.n = [1, 2, 3, 4]\n\
         [[benchmark]]\nname = 'old'\n[[benchmark]]\nname = 'new'\nbaseline = 'old'",
    );
    for shard in 1..=3 {
        let names = each(
            &sandbox.json(&format!("--store ../{shard} run --shard {shard}/3 --night n"))["results"],
            "name",
        );
        assert!(
            list(&names).len() == 2
                && list(&names).contains(&json!("old")) == list(&names).contains(&json!("new"))
        );
    }
    sandbox.run("import ../1 ../3").exits(0).says("missing: 2");
    let night = &sandbox.json("import ../2")["nights"][0];
    assert!(night["missing"] == json!([]) && list(&night["benchmarks"]).len() == 6, "{night}");
    sandbox.run("run --shard 0/3").exits(2);
}

#[test]
fn a_shard_with_nothing_to_do_passes() {
    let sandbox = Sandbox::with_suite("[[benchmark]]\nname = 'a'\ncommand = 'true'\nrepetitions = 1");
    sandbox.commit();
    for shard in 1..=2 {
        sandbox.run(&format!("--store ../far run --shard {shard}/2 --night n --check-history")).exits(0);
        for format in ["html", "markdown", "csv", "hyperfine-json", "junit", "bencher"] {
            sandbox.run(&format!("--store ../far report --format {format}")).exits(0);
        }
    }
    sandbox.run("import ../far").exits(0).says("none is missing");
}

#[test]
fn a_run_that_was_resumed_elsewhere_replaces_its_earlier_self() {
    let sandbox = Sandbox::new();
    sandbox.crash("--store ../far bench -r 4 './workload trapped 2'");
    sandbox.run("import ../far").exits(0).says("has not finished");
    sandbox.shell("$RUNPROOF --store ../far recover; cp -a ../far ../early").exits(0);
    sandbox.json("import ../far");
    sandbox.json("--store ../far resume latest");
    assert_eq!(each(&sandbox.json("import ../far ../early")["runs"], "new"), json!([true, false]));
    assert_eq!(each(&sandbox.json("list")["runs"], "samples"), json!([4]));
}

#[test]
fn a_run_whose_evidence_was_rejected_is_no_history_and_no_baseline() {
    let sandbox = Sandbox::with_suite(
        "build = { command = 'echo >out', artifacts = ['out'] }\n[[benchmark]]\nname = 'a'\ncommand = 'echo >>out'",
    );
    sandbox.run("run -r 2 --export-json export.json").exits(1);
    sandbox.run("compare --saved latest latest").exits(2).says("was rejected");
    for (store, is_new) in [("../store", false), ("../other", true)] {
        assert_eq!(sandbox.json(&format!("--store {store} import export.json"))["runs"][0]["new"], is_new);
        assert_eq!(sandbox.json(&format!("--store {store} history"))["series"], json!([]));
    }
}

#[test]
fn concurrent_imports_of_one_run_all_succeed_and_one_brings_it() {
    let sandbox = Sandbox::new();
    sandbox.json("--store ../far bench -r 200 true");
    let imports: Vec<_> = (0..8).map(|_| sandbox.start("import ../far --json")).collect();
    let results: Vec<_> = imports.into_iter().map(|one| one.finish().exits(0).json()).collect();
    assert_eq!(results.iter().filter(|result| result["runs"][0]["new"] == true).count(), 1);
    sandbox.run("verify latest").exits(0);
}

#[test]
fn a_run_and_its_resumed_self_are_imported_where_renaming_takes_no_flags() {
    let sandbox = Sandbox::new();
    let import = format!("{} rename-flags $RUNPROOF --store ../home import ../store", REFUSE.display());
    sandbox.crash("bench -r 3 './workload trapped 1'");
    for (step, status) in [("recover", "crashed"), ("resume latest", "checks_passed")] {
        sandbox.json(step);
        sandbox.shell(&import).exits(0);
        assert_eq!(sandbox.json("--store ../home verify latest")["status"], status);
    }
}
