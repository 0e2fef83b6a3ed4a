//! What a gate must compare, and what of that was not compared.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use journal::{
    Benchmark, BenchmarkId, Figure, Judgement, Mode, Pair, Plan, ProcessExit, Reason, RunState, SideId,
    SideRole, StopReason,
};

use super::night::{self, NOT_IN_REVISION};
use super::rules::{self, names};
use crate::metrics::{MetricId, SERVICE_CPU, SERVICE_MEMORY};
use crate::words;

/// A side leaves its work running if it does so after at least this part of its samples.
const USUALLY: f64 = 0.5;
/// The other side does not if it leaves processes at most this part as often.
const HARDLY: f64 = 0.25;

/// Whether a metric prolongs a comparison, and can fail a gate.
pub fn gates(benchmark: &Benchmark, metric: MetricId) -> bool {
    is_primary(benchmark, metric) && !rules::is_report_only(benchmark, metric.name())
}

/// Whether it gates unless `report_only` names it.
pub fn is_primary(benchmark: &Benchmark, metric: MetricId) -> bool {
    let by_default = match (metric, &benchmark.microbench) {
        (MetricId::Wall, None) => true,
        // An inner benchmark, as opposed to a metric that the suite declares beside the tool's.
        (MetricId::Reported(SERVICE_CPU | SERVICE_MEMORY), _) => false,
        (MetricId::Reported(name), Some(_)) => benchmark.metrics.iter().all(|own| own.name != name),
        _ => false,
    };
    by_default || benchmark.gating.iter().any(|name| name == metric.name())
}

/// Whether a metric that the output lacks is left to the gate, and does not fail the benchmark. The base may be
/// older than the metric.
pub fn may_lack(plan: &Plan, id: BenchmarkId, metric: &str) -> bool {
    match plan.role_of(id) {
        SideRole::Baseline => plan.mode == Mode::Compare,
        SideRole::Candidate => {
            plan.settings.fail_on_slower
                && plan.mode == Mode::Compare
                && gates(&plan.benchmarks[id], MetricId::of(metric))
        }
        SideRole::Added => !matches!(plan.mode, Mode::Bisect { .. }),
        SideRole::InPlace => false,
    }
}

fn is_unknown_to_own_suite(state: &RunState, id: BenchmarkId) -> bool {
    let planned = &state.plan.benchmarks[id];
    let titles = state.sides[planned.side].suite.as_ref().and_then(|suite| suite.titles.as_ref());
    // A night has its own rule for what is new.
    let may_be_new = match state.plan.mode {
        Mode::Night(_) => false,
        Mode::Backfill(_) => night::is_earlier_commit(state, planned.side),
        _ => state.plan.role_of(id) != SideRole::Candidate,
    };
    may_be_new && titles.is_some_and(|titles| !titles.contains(&planned.title))
}

/// Whether the suite of the base gives the benchmark another definition than the one that it is run by.
pub fn is_redefined(state: &RunState, id: BenchmarkId) -> bool {
    let planned = &state.plan.benchmarks[id];
    let lists = |side: SideId| {
        state.sides[side].suite.as_ref().is_some_and(|suite| suite.redefined.contains(&planned.title))
    };
    // Flags and local edits change a definition for both sides alike.
    let is_head = |&side: &SideId| match state.plan.mode {
        Mode::Night(_) => !night::is_earlier_commit(state, side),
        _ => state.plan.sides[side].role == SideRole::Candidate,
    };
    lists(planned.side) && !state.plan.side_ids().filter(is_head).any(lists)
}

/// Whether this is the base's side of a benchmark that its suite lacks or that is retired, and that cannot run there.
pub fn is_new(state: &RunState, id: BenchmarkId) -> bool {
    state.benchmarks[id].has_failed()
        && state.benchmarks[id].samples.is_empty()
        && (is_unknown_to_own_suite(state, id)
            || (state.plan.role_of(id) == SideRole::Baseline
                && is_retired(&state.plan, &state.plan.benchmarks[id].title)))
}

