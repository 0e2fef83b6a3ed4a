//! Guards `same` against a change that is confined to some of the samples, which a median misses.

/// The rarest confined change that must not pass for `same`: one sample in five.
const RARITY: f64 = 0.2;
/// The odds against such a change that are needed to rule it out.
const ODDS: f64 = 50.0;
/// Stakes on "there is none", each with its weight. The first is just short of all in: it wins in twenty
/// clean rounds, and survives an outlier. The others do better where outliers are common noise.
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

    /// Whether one direction leads by more than noise, which strikes both sides alike, usually does.
    pub fn are_lopsided(&self) -> bool {
        let lead = self.up.abs_diff(self.down);
        lead >= 2 && lead * lead >= 2 * (self.up + self.down)
    }

    /// Whether the rounds rule out that either side has one more outlier in five than the other. This
    /// is a test by betting, so it too holds at any look. Twenty clean rounds suffice.
    pub fn are_ruled_out(&self) -> bool {
        let wealth = |against: usize, with: usize| -> f64 {
            let gain = |stake: f64, outcome: f64, count: usize| {
                if count == 0 { 0.0 } else { count as f64 * (1.0 + stake * (RARITY - outcome)).max(0.0).ln() }
            };
            let plain = self.rounds - against - with;
            let of_stake =
                |stake| (gain(stake, 1.0, against) + gain(stake, -1.0, with) + gain(stake, 0.0, plain)).exp();
            STAKES.iter().map(|&(stake, weight)| weight * of_stake(stake)).sum()
        };
        wealth(self.up, self.down).min(wealth(self.down, self.up)) >= ODDS
    }
}
