//! `run --check-history`: a benchmark that looks worse than its history is compared, in the same run,
//! with the last good commit. Each such comparison is a group that is added to the plan.

use journal::{
    Benchmark, BenchmarkId, Caveat, Event, Group, Layout, Probe, Reference, RunState, Severity, Side, SideId,
    Verdict,
};

use crate::metrics;
use crate::stats::summary::median;
use crate::store::RunFolder;

/// The groups that were added, each with the benchmark that it is about.
fn confirmations(state: &RunState) -> impl Iterator<Item = (BenchmarkId, &Group)> {
    let added = state.probes.iter().zip(&state.plan.groups[state.plan.groups.len() - state.probes.len()..]);
    added.filter_map(|(probe, group)| if let Probe::History(id) = probe { Some((*id, group)) } else { None })
}

fn confirmation(state: &RunState, id: BenchmarkId) -> Option<&Group> {
    confirmations(state).find(|(suspect, _)| *suspect == id).map(|(_, group)| group)
}

/// `None` if the benchmark was not suspected. A comparison that could not be made is inconclusive.
pub fn outcome(state: &RunState, id: BenchmarkId) -> Option<Verdict> {
    let group = confirmation(state, id)?;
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

/// Why the comparison for a suspect could not be made, if it could not.
pub fn obstacle(state: &RunState, id: BenchmarkId) -> Option<String> {
    let group = confirmation(state, id)?;
    group.members.iter().find_map(|&member| {
        let side = state.plan.benchmarks[member].side;
        let unbuilt = state.sides[side]
            .failure
            .as_ref()
            .map(|_| format!("{} could not be checked out or built", state.plan.sides[side].label));
        unbuilt.or_else(|| {
            state.benchmarks[member].has_failed().then(|| format!("{} failed", state.plan.label(member)))
        })
    })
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
        .filter(|one| confirmation(state, one.benchmark).is_none() && looks_worse(state, one));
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
    let (suspect, own) = (reference.benchmark, &plan.groups[0]);
    let needed = if plan.can_alternate(own) { own.members.clone() } else { vec![suspect] };
    let on_both = |&id: &BenchmarkId| {
        ids.map(|side| plan.benchmarks[id].for_checkout(side, top, &folder.checkout(side)))
    };
    let mut benchmarks: Vec<Benchmark> = needed.iter().flat_map(on_both).collect();
    // The suite's own count may be too few for a verdict.
    benchmarks.iter_mut().filter(|one| one.worker.is_none()).for_each(|one| one.repetitions = None);
    let layout = if needed.len() > 1 {
        Layout::Phases
    } else {
        Layout::suiting(&benchmarks.iter().collect::<Vec<_>>())
    };
    let judged: Vec<bool> = needed.iter().map(|&id| id == suspect).collect();
    let group = Group::of_two_sides(plan.benchmarks.len(), &judged, layout, own.threshold);
    Event::Extended { sides, benchmarks, group, probe: Probe::History(suspect) }
}
