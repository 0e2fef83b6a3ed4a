//! `history` and `backfill`.

use serde_json::{Value, json};

use crate::support::nights::{project, series, suite};
use crate::support::{Sandbox, each, list, number};

/// Imports a night for each time, in seconds.
fn nights(sandbox: &Sandbox, times: &[f64], machine: &str) {
    let day = list(&sandbox.json("list")["runs"]).len();
    for (day, time) in (day + 1..).zip(times) {
        sandbox
            .write("night.json", json!({ "results": [{ "command": "job", "times": [time] }] }).to_string());
        sandbox
            .json(&format!("import night.json --date 2026-03-{day:02} --commit c{day} --machine {machine}"));
    }
}

#[test]
fn dirty_runs_stay_apart_failed_ones_stay_out_and_a_new_command_is_marked() {
    let sandbox = project();
    sandbox.commit();
    sandbox.json("run");
    sandbox.write("cost", "20");
    sandbox.json("run");
    sandbox.write("cost", "1 + +");
    sandbox.run("run").exits(1);
    sandbox.write("cost", "10");
    sandbox.write("runproof.toml", suite().replace("test !", "test  !"));
    sandbox.commit();
    sandbox.json("run");
    let all = series(&sandbox, "cost");
    assert_eq!(each(&all, "dirty"), json!([false, true]));
    assert_eq!(each(&all[0]["points"], "changed"), json!([null, ["command"]]));
    assert_eq!(each(&all[1]["points"], "value"), json!([20.0]));
}

#[test]
fn a_fall_in_throughput_is_a_regression() {
    let sandbox = Sandbox::with_suite(
        "[[benchmark]]\nname = 'a'\ncommand = 'cat rate'\nrepetitions = 1\nmetrics.rate = { regex = '(.+)', better = 'higher' }",
    );
    for rate in [15500, 15510, 15490, 15505, 14000, 14010, 13995, 14003] {
        sandbox.write("rate", rate.to_string());
        sandbox.json("run");
    }
    let changes = &series(&sandbox, "rate")[0]["change_points"];
    assert_eq!((each(changes, "index"), each(changes, "direction")), (json!([4]), json!(["slower"])));
}

#[test]
fn a_dip_is_nothing_and_a_high_newest_point_is_only_a_suspect() {
    for (times, suspect) in
        [(&[1.0, 1.0, 0.5, 1.0][..], json!(null)), (&[1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.5], json!(1.5))]
    {
        let sandbox = Sandbox::new();
        nights(&sandbox, times, "one");
        let wall = &series(&sandbox, "wall_ns")[0];
        assert_eq!((&wall["change_points"], &wall["suspect"]), (&json!([]), &suspect));
    }
}

#[test]
fn other_hardware_starts_a_new_series() {
    let sandbox = Sandbox::new();
    nights(&sandbox, &[1.0; 5], "old");
    nights(&sandbox, &[2.0; 5], "new");
    let all = series(&sandbox, "wall_ns");
    assert_eq!(
        (each(&all, "machine"), each(&all, "change_points")),
        (json!(["old", "new"]), json!([[], []]))
    );
}

#[test]
fn a_deleted_or_torn_index_loses_nothing() {
    let sandbox = Sandbox::new();
    nights(&sandbox, &[1.0, 2.0], "one");
    sandbox.json("bench -r 1 true");
    sandbox.shell("mkdir ../far; $RUNPROOF bench -r 1 --scratch-parent ../far true; rm -r ../far").exits(0);
    let read = || (sandbox.json("list"), sandbox.json("history"));
    let before = read();
    for damage in ["truncate -s -3 ../store/index/*", "rm -r ../store/index"] {
        sandbox.shell(damage).exits(0);
        assert_eq!([read(), read()], [before.clone(), before.clone()]);
    }
}

#[test]
fn what_cannot_be_read_is_named() {
    let sandbox = Sandbox::new();
    sandbox.json("bench -r 1 true");
    sandbox.json("acknowledge --note fine");
    sandbox.shell("cd $RUNPROOF_STORE; rm -r index; for file in runs/*/summary.json runs/*/*.redb ack*/*; do echo >$file; done").exits(0);
    sandbox.run("history").exits(0).says("leaves out run").says("acknowledgements/");
}

