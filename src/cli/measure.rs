//! What every measuring command does around its run: recover first, and report afterwards.

use std::path::Path;

use journal::{DuetRule, Plan};

use super::common::{Common, block_on};
use super::exit::{CommandResult, Error, Exit};
use super::notifier::Notifier;
use super::presentation::Presentation;
use super::progress_reporter::ProgressReporter;
use super::{recovery, terminal};
use crate::archive;
use crate::engine::{self, Ended, Interrupts, Options, streams};
use crate::public_names::Named;
use crate::report::formats::workload_summary;
use crate::store::{RunFolder, Store};
use crate::suite::inputs;
use crate::suite::tuning::Tuning;

pub struct Measurement<'a> {
    pub common: &'a Common,
    pub presentation: &'a Presentation,
    pub notifier: &'a mut Notifier,
}

impl Measurement<'_> {
    /// Plans a run for its future folder, and carries it out. Nothing is created until the plan stands.
    pub fn start(
        self,
        folder: &Path,
        tuning: &Tuning,
        plan: impl FnOnce(&Store, &RunFolder) -> Result<Plan, Error>,
    ) -> CommandResult {
        let store = self.common.store()?;
        let id = Store::new_id();
        self.presentation.prepare(self.common)?;
        let unusable =
            |parent: &Path, error| Error::usage(format!("--scratch-parent {}: {error}", parent.display()));
        let run = match &tuning.scratch_parent {
            Some(parent) => RunFolder::at(
                parent.join(".").canonicalize().map_err(|error| unusable(parent, error))?.join(&id),
            ),
            None => store.run(&id),
        };
        let mut planned = plan(&store, &run)?;
        tuning.loosen_counts(&mut planned);
        if planned.settings.duets == DuetRule::IfSafe && self.presentation.has_hyperfines_layout() {
            planned.settings.duets = DuetRule::Never;
        }
        let piped = inputs::streams(&planned).map_err(Error::usage)?;
        let survey = engine::survey(&planned, folder, &run, &store).map_err(Error::usage)?;
        self.supervise(&planned, &id, async |interrupts, options| {
            let claim = store.create(run)?;
            let mut plan = planned.clone();
            if let Err(error) = streams::save(&mut plan, &piped, &claim.folder, &interrupts) {
                store.discard(claim);
                return Err(error.into());
            }
            Ok(Box::pin(engine::start(claim, plan, survey, interrupts, options)).await?)
        })
    }

    /// Shows the progress of a run that is being started or resumed, and then its results.
    pub fn supervise(
        self,
        plan: &Plan,
        run_id: &str,
        run: impl AsyncFnOnce(Interrupts, &Options) -> Result<Ended, Error>,
    ) -> CommandResult {
        let Self { common, presentation, notifier } = self;
        let store = common.store()?;
        let is_text = presentation.is_for_people(common);
        let (reporter, updates) = ProgressReporter::start(plan, common.verbose > 0, presentation.style);
        let options = Options { store: store.clone(), updates, share_stdout: is_text };
        let ended = block_on(async {
            if let Some(level) = plan.settings.containment {
                engine::check_containment(level).await.map_err(|reason| {
                    Error::usage(format!(
                        "--contain {} is not available: {reason}; see `runproof doctor`",
                        level.name()
                    ))
                })?;
            }
            notifier.mark(&store, run_id)?;
            recovery::crashed_runs_first(&options).await;
            let interrupts = Interrupts::listen(plan.settings.reserve, plan.settings.grace)?;
            notifier.tell_of_killed_runs(&store, &interrupts).await;
            interrupts.start_deadline(&plan.settings);
            run(interrupts, &options).await
        });
        let concluded = ended.map(|ended| (ended.claim.folder.clone(), archive::conclude(&store, ended)));
        drop(options);
        reporter.finish();
        let (folder, (state, saved)) = concluded?;

        let mut report = common.report(&state, false, Some(&folder));
        // What else decides the exit code comes first, so that the outcome that is shown agrees with it.
        let mut outside_the_run = match saved {
            Err(error) => Some(notifier.show(&error.into())),
            Ok(()) if presentation.validate => validate(&folder, notifier),
            Ok(()) => None,
        };
        notifier.overrule(&mut report, outside_the_run);
        if let Err(error) = presentation.export(&report) {
            let exit = notifier.show(&error);
            if outside_the_run.is_none() {
                outside_the_run = Some(exit);
                notifier.overrule(&mut report, outside_the_run);
            }
        }
        report.next.retain(|_| folder.journal().exists());
        let mut shown = presentation.show(common, &report);
        match workload_summary::lines(&report, &folder) {
            Some(lines) if is_text => {
                shown = shown.and(terminal::print(&(lines + "\n")).map_err(Error::from))
            }
            lines => lines.iter().for_each(|lines| terminal::to_stderr(lines)),
        }
        let outside_the_run = outside_the_run.or(shown.err().map(|error| notifier.show(&error)));
        let exit = Exit::of_run(&state);
        notifier.run_ended(state, folder);
        Ok(if exit == Exit::Unclean { exit } else { outside_the_run.unwrap_or(exit) })
    }
}

/// Returns an exit if the saved files do not hold.
fn validate(folder: &RunFolder, notifier: &mut Notifier) -> Option<Exit> {
    let Err(problem) = archive::verify(folder) else {
        terminal::to_stderr("validated: the saved files were read back, and hold");
        return None;
    };
    notifier.note(&format!("the saved files do not hold: {problem}"));
    Some(Exit::refusing(folder, &problem))
}
