//! Which caveats should change what the reader does. One that is on every run teaches people to read none.

use journal::{LimitCheck, Mode, Nanos, RunState};

use super::kinds::Caveat;
use super::machine::NOTICEABLE;

pub struct Context {
    /// Whether the run's answer is a set of paired ratios, whose two sides noise affects equally.
    is_settled_in_pairs: bool,
    /// Whether the run was asked to measure the working tree's edits.
    compares_working_tree: bool,
    shortest_sample: Option<Nanos>,
}

impl Context {
    pub fn of(state: &RunState) -> Self {
        let has_answer = match &state.gate {
            Some(gate) => {
                gate.reasons.iter().all(|reason| reason.id != "inconclusive")
                    && gate.limits.iter().all(LimitCheck::holds)
            }
            None => state.findings.iter().any(|finding| finding.first_bad.is_some()),
        };
        let samples = state.benchmarks.iter().flat_map(|measured| &measured.samples);
        Self {
            is_settled_in_pairs: has_answer && state.standing_judgements().all(|judged| judged.paired),
            compares_working_tree: state.plan.mode == Mode::Compare,
            shortest_sample: samples.map(|sample| sample.wall).min(),
        }
    }

    pub fn matters(&self, caveat: &Caveat) -> bool {
        match caveat {
            // True of every run on this machine.
            Caveat::Hardware(_) | Caveat::VirtualMachine | Caveat::Container { .. } | Caveat::CpuQuota { .. }
            // The outcome says these.
            | Caveat::FirstNight | Caveat::Regressed { .. }
            // The samples that this spoiled were taken again.
            | Caveat::Suspended { .. } => false,
            Caveat::Leftovers { left, .. } | Caveat::BuildLeftovers(left) => !left.kept,
            Caveat::DifferentOutput { is_expected, .. } => !is_expected,
Caveat::DirtySource { .. } => !self.compares_working_tree,
            Caveat::Shell { start, .. } => {
                !self.is_settled_in_pairs
                    && self.shortest_sample.is_some_and(|shortest| *start > shortest.times(NOTICEABLE))
            }
            Caveat::ColdStart { .. }
            | Caveat::ColdCache { .. }
            | Caveat::Drift { .. }
            | Caveat::BusyCpus { .. }
            | Caveat::NoisyHost { .. } => !self.is_settled_in_pairs,
            _ => true,
        }
    }
}
