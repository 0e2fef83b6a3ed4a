//! `run`: what a suite can say.

use serde_json::json;

use crate::support::{Running, Sandbox, comparison, each, list, samples};

fn one(keys: &str) -> Sandbox {
    Sandbox::with_suite(&format!("[[benchmark]]\nname = 'a'\nrepetitions = 2\n{keys}"))
}

#[test]
fn the_example_suite_builds_measures_and_passes() {
    let sandbox = Sandbox::new();
    sandbox.shell(concat!("cp -r '", env!("CARGO_MANIFEST_DIR"), "/examples/compress' .")).exits(0);
    let report = sandbox.json("run --suite compress -r 6");
    assert!(report["status"] == "checks_passed" && report["cleanup"] == "proven");
    assert_eq!(comparison(&report, "ratio")["verdict"], "faster");
}

#[test]
fn the_build_runs_afresh_and_a_warmup_comes_first_from_any_subfolder() {
    let sandbox = Sandbox::with_suite(
        "build.command = 'echo build >>log'\n[[benchmark]]\nname = 'a'\ncommand = 'echo $RUNPROOF_ITERATION >>log'\nrepetitions = 2",
    );
    sandbox.write("deep/er/file", "");
    sandbox.json("run");
    Running::start(sandbox.command("run --warmups 0 --repetitions 1").current_dir(sandbox.path("deep/er")))
        .finish()
        .exits(0);
    assert_eq!(sandbox.log("log"), "build warmup-0 0 1 build 0");
}

#[test]
fn a_matrix_gives_one_benchmark_for_each_combination() {
    let sandbox = one(
        "command = 'echo {rows}{kind}$MODE >>log; cat >>log'\nmatrix = { rows = [1, 20], kind = ['x', 'y'] }\nenv.MODE = '-{kind}'\ncwd = 'in'\ninput = '{rows}.txt'\nwarmups = 0",
    );
    sandbox.write("in/1.txt", "one\n");
    sandbox.write("in/20.txt", "twenty\n");
    let report = sandbox.json("run -r 1");
    assert_eq!(sandbox.log("in/log"), "1x-x one 1y-y one 20x-x twenty 20y-y twenty");
    assert_eq!(report["results"][2]["parameters"], json!({ "rows": 20, "kind": "x" }));
    assert!(
        report["results"][2]["name"] == "a"
            && report["results"][2]["label"] == "a (rows=20, kind=x)"
            && list(&report["comparisons"]).is_empty()
    );
}

