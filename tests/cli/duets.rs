//! When two sides run at the same time, and what holds while they do.

use serde_json::{Value, json};

use crate::support::{LEVELS, Sandbox, caveat, list, samples};

/// Some 30 ms of a shell's own work.
const WORK: &str = "i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done";

fn with_script(script: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("job.sh", script.replace("WORK", WORK));
    sandbox
}

/// The two sides differ in their argument alone. No noise reaches the threshold.
fn bench(sandbox: &Sandbox, flags: &str) -> Value {
    sandbox.json(&format!("bench --threshold 400% {flags} 'sh job.sh a' 'sh job.sh b'"))
}

/// On a busy host, a first doubt about the times may come before the reason that a test is about.
fn until_examined(sandbox: &Sandbox, flags: &str) -> Value {
    let is_by_chance = |report: &Value| {
        let reason = report["comparisons"][0]["why_not_duets"].to_string();
        ["large enough", "disagree", "by a factor", "mostly wait", "too little CPU"]
            .iter()
            .any(|words| reason.contains(words))
    };
    (0..20)
        .map(|_| bench(sandbox, flags))
        .find(|report| !is_by_chance(report))
        .expect("a run without a doubt")
}

fn keepers(sandbox: &Sandbox) -> usize {
    sandbox
        .run("inspect --events")
        .stdout
        .lines()
        .filter(|line| line.contains("acquired") && line.contains("duet-"))
        .count()
}

#[test]
fn plain_work_runs_in_duets_and_only_lone_executions_are_samples() {
    let sandbox = with_script("WORK");
    let report = until_examined(&sandbox, "--pairs 1");
    let wall = &report["comparisons"][0];
    assert_eq!([&wall["method"], &wall["verdict"]], [&json!("duets"), &json!("same")], "{wall}");
    assert!(list(&wall["duets_ns"]).len() >= 10 && wall["rounds"] == list(&wall["duets_ns"]).len());
    assert!(wall["lone_rounds"] == samples(&report, 0).len() && samples(&report, 1).len() <= 3);
    assert_eq!(keepers(&sandbox), 2);
    sandbox.run("verify latest").exits(0);
}

#[test]
fn counts_exports_and_an_order_keep_the_rounds() {
    let sandbox = with_script("WORK");
    for flags in ["-r 3", "-m 3", "-M 3", "--export-json out.json", "--order shuffled", "-p true"] {
        assert_eq!(
            bench(&sandbox, &format!("--budget 300ms {flags}"))["comparisons"][0]["method"],
            "rounds",
            "{flags}"
        );
        assert_eq!(keepers(&sandbox), 0);
    }
    sandbox.run("bench --order duet -r 3 true true").exits(2).says("not samples");
}

#[test]
fn what_could_collide_takes_rounds_and_says_why() {
    for (script, reason) in [
        ("echo $$ >shared; WORK", "shared, which"),
        ("mkdir lock; WORK; rmdir lock", "lock, which"),
        ("test $1 = a && echo >cache || test -e cache; WORK", "cache, which"),
        ("exec 3<job.sh; WORK; exec flock 3", "takes a lock"),
        ("exec 3</dev/ptmx; WORK", "uses a device"),
        ("echo /proc/[0-9]*; WORK", "looks at other processes"),
        ("(WORK) & WORK; wait", "several CPUs"),
    ] {
        let sandbox = with_script(script);
        let wall = &until_examined(&sandbox, "--budget 400ms")["comparisons"][0];
        assert!(
            wall["method"] == "rounds" && wall["why_not_duets"].to_string().contains(reason),
            "{script}: {wall}"
        );
    }
}

#[test]
fn a_side_that_writes_a_fixed_path_runs_one_pair_at_a_time() {
    let sandbox = with_script("mkdir lock-$1 || exit; WORK; exec rmdir lock-$1");
    let wall = &until_examined(&sandbox, "")["comparisons"][0];
    // Where a shell is seen beside its child, the pair takes rounds, which is safe too.
    assert_eq!(keepers(&sandbox), if wall["method"] == "duets" { 2 } else { 0 }, "{wall}");
    assert!(
        wall["method"] == "duets" || wall["why_not_duets"].to_string().contains("several CPUs"),
        "{wall}"
    );
}

#[test]
fn a_wait_counts_in_a_duet_whichever_process_waits() {
    let sandbox = with_script("WORK; test $1 = a || sleep 0.2");
    let wall = &sandbox.json("bench --order duet 'sh job.sh a' 'sh job.sh b'")["comparisons"][0];
    assert_eq!(wall["verdict"], "slower", "{wall}");
}

/// Only a duet is pinned.
const IN_DUET: &str =
    r#"grep -q "^Cpus_allowed_list:.$PINNED$" /proc/self/status && test "$RUNPROOF_ITERATION" -ge 4"#;

fn pinned(script: &str) -> (Sandbox, String) {
    let cpu = runproof::internals::allowed_cpus()[0];
    (
        with_script(&format!("PINNED={cpu}; WORK; if {IN_DUET}; then {script}; fi")),
        "--order duet --pairs 1".into(),
    )
}

#[test]
fn a_failure_in_a_duet_is_told_and_the_pair_goes_on_in_rounds() {
    let (sandbox, flags) = pinned("! mkdir failed 2>/dev/null || exit 3");
    let report = until_examined(&sandbox, &flags);
    assert_eq!(report["comparisons"][0]["method"], "rounds");
    assert!(caveat(&report, "duet-failed").unwrap().contains("exit code 3"));
}

#[test]
fn a_run_that_is_killed_in_a_duet_leaves_nothing_and_is_resumed() {
    for level in LEVELS.iter() {
        let sandbox = with_script("WORK; test $1 = a || ./workload trapped 5");
        sandbox.crash(&format!(
            "bench --contain {level} --order duet --threshold 400% 'sh job.sh a' 'sh job.sh b'"
        ));
        assert!(sandbox.is_deserted());
        sandbox.run("recover").exits(0);
        let report = sandbox.json("resume");
        assert!(
            report["cleanup"] == "proven" && report["comparisons"][0]["verdict"] == "same",
            "{}",
            report["comparisons"]
        );
    }
}

#[test]
fn the_deadline_ends_a_duet() {
    let sandbox = with_script("WORK; ./workload trapped 4");
    sandbox.write("trap", "");
    let report =
        sandbox.run("bench --json --deadline 3s --order duet 'sh job.sh a' 'sh job.sh b'").exits(1).json();
    assert!(report["cleanup"] == "proven" && sandbox.is_deserted());
}
