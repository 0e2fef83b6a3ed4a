//! The table of comparisons, a scan's grid, and which caveats stand beside them.

use std::fmt::Write;

use serde_json::json;

use crate::support::terminal::at_terminal;
use crate::support::{COST_SUITE, Sandbox, caveat, comparison, each, list, number};

/// Two commits of a Go harness, in which every row takes 1000 ns at first.
fn harness(after: &[u32], name: &str) -> Sandbox {
    let said = |times: &[u32]| {
        times.iter().enumerate().fold(String::new(), |mut text, (index, time)| {
            writeln!(text, "Benchmark{} 1 {time} ns/op", name.replace('#', &index.to_string())).unwrap();
            text
        })
    };
    let suite = "benchmark = [{ name = 'go', harness = 'go', command = 'cat said' }]";
    let sandbox =
        Sandbox::project("", &[("runproof.toml", suite), ("said", &said(&vec![1000; after.len()]))]);
    sandbox.change(&[("said", &said(after))]);
    sandbox.run("compare HEAD~1 --no-explain").exits(4);
    sandbox
}

fn screen(sandbox: &Sandbox, line: &str) -> Vec<String> {
    let screen = at_terminal(sandbox, &format!("NO_COLOR=1 $RUNPROOF {line}"), 80, "");
    screen.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn twelve_comparisons_fit_a_screen_with_the_worst_first() {
    let sandbox = harness(&[1000, 500, 1100, 1000, 1000, 2000, 1000, 1000, 1000, 1000, 1000, 1000], "Case#");
    let lines = screen(&sandbox, "report");
    assert!(lines.len() < 24, "{lines:#?}");
    assert_eq!(lines[0], "Regressed: 2 of 12 are slower, most of all go: BenchmarkCase5 (+100%)");
    let rows: Vec<&String> = lines.iter().filter(|line| line.starts_with("go: ")).collect();
    // A constant has no interval, and a harness's time is slower.
    assert_eq!(rows[0], "go: BenchmarkCase5 1 µs 2 µs +100% slower");
    assert_eq!(rows[1], "go: BenchmarkCase2 1 µs 1.10 µs +10.0% slower");
    assert_eq!(rows[11], "go: BenchmarkCase1 1 µs 500 ns -50.0% faster");
    assert!(lines.contains(&"geometric mean +0.8%".into()), "{lines:#?}");
}

#[test]
fn of_three_hundred_only_the_changes_show_and_no_two_look_alike() {
    let mut times = [1000; 300];
    (times[7], times[8]) = (1500, 1200);
    let sandbox = harness(&times, &format!("{0}#{0}", "WithAVeryLongName".repeat(2)));
    let lines = screen(&sandbox, "report");
    assert!(lines.len() < 24 && lines.contains(&"and 298 same (-v lists all)".into()), "{lines:#?}");
    assert!(lines.iter().any(|line| line.contains("Name8With")), "{lines:#?}");
    assert!(sandbox.run("report -v").stdout.lines().filter(|line| line.ends_with(" same")).count() >= 298);
    let markdown = sandbox.run("report --format markdown").stdout;
    let (first, folded) = markdown.split_once("<details><summary>298 same").unwrap();
    assert_eq!([first, folded].map(|part| part.matches("| go: ").count()), [2, 298]);
}

#[test]
fn a_night_of_a_matrix_opens_with_its_table_and_an_open_gate_gives_each_remedy_once() {
    let sandbox = Sandbox::with_suite(&(COST_SUITE.to_owned() + "matrix.n = [1, 2, 3, 4, 5]"));
    sandbox.write(".gitignore", "out");
    sandbox.costs("10");
    sandbox.night("", "", 0);
    sandbox.costs("100");
    sandbox.night("", "--no-explain", 4);
    let lines = screen(&sandbox, "report");
    assert!(lines.len() < 24 && lines.iter().all(|line| !line.starts_with("Median")), "{lines:#?}");

    sandbox.costs("101");
    let open = sandbox.run("compare HEAD~1 -r 1");
    assert_eq!(open.exits(6).says("any amount").stdout.matches("to fix:").count(), 1, "{}", open.stdout);
}

#[test]
fn a_constant_has_no_interval_however_few_the_rounds() {
    let sandbox = Sandbox::with_suite(COST_SUITE);
    sandbox.costs("10");
    sandbox.costs("90");
    let report = sandbox.run("compare HEAD~1 -r 6 --json").exits(4).json();
    let cost = comparison(&report, "cost");
    assert!(number(&cost["low"]) < number(&cost["high"]) - 0.1, "{cost}");
    assert!(cost["sentence"].as_str().unwrap().ends_with("is worse: +800%"), "{cost}");
    assert!(screen(&sandbox, "report").contains(&"job: cost 10 90 +800% worse".into()));
}

#[test]
fn a_change_from_duets_stands_beside_the_bases_time_alone() {
    let sandbox = Sandbox::new();
    let report = sandbox.json("bench --order duet -n short -n long 'sleep 0.05' 'sleep 0.055' --budget 1s");
    assert_eq!(report["comparisons"][0]["method"], "duets");
    for format in ["text", "markdown"] {
        let shown =
            sandbox.run(&format!("report --format {format}")).says("(duets): the change").stdout.clone();
        let row = shown.lines().find(|line| line.contains("(duets) ")).unwrap();
        assert_eq!(row.matches(" ms").count(), 1, "{row}");
    }
}

#[test]
fn a_scan_compares_its_commands_within_each_value() {
    let sandbox = Sandbox::new();
    let report = sandbox
        .json("bench -r 2 -L n 1,2,3 -n old -n new -p 'echo old >>log' -p true 'true {n}' 'true x {n}'");
    let walls: Vec<_> =
        list(&report["comparisons"]).iter().filter(|one| one["metric"] == "wall_ns").collect();
    assert_eq!(each(&json!(walls), "baseline"), json!(["old (n=1)", "old (n=2)", "old (n=3)"]));
    assert_eq!(each(&json!(walls), "candidate"), json!(["new (n=1)", "new (n=2)", "new (n=3)"]));
    assert_eq!(sandbox.read("log").lines().count(), 6);
    let markdown = sandbox.run("report --format markdown");
    markdown.says("its change from old").says("| n | old | new |").says("\n| 3 | ");
    assert!(screen(&sandbox, "report").iter().any(|line| line.starts_with("n old")));
}

#[test]
fn a_single_command_is_compared_across_its_list_of_words() {
    let sandbox = Sandbox::new();
    let report = sandbox.json("bench -r 1 -L n 1,2 -L tool true,echo '{tool} {n}'");
    let walls: Vec<_> =
        list(&report["comparisons"]).iter().filter(|one| one["metric"] == "wall_ns").collect();
    assert_eq!(each(&json!(walls), "baseline"), json!(["true 1", "true 2"]));
    assert!(!sandbox.run("report").stdout.contains("different output"));
    sandbox.run("report --format markdown").says("| n | true {n} | echo {n} |");
}

#[test]
fn a_caveat_that_asks_nothing_of_the_reader_waits_for_verbose() {
    let sandbox = harness(&[2000], "Case");
    let report = sandbox.json("inspect");
    let hardware = caveat(&report, "hardware-profile").unwrap();
    let text = sandbox.run("report").stdout;
    assert!([hardware, "container", "different output"].iter().all(|words| !text.contains(words)), "{text}");
    sandbox.run("report -v").says(hardware);
    sandbox.run("bench -r 2 'echo a' 'echo b'").says("print different output");
}

#[test]
fn a_run_has_one_standard_deviation_and_a_constant_has_none() {
    let sandbox = Sandbox::with_suite(
        "[[benchmark]]\nname = 'a'\ncommand = 'echo 7 $((10 + 10 * RUNPROOF_ITERATION))'\nwarmups = 0
        metrics.fixed = { regex = '^(7)', better = 'lower' }\nmetrics.rising = { regex = ' (\\d+)', better = 'lower' }",
    );
    let text = sandbox.run("run -r 3").says("mean 20 ± 10 ").stdout.clone();
    assert!(!text.lines().find(|line| line.contains("fixed")).unwrap().contains('±'), "{text}");
    sandbox.run("report --format csv").says(",20,10,");
    sandbox.run("report --format github-action-benchmark").says("± 10\"");
}
