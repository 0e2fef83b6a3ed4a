//! What every measuring command does around its run: recover first, and report afterwards.

use std::path::Path;

use journal::{Nanos, Place, Plan, RunState, Status};

use super::exit::{Error, Exit};
use super::herald::Herald;
use super::presentation::Presentation;
use super::terminal;
use super::{Common, Outcome, block_on, recover, verify};
use crate::archive;
use crate::engine::{self, Ended, Options};
use crate::keeper;
use crate::report::{Report, workers};
use crate::store::{RunFolder, Store};
use crate::suite::inputs;
use crate::suite::tuning::Tuning;
use crate::words;

/// The time that the hook after a failure gets.
const HOOK_TIMEOUT: Nanos = Nanos::from_secs(600);

/// Plans a run for its future folder, and carries it out. Nothing is created until the plan stands.
pub fn measure(
    common: &Common,
    presentation: &Presentation,
    folder: &Path,
    tuning: &Tuning,
    plan: impl FnOnce(&Store, &RunFolder) -> Result<Plan, Error>,
) -> Outcome {
    let (store, id) = (common.store()?, Store::new_id());
    presentation.prepare(common)?;
    let unusable =
        |parent: &Path, error| Error::usage(format!("--scratch-parent {}: {error}", parent.display()));
    let run = match &tuning.scratch_parent {
        Some(parent) => {
            RunFolder::at(parent.join(".").canonicalize().map_err(|error| unusable(parent, error))?.join(&id))
        }
        None => store.run(&id),
    };
    let planned = plan(&store, &run)?;
    let streams = inputs::streams(&planned).map_err(Error::usage)?;
    let survey = engine::survey(&planned, folder, &run, &store).map_err(Error::usage)?;
    supervise(common, presentation, &planned, async |options| {
        if let Some(level) = planned.settings.containment {
            let refusal = |reason| {
                Error::usage(format!(
                    "--contain {} is not available: {reason}; see `runproof doctor`",
                    words::name_of(&level)
                ))
            };
            engine::check_containment(level).await.map_err(refusal)?;
        }
        recover::crashed_runs_first(options).await;
        let (claim, mut plan) = (store.create(run)?, planned.clone());
        inputs::keep(&mut plan, &streams, &claim.folder)?;
        Ok(engine::start(claim, plan, survey, options).await?)
    })
}

/// Shows the progress of a run that is being started or resumed, and then its results.
pub fn supervise(
    common: &Common,
    presentation: &Presentation,
    plan: &Plan,
    run: impl AsyncFnOnce(&Options) -> Result<Ended, Error>,
) -> Outcome {
    let (store, is_text) = (common.store()?, presentation.is_for_people(common));
    let (herald, updates) = Herald::start(plan, common.verbose > 0, presentation.style);
    let options = Options { store: store.clone(), updates, share_stdout: is_text };
    let concluded =
        block_on(run(&options)).map(|ended| (ended.claim.folder.clone(), archive::conclude(&store, ended)));
    drop(options);
    herald.finish();
    let (folder, (state, saved)) = concluded?;
    let report = Report::new(&state, false);
    let shown = presentation.show(common, &report);
    match workers::closing_lines(&report, &folder) {
        Some(lines) if is_text => terminal::print(&(lines + "\n"))?,
        lines => lines.iter().for_each(|lines| terminal::to_stderr(lines)),
    }
    if state.status.is_some_and(Status::is_resumable) {
        terminal::to_stderr(&format!(
            "`runproof resume {}` takes the missing samples",
            common.reference(&folder)
        ));
    }
    if matches!(
        Exit::of_run(&state),
        Exit::Failed | Exit::Unsupported | Exit::Regression | Exit::Unclean | Exit::Fault
    ) {
        tell_of_failure(&state, &folder);
    }
    Ok(match (Exit::of_run(&state), saved.map_err(Error::from).and(shown).map_err(|error| error.show())) {
        (exit @ Exit::Unclean, _) | (_, Err(exit)) => exit,
        (exit, Ok(())) if presentation.validate => match archive::verify(&folder) {
            Ok(_) => {
                terminal::to_stderr("validated: the saved files were read back, and hold");
                exit
            }
            Err(problem) => verify::refuse(&folder, &problem),
        },
        (exit, Ok(())) => exit,
    })
}

/// Runs the user's hook. Whatever becomes of it, the run's own exit stands.
fn tell_of_failure(state: &RunState, folder: &RunFolder) {
    let Some(command) = &state.plan.settings.on_failure else { return };
    let env = vec![
        ("RUNPROOF_REPORT".into(), folder.report().into()),
        ("RUNPROOF_RUN_ID".into(), folder.id().into()),
    ];
    let place = Place { env, ..Place::at(state.origin.folder.clone()) };
    match block_on(async {
        Ok(keeper::once::run(command, place, folder.report().into(), HOOK_TIMEOUT).await?)
    }) {
        Ok(Some(journal::Exit::Code(0))) => {}
        Ok(exit) => terminal::to_stderr(&format!(
            "the on-failure hook failed: {}",
            exit.map_or("it did not start".into(), |exit| exit.to_string())
        )),
        Err(error) => terminal::to_stderr(&format!("the on-failure hook failed: {error}")),
    }
}
