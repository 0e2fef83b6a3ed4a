//! `bench`: order, shells, input and output, and what a run keeps.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{Running, Sandbox, caveat, contents, each, list, samples};

const THREE: &str = "'echo a >>log' 'echo b >>log' 'echo c >>log'";

#[test]
fn the_summary_shows_time_memory_and_the_cleanup_grade_without_colour_in_a_pipe() {
    let done = Sandbox::new().run("bench -r 5 true");
    done.exits(0)
        .says("5 samples")
        .says("wall")
        .says("mean")
        .says("cpu")
        .says("memory")
        .says("passed · cleanup proven");
    assert!(!done.stdout.contains('\x1b') && done.stderr.is_empty(), "{done:?}");
}

#[test]
fn without_a_count_it_takes_at_least_ten_samples_and_no_warmup() {
    let sandbox = Sandbox::new();
    let taken = samples(&sandbox.json("bench 'echo >>log; sleep 0.06'"), 0).len();
    assert!(taken >= 10);
    assert_eq!(sandbox.read("log").len(), taken);
}

#[test]
fn the_first_round_is_as_given_and_the_rest_follow_from_the_recorded_seed() {
    let order = |flags: &str| {
        let sandbox = Sandbox::new();
        let seed = sandbox.json(&format!("bench -r 12 {flags} {THREE}"))["seed"].clone();
        (sandbox.read("log").replace('\n', ""), seed)
    };
    let (first, seed) = order("");
    let rounds: Vec<&[u8]> = first.as_bytes().chunks(3).collect();
    assert!(rounds.iter().all(|round| b"abc".iter().all(|letter| round.contains(letter))), "{first}");
    assert!(rounds[0] == b"abc" && rounds.iter().any(|round| round != b"abc"), "{first}");
    assert_eq!(order(&format!("--seed {seed}")).0, first);
    assert_ne!(order("--seed 1").0, order("--seed 2").0);
}

#[test]
fn sequential_order_runs_one_after_another_and_is_unpaired() {
    let sandbox = Sandbox::new();
    let report = sandbox.json(&format!("bench -r 2 --order sequential {THREE}"));
    assert_eq!(sandbox.log("log"), "a a b b c c");
    assert!(report["comparisons"][0]["paired"] == false && caveat(&report, "unpaired").is_some());
}

#[test]
fn one_command_that_needs_a_shell_gives_one_to_all() {
    let sandbox = Sandbox::new();
    let shells = |line: &str| each(&sandbox.json(&format!("bench -r 1 {line}"))["results"], "shell");
    assert_eq!(shells(r#"true "echo 'a|b' \"c;d\" e\\&f""#), json!([null, null]));
    for needy in ["echo a | cat", ":", "A=1 true", "echo $HOME", "echo *", "cd /", "echo ~", "true\ntrue"] {
        assert_eq!(shells(&format!("true '{needy}'")), json!(["/bin/sh", "/bin/sh"]), "{needy}");
    }
    assert_eq!(shells("-S true"), json!(["/bin/sh"]));
    assert_eq!(shells("--shell 'sh -u' true"), json!(["sh -u"]));
    assert_eq!(shells("-N 'echo $HOME * http://x/?a=1&b=2'"), json!([null]));
}

#[test]
fn an_operator_without_a_shell_is_refused() {
    let sandbox = Sandbox::new();
    for command in
        ["echo hi > out.txt", "echo hi>out.txt", "true 2>out.txt", "true && true", "true; true", "true | cat"]
    {
        sandbox.run(&format!("bench -N '{command}'")).exits(2).says("needs a shell");
    }
    assert!(!sandbox.store().exists() && !sandbox.path("out.txt").exists());
}

#[test]
fn a_shells_start_up_is_shown_and_never_subtracted() {
    let report = Sandbox::new().json("bench -r 200 ':'");
    assert!(samples(&report, 0).iter().all(|sample| sample["wall_ns"].as_u64() > Some(10_000)));
    assert!(caveat(&report, "shell").unwrap().contains("start-up"));
}

#[test]
fn stdin_is_empty_or_the_named_input_and_output_goes_to_a_pipe() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "one\n");
    sandbox.shell("echo secret | $RUNPROOF bench -r 2 'cat >>none; test -p /dev/stdout'").exits(0);
    sandbox.json("bench -r 2 --input in 'cat >>file'");
    sandbox.shell("echo two | $RUNPROOF bench -r 3 --input /dev/stdin 'cat >>piped'").exits(0);
    assert_eq!(["none", "file", "piped"].map(|name| sandbox.log(name)), ["", "one one", "two two two"]);
    sandbox.run("bench --input missing cat").exits(2).says("missing");
}

#[test]
fn shown_output_never_mixes_with_json() {
    let done = Sandbox::new().run("bench -r 1 --json --show-output 'echo hello'");
    assert!(done.json()["status"] == "checks_passed" && done.stderr == "hello\n");
}

