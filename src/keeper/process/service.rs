//! Watches another keeper's service while one of its clients runs.

use std::fs;
use std::path::Path;

use journal::{Bytes, Nanos};
use nix::unistd::Pid;
use procfs::FromRead;
use procfs::process::Status;

use super::starter::Started;
use crate::keeper::protocol::ServiceUsage;
use crate::linux::clock::Moment;
use crate::linux::tree::Meter;
use crate::linux::{process, sockets};

/// Scans are at least this far apart, and take at most this part of a CPU.
const INTERVAL: Nanos = Nanos::from_millis(100);
const SHARE: f64 = 0.005;

pub struct ServiceMeter {
    /// `None` if there is no service to find.
    service: Option<(Started, Meter)>,
    cpu_before: Nanos,
    used: ServiceUsage,
    pub due: Moment,
}

impl ServiceMeter {
    pub fn start(file: &Path) -> Self {
        let started = fs::read(file).ok().and_then(|text| serde_json::from_slice::<Started>(&text).ok());
        let mut service = started
            .map(|started| (Pid::from_raw(started.keeper), started))
            .map(|(keeper, started)| (started, Meter::new(keeper, Vec::new())));
        let cpu_before = service.as_mut().map_or(Nanos::ZERO, |(_, meter)| meter.measure().cpu);
        let used = ServiceUsage { cpu: Nanos::ZERO, peak_memory: Bytes(0) };
        Self { service, cpu_before, used, due: Moment::now() + INTERVAL }
    }

    /// Returns whether it still has a process.
    pub fn poll(&mut self) -> bool {
        let Some((_, meter)) = &mut self.service else { return false };
        let began = Moment::now();
        let now = meter.measure();
        self.used = ServiceUsage {
            cpu: now.cpu - self.cpu_before,
            peak_memory: self.used.peak_memory.max(now.memory),
        };
        self.due = Moment::now() + INTERVAL.max(began.elapsed().times(1.0 / SHARE));
        now.processes > 0
    }

    /// `None` if it has died, or closed the socket that it listened on.
    pub fn finish(mut self) -> Option<ServiceUsage> {
        self.poll();
        let (started, _) = self.service?;
        let tree = process::living_descendants(Pid::from_raw(started.keeper));
        let listens = started.socket.is_none_or(|socket| sockets::held_by(&tree).contains(&socket));
        // The kernel knows each process's own peak, which a scan may miss.
        let peaks =
            tree.iter().filter_map(|pid| Status::from_file(format!("/proc/{pid}/status")).ok()?.vmhwm);
        let peak_memory = self.used.peak_memory.max(Bytes(peaks.max()? * 1024));
        listens.then_some(ServiceUsage { peak_memory, ..self.used })
    }
}
