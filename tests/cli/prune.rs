//! `prune`

use serde_json::json;

use crate::support::{Sandbox, contents, each, list};

#[test]
fn the_oldest_runs_go_and_history_stays_whole() {
    let sandbox = Sandbox::new();
    let reports = [(); 3].map(|()| sandbox.json("bench -r 1 true"));
    let history = sandbox.json("history");
    let before = contents(&sandbox.store().join("runs"));
    assert_eq!(list(&sandbox.json("prune --all --max-size 1B --dry-run")["pruned"]).len(), 3);
    assert_eq!(sandbox.json("prune --all --older-than 1d")["pruned"], json!([]));
    sandbox.run("prune --keep 0").exits(2).says("--all");
    assert!(contents(&sandbox.store().join("runs")) == before);
    let pruned = each(&sandbox.json("prune --all --keep 1")["pruned"], "run_id");
    assert_eq!(pruned, json!([reports[0]["run_id"], reports[1]["run_id"]]));
    assert_eq!(contents(&sandbox.folder_of(&reports[0])).len(), 1);
    sandbox.shell("rm -r ../store/index").exits(0);
    assert_eq!(sandbox.json("history"), history);
    sandbox.run(&format!("inspect {}", reports[0]["run_id"])).exits(0).says("only its summary");
    sandbox.run("verify latest").exits(0);
}

#[test]
fn a_live_run_and_one_with_unconfirmed_cleanup_stay() {
    let sandbox = Sandbox::new();
    let running = sandbox.start_trapped("bench './workload trapped 1'");
    let stays = || {
        let done = sandbox.json("prune --all --keep 0");
        assert!(done["pruned"] == json!([]) && list(&done["spared"]).len() == 1, "{done}");
    };
    stays();
    running.kill_with(&["runproof-guard", "runproof-keeper", "runproof-init"]);
    stays();
}

#[test]
fn an_ambiguous_unit_is_refused_wherever_a_time_is_taken() {
    let sandbox = Sandbox::with_suite("deadline = '1M'\nbenchmark = [{ name = 'a', command = 'true' }]");
    for line in
        ["prune --all --older-than 1M", "prune --all --older-than 1m", "bench --timeout 2M true", "run"]
    {
        sandbox.run(line).exits(2).says("month");
    }
    for rule in ["--older-than 30", "--max-size 500"] {
        sandbox.run(&format!("prune --all {rule}")).exits(2).says("needs a unit");
    }
    for age in ["1min", "30d", "1y"] {
        sandbox.json(&format!("prune --all --older-than {age}"));
    }
}

#[test]
fn a_repository_inside_this_one_keeps_its_runs_even_once_it_is_gone() {
    let sandbox = Sandbox::new();
    sandbox.commit();
    sandbox
        .shell("git init -q inner; cd inner; git commit -qm a --allow-empty; $RUNPROOF bench -r 1 true")
        .exits(0);
    for change in ["true", "rm -rf inner"] {
        sandbox.shell(change).exits(0);
        let own = sandbox.json("bench -r 1 true");
        assert_eq!(each(&sandbox.json("prune --keep 0")["pruned"], "run_id"), json!([own["run_id"]]));
    }
    assert_eq!(list(&sandbox.json("prune --keep 0 --all")["pruned"]).len(), 1);
}