#[test]
fn a_metric_that_is_added_later_stays_with_its_benchmark() {
    let suite = |more| {
        format!(
            "[[benchmark]]\nname = 'a'\ncommand = 'echo 1'\n{more}\n[[benchmark]]\nname = 'b'\ncommand = 'true'"
        )
    };
    let sandbox = Sandbox::new();
    for more in ["", "metrics.late = { regex = '(1)', better = 'lower' }"] {
        sandbox.write("runproof.toml", suite(more));
        sandbox.json("run -r 1");
    }
    assert_eq!(each(&sandbox.json("history")["series"], "name"), json!(["a", "a", "a", "a", "b", "b", "b"]));
}

fn ratios(changes: &Value) -> Vec<f64> {
    list(changes).iter().map(|change| (number(&change["ratio"]) * 100.0).round() / 100.0).collect()
}

#[test]
fn the_paired_line_is_one_across_machines_and_a_raw_step_is_the_environments() {
    let sandbox = project();
    for night in 0..14 {
        sandbox.write("cost", if night < 12 { "1000" } else { "1500" });
        sandbox.commit();
        let (machine, noise) = [("old", 1), ("old", 3), ("new", 2)][night / 5];
        sandbox.night(
            &format!("NOISE={noise}"),
            &format!("--hardware {machine}"),
            if night < 12 { 0 } else { 4 },
        );
    }
    let all = series(&sandbox, "cost");
    let [cost] = list(&all).as_slice() else { panic!("{all}") };
    assert_eq!(
        (each(&cost["change_points"], "index"), ratios(&cost["change_points"])),
        (json!([12]), vec![1.5])
    );
    let around = &cost["environment_changes"];
    assert_eq!((each(around, "index"), each(around, "changed")), (json!([5, 10]), json!([[], ["machine"]])));
    assert_eq!(each(around, "first_after"), json!([null, null]));
    assert!((number(&cost["points"][0]["paired"]) - 2000.0).abs() < 1e-6);
}

#[test]
fn a_creep_is_a_drift() {
    let sandbox = project();
    for night in 0..16 {
        sandbox.write("cost", (1000 + 5 * night).to_string());
        sandbox.commit();
        sandbox.run("run --check-history --no-bisect");
    }
    let cost = &series(&sandbox, "cost")[0];
    assert_eq!((ratios(&cost["change_points"]), list(&cost["drifts"]).len()), (vec![], 1), "{cost}");
    assert_eq!(cost["environment_changes"], json!([]));
    sandbox.run("history").says(") in a drift");
}

#[test]
fn a_series_follows_git_and_not_the_clock() {
    let sandbox = project();
    let commits = ["10", "20", "30"].map(|cost| sandbox.costs(cost));
    for commit in [&commits[2], &commits[0], &commits[1]] {
        sandbox.shell(&format!("git checkout -q {commit}; $RUNPROOF run")).exits(0);
    }
    sandbox.shell("git checkout -qb idea").exits(0);
    sandbox.costs("5");
    sandbox.shell("$RUNPROOF run; git checkout -q main; $RUNPROOF bench -r 1 true").exits(0);
    let values = |flags: &str| each(&series(&sandbox, &format!("cost {flags}"))[0]["points"], "value");
    assert_eq!(values(""), json!([10.0, 20.0, 30.0]));
    assert_eq!(values("--branch idea"), json!([10.0, 20.0, 5.0]));
    assert_eq!(values("--since HEAD~1"), json!([20.0, 30.0]));
    assert_eq!(values("--since 2d"), values("--since 2020-01-01"));
    assert_eq!(series(&sandbox, "cost --since 2200-01-01"), json!([]));
    sandbox.run("history --since idea").exits(2).says("no ancestor");
    sandbox.run("history --since 3m").exits(2).says("month");
    let point = &series(&sandbox, "cost")[0]["points"][0];
    assert!(point["subject"] == "change" && point["author"] == "test" && point["date"].is_string());
    let names = |flags: &str| each(&series(&sandbox, &format!("cost --metric wall_ns {flags}")), "name");
    assert_eq!(
        [names(""), names("--bench"), names("true")],
        [json!(["job"]), json!(["job", "true"]), json!(["true"])]
    );
    sandbox.run("history").says("1 run of other branches").says("1 run of `bench`");
}

