//! `recover` and `resume`.

use std::fs;

use journal::{Event, Identity, PidSpace, Resource, Role, Supervision, Writer};
use nix::sys::signal::Signal;
use runproof::internals::{identify, pid_space};
use serde_json::{Value, json};

use crate::support::{Running, Sandbox, WORKLOAD, caveat, contents, each, list, samples};

const SUITE: &str = r#"
build = { command = "echo build >>log; cp -L workload tool", artifacts = ["tool"] }
[[benchmark]]
name = "a"
command = "./tool trapped 3"
repetitions = 5
setup = "echo setup >>log"
prepare = "echo $RUNPROOF_ITERATION >>log"
cleanup = "echo cleanup $SCRATCH >>log"
"#;

#[test]
fn recovery_writes_the_report_and_is_idempotent() {
    let sandbox = Sandbox::with_suite(SUITE);
    sandbox.crash("run");
    sandbox
        .run("recover")
        .exits(0)
        .says("crashed, 3 samples kept; cleanup proven")
        .says("owed: the cleanup hook");
    let after = contents(&sandbox.store());
    sandbox.run("recover").exits(0).says("owed");
    sandbox.run("recover latest").exits(0);
    assert!(contents(&sandbox.store()) == after && !sandbox.read("log").contains("cleanup"));
    let report = sandbox.json("inspect latest");
    assert_eq!(
        serde_json::from_slice::<Value>(&fs::read(sandbox.folder_of(&report).join("report.json")).unwrap())
            .unwrap(),
        report
    );
}

#[test]
fn a_live_run_is_left_alone_and_so_is_a_copy_of_it() {
    let sandbox = Sandbox::with_suite(SUITE);
    let running = sandbox.start_trapped("run");
    sandbox.run("recover").exits(0).says("left alone");
    sandbox.run("resume latest").exits(2).says("still going on");
    sandbox.shell("cp -r ../store ../copy; $RUNPROOF recover --store ../copy").exits(0).says("left alone");
    sandbox.remove("trap");
    running.finish().exits(0);
}

#[test]
fn a_new_run_first_recovers_the_crashed_ones() {
    let sandbox = Sandbox::with_suite(SUITE);
    sandbox.start_trapped("run").kill_with(&["runproof-guard", "runproof-keeper"]);
    assert!(!sandbox.is_deserted());
    sandbox.run("bench -r 1 'flock -n alive true'").exits(0).says("crashed, 3 samples kept");
}

#[test]
fn owed_hooks_run_once_and_only_on_request() {
    let sandbox = Sandbox::with_suite(SUITE);
    sandbox.crash("run");
    sandbox.run("recover").exits(0);
    for _ in 0..2 {
        sandbox.run("recover --run-hooks").exits(0);
        assert_eq!(sandbox.read("log").matches("cleanup").count(), 1);
    }
    let report = sandbox.json("inspect latest");
    assert!(
        report["owed_hooks"] == json!([]) && report["status"] == "crashed" && report["cleanup"] == "proven"
    );
}

#[test]
fn recorded_commands_do_not_run_with_other_variables_or_from_a_copy() {
    let sandbox = Sandbox::with_suite(SUITE);
    let with_scratch = |line: &str, value: &str| Running::start(sandbox.command(line).env("SCRATCH", value));
    sandbox.write("trap", "");
    let running = with_scratch("run", "/mine");
    sandbox.wait_for_file("hanging");
    running.kill_supervisor();
    sandbox.remove("trap");
    sandbox.shell("cp -r ../store ../copy").exits(0);
    for line in ["recover --run-hooks", "resume latest"] {
        sandbox.run(line).exits(2).says("$SCRATCH, which was set, and is now unset");
        with_scratch(line, "/other").finish().exits(2).says("another value");
        with_scratch(&format!("{line} --store ../copy"), "/mine").finish().exits(2).says("imported or moved");
    }
    assert!(!sandbox.read("log").contains("cleanup"));
    Running::start(sandbox.command("recover --run-hooks").env("SCRATCH", "/mine").current_dir("/"))
        .finish()
        .exits(0);
    assert!(sandbox.read("log").ends_with("cleanup /mine\n"));
}

#[test]
fn resume_sets_up_and_warms_up_again_and_takes_only_the_missing_samples() {
    let sandbox = Sandbox::with_suite(SUITE);
    sandbox.crash("run");
    let before = sandbox.json("inspect latest");
    let after = sandbox.json("resume latest");
    assert_eq!(sandbox.log("log"), "build setup warmup-0 0 1 2 3 setup warmup-0 3 4 cleanup");
    assert!(
        after["status"] == "checks_passed"
            && after["run_id"] == before["run_id"]
            && samples(&after, 0).starts_with(samples(&before, 0))
    );
    assert_eq!(each(&after["results"][0]["samples"], "epoch"), json!([0, 0, 0, 1, 1]));
    assert!(caveat(&after, "resumed").is_some() && after["owed_hooks"] == json!([]));
    sandbox.run("inspect latest").says("resumed");
    sandbox.run("resume latest").exits(2).says("has ended as checks_passed");
}

#[test]
fn an_interrupted_comparison_resumes_to_a_verdict() {
    let sandbox = Sandbox::new();
    let running = sandbox.start_trapped("bench --json './workload trapped 2' 'sleep 0.1'");
    running.signal(Signal::SIGINT);
    assert_eq!(running.finish().exits(130).json()["comparisons"][0]["rounds"], 2);
    sandbox.remove("trap");
    assert_eq!(sandbox.json("resume latest")["comparisons"][0]["verdict"], "slower");
}

