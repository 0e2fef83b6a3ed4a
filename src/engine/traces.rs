//! Between revisions, each benchmark is traced once before any sample is taken, and its pairs are examined.
//!
//! A side is traced right after its own build, before the next side's can overwrite anything.

use std::path::Path;

use journal::{BenchmarkId, Block, Event, Group, Layout, Likeness, Nanos, OsText, Pair, RunState, Step};

use super::action::Action;
use super::schedule;
use crate::analysis::limits;
use crate::trace;

/// Sides that are identical take only enough samples to show a figure: this many, or as fit this time.
const FEW_SAMPLES: u64 = 3;
const SHORT_TIME: Nanos = Nanos::from_millis(15);

/// How to trace a command of this benchmark.
pub fn request(state: &RunState, id: BenchmarkId, record: &Path, argv: Vec<OsText>) -> trace::Request {
    let checkout = &state.plan.sides[state.plan.benchmarks[id].side].checkout;
    trace::Request {
        checkout: checkout.as_ref().map(|checkout| checkout.path.clone()).unwrap_or_default(),
        since: state.created(),
        ..trace::Request::plain(record.into(), argv)
    }
}

fn open_groups(state: &RunState) -> impl Iterator<Item = &Group> {
    let is_between_revisions =
        |group: &&Group| state.plan.sides[state.plan.benchmarks[group.members[0]].side].checkout.is_some();
    state.plan.groups[state.group..].iter().take_while(is_between_revisions)
}

/// How many traced executions each of a group's members should have. The phases of an iteration stay in step.
fn traces_wanted(state: &RunState, group: &Group, id: BenchmarkId) -> usize {
    let concerns =
        |pair: &&Pair| group.layout == Layout::Phases || [pair.baseline, pair.candidate].contains(&id);
    let wants_another = group
        .pairs
        .iter()
        .filter(concerns)
        .any(|&pair| state.likeness(pair) == Some(Likeness::IdenticalSoFar));
    1 + usize::from(wants_another)
}

fn lacks_trace(state: &RunState, group: &Group, id: BenchmarkId) -> bool {
    state.benchmarks[id].is_active() && state.benchmarks[id].traces.len() < traces_wanted(state, group, id)
}

/// The next benchmarks to trace in one block, of a side that is built.
pub fn due(state: &RunState) -> Option<Vec<BenchmarkId>> {
    open_groups(state).find_map(|group| {
        let side = |id: BenchmarkId| state.plan.benchmarks[id].side;
        let &first =
            group.members.iter().find(|&&id| state.sides[side(id)].ready && lacks_trace(state, group, id))?;
        let goes_with =
            |&id: &BenchmarkId| id == first || (group.layout == Layout::Phases && side(id) == side(first));
        Some(group.members.iter().copied().filter(goes_with).collect())
    })
}

/// `None` once the samples may be taken.
pub fn next(state: &RunState) -> Option<Action> {
    match &state.block {
        Some(block) if block.is_trace => Some(within_block(state, block)),
        Some(_) => None,
        None => due(state)
            .map(|members| Event::TraceOpened(members).into())
            .or_else(|| examine(state))
            .or_else(|| shorten(state)),
    }
}

fn within_block(state: &RunState, block: &Block) -> Action {
    if let Some(id) = state.concluding {
        return Action::once(state, id, Step::Conclude);
    }
    let group = open_groups(state)
        .find(|group| group.members.contains(&block.members[0]))
        .expect("a member has a group");
    let step = |&id: &BenchmarkId| {
        let measured = &state.benchmarks[id];
        // Only an untraced execution tells whether the command fails, or the tracer breaks it.
        if measured.is_active()
            && measured.warmed == 0
            && measured.traces.last().is_some_and(|traced| traced.problem.is_some())
        {
            Some((id, Step::Warmup))
        } else {
            lacks_trace(state, group, id).then_some((id, Step::Trace))
        }
    };
    match block.members.iter().find_map(step) {
        Some((id, step)) if !block.closing => {
            schedule::opening_step(state, block).unwrap_or_else(|| schedule::one_warmup(state, id, step))
        }
        _ => schedule::closing_step(state, block),
    }
}

fn examine(state: &RunState) -> Option<Action> {
    let is_due = |&pair: &Pair| {
        let is_traced = [pair.baseline, pair.candidate].map(|id| state.benchmarks[id].traces.len());
        let wanted = match state.likeness(pair) {
            None => 1,
            Some(Likeness::IdenticalSoFar) => 2,
            Some(_) => return false,
        };
        is_traced.iter().all(|&count| count >= wanted) && !state.is_void(pair)
    };
    let pairs: Vec<Pair> =
        open_groups(state).flat_map(|group| &group.pairs).copied().filter(is_due).collect();
    (!pairs.is_empty()).then_some(Action::Examine(pairs))
}

/// Cuts down the samples of pairs that are identical or refused, unless the user has fixed their number.
fn shorten(state: &RunState) -> Option<Action> {
    let group = open_groups(state).next()?;
    let is_decided =
        |&pair: &Pair| state.likeness(pair) == Some(Likeness::Identical) || !state.refusals(pair).is_empty();
    // A phase that stopped early would leave the later ones without its files.
    if group.layout == Layout::Phases && !group.pairs.iter().all(is_decided) {
        return None;
    }
    let samples = |pair: &Pair| {
        let fitting =
            SHORT_TIME.0 / state.benchmarks[pair.candidate].latest.map_or(u64::MAX, |time| time.0.max(1));
        let few = if group.layout == Layout::Phases { 1 } else { fitting.clamp(1, FEW_SAMPLES) as u32 };
        let max = state.plan.benchmarks[pair.candidate].max_samples.unwrap_or(u32::MAX);
        let for_limits = limits::samples_needed(&state.plan.benchmarks[pair.candidate]);
        few.max(state.plan.settings.gate.min_runs.unwrap_or(0)).max(for_limits).min(max)
    };
    let open = group
        .pairs
        .iter()
        .filter(|pair| is_decided(pair) && state.plan.benchmarks[pair.candidate].repetitions.is_none());
    let events: Vec<Event> = open.map(|pair| Event::Shortened(*pair, samples(pair))).collect();
    (!events.is_empty()).then_some(Action::Record(events))
}