/// Whether the base could run the benchmark only by taking files that it lacks from the user's tree.
fn borrows_new_code(state: &RunState, pair: Pair) -> bool {
    let refusals = state.refusals(pair);
    !refusals.is_empty()
        && refusals.iter().all(|reason| reason.id == NOT_IN_REVISION)
        && is_unknown_to_own_suite(state, pair.baseline)
}

pub fn is_new_pair(state: &RunState, pair: Pair) -> bool {
    (is_new(state, pair.baseline) || borrows_new_code(state, pair))
        && !state.benchmarks[pair.candidate].has_failed()
}

/// The pair's judgement if it counts, `None` if the benchmark is new, or else why it does not count.
pub fn standing(state: &RunState, pair: Pair) -> Result<Option<&Judgement>, Vec<Reason>> {
    if is_new_pair(state, pair) {
        return Ok(None);
    }
    if !state.refusals(pair).is_empty() {
        return Err(state.refusals(pair).to_vec());
    }
    if let Some(reason) = [pair.baseline, pair.candidate].into_iter().find_map(|id| failure(state, id)) {
        return Err(vec![reason]);
    }
    match state.judgements.get(&pair) {
        Some(judgement) if judgement.is_identical => Ok(Some(judgement)),
        Some(judgement) => uneven_work(state, pair).map_or(Ok(Some(judgement)), |reason| Err(vec![reason])),
        None => Err(vec![stopped()]),
    }
}

fn stopped() -> Reason {
    Reason::new("stopped", "the run stopped before all was compared", "resume it, or run it again")
}

pub fn failure(state: &RunState, id: BenchmarkId) -> Option<Reason> {
    let side = state.plan.benchmarks[id].side;
    let remedy = if night::is_earlier_commit(state, side) {
        "fix that, or accept tonight's commit with `runproof acknowledge`"
    } else if is_redefined(state, id) {
        "both sides run this tree's definition, so let that work on the base too; or give it up for this change, with --retire"
    } else {
        "fix that failure"
    };
    if state.sides[side].failure.is_some() {
        let whose = Some(state.plan.sides[side].label.as_str())
            .filter(|label| !label.is_empty())
            .unwrap_or("the project");
        return Some(Reason::new("failed", format!("{whose} could not be checked out or built"), remedy));
    }
    state.benchmarks[id]
        .has_failed()
        .then(|| Reason::new("failed", format!("{} failed", state.plan.label(id)), remedy))
}

/// The times of a side that hands its work to the background, or gives up on it, are not those of the work.
fn uneven_work(state: &RunState, pair: Pair) -> Option<Reason> {
    let left_running = |id: BenchmarkId| {
        let measured = &state.benchmarks[id];
        let processes = measured.leftovers.as_ref().map_or(0, |left| left.count);
        (f64::from(processes) / measured.samples.len() as f64).min(1.0)
    };
    let has_failures = |id: BenchmarkId| {
        state.benchmarks[id].samples.iter().any(|sample| sample.exit != ProcessExit::Code(0))
    };
    [(pair.candidate, pair.baseline), (pair.baseline, pair.candidate)].into_iter().find_map(|(one, other)| {
        let cause = |what: &str| {
            format!("{} {what}, and {} does not", state.plan.label(one), state.plan.label(other))
        };
        if left_running(one) >= USUALLY && left_running(other) <= HARDLY * left_running(one) {
            Some(Reason::new(
                "background-work",
                cause("leaves processes running"),
                "have the command wait for all of its work",
            ))
        } else if has_failures(one) && !has_failures(other) {
            Some(Reason::new(
                "ignored-failure",
                cause("exits with a code other than 0"),
                "fix that failure, or have both sides do the same work",
            ))
        } else {
            None
        }
    })
}

pub fn is_retired(plan: &Plan, metric: &str) -> bool {
    plan.settings.gate.retired.iter().any(|given| names(given, metric))
}

/// Each figure that any of the benchmark's samples has.
fn figures(state: &RunState, id: BenchmarkId) -> IndexMap<&str, &Figure> {
    let all = state.benchmarks[id].samples.iter().flat_map(|sample| &sample.metrics);
    all.map(|figure| (figure.name.as_str(), figure)).collect()
}

