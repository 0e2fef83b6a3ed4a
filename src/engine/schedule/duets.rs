//! Within rounds, a pair goes over to duets if that is safe: first each side runs alone, then it is traced, and then
//! both run at once. `docs/verdicts.md` gives the reasons.

use journal::{
    Benchmark, BenchmarkId, Bytes, DuetRule, Event, Layout, Nanos, Output, Overlap, Pair, RunState, Sample,
    Step, Task,
};

use super::strategy::GroupView;
use super::{batch, placement};
use crate::analysis::duets::{self, LARGE, ROUNDS_FOR_DOUBT};
use crate::analysis::limits;
use crate::analysis::rounds::{self, Round};
use crate::engine::action::{Action, Slot};
use crate::metrics::MetricId;
use crate::stats::looks;
use crate::stats::summary::median;

/// A shorter command is over before the scheduler has let the two take turns.
const MIN_TIME: Nanos = Nanos::from_millis(10);
/// A command that waits for more than half of its time has little of the noise that duets remove.
const MIN_CPU_SHARE: f64 = 0.5;
/// Each side runs alone up to three times, as long as the pair has taken less than this.
const LONE_TIME: Nanos = Nanos::from_millis(150);
/// Sides whose peak memory differs by more than both of these would share the caches unevenly.
const MEMORY_GAP: (f64, Bytes) = (1.12, Bytes(512 << 10));
/// About the most work in one batch, unless a single wave takes longer.
const BATCH_TIME: Nanos = Nanos::from_secs(2);

/// What a pair that is open needs next.
enum Need {
    /// It takes rounds to its end.
    Rounds,
    LoneRound,
    Trace(BenchmarkId),
    Cpus,
    Refusal(String),
    Duets,
}

pub enum Next {
    Action(Action),
    LoneRound,
    Rounds,
}

/// One pair has its duets at a time, and those that take rounds come last.
pub fn next(view: GroupView) -> Next {
    let state = view.state;
    let needs: Vec<(Pair, Need)> =
        state.open_pairs(view.group).map(|pair| (pair, need(view, pair))).collect();
    let refusal = |(pair, need): &(Pair, Need)| match need {
        Need::Refusal(reason) => Some(Event::Overlapped(Overlap { pair: *pair, cpus: Err(reason.clone()) })),
        _ => None,
    };
    let refusals: Vec<Event> = needs.iter().filter_map(refusal).collect();
    if !refusals.is_empty() {
        return Next::Action(Action::Record(refusals));
    }
    let step = |(pair, need): (Pair, Need)| match need {
        Need::Rounds | Need::Refusal(_) => None,
        Need::LoneRound => Some(Next::LoneRound),
        Need::Trace(id) => Some(Next::Action(batch::one_warmup(state, id, Step::Trace))),
        Need::Cpus => {
            let [before, after] = [pair.baseline, pair.candidate].map(|id| peak_memory(state, id));
            Some(Next::Action(Action::Overlap(pair, Bytes(before.0 + after.0))))
        }
        Need::Duets => Some(Next::Action(Action::Run(slots(view, pair)))),
    };
    needs.into_iter().find_map(step).unwrap_or(Next::Rounds)
}

/// Whether the pair may be judged now, by its duets or by its rounds.
pub fn is_settled(view: GroupView, pair: Pair) -> bool {
    matches!(need(view, pair), Need::Rounds | Need::Duets)
}

fn need(view: GroupView, pair: Pair) -> Need {
    let GroupView { state, group } = view;
    let ids = [pair.baseline, pair.candidate];
    let planned = ids.map(|id| &state.plan.benchmarks[id]);
    let rule = state.plan.settings.duets;
    let is_counted = planned.iter().any(|one| one.repetitions.or(one.max_samples).is_some());
    if rule == DuetRule::Never
        || group.layout != Layout::Rounds
        || is_counted
        || matches!(state.overlaps.get(&pair), Some(Err(_)))
    {
        return Need::Rounds;
    }
    let lone = rounds::matched(state, pair);
    let unless_in_doubt =
        |reason: String| if lone.len() < ROUNDS_FOR_DOUBT { Need::LoneRound } else { Need::Refusal(reason) };
    if state.duet_cpus(pair).is_some() {
        let failure = ids.iter().find_map(|&id| Some((id, state.benchmarks[id].duet_failure.as_ref()?)));
        return match failure {
            Some((id, failure)) => {
                Need::Refusal(format!("{}{} {}", duets::FAILED, state.plan.label(id), failure.message))
            }
            None => duets::doubt(state, pair, group.threshold).map_or(Need::Duets, unless_in_doubt),
        };
    }
    if let Some(reason) = planned.iter().find_map(|one| obstacle_in_plan(one, rule)) {
        return Need::Refusal(reason.into());
    }
    if lone.is_empty() {
        return Need::LoneRound;
    }
    if let Some(reason) = obstacle_alone(state, pair, &lone).filter(|_| rule == DuetRule::IfSafe) {
        return Need::Refusal(reason.into());
    }
    let least = planned
        .iter()
        .map(|one| one.min_samples.unwrap_or(0).max(limits::samples_needed(one)))
        .max()
        .unwrap_or(0) as usize;
    if lone.len() < least || (lone.len() < ROUNDS_FOR_DOUBT && view.sampling_time(pair) < LONE_TIME) {
        return Need::LoneRound;
    }
    if rule == DuetRule::Always {
        return Need::Cpus;
    }
    if median(&duets::log_ratios(&lone)).abs() > LARGE.ln() {
        return unless_in_doubt("the difference is large enough for rounds".into());
    }
    let untraced = |id: BenchmarkId| match state.benchmarks[id].traces.last() {
        Some(traced) if traced.problem.is_some() => {
            Some(Need::Refusal(format!("{} could not be traced", state.plan.label(id))))
        }
        Some(traced) if !traced.has_written || state.benchmarks[id].is_traced_warm => None,
        _ => Some(Need::Trace(id)),
    };
    ids.into_iter().find_map(untraced).unwrap_or(Need::Cpus)
}

