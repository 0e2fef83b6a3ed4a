//! The one word for how a run ended, and the steps that follow from it. The exit code is derived from it.

use journal::{GateOutcome, RunState, Status, StopReason};
use serde::Serialize;

use crate::public_names::{Named, public_names};

/// From the best to the worst, so the outcome of several runs is their `max`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Outcome {
    Passed,
    /// It has no outcome yet.
    Running,
    Undecided,
    Regressed,
    /// A build, a workload or a check failed, or a signal or the deadline stopped the run.
    Failed,
    /// runproof or its machine went down.
    Crashed,
    /// Something that it started may still be running.
    Unclean,
}

public_names! {
    Outcome {
        Passed = "passed", Running = "running", Undecided = "undecided", Regressed = "regressed",
        Failed = "failed", Crashed = "crashed", Unclean = "unclean",
    }
}

/// Something to do, and the command that does it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct NextStep {
    /// In the imperative, as in "take the missing samples".
    pub action: String,
    pub command: String,
}

impl NextStep {
    pub fn new(action: impl Into<String>, command: impl Into<String>) -> Self {
        Self { action: action.into(), command: command.into() }
    }
}

impl Outcome {
    /// `supervised` says whether an unfinished run is still going on.
    pub fn of(state: &RunState, supervised: bool) -> Self {
        let status = match (&state.stop, state.status(supervised)) {
            (_, Status::Running) => Status::Running,
            (Some(StopReason::Fault(_) | StopReason::Crashed), _) => Status::Crashed,
            (_, status) => status,
        };
        let is_unclean = state.cleanup.is_some() && !state.is_clean();
        Self::from_parts(status, is_unclean, state.gate.as_ref().map(|gate| gate.outcome))
    }

    /// What may still be running matters most, then why the run stopped, then what it found.
    pub fn from_parts(status: Status, is_unclean: bool, gate: Option<GateOutcome>) -> Self {
        match (status, gate) {
            (Status::Running, _) => Self::Running,
            _ if is_unclean => Self::Unclean,
            (Status::Crashed, _) => Self::Crashed,
            (Status::Failed | Status::Unsupported | Status::Interrupted, _) => Self::Failed,
            (Status::ChecksPassed, Some(GateOutcome::Regressed)) => Self::Regressed,
            (Status::ChecksPassed, Some(GateOutcome::Undecided)) => Self::Undecided,
            (Status::ChecksPassed, Some(GateOutcome::Passed) | None) => Self::Passed,
        }
    }

    /// Its name, at the start of a heading.
    pub fn title(self) -> String {
        let (first, rest) = self.name().split_at(1);
        first.to_uppercase() + rest
    }

    /// What it means, for a run of which no more is known.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Passed => "every check held",
            Self::Running => "it has not finished yet",
            Self::Undecided => "a regression could be neither shown nor ruled out",
            Self::Regressed => "a gating figure is worse",
            Self::Failed => "not everything could be measured",
            Self::Crashed => "runproof or its machine went down before the end",
            Self::Unclean => "something that the run started may still be running",
        }
    }

    /// The first thing to do about such a run. `run` is how to name it in a command.
    pub fn next_step(self, run: &str) -> Option<NextStep> {
        let (action, verb) = match self {
            Self::Passed => return None,
            Self::Running => ("follow it", "watch"),
            Self::Undecided => ("see what is open, and how to decide it", "inspect"),
            Self::Regressed => ("see what is worse, and why", "inspect"),
            Self::Failed => ("see what failed, with its log", "inspect"),
            Self::Crashed => ("see where it stopped", "inspect"),
            Self::Unclean => ("end what it left running", "recover"),
        };
        Some(NextStep::new(action, format!("runproof {verb} {run}")))
    }
}
