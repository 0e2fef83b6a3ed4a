//! Kills a run at every durable point and at random ones. Whatever dies and when, two recoveries and
//! a resume leave no survivor, harm no bystander, and neither lose nor double a sample.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::support::{FREEZE, LEVELS, Running, Sandbox, WORKLOAD, each, list, samples, wait_for};

/// Each execution takes a new serial number, and notes it once it has nothing more to do.
const SUITE: &str = r#"
build.command = "./workload leave child"
[[benchmark]]
name = "side {side}"
command = "echo >>count; n=$(wc -l <count); ./workload leave daemon; echo serial $n; echo $n >>finished"
matrix.side = [1, 2]
baseline.side = 1
warmups = 0
repetitions = 3
setup = "./workload leave daemon"
cleanup = "true"
metrics.serial = { regex = 'serial (\d+)', better = "lower" }
"#;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Victim {
    Supervisor,
    Keepers,
    Both,
    /// The guards as well.
    Everyone,
}

const VICTIMS: [Victim; 4] = [Victim::Supervisor, Victim::Keepers, Victim::Both, Victim::Everyone];

fn strike(running: Running, victim: Victim) {
    match victim {
        Victim::Supervisor => running.kill_supervisor(),
        Victim::Both => running.kill_with(&["runproof-keeper"]),
        Victim::Everyone => running.kill_with(&["runproof-keeper", "runproof-guard", "runproof-init"]),
        Victim::Keepers => {
            running
                .descendants(&["runproof-keeper"])
                .iter()
                .for_each(|keeper| keeper.signal(Signal::SIGKILL));
            running.signal(Signal::SIGCONT);
            let done = running.finish();
            assert!([0, 70].contains(&done.code), "{done:?}");
        }
    }
}

/// Starts a command and freezes it after its `sync`th sync. `None` if it ended before that.
fn frozen(sandbox: &Sandbox, line: &str, sync: usize) -> Option<Running> {
    let mut command = sandbox.command(line);
    command
        .env("LD_PRELOAD", &*FREEZE)
        .env("FREEZE_AT", sync.to_string())
        .env("FREEZE_PARENT", std::process::id().to_string());
    let running = Running::start(&mut command);
    wait_for("it to freeze or end", || matches!(running.state(), 'T' | 'Z'));
    Some(running).filter(|running| running.state() == 'T')
}

/// Returns the cleanup grade after the crash, or `None` if the run had not begun.
fn mend(sandbox: &Sandbox, victim: Victim) -> Option<String> {
    if list(&sandbox.json("list")["runs"]).is_empty() {
        assert!(sandbox.is_deserted() && sandbox.read("count").is_empty());
        sandbox.json("recover");
        return None;
    }
    let crashed = sandbox.json("inspect latest");
    sandbox.json("recover");
    assert!(sandbox.is_deserted());
    let recovered = sandbox.json("inspect latest");
    sandbox.json("recover");
    assert_eq!(sandbox.json("inspect latest"), recovered);
    if victim == Victim::Supervisor {
        // The last may have been killed between its note and its exit.
        let kept = samples(&recovered, 0).len() + samples(&recovered, 1).len();
        assert!(kept + 1 >= sandbox.read("finished").lines().count());
    }
    let whole = if recovered["status"] == "checks_passed" {
        recovered.clone()
    } else {
        sandbox.json("resume latest")
    };
    assert!(whole["status"] == "checks_passed" && sandbox.is_deserted());
    let mut serials = Vec::new();
    for side in 0..2 {
        assert!(
            samples(&whole, side).len() == 3 && samples(&whole, side).starts_with(samples(&crashed, side))
        );
        serials.extend(
            list(&each(&whole["results"][side]["samples"], "metrics/serial")).iter().map(ToString::to_string),
        );
    }
    assert!(
        serials.iter().all(|serial| serials.iter().filter(|other| *other == serial).count() == 1),
        "{serials:?}"
    );
    recovered["cleanup"].as_str().map(Into::into)
}

fn at_every_commit(victim: Victim) {
    let elsewhere = Sandbox::new();
    let mut points = 0;
    for (sync, level) in (1..).zip(LEVELS.iter().cycle()) {
        let sandbox = Sandbox::with_suite(SUITE);
        let bystander = Running::start(elsewhere.program(&*WORKLOAD).arg("hang"));
        let Some(running) = frozen(&sandbox, &format!("run --contain {level}"), sync) else { break };
        println!("sync {sync}, {level}");
        strike(running, victim);
        mend(&sandbox, victim);
        assert_ne!(bystander.state(), 'Z');
        points += 1;
    }
    assert!(points > 20, "only {points} points");
}

#[test]
fn the_supervisor_dies_at_every_commit() {
    at_every_commit(Victim::Supervisor);
}

#[test]
fn the_keepers_die_at_every_commit() {
    at_every_commit(Victim::Keepers);
}

#[test]
fn both_die_at_every_commit() {
    at_every_commit(Victim::Both);
}

#[test]
fn everyone_dies_at_every_commit() {
    at_every_commit(Victim::Everyone);
}

#[test]
fn a_recovery_dies_at_every_commit() {
    for sync in 1.. {
        let sandbox = Sandbox::with_suite(&SUITE.replace("leave daemon;", "trapped 2;"));
        strike(sandbox.start_trapped("run"), Victim::Everyone);
        sandbox.remove("trap");
        let Some(recovery) = frozen(&sandbox, "recover", sync) else { return assert!(sync > 3) };
        recovery.kill_supervisor();
        mend(&sandbox, Victim::Everyone).unwrap();
    }
}

/// `RUNPROOF_TEST_KILLS` sets their number.
#[test]
fn kills_at_random_moments() {
    let kills = std::env::var("RUNPROOF_TEST_KILLS").map_or(12, |count| count.parse().unwrap());
    let elsewhere = Sandbox::with_suite(SUITE);
    let began = Instant::now();
    elsewhere.json("run");
    let length = began.elapsed();
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut tally = BTreeMap::new();
    for kill in 0..kills {
        let victim = VICTIMS[kill % VICTIMS.len()];
        let level = LEVELS[kill / VICTIMS.len() % LEVELS.len()];
        let sandbox = Sandbox::with_suite(SUITE);
        let bystander = Running::start(elsewhere.program(&*WORKLOAD).arg("hang"));
        let running = sandbox.start(&format!("run --contain {level}"));
        std::thread::sleep(rng.random_range(Duration::ZERO..length));
        strike(running, victim);
        *tally.entry((victim, mend(&sandbox, victim))).or_insert(0) += 1;
        assert_ne!(bystander.state(), 'Z');
    }
    println!("{tally:#?}");
}
