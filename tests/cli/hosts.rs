//! Awkward hosts, and hooks that want the terminal.

use crate::support::terminal::at_terminal;
use crate::support::{REFUSE, RUNPROOF, Running, Sandbox, list};

#[test]
fn a_hook_can_prompt_at_a_terminal() {
    let sandbox = Sandbox::new();
    let script = "$RUNPROOF bench -r 2 -p 'read word </dev/tty; echo $word >>heard' true";
    at_terminal(&sandbox, script, 80, "one\ntwo\n");
    assert_eq!(sandbox.log("heard"), "one two");
}

#[test]
fn without_a_terminal_a_prompt_fails_at_once_with_the_remedy() {
    let sandbox = Sandbox::new();
    sandbox
        .script("sudo", "echo 'sudo: a terminal is required to read the password' >&2; read word </dev/tty");
    sandbox.shell("setsid --wait $RUNPROOF bench -p './sudo tee /dev/null' true").exits(1).says("--cold");
}

#[test]
fn a_narrow_terminal_shows_the_figures() {
    let screen = at_terminal(&Sandbox::new(), "$RUNPROOF bench -r 3 'sleep 0.05' && $RUNPROOF list", 20, "");
    assert!(screen.contains("wall") && screen.contains("OUTCOME"), "{screen}");
}

#[test]
fn no_home_no_git_and_an_unknown_locale_are_no_obstacle() {
    let sandbox = Sandbox::new();
    sandbox.commit();
    let mut command = sandbox.program(RUNPROOF);
    command.env_clear().env("HOME", "/dev/null/none").env("TMPDIR", sandbox.outside("")).env("PATH", "/none");
    let done =
        Running::start(command.env("LC_ALL", "xx_YY").args(["--json", "bench", "-r2", "/bin/true"])).finish();
    assert_eq!(done.exits(0).json()["status"], "checks_passed");
}

#[test]
fn few_open_files_are_enough() {
    Sandbox::new().shell("ulimit -n 64; $RUNPROOF bench -r 3 -P n 1 80 'true {n}'").exits(0);
}

#[test]
fn folders_may_have_spaces_and_accents() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "mon café/runproof.toml",
        "[[benchmark]]\nname = 'a'\ncommand = 'cat runproof.toml'\nrepetitions = 2",
    );
    sandbox.commit();
    sandbox.shell("cd 'mon café'; $RUNPROOF compare HEAD --fail-on never --store '../../é x'").exits(0);
}

#[test]
#[ignore = "needs root"]
fn it_runs_as_process_1_in_a_read_only_checkout() {
    let sandbox =
        Sandbox::with_suite("[[benchmark]]\nname = 'a'\ncommand = 'sleep 99 & true'\nrepetitions = 2");
    sandbox.commit();
    let inside =
        r#"mount --bind -o ro . . ; cd "$PWD"; test ! -w .; exec $RUNPROOF compare HEAD --fail-on never"#;
    sandbox
        .shell(&format!("unshare --mount-proc --pid --fork sh -ec '{inside}'"))
        .exits(0)
        .says("cleanup proven");
}

#[test]
fn doctor_notices_a_missing_pidfd_open_and_an_old_git() {
    let sandbox = Sandbox::new();
    sandbox.script("old/git", "echo git version 2.17.1");
    let failing = |prefix: &str| {
        let checks = sandbox.shell(&format!("{prefix} $RUNPROOF doctor --json")).exits(0).json();
        let wanting = list(&checks["checks"]).iter().filter(|check| check["ok"] == false);
        ["pidfd", "git"].map(|name| wanting.clone().any(|check| check["name"] == name))
    };
    assert_eq!(failing(""), [false, false]);
    assert_eq!(failing(&format!("{} pidfd", REFUSE.display())), [true, false]);
    assert_eq!(failing("PATH=$PWD/old:$PATH"), [false, true]);
}