#[test]
fn a_matrix_value_stays_one_unchanged_argument() {
    let values = ["it's a file", "$(touch pwned) `x` \"q\" \\", "{other}", "", "*"];
    let commands = [
        r#""./show {v}""#,
        r#""./show {v} | cat""#,
        r#""./show '{v}'""#,
        r#"'./show "{v}"; true'"#,
        r#"["./show", "{v}"]"#,
        r#"'echo "$(./show {v})"'"#,
    ];
    for command in commands {
        let sandbox = one(&format!(
            "command = {command}\nwarmups = 0\nmatrix = {{ v = {}, other = [1] }}",
            json!(values)
        ));
        sandbox.script("show", r#"printf '%s:%s\n' $# "$1" >>log"#);
        sandbox.json("run -r 1");
        assert_eq!(sandbox.read("log"), values.map(|value| format!("1:{value}\n")).concat(), "{command}");
    }
}

#[test]
fn braces_that_name_no_parameter_stay_as_typed() {
    let sandbox = one(
        "command = \"echo {n} ${n} | awk '{print}'\"\nmatrix.n = [7]\nenv.n = 'shell'\nexpect.stdout = '{n} shell'",
    );
    assert_eq!(samples(&sandbox.json("run"), 0).len(), 2);
}

#[test]
fn metrics_come_from_a_regex_or_a_json_pointer() {
    let sandbox = one(r#"command = './print'
        metrics.rate = { regex = 'rows/s: (\S+)$', unit = "rows/s", better = "higher" }
        metrics.pause = { regex = 'pause=(\S+)', better = "lower" }
        metrics.p99 = { json = "/latency/1", unit = "ms", better = "lower" }"#);
    sandbox.script(
        "print",
        r#"printf 'rows/s: 1\r\nrows/s: \033[1m1.5e3\033[0m\r\n{"latency": [1, 2.5]}\n'; echo pause=-4 >&2"#,
    );
    let report = sandbox.json("run");
    assert_eq!(samples(&report, 0)[1]["metrics"], json!({ "rate": 1500.0, "pause": -4.0, "p99": 2.5 }));
    let summary = &report["results"][0]["summary"]["rate"];
    assert!(summary["unit"] == "rows/s" && summary["better"] == "higher" && summary["median"] == 1500.0);
    sandbox.run("run").says("1500 rows/s");
}

#[test]
fn a_metric_that_is_missing_or_ambiguous_fails_the_benchmark() {
    let cases = [
        ("nothing", r"n=(\S+)", "nothing in the output matches"),
        ("n=1,234", r"n=(\S+)", "ambiguous"),
        ("n=1,234", r"n=(\d+)", "out of a longer number"),
        ("delta -512 ms", r"(\d+) ms", "out of a longer number"),
        ("took 512 ms", r".*(\d+) ms", "out of a longer number"),
        ("n=512", r"n=(\d)", "out of a longer number"),
        ("1,234 ops", r"(\d+) ops", "out of a longer number"),
        ("n=1.5e3", r"n=([\d.]+)", "out of a longer number"),
        ("n=NaN", r"n=(\S+)", "not a number"),
    ];
    for (printed, regex, message) in cases {
        one(&format!("command = 'echo {printed}'\nmetrics.n = {{ regex = '{regex}', better = 'lower' }}"))
            .run("run")
            .exits(1)
            .says(message);
    }
}

#[test]
fn a_fast_wrong_answer_fails_and_the_other_benchmarks_go_on() {
    let sandbox = Sandbox::with_suite(
        r#"
        defaults = { command = "seq 3", repetitions = 2, warmups = 0 }
        benchmark = [
            { name = "equal", expect.stdout = "1\n2\n4" },
            { name = "contains", expect.contains = "9" },
            { name = "regex", expect.regex = '^\d\d$' },
            { name = "code", expect.exit_code = 3 },
            { name = "right", command = "seq 3; exit 3", expect = { exit_code = [2, 3], stdout = "1\n2\n3", regex = '^2$' } },
        ]"#,
    );
    let done = sandbox.run("run --json");
    done.exits(1)
        .says(r#"equal: wrong output: expected "4" at line 3, found "3""#)
        .says("exit code 0, expected 3");
    assert_eq!(
        each(&done.json()["results"], "failures/0/kind"),
        json!(["wrong_output", "wrong_output", "wrong_output", "exit_code", null])
    );
    assert_eq!(each(&done.json()["results"], "failures/1"), json!([null, null, null, null, null]));
    assert_eq!(samples(&done.json(), 4).len(), 2);
}

#[test]
fn only_compared_benchmarks_are_interleaved_and_a_name_brings_its_baseline() {
    let sandbox = Sandbox::with_suite(
        r#"
        defaults = { warmups = 0, repetitions = 2, matrix.n = [1, 2] }
        benchmark = [
            { name = "old", command = "echo old{n} >>log" },
            { name = "apart", command = "echo apart{n} >>log" },
            { name = "new", command = "echo new{n} >>log", baseline = "old" },
        ]"#,
    );
    let report = sandbox.json("run");
    assert!(
        sandbox.log("log").starts_with("old1 new1 ")
            && sandbox.log("log").ends_with("apart1 apart1 apart2 apart2"),
        "{}",
        sandbox.log("log")
    );
    let walls =
        list(&report["comparisons"]).iter().filter(|one| one["metric"] == "wall_ns").cloned().collect();
    assert_eq!(each(&walls, "baseline"), json!(["old (n=1)", "old (n=2)"]));
    assert_eq!(each(&sandbox.json("run new")["results"], "name"), json!(["old", "old", "new", "new"]));
    sandbox.run("run nwe").exits(2).says("it has old, apart and new");
    sandbox.run("run aprat").exits(2).says("did you mean `apart`?");
}

#[test]
fn a_suite_saved_on_windows_gives_the_same_plan() {
    let clean = "name = 'café'\n[[benchmark]]\nname = 'a'\ncommand = '''\necho a\necho b'''\ntimeout = '1.5 min'\nexpect.stdout = '''\na\nb'''\n";
    let sandbox = Sandbox::with_suite(&format!("\u{feff}{}", clean.replace('\n', "\r\n")));
    let report = sandbox.json("run -r 1");
    assert!(report["name"] == "café" && report["results"][0]["command"] == "echo a\necho b");
}

#[test]
fn a_value_stays_one_argument_after_a_comment_and_is_refused_where_quoting_is_unsure() {
    let run = |setup: &str, value: &str| {
        let sandbox = Sandbox::with_suite(&format!(
            "[[benchmark]]\nname = 'a'\ncommand = 'true ${{DIR}}'\nmatrix.dir = ['{value}']\nsetup = \'\'\'\n{setup}\n\'\'\'"
        ));
        (sandbox.run("run -r 1"), sandbox.path(value).exists())
    };
    let here_document = "cat <<END\nit's {dir}\nEND\nmkdir {dir}";
    for (setup, value) in [
        ("# don't split {dir}\nmkdir {dir}", "a b"),
        (here_document, "plain"),
        ("cat <<END >made\n#{dir}\nEND\nmkdir $(tr -d '#' <made)", "plain"),
        ("true ${U%% #*} $((1<<3)); mkdir {dir}", "a b"),
    ] {
        let (done, is_made) = run(setup, value);
        done.exits(0);
        assert!(is_made, "{setup}");
    }
    run(here_document, "a b").0.exits(2).says("cannot be quoted safely");
}

#[test]
fn each_streamed_input_is_saved_for_all_samples() {
    let benchmark = |name: &str| {
        format!(
            "[[benchmark]]\nname = '{name}'\ncommand = 'cat'\ninput = '/dev/fd/{name}'\nexpect.stdout = '{name}'\n"
        )
    };
    let sandbox = Sandbox::with_suite(&(benchmark("3") + &benchmark("4")));
    sandbox.shell("echo 3 | { echo 4 | $RUNPROOF run -r 3 4<&0; } 3<&0").exits(0);
}

#[test]
fn a_repository_that_git_cannot_read_is_a_caveat() {
    let sandbox = Sandbox::with_suite("[[benchmark]]\nname = 'a'\ncommand = 'true'");
    assert!(crate::support::caveat(&sandbox.json("run -r 1"), "unknown-source").is_none());
    sandbox.write(".git", "garbage");
    assert!(crate::support::caveat(&sandbox.json("run -r 1"), "unknown-source").is_some());
}
