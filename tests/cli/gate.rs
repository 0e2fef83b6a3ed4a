//! What was not compared is never a pass.

use crate::support::project::JOB_SUITE;
use crate::support::{Sandbox, caveat, each, samples};

fn go(rows: &[&str]) -> String {
    rows.iter().flat_map(|name| ["echo Benchmark", name, "-2 10 100 ns/op\n"]).collect()
}

fn go_project(before: &[&str], after: &[&str]) -> Sandbox {
    let suite = "benchmark = [{ name = 'go', harness = 'go', command = 'sh job.sh' }]";
    let sandbox = Sandbox::project("", &[("runproof.toml", suite), ("job.sh", &go(before))]);
    sandbox.change(&[("job.sh", &go(after))]);
    sandbox
}

#[test]
fn only_a_gate_has_a_result_and_every_format_shows_it() {
    let sandbox = go_project(&["A", "B"], &["A"]);
    assert!(
        sandbox.json("run -r 1")["gate"].is_null()
            && sandbox.gate("", "--fail-on never").exits(0).json()["gate"].is_null()
    );
    sandbox.gate("", "--on-failure 'cat >../told'").exits(6);
    assert!(sandbox.read("../told").contains("lacks BenchmarkB-2"));
    for format in ["text", "markdown", "html", "junit"] {
        sandbox.run(&format!("report --format {format}")).exits(0).says("BenchmarkB-2").says("retire");
    }
    sandbox.run("inspect latest").says("Undecided: go @ HEAD lacks BenchmarkB-2");
}

#[test]
fn a_vanished_inner_benchmark_is_undecided_until_it_is_retired() {
    let sandbox = go_project(&["Parse", "ParseAll"], &["Parse", "New"]);
    sandbox.gate("", "").is_undecided("missing-figure").says("BenchmarkParseAll");
    sandbox.gate("", "--retire BenchmarkParse").is_undecided("missing-figure");
    assert!(
        caveat(&sandbox.gate("", "--retire BenchmarkParseAll").exits(0).json(), "new-benchmark")
            .unwrap()
            .contains("BenchmarkNew")
    );
    sandbox.write(
        "runproof.toml",
        format!("retired = ['BenchmarkParseAll']\n{}", sandbox.read("runproof.toml")),
    );
    sandbox.gate("", "").exits(0);
    go_project(&["Old"], &["New"]).gate("", "--retire BenchmarkOld").is_undecided("nothing-compared");
}

#[test]
fn a_gating_metric_may_be_new_and_may_not_vanish_or_change_its_unit() {
    let gate = |before: &str, after: &str| {
        let sandbox = Sandbox::project(
            "",
            &[
                ("runproof.toml", &format!("threshold = '400%'{}", JOB_SUITE.replace('$', ""))),
                ("job.sh", before),
            ],
        );
        sandbox.change(&[("job.sh", after)]);
        sandbox.gate("", "")
    };
    gate("echo", "echo 1").exits(0).says("new-benchmark");
    gate("echo 1", "echo").is_undecided("missing-figure");
    gate("echo", "echo ").is_undecided("unknown-gate");
    gate("echo 950us", "echo 19ms").is_undecided("changed-figure");
}

#[test]
fn a_gate_on_a_name_that_never_appears_is_undecided() {
    let sandbox = go_project(&["Parse"], &["Parse", "Other"]);
    sandbox.gate("", "--gate BenchmarkPrase").is_undecided("unknown-gate").says("BenchmarkPrase");
    sandbox.gate("", "--gate BenchmarkParse").exits(0);
    let counted = sandbox.gate("", "--gate branch_misses --threshold 400%");
    if caveat(&counted.json(), "counter-unavailable").is_some() {
        counted.is_undecided("unknown-gate");
    }
}

#[test]
fn a_benchmark_is_new_only_if_the_bases_suite_lacks_it_and_it_cannot_run_there() {
    let sandbox = Sandbox::project("", &[("job.sh", "echo 10"), ("old.sh", "echo 10")]);
    let with = |name: &str| sandbox.read("runproof.toml") + &JOB_SUITE.replace("job", name);
    sandbox.change(&[("runproof.toml", &with("new")), ("new.sh", "echo 10")]);
    let report = sandbox.gate("", "").exits(0).json();
    assert_eq!(each(&report["results"], "status")[2], "not_run");
    assert!(
        report["status"] == "checks_passed" && caveat(&report, "new-benchmark").unwrap().starts_with("new")
    );
    sandbox.gate("", "-b new").is_undecided("nothing-compared");

    sandbox.change(&[("runproof.toml", &with("old")), ("old.sh", "echo 100")]);
    sandbox.gate("", "").exits(4);
    sandbox.change(&[("job.sh", "false")]);
    sandbox.change(&[("job.sh", "echo 10")]);
    assert_eq!(sandbox.gate("", "").exits(1).json()["gate"]["outcome"], "undecided");
}

#[test]
fn a_suites_count_is_a_minimum_and_only_the_flag_fixes_it() {
    let sandbox = Sandbox::project("defaults.repetitions = 2", &[("job.sh", "echo 10")]);
    sandbox.change(&[("job.sh", "echo 100")]);
    assert!(samples(&sandbox.gate("", "").exits(4).json(), 0).len() >= 5);
    sandbox.gate("", "--runs 1").is_undecided("inconclusive").says("any amount");
    assert_eq!(samples(&sandbox.gate("", "--fail-on never").json(), 0).len(), 2);
}

#[test]
fn a_side_that_alone_leaves_its_work_running_or_fails_is_undecided() {
    let sandbox = Sandbox::new();
    let gate =
        |flags: &str| sandbox.run(&format!("bench --json --fail-on slower --threshold 400% -r 6 {flags}"));
    gate("'sleep 0.01; true' 'sleep 9 &'").is_undecided("background-work");
    gate("-i 'sleep 0.01' false").is_undecided("ignored-failure");
    gate("-i 'sleep 9 & false' 'sleep 8 & false'").exits(0);
    gate("true").is_undecided("nothing-compared");
}

#[test]
fn a_benchmark_that_the_second_saved_run_lacks_is_undecided() {
    let sandbox = Sandbox::new();
    let [first, second] = ["true 'true 2'", "true"]
        .map(|commands| sandbox.json(&format!("bench -r 20 {commands}"))["run_id"].take());
    let compare = |flags: &str| {
        sandbox.run(&format!("compare --json --saved {first} {second} --threshold 10000% {flags}"))
    };
    compare("").is_undecided("missing-figure");
    compare("--retire 'true 2'").exits(0);
}