/// The gating figures that the candidate has and the baseline lacks.
pub fn new_figures(state: &RunState, pair: Pair) -> Vec<&str> {
    let before = figures(state, pair.baseline);
    let is_gating = |name: &&str| gates(&state.plan.benchmarks[pair.candidate], MetricId::of(name));
    figures(state, pair.candidate)
        .into_keys()
        .filter(|name| !before.contains_key(name))
        .filter(is_gating)
        .collect()
}

/// The baseline's gating figures that have no row.
pub fn missing_figures(state: &RunState, judgement: &Judgement) -> Vec<Reason> {
    let Pair { baseline, candidate } = judgement.pair;
    let compared: HashSet<&str> = judgement.comparisons.iter().map(|row| row.metric.as_str()).collect();
    let of_candidate = figures(state, candidate);
    let label = state.plan.label(candidate);
    let is_due = |figure: &&Figure| {
        let is_gating = [baseline, candidate]
            .iter()
            .any(|&id| gates(&state.plan.benchmarks[id], MetricId::of(&figure.name)));
        is_gating
            && !figure.is_undirected
            && !compared.contains(figure.name.as_str())
            && !is_retired(&state.plan, &figure.name)
    };
    let reason = |Figure { name, .. }: &Figure| {
        if of_candidate.contains_key(name.as_str()) {
            let cause = format!("{name} of {label} is not in every sample, with the same unit and direction");
            Reason::new(
                "changed-figure",
                cause,
                "print it every time, and let a metric's regex capture the unit too",
            )
        } else {
            let cause = format!("{label} lacks {name}, which {} has", state.plan.label(baseline));
            Reason::new(
                "missing-figure",
                cause,
                "bring it back; or name it in the suite's `retired`, or with --retire",
            )
        }
    };
    figures(state, baseline).into_values().filter(is_due).map(reason).collect()
}

/// What concerns the gate as a whole. `is_whole` says that each of its pairs was compared.
pub fn of_run(state: &RunState, pairs: &[Pair], compared: &[&Judgement], is_whole: bool) -> Vec<Reason> {
    let mut reasons = unfinished(state);
    reasons.extend(unmatched(state, pairs));
    if is_whole && reasons.is_empty() { never_compared(state, pairs, compared) } else { reasons }
}

/// A stop, or a failure outside any pair.
pub fn unfinished(state: &RunState) -> Vec<Reason> {
    let leaves_work = |stop: &&StopReason| match stop {
        StopReason::BuildFailed => false,
        StopReason::Deadline => !state.has_profiled(),
        _ => true,
    };
    let mut reasons: Vec<Reason> = state.stop.iter().filter(leaves_work).map(|_| stopped()).collect();
    let failed = state.plan.benchmark_ids().filter(|&id| state.plan.role_of(id) == SideRole::InPlace);
    reasons.extend(failed.filter_map(|id| failure(state, id)));
    reasons.extend(state.rejections.iter().map(|rejection| {
        Reason::new("failed", &rejection.message, "run it again, with nothing else at work on its files")
    }));
    reasons
}

fn never_compared(state: &RunState, pairs: &[Pair], compared: &[&Judgement]) -> Vec<Reason> {
    let mut reasons = unknown_gates(state, pairs);
    let has_rows = compared.iter().flat_map(|judged| &judged.comparisons).any(|row| row.gating);
    let uses_own = compared
        .iter()
        .any(|judged| state.examinations.get(&judged.pair).is_none_or(|examined| examined.uses_own));
    // A night may have no new commit, and a shard may have drawn no comparison.
    let may_be_idle = matches!(state.plan.mode, Mode::Night(_))
        || (pairs.is_empty() && state.plan.settings.shard.is_some());
    let has_limits = state.plan.benchmarks.iter().any(|planned| !planned.rules.limits.is_empty());
    if !has_rows && !may_be_idle && !has_limits {
        let remedy = if !compared.is_empty() {
            "take a figure out of `report_only`, or name one in `gate`"
        } else if pairs.is_empty() {
            "give a second command, or a benchmark with a `baseline`"
        } else {
            "keep one benchmark that both sides have"
        };
        reasons.push(Reason::new("nothing-compared", "nothing was compared", remedy));
    } else if !compared.is_empty() && !uses_own {
        let cause = "nothing was compared: no benchmark uses anything that its side's build made or its checkout holds";
        reasons.push(Reason::new(
            "nothing-compared",
            cause,
            "run the project's own program, by a path relative to the suite",
        ));
    }
    reasons
}

