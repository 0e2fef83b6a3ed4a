//! The CPU time, memory and I/O of a running process tree.
//!
//! Proportional set size (PSS) counts a shared page once, but reading it walks the page tables. So
//! it is read only when the tree's members change, or seldom. In between, each process's change in
//! anonymous memory, which is cheap to read and private when new, is added to its last PSS.

use std::collections::HashMap;
use std::fs;

use journal::{Bytes, Io, Nanos};
use nix::unistd::Pid;
use procfs::FromRead;
use procfs::process::{Stat, StatFlags, StatM};

use super::clock::{Moment, process_time};
use super::process;

/// A reading of PSS is renewed after this many times what it cost.
const PSS_LIFETIME: f64 = 500.0;

#[derive(Clone, Copy)]
pub struct TreeUsage {
    pub cpu: Nanos,
    pub memory: Bytes,
    pub processes: usize,
    /// `None` if a process hides its counters.
    pub io: Option<Io>,
}

/// Follows the descendants of one subreaper during one job.
pub struct Meter {
    keeper: Pid,
    /// Children of the keeper that belong to an earlier job.
    spared: Vec<Pid>,
    /// What the keeper had reaped before this job.
    reaped_before: (Nanos, Option<Io>),
    /// For each process, at the last reading of PSS: that PSS, and its anonymous memory.
    shares: HashMap<Pid, (u64, u64)>,
    renew_at: Moment,
    /// Whether the last scan's memory rests on an earlier reading of PSS.
    is_estimate: bool,
    /// The last scan, and each process's CPU time at that moment.
    last: Option<(TreeUsage, Vec<Ran>)>,
}

type Ran = (Pid, Option<Nanos>);

struct Member {
    pid: Pid,
    resident: u64,
    anonymous: u64,
}

impl Meter {
    pub fn new(keeper: Pid, spared: Vec<Pid>) -> Self {
        Self {
            keeper,
            spared,
            reaped_before: reaped(keeper),
            shares: HashMap::new(),
            renew_at: Moment::NEVER,
            is_estimate: false,
            last: None,
        }
    }

    /// The last scan, if no process has run since. A tree that sleeps can neither grow nor change.
    pub fn unchanged(&self) -> Option<TreeUsage> {
        // Pages that were copied on write show only in a new reading.
        if self.is_estimate && self.renew_at.has_passed() {
            return None;
        }
        let (usage, ran) = self.last.as_ref()?;
        let is_still = |&(pid, then): &Ran| then.is_some() && process_time(pid) == then;
        (!ran.is_empty() && ran.iter().all(is_still)).then_some(*usage)
    }

    pub fn measure(&mut self) -> TreeUsage {
        let (cpu, io) = reaped(self.keeper);
        let mut cpu = cpu - self.reaped_before.0;
        let mut io = io.zip(self.reaped_before.1).map(|(now, before)| now.zip(before, u64::saturating_sub));
        let mut members = Vec::new();
        let mut ran = Vec::new();
        let roots = process::children(self.keeper, 1).into_iter().filter(|pid| !self.spared.contains(pid));
        let mut pending: Vec<(Pid, Option<(u64, u64)>)> = roots.map(|pid| (pid, None)).collect();
        // A parent is read before its children, so one that is reaped meanwhile is not counted twice.
        while let Some((pid, parent_pages)) = pending.pop() {
            let time = process_time(pid);
            ran.push((pid, time));
            let Some(stat) = process::stat(pid) else { continue };
            cpu += time.unwrap_or_else(|| ticks(stat.utime + stat.stime)) + reaped_cpu(&stat);
            let Ok(statm) = StatM::from_file(format!("/proc/{pid}/statm")) else { continue };
            let pages = (statm.size, statm.resident);
            if statm.size > 0 {
                io = io
                    .zip(read_io(&format!("/proc/{pid}/io")))
                    .map(|(sum, own)| sum.zip(own, u64::saturating_add));
            }
            // Between `vfork` and `execve`, a child shows its parent's memory as its own.
            let borrows = stat.flags & StatFlags::PF_FORKNOEXEC.bits() != 0 && parent_pages == Some(pages);
            if !borrows {
                let anonymous = statm.resident.saturating_sub(statm.shared) * procfs::page_size();
                members.push(Member { pid, resident: statm.resident * procfs::page_size(), anonymous });
            }
            pending.extend(
                process::children(pid, stat.num_threads).into_iter().map(|child| (child, Some(pages))),
            );
        }
        let usage = TreeUsage { cpu, memory: Bytes(self.memory(&members)), processes: members.len(), io };
        self.last.insert((usage, ran)).0
    }

    fn memory(&mut self, members: &[Member]) -> u64 {
        self.is_estimate = false;
        if let [only] = members {
            return only.resident;
        }
        let changed = members.len() != self.shares.len()
            || members.iter().any(|one| !self.shares.contains_key(&one.pid));
        if changed || self.renew_at.has_passed() {
            let began = Moment::now();
            let share = |one: &Member| (one.pid, (pss(one.pid).unwrap_or(one.anonymous), one.anonymous));
            self.shares = members.iter().map(share).collect();
            self.renew_at = Moment::now() + began.elapsed().times(PSS_LIFETIME);
        } else {
            self.is_estimate = true;
        }
        let estimate = |one: &Member| {
            let (pss, anonymous_then) = self.shares[&one.pid];
            (pss + one.anonymous).saturating_sub(anonymous_then).min(one.resident)
        };
        members.iter().map(estimate).sum()
    }
}

fn ticks(count: u64) -> Nanos {
    Nanos(count * (1_000_000_000 / procfs::ticks_per_second()))
}

fn reaped_cpu(stat: &Stat) -> Nanos {
    ticks((stat.cutime + stat.cstime) as u64)
}

/// The totals of the children that a single-threaded process has reaped.
fn reaped(pid: Pid) -> (Nanos, Option<Io>) {
    let all = read_io(&format!("/proc/{pid}/io"));
    let own = read_io(&format!("/proc/{pid}/task/{pid}/io"));
    let io = all.zip(own).map(|(all, own)| all.zip(own, u64::saturating_sub));
    (process::stat(pid).map_or(Nanos::ZERO, |stat| reaped_cpu(&stat)), io)
}

fn pss(pid: Pid) -> Option<u64> {
    let rollup = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).ok()?;
    let kib = rollup.lines().find_map(|line| line.strip_prefix("Pss:")?.trim().strip_suffix(" kB"))?;
    Some(kib.parse::<u64>().ok()? * 1024)
}

fn read_io(path: &str) -> Option<Io> {
    parse_io(&fs::read(path).ok()?)
}

/// Reads the text of `/proc/PID/io`, whose seven lines have a fixed order. The keeper does so for
/// every sample, so it allocates nothing.
pub fn parse_io(text: &[u8]) -> Option<Io> {
    let mut values = str::from_utf8(text).ok()?.lines().map(|line| line.split_once(": ")?.1.parse().ok());
    let mut next = || values.next().flatten();
    Some(Io {
        rchar: next()?,
        wchar: next()?,
        syscr: next()?,
        syscw: next()?,
        read_bytes: next()?,
        write_bytes: next()?,
        cancelled_write_bytes: next()?,
    })
}
