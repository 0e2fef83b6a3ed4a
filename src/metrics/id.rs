//! The identity of a metric, and its names.

use std::fmt;

use journal::{Benchmark, COUNTERS, Sample};
use serde::{Serialize, Serializer};

/// A service's figures are stored among those that a workload reports.
pub const SERVICE_CPU: &str = "service_cpu_ns";
pub const SERVICE_MEMORY: &str = "service_peak_memory_bytes";
pub const OF_SERVICE: [&str; 2] = [SERVICE_CPU, SERVICE_MEMORY];
/// The figures of a build.
pub const BUILD_TIME: &str = "build_ns";
pub const ARTIFACT_SIZE: &str = "artifact_bytes";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum MetricId<'a> {
    Wall,
    Cpu,
    User,
    System,
    PeakMemory,
    LargestProcess,
    /// One of [`COUNTERS`].
    Counter(&'a str),
    /// A figure that the workload printed, or an inner benchmark.
    Reported(&'a str),
}

impl<'a> MetricId<'a> {
    /// Those that runproof measures for every sample.
    pub const MEASURED: [Self; 6] =
        [Self::Wall, Self::Cpu, Self::User, Self::System, Self::PeakMemory, Self::LargestProcess];
    /// Those of them that get a verdict and a history.
    pub const JUDGED: [Self; 3] = [Self::Wall, Self::Cpu, Self::PeakMemory];

    /// By its name in the journal and in reports.
    pub fn of(name: &'a str) -> Self {
        match Self::MEASURED.into_iter().find(|metric| metric.name() == name) {
            Some(measured) => measured,
            None if COUNTERS.contains(&name) => Self::Counter(name),
            None => Self::Reported(name),
        }
    }

    /// By that name or by hyperfine's, as users may type either.
    pub fn of_either_name(name: &'a str) -> Self {
        Self::MEASURED.into_iter().find(|metric| metric.hyperfine_name() == name).unwrap_or(Self::of(name))
    }

    pub fn name(self) -> &'a str {
        match self {
            Self::Wall => "wall_ns",
            Self::Cpu => "cpu_ns",
            Self::User => "user_ns",
            Self::System => "system_ns",
            Self::PeakMemory => "peak_memory_bytes",
            Self::LargestProcess => "largest_process_bytes",
            Self::Counter(name) | Self::Reported(name) => name,
        }
    }

    pub fn hyperfine_name(self) -> &'a str {
        match self {
            Self::Wall => "time_wall_clock",
            Self::Cpu => "time_cpu",
            Self::User => "time_user",
            Self::System => "time_system",
            Self::PeakMemory => "memory_peak_resident",
            other => other.name(),
        }
    }

    /// Its name within a sentence.
    pub fn in_words(self) -> &'a str {
        match self {
            Self::Wall => "wall time",
            Self::Cpu => "CPU time",
            Self::PeakMemory => "peak memory",
            Self::Reported(SERVICE_CPU) => "service CPU time",
            Self::Reported(SERVICE_MEMORY) => "service peak memory",
            Self::Reported(BUILD_TIME) => "build time",
            Self::Reported(ARTIFACT_SIZE) => "artifact size",
            other => other.name(),
        }
    }

    pub fn is_time(self) -> bool {
        matches!(self, Self::Wall | Self::Cpu | Self::User | Self::System)
    }

    pub fn is_judged(self) -> bool {
        Self::JUDGED.contains(&self)
    }

    /// A microbenchmark tool runs for as long as it likes, so the figures of its process say nothing of the code.
    /// Nor do the CPU time and memory of a service's client.
    pub fn is_meaningful_for(self, benchmark: &Benchmark) -> bool {
        (benchmark.microbench.is_none() || !self.is_judged()) && !self.is_of_client(benchmark)
    }

    pub fn is_of_client(self, benchmark: &Benchmark) -> bool {
        benchmark.service.is_some() && matches!(self, Self::Cpu | Self::PeakMemory)
    }

    /// `position` is where a reported metric usually is among the sample's.
    #[inline]
    pub fn value(self, sample: &Sample, position: usize) -> Option<f64> {
        match self {
            Self::Wall => Some(sample.wall.as_f64()),
            Self::Cpu => Some(sample.usage.cpu().as_f64()),
            Self::User => Some(sample.usage.user.as_f64()),
            Self::System => Some(sample.usage.system.as_f64()),
            Self::PeakMemory => sample.tree_memory().map(|bytes| bytes.0 as f64),
            Self::LargestProcess => Some(sample.usage.largest_process.0 as f64),
            Self::Counter(name) | Self::Reported(name) => {
                sample.figure(name, position).map(|figure| figure.value)
            }
        }
    }
}

impl fmt::Display for MetricId<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name().fmt(f)
    }
}

impl Serialize for MetricId<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
