//! Matches the samples of two benchmarks round by round.

use journal::{BenchmarkId, Pair, RunState, Sample};

/// The baseline's and the candidate's samples in one round: one each, or a block each.
pub type Round<'a> = (&'a [Sample], &'a [Sample]);

/// The rounds in which both have samples.
pub fn matched(state: &RunState, pair: Pair) -> Vec<Round<'_>> {
    let key = |sample: &Sample| (sample.epoch, sample.round);
    let by_round =
        |id: BenchmarkId| state.benchmarks[id].samples.chunk_by(move |one, next| key(one) == key(next));
    let mut candidates = by_round(pair.candidate).peekable();
    let matched = by_round(pair.baseline).filter_map(|before| {
        while candidates.next_if(|after| key(&after[0]) < key(&before[0])).is_some() {}
        Some((before, candidates.next_if(|after| key(&after[0]) == key(&before[0]))?))
    });
    matched.collect()
}