fn obstacle_in_plan(planned: &Benchmark, rule: DuetRule) -> Option<&'static str> {
    let gates_own = planned.gating.iter().any(|name| !MetricId::JUDGED.contains(&MetricId::of(name)));
    let is_careful = rule == DuetRule::IfSafe;
    [
        (planned.concludes() || !planned.cold.is_empty(), "something runs around each sample"),
        (
            planned.microbench.is_some() || !planned.metrics.is_empty() || gates_own,
            "the command measures figures of its own",
        ),
        (!planned.counters.is_empty(), "hardware counters are read"),
        (is_careful && !matches!(planned.output, Output::Pipe | Output::Null), "the output is kept or shown"),
    ]
    .into_iter()
    .find_map(|(holds, reason)| holds.then_some(reason))
}

fn peak_memory(state: &RunState, id: BenchmarkId) -> Bytes {
    state.benchmarks[id].samples.iter().map(|sample| sample.peak_memory).max().unwrap_or_default()
}

fn obstacle_alone(state: &RunState, pair: Pair, lone: &[Round]) -> Option<&'static str> {
    let ids = [pair.baseline, pair.candidate];
    let samples = || lone.iter().flat_map(|round| round.0.iter().chain(round.1));
    let mostly_waits =
        |sample: &Sample| sample.usage.cpu().as_f64() < MIN_CPU_SHARE * duets::own_time(sample);
    let mut memory = ids.map(|id| peak_memory(state, id).0);
    memory.sort_unstable();
    let gates_memory = ids
        .iter()
        .flat_map(|&id| &state.plan.benchmarks[id].gating)
        .any(|name| MetricId::of(name) == MetricId::PeakMemory);
    [
        (
            state.has_services || ids.iter().any(|&id| state.benchmarks[id].leftovers.is_some()),
            "processes run in the background",
        ),
        (samples().any(duets::is_parallel), "a side uses several CPUs"),
        (samples().any(|sample| sample.usage.cpu() < MIN_TIME), "a side needs too little CPU time"),
        (samples().all(mostly_waits), "the sides mostly wait"),
        (
            memory[1] as f64 > memory[0] as f64 * MEMORY_GAP.0 && memory[1] - memory[0] > MEMORY_GAP.1.0,
            "the sides differ in the memory that they need",
        ),
        (gates_memory && !duets::has_memory(state, pair), "the memory of several processes gates"),
        (
            state.plan.benchmarks[pair.baseline].limits.cpus
                != state.plan.benchmarks[pair.candidate].limits.cpus,
            "the sides have different CPUs",
        ),
    ]
    .into_iter()
    .find_map(|(holds, reason)| holds.then_some(reason))
}

/// The duets up to the next look. The sides start first in turn.
fn slots(view: GroupView, pair: Pair) -> Vec<Slot> {
    let state = view.state;
    let ids = [pair.baseline, pair.candidate];
    let cpus = state.duet_cpus(pair).map_or(1, <[usize]>::len);
    let done = rounds::duets(state, pair).len();
    let until_look = looks::in_waves(cpus)
        .map(|(count, _)| count)
        .find(|&count| count > done)
        .map_or(cpus, |count| count - done);
    let wave: Nanos = ids.iter().filter_map(|&id| state.benchmarks[id].latest).sum();
    let time = state.plan.settings.budget.map_or(BATCH_TIME, |budget| BATCH_TIME.min(budget.times(0.1)));
    let mut count = until_look.min((time.0 / wave.0.max(1)).max(1) as usize * cpus);
    if placement::matters(view) {
        // However many CPUs there are, a verdict rests on several placements.
        count = count.min(cpus).min(done.max(2));
    }
    // A number goes on from the samples' own, so that a command sees each iteration once.
    let after = |&id: &BenchmarkId| {
        state.benchmarks[id].duets.last().map_or(state.benchmarks[id].round, |half| half.round + 1)
    };
    let first = ids.iter().map(after).max().unwrap_or(0);
    let duet = |number: u32| {
        [number, number + 1].map(|turn| (Task::Benchmark(ids[turn as usize % 2], Step::Duet), number))
    };
    (first..).take(count).flat_map(duet).collect()
}
