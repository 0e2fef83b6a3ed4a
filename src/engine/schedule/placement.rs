//! A program's pages keep their place in memory for as long as they are cached, and an unlucky place has cost an
//! identical copy 2%, in every round. So the code that only one side runs is read in again between short batches.

use std::collections::BTreeSet;

use journal::{BenchmarkId, Nanos, OsText, Pair, RunState};

use super::strategy::GroupView;

/// About the work in one such batch, unless a single round takes longer.
pub const SLICE: Nanos = Nanos::from_millis(25);

fn code(state: &RunState, id: BenchmarkId) -> BTreeSet<&OsText> {
    let measured = &state.benchmarks[id];
    let loaded = measured.traces.iter().flat_map(|traced| &traced.loaded);
    loaded.chain(measured.executable().map(|file| &file.path)).collect()
}

fn unshared(state: &RunState, pair: Pair) -> Vec<&OsText> {
    // Whether a first execution finds its files cached is the user's choice.
    if [pair.baseline, pair.candidate].iter().any(|&id| state.benchmarks[id].latest.is_none()) {
        return Vec::new();
    }
    code(state, pair.baseline).symmetric_difference(&code(state, pair.candidate)).copied().collect()
}

/// Those of the comparisons that are open, and that these benchmarks are part of.
pub fn files(view: GroupView<'_>, is_measured: impl Fn(BenchmarkId) -> bool) -> BTreeSet<&OsText> {
    let pairs = view
        .state
        .open_pairs(view.group)
        .filter(|pair| is_measured(pair.candidate) || is_measured(pair.baseline));
    pairs.flat_map(|pair| unshared(view.state, pair)).collect()
}

pub fn matters(view: GroupView) -> bool {
    view.state.open_pairs(view.group).any(|pair| !unshared(view.state, pair).is_empty())
}
