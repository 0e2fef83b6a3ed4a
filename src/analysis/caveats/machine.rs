//! Finds the caveats on the machine: what it is, what else it was doing, and the state of its page cache.

use journal::{Bytes, HostActivity, Nanos, Origin, Reading, RunState, Sample};

use super::kinds::{Caveat, HostNoise};
use crate::words;

/// The part of the run for which the host must have interfered, for that to be worth saying.
pub(super) const NOTICEABLE: f64 = 0.05;
/// One MiB, in pages of 4 KiB.
const NOTICEABLE_SWAPPING: u64 = 256;

pub(super) fn all(state: &RunState) -> Vec<Caveat> {
    noise(state).into_iter().chain(describe(&state.origin)).chain(cold_cache(state)).collect()
}

/// What the machine is.
pub fn describe(origin: &Origin) -> Vec<Caveat> {
    let host = &origin.host;
    let around = &origin.surroundings;
    let memory = host.memory.map(|memory| format!(" with {}", words::size(memory))).unwrap_or_default();
    let hardware = format!("{} × {}{memory}", host.cpus, host.cpu_model.as_deref().unwrap_or("unknown CPU"));
    let caveats = [
        Some(Caveat::Hardware(hardware)),
        around.virtual_machine.then_some(Caveat::VirtualMachine),
        around.container.clone().map(|sign| Caveat::Container { sign }),
        around.cpu_quota.map(|cpus| Caveat::CpuQuota { cpus }),
    ];
    caveats.into_iter().flatten().collect()
}

/// The bytes that samples had to fetch from storage; `None` if the kernel does not tell.
pub fn fetched<'a>(samples: impl IntoIterator<Item = &'a Sample>) -> Option<Bytes> {
    samples.into_iter().map(|sample| Some(sample.io.value()?.read_bytes)).sum::<Option<u64>>().map(Bytes)
}

fn cold_cache(state: &RunState) -> Option<Caveat> {
    let repeated =
        || state.benchmarks.iter().map(|measured| &measured.samples).filter(|samples| samples.len() > 1);
    let first_round = fetched(repeated().filter_map(|samples| samples.first()))?;
    let last_round = fetched(repeated().filter_map(|samples| samples.last()))?;
    (first_round.0 > 4 * last_round.0 + (1 << 20)).then_some(Caveat::ColdCache { first_round, last_round })
}

fn noise(state: &RunState) -> Vec<Caveat> {
    let since = state.epochs.last().map(|epoch| epoch.started).unwrap_or_default();
    let first = state.host_activity.iter().find(|activity| activity.at >= since);
    let Some((first, last)) = first.zip(state.host_activity.last()) else { return Vec::new() };
    // The kernel counts some of these in hundredths of a second.
    let span = (last.at.0 - first.at.0).max(Nanos::from_secs(1)).as_f64();
    let share = |total: fn(&HostActivity) -> &Reading<Nanos>| {
        Some((*total(last).value()? - *total(first).value()?).as_f64() / span)
    };
    let shares = [
        (
            HostNoise::Steal,
            share(|activity| &activity.steal).map(|share| share / state.origin.host.cpus as f64),
        ),
        (HostNoise::Throttling, share(|activity| &activity.throttled)),
        (HostNoise::MemoryPressure, share(|activity| &activity.memory_pressure)),
    ];
    let noticed = shares.into_iter().filter_map(|(noise, share)| {
        share.filter(|&share| share >= NOTICEABLE).map(|share| Caveat::NoisyHost { noise, share })
    });
    let swapped = last.swapped_pages.value().zip(first.swapped_pages.value());
    let pages = swapped.map_or(0, |(last, first)| last.saturating_sub(*first));
    noticed.chain((pages >= NOTICEABLE_SWAPPING).then_some(Caveat::Swapping { pages })).collect()
}
