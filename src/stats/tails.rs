//! Guards `same` against a change that is confined to some of the samples, which a median misses.

/// The rarest confined change that must not pass for `same`: one sample in five.
const RARITY: f64 = 0.2;
/// The e-value that rules such a change out. By Ville's inequality, a real change reaches it at any look with a
/// chance of at most 1/50.
const MIN_E_VALUE: f64 = 50.0;
/// The e-value is a mixture of betting martingales, and these are their stakes and weights. A round multiplies
/// each by 1 + stake × (RARITY - outcome), so a stake must be below 1 / (1 - RARITY) = 1.25 to survive an
/// outlier. Twenty clean rounds give 0.76 × 1.23^20 + 0.19 × 1.16^20 + 0.05 × 1.09^20 = 51.7, which is enough.
/// The smaller stakes do better where outliers are common noise.
const STAKES: [(f64, f64); 3] = [(1.15, 0.76), (0.8, 0.19), (0.45, 0.05)];

/// The rounds that stand out from the typical one, in each direction.
pub struct Tails {
    rounds: usize,
    up: usize,
    down: usize,
}

impl Tails {
    /// A round stands out if one like it in every five would move the mean by the threshold.
    pub fn of(changes: &[f64], typical: f64, threshold: f64) -> Self {
        let far = (threshold / RARITY).ln_1p();
        let count = |sign: f64| changes.iter().filter(|&&change| (change - typical) * sign > far).count();
        Self { rounds: changes.len(), up: count(1.0), down: count(-1.0) }
    }

    pub fn are_balanced(&self) -> bool {
        self.up == self.down
    }

    /// Whether a fifth of the rounds stand out in each direction, as when the machine disturbs both sides.
    pub fn are_common_noise(&self) -> bool {
        self.up.min(self.down) as f64 >= self.rounds as f64 * RARITY
    }

    /// A lenient sign test on the outliers' directions: z² = lead² / count ≥ 2.
    pub fn are_lopsided(&self) -> bool {
        let lead = self.up.abs_diff(self.down);
        lead >= 2 && lead * lead >= 2 * (self.up + self.down)
    }

    /// Whether the rounds rule out that either side has one more outlier in five than the other. The test uses an
    /// e-value, so it holds at any look.
    pub fn are_ruled_out(&self) -> bool {
        let e_value = |against: usize, with: usize| -> f64 {
            let gain = |stake: f64, outcome: f64, count: usize| {
                if count == 0 { 0.0 } else { count as f64 * (1.0 + stake * (RARITY - outcome)).max(0.0).ln() }
            };
            let plain = self.rounds - against - with;
            let of_stake =
                |stake| (gain(stake, 1.0, against) + gain(stake, -1.0, with) + gain(stake, 0.0, plain)).exp();
            STAKES.iter().map(|&(stake, weight)| weight * of_stake(stake)).sum()
        };
        e_value(self.up, self.down).min(e_value(self.down, self.up)) >= MIN_E_VALUE
    }
}
