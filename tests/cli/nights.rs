//! `run --check-history` and `acknowledge`.

use std::fs;

use serde_json::{Value, json};

use crate::support::nights::{project, series, suite};
use crate::support::{Sandbox, each, list, number};

fn held(report: &Value, field: &str) -> Value {
    report["night"]["benchmarks"][0][field].clone()
}

/// With its first night behind it, at the commit that is returned.
fn started() -> (Sandbox, String) {
    let sandbox = project();
    let first = sandbox.commit();
    sandbox.run("run --check-history").exits(0).says("set the baseline");
    (sandbox, first)
}

#[test]
fn a_month_with_a_regression_a_noisy_night_and_a_crash_raises_one_regression() {
    let sandbox = project();
    let mut commits = Vec::new();
    let mut alarm = Value::Null;
    for night in 0..30 {
        commits.push(sandbox.costs(if night < 20 { "10" } else { "100" }));
        match night {
            8 => drop(sandbox.night("NOISE=10", "", 0)),
            14 => sandbox.crash("run --check-history"),
            20 => {
                alarm = sandbox.night("", "", 4);
                sandbox.run("acknowledge latest --note 'the price of checksums'").exits(0);
            }
            _ => drop(sandbox.night("", "", 0)),
        }
    }
    let told = fs::read_to_string(sandbox.outside("alarms")).unwrap();
    let [crashed, regressed] = told.lines().collect::<Vec<_>>()[..] else { panic!("{told}") };
    assert!(sandbox.run(&format!("inspect {crashed} --json")).json()["status"] == "crashed");
    assert_eq!(regressed, alarm["run_id"]);
    assert!(sandbox.outside("handed").exists());
    let cost = &series(&sandbox, "cost")[0];
    let [change] = list(&cost["change_points"]).as_slice() else { panic!("{cost}") };
    assert!(change["last_before"] == commits[19] && change["culprit"]["commit"] == commits[20]);
    assert!(
        (number(&change["ratio"]) - 10.0).abs() < 1e-9 && change["acknowledged"] == "the price of checksums"
    );
    assert!(list(&cost["points"]).len() == 29 && cost["environment_changes"] == json!([]));
    assert_eq!(
        change["bisect"],
        format!("runproof bisect {:.12} {:.12} --gate BenchmarkCost -b job", commits[19], commits[20])
    );
    let page = sandbox.run("history --format html");
    page.exits(0).says(&commits[20][..8]).says("crashed");
    if let Some(file) = std::env::var_os("RUNPROOF_TEST_PAGE") {
        fs::write(file, page.stdout).unwrap();
    }
}

#[test]
fn a_regression_alarms_with_its_commit_until_it_is_acknowledged() {
    let (sandbox, first) = started();
    let commits = ["1000", "1000", "2000", "2000", "2000"].map(|cost| sandbox.costs(cost));
    let onset = sandbox.night("", "", 4);
    let alarm = &onset["night"]["alarms"][0];
    assert!(alarm["good"] == first && alarm["commit_count"] == 5, "{alarm}");
    assert!(alarm["culprit"]["commit"] == commits[2] && alarm["culprit"]["author"] == "test");

    // Neither plain runs nor a partial mend make it the new level, and the search is not made again.
    let last = sandbox.costs("1500");
    (0..3).for_each(|_| drop(sandbox.json("run")));
    for _ in 0..2 {
        let again = sandbox.night("", "", 4);
        assert_eq!(again["night"]["alarms"][0]["first_night"], onset["run_id"]);
        assert_eq!(again["night"]["alarms"][0]["culprit"], alarm["culprit"]);
        assert_eq!(list(&again["results"]).len(), 3);
    }
    sandbox.json("bench -r 1 true");
    sandbox
        .run("acknowledge latest --note fine")
        .exits(0)
        .says(&last[..10])
        .says("job: worse by a factor of 1.5");
    assert_eq!(held(&sandbox.night("", "", 0), "check"), "unchanged");
}

#[test]
fn many_commits_are_bisected_only_on_request() {
    let (sandbox, _) = started();
    let commits: Vec<String> =
        (0..18).map(|index| sandbox.costs(if index < 5 { "1000" } else { "2000" })).collect();
    sandbox.run("run --check-history").exits(4).says("within 18 commits").says("runproof bisect");
    assert_eq!(sandbox.night("", "--bisect", 4)["night"]["alarms"][0]["culprit"]["commit"], commits[5]);
}

#[test]
fn a_pass_on_the_same_trees_is_not_measured_again_unless_the_rules_differ() {
    let (sandbox, _) = started();
    sandbox.costs("1010");
    let passed = sandbox.night("", "", 0);
    for _ in 0..2 {
        sandbox.commit();
        let again = sandbox.night("", "", 0);
        assert!(held(&again, "check") == "passed_before" && again["comparisons"] == json!([]));
        assert_eq!(again["gate"]["bound"], passed["gate"]["bound"]);
    }
    sandbox.night("", "--threshold 0.5%", 4);
}

