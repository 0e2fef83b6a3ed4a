//! The `on_failure` hook. It is called once for each run that does not exit with 0, unless Ctrl-C ended it, and
//! always with a report that says why. A run that was killed is told of by the next one that has a hook.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use journal::{Bytes, Command, Limits, Nanos, Output, Phase, Place, ProcessExit, RunState, StopReason};

use super::common::block_on;
use super::exit::{CommandResult, Error, Exit};
use super::terminal;
use crate::engine::Interrupts;
use crate::files::{FileError, MemoryFile};
use crate::keeper::client::once;
use crate::keeper::protocol::{After, Ending, Execution, Spec};
use crate::public_names::Named;
use crate::report::outcome::Outcome;
use crate::report::{Report, RunKind, Unstarted};
use crate::store::{RunFolder, Store, Untold, project_of};
use crate::suite::shell::Shell;
use crate::suite::{self, LoadError, Suite};
use crate::words;

const TIMEOUT: Nanos = Nanos::from_secs(600);
/// For what the hook leaves running, as `mail` leaves `sendmail`. A daemon that it starts costs the run this long.
const BACKGROUND_TIME: Nanos = Nanos::from_secs(30);
const GRACE: Nanos = Nanos::from_secs(1);
const CTRL_C: Exit = Exit::Signal(libc::SIGINT);

pub struct Notifier {
    kind: RunKind,
    command: Option<Command>,
    folder: PathBuf,
    mark: Option<Untold>,
    ended: Option<EndedRun>,
    /// What went wrong outside the run's journal.
    errors: Vec<String>,
}

struct EndedRun {
    state: RunState,
    folder: RunFolder,
}

/// What the hook is handed.
struct Document {
    outcome: Outcome,
    headline: String,
    report: ReportFile,
}

enum ReportFile {
    Saved(PathBuf),
    Unsaved(MemoryFile),
}

impl ReportFile {
    fn unsaved(report: &impl serde::Serialize) -> io::Result<Self> {
        Ok(Self::Unsaved(MemoryFile::new(&serde_json::to_vec(report)?)?))
    }
}

impl Document {
    /// `saved` is a file that holds this very report.
    fn of(report: Report, saved: Option<PathBuf>) -> io::Result<Self> {
        let file = saved.map_or_else(|| ReportFile::unsaved(&report), |path| Ok(ReportFile::Saved(path)))?;
        Ok(Self { outcome: report.outcome, headline: report.headline, report: file })
    }

    fn of_unstarted(report: Unstarted) -> io::Result<Self> {
        Ok(Self { report: ReportFile::unsaved(&report)?, outcome: report.outcome, headline: report.headline })
    }

    fn path(&self) -> PathBuf {
        match &self.report {
            ReportFile::Saved(path) => path.clone(),
            ReportFile::Unsaved(file) => file.path(),
        }
    }
}

impl Notifier {
    pub fn new(kind: RunKind, flag: Option<&str>) -> Self {
        let folder = std::env::current_dir().unwrap_or_else(|_| "/".into());
        let mut notifier = Self { kind, command: None, folder, mark: None, ended: None, errors: Vec::new() };
        notifier.or_command(flag);
        notifier
    }

    /// For a command line that does not parse, as in a crontab after a typo.
    pub fn of_unparsed(arguments: &[OsString]) -> Self {
        let words: Vec<_> =
            arguments.iter().map(|word| word.to_string_lossy()).take_while(|word| word != "--").collect();
        let value_of = |flag: &str| {
            words.iter().enumerate().rev().find_map(|(index, word)| match word.strip_prefix(flag)? {
                "" => words.get(index + 1).map(ToString::to_string),
                attached => attached.strip_prefix('=').map(Into::into),
            })
        };
        let Some(kind) = words.iter().find_map(|word| RunKind::from_name(word)) else {
            return Self::new(RunKind::Run, None);
        };
        let mut notifier = Self::new(kind, value_of("--on-failure").as_deref());
        if kind != RunKind::Bench
            && let Some((folder, command)) =
                suite::salvage_on_failure(value_of("--suite").as_deref().map(Path::new))
        {
            notifier.folder = folder;
            notifier.or_command(command.as_deref());
        }
        notifier
    }

