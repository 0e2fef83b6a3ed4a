//! One outcome in every view, which agrees with the exit code. Exit 3 is in `worker_answers.rs`, and the grades that
//! a recovery gives are in `recovery.rs`.

use std::fs;

use journal::{Event, Grade, Identity, Survivor, Writer};
use nix::sys::signal::Signal;

use crate::support::outcome::TELL;
use crate::support::{COST_SUITE, Sandbox, list, nights};

#[test]
fn each_end_of_a_gate_has_its_outcome_and_a_command_that_works() {
    for (cost, flags, exit, outcome) in [
        ("10", "", 0, "passed"),
        ("100", "", 4, "regressed"),
        ("10", "--build false", 1, "failed"),
        ("11", "-r 1 --require-verdict", 6, "undecided"),
    ] {
        let sandbox = Sandbox::with_suite(COST_SUITE);
        sandbox.costs("10");
        sandbox.costs(cost);
        sandbox.ends_as(&sandbox.run(&format!("compare HEAD~1 {flags} {TELL}")), exit, outcome);
        for step in list(&sandbox.json("inspect")["next"]).iter().take(1) {
            sandbox.run(step["command"].as_str().unwrap().strip_prefix("runproof ").unwrap()).exits(0);
        }
    }
}

#[test]
fn a_night_that_regresses_says_so_first_and_its_figures_can_be_told_apart() {
    let sandbox = nights::project();
    sandbox.commit();
    sandbox.night("", "", 0);
    for cost in ["1001", "3000", "3001"] {
        sandbox.costs(cost);
    }
    let done = sandbox.run(&format!("run --check-history {TELL}"));
    sandbox
        .ends_as(&done, 4, "regressed")
        .says("BenchmarkCost is slower (+200%)")
        .says("runproof acknowledge 2");
    let markdown = sandbox.run("report --format markdown").stdout;
    let figures = markdown.split_once("All figures").unwrap().1;
    let names: Vec<&str> =
        figures.lines().filter_map(|line| line.split(" | ").next()?.strip_prefix("| job")).collect();
    assert!(
        names.len() > 5 && names.iter().collect::<std::collections::HashSet<_>>().len() == names.len(),
        "{figures}"
    );
}

#[test]
fn history_leads_with_last_night_and_then_with_what_is_open() {
    let sandbox = nights::project();
    let views = || {
        ["text", "markdown"]
            .map(|format| sandbox.run(&format!("history --format {format}")).exits(0).stdout.clone())
    };
    let opens_with = |word: &str| {
        let [text, markdown] = views();
        assert!(
            text.starts_with(word) && markdown.split_once(" **").unwrap().1.starts_with(word),
            "{text}{markdown}"
        );
    };
    sandbox.commit();
    opens_with("Not checked:");
    sandbox.night("", "", 0);
    opens_with("Passed:");
    let culprit = sandbox.costs("3000");
    sandbox.night("", "", 4);
    opens_with("Regressed:");
    for view in views() {
        let top = view.lines().take(14).collect::<Vec<_>>().join("\n");
        let parts = [
            "BenchmarkCost is slower (+200%)",
            &format!("it came with {culprit:.10} \"change\" by test"),
            "runproof acknowledge 2",
        ];
        assert!(parts.iter().all(|part| top.contains(part)), "{view}");
    }
    sandbox.run("acknowledge --note fine").exits(0);
    assert!(views().iter().all(|view| view.contains("1 accepted") && !view.contains("runproof acknowledge")));
    sandbox.costs("3001");
    sandbox.crash("run --check-history");
    opens_with("Crashed:");
}

#[test]
fn a_signal_fails_a_run_and_a_fault_crashes_it() {
    for (victim, signal, exit, outcome) in
        [(None, Signal::SIGTERM, 143, "failed"), (Some("runproof-keeper"), Signal::SIGKILL, 70, "crashed")]
    {
        let sandbox = Sandbox::new();
        let running = sandbox.start_trapped(&format!("bench -r 9 {TELL} './workload trapped 3'"));
        match victim {
            Some(name) => running.descendants(&[name])[0].signal(signal),
            None => running.signal(signal),
        }
        sandbox.ends_as(&running.finish(), exit, outcome).says("runproof resume 2");
    }
}

#[test]
fn a_killed_run_is_running_then_crashed_and_the_next_one_tells() {
    let sandbox = Sandbox::new();
    let running = sandbox.start_trapped(&format!("bench -r 9 {TELL} './workload trapped 3'"));
    sandbox.shows_everywhere("latest", "running", "pending");
    running.kill_supervisor();
    assert!(sandbox.run("list").stdout.contains("\ncrashed "));
    sandbox.run("recover").exits(0);
    let headline = sandbox.shows_everywhere("latest", "crashed", "proven");
    sandbox.run(&format!("bench -r 1 {TELL} true")).exits(0);
    assert_eq!(sandbox.was_told("crashed"), headline);
}

#[test]
fn what_fails_outside_the_run_is_no_pass() {
    let sandbox = Sandbox::with_suite("not a suite");
    sandbox.run(&format!("run {TELL}")).exits(2);
    sandbox.was_told("failed");

    sandbox.write("out/keep", "");
    let done = sandbox.run(&format!("bench -r 1 {TELL} --export-csv out/times.csv 'rm -r out'"));
    assert!(done.exits(2).stdout.starts_with("Failed: out/times.csv"), "{}", done.stdout);
    assert_eq!(done.stdout.lines().next(), Some(sandbox.was_told("failed").as_str()));
}

/// Gives the latest run another grade, as a process that cannot be killed would.
fn regrade(sandbox: &Sandbox, grade: Grade) {
    let path = sandbox.folder_of(&sandbox.json("inspect")).join("journal.redb");
    let mut events = Vec::new();
    journal::read_entries(&path, |entry| {
        events.push(entry.event);
        true
    })
    .unwrap();
    for event in &mut events {
        if let Event::CleanedUp(cleanup) = event {
            cleanup.grade = grade;
            let survivor =
                Survivor { identity: Identity { pid: i32::MAX, start_time: 1 }, name: "stuck".into() };
            cleanup.survivors.extend((grade == Grade::Survivors).then_some(survivor));
        }
    }
    for name in ["journal.redb", "report.json", "summary.json"] {
        fs::remove_file(path.with_file_name(name)).unwrap();
    }
    fs::remove_dir_all(sandbox.store().join("index")).unwrap();
    Writer::create(&path, events.remove(0), events).unwrap();
}

#[test]
fn what_may_still_be_running_outweighs_any_other_outcome() {
    for (grade, name, outcome) in [
        (Grade::NoneFound, "none_found", "failed"),
        (Grade::Survivors, "survivors", "unclean"),
        (Grade::Unknown, "unknown", "unclean"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.run("bench -r 1 false").exits(1);
        regrade(&sandbox, grade);
        sandbox.shows_everywhere("latest", outcome, name);
    }
}

#[test]
fn a_summary_that_has_no_outcome_gets_that_of_its_journal() {
    let sandbox = Sandbox::with_suite(COST_SUITE);
    sandbox.costs("10");
    sandbox.costs("100");
    let folder = sandbox.folder_of(&sandbox.run("compare HEAD~1 --json").exits(4).json());
    let summary = fs::read_to_string(folder.join("summary.json")).unwrap();
    assert!(summary.contains(r#","outcome":"regressed""#));
    fs::write(folder.join("summary.json"), summary.replace(r#","outcome":"regressed""#, "")).unwrap();
    fs::remove_dir_all(sandbox.store().join("index")).unwrap();
    assert_eq!(sandbox.json("list")["runs"][0]["outcome"], "regressed");
}