#[test]
fn a_gain_is_accepted_on_its_second_night_and_its_loss_alarms() {
    let (sandbox, first) = started();
    sandbox.costs("500");
    assert_eq!(held(&sandbox.night("", "", 0), "accepts"), json!(null));
    sandbox.costs("1000");
    assert_eq!(held(&sandbox.night("", "", 0), "against"), first);
    let gain = sandbox.costs("500");
    sandbox.night("", "", 0);
    assert_eq!(held(&sandbox.night("", "", 0), "accepts"), gain);
    let loss = sandbox.costs("1000");
    assert_eq!(sandbox.night("", "", 4)["night"]["alarms"][0]["culprit"]["commit"], loss);

    // Naming a commit by hand moves nothing.
    sandbox.night("", &format!("--against {first}"), 0);
    sandbox.night("", "", 4);
}

#[test]
fn a_renamed_benchmark_is_held_against_the_last_night_and_a_new_one_sets_its_baseline() {
    let (sandbox, first) = started();
    sandbox.write("new.sh", "true");
    sandbox.write(
        "runproof.toml",
        suite().replace("\"job\"", "\"task\"")
            + "[[benchmark]]\nname = 'new'\ncommand = 'sh new.sh'\nrepetitions = 1",
    );
    sandbox.costs("2000");
    let night = &sandbox.night("", "", 4)["night"];
    assert_eq!(each(&night["benchmarks"], "check"), json!(["compared", "baseline"]));
    assert_eq!(held(&sandbox.night("", "", 4), "against"), first);
}

#[test]
fn local_edits_go_to_both_sides_or_leave_the_night_undecided() {
    let sandbox = project();
    sandbox
        .write("runproof.toml", suite().replace("cp cost out", "echo $(cat cost) '*' $(head -1 local) >out"));
    sandbox.write("local", "1\n\n\n\nfirst\n");
    sandbox.commit();
    sandbox.night("", "", 0);
    sandbox.write("local", "1\n\n\n\nsecond\n");
    sandbox.commit();
    sandbox.write("local", "3\n\n\n\nsecond\n");
    assert_eq!(held(&sandbox.night("", "", 0), "check"), "compared");
    sandbox.write("local", "1\n\n\n\nthird\n");
    sandbox.run("run --check-history").exits(6).says("the local edit to local does not apply");
}

#[test]
fn the_oldest_later_night_that_builds_stands_in_for_the_accepted_commit() {
    let sandbox = project();
    let build = |tool: &str| suite().replace("cp cost", &format!("{tool} cost"));
    let tool = sandbox.outside("old-cp");
    std::os::unix::fs::symlink("/bin/cp", &tool).unwrap();
    let mut commits = Vec::new();
    for night in 0..6 {
        sandbox.write("runproof.toml", build(if night < 3 { tool.to_str().unwrap() } else { "cp" }));
        commits.push(sandbox.costs(&(1000 + night).to_string()));
        sandbox.night("", "", 0);
    }
    fs::remove_file(tool).unwrap();
    for (cost, exit) in [("1006", 0), ("2000", 4)] {
        sandbox.costs(cost);
        let report = sandbox.night("", "", exit);
        assert_eq!(held(&report, "against"), commits[3]);
        assert!(report["caveats"].to_string().contains("no longer builds"));
    }
}

#[test]
fn a_commit_that_is_gone_leaves_the_night_undecided_with_the_fetch_that_helps() {
    let (sandbox, _) = started();
    sandbox.costs("2000");
    sandbox.shell("git clone -q --depth 1 file://$PWD ../shallow").exits(0);
    let gate = &sandbox.night("cd ../shallow;", "", 6)["gate"];
    assert!(
        gate["reasons"][0]["id"] == "commit-gone" && gate.to_string().contains("git fetch --unshallow"),
        "{gate}"
    );
    sandbox.night("cd ../shallow; git fetch -q --unshallow;", "", 4);
}

#[test]
fn rewritten_history_is_held_against_what_git_still_has() {
    let (sandbox, _) = started();
    sandbox.write("cost", "2000");
    sandbox.shell("git commit -qa --amend -m rewritten").exits(0);
    sandbox.night("", "", 4);
    sandbox.night("git reflog expire --expire=now --all; git gc -q --prune=now;", "", 6);
    sandbox.json("acknowledge --note rewritten");
    sandbox.night("", "", 0);
}

