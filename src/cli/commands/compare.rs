//! `runproof compare`, and what `bisect` shares with it.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use journal::{Build, OsText, Place, Plan, SideRole};

use crate::analysis::{gate, saved};
use crate::cli::common::{Common, current_folder};
use crate::cli::exit::{CommandResult, Error, Exit};
use crate::cli::measure::Measurement;
use crate::cli::notifier::Notifier;
use crate::cli::presentation::Presentation;
use crate::engine;
use crate::quoting;
use crate::report::RunKind;
use crate::suite::revisions::Ends;
use crate::suite::shell::Shell;
use crate::suite::tuning::{FailOn, Tuning};
use crate::suite::worker::WorkerFlags;
use crate::suite::{Suite, adhoc};

#[derive(Args)]
pub struct Compare {
    /// The revision to compare with; `main...` is the commit at which this branch left main
    base: String,
    /// The revision to judge [default: the working tree]
    head: Option<String>,
    /// Compare two saved runs instead, named as BASE and HEAD
    #[arg(long, requires = "head", conflicts_with_all = ["command", "build", "suite", "benchmark"])]
    saved: bool,
    #[command(flatten)]
    subject: Subject,
}

/// What to measure on each revision: the suite of this tree, or some commands.
#[derive(Args)]
pub struct Subject {
    /// Measure this command instead of a suite, or several, each in quotes
    #[arg(last = true, value_name = "CMD", conflicts_with_all = ["suite", "benchmark"])]
    command: Vec<OsString>,
    /// Build each side with this command, instead of its own suite's
    #[arg(long, value_name = "CMD")]
    build: Option<OsString>,
    /// The suite [default: the nearest runproof.toml, from this folder upward]
    #[arg(long, value_name = "FILE")]
    suite: Option<PathBuf>,
    /// Measure only this benchmark of the suite; may be repeated
    #[arg(short, long, value_name = "NAME")]
    benchmark: Vec<String>,
    #[command(flatten)]
    tuning: Tuning,
    #[command(flatten)]
    workers: WorkerFlags,
    #[command(flatten)]
    presentation: Presentation,
}

impl Compare {
    pub(super) fn run(mut self, common: &Common) -> CommandResult {
        self.subject.tuning.fail_on.get_or_insert(FailOn::Slower);
        match &self.head {
            Some(head) if self.saved => self.saved(common, head),
            head => Ok(self.subject.measure(common, RunKind::Compare, &self.base, head.as_deref())),
        }
    }

    fn saved(&self, common: &Common, head: &str) -> CommandResult {
        let Subject { tuning, presentation, .. } = &self.subject;
        presentation.prepare(common)?;
        let read = |name: &str| Ok::<_, Error>(engine::view(&common.find_whole_run(Path::new(name))?)?.state);
        let mut both =
            saved::side_by_side([&read(&self.base)?, &read(head)?], tuning.threshold(), &tuning.gate)
                .map_err(Error::usage)?;
        let settings = &mut Arc::make_mut(&mut both.plan).settings;
        settings.fail_on_slower = tuning.fail_on == Some(FailOn::Slower);
        settings.require_verdict = tuning.require_verdict;
        settings.gate = tuning.gate_rules();
        both.gate = gate::result(&both);
        let report = common.report(&both, false, None);
        let exported = presentation.export(&report);
        presentation.show(common, &report).and(exported)?;
        Ok(Exit::of_run(&both))
    }
}

impl Subject {
    pub(super) fn measure(&self, common: &Common, kind: RunKind, base: &str, head: Option<&str>) -> Exit {
        Notifier::new(kind, self.tuning.on_failure.as_deref()).around(|notifier| {
            let suite =
                self.command.is_empty().then(|| notifier.load_suite(self.suite.as_deref())).transpose()?;
            self.start(
                Measurement { common, presentation: &self.presentation, notifier },
                suite.as_ref(),
                kind,
                (base, head),
            )
        })
    }

    fn start(
        &self,
        measurement: Measurement,
        suite: Option<&Suite>,
        kind: RunKind,
        (base, head): (&str, Option<&str>),
    ) -> CommandResult {
        let folder = suite.map_or_else(current_folder, |suite| Ok(suite.folder.clone()))?;
        let tuning = suite.map_or_else(|| self.tuning.clone(), |suite| suite.tuned(&self.tuning));
        measurement.start(&folder, &tuning, |store, run| {
            let mut plan = match suite {
                Some(suite) => {
                    suite.plan(&self.benchmark, &tuning, &self.workers, false).map_err(Error::usage)?
                }
                None => self.plan_command(&tuning, &folder)?,
            };
            if let (Some(text), Some(own)) = (&self.build, plan.side(SideRole::InPlace)) {
                let command = Shell::IfNeeded.script(text.clone().into());
                plan.sides[own].build = Some(match plan.sides[own].build.take() {
                    Some(build) => Build { command, ..build },
                    None => Build::new(command, Place::at(folder.clone())),
                });
            }
            let ends = Ends::resolve(&folder, base, head, store).map_err(Error::usage)?;
            let inputs = suite.map(Suite::inputs).unwrap_or_default();
            let mut plan = ends.comparison(plan, &folder, &inputs, run, &tuning).map_err(Error::usage)?;
            for checkout in plan.sides.iter_mut().flat_map(|side| &mut side.checkout) {
                checkout.keeps_build = self.build.is_some();
            }
            suite
                .iter()
                .try_for_each(|suite| suite.judge_only(&self.benchmark, &mut plan))
                .map_err(Error::usage)?;
            if kind == RunKind::Bisect {
                ends.bisection(plan, &tuning).map_err(Error::usage)
            } else {
                Ok(plan)
            }
        })
    }

    /// Each argument is a whole command, as for `bench`, unless the first is a program and the rest are its words.
    fn plan_command(&self, tuning: &Tuning, folder: &Path) -> Result<Plan, Error> {
        let first = &self.command[0];
        let is_quoted = first.as_bytes().iter().any(u8::is_ascii_whitespace) && !folder.join(first).exists();
        let commands: Vec<OsText> = if self.command.len() == 1 || is_quoted {
            self.command.iter().cloned().map(Into::into).collect()
        } else {
            vec![quoting::joined(self.command.iter().map(|word| word.as_bytes()))]
        };
        let mut plan =
            adhoc::plan(&commands, &adhoc::Flags::default(), tuning, folder).map_err(Error::usage)?;
        plan.settings = tuning.settings(true, plan.settings.log_limit).map_err(Error::usage)?;
        Ok(plan)
    }
}
