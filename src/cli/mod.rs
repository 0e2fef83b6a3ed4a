//! The command line: `commands/`, and what they share.

mod commands;
mod common;
mod exit;
mod formats;
mod measure;
mod notifier;
mod presentation;
mod progress_reporter;
mod recovery;
mod terminal;

use std::process::ExitCode;

use clap::Parser;
use nix::sys::signal::Signal;

use self::commands::Cli;
use self::exit::Error;
use self::notifier::Notifier;
use crate::linux::sys;

pub fn main() -> ExitCode {
    // Past a limit on file size, a write should fail like any other. And we wait for our children.
    sys::ignore(Signal::SIGXFSZ);
    sys::restore_default(Signal::SIGCHLD);
    let arguments: Vec<_> = std::env::args_os().collect();
    let parsed = match (commands::outdated(&arguments), Cli::try_parse_from(&arguments)) {
        (Some(advice), _) => Err(Error::usage(advice)),
        (None, Err(help)) if !help.use_stderr() => help.exit(),
        (None, parsed) => parsed.map_err(Error::Arguments),
    };
    match parsed {
        Ok(Cli { command, common }) => {
            common.start_logging();
            command.run(&common).unwrap_or_else(|error| error.show()).into()
        }
        Err(error) => Notifier::of_unparsed(&arguments).around(|_| Err(error)).into(),
    }
}
