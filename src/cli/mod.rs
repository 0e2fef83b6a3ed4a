//! The command line: one file for each command, with its arguments and its wiring.

mod acknowledge;
mod bench;
mod bisect;
mod check_out;
mod compare;
mod doctor;
mod exit;
mod formats;
mod generate;
mod herald;
mod history;
mod import;
mod init;
mod inspect;
mod list;
mod measure;
mod packets;
mod presentation;
mod prune;
mod recover;
mod report;
mod resume;
mod run;
mod schema;
mod scoreboard;
mod terminal;
mod verify;
mod watch;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgAction, Args, Parser, Subcommand, ValueEnum};
use nix::sys::signal::Signal;
use tracing_subscriber::EnvFilter;

use self::exit::{Error, Exit};
use crate::engine::CHECKOUT_COMMAND;
use crate::linux::sys;
use crate::quoting;
use crate::store::{ResolveError, RunFolder, Scope, Store};

const EXAMPLES: &str = "\
A benchmark runner whose results can be trusted when nobody was watching.

Examples:
  runproof bench 'xz -1 -c big.tar' 'zstd -c big.tar'   time commands, and say which is faster
  runproof init && runproof run                         write a suite for this project, and run it
  runproof compare main                                 did my changes make it slower?
  runproof inspect latest                               what happened last night?";

#[derive(Parser)]
#[command(name = "runproof", version, propagate_version = true, about = EXAMPLES, max_term_width = 110, args_override_self = true)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    /// Time commands, and compare each with the first
    #[command(long_about = bench::EXAMPLES)]
    Bench(bench::Bench),
    /// Build the project and run its suite
    Run(run::Run),
    /// Compare two revisions, or two saved runs
    Compare(compare::Compare),
    /// Find the first slow commit
    Bisect(bisect::Bisect),
    /// Take the samples that a stopped run is missing
    Resume(resume::Resume),
    /// List the runs, newest first
    List(list::List),
    /// Tell the story of a finished, running or crashed run
    Inspect(inspect::Inspect),
    /// Follow a run's progress, or an outer command's, from another process
    Watch(watch::Watch),
    /// Write a run's report in another format
    Report(report::Render),
    /// Show each benchmark over time, with its change points
    History(history::History),
    /// Accept the change that a run shows, so that it stops alarming
    Acknowledge(acknowledge::Acknowledge),
    /// Bring in runs from other stores, or hyperfine's JSON
    Import(import::Import),
    /// Delete old runs' evidence, and keep their summaries
    Prune(prune::Prune),
    /// Check a run's evidence from its saved files
    Verify(verify::Verify),
    /// End what crashed runs have left, and write their reports
    Recover(recover::Recover),
    /// Say what this machine allows, and what makes it noisy
    Doctor,
    /// Write a starter suite for the project in this folder
    Init(init::Init),
    /// Write result packets for a run or a harness report
    Packets(packets::Packets),
    /// Validate the packets in a folder, and rank those that are comparable
    Scoreboard(scoreboard::Scoreboard),
    /// Print a JSON Schema
    Schema(schema::Schema),
    /// Print a shell's completion script
    Completions(generate::Completions),
    /// Print the manual page
    Man(generate::Man),
    #[command(name = CHECKOUT_COMMAND, hide = true)]
    CheckOut(check_out::CheckOut),
}

#[derive(Args)]
#[command(next_help_heading = "Everywhere")]
struct Common {
    /// The folder of runs [default: ~/.local/state/runproof]
    #[arg(long, global = true, value_name = "DIR", env = "RUNPROOF_STORE")]
    store: Option<PathBuf>,
    /// Print one JSON document on stdout, and nothing else
    #[arg(long, global = true)]
    json: bool,
    /// Log what the actors do to stderr; twice for more. The variable `RUST_LOG` also works
    #[arg(short, long, global = true, action = ArgAction::Count)]
    verbose: u8,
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
    fn store(&self) -> Result<Store, Error> {
        let root = self.store.clone().or_else(Store::default_root);
        Ok(Store::at(&root.ok_or_else(|| {
            Error::usage("there is no folder that the store can be kept in; name one with --store")
        })?)?)
    }

