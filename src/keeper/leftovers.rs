//! The processes that remain when a job's timed window has ended.

use std::collections::HashSet;

use journal::{Nanos, Task};
use nix::sys::signal::Signal;
use nix::unistd::getpgid;

use super::family::{self, RECHECK};
use super::protocol::{After, Ending, Execution};
use super::serve::Keeper;
use crate::linux::clock::Moment;

/// The time that a process gets to finish exiting, or to take its name, before it counts as left.
pub const LINGER: Nanos = Nanos::from_millis(3);

impl Keeper<'_> {
    /// Sends TERM to all that is not spared, and waits until it is gone or the grace is over.
    fn ask_to_end(&mut self, task: Task) {
        let (began, mut told) = (Moment::now(), HashSet::new());
        while !self.leaving && Moment::now() < self.cutoff.end_of_grace(began, task) {
            let children = self.family.remaining();
            if children.is_empty() {
                return;
            }
            for child in children {
                // One that was adopted from a group that has had its TERM gets no second one.
                if !getpgid(Some(child)).is_ok_and(|group| told.contains(&group)) && told.insert(child) {
                    family::signal(child, Signal::SIGTERM);
                    family::signal(child, Signal::SIGCONT);
                }
            }
            self.idle(Moment::now() + RECHECK);
        }
    }

    pub fn settle(&mut self, after: After, execution: &mut Execution) {
        match (&execution.ending, after) {
            // A grace would only let it take more.
            (Ending::OverMemory(_), _) => {}
            (
                Ending::TimedOut
                | Ending::OverCpu(_)
                | Ending::OverLog
                | Ending::WantsTerminal
                | Ending::CutOff,
                _,
            )
            | (_, After::Terminate) => self.ask_to_end(execution.task),
            (_, After::Leave) => {
                let services = self.family.remaining();
                return execution.leftovers =
                    (!services.is_empty()).then(|| family::describe(&services, true));
            }
            (_, After::Kill | After::Keep) => {
                let (mut left, linger) = (self.family.remaining(), Moment::now() + LINGER);
                while !left.is_empty() && !linger.has_passed() {
                    self.family.await_death(linger);
                    left = self.family.remaining();
                }
                if left.is_empty() {
                    return;
                }
                execution.leftovers = Some(family::describe(&left, after == After::Keep));
                if after == After::Keep {
                    return self.family.spared.extend(left);
                }
            }
        }
        execution.survivors = self.family.sweep();
    }
}
