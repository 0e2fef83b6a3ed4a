//! Each side of a gate runs its own code, or the gate says that it could not.

use serde_json::json;

use crate::support::project::JOB_SUITE;
use crate::support::worker::good;
use crate::support::{Sandbox, each, list, samples};

const CHEAP: &str = "#!/bin/sh\necho 10";
const DEAR: &str = "#!/bin/sh\necho 100";
const HARMLESS: [(&str, &str); 1] = [("README", "words")];

#[test]
fn a_search_path_into_the_tree_leads_into_each_sides_checkout() {
    for (job, variable) in
        [("shop", "PATH=$TREE/bin:$PATH"), ("sh ${SHOP_PATH#*:}/shop", "SHOP_PATH=/none:$OUT/link/bin")]
    {
        let sandbox = Sandbox::project("", &[("job.sh", job), ("bin/shop", CHEAP)]);
        sandbox.shell("ln -s $PWD ../out/link").exits(0);
        sandbox.change(&[("bin/shop", DEAR)]);
        sandbox.gate(variable, "").exits(4);
    }
}

#[test]
fn an_ignored_tool_beside_tracked_ones_is_still_found() {
    let sandbox = Sandbox::project(
        "",
        &[("job.sh", "tool"), ("bin/shop", CHEAP), ("bin/tool", CHEAP), (".gitignore", "tool")],
    );
    sandbox.change(&HARMLESS);
    assert_eq!(sandbox.gate("PATH=$TREE/bin:$PATH", "").passes_by(), "identical");
}

#[test]
fn an_editable_install_leads_into_each_sides_checkout() {
    let finder = ("__editable___shop_1_finder.py", "MAPPING: dict[str, str] = {'shop': '$TREE/src/shop'}");
    for (name, text) in [("shop.pth", "import site\n$TREE/src\r\n"), finder] {
        let installed = format!("../out/lib/python3.12/site-packages/{name}");
        let sandbox = Sandbox::project(
            "",
            &[("job.sh", "sh $PYTHONPATH/shop/run"), ("src/shop/run", CHEAP), (&installed, text)],
        );
        sandbox.change(&[("src/shop/run", DEAR)]);
        sandbox.gate("PYTHONPATH=", "").exits(4);
    }
}

#[test]
fn a_shared_build_folder_becomes_one_for_each_side() {
    let folder = "${CARGO_TARGET_DIR:-$CARGO_BUILD_TARGET_DIR}";
    let build = format!("build.command = 'mkdir -p {folder}; cp main {folder}/app'");
    let sandbox = Sandbox::project(&build, &[("job.sh", &format!("{folder}/app")), ("main", CHEAP)]);
    sandbox.change(&[("main", DEAR), ("../out/cargo/config.toml", "build.target-dir = '$OUT/target'")]);
    for variable in [
        "CARGO_TARGET_DIR=$OUT/target",
        "CARGO_TARGET_DIR=../target",
        "env -u CARGO_TARGET_DIR CARGO_HOME=$OUT/cargo",
    ] {
        sandbox.gate(variable, "").exits(4);
    }
    assert!(!sandbox.outside("out/target").exists());
}

#[test]
fn each_side_is_built_by_its_own_commit_unless_a_build_is_given() {
    let suite =
        |cost: u32| format!("threshold = '400%'\nbuild.command = 'echo echo {cost} >job.sh'\n{JOB_SUITE}");
    for mistake in ["", "warmupz = 1"] {
        let sandbox = Sandbox::project("", &[("runproof.toml", &(suite(10) + mistake))]);
        sandbox.change(&[("runproof.toml", &suite(100))]);
        sandbox.gate("", "").exits(4);
        assert_eq!(sandbox.gate("", "--build 'echo echo 1 >job.sh'").passes_by(), "identical");
    }
}

#[test]
fn a_bisection_finds_the_commit_that_changed_the_build() {
    let suite =
        |cost: u32| format!("threshold = '400%'\nbuild.command = 'echo echo {cost} >job.sh'\n{JOB_SUITE}");
    let sandbox = Sandbox::with_suite(&suite(10));
    let commits = [10, 10, 100, 100].map(|cost| {
        sandbox.write("runproof.toml", suite(cost));
        sandbox.commit()
    });
    assert_eq!(sandbox.json("bisect HEAD~3 HEAD")["first_bad"], commits[2]);
}

#[test]
fn a_file_of_the_users_tree_is_refused_only_where_the_sides_own_differs() {
    for job in ["$TREE/main", "cat $TREE/main | sh", "sh $OUT/link"] {
        let sandbox = Sandbox::project("", &[("job.sh", job), ("main", CHEAP)]);
        sandbox.shell("ln -s $PWD/main ../out/link").exits(0);
        sandbox.change(&HARMLESS);
        sandbox.gate("", "").exits(0);
        sandbox.change(&[("main", DEAR)]);
        let report = sandbox.gate("", "").is_undecided("users-tree").says("/work/main").json();
        assert!(report["comparisons"] == json!([]) && samples(&report, 0).len() <= 3);
        sandbox.gate("", "--fail-on never").exits(0).says("not-own-code");
    }
}

