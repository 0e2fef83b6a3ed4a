//! What every measuring command does around its run: recover first, and report afterwards.

use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::path::Path;

use clap::{Args, ValueEnum};
use journal::{OsText, Output, Plan, RunState};

use super::exit::{Error, Exit};
use super::terminal::{self, Display};
use super::{Common, Outcome, block_on, recover};
use crate::engine::{self, Ended, Options};
use crate::report::{Report, markdown, text};
use crate::store::{self, RunFolder, Store};
use crate::words;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    /// Fit for a pull request
    Markdown,
}

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Output")]
pub struct Presentation {
    /// The form of the results on stdout
    #[arg(long, default_value = "text")]
    format: Format,
}

impl Presentation {
    pub fn format(&self, common: &Common) -> Format {
        if common.json { Format::Json } else { self.format }
    }

    pub fn show(&self, common: &Common, report: &Report) -> io::Result<()> {
        // Whoever reads stderr alone should still learn what went wrong.
        if !io::stdout().is_terminal() || self.format(common) != Format::Text {
            for (benchmark, failure) in
                report.all_failures().filter(|_| report.status == journal::Status::Failed)
            {
                let whose = benchmark.map(|label| words::inert(label) + ": ").unwrap_or_default();
                let tail: String = failure.output_tail.lines().flat_map(|line| ["\n  ", line]).collect();
                terminal::to_stderr(&format!("error: {whose}{}{tail}", words::inert(&failure.message)));
            }
            if let Some(reason) = report.stop_reason.as_ref().filter(|_| report.failures.is_empty()) {
                terminal::to_stderr(&format!("error: the run stopped because {}", words::inert(reason)));
            }
        }
        match self.format(common) {
            Format::Text => terminal::print(&text::summary(report)),
            Format::Json => terminal::print_json(report),
            Format::Markdown => terminal::print(&markdown::markdown(report)),
        }
    }
}

/// Plans a run for its future folder, and carries it out. Nothing is created until the plan stands.
pub fn measure(
    common: &Common,
    presentation: &Presentation,
    folder: &Path,
    plan: impl FnOnce(&Store, &RunFolder) -> Result<Plan, Error>,
) -> Outcome {
    let (store, id) = (common.store()?, Store::new_id());
    let mut plan = plan(&store, &store.run(&id))?;
    let stream = streamed_input(&plan)?;
    let shows_output = plan.benchmarks.iter().any(|benchmark| benchmark.output == Output::Inherit);
    supervise(common, presentation, !shows_output, async |options| {
        if let Some(level) = plan.settings.containment {
            let refusal = |reason| {
                Error::usage(format!(
                    "--contain {} is not available: {reason}; see `runproof doctor`",
                    words::name_of(&level)
                ))
            };
            engine::check_containment(level).await.map_err(refusal)?;
        }
        recover::crashed_runs_first(options).await;
        let claim = store.create(&id)?;
        if let Some(stream) = stream {
            keep_input(&mut plan, &stream, &claim.folder)?;
        }
        Ok(engine::start(claim, plan, folder, options).await?)
    })
}

/// Shows the progress of a run that is being started or resumed, and then its results.
pub fn supervise(
    common: &Common,
    presentation: &Presentation,
    with_bar: bool,
    run: impl AsyncFnOnce(&Options) -> Result<Ended, Error>,
) -> Outcome {
    let store = common.store()?;
    let (display, updates) = Display::start(with_bar && common.verbose == 0);
    let options =
        Options { store: store.clone(), updates, share_stdout: presentation.format(common) == Format::Text };
    let ended = block_on(run(&options));
    drop(options);
    display.finish();
    let ended = ended?;
    let folder = ended.claim.folder.clone();
    let (state, saved) = conclude(&store, ended);
    presentation.show(common, &Report::new(&state, false))?;
    if state.status.is_some_and(journal::Status::is_resumable) {
        terminal::to_stderr(&format!(
            "`runproof resume {}` takes the missing samples",
            common.reference(&folder)
        ));
    }
    match (Exit::of_run(&state), saved.map_err(|error| error.show())) {
        (Exit::Unclean, _) => Ok(Exit::Unclean),
        (exit, Ok(())) | (_, Err(exit)) => Ok(exit),
    }
}

/// Writes the report, and lets go of the run.
pub fn conclude(store: &Store, Ended { state, claim, unsaved }: Ended) -> (RunState, Result<(), Error>) {
    let save = || {
        unsaved.map_or(Ok(()), Err)?;
        let _ = fs::remove_file(claim.folder.ballast());
        let report = Report::new(&state, false);
        store::write_atomically(&claim.folder.report(), |file| Ok(serde_json::to_writer(file, &report)?))?;
        if report.owed_hooks.is_empty() {
            let _ = fs::remove_file(claim.folder.owed());
        } else {
            store::write_atomically(&claim.folder.owed(), |file| {
                report.owed_hooks.iter().try_for_each(|owed| writeln!(file, "{}", owed.command))
            })?;
        }
        if engine::recover::is_at_rest(&state) {
            // Not every role has had a keeper, and a receipt that stays does no harm.
            claim.folder.receipts().iter().for_each(|receipt| drop(fs::remove_file(receipt)));
            store.unmark(&claim.folder);
        }
        Ok(())
    };
    let saved = save();
    (state, saved)
}

/// The input that is a pipe or a device, which could be read only once. One that is missing is
/// refused, unless a build or a hook may yet make it.
fn streamed_input(plan: &Plan) -> Result<Option<OsText>, Error> {
    let may_be_made = plan.sides.iter().any(|side| side.build.is_some() || side.checkout.is_some())
        || plan
            .benchmarks
            .iter()
            .any(|benchmark| benchmark.hooks.setup.is_some() || benchmark.hooks.prepare.is_some());
    for input in plan.benchmarks.iter().flat_map(|benchmark| &benchmark.input) {
        let is_our_descriptor =
            ["/dev/stdin", "/dev/fd", "/proc/self"].iter().any(|start| input.as_path().starts_with(start));
        match fs::metadata(input.as_path()) {
            Err(_) if may_be_made => {}
            Err(error) => return Err(Error::usage(format!("the input {input}: {error}"))),
            Ok(metadata) if metadata.is_dir() => {
                return Err(Error::usage(format!("the input {input} is a folder")));
            }
            Ok(metadata)
                if is_our_descriptor || std::os::unix::fs::FileTypeExt::is_fifo(&metadata.file_type()) =>
            {
                return Ok(Some(input.clone()));
            }
            Ok(_) => {}
        }
    }
    Ok(None)
}

/// Saves a stream in the run's folder, so that every sample gets the same input.
fn keep_input(plan: &mut Plan, stream: &OsText, folder: &RunFolder) -> io::Result<()> {
    let kept = folder.path().join("input");
    io::copy(&mut File::open(stream.as_path())?, &mut File::create(&kept)?)?;
    let inputs = plan.benchmarks.iter_mut().flat_map(|benchmark| &mut benchmark.input);
    inputs.filter(|input| *input == stream).for_each(|input| *input = kept.clone().into());
    Ok(())
}
