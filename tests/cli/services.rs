//! A benchmark whose command is the client of a service.

use serde_json::{Value, json};

use crate::support::{LEVELS, SERVER, Sandbox, comparison, each, list, number, samples, wait_for};

/// `work` is what `tests/fixtures/server.c` reads, and `keys` go after the benchmark's own.
fn project(work: &str, keys: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let keys = if keys.contains("service =") {
        keys.into()
    } else {
        format!("service = 'SERVER serve {{port}}'\n{keys}")
    };
    let suite = format!(
        "[[benchmark]]\nname = 'shop'\ncommand = 'SERVER ask {{port}}'\nenv.ALIVE = '{}'\n{keys}",
        sandbox.path("alive").display()
    );
    sandbox.write("runproof.toml", suite.replace("SERVER", SERVER.to_str().unwrap()));
    sandbox.write(".gitignore", "alive");
    sandbox.write("work", work);
    sandbox.commit();
    sandbox
}

fn verdict(report: &Value, metric: &str) -> Value {
    comparison(report, metric)["verdict"].clone()
}

#[test]
fn the_services_time_and_memory_get_verdicts_and_its_function_is_named() {
    let gate = "gate = ['service_cpu_ns', 'service_peak_memory_bytes']\nreport_only = ['wall_ns']\nthreshold = '50%'";
    let sandbox = project("10 2 999", gate);
    sandbox.write("work", "80 32 999");
    let report = sandbox.run("compare HEAD --json").exits(4).json();
    assert_eq!(
        [verdict(&report, "service_cpu_ns"), verdict(&report, "service_peak_memory_bytes")],
        ["slower"; 2]
    );
    assert_eq!(comparison(&report, "wall_ns")["gating"], false);
    // The client's own would mislead.
    assert!(!list(&each(&report["comparisons"], "metric")).contains(&json!("cpu_ns")));
    assert_eq!(report["explanations"][0]["functions"][0]["name"], "handle_request");
    assert_eq!(report["gate"]["unproven"], json!([]));
    assert!(sandbox.is_deserted());
}

#[test]
fn a_sample_has_the_time_that_its_own_request_took_at_every_level() {
    for level in LEVELS.iter() {
        let sandbox = project("30 8 999", "prepare = 'SERVER ask $RUNPROOF_PORT'");
        let report = sandbox.json(&format!("run -r 3 --contain {level}"));
        assert_eq!(samples(&report, 0).len(), 3);
        let median = |metric: &str| number(&report["results"][0]["summary"][metric]["median"]);
        assert!((29e6..55e6).contains(&median("service_cpu_ns")), "{}", median("service_cpu_ns"));
        assert!((8e6..16e6).contains(&median("service_peak_memory_bytes")));
        assert!(sandbox.is_deserted());
    }
}

#[test]
fn a_service_that_dies_fails_its_benchmark_with_its_log() {
    project("1 1 2", "").run("run -r 5").exits(1).says("its service died").says("out of answers");
    let never_starts = project("1 1 9", "");
    never_starts.remove("work");
    never_starts
        .run("compare HEAD -r 2")
        .exits(1)
        .says("ended before it was ready")
        .says("work: No such file");
}

#[test]
fn a_service_is_awaited_until_it_listens_or_its_check_passes() {
    project("1 1 99", "service = 'sleep 0.2; exec SERVER serve {port}'").run("run -r 2").exits(0);
    project("1 1 99", "ready = 'SERVER ask {port}'").run("run -r 2").exits(0);
    project("1 1 99", "ready = 'no-such-program'").run("run").exits(1).says("was not found");
    let elsewhere = project("1 1 99", "service = 'SERVER serve 0'\nready_timeout = '2s'");
    elsewhere.run("run").exits(1).says("and not on {port}");
    assert!(elsewhere.is_deserted());
}

#[test]
fn a_service_that_goes_into_the_background_is_measured_and_called_unproven() {
    let sandbox = project("1 1 999", "service = 'SERVER serve {port} &'\nthreshold = '900%'");
    let report = sandbox.json("compare HEAD --runs 12");
    assert!(report["gate"]["unproven"][0].as_str().unwrap().contains("goes into the background"));
    assert!(sandbox.is_deserted());
}

#[test]
fn a_service_that_ignores_term_is_still_traced() {
    let sandbox = project("1 1 999", "service = \"trap '' TERM; SERVER serve {port}\"\nthreshold = '900%'");
    let report = sandbox.json("compare HEAD --runs 6 --grace 20ms");
    assert_eq!(report["gate"]["unproven"], json!([]));
    assert!(sandbox.is_deserted());
}

#[test]
fn a_service_does_not_outlive_a_killed_run_which_then_resumes() {
    let sandbox = project("1 1 999", "prepare = './workload trapped 2'");
    sandbox.write(".gitignore", "alive\ntrap\nhanging");
    sandbox.commit();
    sandbox.crash("run -r 4");
    wait_for("the service's end", || sandbox.is_deserted());
    assert_eq!(samples(&sandbox.json("resume latest"), 0).len(), 4);
}
