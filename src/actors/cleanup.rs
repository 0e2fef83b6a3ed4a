//! The cleanup actor: creates a run's cgroup and namespace, releases whatever the run holds, and grades that.
//!
//! It works from the journal's records alone, so a live run and a recovery take the same path.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use journal::{CleanupResult, Grade, Identity, Nanos, Resource, Survivor};
use nix::sys::signal::Signal;
use tokio::sync::mpsc;
use tokio::task::block_in_place;

use super::message::{Cleanup, HeldResources};
use crate::files;
use crate::keeper::client::{Connection, JobEnvironment};
use crate::keeper::protocol::{DISMISS, SWEEP_TIMEOUT};
use crate::keeper::{mark, receipt};
use crate::linux::clock::Moment;
use crate::linux::process::{self, Handle};
use crate::linux::{cgroup, host};

/// The time for each fallback after the keepers' own sweep, which bounds the whole cleanup.
const KILL_TIMEOUT: Nanos = Nanos::from_secs(2);

pub async fn run(mut inbox: mpsc::Receiver<Cleanup>, environment: JobEnvironment) {
    // The namespace lasts as long as this socket is open.
    let mut namespace_init = None;
    while let Some(message) = inbox.recv().await {
        match message {
            Cleanup::MakeCgroup(path, reply) => reply.send(fs::create_dir(path)),
            Cleanup::MakeNamespace(reply) => {
                reply.send(
                    Connection::namespace_init(&environment)
                        .await
                        .map(|started| namespace_init.insert(started).1),
                );
            }
            Cleanup::Release(held, reply) => {
                let cleanup = block_in_place(|| release_and_name(&held));
                tracing::info!(grade = ?cleanup.grade, grounds = cleanup.grounds, "released");
                reply.send(cleanup);
            }
            Cleanup::Discard(path, reply) => reply.send(block_in_place(|| files::remove(&path))),
        }
    }
}

fn graded(grade: Grade, grounds: impl Into<String>) -> CleanupResult {
    CleanupResult { grade, grounds: grounds.into(), survivors: Vec::new(), killed: Vec::new() }
}

/// Of a run that crashed, it also names what was still running: now, or when its keepers lost their supervisor.
fn release_and_name(held: &HeldResources) -> CleanupResult {
    if !held.has_crashed {
        return release(held);
    }
    let marked = if host::pid_space().ok() == held.pids {
        Handle::open_marked(&mark(&held.origin.token)).unwrap_or_default()
    } else {
        Vec::new()
    };
    let mut killed: BTreeSet<String> =
        marked.iter().map(|handle| process::survivor(handle.pid).name).collect();
    let cleanup = release(held);
    killed
        .extend(receipts(held).filter_map(|receipt| receipt::swept(&receipt)).flat_map(|swept| swept.killed));
    killed.retain(|name| !name.is_empty() && !name.starts_with("runproof-"));
    CleanupResult { killed: killed.into_iter().collect(), ..cleanup }
}

fn release(held: &HeldResources) -> CleanupResult {
    let (Some(then), false) = (&held.pids, held.resources.is_empty()) else {
        return graded(Grade::Proven, "no process was started");
    };
    let unless_proved = |otherwise: CleanupResult| {
        if receipts(held).all(|receipt| receipt::is_clean(&receipt)) {
            graded(Grade::Proven, "each keeper's receipt shows that it had no child left")
        } else {
            otherwise
        }
    };
    let out_of_reach = |place: &str| {
        unless_proved(graded(Grade::Unknown, format!("the run took place {place}; nothing was signalled")))
    };
    let there = &held.origin.host;
    match host::pid_space() {
        Ok(now) if now == *then => end_processes(held),
        Ok(now) if now.boot_id == then.boot_id => out_of_reach("in another PID namespace"),
        Ok(_) if host::host().is_same_machine(there) => match there.machine {
            Some(_) => graded(Grade::Proven, "this machine has rebooted since"),
            None => unless_proved(graded(
                Grade::NoneFound,
                "a host of this name has booted since, but it has no machine id to prove it the same",
            )),
        },
        _ => out_of_reach(&format!("on another host, {}", there.name)),
    }
}

fn receipts(held: &HeldResources) -> impl Iterator<Item = PathBuf> {
    held.resources.iter().filter_map(|resource| match resource {
        Resource::Keeper { role, .. } => Some(held.folder.receipt(*role)),
        _ => None,
    })
}

