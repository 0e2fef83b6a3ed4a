//! `report`: each format, and what it does with a user's text.

use serde_json::json;

use crate::support::Sandbox;

#[test]
fn a_command_stays_text_in_every_format() {
    let sandbox = Sandbox::new();
    sandbox.json("bench -r 2 -n '=1+1' -n 'a|`b`\n<script>' true true");
    let report =
        |format: &str| sandbox.run(&format!("report latest --format {format}")).exits(0).stdout.clone();
    for page in [report("html"), report("junit"), sandbox.run("history --format html").stdout] {
        assert!(!page.contains("<script>") && page.contains("&lt;script&gt;"), "{page:.2000}");
    }
    let rows: Vec<_> =
        csv::Reader::from_reader(report("csv").as_bytes()).records().map(Result::unwrap).collect();
    assert_eq!((&rows[0][0], &rows[1][0]), ("'=1+1", "a|`b`\n<script>"));
    let markdown = report("markdown");
    let widths: Vec<_> = markdown
        .lines()
        .filter(|line| line.starts_with('|'))
        .map(|row| row.replace("\\|", "").matches('|').count())
        .collect();
    assert!(widths[0] > 2 && widths.iter().all(|&width| width == widths[0]), "{markdown}");
}

#[test]
fn a_crashed_run_has_a_page_that_needs_no_network() {
    let sandbox = Sandbox::new();
    sandbox.crash("bench -r 9 './workload trapped 4'");
    assert_eq!(sandbox.run("report latest --format html -o page.html").exits(0).stdout, "");
    let page = sandbox.read("page.html");
    assert!(page.contains("crashed") && page.contains("runproof resume") && page.contains("<svg"));
    assert!(!page.contains(" src=") && !page.contains("<link") && !page.contains("href=\"http"));
}

#[test]
fn formats_for_other_tools_keep_the_directions_apart() {
    let sandbox = Sandbox::with_suite(
        "[[benchmark]]\nname = 'a'\ncommand = 'echo 7'\nrepetitions = 2\nmetrics.rate = { regex = '(.+)', unit = 'rows/s', better = 'higher' }",
    );
    sandbox.json("run");
    let read = |flags: &str| sandbox.run(&format!("report latest --format {flags}")).exits(0).json();
    assert_eq!(read("bencher")["a"]["rate"]["value"], json!(7.0));
    sandbox.run("report latest --format github-action-benchmark -o out").exits(0);
    let has_rate = |name| sandbox.read(&format!("out/custom{name}IsBetter.json")).contains("rows/s");
    assert!(has_rate("Bigger") && !has_rate("Smaller"));
}

#[test]
fn completions_and_the_manual_know_the_flags() {
    let sandbox = Sandbox::new();
    for shell in ["bash", "zsh", "fish"] {
        sandbox.run(&format!("completions {shell}")).exits(0).says("check-history");
    }
    sandbox.run("man --output-dir pages").exits(0);
    assert!(sandbox.read("pages/runproof-bench.1").contains("warmup"));
}

#[test]
fn an_export_adds_to_a_stream_and_keeps_a_files_mode() {
    let sandbox = Sandbox::new();
    let script = "echo first >log; touch private; chmod 600 private
        $RUNPROOF bench -r 1 --export-csv /dev/stdout --export-orgmode /dev/fd/3 --export-json private true >>log 3>>log
        cat log; stat -c mode=%a private";
    sandbox.shell(script).exits(0).says("first").says("command,").says("|--+").says("mode=600");
}

#[test]
fn a_reported_metric_keeps_its_own_unit_and_takes_no_other_figures_place() {
    let benchmark = |unit: &str| {
        format!(
            "[[benchmark]]\nname = '{unit}'\ncommand = 'echo 7'\nmetrics.latency = {{ regex = '(7)', better = 'lower', unit = '{unit}' }}\n"
        )
    };
    let sandbox = Sandbox::with_suite(&(benchmark("ms") + &benchmark("min")));
    sandbox.run("run -r 1 --format csv").says(",ms,7,").says(",min,7,");
    let tracked = sandbox.run("report --format bencher").json();
    assert!(tracked["ms"]["latency"]["value"] != 7.0 && tracked["ms"]["latency-reported"]["value"] == 7.0);
}

#[test]
fn values_beyond_drawing_cost_only_their_chart() {
    let sandbox =
        Sandbox::with_suite("[[benchmark]]\nname = 'a'\ncommand = 'true'\nmatrix.n = [-1.7e308, 1.7e308]");
    sandbox.run("run -r 2 --format html").exits(0).says("Samples in order");
}

#[test]
fn junit_holds_only_characters_that_xml_allows() {
    let sandbox = Sandbox::new();
    sandbox.write("said", "a\u{fffe}\u{ffff}\u{1}\u{1b}b");
    sandbox.run("bench -r 1 -n 'n\u{fffe}' 'cat said; false'").exits(1);
    let junit = &sandbox.run("report latest --format junit").stdout;
    let is_forbidden = |letter: char| matches!(letter, '\0'..='\u{8}' | '\u{b}' | '\u{c}' | '\u{e}'..='\u{1f}' | '\u{fffe}' | '\u{ffff}');
    assert!(junit.contains("<failure") && !junit.contains(is_forbidden), "{junit:?}");
}

#[test]
fn each_unit_of_a_go_benchmark_has_a_name_for_bencher_and_a_column_in_csv() {
    let sandbox = Sandbox::with_suite(
        "[[benchmark]]\nname = 'a'\nharness = 'go'\ncommand = 'cat said'\nrepetitions = 1",
    );
    sandbox.write("said", "Unit % better=lower\nUnit µ better=lower\nBenchmarkA-2 10 5 ns/op 7 % 8 µ\n");
    sandbox.json("run");
    let all = sandbox.run("report latest --format bencher").exits(0).json();
    let measures: Vec<&String> =
        all.as_object().unwrap().values().flat_map(|one| one.as_object().unwrap().keys()).collect();
    assert!(
        measures.iter().any(|name| *name == "percent") && measures.iter().all(|name| !name.is_empty()),
        "{all}"
    );
    assert!(sandbox.run("report latest --format csv").exits(0).stdout.matches("BenchmarkA").count() >= 3);
}
