//! The flags that every measuring command takes. Each overrides the suite's key of the same meaning.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, StringValueParser, TypedValueParser};
use clap::{Args, ValueEnum};
use journal::{
    Benchmark, Bytes, DEFAULT_TOLERANCE, DuetRule, GateRules, Leftovers, Level, Nanos, Plan, Settings, Shard,
    Shown, Turn,
};
use serde::Deserialize;

use super::values::{Allowance, Count, Cpus, Percent, Size, Time};
use crate::metrics::{MetricId, shown};
use crate::public_names::Named;

const DEFAULT_THRESHOLD: f64 = 0.02;
pub const DEFAULT_HEARTBEAT: Nanos = Nanos::from_secs(30);
/// Both are far beyond an ordinary night, and short enough that a hang is told before the next night.
const DEFAULT_BUILD_TIMEOUT: Nanos = Nanos::from_secs(2 * 3600);
const DEFAULT_MAX_WAIT: Nanos = Nanos::from_secs(6 * 3600);
const DEFAULT_BUILD_CACHE: Bytes = Bytes(10_000_000_000);
const DEFAULT_GRACE: Nanos = Nanos::from_secs(1);
/// Unless it is given, the reserve is a tenth of the deadline, within these bounds; but a short
/// deadline gives up no more than a quarter.
const RESERVE: (Nanos, Nanos) = (Nanos::from_secs(2), Nanos::from_secs(30));

#[derive(Debug, thiserror::Error)]
pub enum TuningError {
    #[error("--min-runs is more than --max-runs")]
    Bounds,
    #[error("duets are not samples, so --order duet cannot go with --runs or --max-runs")]
    CountedDuets,
    #[error("the reserve is part of the deadline, and must be shorter than it")]
    Reserve,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// Both sides at once on one CPU, without the checks that this is safe
    Duet,
    /// In rounds: the first as given, the rest shuffled
    Shuffled,
    /// All samples of one command, then all of the next
    Sequential,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum FailOn {
    Slower,
    Never,
}

fn one_of<T: Named + Send + Sync + 'static>() -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(T::NAMES).map(|name| T::from_name(&name).expect("clap has checked the name"))
}

#[derive(Debug, Clone, Default, Args)]
pub struct Tuning {
    /// Take exactly N samples of each benchmark [default: as many as needed]
    #[arg(short, long, value_name = "N", visible_aliases = ["repetitions", "iterations"], help_heading = "Sampling")]
    pub runs: Option<Count<1>>,
    /// Take at least N samples of each benchmark
    #[arg(short, long, value_name = "N", conflicts_with = "runs", help_heading = "Sampling")]
    pub min_runs: Option<Count<1>>,
    /// Take at most N samples of each benchmark
    #[arg(short = 'M', long, value_name = "N", conflicts_with = "runs", help_heading = "Sampling")]
    pub max_runs: Option<Count<1>>,
    /// Evict this file or folder from the page cache before each execution; may be repeated
    #[arg(long, value_name = "PATH", help_heading = "Sampling")]
    pub cold: Vec<PathBuf>,
    /// Run each benchmark N times before measuring it [default: 0; in a suite, 1]
    #[arg(short, long, value_name = "N", visible_alias = "warmups", help_heading = "Sampling")]
    pub warmup: Option<Count<0>>,
    /// How compared benchmarks take turns [default: duet where that is safe, else shuffled]
    #[arg(long, help_heading = "Sampling")]
    pub order: Option<Order>,
    /// Run at most N duets at a time [default: one on each core]
    #[arg(long, value_name = "N", help_heading = "Sampling")]
    pub pairs: Option<Count<1>>,
    /// The seed of the shuffle [default: random, and recorded]
    #[arg(long, value_name = "N", allow_negative_numbers = true, help_heading = "Sampling")]
    pub seed: Option<i64>,

    /// The smallest change that matters [default: 2%]
    #[arg(long, value_name = "PERCENT", help_heading = "Verdicts")]
    pub threshold: Option<Percent>,
    #[arg(skip)]
    pub suite_threshold: Option<Percent>,
    /// Sampling time for each comparison [default: 10s or ten rounds, and up to five times that for a verdict within reach]
    #[arg(long, value_name = "TIME", help_heading = "Verdicts")]
    pub budget: Option<Allowance>,
    /// The largest slowdown that an inconclusive comparison may leave open, and still pass a gate [default: 25%]
    #[arg(long, value_name = "PERCENT", help_heading = "Verdicts")]
    pub tolerance: Option<Percent>,
    /// Let the gate pass although this inner benchmark or metric is gone; may be repeated
    #[arg(long, value_name = "NAME", help_heading = "Verdicts")]
    pub retire: Vec<String>,
    /// Gate: exit with 4 on this verdict, and with 6 unless it is ruled out [default: never; for compare, slower]
    #[arg(long, value_name = "VERDICT", help_heading = "Verdicts")]
    pub fail_on: Option<FailOn>,
    /// Profile every comparison, and name the functions behind a change [default: regressions between revisions]
    #[arg(long, overrides_with = "no_explain", help_heading = "Verdicts")]
    pub explain: bool,
    /// Never profile
    #[arg(long, help_heading = "Verdicts")]
    pub no_explain: bool,
    /// Exit with 6 if a comparison stays inconclusive
    #[arg(long, help_heading = "Verdicts")]
    pub require_verdict: bool,
    /// Let a metric besides wall time prolong sampling and fail the gate, such as `peak_memory_bytes`
    #[arg(long, value_name = "METRIC", value_parser = StringValueParser::new().map(|name| MetricId::of_either_name(&name).name().to_owned()), help_heading = "Verdicts")]
    pub gate: Vec<String>,

