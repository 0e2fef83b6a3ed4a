//! The caveats that only an iteration of phases can have.

use journal::Severity::{Info, Warn};
use journal::{Bytes, Plan, Sample};

use crate::analysis::caveats::{CaveatReport, machine};
use crate::words;

/// Probes whose speed-up is below this did not overlap.
const MIN_SPEEDUP: f64 = 1.05;

pub fn source_only(plan: &Plan) -> Option<CaveatReport> {
    plan.scoring()?;
    let mut metrics = plan.benchmarks.iter().flat_map(|benchmark| &benchmark.metrics);
    let message = "no phase reports model calls: this is local work alone, and no live agent's";
    metrics.all(|metric| metric.name != "model_calls").then(|| {
        CaveatReport::new(Info, "source-only", ("execution_mode", "source-only"), message.into()).background()
    })
}

/// The state of the page cache for the samples of one iteration, counted from 1.
pub fn cache(iteration: usize, samples: &[&Sample]) -> Option<CaveatReport> {
    samples.first()?;
    let (severity, state, read) = match machine::fetched(samples.iter().copied())? {
        Bytes(0) => (Info, "warm", "nothing".into()),
        bytes => (Warn, "cold", words::size(bytes)),
    };
    let id = format!("iteration-{iteration}-cache-effect");
    let message = format!("iteration {iteration} read {read} from storage");
    Some(CaveatReport::new(severity, &id, ("cache_state", state), message))
}

pub fn sequential_probes(speedup: f64) -> Option<CaveatReport> {
    let message = format!("the probes ran one after another, with a speed-up of {speedup:.2}");
    (speedup < MIN_SPEEDUP)
        .then(|| CaveatReport::new(Info, "sequential-probes", ("probe_mode", "sequential"), message))
}
