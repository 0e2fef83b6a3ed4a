//! The processes that remain when a job's timed window has ended.

use std::collections::HashSet;

use journal::{LeftBehind, Nanos, Survivor, Task};
use nix::sys::signal::Signal;
use nix::unistd::{Pid, getpgid};

use super::children::{self, RECHECK, Reaped};
use super::event_loop::EventLoop;
use crate::keeper::protocol::{After, Ending};
use crate::linux::clock::Moment;
use crate::linux::process::{self, Handle};

/// The time that a process gets to finish exiting, or to take its name, before it counts as left.
const LINGER: Nanos = Nanos::from_millis(3);

#[derive(Default)]
pub struct Remains {
    pub left: Option<LeftBehind>,
    pub survivors: Vec<Survivor>,
}

pub fn handle(
    events: &mut EventLoop,
    reaped: &mut Reaped,
    task: Task,
    ending: &Ending,
    after: After,
) -> Remains {
    let mut remains = Remains::default();
    match (ending, after) {
        // It is over a limit, and a grace period would let it use more.
        (Ending::OverMemory(_), _) => {}
        (
            Ending::TimedOut
            | Ending::OverCpu(_)
            | Ending::OverLog
            | Ending::WantsTerminal
            | Ending::ServiceDied
            | Ending::CutOff,
            _,
        )
        | (_, After::Terminate) => terminate(events, reaped, task),
        (_, After::TerminateTraced(time)) => {
            terminate(events, reaped, task);
            let traced = events.children.remaining(reaped).into_iter().flat_map(process::living_descendants);
            let handles = traced.filter_map(|pid| Handle::open(process::identify(pid)?).ok()?);
            handles.for_each(|handle| handle.signal(Signal::SIGKILL));
            await_end(events, reaped, time);
        }
        (_, After::Await(time)) => {
            await_end(events, reaped, time);
            let unfinished = events.children.remaining(reaped);
            remains.left = (!unfinished.is_empty()).then(|| children::describe(&unfinished, false));
            terminate(events, reaped, task);
        }
        (_, After::Leave) => {
            let services = events.children.remaining(reaped);
            remains.left = (!services.is_empty()).then(|| children::describe(&services, true));
            return remains;
        }
        (_, After::Kill | After::Keep) => {
            let left = wait_for_exits(events, reaped, LINGER);
            if left.is_empty() {
                return remains;
            }
            remains.left = Some(children::describe(&left, after == After::Keep));
            if after == After::Keep {
                events.children.spared.extend(left);
                return remains;
            }
        }
    }
    remains.survivors = events.children.sweep(reaped);
    remains
}

fn await_end(events: &mut EventLoop, reaped: &mut Reaped, time: Nanos) {
    let until = Moment::now() + time;
    while !events.leaving
        && !until.min(events.cutoff.work).has_passed()
        && !events.children.remaining(reaped).is_empty()
    {
        events.idle(until.min(events.cutoff.work));
    }
}

/// Returns the children that are still there after the wait.
fn wait_for_exits(events: &mut EventLoop, reaped: &mut Reaped, wait: Nanos) -> Vec<Pid> {
    let mut left = events.children.remaining(reaped);
    let until = Moment::now() + wait;
    while !left.is_empty() && !until.has_passed() {
        events.children.await_death(until);
        left = events.children.remaining(reaped);
    }
    left
}

/// Sends TERM to all that is not spared, and waits until it is gone or the grace is over.
fn terminate(events: &mut EventLoop, reaped: &mut Reaped, task: Task) {
    let began = Moment::now();
    let mut signalled = HashSet::new();
    while !events.leaving && Moment::now() < events.cutoff.end_of_grace(began, task) {
        let remaining = events.children.remaining(reaped);
        if remaining.is_empty() {
            return;
        }
        for child in remaining {
            // One that was adopted from a group that has had its TERM gets no second one.
            if !getpgid(Some(child)).is_ok_and(|group| signalled.contains(&group)) && signalled.insert(child)
            {
                children::signal(child, Signal::SIGTERM);
                children::signal(child, Signal::SIGCONT);
            }
        }
        events.idle(Moment::now() + RECHECK);
    }
}