#[test]
fn code_that_the_other_sides_build_has_overwritten_is_refused_only_if_it_differs() {
    for (build, job) in [("install main $OUT/bin/shop", "shop"), ("cat main >$OUT/script", "sh $OUT/script")]
    {
        let sandbox =
            Sandbox::project(&format!("build.command = '{build}'"), &[("job.sh", job), ("main", CHEAP)]);
        sandbox.change(&HARMLESS);
        sandbox.gate("", "").exits(0);
        sandbox.change(&[("main", DEAR)]);
        sandbox.gate("", "").is_undecided("shared-build");
    }
}

#[test]
fn a_link_that_the_other_side_turns_and_a_program_that_only_one_side_builds_are_refused() {
    for build in ["ln -sf $PWD/main $OUT/bin/shop", "test -e $OUT/bin/shop || tr X Y <main >$OUT/bin/shop"] {
        let sandbox = Sandbox::project(
            &format!("build.command = '{build}'"),
            &[("job.sh", "sh $OUT/bin/shop"), ("main", CHEAP)],
        );
        sandbox.change(&[("main", DEAR)]);
        sandbox.gate("", "").is_undecided("shared-build");
    }
}

#[test]
fn a_setup_that_installs_each_side_in_turn_and_shared_data_are_fine() {
    let top = "build.command = 'date +%N >$OUT/data'\ndefaults.setup = 'install main $OUT/bin/shop'";
    let sandbox = Sandbox::project(top, &[("job.sh", "cat $OUT/data >/dev/null; shop"), ("main", CHEAP)]);
    sandbox.change(&[("main", DEAR)]);
    sandbox.gate("", "").exits(4);
    sandbox.change(&HARMLESS);
    sandbox.gate("", "").exits(0);
}

