//! Phases that need each other, when a run is resumed and when revisions are compared.

use serde_json::json;

use crate::support::{Sandbox, each, list};

const SUITE: &str = r"
threshold = '400%'
[harness]
[[benchmark]]
name = 'make'
command = 'cp cost made'
[[benchmark]]
name = 'use'
command = 'cat made && rm made'
metrics.cost = { regex = '(\d+)', better = 'lower', gate = true }
";

#[test]
fn a_resume_starts_the_unfinished_iteration_from_its_first_phase() {
    let sandbox = Sandbox::with_suite(
        "[harness]\n[[benchmark]]\nname = 'make'\ncommand = 'touch made'\nsetup = 'rm -f made'
        [[benchmark]]\nname = 'use'\ncommand = './workload trapped 2; rm made'",
    );
    sandbox.crash("run");
    let report = sandbox.json("resume");
    for result in list(&report["results"]) {
        assert_eq!(each(&result["samples"], "epoch"), json!([0, 0, 1]));
    }
}

#[test]
fn a_slower_phase_is_confirmed_compared_and_bisected_together_with_the_phase_that_it_needs() {
    let sandbox = Sandbox::with_suite(SUITE);
    let mut commits = Vec::new();
    for (cost, exit) in [("10", 0), ("10", 0), ("100", 4), ("100", 4)] {
        sandbox.write("cost", cost);
        commits.push(sandbox.commit());
        let report = sandbox.run("run --check-history --json").exits(exit).json();
        assert!(list(&report["results"]).iter().all(|result| result["status"] == "checks_passed"));
    }
    sandbox.run("compare HEAD~3 HEAD").exits(4);
    sandbox.run("compare HEAD~3 HEAD -b make").exits(0);
    assert_eq!(sandbox.json("bisect HEAD~3 HEAD -b use")["first_bad"], commits[2]);
}

#[test]
fn a_phase_that_cannot_be_confirmed_alone_says_why() {
    let sandbox = Sandbox::with_suite(&format!("{SUITE}setup = 'true'"));
    let reports = [("10", ""), ("100", "--require-verdict")].map(|(cost, flag)| {
        sandbox.write("cost", cost);
        sandbox.commit();
        sandbox.run(&format!("run --check-history --json {flag}"))
    });
    reports[1].is_undecided("failed").says("use @");
}
