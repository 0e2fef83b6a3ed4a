//! The name that each choice has in suites, flags, reports and messages. These names are released. They are
//! spelled out here so that renaming a variant in Rust cannot change one.

use std::borrow::Cow;

use journal::{
    Better, FailureKind, GateOutcome, Grade, Leftovers, Level, MemorySource, MicrobenchTool, Phase, Severity,
    Status, Step, Verdict,
};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

pub trait Named: Copy {
    const TYPE: &str;
    const NAMES: &[&str];

    fn name(self) -> &'static str;
    fn from_name(name: &str) -> Option<Self>;
}

macro_rules! public_names {
    ($($choice:ident { $($variant:ident = $name:literal),+ $(,)? })+) => {$(
        impl $crate::public_names::Named for $choice {
            const TYPE: &str = stringify!($choice);
            const NAMES: &[&str] = &[$($name),+];

            fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name),+
                }
            }

            fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)+
                    _ => None,
                }
            }
        }
    )+};
}

pub(crate) use public_names;

public_names! {
    Better { Lower = "lower", Higher = "higher" }
    FailureKind {
        NotStarted = "not_started", ExitCode = "exit_code", Signal = "signal", Timeout = "timeout",
        MemoryLimit = "memory_limit", CpuLimit = "cpu_limit", Leftovers = "leftovers",
        WrongOutput = "wrong_output", Metric = "metric", Evidence = "evidence", LogLimit = "log_limit",
        Rejected = "rejected", WorkerFailed = "worker_failed", Unsupported = "unsupported", Service = "service",
    }
    Grade { Proven = "proven", NoneFound = "none_found", Survivors = "survivors", Unknown = "unknown" }
    Leftovers { Kill = "kill", Fail = "fail", Keep = "keep" }
    Level { Subreaper = "subreaper", Cgroup = "cgroup", Namespace = "namespace" }
    MemorySource { LargestProcess = "largest_process", SampledPss = "sampled_pss", Unobserved = "unobserved" }
    MicrobenchTool {
        GoogleBenchmark = "google-benchmark", Jmh = "jmh", Go = "go", PytestBenchmark = "pytest-benchmark",
        Criterion = "criterion", Libtest = "libtest", Divan = "divan", Vitest = "vitest",
    }
    Phase {
        Created = "created", Building = "building", Measuring = "measuring", CleaningUp = "settling",
        Validating = "validating", Finished = "finished",
    }
    Severity { Info = "info", Warn = "warn" }
    Status {
        Running = "running", ChecksPassed = "checks_passed", Failed = "failed", Unsupported = "unsupported",
        Interrupted = "interrupted", Crashed = "crashed",
    }
    Step {
        ShellStart = "shell_start", Setup = "setup", Prepare = "prepare", Trace = "trace", Warmup = "warmup", Sample = "sample",
        Conclude = "conclude", Cleanup = "cleanup", Duet = "duet", Profile = "profile",
        StartService = "start_service", StopService = "stop_service",
    }
    GateOutcome { Passed = "passed", Regressed = "regressed", Undecided = "undecided" }
    Verdict { Slower = "slower", Faster = "faster", Same = "same", Inconclusive = "inconclusive" }
}

/// A choice that is read and written by its public name.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Name<T>(pub T);

impl<T: Named> Serialize for Name<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.0.name())
    }
}

impl<'de, T: Named> Deserialize<'de> for Name<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        T::from_name(&name).map(Self).ok_or_else(|| de::Error::unknown_variant(&name, T::NAMES))
    }
}

impl<T: Named> JsonSchema for Name<T> {
    fn schema_name() -> Cow<'static, str> {
        T::TYPE.into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        schemars::json_schema!({ "enum": T::NAMES })
    }
}

/// For a field with `#[serde(with = "public_names")]`.
pub fn serialize<T: Named, S: Serializer>(choice: &T, serializer: S) -> Result<S::Ok, S::Error> {
    Name(*choice).serialize(serializer)
}

pub fn deserialize<'de, T: Named, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    Ok(Name::deserialize(deserializer)?.0)
}

/// The same, for an `Option`.
pub mod optional {
    use super::{Deserialize, Deserializer, Name, Named, Serialize, Serializer};

    #[allow(clippy::ref_option, reason = "serde passes the field by reference")]
    pub fn serialize<T: Named, S: Serializer>(choice: &Option<T>, serializer: S) -> Result<S::Ok, S::Error> {
        choice.map(Name).serialize(serializer)
    }

    pub fn deserialize<'de, T: Named, D: Deserializer<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
        Ok(Option::<Name<T>>::deserialize(deserializer)?.map(|name| name.0))
    }
}
