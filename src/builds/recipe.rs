//! All that decides what a build makes, apart from files.

use std::collections::BTreeMap;
use std::path::Path;

use journal::format::named;
use journal::{Build, Checkout, Origin, OsText, Place};
use serde::Serialize;

use crate::git::{self, Repository};
use crate::trace::digest::{self, Digest};

/// Tells a command whether it is of the `base` or of the `head`.
pub const SIDE_VARIABLE: &str = "RUNPROOF_SIDE";

/// The variables that CI, a scheduler or a terminal sets anew for each job or window.
#[rustfmt::skip]
const PASSING: &[&str] = &[
    "GITHUB_*", "RUNNER_*", "ACTIONS_*", "CI_*", "GITLAB_*", "BUILDKITE_*", "CIRCLE_*", "TRAVIS_*", "DRONE_*",
    "BITBUCKET_*", "TEAMCITY_*", "JENKINS_*", "HUDSON_*", "BUILD_ID", "BUILD_NUMBER", "BUILD_TAG", "BUILD_URL",
    "BUILD_DISPLAY_NAME", "BUILD_BUILDID", "BUILD_BUILDNUMBER", "EXECUTOR_NUMBER", "RUN_DISPLAY_URL",
    "RUN_ARTIFACTS_DISPLAY_URL", "RUN_CHANGES_DISPLAY_URL", "RUN_TESTS_DISPLAY_URL", "GIT_COMMIT", "GIT_BRANCH",
    "GIT_PREVIOUS_*",
    "SLURM*", "HOSTNAME", "INVOCATION_ID", "JOURNAL_STREAM", "SYSTEMD_EXEC_PID", "MEMORY_PRESSURE_*", "TRIGGER_UNIT",
    "TRIGGER_TIMER_*",
    "SSH_*", "SUDO_*", "XDG_SESSION_*", "DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "XAUTHORITY", "GPG_TTY", "TERM",
    "TERM_PROGRAM*", "TERM_SESSION_ID", "COLORTERM", "COLUMNS", "LINES", "TMUX*", "STY", "WINDOW", "WINDOWID", "VSCODE_*",
    "KITTY_*", "WEZTERM_*", "ALACRITTY_*", "KONSOLE_*", "GNOME_TERMINAL_*", "WSL_INTEROP", "WT_SESSION",
    "STARSHIP_SESSION_KEY", "PWD", "OLDPWD", "SHLVL", "_",
    "RUNPROOF_OWNER_*", "RUNPROOF_RUN_ID", "RUNPROOF_ITERATION", "RUNPROOF_PADDING", "HYPERFINE_ITERATION",
];

fn digest_of(value: &impl Serialize) -> Digest {
    digest::of_text(&named::encode(value).expect("plain data can be encoded"), None)
}

/// One that the command names always counts.
fn variables(build: &Build) -> BTreeMap<OsText, OsText> {
    let passing = Place {
        scrub: PASSING.iter().chain(&git::LOCAL_VARIABLES).map(|&name| name.into()).collect(),
        ..Place::default()
    };
    let is_named =
        |name: &OsText| name.0.len() > 1 && memchr::memmem::find(&build.command.text.0, &name.0).is_some();
    let inherited = std::env::vars_os().map(|(name, value)| (OsText::from(name), OsText::from(value)));
    inherited.filter(|(name, _)| !passing.scrubs(&name.0) || is_named(name)).collect()
}

/// Builds with different keys never share a slot.
pub fn project_key(origin: &Origin, checkout: &Checkout, build: &Build) -> Digest {
    let known_by =
        origin.lineage.as_ref().and_then(|lineage| lineage.root.clone().or(lineage.remote.clone()));
    let project = known_by.map_or_else(|| checkout.repository.clone(), OsText::from);
    digest_of(&(project, &checkout.folder, &checkout.suite, variables(build)))
}

/// `source` holds the side's files.
pub fn digest(origin: &Origin, checkout: &Checkout, build: &Build, source: &Path, is_base: bool) -> Digest {
    let is_in_source =
        || Repository { top: source.into() }.bytes(&["grep", "-q", "--untracked", SIDE_VARIABLE]).is_ok();
    let side = (build.command.text.to_string().contains(SIDE_VARIABLE) || is_in_source()).then_some(is_base);
    let machine = (&origin.host.architecture, &origin.host.cpu_model, origin.user);
    digest_of(&(
        &build.command,
        &build.place,
        &checkout.python_path,
        variables(build),
        machine,
        side,
        &origin.version,
    ))
}
