//! Alpha spending for a group sequential test: when a comparison has an interim look, and how much of its error
//! rate each look spends.
//!
//! The shares of all possible looks add up to less than one. By the union bound, the chance that any interval
//! was wrong then stays within the error rate, however long sampling goes on and wherever it stops.

/// The chance of any false alarm in a whole run.
pub const ERROR_RATE: f64 = 0.01;

/// The part of it that goes to the metrics that can fail a gate. It is most, since only those prolong sampling.
pub const GATING_SHARE: f64 = 0.8;

/// No early verdict comes before this many rounds. With fewer, the t quantile at these error rates is so large
/// that a look would rarely decide anything.
pub const FIRST: usize = 5;

/// Noise that belongs to a process often has two levels. Then a quarter of the duets are slow on one side alone, and so
/// many in a row come once in 2,000 times.
const FIRST_OF_DUETS: usize = 6;
/// The part of a pair's error rate that its duets get. Rounds that follow them have the rest.
pub const SHARE_OF_DUETS: f64 = 0.8;
/// `same` never rests on fewer duets.
pub const MIN_DUETS_FOR_SAME: usize = 10;

/// The first look has a large share, so that a gross change is caught at once.
const FIRST_SHARE: f64 = 0.15;
/// The look when the budget is spent has the most samples, and so the largest share.
pub const LAST_SHARE: f64 = 0.25;
/// In a gate, sampling may go on after that look. This part of its share is kept for the one at the very end.
pub const KEPT_FOR_PROLONGING: f64 = 0.25;
/// A gate's bound has an error rate of its own. All rows must be bounded for a pass, so they need not share it. These
/// are the shares of the look when the budget is spent, of each of the 12 or fewer that follow, and of the last.
pub const BOUND_SHARES: [f64; 3] = [0.2, 0.025, 0.5];
/// Half of the rest goes to this many looks after the first.
const HALF_LIFE: f64 = 8.0;

/// The rounds that `same` needs before the budget is spent: the fewest in which the e-value of `tails.rs` can
/// rule out a change in one sample of five.
pub const ROUNDS_FOR_SAME: usize = 20;
/// What the looks that may say `same` divide among them, and the number that get half of it. It is what
/// `LAST_SHARE` leaves, less a margin for the late looks, whose ordinary shares are the larger.
const SHARE_OF_SAME: f64 = 0.7;
const HALF_LIFE_OF_SAME: f64 = 3.0;
/// For each of the three looks from 10 rounds on, where 20 do not fit the budget. There is room for them, since `same`
/// is wrong only if its interval misses on one side.
pub const SHARE_OF_EARLY_SAME: f64 = 0.25;

/// The numbers of rounds at which to look. Each is a sixth more than the last, so a verdict is at most that late.
fn schedule() -> impl Iterator<Item = usize> {
    let growing = std::iter::successors(Some(ROUNDS_FOR_SAME), |&rounds| rounds.checked_add(rounds / 6));
    [FIRST, 6, 8, 10, 12, 15].into_iter().chain(growing)
}

/// The share of the error rate for a look after exactly `rounds` rounds, if one is due then.
pub fn share(rounds: usize) -> Option<f64> {
    let position = schedule().take_while(|&due| due <= rounds).position(|due| due == rounds)?;
    Some(
        position
            .checked_sub(1)
            .map_or(FIRST_SHARE, |later| (1.0 - FIRST_SHARE - LAST_SHARE) * part(HALF_LIFE, later)),
    )
}

/// A wrong `same` is no false alarm, and has an error rate of its own, of the same size. This is the
/// share of that for the look after `rounds` rounds, unless the look's ordinary share is more. It
/// is the larger at first, since none is spent before `same` is possible.
pub fn share_for_same(rounds: usize) -> f64 {
    let looks = schedule().filter(|&due| due >= ROUNDS_FOR_SAME).take_while(|&due| due <= rounds);
    looks.count().checked_sub(1).map_or(0.0, |position| SHARE_OF_SAME * part(HALF_LIFE_OF_SAME, position))
}

/// The looks at duets that run on this many CPUs at once. Each comes after a whole wave, and has the shares of the
/// looks that it has passed.
pub fn in_waves(cpus: usize) -> impl Iterator<Item = (usize, f64)> {
    let after = move |earlier: usize| {
        let count = next(FIRST_OF_DUETS.max(earlier + 1)).next_multiple_of(cpus);
        Some((count, (earlier + 1..=count).filter_map(share).sum()))
    };
    std::iter::successors(after(0), move |&(count, _)| after(count))
}

/// One term of a series that adds up to 1, half of it in the first `half_life` terms.
fn part(half_life: f64, position: usize) -> f64 {
    let unspent = |position: usize| half_life / (half_life + position as f64);
    unspent(position) - unspent(position + 1)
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
        let spent: f64 = schedule()
            .skip_while(|&due| due < ROUNDS_FOR_SAME)
            .filter_map(|due| Some(share(due)?.max(share_for_same(due))))
            .sum();
        assert!((0.95..=1.0).contains(&(spent + LAST_SHARE)), "{spent}");
    }
}
