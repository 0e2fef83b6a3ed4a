//! The sampler actor: follows the process tree of a running sample, and the host between batches.
//!
//! The kernel accounts for CPU time and for the largest process exactly. What several processes hold
//! at once, and how a sample unfolds, can only be seen by looking.

use journal::{Bytes, Nanos, Tick};
use nix::unistd::Pid;
use tokio::sync::mpsc;

use super::message::{Observed, Sampler};
use crate::keeper::protocol::Execution;
use crate::linux::clock::{Moment, thread_time};
use crate::linux::tree::{Look, Meter};
use crate::linux::{host, process, weather};

/// Looks are a sixteenth of the job's age apart, within these bounds.
const SOONEST: Nanos = Nanos::from_millis(10);
const LATEST: Nanos = Nanos::from_millis(250);
/// The bound while a hook runs, and a sample may start at any moment.
const LATEST_IDLE: Nanos = Nanos::from_millis(20);

/// The part of each CPU that looking may take from a tree that keeps them all busy.
const SHARE_WHEN_BUSY: f64 = 0.003;
/// The part of one CPU that it may take while another is free.
const SHARE_WHEN_FREE: f64 = 0.1;

const TIMELINE_POINTS: usize = 48;
const SHORTEST_TIMELINE: Nanos = Nanos::from_millis(100);

pub async fn live(mut inbox: mpsc::Receiver<Sampler>) {
    let cpus = host::allowed_cpus().len() as f64;
    let mut watch: Option<Watch> = None;
    loop {
        let message = match &mut watch {
            None => inbox.recv().await,
            Some(watch) => loop {
                match tokio::time::timeout(watch.pause.into(), inbox.recv()).await {
                    Ok(message) => break message,
                    Err(_) => watch.look(cpus),
                }
            },
        };
        match message {
            Some(Sampler::Watch(keeper, reply)) => {
                watch = Some(Watch::new(Pid::from_raw(keeper.pid)));
                reply.send(());
            }
            Some(Sampler::Attach(executions, reply)) => {
                let tracks = watch.take().map(|watch| watch.tracks).unwrap_or_default();
                tracing::info!(followed = tracks.len(), "trees attached");
                reply.send(executions.into_iter().map(|execution| attach(execution, &tracks)).collect());
            }
            Some(Sampler::Weather(reply)) => reply.send(weather::observe()),
            None => return,
        }
    }
}

struct Watch {
    keeper: Pid,
    /// Daemons that an earlier job was allowed to leave.
    spared: Vec<Pid>,
    /// The keeper's oldest other child, and since when.
    leader: (Option<Pid>, Moment),
    /// Set from the second sighting of a leader on, so that short jobs are left in peace.
    meter: Option<Meter>,
    tracks: Vec<Track>,
    pause: Nanos,
}

/// What was seen of one job.
struct Track {
    first_look: Moment,
    tree_peak: Bytes,
    /// Each `at` is the time since the first look.
    ticks: Vec<Tick>,
    spacing: Nanos,
}

impl Watch {
    fn new(keeper: Pid) -> Self {
        let spared = process::children(keeper, 1);
        Self {
            keeper,
            spared,
            leader: (None, Moment::now()),
            meter: None,
            tracks: Vec::new(),
            pause: SOONEST,
        }
    }

    fn current_leader(&self) -> Option<Pid> {
        process::children(self.keeper, 1).into_iter().find(|child| !self.spared.contains(child))
    }

    fn look(&mut self, cpus: f64) {
        let (now, cost_before) = (Moment::now(), thread_time());
        let look = self.meter.as_ref().and_then(Meter::unchanged).or_else(|| self.look_afresh(now));
        let by_age = (now - self.leader.1).times(1.0 / 16.0);
        let Some((look, track)) = look.zip(self.tracks.last_mut()) else {
            self.pause = by_age.clamp(SOONEST, LATEST_IDLE);
            return;
        };
        let busy = track.cpus_in_use(now, &look) > cpus - 0.5;
        track.add(now, &look);
        let share = if busy { SHARE_WHEN_BUSY * cpus } else { SHARE_WHEN_FREE };
        self.pause = by_age.clamp(SOONEST, LATEST).max((thread_time() - cost_before).times(1.0 / share));
    }

    /// `None` unless the same job ran at the last look, and all through this one.
    fn look_afresh(&mut self, now: Moment) -> Option<Look> {
        let leader = self.current_leader();
        if leader != self.leader.0 {
            (self.leader, self.meter) = ((leader, now), None);
            return None;
        }
        leader?;
        let meter = self.meter.get_or_insert_with(|| {
            self.tracks.push(Track {
                first_look: now,
                tree_peak: Bytes(0),
                ticks: Vec::new(),
                spacing: Nanos::ZERO,
            });
            Meter::new(self.keeper, self.spared.clone())
        });
        let look = meter.look();
        // If the job ended meanwhile, the look may have mixed it with the next.
        self.meter = self.meter.take().filter(|_| self.current_leader() == leader);
        self.meter.as_ref().map(|_| look)
    }
}

impl Track {
    /// Judged over a stretch long enough for the kernel's coarse CPU times.
    fn cpus_in_use(&self, now: Moment, look: &Look) -> f64 {
        let at = now - self.first_look;
        let earlier = self.ticks.iter().rev().find(|tick| at - tick.at >= SHORTEST_TIMELINE);
        earlier.map_or(0.0, |tick| (look.cpu - tick.cpu).as_f64() / (at - tick.at).as_f64())
    }

    fn add(&mut self, now: Moment, look: &Look) {
        if look.processes > 1 {
            self.tree_peak = self.tree_peak.max(look.memory);
        }
        let (read, written) = (look.io.map(|io| Bytes(io.rchar)), look.io.map(|io| Bytes(io.wchar)));
        let tick = Tick { at: now - self.first_look, cpu: look.cpu, memory: look.memory, read, written };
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
    let Some(track) = tracks.iter().find(|track| window.contains(&track.first_look)) else {
        return Observed { execution, tree_peak: Bytes(0), is_salvaged: false, timeline: Vec::new() };
    };
    let offset = track.first_look - execution.started;
    let ticks = track.ticks.iter().map(|tick| Tick { at: tick.at + offset, ..*tick });
    let timeline =
        ticks.filter(|tick| tick.at <= execution.wall && execution.wall >= SHORTEST_TIMELINE).collect();
    Observed { execution, tree_peak: track.tree_peak, is_salvaged: false, timeline }
}
