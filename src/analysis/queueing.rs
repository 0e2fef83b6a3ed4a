//! The queueing correction: time that a sample spent waiting for a CPU is left out of its comparison.

use journal::{Nanos, Sample};

use super::rounds::Round;

/// The two sides' waits count as equal if they differ by less than this part of their wall times.
const NEGLIGIBLE: f64 = 0.005;

/// One side of one round.
#[derive(Clone, Copy)]
struct Timing {
    mean_wall: f64,
    /// The part of the wall time that was spent on the run queue.
    queued: f64,
}

impl Timing {
    fn of(samples: &[Sample]) -> Option<Self> {
        let wall = samples.iter().map(|sample| sample.wall).sum::<Nanos>().as_f64();
        let queued = samples.iter().map(|sample| sample.queued).sum::<Option<Nanos>>()?.as_f64();
        Some(Self { mean_wall: wall / samples.len() as f64, queued: queued / wall })
    }

    fn corrected(self) -> f64 {
        self.mean_wall * (1.0 - self.queued)
    }
}

/// For each round, both sides' wall times less their waits, if those are known for both: correcting one side
/// alone would favour it on a busy machine. The list is empty if one side keeps waiting longer. Other programs
/// delay both sides alike, so such waits are the side's own doing.
pub fn corrected_walls(rounds: &[Round]) -> Vec<Option<(f64, f64)>> {
    let timings: Vec<_> = rounds.iter().map(|round| Timing::of(round.0).zip(Timing::of(round.1))).collect();
    if is_one_sided(timings.iter().flatten().map(|(before, after)| after.queued - before.queued)) {
        return Vec::new();
    }
    timings
        .into_iter()
        .map(|round| round.map(|(before, after)| (before.corrected(), after.corrected())))
        .collect()
}

/// A sign test on the gaps, in its normal approximation: z² = lead² / count. It is repeated at every look, so
/// the bound on z² grows as 3 ln(count), or chance alone would soon pass it. The bound is at least 4, or z = 2.
fn is_one_sided(gaps: impl Iterator<Item = f64>) -> bool {
    let signs: Vec<f64> = gaps.filter(|gap| gap.abs() > NEGLIGIBLE).map(f64::signum).collect();
    let lead: f64 = signs.iter().sum();
    let count = signs.len() as f64;
    lead * lead > count * (3.0 * count.ln()).max(4.0)
}
