//! `run --check-history`: a benchmark that looks worse than its history is compared, in the same run,
//! with the last good commit. Each such comparison is a group that is added to the plan.

use journal::{
    Benchmark, BenchmarkId, Caveat, Event, Group, Layout, Pair, Plan, Probe, Reference, RunState, Severity,
    Side, SideId, Verdict,
};

use crate::metrics;
use crate::stats::summary::median;
use crate::store::RunFolder;

/// The groups that were added, each with the benchmark that it is about.
fn confirmations(state: &RunState) -> impl Iterator<Item = (BenchmarkId, &Group)> {
    let added = state.probes.iter().zip(&state.plan.groups[state.plan.groups.len() - state.probes.len()..]);
    added.filter_map(|(probe, group)| if let Probe::History(id) = probe { Some((*id, group)) } else { None })
}

/// `None` if the benchmark was not suspected. A comparison that could not be made is inconclusive.
pub fn outcome(state: &RunState, id: BenchmarkId) -> Option<Verdict> {
    let (_, group) = confirmations(state).find(|(suspect, _)| *suspect == id)?;
    let judged = state.judgements.get(&group.pairs[0]).filter(|judged| !state.is_void(judged.pair));
    let verdicts: Vec<Verdict> = judged
        .iter()
        .flat_map(|judged| &judged.comparisons)
        .filter(|one| one.gating)
        .map(|one| one.verdict)
        .collect();
    let worst = [Verdict::Slower, Verdict::Inconclusive, Verdict::Same, Verdict::Faster]
        .into_iter()
        .find(|verdict| verdicts.contains(verdict));
    Some(worst.unwrap_or(Verdict::Inconclusive))
}

pub fn outcomes(state: &RunState) -> impl Iterator<Item = (BenchmarkId, Verdict)> {
    confirmations(state).filter_map(|(id, _)| Some((id, outcome(state, id)?)))
}

fn looks_worse(state: &RunState, reference: &Reference) -> bool {
    let progress = &state.benchmarks[reference.benchmark];
    let values = metrics::values(&progress.samples, &reference.metric);
    !progress.has_failed()
        && !values.is_empty()
        && reference.better.is_worse(median(&values), reference.level, reference.tolerance)
}

/// The next comparison to make, or what to say of a suspect that has no other commit to be compared with.
pub fn next(state: &RunState, folder: &RunFolder) -> Option<Event> {
    let watch = state.plan.watch.as_ref()?;
    let tonight = watch.tonight.checkout.as_ref()?;
    let mut suspects = watch
        .references
        .iter()
        .filter(|one| confirmations(state).all(|(id, _)| id != one.benchmark) && looks_worse(state, one));
    suspects.find_map(|reference| {
        if reference.commit != tonight.commit || tonight.dirty {
            return Some(extend(state, folder, &watch.tonight, reference));
        }
        let label = state.plan.label(reference.benchmark);
        let message = format!(
            "{label} looks worse than its history on the same commit, so the machine or the data has changed"
        );
        let caveat = Caveat::new(Severity::Info, "history-same-commit", ("benchmark", label), message);
        (!state.caveats.contains(&caveat)).then_some(Event::Noted(caveat))
    })
}

fn extend(state: &RunState, folder: &RunFolder, tonight: &Side, reference: &Reference) -> Event {
    let (plan, mut sides) = (&state.plan, Vec::new());
    let identity =
        |side: &Side| side.checkout.as_ref().map(|checkout| (checkout.commit.clone(), checkout.dirty));
    let ids = [tonight.at_commit(&reference.commit, tonight.root()), tonight.clone()].map(|wanted| {
        (0..plan.sides.len())
            .map(SideId)
            .find(|&id| identity(&plan.sides[id]) == identity(&wanted))
            .unwrap_or_else(|| {
                let id = SideId(plan.sides.len() + sides.len());
                sides.push(wanted.moved(&folder.checkout(id)));
                id
            })
    });
    let top = tonight.checkout.as_ref().map_or(tonight.root(), |checkout| checkout.repository.as_path());
    let needed = needed(plan, reference.benchmark);
    let on_side = |side: SideId| {
        let checkout = folder.checkout(side);
        needed.iter().map(move |&id| plan.benchmarks[id].for_checkout(side, top, &checkout))
    };
    let mut benchmarks: Vec<Benchmark> = ids.into_iter().flat_map(on_side).collect();
    // The suite's own count may be too few for a verdict.
    benchmarks.iter_mut().filter(|one| one.worker.is_none()).for_each(|one| one.repetitions = None);
    let first = plan.benchmarks.len();
    let baseline = first + needed.iter().take_while(|&&id| id != reference.benchmark).count();
    let group = Group {
        members: (first..first + benchmarks.len()).map(BenchmarkId).collect(),
        pairs: vec![Pair {
            baseline: BenchmarkId(baseline),
            candidate: BenchmarkId(baseline + needed.len()),
        }],
        layout: if needed.len() > 1 {
            Layout::Phases
        } else {
            Layout::suiting(&benchmarks.iter().collect::<Vec<_>>())
        },
        threshold: plan.groups[0].threshold,
    };
    Event::Extended { sides, benchmarks, group, probe: Probe::History(reference.benchmark) }
}

/// What each side must run for the suspect to be measured. A phase brings its whole iteration, unless
/// that has a setup: the two sides' setups might overwrite each other's files.
fn needed(plan: &Plan, suspect: BenchmarkId) -> Vec<BenchmarkId> {
    let phases = &plan.groups[0].members;
    let is_whole =
        plan.harness.is_some() && phases.iter().all(|&id| plan.benchmarks[id].hooks.setup.is_none());
    if is_whole { phases.clone() } else { vec![suspect] }
}
