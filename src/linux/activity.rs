//! What else the machine is doing.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use journal::{HostActivity, Nanos, Reading, Timestamp};
use procfs::{CpuPressure, Current, CurrentSI, IoPressure, KernelStats, LoadAverage, MemoryPressure};

use super::cgroup;

/// The folders that may hold the CPU controller's files for our cgroup: under v2, then under v1.
pub static CPU_CGROUPS: LazyLock<Vec<PathBuf>> =
    LazyLock::new(|| [None, Some("cpu")].into_iter().filter_map(cgroup::own_folder).collect());

pub fn observe() -> HostActivity {
    let micros = |total: u64| Nanos(total * 1000);
    let steal = KernelStats::current().map(|stats| Nanos::from_millis(stats.total.steal_ms().unwrap_or(0)));
    let swapped = procfs::vmstat().map(|counters| {
        ["pswpin", "pswpout"].iter().filter_map(|name| counters.get(*name)).map(|&pages| pages as u64).sum()
    });
    HostActivity {
        at: Timestamp::now(),
        load: LoadAverage::current().map(|load| (f64::from(load.one) * 100.0).round() / 100.0).into(),
        cpu_pressure: CpuPressure::current().map(|pressure| micros(pressure.some.total)).into(),
        memory_pressure: MemoryPressure::current().map(|pressure| micros(pressure.some.total)).into(),
        io_pressure: IoPressure::current().map(|pressure| micros(pressure.some.total)).into(),
        steal: steal.into(),
        swapped_pages: swapped.into(),
        throttled: throttled(),
    }
}

fn throttled() -> Reading<Nanos> {
    let from_line = |line: &str| match line.split_once(' ')? {
        ("throttled_usec", micros) => Some(Nanos(micros.parse::<u64>().ok()? * 1000)),
        ("throttled_time", nanos) => nanos.parse().ok().map(Nanos),
        _ => None,
    };
    let mut files = CPU_CGROUPS.iter().filter_map(|folder| fs::read_to_string(folder.join("cpu.stat")).ok());
    files.find_map(|text| text.lines().find_map(from_line)).ok_or("our cgroup has no CPU controller").into()
}
