//! The flags and exports that `bench` shares with hyperfine.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::{Sandbox, caveat, each, list, number, samples};

fn commands(line: &str) -> Value {
    each(&Sandbox::new().json(&format!("bench -r 1 {line}"))["results"], "command")
}

fn export(sandbox: &Sandbox, name: &str) -> Value {
    serde_json::from_str(&sandbox.read(name)).unwrap()
}

#[test]
fn parameters_combine_and_are_substituted_once() {
    assert_eq!(list(&commands("-P a 1 2 -L b x,y 'echo {a}{b}'")).len(), 4);
    assert_eq!(commands("-P n 2147483647 2147483647 'true {n}'"), json!(["true 2147483647"]));
    assert_eq!(commands("-P n 0.1 0.3 -D 0.1 'true {n}'"), json!(["true 0.1", "true 0.2", "true 0.3"]));
    assert_eq!(commands("-L a '{b}' -L b x 'echo {a} {b}'"), json!(["echo {b} x"]));
    assert_eq!(
        commands(r#"-L a 'x\,y' "awk '{print}' /dev/null v={a}""#),
        json!(["awk '{print}' /dev/null v=x,y"])
    );
    Sandbox::new().run("bench -P n 1 1000000000 'true {n}'").exits(2).says("10000");
}

#[test]
fn each_parameters_own_build_is_measured() {
    let sandbox = Sandbox::new();
    sandbox.json("bench -r 3 -L cc gcc,clang -s 'echo {cc} >a.out' 'grep -qx {cc} a.out'");
}

#[test]
fn run_counts_are_bounds_and_the_iteration_is_told() {
    let sandbox = Sandbox::new();
    assert_eq!(samples(&sandbox.json("bench -w 1 -M 2 'echo $HYPERFINE_ITERATION >>log'"), 0).len(), 2);
    assert_eq!(sandbox.log("log"), "warmup-0 0 1");
    assert!(samples(&sandbox.json("bench -m 14 true 'sleep 0.01'"), 1).len() >= 14);
    sandbox.run("bench -m 3 -M 2 true").exits(2);
}

#[test]
fn flags_of_version_1_are_never_misread() {
    let sandbox = Sandbox::new();
    sandbox.run("bench -S bash true").exits(2).says("--shell");
    sandbox.run("bench --time-unit millisecond true").exits(2).says("--metrics");
    sandbox.run("bench --reference true false").exits(2).says("first");
}

#[test]
fn an_export_to_stdout_stands_alone_in_version_2() {
    let export =
        Sandbox::new().run("bench -r 2 --export-json - -n nap -L t 0.01 'sleep {t}'").exits(0).json();
    let result = &export["results"][0];
    assert!(export["schema_version"] == 2 && result["command"] == "sleep 0.01" && result["name"] == "nap");
    let wall = &result["measurements"][1]["time_wall_clock"];
    assert!(number(&wall["value"]) >= 0.01 && wall["unit"] == "second");
}

#[test]
fn the_exports_are_the_reports_own_formats() {
    let sandbox = Sandbox::new();
    for (flag, format) in
        [("json", "hyperfine-json"), ("csv", "csv"), ("asciidoc", "asciidoc"), ("orgmode", "orgmode")]
    {
        sandbox.json(&format!("bench -r 2 --export-{flag} out true 'sleep 0.001'"));
        assert_eq!(
            sandbox.run(&format!("report latest --format {format}")).exits(0).stdout,
            sandbox.read("out")
        );
    }
    sandbox.json("bench -r 2 --export-markdown out true 'sleep 0.001'");
    assert!(sandbox.read("out").starts_with("| Command | Mean Wall Time"));
}

#[test]
fn an_export_that_cannot_be_written_is_refused_before_measuring() {
    let sandbox = Sandbox::new();
    sandbox.run("bench --export-json no/such/e.json 'touch measured'").exits(2).says("no/such");
    assert!(!sandbox.path("measured").exists());
}

#[test]
fn an_interrupted_export_is_whole_and_marked() {
    let sandbox = Sandbox::new();
    sandbox.write("old.json", "old");
    let running =
        sandbox.start_trapped("bench -r 50 -c 'touch cleaned' --export-json old.json './workload trapped 2'");
    assert_eq!(sandbox.read("old.json"), "old");
    running.signal(Signal::SIGINT);
    running.finish().exits(130);
    let export = export(&sandbox, "old.json");
    assert!(
        export["metadata"]["runproof"]["partial"] == true
            && list(&export["results"][0]["measurements"]).len() == 2,
        "{export}"
    );
    assert!(sandbox.path("cleaned").exists());
}

#[test]
fn an_export_survives_a_reader_that_leaves() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.shell("$RUNPROOF bench -r 2 --export-json e.json true true | true").exits(0).stderr,
        ""
    );
    assert_eq!(list(&export(&sandbox, "e.json")["results"]).len(), 2);
}

#[test]
fn a_counter_is_read_or_is_unavailable_with_the_reason() {
    let report = Sandbox::new().json("bench -r 2 --metrics instructions true");
    let counted = report["results"][0]["summary"]["instructions"]["min"].as_f64();
    assert_ne!(
        counted.is_some_and(|count| count > 1000.0),
        caveat(&report, "counter-unavailable").is_some(),
        "{report}"
    );
}

#[test]
fn cold_files_are_read_from_the_disk_each_time() {
    // The temporary folder may be in memory, and the build folder is not.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let data = folder.path().join("data");
    std::fs::write(&data, vec![7; 4 << 20]).unwrap();
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(data, sandbox.path("data")).unwrap();
    let reads = |flags: &str| {
        let report = sandbox.json(&format!("bench -w 1 -r 2 {flags} 'cat data'"));
        number(&samples(&report, 0)[1]["io"]["read_bytes"])
    };
    assert!(reads("--cold data") >= 4e6 && reads("") < 1e6);
}
