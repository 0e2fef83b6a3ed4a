//! One file for each command, with its arguments and its wiring.

mod acknowledge;
mod backfill;
mod bench;
mod bisect;
mod check_out;
mod compare;
mod doctor;
mod generate;
mod history;
mod import;
mod init;
mod inspect;
mod list;
mod packets;
mod prune;
mod recover;
mod report;
mod resume;
mod run;
mod schema;
mod scoreboard;
mod verify;
mod watch;

pub use bench::outdated;
use clap::{CommandFactory, Parser, Subcommand};

use super::common::Common;
use super::exit::CommandResult;
use crate::engine::CHECKOUT_COMMAND;

const EXAMPLES: &str = "\
A benchmark runner whose results can be trusted when nobody was watching.

Examples:
  runproof bench 'xz -1 -c big.tar' 'zstd -c big.tar'   time commands, and say which is faster
  runproof init && runproof run                         write a suite for this project, and run it
  runproof compare main                                 did my changes make it slower?
  runproof inspect latest                               what happened last night?";

#[derive(Parser)]
#[command(name = "runproof", version, propagate_version = true, about = EXAMPLES, max_term_width = 110, args_override_self = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Subcommand)]
pub enum Command {
    /// Time commands, and compare each with the first
    #[command(long_about = bench::EXAMPLES)]
    Bench(bench::Bench),
    /// Build the project and run its suite
    Run(run::Run),
    /// Compare two revisions, or two saved runs
    Compare(compare::Compare),
    /// Find the first slow commit
    Bisect(bisect::Bisect),
    /// Measure a range of old commits, to give a project a history
    Backfill(backfill::Backfill),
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

impl Command {
    pub fn run(self, common: &Common) -> CommandResult {
        match self {
            Self::Bench(bench) => Ok(bench.run(common)),
            Self::Run(run) => Ok(run.run(common)),
            Self::Compare(compare) => compare.run(common),
            Self::Bisect(bisect) => Ok(bisect.run(common)),
            Self::Backfill(backfill) => Ok(backfill.run(common)),
            Self::Resume(resume) => resume.run(common),
            Self::List(list) => list.run(common),
            Self::Inspect(inspect) => inspect.run(common),
            Self::Recover(recover) => recover.run(common),
            Self::Doctor => doctor::run(common),
            Self::Init(init) => init.run(common),
            Self::Watch(watch) => watch.run(common),
            Self::Report(report) => report.run(common),
            Self::Verify(verify) => verify.run(common),
            Self::Packets(packets) => packets.run(common),
            Self::Scoreboard(scoreboard) => scoreboard.run(common),
            Self::Schema(schema) => schema.run(),
            Self::History(history) => history.run(common),
            Self::Acknowledge(acknowledge) => acknowledge.run(common),
            Self::Import(import) => import.run(common),
            Self::Prune(prune) => prune.run(common),
            Self::Completions(completions) => completions.run(Cli::command()),
            Self::Man(man) => man.run(Cli::command().long_about(EXAMPLES)),
            Self::CheckOut(check_out) => check_out.run(),
        }
    }
}
