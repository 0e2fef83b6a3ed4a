//! The flags that every command takes, and what they lead to: the store, a run and the logs.

use std::path::{Path, PathBuf};

use clap::{ArgAction, Args, ValueEnum};
use journal::RunState;
use tracing_subscriber::EnvFilter;

use super::exit::Error;
use super::terminal;
use crate::history::index;
use crate::history::project::Project;
use crate::quoting;
use crate::report::Report;
use crate::store::{ResolveError, RunFolder, Store};
use crate::suite::values::{Time, ValueError};

#[derive(Args)]
#[command(next_help_heading = "Everywhere")]
pub struct Common {
    /// The folder of runs [default: ~/.local/state/runproof]
    #[arg(long, global = true, value_name = "DIR", env = "RUNPROOF_STORE")]
    store: Option<PathBuf>,
    /// Print one JSON document on stdout, and nothing else
    #[arg(long, global = true)]
    pub json: bool,
    /// Show every row and caveat, and log what the actors do to stderr; twice for more. The variable `RUST_LOG` also works
    #[arg(short, long, global = true, action = ArgAction::Count)]
    pub verbose: u8,
    /// The form of those logs
    #[arg(long, global = true, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

impl Common {
    pub fn store(&self) -> Result<Store, Error> {
        let root = self.store.clone().or_else(Store::default_root);
        Ok(Store::at(&root.ok_or_else(|| {
            Error::usage("there is no folder that the store can be kept in; name one with --store")
        })?)?)
    }

    pub fn find_run(&self, name: &Path) -> Result<RunFolder, Error> {
        let store = self.store()?;
        let filter = Project::here();
        if name.as_os_str() != "latest" {
            return Ok(store.resolve(name)?);
        }
        let latest = index::latest(&store, &filter)?;
        Ok(latest.ok_or_else(|| match filter {
            Some(project) => ResolveError::NoneInProject(project.folder),
            None => ResolveError::Empty(store.root().to_owned()),
        })?)
    }

    /// For a command that only shows a run: in a project that has none, `latest` is the store's.
    pub fn find_run_to_show(&self, name: &Path) -> Result<RunFolder, Error> {
        self.find_run(name).or_else(|error| {
            let is_latest = name.as_os_str() == "latest";
            let other = if is_latest { index::latest(&self.store()?, &None)? } else { None };
            let other = other.ok_or(error)?;
            terminal::to_stderr("This project has no runs; this is the store's latest.");
            Ok(other)
        })
    }

    /// For a command that needs more of a run than its summary.
    pub fn find_whole_run(&self, name: &Path) -> Result<RunFolder, Error> {
        let run = self.find_run(name)?;
        if run.is_summary_only() {
            return Err(Error::usage(format!(
                "run {} was pruned or imported from hyperfine, and has only the summary that `inspect` shows",
                run.id()
            )));
        }
        Ok(run)
    }

    /// How to name a run in a command that the user may type next.
    pub fn reference(&self, run: &RunFolder) -> String {
        let in_default_store =
            self.store.is_none() || self.store == std::env::var_os("RUNPROOF_STORE").map(Into::into);
        match self.store().ok().filter(|store| store.run(&run.id()).path() == run.path()) {
            Some(_) if in_default_store => run.id(),
            Some(store) => format!("{} --store {}", run.id(), quoting::word(store.root())),
            None => quoting::word(run.path()),
        }
    }

    /// A run's report, as this user has asked to see it.
    pub fn report<'a>(&self, state: &'a RunState, supervised: bool, run: Option<&RunFolder>) -> Report<'a> {
        let mut report = Report::new(state, supervised);
        report.details.is_verbose = self.verbose > 0;
        report.details.run_folder = run.cloned();
        match run {
            Some(run) => report.named(&self.reference(run)),
            None => report,
        }
    }

    pub fn start_logging(&self) {
        let level = match (self.verbose, self.log_format) {
            (0, LogFormat::Text) => None,
            (0 | 1, _) => Some("runproof=info".to_owned()),
            _ => Some("runproof=debug".to_owned()),
        };
        let Some(filter) = level.or_else(|| std::env::var("RUST_LOG").ok()) else { return };
        let logs = tracing_subscriber::fmt()
            .with_env_filter(EnvFilter::new(filter))
            .with_writer(std::io::stderr)
            .log_internal_errors(false);
        match self.log_format {
            LogFormat::Text => logs.with_ansi(console::colors_enabled_stderr()).with_target(false).init(),
            LogFormat::Json => logs.json().init(),
        }
    }
}

/// Runs the supervisor on this thread, where its commits may block, and the actors on another.
pub fn block_on<T>(work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let done = runtime.block_on(work);
    // Dropping the actors lets them reap their keepers' guards.
    runtime.shutdown_timeout(std::time::Duration::from_secs(1));
    done
}

pub fn current_folder() -> Result<PathBuf, Error> {
    std::env::current_dir().map_err(|error| Error::usage(format!("the current folder: {error}")))
}

#[derive(Debug, thiserror::Error)]
#[error("write it with the year first, as 2027-01-31 or 2027-01-31T02:00:00Z")]
pub struct NoDate;

pub fn date(text: &str) -> Result<jiff::Timestamp, NoDate> {
    let in_utc = || jiff::tz::Offset::UTC.to_timestamp(text.trim().parse().ok()?).ok();
    text.trim().parse().ok().or_else(in_utc).ok_or(NoDate)
}

/// Elsewhere a bare number is seconds, and `m` is minutes. In a run's age, a user may well mean days or months.
pub fn age(text: &str) -> Result<Time, ValueError> {
    let age: Time = text.parse()?;
    match text.replace(|letter: char| !letter.is_alphabetic(), "").as_str() {
        "" if age.0 > journal::Nanos::ZERO => Err(ValueError::NoUnit(text.into())),
        "m" => Err(ValueError::MinuteOrMonth(text.into())),
        _ => Ok(age),
    }
}
