//! `bisect`

use serde_json::json;

use crate::support::{COST_SUITE, Sandbox, each, list};

/// One commit for each cost; `None` does not build.
fn history(costs: &[Option<u32>]) -> (Sandbox, Vec<String>) {
    let sandbox = Sandbox::new();
    let commit = |cost: &Option<u32>| {
        match cost {
            Some(cost) => sandbox.write("cost", cost.to_string()),
            None => drop(std::fs::remove_file(sandbox.path("cost"))),
        }
        sandbox.commit()
    };
    let commits = costs.iter().map(commit).collect();
    sandbox.write("runproof.toml", COST_SUITE);
    (sandbox, commits)
}

#[test]
fn the_first_slow_commit_is_found_and_confirmed_against_its_parent() {
    for culprit in [1, 4, 8] {
        let (sandbox, commits) =
            history(&(0..9).map(|index| Some(if index < culprit { 10 } else { 100 })).collect::<Vec<_>>());
        let report = sandbox.json(&format!("bisect {} HEAD", commits[0]));
        assert_eq!(report["first_bad"], commits[culprit]);
        let steps = list(&report["steps"]);
        assert!(
            steps.len() <= 5
                && steps[steps.len() - 1]
                    == json!({ "commit": commits[culprit], "subject": "change", "author": "test", "against": commits[culprit - 1], "standing": "bad" })
        );
    }
}

#[test]
fn commits_that_do_not_build_are_skipped() {
    let (sandbox, commits) = history(&[Some(10), Some(10), None, None, None, Some(10), Some(100), Some(100)]);
    let report = sandbox.json(&format!("bisect {}", commits[0]));
    assert!(report["first_bad"] == commits[6] && report["untested"] == json!([]));
    assert!(list(&each(&report["steps"], "standing")).contains(&json!("skipped")));

    let (sandbox, commits) = history(&[Some(10), Some(10), None, Some(100)]);
    let done = sandbox.run(&format!("bisect {}", commits[0]));
    done.exits(0)
        .says(&format!(
            "the first slow commit is {:.10} \"change\" by test, or else {:.10}",
            commits[3], commits[2]
        ))
        .says("about 3 steps left, for 3 commits: trying")
        .says(&format!("{:.10} change (test)  skipped", commits[2]));
    sandbox.run("report --format markdown").says(&format!("or else {:.10}", commits[2])).says("skipped");
}

#[test]
fn a_slowdown_on_a_merged_branch_is_traced_to_its_commit() {
    let (sandbox, commits) = history(&[Some(10)]);
    let script = "git switch -qc topic; echo 100 >cost; git commit -qam slow; git rev-parse HEAD; git commit -qm more --allow-empty
        git switch -q main; git commit -qm other --allow-empty; git merge -q --no-edit topic >/dev/null";
    let culprit = sandbox.shell(script).exits(0).stdout.trim().to_owned();
    assert_eq!(sandbox.json(&format!("bisect {}", commits[0]))["first_bad"], culprit);
}

#[test]
fn nothing_is_blamed_without_a_confirmed_slowdown() {
    let (sandbox, commits) = history(&[Some(10), Some(10), Some(10)]);
    sandbox.run(&format!("bisect {}", commits[0])).exits(1).says("nothing to search for");
    sandbox.run(&format!("bisect HEAD {}", commits[0])).exits(2).says("must come before");

    let (sandbox, commits) = history(&[Some(10), Some(30), Some(90)]);
    let report = sandbox.run(&format!("bisect --json {}", commits[0])).exits(1).says("small steps").json();
    assert!(report["first_bad"].is_null());
}

#[test]
fn a_crashed_bisection_resumes_without_repeating_its_steps() {
    let (sandbox, commits) = history(&[10, 10, 11, 11, 100, 100, 100, 100, 100].map(Some));
    let trapped =
        format!("cat out; grep -q 11 out && cd {} && ./workload trapped 2; true", sandbox.path("").display());
    sandbox.write("runproof.toml", COST_SUITE.replace("cat out", &trapped));
    sandbox.crash(&format!("bisect {}", commits[0]));
    let before = sandbox.json("inspect latest");
    let after = sandbox.json("resume latest");
    assert!(
        after["first_bad"] == commits[4]
            && list(&before["steps"]).len() > 1
            && list(&after["steps"]).starts_with(list(&before["steps"]))
    );
    assert_eq!(before["results"][0], after["results"][0]);
}
