//! What a reader of the figures should know, each from something that the run observed.

mod kinds;
pub mod machine;
mod relevance;
mod run;
mod samples;

use journal::RunState;
pub use kinds::{Caveat, CaveatReport};

/// Those that the run recorded, and then those that follow from its state.
pub fn all(state: &RunState) -> Vec<CaveatReport> {
    let derived = [samples::all(state), run::all(state), machine::all(state)];
    let recorded = state.notes.iter().cloned().map(CaveatReport::from);
    let context = relevance::Context::of(state);
    let weigh = |caveat: Caveat| CaveatReport { is_background: !context.matters(&caveat), ..caveat.into() };
    recorded.chain(derived.into_iter().flatten().map(weigh)).collect()
}
