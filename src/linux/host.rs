//! Facts about this machine that do not change during a run.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::MetadataExt;

use journal::{Bytes, Host, PidSpace};
use nix::sched::{CpuSet, sched_getaffinity};
use nix::unistd::Pid;
use procfs::{Current, Meminfo};
use sha2::{Digest, Sha256};

/// The trimmed text of a one-line kernel file.
pub fn setting(path: impl AsRef<std::path::Path>) -> Option<String> {
    fs::read_to_string(path).ok().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

pub fn host() -> Host {
    let uname = rustix::system::uname();
    Host {
        name: uname.nodename().to_string_lossy().into_owned(),
        // machine-id(5) asks that the id itself stay private.
        machine: setting("/etc/machine-id")
            .map(|id| hex::encode(&Sha256::digest(format!("runproof {id}"))[..8])),
        kernel: uname.release().to_string_lossy().into_owned(),
        architecture: uname.machine().to_string_lossy().into_owned(),
        cpu_model: cpu_field(&["model name", "CPU part", "cpu", "uarch"]),
        cpus: allowed_cpus().len(),
        memory: Meminfo::current().ok().map(|memory| Bytes(memory.mem_total)),
    }
}

/// The first of the named fields in `/proc/cpuinfo`, which is slow to read whole on a large machine.
pub fn cpu_field(names: &[&str]) -> Option<String> {
    BufReader::new(File::open("/proc/cpuinfo").ok()?).lines().map_while(Result::ok).find_map(|line| {
        let (name, value) = line.split_once(':')?;
        names.contains(&name.trim()).then(|| value.trim().to_owned())
    })
}

pub fn allowed_cpus() -> Vec<usize> {
    let allowed = sched_getaffinity(Pid::from_raw(0)).unwrap_or_default();
    (0..CpuSet::count()).filter(|&cpu| allowed.is_set(cpu) == Ok(true)).collect()
}

pub fn pid_space() -> io::Result<PidSpace> {
    // Recorded pids are looked up in `/proc`, so it must number processes as we do.
    if fs::read_link("/proc/self")?.to_str() != Some(&Pid::this().to_string()) {
        return Err(io::Error::other("/proc belongs to another PID namespace; mount this one's"));
    }
    Ok(PidSpace {
        boot_id: fs::read_to_string("/proc/sys/kernel/random/boot_id")?.trim().to_owned(),
        namespace: fs::metadata("/proc/self/ns/pid")?.ino(),
    })
}
