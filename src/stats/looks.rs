//! When the samples of a comparison are looked at, and how much of its error rate each look spends.
//!
//! The shares of all possible looks add up to less than one. So however long sampling goes on, and
//! wherever it stops, the chance that any interval was wrong stays within the error rate.

/// The chance of any false alarm in a whole run.
pub const ERROR_RATE: f64 = 0.01;

/// The part of it that goes to the metrics that can fail a gate.
pub const GATING_SHARE: f64 = 0.8;

/// No early verdict comes before this many rounds.
pub const FIRST: usize = 5;

/// The first look has a large share, so that a gross change is caught at once.
const FIRST_SHARE: f64 = 0.15;
/// The look when the budget is spent.
pub const LAST_SHARE: f64 = 0.25;
/// Half of the rest goes to this many looks after the first.
const HALF_LIFE: f64 = 8.0;

/// The numbers of rounds at which to look.
fn schedule() -> impl Iterator<Item = usize> {
    let growing = std::iter::successors(Some(20_usize), |&rounds| rounds.checked_add(rounds / 6));
    [FIRST, 6, 8, 10, 12, 15].into_iter().chain(growing)
}

/// The share of the error rate for a look after exactly `rounds` rounds, if one is due then.
pub fn share(rounds: usize) -> Option<f64> {
    let position = schedule().take_while(|&due| due <= rounds).position(|due| due == rounds)?;
    let unspent =
        |position: usize| (1.0 - FIRST_SHARE - LAST_SHARE) * HALF_LIFE / (HALF_LIFE + position as f64);
    Some(if position == 0 { FIRST_SHARE } else { unspent(position - 1) - unspent(position) })
}

/// The first look at or after `rounds` rounds.
pub fn next(rounds: usize) -> usize {
    schedule().find(|&due| due >= rounds).unwrap_or(rounds)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_looks_together_spend_no_more_than_the_error_rate() {
        let spent: f64 = schedule().filter_map(share).sum();
        assert!((0.95..=1.0).contains(&(spent + LAST_SHARE)), "{spent}");
    }
}
