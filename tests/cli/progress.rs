//! Progress lines, `progress.log` and `watch`.

use std::fs;

use nix::sys::signal::Signal;

use crate::support::{Running, Sandbox, samples, wait_for};

fn line(phase: &str) -> String {
    format!("RUNPROOF_PROGRESS/1 phase={phase} repetition=1 completed=2 total=5 failed=1 elapsed=0.250")
}

fn saved(sandbox: &Sandbox) -> String {
    let run = fs::read_dir(sandbox.store().join("runs")).into_iter().flatten().flatten().next();
    run.and_then(|run| fs::read_to_string(run.path().join("progress.log")).ok()).unwrap_or_default()
}

fn printing(script: &str) -> Sandbox {
    let sandbox = Sandbox::with_suite(
        "benchmark = [{ name = 'a', command = './print', warmups = 0, repetitions = 1, cleanup = 'true' }]",
    );
    sandbox.script("print", script);
    sandbox
}

#[test]
fn only_a_whole_valid_line_reaches_the_channel_and_it_survives_a_failure() {
    let good = line("oracle");
    let split = line("validate").replace("total", "to'; sleep 0.05; printf '%s\\n' 'tal");
    let sandbox = printing(&format!(
        "echo '{good}' >&2; sleep 0.05; printf '{split}'; echo '{good} hunter2'; echo 'hunter2 {good}'; exit 1"
    ));
    sandbox.run("run").exits(1);
    assert_eq!(saved(&sandbox), line("validate") + "\n");
    sandbox.run("inspect latest").says(&line("validate"));
}

#[test]
fn the_latest_line_survives_cancellation_in_each_phase_and_a_crash() {
    let phases = ["oracle", "initialize", "warmup", "prepare", "measure", "validate", "complete"];
    for (phase, signal) in
        phases.into_iter().zip([Signal::SIGINT, Signal::SIGTERM, Signal::SIGKILL].into_iter().cycle())
    {
        let sandbox = printing(&format!("echo '{}'; ./workload hang", line(phase)));
        let running = sandbox.start("run");
        wait_for("the line", || saved(&sandbox) == line(phase) + "\n");
        running.signal(signal);
        running.finish().exits(if signal == Signal::SIGKILL { -9 } else { 128 + signal as i32 });
        sandbox.run("inspect latest").says(&line(phase));
    }
}

#[test]
fn each_of_our_own_phases_has_a_line_and_a_heartbeat_even_when_silent() {
    for (phase, said, keys) in [
        ("build", "building", "build.command = 'HANG'"),
        ("initialize", "setting up a", "defaults.setup = 'HANG'"),
        ("warmup", "warming up a", ""),
        ("measure", "measuring a", "defaults.warmups = 0"),
    ] {
        let suite = format!("heartbeat = '20ms'\n{keys}\nbenchmark = [{{ name = 'a', command = 'HANG' }}]");
        let sandbox = Sandbox::with_suite(&suite.replace("HANG", "./workload hang"));
        let running = sandbox.start("run");
        wait_for("three heartbeats", || running.stderr().matches(said).count() > 3);
        running.signal(Signal::SIGTERM);
        running.finish().exits(143);
        assert!(saved(&sandbox).contains(&format!("phase={phase}")));
    }
}

#[test]
fn a_log_gets_a_few_readable_lines_however_many_benchmarks_there_are() {
    let sandbox = Sandbox::with_suite(
        "build.command = 'true'\n[[benchmark]]\nname = 'a{n}'\ncommand = 'true'\nmatrix.n = [1, 2, 3, 4, 5, 6]",
    );
    let done = sandbox.run("run -r 1 --heartbeat 1h");
    let told: Vec<&str> = done.exits(0).stderr.lines().map(|line| line.split_once("] ").unwrap().1).collect();
    assert_eq!(told, ["building", "measuring a1 (1 of 6)"]);
}

#[test]
fn a_checked_workers_phases_stay_machine_lines() {
    let sandbox = Sandbox::with_suite("benchmark = [{ name = 'w', worker = true, command = './print' }]");
    sandbox
        .script("print", &format!("echo '{}'; echo '{} hunter2'; exit 1", line("oracle"), line("validate")));
    let done = sandbox.run("run");
    let phase =
        |told: &str| Some(told.strip_prefix("w: RUNPROOF_PROGRESS/1 phase=")?.split(' ').next()?.to_owned());
    assert_eq!(done.exits(1).stderr.lines().filter_map(phase).collect::<Vec<_>>(), ["measure", "oracle"]);
}

#[test]
fn a_flood_of_lines_and_a_stalled_reader_change_no_result() {
    let sandbox = printing(&format!("yes '{}\n{}' | head -n 2000000", line("oracle"), line("measure")));
    let script = "mkfifo stalled; exec 3<>stalled; timeout 1 cat /dev/zero >&3 || true; $RUNPROOF run -r 3 --heartbeat 1ms --json 2>&3";
    assert_eq!(samples(&sandbox.shell(script).exits(0).json(), 0).len(), 3);
}

#[test]
fn watch_follows_a_run_until_it_ends_or_crashes() {
    for crashes in [false, true] {
        let sandbox = printing(&format!("echo '{}'; ./workload trapped 0", line("validate")));
        let running = sandbox.start_trapped("run");
        let watcher = sandbox.start("watch latest");
        wait_for("the line", || watcher.stderr().contains(&line("validate")));
        if crashes {
            running.kill_supervisor();
        }
        sandbox.remove("trap");
        watcher.finish().exits(0).says(if crashes { "crashed" } else { "Passed" });
    }
}

#[test]
fn watch_shows_the_progress_that_an_outer_command_swallows_and_ends_as_it_does() {
    let sandbox = printing(&format!("echo '{}'; exit 1", line("validate")));
    sandbox
        .run("watch --progress-file latest -- sh -c '$RUNPROOF run >/dev/null 2>&1; exit 9'")
        .exits(9)
        .says(&line("validate"));
    sandbox.shell("ln -s latest link; seq 999 >large").exits(0);
    for (file, message) in [("latest", "waiting"), ("link", "it is a symlink"), ("large", "is refused")] {
        let done = sandbox.run(&format!("watch --progress-file {file} -- true"));
        assert!(!done.exits(0).says(message).stderr.contains("phase="));
    }
    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        let running = Running::start(&mut sandbox.command("watch --progress-file none -- ./workload hang"));
        sandbox.wait_for_file("hanging");
        sandbox.remove("hanging");
        running.signal(signal);
        running.finish().exits(128 + signal as i32);
        assert!(sandbox.is_deserted());
    }
}
