//! Exit codes, and the errors that end a command.

use std::process::ExitCode;

use console::style;
use journal::{JournalError, RunState, Status, StopReason, Verdict};

use super::terminal::to_stderr;
use crate::engine::{Fault, confirm};
use crate::files::FileError;
use crate::store::ResolveError;
use crate::suite::Refusal;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Success,
    Failed,
    Usage,
    Unsupported,
    Regression,
    Unclean,
    NoVerdict,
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
            Exit::NoVerdict => 6,
            Exit::Fault => 70,
            Exit::Passed(code) => code,
            Exit::Signal(number) => 128 + number as u8,
        })
    }
}

impl Exit {
    /// What may still be running matters most, then why the run stopped, then what it found.
    pub fn of_run(state: &RunState) -> Self {
        match (&state.stop, state.status) {
            _ if state.settlement.is_some() && !state.is_clean() => Self::Unclean,
            (Some(StopReason::Signal(number)), _) => Self::Signal(*number),
            (Some(StopReason::Fault(_)), _) | (_, None) => Self::Fault,
            (_, Some(Status::Unsupported)) => Self::Unsupported,
            (_, Some(Status::ChecksPassed)) => Self::of_gate(state),
            _ => Self::Failed,
        }
    }

    fn of_gate(state: &RunState) -> Self {
        let settings = &state.plan.settings;
        let gating =
            || state.standing_judgements().flat_map(|judged| &judged.comparisons).filter(|one| one.gating);
        let has = |verdict| gating().any(|one| one.verdict == verdict);
        let confirms = |wanted| confirm::outcomes(state).any(|(_, verdict)| verdict == wanted);
        if state.plan.search.is_some() {
            Self::Success
        } else if (settings.fail_on_slower && has(Verdict::Slower)) || confirms(Verdict::Slower) {
            Self::Regression
        } else if settings.require_verdict
            && (has(Verdict::Inconclusive)
                || confirms(Verdict::Inconclusive)
                || (gating().next().is_none() && state.plan.watch.is_none()))
        {
            Self::NoVerdict
        } else {
            Self::Success
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Fault(#[from] Fault),
}

impl Error {
    pub fn usage(message: impl Into<String>) -> Self {
        Refusal::Plain(message.into()).into()
    }

    pub fn show(&self) -> Exit {
        match self {
            Self::Refused(Refusal::InFile(drawn)) => to_stderr(drawn),
            _ => to_stderr(&format!(
                "{} {}",
                style("error:").for_stderr().red().bold(),
                crate::words::inert(&self.to_string())
            )),
        }
        if matches!(self, Self::Refused(_)) { Exit::Usage } else { Exit::Fault }
    }
}

impl From<ResolveError> for Error {
    fn from(error: ResolveError) -> Self {
        match error {
            ResolveError::Store(error) => error.into(),
            other => Self::usage(other.to_string()),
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