    fn find_run(&self, name: &std::path::Path) -> Result<RunFolder, Error> {
        let (store, scope) = (self.store()?, Scope::here());
        if name.as_os_str() != "latest" {
            return Ok(store.resolve(name)?);
        }
        let latest = crate::history::index::latest(&store, &scope)?;
        Ok(latest.ok_or_else(|| match scope {
            Scope::Project(project) => ResolveError::NoneInProject(project),
            Scope::Store => ResolveError::Empty(store.root().to_owned()),
        })?)
    }

    /// For a command that only shows a run: in a project that has none, `latest` is the store's.
    fn find_run_to_show(&self, name: &std::path::Path) -> Result<RunFolder, Error> {
        self.find_run(name).or_else(|error| {
            let is_latest = name.as_os_str() == "latest";
            let other =
                if is_latest { crate::history::index::latest(&self.store()?, &Scope::Store)? } else { None };
            other
                .inspect(|_| terminal::to_stderr("This project has no runs; this is the store's latest."))
                .ok_or(error)
        })
    }

    /// For a command that needs more of a run than its summary.
    fn find_whole_run(&self, name: &std::path::Path) -> Result<RunFolder, Error> {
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
    fn reference(&self, run: &RunFolder) -> String {
        let in_default_store =
            self.store.is_none() || self.store == std::env::var_os("RUNPROOF_STORE").map(Into::into);
        match self.store().ok().filter(|store| store.run(&run.id()).path() == run.path()) {
            Some(_) if in_default_store => run.id(),
            Some(store) => format!("{} --store {}", run.id(), quoting::word(store.root())),
            None => quoting::word(run.path()),
        }
    }

    fn start_logging(&self) {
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

pub fn main() -> ExitCode {
    if let Some(advice) = bench::outdated(&std::env::args_os().collect::<Vec<_>>()) {
        return Error::usage(advice).show().into();
    }
    let Cli { command, common } = Cli::parse();
    common.start_logging();
    // Past a limit on file size, a write should fail like any other. And we wait for our children.
    sys::ignore(Signal::SIGXFSZ);
    sys::restore_default(Signal::SIGCHLD);
    let exit = match command {
        Command::Bench(bench) => bench.run(&common),
        Command::Run(run) => run.run(&common),
        Command::Compare(compare) => compare.run(&common),
        Command::Bisect(bisect) => bisect.run(&common),
        Command::Resume(resume) => resume.run(&common),
        Command::List(list) => list.run(&common),
        Command::Inspect(inspect) => inspect.run(&common),
        Command::Recover(recover) => recover.run(&common),
        Command::Doctor => doctor::run(&common),
        Command::Init(init) => init.run(&common),
        Command::Watch(watch) => watch.run(&common),
        Command::Report(report) => report.run(&common),
        Command::Verify(verify) => verify.run(&common),
        Command::Packets(packets) => packets.run(&common),
        Command::Scoreboard(scoreboard) => scoreboard.run(&common),
        Command::Schema(schema) => schema.run(),
        Command::History(history) => history.run(&common),
        Command::Acknowledge(acknowledge) => acknowledge.run(&common),
        Command::Import(import) => import.run(&common),
        Command::Prune(prune) => prune.run(&common),
        Command::Completions(completions) => completions.run(),
        Command::Man(man) => man.run(),
        Command::CheckOut(check_out) => check_out.run(),
    };
    exit.unwrap_or_else(|error| error.show()).into()
}

/// Runs the supervisor on this thread, where its commits may block, and the actors on another.
fn block_on<T>(work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let done = runtime.block_on(work);
    // Dropping the actors lets them reap their keepers' guards.
    runtime.shutdown_timeout(std::time::Duration::from_secs(1));
    done
}

fn current_folder() -> Result<PathBuf, Error> {
    std::env::current_dir().map_err(|error| Error::usage(format!("the current folder: {error}")))
}

type Outcome = Result<Exit, Error>;
