//! Says why a job ended, from what the keeper saw of it. Nothing here waits or makes a system call.

use journal::{Bytes, Nanos, ProcessExit};

use crate::keeper::protocol::{Ending, Spec};

/// The time that a batch system or a service manager may take to send TERM to each process of a job.
const SIGNAL_SPREAD: Nanos = Nanos::from_millis(500);
/// The same for a terminal, which signals a whole group at once.
const GROUP_SPREAD: Nanos = Nanos::from_millis(3);
/// After a good sample we wait for this part of its time, unless that is too short to be worth a wake-up.
const SPREAD_SHARE: f64 = 0.01;
const MIN_SPREAD: Nanos = Nanos::from_millis(1);

/// Each fact is false or empty until the keeper has learned it.
#[derive(Debug, Default)]
pub struct Facts {
    /// Why the keeper did not start the job, or did not wait for its leader's exit.
    pub stopped_by_keeper: Option<Ending>,
    pub exit: Option<ProcessExit>,
    /// Whether the run was told to stop just after the job had failed.
    pub stop_followed_failure: bool,
    /// Whether a Ctrl-C reached the job alone, while it had the terminal.
    pub was_interrupted: bool,
    /// Whether the keeper got a TERM just after the job had passed.
    pub term_followed_success: bool,
    pub printed: Bytes,
}

pub fn classify(spec: &Spec, facts: &Facts) -> Ending {
    if facts.was_interrupted {
        Ending::CutOff
    } else if let Some(ending) = &facts.stopped_by_keeper {
        ending.clone()
    } else if facts.stop_followed_failure || facts.term_followed_success {
        Ending::CutOff
    } else if spec.log_is_a_limit && facts.printed > spec.log_limit {
        Ending::OverLog
    } else {
        Ending::Exited
    }
}

pub fn has_passed(spec: &Spec, facts: &Facts) -> bool {
    classify(spec, facts) == Ending::Exited && facts.exit.is_some_and(|exit| spec.accepts(exit))
}

/// Whether the exit is that of a process, or of a shell's child, that TERM has killed.
pub fn looks_terminated(exit: Option<ProcessExit>) -> bool {
    matches!(exit, Some(ProcessExit::Signal(libc::SIGTERM) | ProcessExit::Code(143)))
}

/// A signal that stops the whole run may reach the workload first. This is how long a failed job waits for it.
pub fn wait_after_failure(exit: Option<ProcessExit>) -> Nanos {
    if looks_terminated(exit) { SIGNAL_SPREAD } else { GROUP_SPREAD }
}

/// A workload may answer TERM with an accepted exit, which must not pass for a whole sample. This is how long a
/// good sample waits for the TERM that the keeper would get too.
pub fn wait_after_success(wall: Nanos, is_suspicious: bool) -> Option<Nanos> {
    let wait = if is_suspicious { SIGNAL_SPREAD } else { wall.times(SPREAD_SHARE).min(SIGNAL_SPREAD) };
    (wait >= MIN_SPREAD).then_some(wait)
}

#[cfg(test)]
mod tests {
    use journal::Place;

    use super::*;

    fn spec() -> Spec {
        Spec { log_is_a_limit: true, ..Spec::plain(Place::default(), "log".into(), Bytes(10)) }
    }

    fn exited(code: i32) -> Facts {
        Facts { exit: Some(ProcessExit::Code(code)), ..Facts::default() }
    }

    #[test]
    fn an_exit_passes_only_if_it_is_accepted_and_nothing_else_happened() {
        assert!(has_passed(&spec(), &exited(0)));
        assert!(!has_passed(&spec(), &exited(1)) && classify(&spec(), &exited(1)) == Ending::Exited);
        assert_eq!(classify(&spec(), &Facts { printed: Bytes(11), ..exited(0) }), Ending::OverLog);
    }

    #[test]
    fn a_signal_to_the_run_is_never_the_jobs_failure_nor_its_success() {
        let cases = [
            Facts { stop_followed_failure: true, ..exited(143) },
            Facts { term_followed_success: true, printed: Bytes(11), ..exited(0) },
            Facts { was_interrupted: true, stopped_by_keeper: Some(Ending::TimedOut), ..exited(130) },
        ];
        for facts in cases {
            assert_eq!(classify(&spec(), &facts), Ending::CutOff, "{facts:?}");
        }
    }

    #[test]
    fn a_timeout_stays_one_even_if_the_job_then_exits_well() {
        let facts = Facts { stopped_by_keeper: Some(Ending::TimedOut), ..exited(0) };
        assert_eq!(classify(&spec(), &facts), Ending::TimedOut);
    }

    #[test]
    fn a_short_sample_never_waits_and_a_long_one_waits_half_a_second_at_most() {
        assert_eq!(wait_after_success(Nanos::from_millis(99), false), None);
        assert_eq!(wait_after_success(Nanos::from_secs(1), false), Some(Nanos::from_millis(10)));
        assert_eq!(wait_after_success(Nanos::from_secs(600), false), Some(SIGNAL_SPREAD));
    }
}
