//! Caveats on the conditions of a run: its machine, and the state of the page cache.

use journal::Severity::{Info, Warn};
use journal::{Bytes, Caveat, RunState, Sample};

use crate::words;

/// The ids of those that hold for every run on a machine.
pub const LASTING: [&str; 3] = ["hardware-profile", "virtual-machine", "container"];

pub fn of_machine(state: &RunState) -> Vec<Caveat> {
    let (host, around) = (&state.origin.host, &state.origin.surroundings);
    let memory = host.memory.map(|memory| format!(" with {}", words::size(memory))).unwrap_or_default();
    let hardware = format!("{} × {}{memory}", host.cpus, host.cpu_model.as_deref().unwrap_or("unknown CPU"));
    let caveats = [
        Some(Caveat::new(
            Info,
            LASTING[0],
            ("hardware_profile", &hardware),
            format!("these figures are of {hardware}"),
        )),
        around.virtual_machine.then(|| {
            Caveat::new(
                Info,
                LASTING[1],
                ("runtime_environment", "virtual_machine"),
                "in a virtual machine".into(),
            )
        }),
        around.container.as_ref().map(|sign| {
            Caveat::new(
                Warn,
                LASTING[2],
                ("runtime_environment", "container"),
                format!("in a container ({sign} is there)"),
            )
        }),
        around.cpu_quota.map(|cpus| {
            Caveat::new(
                Warn,
                "cpu-quota",
                ("cpu_quota", cpus),
                format!("a quota limits the run to {} CPUs", words::number(cpus)),
            )
        }),
    ];
    caveats.into_iter().flatten().collect()
}

/// The bytes that samples had to fetch from storage; `None` if the kernel does not tell.
fn fetched<'a>(samples: impl IntoIterator<Item = &'a Sample>) -> Option<Bytes> {
    samples.into_iter().map(|sample| Some(sample.io.value()?.read_bytes)).sum::<Option<u64>>().map(Bytes)
}

/// The state of the page cache for the samples of one iteration, counted from 1.
pub fn cache(iteration: usize, samples: &[&Sample]) -> Option<Caveat> {
    let id = format!("iteration-{iteration}-cache-effect");
    Some(match fetched(samples.iter().copied())? {
        Bytes(0) => Caveat::new(
            Info,
            &id,
            ("cache_state", "warm"),
            format!("iteration {iteration} read nothing from storage"),
        ),
        bytes => Caveat::new(
            Warn,
            &id,
            ("cache_state", "cold"),
            format!("iteration {iteration} read {} from storage", words::size(bytes)),
        ),
    })
}

fn cold_cache(state: &RunState) -> Option<Caveat> {
    let repeated =
        || state.benchmarks.iter().map(|progress| &progress.samples).filter(|samples| samples.len() > 1);
    let (first, last) = (
        fetched(repeated().map(|samples| &samples[0]))?,
        fetched(repeated().filter_map(|samples| samples.last()))?,
    );
    let message = format!(
        "the page cache was cold: the first round read {} from storage, and the last {}",
        words::size(first),
        words::size(last)
    );
    (first.0 > 4 * last.0 + (1 << 20))
        .then(|| Caveat::new(Warn, "cold-cache", ("cache_state", "cold"), message))
}

pub fn of_run(state: &RunState) -> Vec<Caveat> {
    let is_reported = |name: &str| {
        state
            .plan
            .benchmarks
            .iter()
            .flat_map(|benchmark| &benchmark.metrics)
            .any(|metric| metric.name == name)
    };
    let source_only = (state.plan.harness.is_some() && !is_reported("model_calls")).then(|| {
        Caveat::new(
            Info,
            "source-only",
            ("execution_mode", "source-only"),
            "no phase reports model calls: this is local work alone, and no live agent's".into(),
        )
    });
    of_machine(state).into_iter().chain(cold_cache(state)).chain(source_only).collect()
}
