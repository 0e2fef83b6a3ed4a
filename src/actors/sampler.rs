//! The sampler actor: follows the process tree of a running sample, and the host between batches.
//!
//! The kernel accounts for CPU time and for the largest process exactly. What several processes hold
//! at once, and how a sample unfolds, can only be seen by scanning `/proc`.

use journal::{Bytes, Nanos, Tick};
use nix::unistd::Pid;
use tokio::sync::mpsc;

use super::message::{Observed, Sampler};
use crate::keeper::protocol::Execution;
use crate::linux::clock::{Moment, thread_time};
use crate::linux::tree::{Meter, TreeUsage};
use crate::linux::{activity, host, process};

/// Scans are a sixteenth of the job's age apart, within these bounds.
const MIN_INTERVAL: Nanos = Nanos::from_millis(10);
const MAX_INTERVAL: Nanos = Nanos::from_millis(250);
/// The bound while a hook runs, and a sample may start at any moment.
const MAX_IDLE_INTERVAL: Nanos = Nanos::from_millis(20);

/// The part of each CPU that scanning may take from a tree that keeps them all busy.
const SHARE_WHEN_BUSY: f64 = 0.003;
/// The part of one CPU that it may take while another is free.
const SHARE_WHEN_FREE: f64 = 0.1;

const TIMELINE_POINTS: usize = 48;
const SHORTEST_TIMELINE: Nanos = Nanos::from_millis(100);

pub async fn run(mut inbox: mpsc::Receiver<Sampler>) {
    let cpus = host::allowed_cpus().len() as f64;
    let mut tracker: Option<TreeTracker> = None;
    loop {
        let message = match &mut tracker {
            None => inbox.recv().await,
            Some(tracker) => loop {
                match tokio::time::timeout(tracker.pause.into(), inbox.recv()).await {
                    Ok(message) => break message,
                    Err(_) => tracker.poll(cpus),
                }
            },
        };
        match message {
            Some(Sampler::Track(keeper, reply)) => {
                tracker = Some(TreeTracker::new(Pid::from_raw(keeper.pid)));
                reply.send(());
            }
            Some(Sampler::Attach(executions, reply)) => {
                let tracks = tracker.take().map(|tracker| tracker.tracks).unwrap_or_default();
                tracing::info!(followed = tracks.len(), "trees attached");
                reply.send(executions.into_iter().map(|execution| attach(execution, &tracks)).collect());
            }
            Some(Sampler::HostActivity(reply)) => reply.send(activity::observe()),
            None => return,
        }
    }
}

struct TreeTracker {
    keeper: Pid,
    /// Daemons that an earlier job was allowed to leave.
    spared: Vec<Pid>,
    /// The keeper's oldest other child, and since when.
    leader: (Option<Pid>, Moment),
    /// Set from the second sighting of a leader on, so that short jobs are not scanned.
    meter: Option<Meter>,
    tracks: Vec<Track>,
    pause: Nanos,
}

/// What was seen of one job.
struct Track {
    first_poll: Moment,
    tree_peak: Bytes,
    /// Each `at` is the time since the first scan.
    ticks: Vec<Tick>,
    spacing: Nanos,
}

impl TreeTracker {
    fn new(keeper: Pid) -> Self {
        let spared = process::children(keeper, 1);
        Self {
            keeper,
            spared,
            leader: (None, Moment::now()),
            meter: None,
            tracks: Vec::new(),
            pause: MIN_INTERVAL,
        }
    }

    fn current_leader(&self) -> Option<Pid> {
        process::children(self.keeper, 1).into_iter().find(|child| !self.spared.contains(child))
    }

    fn poll(&mut self, cpus: f64) {
        let now = Moment::now();
        let cost_before = thread_time();
        let usage = self.meter.as_ref().and_then(Meter::unchanged).or_else(|| self.measure_afresh(now));
        let by_age = (now - self.leader.1).times(1.0 / 16.0);
        let Some((usage, track)) = usage.zip(self.tracks.last_mut()) else {
            self.pause = by_age.clamp(MIN_INTERVAL, MAX_IDLE_INTERVAL);
            return;
        };
        let busy = track.cpus_in_use(now, &usage) > cpus - 0.5;
        track.add(now, &usage);
        let share = if busy { SHARE_WHEN_BUSY * cpus } else { SHARE_WHEN_FREE };
        self.pause =
            by_age.clamp(MIN_INTERVAL, MAX_INTERVAL).max((thread_time() - cost_before).times(1.0 / share));
    }

    /// `None` unless the same job ran at the last scan, and all through this one.
    fn measure_afresh(&mut self, now: Moment) -> Option<TreeUsage> {
        let leader = self.current_leader();
        if leader != self.leader.0 {
            self.leader = (leader, now);
            self.meter = None;
            return None;
        }
        leader?;
        let meter = self.meter.get_or_insert_with(|| {
            self.tracks.push(Track {
                first_poll: now,
                tree_peak: Bytes(0),
                ticks: Vec::new(),
                spacing: Nanos::ZERO,
            });
            Meter::new(self.keeper, self.spared.clone())
        });
        let usage = meter.measure();
        // If the job ended meanwhile, the scan may have mixed it with the next.
        if self.current_leader() != leader {
            self.meter = None;
            return None;
        }
        Some(usage)
    }
}

impl Track {
    /// Judged over a stretch long enough for the kernel's coarse CPU times.
    fn cpus_in_use(&self, now: Moment, usage: &TreeUsage) -> f64 {
        let at = now - self.first_poll;
        let earlier = self.ticks.iter().rev().find(|tick| at - tick.at >= SHORTEST_TIMELINE);
        earlier.map_or(0.0, |tick| (usage.cpu - tick.cpu).as_f64() / (at - tick.at).as_f64())
    }

    fn add(&mut self, now: Moment, usage: &TreeUsage) {
        if usage.processes > 1 {
            self.tree_peak = self.tree_peak.max(usage.memory);
        }
        let read = usage.io.map(|io| Bytes(io.rchar));
        let written = usage.io.map(|io| Bytes(io.wchar));
        let tick = Tick { at: now - self.first_poll, cpu: usage.cpu, memory: usage.memory, read, written };
        match self.ticks.as_mut_slice() {
            [.., before, last] if last.at - before.at < self.spacing => *last = merged(last, &tick),
            _ => self.ticks.push(tick),
        }
        if self.ticks.len() > TIMELINE_POINTS {
            self.ticks = self.ticks.chunks(2).map(|pair| merged(&pair[0], &pair[pair.len() - 1])).collect();
            self.spacing = tick.at.times(1.0 / self.ticks.len() as f64);
        }
    }
}

/// Totals are the later tick's, and memory the higher, so that thinning hides no peak.
fn merged(earlier: &Tick, later: &Tick) -> Tick {
    Tick { memory: earlier.memory.max(later.memory), ..*later }
}

fn attach(execution: Execution, tracks: &[Track]) -> Observed {
    let window = execution.started..=execution.started + execution.wall;
    let Some(track) = tracks.iter().find(|track| window.contains(&track.first_poll)) else {
        return Observed { execution, tree_peak: Bytes(0), is_salvaged: false, timeline: Vec::new() };
    };
    let offset = track.first_poll - execution.started;
    let ticks = track.ticks.iter().map(|tick| Tick { at: tick.at + offset, ..*tick });
    let timeline =
        ticks.filter(|tick| tick.at <= execution.wall && execution.wall >= SHORTEST_TIMELINE).collect();
    Observed { execution, tree_peak: track.tree_peak, is_salvaged: false, timeline }
}
