//! Each side of a gate runs its own code, or the gate says that it could not.

use serde_json::json;

use crate::support::project::JOB_SUITE;
use crate::support::worker::good;
use crate::support::{Sandbox, caveat, each, list, samples};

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
        ("lib/Shop/Core.pm", "../out/perl5/Shop/Core.pm", older),
        ("shop/__init__.py", "../out/clone/shop/__init__.py", older),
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
    let sandbox = Sandbox::project(
        "build.command = 'cc -g -o shop main.c'",
        &[("job.sh", "shop"), ("main.c", &printing(7))],
    );
    sandbox.shell("cc -o ../out/bin/shop main.c").exits(0);
    sandbox.change(&[("main.c", &printing(100))]);
    sandbox.gate("", "").is_undecided("installed-copy");

    // Debug information and a build id differ with the checkout's path, and a comment moves the lines.
    sandbox.change(&[("job.sh", "./shop")]);
    sandbox.change(&[("main.c", &format!("// A comment\n{}", printing(100)))]);
    assert_eq!(sandbox.gate("", "").passes_by(), "identical");
    sandbox.change(&[("main.c", &printing(101))]);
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

fn printing(cost: u32) -> String {
    format!("int puts(const char *); int main(void) {{ puts(\"{cost}\"); }}")
}

#[test]
fn a_compiled_program_that_no_side_builds_is_refused_if_its_source_changes() {
    for (top, program, source) in [
        ("", "$OUT/bin/shop", "cmd/shop/main.c"),
        ("", "$OUT/bin/named-in-cmake", "main.c"),
        ("", "$TREE/ignored/tool", "main.c"),
        (
            "build.command = 'test -e $OUT/.cache/shop || cc -o $OUT/.cache/shop shop.c'",
            "$OUT/.cache/shop",
            "shop.c",
        ),
        ("defaults.setup = 'test -e $OUT/once || cc -o $OUT/once main.c'", "$OUT/once", "main.c"),
    ] {
        let files =
            [("job.sh", program), (".gitignore", "ignored"), ("CMakeLists.txt", "project(named-in-cmake C)")];
        let sandbox = Sandbox::project(top, &[&files[..], &[(source, &printing(10))]].concat());
        let build =
            if top.is_empty() { format!("cc -o {program} {source}") } else { format!("rm -f {program}") };
        let prepared = format!("mkdir -p ignored $OUT/.cache; {build};");
        sandbox.change(&[("README", "words"), ("tests/all.c", "")]);
        sandbox.gate(&prepared, "").exits(0);
        sandbox.change(&[(source, &printing(100))]);
        sandbox.gate(&prepared, "").is_undecided("not-built").says(source);
    }
}

#[test]
fn a_tool_that_a_build_installs_once_is_fine_beside_the_sides_own_program() {
    let build = "build.command = 'test -e $OUT/tool || cp /bin/true $OUT/tool; cc -o shop main.c'";
    let sandbox = Sandbox::project(build, &[("job.sh", "$OUT/tool; ./shop"), ("main.c", &printing(10))]);
    sandbox.change(&[("main.c", &printing(11))]);
    sandbox.gate("", "").exits(0).says("has left it");
}

#[test]
fn a_program_that_each_sides_setup_builds_outside_is_its_own() {
    let sandbox = Sandbox::project(
        "defaults.setup = 'cc -o $OUT/shop shop.c'",
        &[("job.sh", ""), ("shop.c", &printing(10))],
    );
    sandbox.change(&[("runproof.toml", &sandbox.read("runproof.toml").replace("sh job.sh", "$OUT/shop"))]);
    sandbox.change(&HARMLESS);
    sandbox.gate("", "").exits(0);
    sandbox.change(&[("shop.c", &printing(100))]);
    sandbox.gate("", "").exits(4);
}

