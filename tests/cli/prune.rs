//! `prune`

use serde_json::json;

use crate::support::{Sandbox, contents, each, list};

#[test]
fn the_oldest_runs_go_and_history_stays_whole() {
    let sandbox = Sandbox::new();
    let reports = [(); 3].map(|()| sandbox.json("bench -r 1 true"));
    let (history, before) = (sandbox.json("history"), contents(&sandbox.store().join("runs")));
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
    running.kill_with(&["runproof-guard", "runproof-keeper", "runproof-warden"]);
    stays();
}