#[test]
fn a_project_survives_a_folder_whose_name_is_not_utf8_and_keeps_apart_from_others() {
    let (sandbox, _) = started();
    sandbox.costs("2000");
    let odd =
        r#"odd=../$(printf 'caf\351'); test -e "$odd" || mv ../work "$odd"; mkdir -p ../work; cd "$odd";"#;
    sandbox.night(odd, "", 4);
    let seen =
        sandbox.shell(&format!("{odd} rmdir ../work; $RUNPROOF list --json; mkdir ../work")).exits(0).json();
    assert_eq!(list(&seen["runs"]).len(), 2);
    sandbox.shell(&format!("{odd} $RUNPROOF acknowledge --note fine")).exits(0);
    sandbox.night(odd, "", 0);
    let other = "git init -q ../other; cp ../caf*/cost ../caf*/runproof.toml ../other; cd ../other; git add .; git commit -qm other;";
    assert_eq!(held(&sandbox.night(other, "", 0), "check"), "baseline");
}

#[test]
fn the_latest_night_is_acknowledged_with_all_its_shards() {
    let sandbox = project();
    sandbox.write("runproof.toml", suite() + "matrix.size = [1, 2]");
    for (night, cost, exit) in [(1, "1000", 0), (2, "2000", 4), (3, "2001", 0)] {
        sandbox.costs(cost);
        for shard in 1..=2 {
            sandbox.night("", &format!("--shard {shard}/2 --night {night}"), exit);
        }
        if exit == 4 {
            assert_eq!(list(&sandbox.json("acknowledge --note fine")["accepted"]).len(), 2);
        }
    }
}

#[test]
fn a_figure_that_is_added_later_is_gated_from_then_on_and_forgives_the_others_nothing() {
    let (sandbox, _) = started();
    sandbox.write("runproof.toml", suite().replace("ns/op\"'", "ns/op\"; cat rows || true'"));
    let night = |cost: &str, new: u32, exit| {
        sandbox.write("rows", format!("BenchmarkNew 1 {new} ns/op\n"));
        let commit = sandbox.costs(cost);
        (commit, sandbox.night("", "", exit))
    };
    night("1015", 100, 0);
    assert_eq!(sandbox.night("", "", 0)["comparisons"], json!([]));
    night("1015", 101, 0);
    let (commit, report) = night("1015", 300, 4);
    assert_eq!(report["night"]["alarms"][0]["culprit"]["commit"], commit);
    night("1016", 300, 4);
    night("1030", 100, 4);
    night("1000", 100, 0);
}

#[test]
fn a_merged_branch_cannot_undo_what_the_main_line_has_accepted() {
    let sandbox = project();
    sandbox.write("runproof.toml", suite().replace("cp cost out", "echo $(cat cost) '*' $(cat factor) >out"));
    sandbox.write("factor", "100");
    sandbox.commit();
    sandbox.night("", "", 0);
    sandbox.shell("git checkout -qb idea; echo 90 >factor; git commit -qam gain").exits(0);
    (0..2).for_each(|_| drop(sandbox.night("", "", 0)));
    sandbox.shell("git checkout -q main").exits(0);
    let loss = sandbox.costs("1500");
    sandbox.night("", "", 4);
    sandbox.night("git checkout -q idea;", "", 0);
    sandbox.shell("git checkout -q main; $RUNPROOF acknowledge --note fine").exits(0);
    assert_eq!(held(&sandbox.night("git merge -q --no-edit idea;", "", 0), "against"), loss);
}

#[test]
fn an_alarm_that_grows_names_its_new_cause_and_a_rename_does_not_end_it() {
    let (sandbox, _) = started();
    sandbox.costs("1050");
    sandbox.night("", "", 4);
    let commits = ["1600", "1600", "3200"].map(|cost| sandbox.costs(cost));
    let alarm = &sandbox.night("", "", 4)["night"]["alarms"][0];
    assert!(alarm["culprit"]["commit"] == commits[0] && alarm["partial"] == true, "{alarm}");
    sandbox.write("runproof.toml", suite().replace("\"job\"", "\"task\""));
    sandbox.commit();
    sandbox.night("", "", 4);
}

#[test]
fn a_commit_that_cannot_be_measured_stays_in_question() {
    let (sandbox, _) = started();
    let broken = sandbox.costs("2000 + +");
    sandbox.costs("2000");
    let alarm = &sandbox.night("", "", 4)["night"]["alarms"][0];
    assert!(
        alarm["culprit"].is_null() && alarm["explanation"].to_string().contains(&broken[..12]),
        "{alarm}"
    );
}

#[test]
fn a_partial_clone_is_gated() {
    let (sandbox, _) = started();
    sandbox.costs("2000");
    for filter in ["blob:none", "tree:0"] {
        let clone = format!(
            "git config uploadpack.allowFilter true; git config uploadpack.allowAnySHA1InWant true; rm -rf ../part; git clone -q --filter={filter} file://$PWD ../part; cd ../part;"
        );
        sandbox.night(&clone, "", 4);
    }
}
