//! The inherited variables that a plan's commands name. Before a recorded command runs again, they
//! must be as they were: `rm -rf "$SCRATCH"/*` must never meet an unset variable.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;

use journal::{Command, Plan, Step, Variable};
use sha2::{Digest, Sha256};

/// Those that the shell or runproof sets anew for each command.
const SET_AFRESH: [&str; 7] =
    ["RUNPROOF_REPORT", "PWD", "OLDPWD", "_", "SHLVL", "RUNPROOF_ITERATION", "HYPERFINE_ITERATION"];

/// Takes a salted digest of each named variable. The values themselves are never kept.
pub fn record(plan: &Plan, salt: &str) -> Vec<Variable> {
    let mut names = BTreeSet::new();
    let builds =
        plan.sides.iter().filter_map(|side| side.build.as_ref()).map(|build| (&build.command, &build.place));
    let steps = plan.benchmarks.iter().flat_map(|benchmark| {
        let all = [Step::Setup, Step::Prepare, Step::Sample, Step::Conclude, Step::Cleanup];
        all.into_iter().filter_map(|step| Some((benchmark.command_for(step)?, &benchmark.place)))
    });
    for (command, place) in builds.chain(steps) {
        let inherited = |name: &String| place.env.iter().all(|(declared, _)| declared.0 != name.as_bytes());
        names.extend(named_in(command).into_iter().filter(inherited));
    }
    names.extend(plan.settings.on_failure.iter().flat_map(named_in));
    names.retain(|name| !SET_AFRESH.contains(&name.as_str()));
    names.into_iter().map(|name| Variable { digest: digest(&name, salt), name }).collect()
}

#[derive(Debug, thiserror::Error)]
#[error("its commands name ${name}, which {how}")]
pub struct VariableChange {
    name: String,
    how: &'static str,
}

/// Names the first variable that is no longer as recorded.
pub fn check(recorded: &[Variable], salt: &str) -> Result<(), VariableChange> {
    recorded.iter().try_for_each(|Variable { name, digest: then }| {
        let how = match (then, digest(name, salt)) {
            (then, now) if *then == now => return Ok(()),
            (None, _) => "was unset, and is now set",
            (_, None) => "was set, and is now unset",
            _ => "has another value now",
        };
        Err(VariableChange { name: name.clone(), how })
    })
}

fn digest(name: &str, salt: &str) -> Option<String> {
    let value = std::env::var_os(name)?;
    Some(hex::encode(
        Sha256::new().chain_update(salt).chain_update(name).chain_update(value.as_bytes()).finalize(),
    ))
}

/// Errs towards too many. Even a command that runs directly may be `sh -c '…'`.
fn named_in(command: &Command) -> Vec<String> {
    let text = command.text.to_string();
    let after_dollar = text.split('$').skip(1).map(|rest| {
        let rest = rest.trim_start_matches(['{', '#', '!']);
        rest[..rest
            .find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
            .unwrap_or(rest.len())]
            .to_owned()
    });
    let home = text.contains('~').then(|| "HOME".to_owned());
    after_dollar.filter(|name| name.starts_with(|first: char| !first.is_ascii_digit())).chain(home).collect()
}
