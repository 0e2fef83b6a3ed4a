//! Decides whether a pair may run in duets, and on which CPUs.

use journal::{Bytes, DuetRule, Pair};

use crate::actors::message::ValidationContext;
use crate::linux::room;
use crate::stats::looks::ROUNDS_FOR_SAME;
use crate::trace::Record;
use crate::trace::overlap::{self, Freedom};

/// The duets may take this part of the memory that is available.
const MEMORY_SHARE: f64 = 0.5;

/// `memory` is what the two sides need together.
pub fn cpus(context: &ValidationContext, pair: Pair, memory: Bytes) -> Result<Vec<usize>, String> {
    let plan = &context.plan;
    let mut most = plan.settings.max_duets.map_or(ROUNDS_FOR_SAME, |most| most as usize);
    let is_forced = plan.settings.duets == DuetRule::Always;
    if !is_forced {
        let ids = [pair.baseline, pair.candidate];
        let [before, after] = ids.map(|id| {
            Record::load(&context.folder.trace(id, context.traces[id.0] - 1))
                .map_err(|error| format!("a trace was lost: {error}"))
        });
        let labels = ids.map(|id| plan.label(id));
        if let Freedom::OnePair = overlap::freedom([(&labels[0], &before?), (&labels[1], &after?)])? {
            most = 1;
        }
    }
    let fitting = room::memory()
        .map_or(1, |available| (available.0 as f64 * MEMORY_SHARE / memory.0.max(1) as f64) as usize);
    let mut cpus = room::cores(&plan.benchmarks[pair.candidate].limits.cpus);
    cpus.truncate(most.min(fitting.max(is_forced.into())));
    if cpus.is_empty() { Err("there is no room for both sides at once".into()) } else { Ok(cpus) }
}