#[test]
fn an_installed_package_is_refused_if_the_revisions_add_a_module_to_it() {
    let installed = "../out/site-packages/shop/__init__.py";
    let job = installed.replace("../out", "sh $OUT");
    let sandbox =
        Sandbox::project("", &[("job.sh", &job), ("src/shop/__init__.py", CHEAP), (installed, CHEAP)]);
    sandbox.change(&[("src/shop/rule.py", DEAR)]);
    sandbox.gate("", "").is_undecided("installed-copy").says("rule.py");
}

#[test]
fn an_editable_install_of_another_worktree_or_by_the_build_leads_into_each_sides_checkout() {
    let link = "$OUT/lib/python3.12/site-packages/shop.pth";
    let files = [
        ("job.sh", &*format!("cat {link} >/dev/null; sh ${{PYTHONPATH%%:*}}/shop/run")),
        ("src/shop/run", CHEAP),
    ];
    for is_by_build in [false, true] {
        let top =
            if is_by_build { format!("build.command = 'echo $PWD/src >{link}'") } else { String::new() };
        let sandbox = Sandbox::project(&top, &files);
        sandbox.shell("git worktree add -q --detach ../out/other").exits(0);
        sandbox.change(&[
            ("src/shop/run", DEAR),
            (&link.replace("$OUT", "../out"), if is_by_build { "" } else { "$OUT/other/src" }),
        ]);
        let report = sandbox.gate("PYTHONPATH=", "").exits(4).json();
        assert_eq!(caveat(&report, "editable-moved").is_some(), is_by_build);
    }
}

#[test]
fn a_copied_virtual_environment_installs_into_itself() {
    let files = [
        ("job.sh", CHEAP),
        (".gitignore", ".venv"),
        (".venv/pyvenv.cfg", ""),
        (".venv/bin/pip", "#!/bin/sh\ntouch $TREE/.venv/installed"),
    ];
    let sandbox = Sandbox::project(
        "inputs = ['.venv']\nbuild.command = '.venv/bin/pip && test -e .venv/installed'",
        &files,
    );
    sandbox.change(&HARMLESS);
    sandbox.gate("", "").exits(0);
    assert!(!sandbox.outside("work/.venv/installed").exists());
}

#[test]
fn a_module_that_is_missing_from_a_listing_gets_its_inputs_line() {
    let job = "ls shop | grep -q _version || { echo No module named shop._version; false; }";
    let sandbox = Sandbox::project(
        "",
        &[("job.sh", job), ("shop/a.py", ""), (".gitignore", "_version.py"), ("shop/_version.py", "")],
    );
    sandbox.change(&HARMLESS);
    sandbox.gate("", "").exits(1).says(r#"inputs = ["shop/_version.py"]"#);
}

#[test]
fn changes_to_the_suite_and_to_dependencies_are_not_passed_over_in_silence() {
    let other = "[[benchmark]]\nname = 'other'\ncommand = 'true'";
    let files = [("job.sh", "sh $OUT/node_modules/a/b.js"), ("../out/node_modules/a/b.js", CHEAP)];
    let sandbox = Sandbox::project(&format!("defaults.env.SIZE = '1'\n{other}"), &files);
    let suite = sandbox.read("runproof.toml").replace(other, "");
    sandbox.change(&[("runproof.toml", &suite.replace("'1'", "'2'")), ("yarn.lock", "a@2")]);
    let report =
        sandbox.gate("", "").exits(0).says("definition of job has changed").says("change yarn.lock").json();
    assert!(caveat(&report, "removed-benchmark").is_some());

    sandbox.change(&[("runproof.toml", &suite.replace("job.sh", "moved.sh")), ("moved.sh", CHEAP)]);
    sandbox.gate("", "").exits(1).says("--retire");
    sandbox.gate("", "--retire job").is_undecided("nothing-compared");
}

#[test]
fn an_inner_benchmark_may_have_the_checkouts_path_in_its_name() {
    let suite = "[[benchmark]]\nname = 'go'\nharness = 'go'\ncommand = 'echo BenchmarkRead$PWD/data 1 $(cat data) ns/op'";
    let sandbox = Sandbox::project("", &[("runproof.toml", suite), ("data", "10")]);
    sandbox.change(&[("data", "100")]);
    sandbox.gate("", "").exits(4);
}
