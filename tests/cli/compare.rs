//! `compare`: two revisions, each in a private checkout.

use serde_json::{Value, json};

use crate::support::{COST_SUITE, Running, Sandbox, caveat, comparison, contents, each};

fn project() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    sandbox.write("cost", "10");
    let base = sandbox.commit();
    sandbox.write("runproof.toml", COST_SUITE);
    (sandbox, base)
}

fn costs(report: &Value) -> Value {
    each(&report["results"], "summary/cost/median")
}

#[test]
fn the_working_tree_is_compared_with_a_base_that_has_no_suite_and_nothing_is_touched() {
    let (sandbox, base) = project();
    sandbox.shell("echo 50 >cost; git stash -q; echo 70 >cost; git add cost; echo 100 >cost").exits(0);
    let before = contents(&sandbox.path(""));
    let report = sandbox.run("compare main --json").exits(4).json();
    assert!(contents(&sandbox.path("")) == before);
    assert_eq!(
        (costs(&report), each(&report["sides"], "dirty")),
        (json!([10.0, 100.0]), json!([false, true]))
    );
    assert!(
        report["sides"][0]["commit"] == base
            && comparison(&report, "cost")["candidate"] == "job @ working tree (dirty)"
    );
    assert!(
        std::fs::read_dir(sandbox.folder_of(&report)).unwrap().all(|entry| !entry
            .unwrap()
            .file_name()
            .to_string_lossy()
            .starts_with("checkout"))
    );
    sandbox.run("compare main --fail-on never").exits(0);
}

#[test]
fn a_command_can_stand_in_for_a_suite_and_both_sides_have_paths_of_one_length() {
    let (sandbox, base) = project();
    sandbox.write("cost", "20");
    sandbox.commit();
    sandbox.shell("git tag v2").exits(0);
    let log = sandbox.outside("log");
    let build =
        format!("echo $(cat cost) $(git describe --tags --always --abbrev=40) $PWD >>{}", log.display());
    sandbox.json(&format!("compare HEAD~1 HEAD -r 2 --fail-on never --build '{build}' -- cat cost"));
    let log = std::fs::read_to_string(log).unwrap();
    let lines: Vec<Vec<&str>> = log.lines().map(|line| line.split(' ').collect()).collect();
    assert_eq!([&lines[0][..2], &lines[1][..2]], [["10", &base], ["20", "v2"]]);
    assert!(lines[0][2] != lines[1][2] && lines[0][2].len() == lines[1][2].len());
}

#[test]
fn untracked_files_go_to_the_dirty_side_and_named_inputs_to_both() {
    let (sandbox, _) = project();
    sandbox.write("gone", "");
    sandbox.write(".gitignore", "data\nignored");
    sandbox.write(
        "runproof.toml",
        format!(
            "inputs = ['data']\n{}",
            COST_SUITE.replace("cp cost out", "ls -d data/* deep/* gone ignored 2>/dev/null | wc -l >out")
        ),
    );
    sandbox.commit();
    sandbox.remove("gone");
    ["data/big", "deep/one", "deep/two", "deep/three", "ignored"]
        .iter()
        .for_each(|name| sandbox.write(name, ""));
    assert_eq!(costs(&sandbox.json("compare HEAD")), json!([2.0, 4.0]));
}

#[test]
fn three_dots_mean_the_merge_base() {
    let (sandbox, base) = project();
    sandbox.shell("git switch -qc topic; git switch -q main; echo 30 >cost; git commit -qam later; git switch -q topic").exits(0);
    for revisions in ["main...", "main...topic"] {
        assert_eq!(sandbox.json(&format!("compare {revisions}"))["sides"][0]["commit"], base);
    }
}

#[test]
fn identical_artifacts_are_pointed_out() {
    let (sandbox, _) = project();
    sandbox.commit();
    assert!(caveat(&sandbox.json("compare HEAD~1"), "identical-artifacts").is_some());
    sandbox.write("cost", "11");
    assert!(caveat(&sandbox.json("compare HEAD~1"), "identical-artifacts").is_none());
}

#[test]
fn a_shallow_clone_is_refused_with_the_fetch_that_helps() {
    let (sandbox, _) = project();
    sandbox.commit();
    sandbox.commit();
    sandbox.shell("git clone -q --depth 1 file://$PWD ../shallow").exits(0);
    let compare =
        || Running::start(sandbox.command("compare HEAD~1").current_dir(sandbox.outside("shallow"))).finish();
    compare().exits(2).says("git fetch --deepen=1");
    assert!(!sandbox.store().exists());
    sandbox.shell("git -C ../shallow fetch -q --deepen=1").exits(0);
    compare().exits(0);
    sandbox.run("compare nowhere").exits(2).says("no revision `nowhere`");
}

