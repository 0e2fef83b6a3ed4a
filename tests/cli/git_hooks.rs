//! Private checkouts keep clear of the user's repository, whatever git has set or hidden.

use serde_json::json;

use crate::support::{COST_SUITE, Sandbox, each};

#[test]
fn a_build_under_a_commit_hook_leaves_the_commit_alone() {
    let sandbox = Sandbox::new();
    sandbox.shell("git init -q ../lib; cd ../lib; touch lib.c; git add -A; git commit -qm a").exits(0);
    let build = format!("git clone -q {} lib; env >>$SEEN; cp cost out", sandbox.outside("lib").display());
    sandbox.write("runproof.toml", COST_SUITE.replace("cp cost out", &build));
    sandbox.write("cost", "10");
    sandbox.commit();
    sandbox.script(
        ".git/hooks/pre-commit",
        "export GIT_DIR=$PWD/.git; SEEN=$PWD/../work/.git/seen $RUNPROOF compare HEAD",
    );
    let committed = sandbox.shell("touch new; git add new; git commit -qam b; git ls-tree --name-only HEAD");
    assert_eq!(committed.exits(0).stdout, "cost\nnew\nrunproof.toml\n");
    let seen = sandbox.read(".git/seen");
    assert!(seen.contains("SEEN=") && !seen.contains("GIT_INDEX_FILE=") && !seen.contains("GIT_DIR="));
}

#[test]
fn pwd_names_the_private_checkout_and_the_users_hooks_do_not_run() {
    let sandbox = Sandbox::with_suite(
        "[[benchmark]]\nname = 'a'\nrepetitions = 1\ncommand = 'printenv PWD'\nexpect.contains = '/store/runs/'",
    );
    sandbox.commit();
    let ran = sandbox.outside("ran");
    for hook in ["post-index-change", "post-checkout", "reference-transaction"] {
        sandbox.script(&format!(".git/hooks/{hook}"), &format!("touch {}", ran.display()));
    }
    sandbox.write("new", "");
    sandbox.shell("export PWD; $RUNPROOF compare HEAD --fail-on never").exits(0);
    assert!(!ran.exists());
}

#[test]
fn edits_that_git_was_told_to_overlook_are_measured() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let sandbox = Sandbox::with_suite(COST_SUITE);
        sandbox.write("cost", "10");
        sandbox.write(".gitignore", "out");
        sandbox.commit();
        sandbox.shell(&format!("git update-index {flag} cost")).exits(0);
        assert_eq!(sandbox.json("run")["source"]["dirty"], false);
        sandbox.write("cost", "100");
        let report = sandbox.run("compare HEAD --json").exits(4).json();
        assert_eq!(each(&report["results"], "summary/cost/median"), json!([10.0, 100.0]), "{flag}");
        assert_eq!(sandbox.json("run")["source"]["dirty"], true);
    }
}

#[test]
fn a_submodules_hidden_edits_and_untracked_files_count_too() {
    let sandbox = Sandbox::with_suite(&COST_SUITE.replace("cp cost", "cat lib/c* >out; :"));
    sandbox.write(".gitignore", "out");
    sandbox.commit();
    let add = "git init -q ../lib; (cd ../lib; echo 10 >cost; git add -A; git commit -qm a)
        git -c protocol.file.allow=always submodule add -q ../lib; git commit -qm lib";
    sandbox.shell(&format!("{add}; touch lib/cost2")).exits(0);
    assert_eq!(sandbox.json("run")["source"]["dirty"], true);
    sandbox
        .shell("rm lib/cost2; git -C lib update-index --assume-unchanged cost; echo 100 >lib/cost")
        .exits(0);
    sandbox.run("compare HEAD").exits(4);
}