    /// Stop one execution after this long [default: none; in a suite, 10m]
    #[arg(long, value_name = "TIME", help_heading = "Limits")]
    pub timeout: Option<Allowance>,
    /// Stop a build after this long [default: 2h]
    #[arg(long, value_name = "TIME", help_heading = "Limits")]
    pub build_timeout: Option<Allowance>,
    /// Keep builds of revisions for later runs, up to this size in all [default: 10GB]
    #[arg(long, value_name = "SIZE", help_heading = "Limits")]
    pub build_cache: Option<Size>,
    /// Neither use kept builds nor keep any
    #[arg(long, conflicts_with = "build_cache", help_heading = "Limits")]
    pub fresh_builds: bool,
    /// Fail if another suite run on this host keeps this one waiting for so long [default: 6h]
    #[arg(long, value_name = "TIME", help_heading = "Limits")]
    pub max_wait: Option<Allowance>,
    /// End the whole run within this time, build and cleanup included
    #[arg(long, value_name = "TIME", help_heading = "Limits")]
    pub deadline: Option<Allowance>,
    /// The time for cleanup hooks after a signal or before the deadline [default: up to 30s]
    #[arg(long, value_name = "TIME", help_heading = "Limits")]
    pub reserve: Option<Allowance>,
    /// The time between TERM and KILL [default: 1s]
    #[arg(long, value_name = "TIME", help_heading = "Limits")]
    pub grace: Option<Time>,
    /// Kill an execution whose processes together hold more memory than this
    #[arg(long, value_name = "SIZE", help_heading = "Limits")]
    pub memory_limit: Option<Size>,
    /// Kill an execution whose processes together use more CPU time than this
    #[arg(long, value_name = "TIME", help_heading = "Limits")]
    pub cpu_limit: Option<Allowance>,
    /// Pin measured commands to these CPUs, such as 0,2-3
    #[arg(long, value_name = "LIST", help_heading = "Limits")]
    pub cpus: Option<Cpus>,

    /// Demand this level of containment [default: cgroup where that is possible and hides no limit, else subreaper]
    #[arg(long, value_name = "LEVEL", value_parser = one_of::<Level>(), help_heading = "Containment")]
    pub contain: Option<Level>,
    /// What to do about a process that a measured command leaves [default: kill]
    #[arg(long, value_name = "ACTION", value_parser = one_of::<Leftovers>(), help_heading = "Containment")]
    pub leftovers: Option<Leftovers>,
    /// Start at once, even if another suite run is measuring on this host
    #[arg(long, help_heading = "Containment")]
    pub no_wait: bool,
    /// Make the run's folder in DIR, on the filesystem under test; the store still lists it
    #[arg(long, value_name = "DIR", help_heading = "Containment")]
    pub scratch_parent: Option<PathBuf>,

    /// Leave each revision's checkout and build in the run's folder, for your own tools
    #[arg(long, help_heading = "Output")]
    pub keep_checkouts: bool,
    /// What to show and export: default, time, all, or a list such as `time_cpu:ms,instructions`
    #[arg(long, value_name = "METRIC[:UNIT],…", value_parser = shown::parse, help_heading = "Output")]
    pub metrics: Option<std::vec::Vec<Shown>>,
    /// Run this if the exit is not 0, with the report on stdin and in `$RUNPROOF_REPORT`
    #[arg(long, value_name = "CMD", help_heading = "Output")]
    pub on_failure: Option<String>,
    #[arg(skip)]
    pub shard: Option<Shard>,
    /// Your name for this class of hardware [default: the CPU's model]
    #[arg(long, value_name = "LABEL", help_heading = "Output")]
    pub hardware: Option<String>,
    /// Without a terminal, repeat the latest progress line this often [default: 30s]
    #[arg(long, value_name = "TIME", help_heading = "Output")]
    pub heartbeat: Option<Allowance>,
}

impl Tuning {
    pub fn threshold(&self) -> f64 {
        self.threshold.or(self.suite_threshold).map_or(DEFAULT_THRESHOLD, |percent| percent.0)
    }

