//! What a pair's duets say, and whether its lone executions bear that out.

use journal::{BenchmarkId, MemorySource, Nanos, Pair, RunState, Sample};

use super::rounds::{self, Round};
use crate::stats::summary::median;

/// A ratio beyond this is plain from a few rounds. It is also the most by which duets and lone rounds may disagree.
pub const LARGE: f64 = 1.2;
/// The two sides share a CPU's caches, which on a virtual machine has cost xz up to a half more. Between sides that
/// need the same memory, that weighs on both alike.
const MAX_RISE: f64 = 1.75;
/// One lone round may be off by itself, so a doubt is settled by this many.
pub const ROUNDS_FOR_DOUBT: usize = 3;
/// How the reason starts, if a pair has left its duets because one failed.
pub const FAILED: &str = "in a duet, ";
/// More CPU time than this part of the wall time takes more than one CPU.
const ONE_CPU: f64 = 1.02;

pub fn is_parallel(sample: &Sample) -> bool {
    sample.usage.cpu() > sample.wall.times(ONE_CPU)
}

/// Running and blocked, without queueing.
pub fn own_time(half: &Sample) -> f64 {
    (half.wall - half.queued.unwrap_or(half.wall)).max(half.usage.cpu()).as_f64()
}

/// The own times of each round or duet. Where queueing is unknown, a tree that uses one CPU has its CPU time.
pub fn own_times(rounds: &[Round]) -> Vec<(f64, f64)> {
    let of = |round: &Round| {
        let both = [&round.0[0], &round.1[0]];
        let [before, after] = if both.iter().all(|sample| sample.queued.is_some()) {
            both.map(own_time)
        } else if both.into_iter().any(is_parallel) {
            both.map(|sample| sample.wall.as_f64())
        } else {
            both.map(|sample| sample.usage.cpu().as_f64())
        };
        (before.max(1.0), after.max(1.0))
    };
    rounds.iter().map(of).collect()
}

pub fn log_ratios(rounds: &[Round]) -> Vec<f64> {
    own_times(rounds).into_iter().map(|(before, after)| (after / before).ln()).collect()
}

/// Whether a duet's figure for memory is the whole of it. Nobody scans its tree.
pub fn has_memory(state: &RunState, pair: Pair) -> bool {
    let mut samples =
        [pair.baseline, pair.candidate].into_iter().flat_map(|id| &state.benchmarks[id].samples);
    samples.all(|sample| sample.memory_source == MemorySource::LargestProcess)
}

/// How long the pair's duets have taken, on this many CPUs.
pub fn elapsed(duets: &[Round], cpus: usize) -> Nanos {
    duets.iter().map(|duet| duet.0[0].wall.max(duet.1[0].wall)).sum::<Nanos>().times(1.0 / cpus as f64)
}

/// Why the duets so far may not stand for lone executions.
pub fn doubt(state: &RunState, pair: Pair, threshold: f64) -> Option<String> {
    let duets = rounds::duets(state, pair);
    let lone = rounds::matched(state, pair);
    if duets.is_empty() || lone.is_empty() {
        return None;
    }
    let rise = |id: BenchmarkId| {
        let measured = &state.benchmarks[id];
        let is_known = measured.samples.iter().all(|sample| sample.queued.is_some());
        let time = |sample: &Sample| if is_known { own_time(sample) } else { sample.usage.cpu().as_f64() };
        let [together, alone] =
            [&measured.duets, &measured.samples].map(|all| median(&all.iter().map(time).collect::<Vec<_>>()));
        let rise = together / alone;
        // A command that works until a clock tells it to stop gets half as much done.
        (!(1.0 / MAX_RISE..=MAX_RISE).contains(&rise))
            .then(|| format!("a duet changes the time of {} by a factor of {rise:.2}", state.plan.label(id)))
    };
    let together = median(&log_ratios(&duets));
    let gaps: Vec<f64> = log_ratios(&lone).into_iter().map(|alone| alone - together).collect();
    let range = gaps.iter().copied().fold(f64::MIN, f64::max) - gaps.iter().copied().fold(f64::MAX, f64::min);
    // Lone rounds that agree closely among themselves show a smaller gap too.
    let allowed =
        if gaps.len() < ROUNDS_FOR_DOUBT { LARGE.ln() } else { LARGE.ln().min(3.0 * range.max(threshold)) };
    let disagreement =
        (median(&gaps).abs() > allowed).then(|| "the duets disagree with the lone executions".into());
    rise(pair.baseline).or_else(|| rise(pair.candidate)).or(disagreement)
}
