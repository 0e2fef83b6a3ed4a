//! How much of the machine may be used at once.

use std::collections::HashSet;

use journal::Bytes;
use procfs::{Current, Meminfo};

use super::cgroup;
use super::host::{allowed_cpus, setting};
use super::surroundings::cpu_quota;

/// One allowed CPU of each core, within any quota, and among `chosen` unless that is empty.
pub fn cores(chosen: &[usize]) -> Vec<usize> {
    let mut seen = HashSet::new();
    let mut cpus = allowed_cpus();
    cpus.retain(|cpu| {
        let siblings = || setting(format!("/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list"));
        (chosen.is_empty() || chosen.contains(cpu)) && siblings().is_none_or(|core| seen.insert(core))
    });
    cpus.truncate(cpu_quota().map_or(usize::MAX, |quota| (quota as usize).max(1)));
    cpus
}

/// What is available, on the machine and within each cgroup's limit.
pub fn memory() -> Option<Bytes> {
    let number = |file: std::path::PathBuf| setting(file)?.parse::<u64>().ok();
    let mut available = Meminfo::current().ok()?.mem_available?;
    for (controller, limits) in
        [(None, &["memory.max", "memory.high"][..]), (Some("memory"), &["memory.limit_in_bytes"])]
    {
        for folder in cgroup::own_folder(controller).iter().flat_map(|own| own.ancestors()) {
            // The page cache counts towards a cgroup's use, and gives way.
            let stat = setting(folder.join("memory.stat")).unwrap_or_default();
            let held = stat.lines().find_map(|line| {
                line.strip_prefix("anon ").or(line.strip_prefix("total_rss "))?.parse().ok()
            });
            let limits = limits.iter().filter_map(|name| number(folder.join(name)));
            available = limits.map(|limit| limit.saturating_sub(held.unwrap_or(0))).fold(available, u64::min);
        }
    }
    Some(Bytes(available))
}