#[test]
fn an_installed_copy_of_a_changed_file_is_refused() {
    let older = "#!/bin/sh\necho 7";
    for (own, installed, text) in [
        ("main", "../out/lib/copy", CHEAP),
        ("main", "../out/lib/copy", DEAR),
        ("scripts/shop", "../out/bin/shop", older),
        ("src/shop/core.py", "../out/lib/site-packages/shop/core.py", older),
        ("lib/a.js", "../out/node_modules/@a/shop/lib/a.js", older),
    ] {
        let job = installed.replace("../out", "sh $OUT");
        let sandbox = Sandbox::project(
            "",
            &[("job.sh", &job), (own, CHEAP), (installed, text), ("package.json", r#"{"name": "@a/shop"}"#)],
        );
        sandbox.change(&HARMLESS);
        sandbox.gate("", "").exits(0);
        sandbox.change(&[(own, DEAR)]);
        sandbox.gate("", "").is_undecided("installed-copy").says(own);
    }
}

#[test]
fn an_installed_program_is_refused_if_the_build_makes_another_of_its_name() {
    let program = |cost: u32| format!("int puts(const char *); int main(void) {{ puts(\"{cost}\"); }}");
    let sandbox = Sandbox::project(
        "build.command = 'cc -g -o shop main.c'",
        &[("job.sh", "shop"), ("main.c", &program(7))],
    );
    sandbox.shell("cc -o ../out/bin/shop main.c").exits(0);
    sandbox.change(&[("main.c", &program(100))]);
    sandbox.gate("", "").is_undecided("installed-copy");

    // Debug information and a build id differ with the checkout's path, and a comment moves the lines.
    sandbox.change(&[("job.sh", "./shop")]);
    sandbox.change(&[("main.c", &format!("// A comment\n{}", program(100)))]);
    assert_eq!(sandbox.gate("", "").passes_by(), "identical");
    sandbox.change(&[("main.c", &program(101))]);
    assert_eq!(sandbox.gate("", "").passes_by(), "rounds");
}

#[test]
fn dependencies_in_the_tree_and_the_suites_input_are_fine() {
    let files = [
        ("job.sh", "sh $TREE/.venv/lib/site-packages/other/core.py; cat >/dev/null"),
        (".gitignore", ".venv"),
        (".venv/lib/site-packages/other/core.py", CHEAP),
    ];
    let sandbox = Sandbox::project(
        "defaults.input = 'rows'",
        &[&files[..], &[("rows", "1"), ("shop/core.py", "a")]].concat(),
    );
    sandbox.change(&[("rows", "2"), ("shop/core.py", "b")]);
    assert_eq!(sandbox.gate("", "").passes_by(), "identical");
}

#[test]
fn a_missing_ignored_file_gets_its_inputs_line_and_a_builds_output_does_not() {
    for (top, job, ignored, line) in [
        ("", "cat data/rows 2>/dev/null", "data/rows", Some(r#"inputs = ["data"]"#)),
        ("build.command = 'cat local.conf'", "echo 1", "local.conf", Some(r#"inputs = ["local.conf"]"#)),
        ("", "cat target/table", "target/table", None),
        ("build = { command = 'true || make table' }", "cat table", "table", None),
    ] {
        let sandbox = Sandbox::project(
            top,
            &[("job.sh", job), (".gitignore", ignored.split('/').next().unwrap()), (ignored, "5")],
        );
        sandbox.change(&HARMLESS);
        let done = sandbox.gate("", "");
        assert_eq!(
            done.exits(1).says(line.unwrap_or("a build's output")).stderr.contains("inputs ="),
            line.is_some()
        );
        if let Some(line) = line {
            sandbox.change(&[("runproof.toml", &format!("{line}\n{}", sandbox.read("runproof.toml")))]);
            sandbox.gate("", "").exits(0);
        }
    }
}

#[test]
fn identical_sides_take_a_few_samples_unless_more_are_asked_for() {
    let sandbox = Sandbox::project(
        "defaults.repetitions = 9",
        &[("job.sh", "echo >>$OUT/count; t=$(mktemp); echo $$ >$t; cat $t; rm $t")],
    );
    sandbox.change(&HARMLESS);
    let done = sandbox.gate("", "");
    let report = done.says("the change does not reach it").json();
    assert!(done.passes_by() == "identical" && report["gate"]["bound"] == 0.0);
    assert!(list(&each(&report["comparisons"], "verdict")).iter().all(|verdict| verdict == "same"));
    let taken = samples(&report, 0).len();
    assert!((1..=3).contains(&taken) && sandbox.read("../out/count").len() == 2 * (1 + taken));
    for flag in ["-r 5", "-m 5"] {
        assert_eq!(samples(&sandbox.gate("", flag).json(), 1).len(), 5);
    }
    assert_eq!(sandbox.json("bench -r 5 'sh job.sh' 'sh job.sh'")["comparisons"][0]["method"], "rounds");
}

#[test]
fn a_difference_in_anything_that_a_side_consults_is_no_identity() {
    for (job, change) in [
        ("test -e flag && echo 100 || echo 10", "touch flag"),
        ("test -x data && echo 100 || echo 10", "chmod +x data"),
        ("ls folder | grep -q b && echo 100 || echo 10", "touch folder/b"),
        ("test $(readlink link) = data && echo 10 || echo 100", "ln -sfn folder link"),
        ("cat link", "echo 100 >data"),
        ("ln -s job.sh data 2>/dev/null; cat data", "echo 100 >data"),
        ("true >>data; cat data", "echo 100 >data"),
        ("mkdir lock 2>/dev/null && rmdir lock && echo 10 || echo 100", "touch lock"),
        ("mv data moved; cat moved; mv moved data", "echo 100 >data"),
        ("mv folder moved; cat moved/a; mv moved folder", "echo 100 >folder/a"),
        ("(cd folder; cat <>a)", "echo 100 >folder/a"),
        ("if test -e cache; then cat data; else touch cache; echo 10; fi", "echo 100 >data"),
    ] {
        let sandbox = Sandbox::project("", &[("job.sh", job), ("data", "10"), ("folder/a", "10")]);
        sandbox.shell("ln -s data link; git add -A; git commit -qm link").exits(0);
        sandbox.shell(change).exits(0);
        sandbox.commit();
        assert_eq!(sandbox.gate("", "").code, 4, "{job}");
    }
}

#[test]
fn a_gate_whose_benchmarks_use_nothing_of_the_project_has_compared_nothing() {
    let sandbox = Sandbox::project("", &[("job.sh", CHEAP)]);
    sandbox.change(&HARMLESS);
    sandbox.gate("", "-- ls").is_undecided("nothing-compared");
    sandbox.gate("", "-- sh job.sh").exits(0);
}

#[test]
fn a_checked_worker_is_traced_in_a_folder_of_its_own() {
    let sandbox = Sandbox::with_worker(&good(2), "", "");
    let commit = "commit=$(sed -n 's/.*\"source_commit\": \\(.*\\),/\\1/p' request.json); sed -i \"s/\\\"source_commit\\\":null/\\\"source_commit\\\":$commit/\" worker.json";
    sandbox.change(&[("tamper", commit)]);
    sandbox.change(&HARMLESS);
    assert_eq!(sandbox.gate("", "--validate").passes_by(), "identical");
}
