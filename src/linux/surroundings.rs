//! What lies around a run: a hypervisor, a container, a quota, and the disk beneath its folder.

use std::path::Path;

use journal::{Mount, Surroundings};
use procfs::process::Process;

use super::activity::CPU_CGROUPS;
use super::host::{self, setting};

/// Mount options with a value that are known to be harmless to record.
const VALUED_OPTIONS: [&str; 9] =
    ["barrier", "commit", "compress", "compress-force", "data", "discard", "huge", "size", "vers"];

/// `folder` need not exist yet.
pub fn around(folder: &Path) -> Surroundings {
    Surroundings {
        virtual_machine: is_virtual(),
        container: container(),
        cpu_quota: cpu_quota(),
        mount: mount(folder),
    }
}

fn container() -> Option<String> {
    let files = ["/.dockerenv", "/run/.containerenv", "/run/systemd/container"]
        .into_iter()
        .filter(|path| Path::new(path).exists());
    let variables =
        ["container", "KUBERNETES_SERVICE_HOST"].into_iter().filter(|name| std::env::var_os(name).is_some());
    files.map(Into::into).chain(variables.map(|name| format!("${name}"))).next()
}

fn mount(folder: &Path) -> Option<Mount> {
    let mounts = Process::myself()
        .ok()?
        .mountinfo()
        .ok()?
        .into_iter()
        .filter(|mount| folder.starts_with(&mount.mount_point));
    // Of two on the same point, the later covers the earlier.
    let mount = mounts.max_by_key(|mount| mount.mount_point.components().count())?;
    let shown = |(name, value): (&String, &Option<String>)| match value {
        Some(value) => VALUED_OPTIONS.contains(&name.as_str()).then(|| format!("{name}={value}")),
        None => Some(name.clone()),
    };
    let options: std::collections::BTreeSet<String> =
        mount.mount_options.iter().chain(&mount.super_options).filter_map(shown).collect();
    let block = Path::new("/sys/dev/block").join(&mount.majmin).canonicalize().ok();
    // A partition has the facts of the disk above it.
    let fact = |name: &str| block.as_ref()?.ancestors().take(2).find_map(|device| setting(device.join(name)));
    Some(Mount {
        point: mount.mount_point.into(),
        filesystem: mount.fs_type,
        options: options.into_iter().collect(),
        device: block.as_ref().and_then(|device| Some(device.file_name()?.to_string_lossy().into_owned())),
        model: fact("device/model"),
        rotational: fact("queue/rotational").map(|flag| flag == "1"),
        logical_block_size: fact("queue/logical_block_size").and_then(|size| size.parse().ok()),
        write_cache: fact("queue/write_cache"),
        scheduler: fact("queue/scheduler")
            .and_then(|all| Some(all.split_once('[')?.1.split_once(']')?.0.to_owned())),
    })
}

pub fn is_virtual() -> bool {
    host::cpu_field(&["flags"]).is_some_and(|flags| flags.split(' ').any(|flag| flag == "hypervisor"))
        || setting("/sys/hypervisor/type").is_some()
}

/// The tightest CPU quota on our cgroup or any above it, in CPUs.
pub fn cpu_quota() -> Option<f64> {
    let of_folder = |folder: &Path| {
        let both = || {
            Some(format!(
                "{} {}",
                setting(folder.join("cpu.cfs_quota_us"))?,
                setting(folder.join("cpu.cfs_period_us"))?
            ))
        };
        let text = setting(folder.join("cpu.max")).or_else(both)?;
        let (quota, period) = text.split_once(' ')?;
        Some(quota.parse::<u64>().ok()? as f64 / period.parse::<f64>().ok()?)
    };
    CPU_CGROUPS.iter().flat_map(|own| own.ancestors()).filter_map(of_folder).min_by(f64::total_cmp)
}