#[test]
fn resume_names_what_has_changed() {
    let changes = [
        ("echo >>tool", "an artifact changed: tool"),
        ("echo >>runproof.toml", "the suite changed"),
        ("echo more >>notes", "the source changed: notes"),
        ("git commit -qm next --allow-empty", "the source was at commit"),
    ];
    for (change, message) in changes {
        let sandbox = Sandbox::with_suite(SUITE);
        sandbox.write("notes", "");
        sandbox.commit();
        sandbox.crash("run");
        sandbox.shell(change).exits(0);
        sandbox.run("resume latest").exits(2).says(message);
    }
    let sandbox = Sandbox::new();
    sandbox.shell("cp -L workload tool").exits(0);
    sandbox.crash("bench -r 3 -s true './tool trapped 0'");
    sandbox.shell("cp /bin/true tool").exits(0);
    sandbox.run("resume latest").exits(2).says("a measured file changed").says("/tool");
}

/// Makes a crashed run whose journal names `keeper`, on a host and in a PID space of our choosing.
fn forge(sandbox: &Sandbox, keeper: Identity, alter: impl FnOnce(&mut journal::Origin, &mut PidSpace)) {
    let path = sandbox.folder_of(&sandbox.json("bench -r 1 true")).join("journal.redb");
    let mut state = journal::read(&path).unwrap();
    let mut pids = pid_space().unwrap();
    alter(&mut state.origin, &mut pids);
    for name in ["journal.redb", "report.json", "summary.json"] {
        fs::remove_file(path.with_file_name(name)).unwrap();
    }
    fs::remove_dir_all(sandbox.store().join("index")).unwrap();
    let supervisor = Identity { start_time: 1, ..keeper };
    let events = vec![
        Event::Supervised(Supervision { supervisor, pids }),
        Event::Acquired(Resource::Keeper { role: Role::Measure, keeper, guard: keeper }),
    ];
    Writer::create(&path, Event::Created(Box::new(state.origin), Box::new((*state.plan).clone())), events)
        .unwrap();
}

#[test]
fn a_process_that_merely_has_a_recorded_pid_is_never_signalled() {
    type Alter = fn(&mut journal::Origin, &mut PidSpace);
    let cases: [(u64, Alter, &str, i32); 4] = [
        (1, |_, _| {}, "none_found", 0),
        (0, |_, pids| pids.boot_id.push('x'), "proven", 0),
        (0, |_, pids| pids.namespace += 1, "unknown", 5),
        (0, |origin, pids| (origin.host.name, pids.boot_id) = ("other".into(), "other".into()), "unknown", 5),
    ];
    for (earlier, alter, grade, code) in cases {
        let sandbox = Sandbox::new();
        let bystander = Running::start(sandbox.program(&*WORKLOAD).arg("hang"));
        let identity = identify(bystander.pid()).unwrap();
        forge(&sandbox, Identity { start_time: identity.start_time - earlier, ..identity }, alter);
        assert_eq!(sandbox.run("recover --json").exits(code).json()["runs"][0]["cleanup"], grade);
        assert_ne!(bystander.state(), 'Z');
        sandbox.shows_everywhere("latest", if code == 5 { "unclean" } else { "crashed" }, grade);
        if code == 5 {
            sandbox.run("resume latest").exits(5);
        }
    }
}

#[test]
fn resume_refuses_another_machine_or_user() {
    type Alter = fn(&mut journal::Origin, &mut PidSpace);
    let cases: [(Alter, &str); 2] = [
        (|origin, _| origin.host.cpu_model = Some("Z80".into()), "CPU was Z80"),
        (|origin, _| origin.user += 1, "another user"),
    ];
    for (alter, message) in cases {
        let sandbox = Sandbox::new();
        forge(&sandbox, Identity { pid: i32::MAX, start_time: 1 }, alter);
        sandbox.run("resume latest").exits(2).says(message);
    }
}

#[test]
fn a_journal_that_cannot_grow_stops_the_run_cleans_up_and_stays_readable() {
    let sandbox = Sandbox::new();
    let line = "bench -r 1000000 -s './workload leave daemon' -c 'touch cleaned' true";
    sandbox.shell(&format!("ulimit -f 2500; exec $RUNPROOF {line}")).exits(70).says("File too large");
    assert!(sandbox.is_deserted() && sandbox.path("cleaned").exists());
    assert!(!samples(&sandbox.json("inspect latest"), 0).is_empty());
    assert_eq!(list(&sandbox.json("recover")["runs"])[0]["cleanup"], "proven");
}

#[test]
fn a_sample_from_a_receipt_claims_no_figure_for_its_tree() {
    let sandbox = Sandbox::new();
    sandbox.crash("bench -r 2 -C './workload trapped 0' './workload private 20'");
    let report = sandbox.json("resume latest");
    assert_eq!(each(&report["results"][0]["samples"], "memory_source"), json!(["unobserved", "sampled_pss"]));
    assert_eq!(report["results"][0]["summary"]["peak_memory_bytes"]["n"], 1);
}

#[test]
fn a_cleanup_hook_that_fails_after_a_signal_does_not_spoil_the_resume() {
    let sandbox = Sandbox::new();
    let running = sandbox.start_trapped("bench -r 2 -c 'rm made' './workload trapped 0; touch made'");
    running.signal(Signal::SIGINT);
    running.finish().exits(130).says("after the last sample, the cleanup hook");
    sandbox.remove("trap");
    assert_eq!(samples(&sandbox.json("resume latest"), 0).len(), 2);
}

#[test]
fn a_script_that_git_does_not_know_must_be_unchanged_too() {
    let sandbox = Sandbox::new();
    sandbox.write("job.sh", "./workload trapped 1");
    sandbox.crash("bench -r 3 'sh -e job.sh'");
    sandbox.write("job.sh", "true");
    sandbox.run("resume").exits(2).says("job.sh");
}