#[test]
fn a_run_keeps_a_small_private_folder_whatever_it_prints() {
    let sandbox = Sandbox::new();
    let report = sandbox.json("bench -r 10 'seq 200000' 'seq 200001'");
    let folder = sandbox.folder_of(&report);
    assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    assert!(contents(&folder).iter().map(|(_, bytes)| bytes.len()).sum::<usize>() < 200_000);
    let saved: Value = serde_json::from_slice(&fs::read(folder.join("report.json")).unwrap()).unwrap();
    assert!(
        saved == report && sandbox.json("inspect latest") == report && folder.join("request.json").exists()
    );
}

#[test]
fn ambient_values_reach_the_workload_and_never_the_store() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(r#"bench -r 1 -c 'true "$SECRET"' 'echo "$SECRET $TMPDIR" >seen'"#);
    Running::start(command.env("SECRET", "hunter2-hunter2").env("TMPDIR", "/var/tmp")).finish().exits(0);
    assert_eq!(sandbox.log("seen"), "hunter2-hunter2 /var/tmp");
    for (path, bytes) in contents(&sandbox.store()) {
        assert!(!bytes.windows(7).any(|part| part == b"hunter2"), "{}", path.display());
    }
}

#[test]
fn a_run_records_its_commit_its_executable_and_its_host() {
    let sandbox = Sandbox::new();
    sandbox.script("tool", "true");
    let commit = sandbox.commit();
    let report = sandbox.json("bench -r 1 ./tool");
    assert!(
        report["source"]["commit"] == commit
            && report["source"]["dirty"] == false
            && report["host"]["kernel"].is_string()
    );
    let digest = sandbox.shell("sha256sum tool").stdout[..64].to_owned();
    assert_eq!(report["results"][0]["executable"]["sha256"], digest);
    sandbox.script("tool", "true; true");
    assert_eq!(sandbox.json("bench -r 1 ./tool")["source"]["dirty"], true);
    assert!(Sandbox::new().json("bench -r 1 true")["source"]["unavailable"].is_string());
}

#[test]
fn names_and_output_need_not_be_utf8() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("").join(OsStr::from_bytes(b"caf\xe9")), b"\xff\xfe").unwrap();
    let done =
        Running::start(sandbox.command("bench -r 2 --json").arg(OsStr::from_bytes(b"cat caf\xe9"))).finish();
    assert_eq!(samples(&done.exits(0).json(), 0).len(), 2);
}

#[test]
fn a_closed_stdout_loses_nothing() {
    let sandbox = Sandbox::new();
    let done = sandbox.shell("$RUNPROOF bench -r 300 --json true | true");
    assert_eq!((done.stderr.as_str(), samples(&sandbox.json("inspect latest"), 0).len()), ("", 300));
}

#[test]
fn every_actor_logs_in_a_span_of_its_own() {
    let sandbox = Sandbox::with_suite("build.command = 'true'\n[[benchmark]]\nname = 'a'\ncommand = 'true'");
    let done = sandbox.run("run -r 1 -v --log-format json");
    let spans: Value = done
        .stderr
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["span"]["name"].clone())
        .collect();
    for actor in ["supervisor", "build", "worker", "sampler", "validator", "cleanup"] {
        assert!(list(&spans).contains(&json!(actor)), "{actor} in {spans}");
    }
    Running::start(sandbox.command("run -r 1").env("RUST_LOG", "info")).finish().says("batch ended");
}

#[test]
fn absurd_values_are_refused_before_anything_is_created() {
    let sandbox = Sandbox::new();
    let cases = [
        ("-r 0 true", "from 1 to 1000000"),
        ("-r 99999999999 true", "from 1 to 1000000"),
        ("--timeout 1,5s true", "ambiguous"),
        ("--timeout soon true", "not a duration"),
        ("--threshold 0.05 true", "0.05% or 5%"),
        ("--cpus 4000 true", "not available"),
        ("--gate speed true", "no metric"),
        ("-p a -p b -p c true true", "once for each"),
        ("''", "empty"),
        (r#""echo 'open""#, "never closed"),
    ];
    for (line, message) in cases {
        sandbox.run(&format!("bench {line}")).exits(2).says(message);
    }
    assert!(!sandbox.store().exists());
}

#[test]
fn a_bound_holds_when_a_round_takes_several_batches() {
    let sandbox = Sandbox::new();
    for seed in 0..6 {
        let report = sandbox.json(&format!("bench -M 2 --seed {seed} -P n 1 50 'true {{n}}'"));
        assert!((0..50).all(|result| samples(&report, result).len() == 2), "seed {seed}");
    }
}

#[test]
fn a_bound_holds_in_blocks() {
    let report = Sandbox::new().json("bench -M 3 -s 'sleep 0.02' -s 'sleep 0.021' true 'true x'");
    assert_eq!((samples(&report, 0).len(), samples(&report, 1).len()), (3, 3));
}

#[test]
fn a_metric_may_be_named_as_in_hyperfine_or_as_in_the_report() {
    let sandbox = Sandbox::new();
    sandbox.run("bench -r 2 --metrics cpu_ns:ms --gate time_cpu true true").exits(0).says("cpu time");
    assert_eq!(sandbox.json("history --metric time_cpu")["series"][0]["metric"], "cpu_ns");
}