#[test]
fn a_merged_branch_does_not_bend_the_main_line() {
    let sandbox = project();
    let note = |file: &str, text: &str, exit| {
        sandbox.write(file, text);
        sandbox.commit();
        sandbox.night("", "", exit);
    };
    note("notes", "", 0);
    sandbox.shell("git checkout -qb idea").exits(0);
    note("idea", "", 0);
    sandbox.shell("git checkout -q main").exits(0);
    note("cost", "2000", 4);
    note("notes", "more", 4);
    sandbox.shell("git merge -q --no-edit idea").exits(0);
    let report = sandbox.night("", "", 4);
    let cost = &series(&sandbox, "cost")[0];
    assert_eq!(ratios(&cost["change_points"]), [2.0]);
    assert_eq!(list(&cost["points"]).iter().filter(|point| point["merged"] == true).count(), 1);
    assert_eq!(
        report["night"]["alarms"][0]["culprit"]["commit"],
        cost["change_points"][0]["culprit"]["commit"]
    );
}

#[test]
fn a_step_that_comes_with_new_variables_is_blamed_on_no_commit() {
    for line in ["run", "run --check-history"] {
        let sandbox = project();
        for noise in [1, 1, 1, 1, 2, 2, 2, 2] {
            sandbox.write("runproof.toml", format!("{}env.NOISE = '{noise}'", suite()));
            sandbox.commit();
            sandbox.json(line);
        }
        let changes = &series(&sandbox, "cost")[0]["change_points"];
        assert_eq!(
            [each(changes, "changed"), each(changes, "first_after")],
            [json!([["variables"]]), json!([null])]
        );
    }
}

#[test]
fn a_failed_benchmark_costs_only_its_own_point() {
    let sandbox = Sandbox::with_suite(
        "[[benchmark]]\nname = 'bad'\ncommand = 'false'\n[[benchmark]]\nname = 'good'\ncommand = 'true'",
    );
    sandbox.run("run -r 2").exits(1);
    assert_eq!(each(&series(&sandbox, "wall_ns"), "name"), json!(["good"]));
}

#[test]
fn a_backfill_gives_a_history_and_goes_on_where_it_stopped() {
    let sandbox = project();
    let commits = ["10", "10", "30", "30", "30"].map(|cost| sandbox.costs(cost));
    sandbox.json("backfill HEAD~4..HEAD --commits 2");
    let points = || each(&series(&sandbox, "cost")[0]["points"], "commit");
    assert_eq!(points(), json!([commits[0], commits[4]]));
    sandbox.crash("backfill HEAD~4..HEAD");
    sandbox.json("resume");
    assert_eq!(points(), json!([&commits[..], &commits[4..]].concat()));
    let changes = &series(&sandbox, "cost")[0]["change_points"];
    assert_eq!((ratios(changes), each(changes, "culprit/commit")), (vec![3.0], json!([commits[2]])));
    sandbox.run("backfill HEAD~4..HEAD").exits(0).says("4 commits of these already");
    sandbox.run("backfill HEAD..HEAD~1").exits(2).says("must come before");
}

#[test]
fn a_backfill_passes_over_a_commit_that_does_not_build_and_says_so() {
    let sandbox = project();
    sandbox.commit();
    sandbox.remove("cost");
    let broken = sandbox.commit();
    sandbox.costs("20");
    sandbox.run("backfill HEAD~2..").exits(0).says(&broken[..10]);
    assert_eq!(each(&series(&sandbox, "cost")[0]["points"], "value"), json!([1000.0, 20.0]));
}