/// Of two saved runs: the benchmarks that only the first has.
fn unmatched(state: &RunState, pairs: &[Pair]) -> impl Iterator<Item = Reason> {
    let paired: HashSet<BenchmarkId> = pairs.iter().map(|pair| pair.baseline).collect();
    let is_unmatched = move |&id: &BenchmarkId| {
        let side = &state.plan.sides[state.plan.benchmarks[id].side];
        side.role == SideRole::Baseline
            && side.checkout.is_none()
            && !paired.contains(&id)
            && !is_retired(&state.plan, &state.plan.benchmarks[id].title)
    };
    state.plan.benchmark_ids().filter(is_unmatched).map(|id| {
        Reason::new(
            "missing-figure",
            format!("the second run lacks {}", state.plan.label(id)),
            "measure it too, or name it with --retire",
        )
    })
}

/// The names that the user has asked to gate on, and that stand for no figure with a verdict.
fn unknown_gates(state: &RunState, pairs: &[Pair]) -> Vec<Reason> {
    let mut is_met: IndexMap<&str, bool> = IndexMap::new();
    for pair in pairs {
        let planned = &state.plan.benchmarks[pair.candidate];
        let mut wanted = planned
            .gating
            .iter()
            .filter(|name| !MetricId::of(name).is_judged() && !is_retired(&state.plan, name))
            .peekable();
        let present = if wanted.peek().is_some() { figures(state, pair.candidate) } else { IndexMap::new() };
        for name in wanted {
            let fits = |figure: &&Figure| {
                !figure.is_undirected
                    && (figure.name == *name || (planned.microbench.is_some() && names(name, &figure.name)))
            };
            *is_met.entry(name).or_default() |= present.values().any(fits);
        }
    }
    let reason = |name: &str| {
        let first_samples = pairs.iter().filter_map(|pair| state.benchmarks[pair.candidate].samples.first());
        let why = first_samples
            .flat_map(|sample| &sample.unavailable)
            .find(|(own, _)| own == name)
            .map(|(_, why)| format!(": {why}"));
        let known: IndexSet<&str> =
            pairs.iter().flat_map(|pair| figures(state, pair.candidate).into_keys()).collect();
        let remedy = match (&why, known.is_empty()) {
            (Some(_), _) => "use a machine that has it, or gate on another metric".into(),
            (None, true) => "have the benchmark report it, or take it out of the gate".into(),
            (None, false) => format!(
                "choose a figure with a known direction, such as {}",
                words::list(known.iter().take(5), "or")
            ),
        };
        Reason::new(
            "unknown-gate",
            format!("the gate on {name} has no figure{}", why.unwrap_or_default()),
            remedy,
        )
    };
    is_met.into_iter().filter(|(_, is_met)| !is_met).map(|(name, _)| reason(name)).collect()
}

pub fn unproven(state: &RunState, pairs: &[Pair]) -> Vec<String> {
    let of_suites = state.plan.sides.iter().zip(&state.sides).filter_map(|(planned, side)| {
        Some(format!(
            "{} was built by this tree's [build], since {}",
            planned.label,
            side.suite.as_ref()?.problem.as_ref()?
        ))
    });
    let of_pairs = pairs
        .iter()
        .filter_map(|pair| state.examinations.get(pair))
        .flat_map(|examined| examined.unproven.clone());
    let redefined = pairs.iter().filter(|pair| is_redefined(state, pair.baseline)).map(|pair| {
        format!(
            "the suite's definition of {} has changed, and both sides ran the new one",
            state.plan.benchmarks[pair.baseline].title
        )
    });
    of_suites.chain(redefined).chain(of_pairs).collect::<IndexSet<_>>().into_iter().collect()
}
