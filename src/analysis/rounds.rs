//! Matches the samples of two benchmarks round by round.

use journal::{Pair, RunState, Sample};

/// The baseline's and the candidate's samples in one round: one each, or a block each.
pub type Round<'a> = (&'a [Sample], &'a [Sample]);

/// The rounds in which both have samples.
pub fn matched(state: &RunState, pair: Pair) -> Vec<Round<'_>> {
    match_up(&state.benchmarks[pair.baseline].samples, &state.benchmarks[pair.candidate].samples)
}

/// The duets of which both halves were measured.
pub fn duets(state: &RunState, pair: Pair) -> Vec<Round<'_>> {
    match_up(&state.benchmarks[pair.baseline].duets, &state.benchmarks[pair.candidate].duets)
}

fn match_up<'a>(baseline: &'a [Sample], candidate: &'a [Sample]) -> Vec<Round<'a>> {
    let key = |sample: &Sample| (sample.epoch, sample.round);
    let by_round = |samples: &'a [Sample]| samples.chunk_by(move |one, next| key(one) == key(next));
    let mut candidates = by_round(candidate).peekable();
    let matched = by_round(baseline).filter_map(|before| {
        while candidates.next_if(|after| key(&after[0]) < key(&before[0])).is_some() {}
        Some((before, candidates.next_if(|after| key(&after[0]) == key(&before[0]))?))
    });
    matched.collect()
}
