//! `history`, `run --check-history` and `acknowledge`.

use std::fs;

use serde_json::{Value, json};

use crate::support::{COST_SUITE, Running, Sandbox, caveat, each, list};

/// Prints the cost times `$NOISE`, and logs its alarms.
fn suite() -> String {
    let hook =
        r#"on_failure = 'echo "$RUNPROOF_RUN_ID" >>../alarms; cmp - "$RUNPROOF_REPORT" && echo >../handed'"#;
    let command = "test ! -e trap || ./workload trapped 0; sleep 0.01; echo $(($(cat out) * ${NOISE:-1}))";
    hook.to_owned()
        + &COST_SUITE.replace("cat out", command).replace("repetitions = 8", "repetitions = 3\nwarmups = 0")
}

fn project() -> Sandbox {
    let sandbox = Sandbox::with_suite(&suite());
    sandbox.write(".gitignore", "out\ntrap\nhanging\nalive\n");
    sandbox.write("cost", "10");
    sandbox
}

fn series(sandbox: &Sandbox, metric: &str) -> Value {
    sandbox.json(&format!("history --metric {metric}"))["series"].take()
}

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
fn a_month_with_a_regression_a_noisy_night_and_a_crash_raises_one_regression() {
    let sandbox = project();
    let mut commits = Vec::new();
    let mut alarms = Vec::new();
    for night in 0..30 {
        sandbox.write("cost", if night < 20 { "10" } else { "100" });
        commits.push(sandbox.commit());
        if night == 14 {
            sandbox.crash("run --check-history");
            continue;
        }
        let mut command = sandbox.command("run --check-history --json");
        let done = Running::start(command.env("NOISE", if night == 8 { "10" } else { "1" })).finish();
        if done.code != 0 {
            alarms.push((night, done.exits(4).json()));
            sandbox.run("acknowledge latest --note 'the price of checksums'").exits(0);
        }
    }
    let [(20, alarm)] = alarms.as_slice() else { panic!("{alarms:?}") };
    let told = fs::read_to_string(sandbox.outside("alarms")).unwrap();
    let [crashed, regressed] = told.lines().collect::<Vec<_>>()[..] else { panic!("{told}") };
    assert!(sandbox.run(&format!("inspect {crashed} --json")).json()["status"] == "crashed");
    assert_eq!(regressed, alarm["run_id"]);
    assert!(sandbox.outside("handed").exists());
    let cost = &series(&sandbox, "cost")[0];
    let [change] = list(&cost["change_points"]).as_slice() else { panic!("{cost}") };
    assert!(change["last_before"] == commits[19] && change["first_after"] == commits[20]);
    assert!(change["ratio"] == 10.0 && change["acknowledged"] == "the price of checksums");
    assert!(list(&cost["points"]).len() == 29 && cost["points"][8]["confirmation"] == "same");
    assert!(
        change["bisect"]
            == format!("runproof bisect {:.12} {:.12} --gate cost -b job", commits[19], commits[20])
    );
    let page = sandbox.run("history --format html");
    page.exits(0).says(&commits[20][..8]).says(cost["points"][8]["run_id"].as_str().unwrap()).says("crashed");
    if let Some(file) = std::env::var_os("RUNPROOF_TEST_PAGE") {
        fs::write(file, page.stdout).unwrap();
    }
}

#[test]
fn a_regression_alarms_until_it_is_acknowledged() {
    let sandbox = project();
    let night = |cost, line, code| {
        sandbox.write("cost", cost);
        sandbox.commit();
        sandbox.run(line).exits(code);
    };
    night("10", "run", 0);
    sandbox.commit();
    Running::start(sandbox.command("run --check-history").env("NOISE", "900")).finish().exits(0);
    // Neither unchecked runs nor a partial mend make it the new level.
    for cost in ["1000", "100"] {
        night(cost, "run --check-history", 4);
        (0..3).for_each(|_| night(cost, "run", 0));
    }
    night("100", "run --check-history", 4);
    sandbox.run("acknowledge latest --note fine").exits(0);
    sandbox.commit();
    assert!(list(&sandbox.json("run --check-history")["comparisons"]).is_empty());
}

#[test]
fn a_worse_night_on_the_same_commit_is_no_regression() {
    let sandbox = project();
    sandbox.commit();
    sandbox.json("run");
    let done = Running::start(sandbox.command("run --check-history --json").env("NOISE", "10")).finish();
    assert!(caveat(&done.exits(0).json(), "history-same-commit").is_some());
}

#[test]
fn dirty_runs_stay_apart_failed_ones_stay_out_and_a_new_command_is_marked() {
    let sandbox = project();
    sandbox.commit();
    sandbox.json("run");
    sandbox.write("cost", "20");
    sandbox.json("run");
    sandbox.write("cost", "1 +");
    sandbox.run("run").exits(1);
    sandbox.write("cost", "10");
    sandbox.write("runproof.toml", suite().replace("0.01", "0.011"));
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
