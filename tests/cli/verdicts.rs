//! Verdicts through the command line. A workload that prints its own cost makes them certain.

use std::collections::HashSet;

use serde_json::json;

use crate::support::{Sandbox, caveat, comparison, each, list, number, samples};

/// Two benchmarks that print `cost`, each by an expression in the iteration `i`.
fn costs(baseline: &str, candidate: &str, metric: &str) -> Sandbox {
    Sandbox::with_suite(&format!(
        r#"
        [[benchmark]]
        name = "job"
        command = "i=$RUNPROOF_ITERATION; echo cost $(($COST))"
        matrix.formula = ["{baseline}", "{candidate}"]
        baseline.formula = "{baseline}"
        env.COST = "{{formula}}"
        warmups = 0
        metrics.cost = {{ regex = 'cost (\S+)', {metric} }}"#
    ))
}

const GATING: &str = "better = 'lower', gate = true";

#[test]
fn a_gross_change_is_told_in_a_sentence_and_fails_a_gate_only_on_request() {
    let sandbox = Sandbox::new();
    let report = sandbox.json("bench 'sleep 0.01' 'sleep 0.2'");
    let wall = &report["comparisons"][0];
    assert!(
        wall["metric"] == "wall_ns"
            && wall["verdict"] == "slower"
            && wall["paired"] == true
            && wall["baseline"] == "sleep 0.01"
    );
    assert!(
        1.0 < number(&wall["low"])
            && number(&wall["low"]) <= number(&wall["ratio"])
            && number(&wall["ratio"]) <= number(&wall["high"])
    );
    sandbox
        .run("bench --fail-on slower 'sleep 0.01' 'sleep 0.2'")
        .exits(4)
        .says("Regressed: sleep 0.2 is slower (");
    sandbox.run("bench --fail-on slower 'sleep 0.2' 'sleep 0.01'").exits(0).says("; 1 faster");
}

#[test]
fn a_metric_is_judged_by_its_direction() {
    let higher = costs("15500 + i % 3", "14000 + i % 2", "better = 'higher', gate = true");
    higher.run("run -r 12 --fail-on slower").exits(4).says("cost is worse (-9.7%)");
    let lower = costs("15500 + i % 3", "14000 + i % 2", GATING);
    assert_eq!(comparison(&lower.json("run -r 12"), "cost")["verdict"], "faster");
}

#[test]
fn only_gating_metrics_fail_a_gate() {
    let sandbox = costs("100", "900", "better = 'lower'");
    let report = sandbox.json("run -r 8 --threshold 300% --fail-on slower");
    assert!(
        comparison(&report, "cost")["verdict"] == "slower" && comparison(&report, "cost")["gating"] == false
    );
    sandbox.run("run -r 8 --threshold 300% --fail-on slower --gate cost").exits(4);
}

#[test]
fn a_count_that_leaves_zero_is_worse_without_a_ratio() {
    let report = costs("0", "5", GATING).run("run -r 10 --json --fail-on slower").exits(4).json();
    assert!(comparison(&report, "cost")["ratio"].is_null());
    assert_eq!(comparison(&costs("0", "0 * i", GATING).json("run -r 10"), "cost")["verdict"], "same");
}

#[test]
fn memory_and_cpu_time_get_verdicts() {
    let report = Sandbox::new().json("bench -r 10 './workload fill 5' './workload fill 60'");
    assert_eq!(each(&report["comparisons"], "metric"), json!(["wall_ns", "cpu_ns", "peak_memory_bytes"]));
    assert_eq!(comparison(&report, "peak_memory_bytes")["verdict"], "slower");
}

#[test]
fn a_change_in_one_sample_of_five_is_not_the_same() {
    let sandbox = costs("1000", "i % 5 == 4 ? 3000 : 1000", GATING);
    assert_eq!(comparison(&sandbox.json("run -r 15"), "cost")["verdict"], "inconclusive");
    let report = sandbox.json("run -r 100");
    let cost = comparison(&report, "cost");
    assert!(
        cost["verdict"] == "slower" && cost["uneven"] == true && (number(&cost["ratio"]) - 1.4).abs() < 0.01,
        "{cost}"
    );
}