    /// For a run that goes on with the hook that it recorded.
    pub fn adopt(&mut self, state: &RunState) {
        self.kind = RunKind::from(&state.plan.mode);
        self.command.clone_from(&state.plan.settings.on_failure);
        self.folder = state.origin.folder.as_path().into();
    }

    fn or_command(&mut self, text: Option<&str>) {
        if self.command.is_none() {
            self.command = text.map(|text| Shell::IfNeeded.script(text.into()));
        }
    }

    /// Loads a suite, and takes its hook even if the rest of it is broken.
    pub fn load_suite(&mut self, named: Option<&Path>) -> Result<Suite, Error> {
        let loaded = Suite::find(named);
        let found = match &loaded {
            Ok(suite) => Some((suite.folder.clone(), suite.on_failure().map(Into::into))),
            Err(_) => suite::salvage_on_failure(named),
        };
        if let Some((folder, command)) = found {
            self.folder = folder;
            self.or_command(command.as_deref());
        }
        Ok(loaded?)
    }

    /// From now on, a later run tells of this one if it is killed.
    pub fn mark(&mut self, store: &Store, run_id: &str) -> Result<(), FileError> {
        if self.command.is_some() {
            self.mark = Some(Untold::mark(store, run_id)?);
        }
        Ok(())
    }

    pub fn run_ended(&mut self, state: RunState, folder: RunFolder) {
        self.ended = Some(EndedRun { state, folder });
    }

    /// Shows an error, and keeps it for the report.
    pub fn show(&mut self, error: &Error) -> Exit {
        match error {
            // The suite's own lines may hold a secret, so only the heading and the place are kept.
            Error::Suite(LoadError::Mistake(drawn)) => {
                self.note(&drawn.lines().take(2).map(str::trim).collect::<Vec<_>>().join(" "))
            }
            _ => self.note(&error.to_string()),
        }
        error.show()
    }

    pub fn note(&mut self, error: &str) {
        self.errors.push(console::strip_ansi_codes(error).trim_start_matches("error: ").trim_end().into());
    }

    /// Makes a report agree with the exit that the errors so far lead to, if they lead to one.
    pub fn overrule(&self, report: &mut Report, exit: Option<Exit>) {
        if let (Some(exit), Some(error)) = (exit, self.errors.first()) {
            report.overrule(exit.outcome(), error);
        }
    }

    /// Does a command's work, and then calls the hook if need be. Whatever becomes of the hook, the command's own
    /// exit stands, unless a signal ends it.
    pub fn around(mut self, work: impl FnOnce(&mut Self) -> CommandResult) -> Exit {
        let mut exit = work(&mut self).unwrap_or_else(|error| self.show(&error));
        let mut is_told = true;
        if self.command.is_some() && exit != Exit::Success && exit != CTRL_C {
            let called = block_on(async {
                let interrupts = Interrupts::listen(Nanos::from_secs(2), GRACE)?;
                let run_id = self.ended.as_ref().map(|run| run.folder.id());
                self.call(&self.own_document(exit)?, run_id, &interrupts).await;
                Ok(interrupts.reason())
            });
            match called {
                Ok(Some(StopReason::Signal(number))) => {
                    is_told = number == libc::SIGINT;
                    if !matches!(exit, Exit::Unclean | Exit::Fault) {
                        exit = Exit::Signal(number);
                    }
                }
                Ok(_) => {}
                Err(error) => complain(&error.to_string()),
            }
        }
        if let (Some(mark), true) = (self.mark, is_told) {
            mark.clear();
        }
        exit
    }

    fn own_document(&self, exit: Exit) -> io::Result<Document> {
        let Some(EndedRun { state, folder }) = &self.ended else {
            return Document::of_unstarted(Unstarted::new(
                self.kind,
                exit.outcome(),
                &self.errors.join("; "),
            ));
        };
        let mut report = Report::new(state, false);
        if self.errors.is_empty() {
            return Document::of(report, Some(folder.report()));
        }
        self.overrule(&mut report, Some(exit));
        let mut reasons: Vec<String> = report.stop_reason.take().into_iter().collect();
        for error in &self.errors {
            if !reasons.iter().any(|reason| reason.contains(error)) {
                reasons.push(error.clone());
            }
        }
        report.stop_reason = Some(reasons.join("; "));
        Document::of(report, None)
    }

