//! The stopping rule, for comparisons and for benchmarks that are measured alone. It says when sampling must go
//! on and when it must stop. In between, sampling stops as soon as the answer is known.

use journal::{Benchmark, Nanos, Settings};

/// Without `--budget`, a comparison gets this long, or this many rounds if they take longer.
const COMPARISON_TIME: Nanos = Nanos::from_secs(10);
const COMPARISON_ROUNDS: usize = 10;
/// The same for a benchmark alone. Both figures are hyperfine's.
const SOLO_TIME: Nanos = Nanos::from_secs(3);
const SOLO_SAMPLES: usize = 10;

/// A verdict is out of reach if it seems to need this many times what is allowed. That estimate is rough.
pub const HOPELESS: f64 = 2.0;
/// A comparison samples on for up to this many budgets in all, or this much longer, whichever is less.
const PROLONGED_BUDGETS: f64 = 5.0;
const MAX_PROLONGING: Nanos = Nanos::from_secs(600);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    NotYet,
    IfAnswered,
    Now,
}

#[derive(Debug, Clone, Copy)]
pub struct Budget {
    pub time: Nanos,
    /// The budget is not spent before this many rounds, unless they take `max_time`.
    pub min_rounds: usize,
    pub max_time: Option<Nanos>,
}

/// What a comparison or a benchmark has had so far. A benchmark alone has one round for each sample.
#[derive(Debug, Clone, Copy)]
pub struct Used {
    pub samples: usize,
    pub rounds: usize,
    pub time: Nanos,
}

impl Budget {
    pub fn of_time(time: Nanos) -> Self {
        Self { time, min_rounds: 0, max_time: None }
    }

    pub fn of_comparison(settings: &Settings) -> Self {
        match settings.budget {
            Some(time) => Self::of_time(time),
            None => Self { time: COMPARISON_TIME, min_rounds: COMPARISON_ROUNDS, max_time: None },
        }
    }

    /// For a benchmark that is sampled by itself. One that is compared afterwards has half of its pair's budget.
    pub fn of_solo(settings: &Settings, planned: &Benchmark, is_compared: bool) -> Self {
        match settings.budget {
            Some(time) => {
                Self { time: time.times(if is_compared { 0.5 } else { 1.0 }), min_rounds: 1, max_time: None }
            }
            None => Self { time: SOLO_TIME, min_rounds: min_solo_samples(planned), max_time: None },
        }
    }

    /// The time until it is spent, if a round takes this long.
    pub fn expected_time(self, round: Nanos) -> Nanos {
        self.time.max(round.times(self.min_rounds as f64))
    }

    fn is_spent(self, used: Used) -> bool {
        let time = if used.rounds >= self.min_rounds { Some(self.time) } else { self.max_time };
        time.is_some_and(|time| used.time >= time)
    }
}

/// The time that a comparison may take in all, if its budget was spent after this.
pub fn prolonged(spent: Nanos) -> Nanos {
    spent.times(PROLONGED_BUDGETS).min(spent + MAX_PROLONGING)
}

pub fn min_solo_samples(planned: &Benchmark) -> usize {
    planned.min_samples.map_or(SOLO_SAMPLES, |min| min as usize)
}

/// A count that the user gave comes before the budget.
pub fn check(planned: &Benchmark, budget: Budget, used: Used) -> Stop {
    let min = planned.repetitions.or(planned.min_samples);
    let max = planned.repetitions.or(planned.max_samples);
    if min.is_some_and(|min| used.samples < min as usize) {
        Stop::NotYet
    } else if max.is_some_and(|max| used.samples >= max as usize) || budget.is_spent(used) {
        Stop::Now
    } else {
        Stop::IfAnswered
    }
}