#[test]
fn an_open_question_ends_at_the_budget_with_what_more_it_needs() {
    let sandbox = costs("1000", "i % 2 ? 1 : 2000", GATING);
    sandbox.run("run --budget 0.2").exits(0).says("inconclusive: about").says("rounds would decide it");
    sandbox.run("run -r 3 --require-verdict").exits(6);
}

#[test]
fn a_settled_benchmark_stops_taking_time() {
    let report =
        Sandbox::new().json("bench --threshold 0% --budget 3s 'sleep 0.002' 'sleep 0.2' 'sleep 0.002'");
    assert!(
        samples(&report, 1).len() < samples(&report, 2).len()
            && samples(&report, 0).len() == samples(&report, 2).len()
    );
    assert_eq!(report["results"][2]["label"], "sleep 0.002 #2");
}

#[test]
fn the_environments_size_varies_between_rounds_and_not_within_them() {
    let sandbox = Sandbox::new();
    sandbox.json("bench -r 8 'env | wc -c >>a' 'env | wc -c >>b'");
    assert!(
        sandbox.read("a") == sandbox.read("b") && sandbox.read("a").lines().collect::<HashSet<_>>().len() > 4
    );
}

#[test]
fn different_output_is_pointed_out() {
    let sandbox = Sandbox::new();
    assert!(caveat(&sandbox.json("bench -r 1 'seq 100000' 'seq 1'"), "different-output").is_some());
    assert!(caveat(&sandbox.json("bench -r 1 'echo a' 'echo b'"), "different-output").is_some());
    assert!(caveat(&sandbox.json("bench -r 1 'seq 1' 'echo 1'"), "different-output").is_none());
}

#[test]
fn a_cold_start_and_a_drift_are_pointed_out() {
    let sandbox = Sandbox::new();
    assert!(
        caveat(
            &sandbox.json("bench -r 40 'test $RUNPROOF_ITERATION != 0 || sleep 1; sleep 0.03'"),
            "cold-start"
        )
        .is_some()
    );
    assert!(
        caveat(&sandbox.json("bench -r 12 'sleep 0.$((RUNPROOF_ITERATION / 6 * 3))'"), "drift").is_some()
    );
}

#[test]
fn saved_runs_are_compared_unpaired_with_the_differences_in_their_conditions() {
    let sandbox = costs("100", "100 * FACTOR", GATING);
    let id = |factor: &str, flags: &str| {
        let done = sandbox.shell(&format!("FACTOR={factor} $RUNPROOF run -r 10 --json {flags}"));
        done.exits(0).json()["run_id"].as_str().unwrap().to_owned()
    };
    let report = sandbox
        .run(&format!(
            "compare --json --saved {} {}",
            id("1", ""),
            id("3", &format!("--cpus {}", runproof::internals::allowed_cpus()[0]))
        ))
        .exits(4)
        .json();
    let costs: serde_json::Value =
        list(&report["comparisons"]).iter().filter(|one| one["metric"] == "cost").cloned().collect();
    assert_eq!(
        (each(&costs, "verdict"), each(&costs, "paired")),
        (json!(["same", "slower"]), json!([false, false]))
    );
    assert!(
        list(&report["caveats"])
            .iter()
            .any(|caveat| caveat["machine_value"].as_str().unwrap().starts_with("CPUs of"))
    );
}

#[test]
fn a_count_on_one_side_ends_the_comparison() {
    let suite = "benchmark = [{ name = 'a', command = 'true', repetitions = 5 }, { name = 'b', command = 'true', baseline = 'a' }]";
    assert_eq!(Sandbox::with_suite(suite).json("run")["comparisons"][0]["rounds"], 5);
}