    /// Call it once the store's crashed runs are recovered.
    pub async fn tell_of_killed_runs(&self, store: &Store, interrupts: &Interrupts) {
        if self.command.is_none() {
            return;
        }
        for mark in Untold::of_killed_runs(store) {
            let run = store.run(&mark.run_id);
            let killed = journal::read(&run.journal());
            // Another project's hook may reach other people, so the mark stays until the run's own project has heard.
            let is_foreign = killed.as_ref().is_ok_and(|state| {
                state.origin.project.as_ref().is_some_and(|project| {
                    project.as_path().is_dir() && Some(project.as_path()) != project_of(&self.folder)
                })
            });
            if is_foreign && mark.was_told_elsewhere() {
                continue;
            }
            let document = match killed {
                // It belongs to another host, where it may still be going on.
                Ok(state) if state.phase != Phase::Finished => continue,
                Ok(state) if [Exit::Success, CTRL_C].contains(&Exit::of_run(&state)) => None,
                Ok(state) => Some(Document::of(
                    Report::new(&state, false),
                    Some(run.report()).filter(|file| file.exists()),
                )),
                Err(_) => {
                    let reason =
                        format!("run {} was killed, and has left no journal that can be read", mark.run_id);
                    Some(Document::of_unstarted(Unstarted::new(self.kind, Outcome::Crashed, &reason)))
                }
            };
            match document {
                Some(Ok(document)) => self.call(&document, Some(run.id()), interrupts).await,
                Some(Err(error)) => complain(&error.to_string()),
                None => {}
            }
            if interrupts.reason().is_some() {
                return;
            }
            if is_foreign {
                mark.note_told_elsewhere();
            } else {
                mark.clear();
            }
        }
    }

    async fn call(&self, document: &Document, run_id: Option<String>, interrupts: &Interrupts) {
        let Some(command) = &self.command else { return };
        let env = vec![
            ("RUNPROOF_OUTCOME".into(), document.outcome.name().into()),
            (
                "RUNPROOF_HEADLINE".into(),
                words::clip(&words::inert(&document.headline), 500).into_owned().into(),
            ),
            ("RUNPROOF_REPORT".into(), document.path().into()),
            ("RUNPROOF_RUN_ID".into(), run_id.unwrap_or_default().into()),
        ];
        // That the folder is gone may be what there is to tell.
        let folder = if self.folder.is_dir() { self.folder.as_path() } else { Path::new("/") };
        let spec = Spec {
            argv: command.argv.clone(),
            input: Some(document.path().into()),
            output: Output::Inherit,
            limits: Limits { timeout: Some(TIMEOUT), ..Limits::default() },
            after: After::Await(BACKGROUND_TIME),
            ..Spec::plain(Place { env, ..Place::at(folder) }, "/dev/null".into(), Bytes(0))
        };
        match once::run(spec, interrupts.cutoff.subscribe()).await {
            Ok(execution) => trouble(&execution).iter().for_each(|trouble| complain(trouble)),
            Err(error) => complain(&error.to_string()),
        }
    }
}

fn trouble(execution: &Execution) -> Option<String> {
    match (&execution.ending, execution.exit, &execution.leftovers) {
        (Ending::NotStarted(reason), ..) => Some(reason.clone()),
        (Ending::TimedOut, ..) => Some(format!("it timed out after {}", words::time(TIMEOUT))),
        (Ending::CutOff, ..) => Some("a signal ended it".into()),
        (_, Some(ProcessExit::Code(0)), left) => {
            left.as_ref().map(|left| format!("it left {}, which did not finish", words::processes(left)))
        }
        (_, exit, _) => exit.map(|exit| exit.to_string()),
    }
}

fn complain(trouble: &str) {
    terminal::to_stderr(&words::inert(&format!("the on-failure hook failed: {trouble}")));
}