#[test]
fn each_side_builds_its_own_pinned_submodule() {
    let library = project().0;
    let (sandbox, _) = project();
    sandbox.write("runproof.toml", COST_SUITE.replace("cp cost", "cp lib/cost"));
    sandbox
        .shell(&format!(
            "git -c protocol.file.allow=always submodule -q add {} lib",
            library.path("").display()
        ))
        .exits(0);
    sandbox.commit();
    sandbox.shell("cd lib; echo 20 >cost; git commit -qam next").exits(0);
    sandbox.commit();
    assert_eq!(costs(&sandbox.json("compare HEAD~1 HEAD")), json!([10.0, 20.0]));
    sandbox.write("lib/cost", "30");
    assert_eq!(costs(&sandbox.json("compare HEAD")), json!([20.0, 30.0]));
    sandbox
        .shell("git clone -q . ../plain; cd ../plain; $RUNPROOF compare HEAD~1")
        .exits(2)
        .says("git submodule update --init");
}

#[test]
fn a_side_that_does_not_build_is_named() {
    let (sandbox, _) = project();
    sandbox.remove("cost");
    sandbox.run("compare HEAD").exits(1).says("the build of working tree (dirty) failed");
}

#[test]
fn markdown_keeps_a_users_text_as_text() {
    let (sandbox, _) = project();
    sandbox.write("runproof.toml", COST_SUITE.replace("\"job\"", r#""a|b `c` <script>\n@d""#));
    sandbox.write("cost", "100");
    let done = sandbox.run("compare HEAD --format markdown");
    done.exits(4).says(r"| a\|b \`c\` &lt;script&gt;\\n\@&#8288;d: cost | 10 | 100 | ×10");
}

#[test]
fn a_crashed_comparison_loses_its_checkouts_to_recovery_and_resumes() {
    let (sandbox, _) = project();
    let trapped =
        format!("cd {} && ./workload trapped 3; cd - >/dev/null; cat out", sandbox.path("").display());
    sandbox.write("runproof.toml", COST_SUITE.replace("cat out", &trapped));
    sandbox.write(".gitignore", "trap\nhanging\nalive");
    sandbox.crash("compare HEAD -r 8 --fresh-builds");
    let folder = sandbox.folder_of(&sandbox.json("inspect latest"));
    assert!(folder.join("checkout-001").exists());
    sandbox.json("recover");
    assert!(!folder.join("checkout-001").exists());
    sandbox.write("new", "");
    sandbox.run("resume latest").exits(2).says("the source changed: new");
    sandbox.remove("new");
    assert_eq!(each(&sandbox.json("resume latest")["results"], "summary/cost/n"), json!([8, 8]));
}

#[test]
fn an_input_behind_a_link_that_leaves_the_repository_is_left_alone() {
    let (sandbox, _) = project();
    sandbox.shell("mkdir ../sets; echo 7 >../sets/big; ln -s $(realpath ../sets) data").exits(0);
    sandbox.write(
        "runproof.toml",
        format!("inputs = ['data/big']\n{}", COST_SUITE.replace("cp cost", "cp data/big")),
    );
    sandbox.commit();
    assert_eq!(costs(&sandbox.json("compare HEAD")), json!([7.0, 7.0]));
    assert_eq!(sandbox.read("data/big"), "7\n");
}

#[test]
fn an_owed_hook_gets_its_checkout_back() {
    let (sandbox, _) = project();
    let here = sandbox.path("").display().to_string();
    sandbox.write(
        "runproof.toml",
        COST_SUITE.replace(
            "cat out\"",
            &format!("cat out; cd {here}; ./workload trapped 1\"\ncleanup = 'cat cost >>{here}/../log'"),
        ),
    );
    sandbox.write(".gitignore", "trap\nhanging\nalive");
    sandbox.crash("compare HEAD");
    sandbox.json("recover");
    sandbox.write("../log", "");
    sandbox.json("recover --run-hooks");
    assert_eq!(sandbox.read("../log"), "1010");
    assert_eq!(sandbox.json("resume latest")["status"], "checks_passed");
}
