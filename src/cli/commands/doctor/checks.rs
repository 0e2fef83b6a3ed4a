//! Looks, without changing anything, for what limits measuring here or makes it noisy.

use std::path::Path;

use journal::Bytes;
use nix::unistd::{AccessFlags, access};
use procfs::{Current, CurrentSI, KernelStats, Meminfo};

use crate::git;
use crate::linux::host::setting;
use crate::linux::process::{self, Handle};
use crate::linux::surroundings::{cpu_quota, is_virtual};
use crate::words;

const CPU: &str = "/sys/devices/system/cpu";
const MIN_ROOM: Bytes = Bytes(200 << 20);

pub struct Finding {
    pub name: &'static str,
    pub detail: String,
    /// `None` if all is well.
    pub remedy: Option<&'static str>,
}

impl Finding {
    pub fn fine(name: &'static str, detail: impl Into<String>) -> Self {
        Self { name, detail: detail.into(), remedy: None }
    }

    pub fn wanting(name: &'static str, detail: impl Into<String>, remedy: &'static str) -> Self {
        Self { name, detail: detail.into(), remedy: Some(remedy) }
    }

    fn judged(name: &'static str, detail: String, is_fine: bool, remedy: &'static str) -> Self {
        Self { name, detail, remedy: (!is_fine).then_some(remedy) }
    }
}

pub fn pidfd() -> Finding {
    let remedy = "use Linux 5.3 or later, and allow pidfd_open in the container's seccomp profile; until then a crashed run's processes cannot be ended";
    match process::own_identity().and_then(Handle::open) {
        Ok(_) => Finding::fine("pidfd", "pidfd_open is available"),
        Err(error) => Finding::wanting("pidfd", format!("pidfd_open: {error}"), remedy),
    }
}

pub fn git() -> Finding {
    let needed = format!(
        "compare, bisect and history need git {}.{} or later",
        git::MIN_VERSION.0,
        git::MIN_VERSION.1
    );
    match git::version() {
        Ok(Some(found)) => {
            let detail = format!("version {}.{}; {needed}", found.0, found.1);
            Finding::judged("git", detail, found >= git::MIN_VERSION, "upgrade git")
        }
        Ok(None) => {
            Finding::wanting("git", format!("its version is unknown; {needed}"), "check `git version`")
        }
        Err(error) => Finding::wanting("git", format!("{error}; {needed}"), "install git"),
    }
}

pub fn accounts() -> Vec<Finding> {
    let files = [
        (
            "process trees",
            "/proc/thread-self/children",
            "use a kernel with CONFIG_PROC_CHILDREN; until then sweeps are slower",
        ),
        ("tree memory", "/proc/self/smaps_rollup", "use a kernel with CONFIG_PROC_PAGE_MONITOR"),
        ("I/O counters", "/proc/self/io", "use a kernel with CONFIG_TASK_IO_ACCOUNTING"),
        (
            "CPU queueing",
            "/proc/self/schedstat",
            "use a kernel with CONFIG_SCHED_INFO; until then verdicts on a busy machine take longer",
        ),
        ("pressure", "/proc/pressure/cpu", "boot with psi=1"),
    ];
    let finding = |(name, path, remedy)| match std::fs::read(path) {
        Ok(_) => Finding::fine(name, format!("{path} is readable")),
        Err(error) => Finding::wanting(name, format!("{path}: {error}"), remedy),
    };
    files.into_iter().map(finding).collect()
}

/// What the kernel does not expose is left out.
pub fn noise() -> Vec<Finding> {
    let governor = setting(format!("{CPU}/cpu0/cpufreq/scaling_governor")).map(|name| {
        Finding::judged(
            "CPU governor",
            name.clone(),
            name == "performance",
            "`sudo cpupower frequency-set -g performance`",
        )
    });
    let switch = |name, path: &str, quiet: &str, remedy| {
        setting(path).map(|value| {
            Finding::judged(name, if value == quiet { "off" } else { "on" }.into(), value == quiet, remedy)
        })
    };
    let turbo = switch(
        "turbo",
        &format!("{CPU}/intel_pstate/no_turbo"),
        "1",
        "write 1 to /sys/devices/system/cpu/intel_pstate/no_turbo",
    )
    .or_else(|| {
        switch(
            "turbo",
            &format!("{CPU}/cpufreq/boost"),
            "0",
            "write 0 to /sys/devices/system/cpu/cpufreq/boost",
        )
    });
    let siblings = switch(
        "SMT",
        &format!("{CPU}/smt/active"),
        "0",
        "pin to one thread of each core with --cpus, and keep the others idle",
    );
    let battery = switch("battery", "/sys/class/power_supply/AC/online", "1", "plug the machine in");
    let clock = setting("/sys/devices/system/clocksource/clocksource0/current_clocksource").map(|name| {
        let is_fine = !["hpet", "acpi_pm", "jiffies"].contains(&name.as_str());
        Finding::judged(
            "clock source",
            name,
            is_fine,
            "boot with clocksource=tsc if the CPU's counter is stable",
        )
    });
    let guest = is_virtual().then(|| {
        Finding::wanting(
            "virtual machine",
            "other guests may share these cores",
            "rely on paired comparisons, or use dedicated hardware",
        )
    });
    let quota = cpu_quota().map(|cpus| {
        Finding::wanting(
            "CPU quota",
            format!("{cpus:.2} CPUs"),
            "lift the quota and give the container whole CPUs, as with --cpuset-cpus",
        )
    });
    let swap = Meminfo::current().ok().map(|memory| {
        let used = Bytes(memory.swap_total - memory.swap_free);
        let is_fine = used.0 == 0 || memory.mem_available.is_none_or(|free| free > memory.mem_total / 10);
        Finding::judged(
            "swap",
            format!("{} in use", words::size(used)),
            is_fine,
            "close programs that hold memory",
        )
    });
    [others_at_work(), governor, turbo, siblings, battery, clock, guest, quota, swap]
        .into_iter()
        .flatten()
        .collect()
}

fn others_at_work() -> Option<Finding> {
    let busy_and_all = || {
        let time = KernelStats::current().ok()?.total;
        let busy = time.user + time.nice + time.system + time.steal.unwrap_or(0);
        Some((busy, busy + time.idle + time.iowait.unwrap_or(0)))
    };
    let before = busy_and_all()?;
    std::thread::sleep(std::time::Duration::from_millis(250));
    let after = busy_and_all()?;
    let share = after.0.saturating_sub(before.0) as f64 / after.1.saturating_sub(before.1).max(1) as f64;
    Some(Finding::judged(
        "other programs",
        format!("{:.0}% of the CPUs in use just now", share * 100.0),
        share < 0.1,
        "stop them, or measure at a quieter time",
    ))
}

/// Whether runs can be kept in a folder that may not exist yet.
pub fn room_for(folder: &Path) -> Finding {
    let existing = folder.ancestors().find(|above| above.exists()).unwrap_or(folder);
    let free = access(existing, AccessFlags::W_OK).and_then(|()| nix::sys::statvfs::statvfs(existing));
    match free.map(|disk| Bytes(disk.blocks_available() * disk.fragment_size())) {
        Ok(free) => Finding::judged(
            "folder",
            format!("{}, {} free", folder.display(), words::size(free)),
            free >= MIN_ROOM,
            "free some space, or name another with --store",
        ),
        Err(error) => Finding::wanting(
            "folder",
            format!("{}: {}", folder.display(), error.desc()),
            "name another with --store",
        ),
    }
}
