//! Exit codes, and the errors that end a command.

use std::process::ExitCode;

use console::style;
use journal::{JournalError, RunState, Status, StopReason};

use super::terminal::to_stderr;
use crate::engine::Fault;
use crate::engine::streams::StreamError;
use crate::files::FileError;
use crate::report::outcome::Outcome;
use crate::store::{ResolveError, RunFolder};
use crate::suite::LoadError;
use crate::words;

pub type CommandResult = Result<Exit, Error>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Success,
    Failed,
    Usage,
    Unsupported,
    Regression,
    Unclean,
    Undecided,
    Fault,
    Signal(i32),
    /// Another command's exit code.
    Passed(u8),
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Success => 0,
            Exit::Failed => 1,
            Exit::Usage => 2,
            Exit::Unsupported => 3,
            Exit::Regression => 4,
            Exit::Unclean => 5,
            Exit::Undecided => 6,
            Exit::Fault => 70,
            Exit::Passed(code) => code,
            Exit::Signal(number) => 128 + number as u8,
        })
    }
}

impl Exit {
    /// Says that a run's evidence does not hold.
    pub fn refusing(folder: &RunFolder, problem: &dyn std::error::Error) -> Self {
        to_stderr(&words::inert(&format!(
            "error: the evidence in {} does not hold: {problem}",
            folder.path().display()
        )));
        Self::Failed
    }

    pub fn outcome(self) -> Outcome {
        match self {
            Self::Success | Self::Passed(0) => Outcome::Passed,
            Self::Undecided => Outcome::Undecided,
            Self::Regression => Outcome::Regressed,
            Self::Failed | Self::Usage | Self::Unsupported | Self::Signal(_) | Self::Passed(_) => {
                Outcome::Failed
            }
            Self::Fault => Outcome::Crashed,
            Self::Unclean => Outcome::Unclean,
        }
    }

    /// The exit code tells the outcome, and of a failure, a little more.
    pub fn of_run(state: &RunState) -> Self {
        match (Outcome::of(state, false), &state.stop) {
            (Outcome::Passed, _) => Self::Success,
            (Outcome::Undecided, _) => Self::Undecided,
            (Outcome::Regressed, _) => Self::Regression,
            (Outcome::Failed, Some(StopReason::Signal(number))) => Self::Signal(*number),
            (Outcome::Failed, _) if state.status == Some(Status::Unsupported) => Self::Unsupported,
            (Outcome::Failed, _) => Self::Failed,
            (Outcome::Crashed | Outcome::Running, _) => Self::Fault,
            (Outcome::Unclean, _) => Self::Unclean,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Arguments(clap::Error),
    #[error(transparent)]
    Suite(#[from] LoadError),
    /// Anything else that the user can fix, found before anything was started.
    #[error(transparent)]
    Usage(Box<dyn std::error::Error>),
    #[error(transparent)]
    Stream(#[from] StreamError),
    #[error(transparent)]
    Fault(#[from] Fault),
}

impl Error {
    pub fn usage(error: impl Into<Box<dyn std::error::Error>>) -> Self {
        Self::Usage(error.into())
    }

    pub fn show(&self) -> Exit {
        match self {
            // With stderr gone, there is nowhere left to complain.
            Self::Arguments(error) => drop(error.print()),
            Self::Suite(LoadError::Mistake(drawn)) => to_stderr(drawn),
            _ => to_stderr(&format!(
                "{} {}",
                style("error:").for_stderr().red().bold(),
                words::inert(&self.to_string())
            )),
        }
        match self {
            Self::Fault(_) | Self::Stream(StreamError::Store(_)) => Exit::Fault,
            Self::Stream(StreamError::Signal(number)) => Exit::Signal(*number),
            Self::Arguments(_) | Self::Suite(_) | Self::Usage(_) | Self::Stream(_) => Exit::Usage,
        }
    }
}

impl From<ResolveError> for Error {
    fn from(error: ResolveError) -> Self {
        match error {
            ResolveError::Store(error) => error.into(),
            other => Self::usage(other),
        }
    }
}

macro_rules! faults {
    ($($error:ty),+) => {$(
        impl From<$error> for Error {
            fn from(error: $error) -> Self {
                Self::Fault(error.into())
            }
        }
    )+};
}

faults!(FileError, JournalError, std::io::Error);