/// Each fallback is tried even if the one before it could not be.
fn end_processes(held: &HeldResources) -> CleanupResult {
    let dismissed = dismiss_keepers(&held.resources);
    let mut namespace_gone = false;
    let mut cgroup_empty = false;
    let mut survivors = Vec::new();
    // The namespace goes first, since that empties the cgroup.
    for resource in held.resources.iter().rev() {
        match resource {
            Resource::Namespace(first) => {
                namespace_gone = hold([*first]).is_ok_and(|held| kill(&held).is_empty())
            }
            // Whatever the journal says, no cgroup but the run's own is touched.
            Resource::Cgroup(path) if path.as_path().ends_with(cgroup::name(&held.origin.run_id)) => {
                match empty_cgroup(path.as_path()) {
                    Ok(seen) => cgroup_empty = seen,
                    Err(members) => survivors = members,
                }
            }
            Resource::Cgroup(_) | Resource::Keeper { .. } | Resource::Checkout(_) => {}
        }
    }
    if survivors.is_empty() && receipts(held).all(|receipt| receipt::is_clean(&receipt)) {
        let had_keeper = receipts(held).next().is_some();
        return graded(
            Grade::Proven,
            if had_keeper { "each keeper had no child left" } else { "no job was started" },
        );
    }
    if namespace_gone {
        return graded(Grade::Proven, "the run's PID namespace is gone");
    }
    let named =
        receipts(held).filter_map(|receipt| receipt::swept(&receipt)).flat_map(|swept| swept.survivors);
    let found =
        [hold(named.map(|one| one.identity)).map(|held| kill(&held)), kill_marked(&mark(&held.origin.token))];
    for survivor in found.iter().flatten().flatten() {
        if !survivors.contains(survivor) {
            survivors.push(survivor.clone());
        }
    }
    match dismissed.err().or(found.into_iter().find_map(Result::err)) {
        _ if !survivors.is_empty() => {
            CleanupResult { survivors, ..graded(Grade::Survivors, "they could not be killed in time") }
        }
        _ if cgroup_empty => graded(Grade::Proven, "the run's cgroup is empty"),
        Some(error) => {
            graded(Grade::Unknown, format!("the run's processes could not be taken hold of: {error}"))
        }
        None => graded(
            Grade::NoneFound,
            "no keeper lived to prove it, but no process with the run's mark remains",
        ),
    }
}

/// Holds those of the processes that still live.
fn hold(identities: impl IntoIterator<Item = Identity>) -> io::Result<Vec<Handle>> {
    identities.into_iter().filter_map(|identity| Handle::open(identity).transpose()).collect()
}

/// Returns those that would not die.
fn kill(handles: &[Handle]) -> Vec<Survivor> {
    handles.iter().for_each(|handle| handle.signal(Signal::SIGKILL));
    let until = Moment::now() + KILL_TIMEOUT;
    handles.iter().filter(|handle| !handle.wait(until)).map(|handle| process::survivor(handle.pid)).collect()
}

/// Has each keeper sweep and exit. One that does not is killed, upon which its guard sweeps.
fn dismiss_keepers(resources: &[Resource]) -> io::Result<()> {
    let pairs = resources.iter().filter_map(|resource| match resource {
        Resource::Keeper { keeper, guard, .. } => Some((*keeper, *guard)),
        _ => None,
    });
    let keepers = hold(pairs.clone().map(|pair| pair.0))?;
    let guards = hold(pairs.map(|pair| pair.1))?;
    keepers.iter().for_each(|keeper| keeper.signal(DISMISS));
    // Someone may have stopped them.
    keepers.iter().chain(&guards).for_each(|process| process.signal(Signal::SIGCONT));
    for processes in [keepers, guards] {
        let until = Moment::now() + SWEEP_TIMEOUT + KILL_TIMEOUT;
        kill(&processes.into_iter().filter(|process| !process.wait(until)).collect::<Vec<_>>());
    }
    Ok(())
}

/// Kills what is in the cgroup, and removes it. Says whether it could be seen at all, or returns the
/// members that would not die.
fn empty_cgroup(path: &Path) -> Result<bool, Vec<Survivor>> {
    let until = Moment::now() + KILL_TIMEOUT;
    while cgroup::remove(path).is_err() {
        if until.has_passed() {
            let members: Vec<_> = cgroup::members(path).into_iter().map(process::survivor).collect();
            return if members.is_empty() { Ok(false) } else { Err(members) };
        }
        cgroup::kill(path);
        std::thread::sleep(Nanos::from_millis(2).into());
    }
    // That it is missing proves nothing where its hierarchy is not mounted.
    Ok(path.ancestors().any(|above| above.join("cgroup.procs").exists()))
}

/// Kills all that carries the run's mark, and returns what would not die. A scan can miss a process
/// that is just then handing over to its child, so several in a row must come up empty.
fn kill_marked(mark: &str) -> io::Result<Vec<Survivor>> {
    const EMPTY_SCANS: u32 = 5;
    let until = Moment::now() + KILL_TIMEOUT;
    let mut empty_scans = 0;
    while empty_scans < EMPTY_SCANS {
        let found = Handle::open_marked(mark)?;
        empty_scans = if found.is_empty() { empty_scans + 1 } else { 0 };
        let survivors = kill(&found);
        if !survivors.is_empty() || (until.has_passed() && !found.is_empty()) {
            return Ok(if survivors.is_empty() {
                found.iter().map(|last| process::survivor(last.pid)).collect()
            } else {
                survivors
            });
        }
    }
    Ok(Vec::new())
}
