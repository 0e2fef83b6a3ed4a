//! Nothing outlives a run, at any level of containment.

use std::path::Path;

use nix::sys::signal::Signal;

use crate::support::{LEVELS, Running, Sandbox, WORKLOAD, caveat, list, samples};

const EVERYONE: [&str; 2] = ["runproof-guard", "runproof-keeper"];

#[test]
fn whatever_a_command_leaves_is_killed_before_the_next_sample_and_named() {
    for level in &*LEVELS {
        for how in ["child", "daemon", "bare", "thread", "relay"] {
            let sandbox = Sandbox::new();
            let report = sandbox.json(&format!(
                "bench -r 3 --contain {level} -p 'flock -n alive true' './workload leave {how}'"
            ));
            assert!(sandbox.is_deserted() && samples(&report, 0).len() == 3, "{level} {how}");
            assert!(report["cleanup"] == "proven" && report["containment"] == *level);
            assert!(caveat(&report, "leftovers").unwrap().contains("killed"));
        }
    }
}

#[test]
fn the_clock_stops_when_the_leader_exits() {
    let report = Sandbox::new().json("bench -r 2 'sleep 50 & true'");
    assert!(samples(&report, 0).iter().all(|sample| sample["wall_ns"].as_u64() < Some(25_000_000_000)));
    assert!(caveat(&report, "leftovers").unwrap().contains("2 processes"));
}

#[test]
fn a_clean_command_is_never_said_to_leave_anything() {
    assert_eq!(caveat(&Sandbox::new().json("bench -r 500 'true | true'"), "leftovers"), None);
}

#[test]
fn kept_leftovers_live_until_the_run_ends() {
    let suite = "build = { command = './workload leave daemon', leftovers = 'keep' }\n[[benchmark]]\nname = 'a'\ncommand = '! flock -n alive true'";
    for level in &*LEVELS {
        let built = Sandbox::with_suite(suite);
        let measured = Sandbox::new();
        built.json(&format!("run -r 2 --contain {level}"));
        let report = measured.json(&format!("bench -r 3 --leftovers keep --contain {level} 'if flock -n alive true; then echo >>log; ./workload leave daemon; fi'"));
        assert!(built.is_deserted() && measured.is_deserted() && measured.read("log") == "\n");
        assert!(caveat(&report, "leftovers").unwrap().contains("kept"));
    }
}

#[test]
fn a_workload_that_signals_its_group_harms_only_itself() {
    for level in &*LEVELS {
        let report = Sandbox::new().json(&format!("bench -r 2 --contain {level} 'trap \"\" TERM; kill 0'"));
        assert_eq!(samples(&report, 0).len(), 2);
    }
}

#[test]
fn killing_the_supervisor_ends_the_workload_and_loses_no_sample() {
    for level in &*LEVELS {
        let sandbox = Sandbox::new();
        sandbox.crash(&format!(
            "bench -r 50 --contain {level} -s './workload leave daemon' './workload trapped 7'"
        ));
        let report = sandbox.json("inspect latest");
        assert!(
            sandbox.is_deserted() && report["status"] == "crashed" && samples(&report, 0).len() == 7,
            "{level}"
        );
        assert_eq!(sandbox.json("recover")["runs"][0]["cleanup"], "proven");
    }
}

#[test]
fn killing_the_keeper_stops_the_run_through_cleanup() {
    for level in &*LEVELS {
        let sandbox = Sandbox::new();
        let running =
            sandbox.start_trapped(&format!("bench --json -r 9 --contain {level} './workload trapped 3'"));
        running.descendants(&["runproof-keeper"])[0].signal(Signal::SIGKILL);
        let report = running.finish().exits(70).says("the keeper died").json();
        assert!(
            sandbox.is_deserted() && report["cleanup"] == "proven" && samples(&report, 0).len() == 3,
            "{level}"
        );
    }
}

#[test]
fn when_everything_dies_at_once_recovery_ends_the_rest_and_spares_bystanders() {
    for level in &*LEVELS {
        let sandbox = Sandbox::new();
        let elsewhere = Sandbox::new();
        let bystander = Running::start(elsewhere.program(&*WORKLOAD).arg("hang"));
        sandbox
            .start_trapped(&format!("bench -r 9 --contain {level} './workload trapped 3'"))
            .kill_with(&EVERYONE);
        assert_eq!(sandbox.is_deserted(), *level == "namespace");
        let recovered = sandbox.json("recover");
        assert_eq!(
            recovered["runs"][0]["cleanup"],
            if *level == "subreaper" { "none_found" } else { "proven" }
        );
        assert!(sandbox.is_deserted() && bystander.state() != 'Z');
        assert_eq!(samples(&sandbox.json("inspect latest"), 0).len(), 3);
    }
}

#[test]
fn a_runs_cgroup_is_removed() {
    for level in LEVELS.iter().filter(|&&level| level == "cgroup") {
        let sandbox = Sandbox::new();
        sandbox.json(&format!("bench -r 1 --contain {level} 'cat /proc/self/cgroup >seen'"));
        let events = sandbox.json("inspect --events");
        let path = list(&events["events"])
            .iter()
            .find_map(|event| event["detail"].as_str()?.strip_prefix("cgroup "))
            .unwrap();
        assert!(
            sandbox.read("seen").contains(events["run_id"].as_str().unwrap()) && !Path::new(path).exists()
        );
    }
}

#[test]
fn measured_commands_can_be_pinned() {
    let sandbox = Sandbox::new();
    let cpu = runproof::internals::allowed_cpus()[0];
    sandbox
        .json(&format!("bench -r 1 --cpus {cpu} --output ./seen 'grep Cpus_allowed_list /proc/self/status'"));
    assert_eq!(sandbox.log("seen"), format!("Cpus_allowed_list:\t{cpu}"));
}

#[test]
fn doctor_tells_what_is_available_and_creates_nothing() {
    let sandbox = Sandbox::new();
    let checks = sandbox.json("doctor");
    let levels = list(&checks["checks"])
        .iter()
        .filter(|check| check["section"] == "containment" && check["ok"] == true);
    assert_eq!(levels.map(|check| check["name"].as_str().unwrap()).collect::<Vec<_>>(), *LEVELS);
    assert!(list(&checks["checks"]).iter().all(|check| check["ok"] == true || check["remedy"].is_string()));
    sandbox.run("doctor").exits(0).says("Noise");
    assert!(!sandbox.store().exists());
}
