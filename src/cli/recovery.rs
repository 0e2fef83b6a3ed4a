//! Recovers crashed runs: for `recover` and `resume`, and before each new run.

use std::fmt::Write;
use std::time::Duration;

use journal::{Grade, RunState};

use super::exit::Error;
use crate::archive::conclude;
use crate::engine::{Options, recover, resume_checks};
use crate::linux::host;
use crate::public_names::Named;
use crate::report::{Report, SurvivorReport};
use crate::store::{Claim, RunFolder};
use crate::words;

pub enum Recovery {
    Live,
    Done(Box<RunState>),
}

/// Recovers a run unless it is live, and then runs its owed hooks if asked.
pub async fn one(folder: &RunFolder, run_hooks: bool, options: &Options) -> Result<Recovery, Error> {
    let Some(claim) = claim(folder).await? else { return Ok(Recovery::Live) };
    let mut state = journal::read(&folder.journal())?;
    if recover::is_supervised_elsewhere(&state) {
        return Ok(Recovery::Live);
    }
    if state.is_at_rest() && folder.report().exists() && !options.store.is_marked(folder) {
        drop(claim);
    } else {
        let (recovered, saved) = conclude(&options.store, recover::recover(claim, options).await?);
        state = saved.map(|()| recovered)?;
    }
    if run_hooks && state.is_at_rest() && !state.owed_hooks().is_empty() {
        let refusal =
            |reason| Error::usage(format!("the hooks of run {} were not run: {reason}", folder.id()));
        resume_checks::may_run_again(&state, folder).map_err(refusal)?;
        let Some(claim) = self::claim(folder).await? else { return Ok(Recovery::Live) };
        let (paid, saved) = conclude(&options.store, recover::run_owed_hooks(claim, options).await?);
        state = saved.map(|()| paid)?;
    }
    Ok(Recovery::Done(Box::new(state)))
}

/// Waits for another recovery of the same run, but not for a supervisor.
async fn claim(folder: &RunFolder) -> Result<Option<Claim>, Error> {
    loop {
        match Claim::try_take(folder.clone())? {
            None if !folder.is_supervised() => tokio::time::sleep(Duration::from_millis(20)).await,
            claim => return Ok(claim),
        }
    }
}

/// Recovers the store's crashed runs from this host. Their troubles never keep a new run from starting.
pub async fn crashed_runs_first(options: &Options) {
    for id in options.store.live_ids().unwrap_or_default() {
        let folder = options.store.run(&id);
        if folder.is_supervised() {
            continue;
        }
        if !folder.was_started() {
            options.store.discard_if_abandoned(&folder);
            continue;
        }
        // Trying again from here would tell no more than it did the last time.
        let is_beyond_us = |state: RunState| {
            !state.origin.host.is_same_machine(&host::host())
                || state.cleanup.is_some_and(|cleanup| cleanup.grade == Grade::Unknown)
        };
        if journal::read(&folder.journal()).is_ok_and(is_beyond_us) {
            continue;
        }
        match one(&folder, false, options).await {
            Ok(Recovery::Done(state)) => {
                account(&state).lines().for_each(|line| options.updates.notice(line.into()))
            }
            Ok(Recovery::Live) => {}
            Err(error) => options.updates.notice(format!("run {id} could not be recovered: {error}")),
        }
    }
}

/// What a recovery found, in a few lines.
pub fn account(state: &RunState) -> String {
    let report = Report::new(state, false);
    let samples =
        words::count(state.benchmarks.iter().map(|measured| measured.samples.len()).sum(), "sample");
    let status = report.status.name();
    let grounds = report.cleanup_grounds.unwrap_or_default();
    let mut text =
        format!("run {}: {status}, {samples} kept; cleanup {}: {grounds}", report.run_id, report.cleanup);
    let survivors = report.survivors.iter().map(SurvivorReport::sentence);
    let owed = report
        .owed_hooks
        .iter()
        .map(|owed| format!("owed: the {} hook `{}`, in {}", owed.hook.name(), owed.command, owed.folder));
    let failed = state
        .late_failures
        .iter()
        .map(|(task, failure)| format!("{} failed: {}", words::task(state, *task), failure.message));
    let killed =
        (!report.killed.is_empty()).then(|| format!("killed: {}", words::list(report.killed, "and")));
    let in_flight = report.in_flight.first().map(|task| format!("in flight: {task}"));
    for line in in_flight.into_iter().chain(killed).chain(survivors).chain(owed).chain(failed) {
        // Writing to a string cannot fail.
        let _ = write!(text, "\n  {}", words::inert(&line));
    }
    text
}
