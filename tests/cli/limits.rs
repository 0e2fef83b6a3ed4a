//! Thresholds of their own, rows that never gate, and absolute limits.

use serde_json::json;

use crate::support::{Sandbox, comparison, each};

/// The two revisions print these costs, as `a` and `b`. `keys` go after the benchmark's own.
fn project(before: [&str; 2], after: [&str; 2], keys: &str) -> Sandbox {
    let metric =
        |name| format!("metrics.{name} = {{ regex = '{name}=(\\S+)', better = 'lower', gate = true }}");
    let suite = format!(
        "threshold = '900%'\n[[benchmark]]\nname = 'job'\ncommand = 'cat costs'\n{}\n{}\n{keys}",
        metric("a"),
        metric("b")
    );
    let sandbox = Sandbox::new();
    for [a, b] in [before, after] {
        sandbox.change(&[("runproof.toml", &suite), ("costs", &format!("a={a} b={b}"))]);
    }
    sandbox
}

#[test]
fn a_metrics_threshold_comes_before_its_benchmarks_and_that_before_the_suites() {
    let gate = |keys| project(["10", "10"], ["13", "13"], keys).gate("", "");
    gate("").exits(0);
    let report = gate("threshold = '10%'\nthresholds = { wall_ns = '900%', a = '50%' }").exits(4).json();
    let of = |metric| {
        [comparison(&report, metric)["verdict"].clone(), comparison(&report, metric)["threshold"].clone()]
    };
    assert_eq!(json!([of("a")[1], of("b")]), json!([0.5, ["slower", 0.1]]));
    assert_ne!(of("a")[0], "slower");
}

#[test]
fn a_declared_metric_is_named_whole_and_may_have_a_limit_in_its_own_unit() {
    let keys = "metrics.b-io = { regex = 'b=(\\S+)', unit = 'reads', better = 'lower', gate = true }\n\
        report_only = ['b']\nlimits = { b-io = '2000 reads', '*_ns' = '1min' }";
    let report = project(["10", "10"], ["10", "900"], keys).gate("", "").exits(4).json();
    assert_eq!(comparison(&report, "b-io")["gating"], true);
    assert_eq!(each(&report["gate"]["limits"], "holds"), json!(vec![true; 5]));
}

#[test]
fn a_row_that_is_only_reported_has_a_verdict_and_never_fails_the_gate() {
    let report = project(["10", "10"], ["10", "900"], "report_only = ['b*']").gate("", "").exits(0).json();
    assert_eq!(
        [&comparison(&report, "b")["verdict"], &comparison(&report, "b")["gating"]],
        [&json!("slower"), &json!(false)]
    );
    project(["10", "10"], ["10", "900"], "report_only = ['*']").gate("", "").is_undecided("nothing-compared");
}

#[test]
fn a_limit_needs_no_baseline_and_holds_for_the_head_alone() {
    let sandbox = project(
        ["1ms", "9s"],
        ["40ms", "5ms"],
        "limits = { a = '30 ms', b = '0.1s', peak_memory_bytes = '1GiB' }",
    );
    let done = sandbox.run("run -r 3");
    done.exits(4).says("a of job is 40").says("beyond its limit of 30");
    let report = sandbox.gate("", "--threshold 9000%").exits(4).json();
    assert_eq!(each(&report["gate"]["limits"], "holds"), json!([false, true, true]));
    sandbox.write("costs", "a=40ms b=1s");
    for format in ["text", "markdown"] {
        sandbox
            .run(&format!("run -r 1 --format {format}"))
            .exits(4)
            .says("a of job is 40")
            .says("b of job is 1");
    }
    sandbox.run("report latest --format junit").exits(0).says(r#"failures="2""#);
    sandbox.write("costs", "a=29ms b=5ms");
    assert_eq!(sandbox.json("run -r 3")["gate"]["outcome"], "passed");
    sandbox.run("run -r 3 --check-history").exits(0);
    sandbox.write("costs", "a=31ms b=5ms");
    sandbox.run("run -r 3 --check-history").exits(4);
}

#[test]
fn a_limit_that_has_no_figure_of_its_kind_is_never_a_pass() {
    project(["1", "1"], ["2", "1"], "limits.a = '3MB'").run("run -r 1 --json").is_undecided("unknown-gate");
    project(["1", "1"], ["2", "1"], "limits.wall_ns = 30").run("run").exits(2).says("needs a unit");
    project(["1", "1"], ["2", "1"], "limits.wal_ns = '1s'")
        .run("run")
        .exits(2)
        .says("did you mean `wall_ns`");
}

#[test]
fn the_builds_time_and_the_size_of_its_artifacts_can_gate() {
    let with = |keys: &str| {
        let build = format!("[build]\ncommand = 'cp costs out'\nartifacts = ['out']\n{keys}");
        project(["10", "10"], ["10.000", "10"], &build).gate("", "")
    };
    let report = with("size_threshold = '50%'\nlimits.build_ns = '1min'").exits(0).json();
    assert_eq!(each(&report["sides"], "artifact_bytes"), json!([9, 13]));
    with("size_threshold = '10%'").exits(4).says("artifact size");
    with("limits.build_ns = '1us'").exits(4).says("build time");

    let sandbox = project(
        ["1", "1"],
        ["2", "1"],
        "[build]\ncommand = 'cp costs out'\nartifacts = ['out']\nsize_threshold = '5%'",
    );
    sandbox.write(".gitignore", "out");
    sandbox.commit();
    sandbox.run("run -r 1").exits(0);
    sandbox.run("history --json").exits(0).says("[build]").says("artifact_bytes");
}

#[test]
fn bisect_finds_a_gain() {
    let sandbox = project(["900", "1"], ["900.0", "1"], "thresholds.a = '20%'");
    sandbox.write("costs", "a=10 b=1");
    let gain = sandbox.commit();
    sandbox.change(&[("costs", "a=10.0 b=1")]);
    let report = sandbox.json("bisect HEAD~3");
    assert_eq!([&report["first_bad"], &report["is_gain"]], [&json!(gain), &json!(true)]);
}

#[test]
fn compare_takes_several_quoted_commands() {
    let sandbox = project(["1", "1"], ["2", "1"], "");
    let compared = |commands| {
        each(
            &sandbox.json(&format!("compare HEAD~1 --fail-on never -r 2 -- {commands}"))["results"],
            "command",
        )
    };
    assert_eq!(compared("'cat costs' 'wc costs'"), json!(["cat costs", "cat costs", "wc costs", "wc costs"]));
    assert_eq!(compared("cat costs"), json!(["cat costs", "cat costs"]));
}