    pub fn settings(&self, takes_turns: bool, log_limit: Bytes) -> Result<Settings, TuningError> {
        if self.order == Some(Order::Duet) && self.runs.or(self.max_runs).is_some() {
            return Err(TuningError::CountedDuets);
        }
        if self.min_runs.zip(self.max_runs).is_some_and(|(min, max)| min.0 > max.0) {
            return Err(TuningError::Bounds);
        }
        let deadline = self.deadline.map(|time| time.0);
        let by_deadline = |all: Nanos| all.times(0.1).clamp(RESERVE.0, RESERVE.1).min(all.times(0.25));
        let reserve = self.reserve.map_or_else(|| deadline.map_or(RESERVE.1, by_deadline), |time| time.0);
        if deadline.is_some_and(|all| reserve >= all) {
            return Err(TuningError::Reserve);
        }
        Ok(Settings {
            // A seed that is made up stays within what any JSON reader holds exactly.
            seed: self.seed.unwrap_or_else(|| rand::random::<u32>().into()),
            deadline,
            reserve,
            grace: self.grace.map_or(DEFAULT_GRACE, |time| time.0),
            containment: self.contain,
            budget: self.budget.map(|time| time.0),
            duets: match self.order {
                Some(Order::Duet) => DuetRule::Always,
                None if self.min_runs.is_none() => DuetRule::IfSafe,
                _ => DuetRule::Never,
            },
            explains: (self.explain || self.no_explain).then_some(self.explain),
            max_duets: self.pairs.map(|count| count.0),
            fail_on_slower: self.fail_on == Some(FailOn::Slower),
            require_verdict: self.require_verdict,
            gate: self.gate_rules(),
            turn: match (takes_turns, self.no_wait) {
                (false, _) => Turn::Ignore,
                (true, true) => Turn::Try,
                (true, false) => Turn::Wait,
            },
            max_wait: Some(self.max_wait.map_or(DEFAULT_MAX_WAIT, |time| time.0)),
            build_timeout: Some(self.build_timeout.map_or(DEFAULT_BUILD_TIMEOUT, |time| time.0)),
            // The last two want the checkouts in the run's own folder.
            build_cache: if self.fresh_builds || self.keep_checkouts || self.scratch_parent.is_some() {
                Bytes(0)
            } else {
                self.build_cache.map_or(DEFAULT_BUILD_CACHE, |size| size.0)
            },
            keeps_checkouts: self.keep_checkouts,
            log_limit,
            heartbeat: self.heartbeat.map_or(DEFAULT_HEARTBEAT, |time| time.0),
            hardware: self.hardware.clone(),
            shown: self.metrics.clone().unwrap_or_default(),
            shard: self.shard.clone(),
            on_failure: self
                .on_failure
                .as_ref()
                .map(|text| super::shell::Shell::IfNeeded.script(text.as_str().into())),
        })
    }

    pub fn gate_rules(&self) -> GateRules {
        GateRules {
            tolerance: self.tolerance.map_or(DEFAULT_TOLERANCE, |percent| percent.0),
            retired: self.retire.clone(),
            min_runs: self.min_runs.map(|count| count.0),
        }
    }

    /// In a gate, a suite's count may be too few for a verdict, so it is only a minimum.
    pub fn loosen_counts(&self, plan: &mut Plan) {
        if !plan.settings.fail_on_slower || self.runs.is_some() {
            return;
        }
        for &id in plan.groups.iter().filter(|group| !group.pairs.is_empty()).flat_map(|group| &group.members)
        {
            let benchmark = &mut plan.benchmarks[id];
            if benchmark.worker.is_none() {
                benchmark.min_samples = benchmark.repetitions.take().or(benchmark.min_samples);
            }
        }
    }

    pub fn apply(&self, benchmark: &mut Benchmark) {
        let limits = &mut benchmark.limits;
        limits.timeout = self.timeout.map(|time| time.0).or(limits.timeout);
        limits.memory = self.memory_limit.map(|size| size.0).or(limits.memory);
        limits.cpu_time = self.cpu_limit.map(|time| time.0).or(limits.cpu_time);
        if let Some(cpus) = &self.cpus {
            limits.cpus.clone_from(&cpus.0);
        }
        benchmark.repetitions = self.runs.map(|count| count.0).or(benchmark.repetitions);
        if self.min_runs.or(self.max_runs).is_some() {
            benchmark.repetitions = None;
            benchmark.min_samples = self.min_runs.map(|count| count.0);
            benchmark.max_samples = self.max_runs.map(|count| count.0);
        }
        benchmark.cold.extend(self.cold.iter().map(|path| path.as_path().into()));
        benchmark.gating.extend(self.gate.iter().cloned());
        benchmark.rules.threshold = benchmark.rules.threshold.filter(|_| self.threshold.is_none());
        let limited = benchmark.rules.limits.iter().map(|limit| &limit.metric);
        let wanted =
            self.metrics.iter().flatten().map(|shown| &shown.metric).chain(&benchmark.gating).chain(limited);
        benchmark.counters =
            wanted.filter(|name| journal::COUNTERS.contains(&name.as_str())).cloned().collect();
        benchmark.warmups = self.warmup.map_or(benchmark.warmups, |count| count.0);
        benchmark.leftovers = self.leftovers.unwrap_or(benchmark.leftovers);
    }
}
