//! Finds the caveats on a run as a whole: its source, its builds, its breaks and its history.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use journal::{Group, Mode, Nanos, Pair, Phase, Reading, RunState, SideId, SideRole};

use super::kinds::Caveat;
use crate::analysis::night::{self, Course};
use crate::analysis::{coverage, gate};
use crate::git::GitError;
use crate::stats::summary::median;
use crate::words;

pub fn all(state: &RunState) -> Vec<Caveat> {
    let finders =
        [identical_artifacts, shell_start, dirty_source, unknown_source, resumed, removed_benchmarks];
    let mut caveats: Vec<Caveat> = finders.into_iter().filter_map(|find| find(state)).collect();
    if !state.untracked_used.is_empty() {
        caveats
            .push(Caveat::UntrackedSource { files: words::list(state.untracked_used.iter().take(5), "and") });
    }
    caveats.extend(
        state
            .plan
            .groups
            .iter()
            .flat_map(|group| group.pairs.iter().flat_map(|&pair| of_pair(state, group, pair))),
    );
    if state.discarded_rounds > 0 {
        caveats.push(Caveat::Suspended { rounds: state.discarded_rounds as usize });
    }
    caveats.extend(of_night(state));
    caveats.extend(state.late_failures.iter().map(|(task, failure)| Caveat::HookFailed {
        hook: words::task(state, *task),
        kind: failure.kind,
        message: failure.message.clone(),
    }));
    caveats
}

fn of_pair(state: &RunState, group: &Group, pair: Pair) -> Vec<Caveat> {
    let benchmark = state.plan.benchmarks[pair.candidate].title.clone();
    if coverage::is_new_pair(state, pair) {
        return vec![Caveat::NewBenchmark { benchmark }];
    }
    // A gate gives these as its reasons.
    let refusals = if gate::covers(state, group) { &[] } else { state.refusals(pair) };
    let mut caveats: Vec<Caveat> = refusals.iter().cloned().map(Caveat::NotOwnCode).collect();
    let is_between_revisions = state.plan.role_of(pair.candidate) != SideRole::InPlace;
    if is_between_revisions && state.judgements.contains_key(&pair) {
        let figures = coverage::new_figures(state, pair);
        caveats.extend(
            (!figures.is_empty())
                .then(|| Caveat::NewFigures { benchmark, figures: words::list(figures, "and") }),
        );
    }
    caveats
}

fn of_night(state: &RunState) -> Vec<Caveat> {
    let mut caveats = Vec::new();
    if night::check(state)
        .is_some_and(|check| check.references.iter().all(|one| one.basis == journal::Basis::FirstNight))
    {
        caveats.push(Caveat::FirstNight);
    }
    for (reference, course) in night::courses(state) {
        if matches!(course, Course::Compared(group) if gate::worst(state.judgements_of(group)) == Some(journal::Verdict::Slower))
        {
            caveats.push(Caveat::Regressed {
                benchmark: state.plan.benchmarks[reference.benchmark].title.clone(),
            });
        }
    }
    caveats.extend(substitutes(state));
    caveats
}

/// One for each accepted commit for which a later night's stood in.
fn substitutes(state: &RunState) -> Vec<Caveat> {
    let mut titles: IndexMap<(&str, &str, bool), Vec<&str>> = IndexMap::new();
    for (reference, course) in night::courses(state) {
        if let Course::Compared(group) = course
            && night::base_commit(state, group) != reference.commit
        {
            let key = (reference.commit.as_str(), night::base_commit(state, group), reference.is_gone);
            titles.entry(key).or_default().push(&state.plan.benchmarks[reference.benchmark].title);
        }
    }
    let caveat = |((accepted, used, is_gone), titles): ((&str, &str, bool), Vec<&str>)| Caveat::Substitute {
        benchmarks: words::list(titles, "and"),
        accepted: accepted.into(),
        used: used.into(),
        is_gone,
    };
    titles.into_iter().map(caveat).collect()
}

fn removed_benchmarks(state: &RunState) -> Option<Caveat> {
    let titles = |role| state.sides[state.plan.side(role)?].suite.as_ref()?.titles.as_ref();
    let kept: BTreeSet<&String> = titles(SideRole::Candidate)?.iter().collect();
    let removed: Vec<&String> =
        titles(SideRole::Baseline)?.iter().filter(|title| !kept.contains(title)).collect();
    (!removed.is_empty()).then(|| Caveat::RemovedBenchmarks { benchmarks: words::list(removed, "and") })
}

fn identical_artifacts(state: &RunState) -> Option<Caveat> {
    let sides = [state.plan.side(SideRole::Baseline)?, state.plan.side(SideRole::Candidate)?];
    let before = state.sides[sides[0]].artifacts.as_ref()?;
    let after = state.sides[sides[1]].artifacts.as_ref()?;
    // With no artifacts declared, the executables that the sides built stand in for them.
    let (what, are_identical) = if before.is_empty() {
        let [before, after] = sides.map(|side| built_executables(state, side));
        ("executables", !before.is_empty() && before == after)
    } else {
        ("artifacts", before == after)
    };
    let [baseline, candidate] = sides.map(|side| state.plan.sides[side].label.clone());
    are_identical.then_some(Caveat::IdenticalArtifacts { baseline, candidate, what })
}

/// The digests of a side's executables that lie in a checkout.
fn built_executables(state: &RunState, side: SideId) -> BTreeSet<&str> {
    let own = state.plan.benchmark_ids().filter(|&id| state.plan.benchmarks[id].side == side);
    own.filter_map(|id| state.benchmarks[id].binding.as_ref()?.executable.value())
        .filter(|file| state.plan.is_in_checkout(file.path.as_path()))
        .map(|file| file.sha256.as_str())
        .collect()
}

fn shell_start(state: &RunState) -> Option<Caveat> {
    let shell = state.plan.benchmarks.iter().find_map(|benchmark| benchmark.command.shell.clone())?;
    let starts: Vec<f64> = state.shell_starts.iter().map(|time| time.as_f64()).collect();
    (!starts.is_empty()).then(|| Caveat::Shell { shell, start: Nanos(median(&starts) as u64) })
}

fn dirty_source(state: &RunState) -> Option<Caveat> {
    let source = state.origin.source.value()?;
    let is_measured = state.plan.copies_working_tree()
        || (state.plan.mode != Mode::Bench && state.plan.sides.iter().any(|side| side.checkout.is_none()));
    (is_measured && source.is_dirty())
        .then(|| Caveat::DirtySource { commit: source.commit.clone(), files: source.changes.len() })
}

fn unknown_source(state: &RunState) -> Option<Caveat> {
    let Reading::Unavailable(reason) = &state.origin.source else { return None };
    let is_expected = *reason == GitError::NoRepository.to_string();
    (state.plan.mode.runs_suite_in_place() && state.origin.source_digest.is_none() && !is_expected)
        .then(|| Caveat::UnknownSource { reason: reason.clone() })
}

fn resumed(state: &RunState) -> Option<Caveat> {
    let count = state.timeline.iter().filter(|(phase, _)| *phase == Phase::Created).count() - 1;
    let latest = words::timestamp(state.epochs.last()?.started);
    (count > 0).then_some(Caveat::Resumed {
        count,
        latest,
        set_aside: state.set_aside.last().map(|&task| words::interrupted(state, task)),
    })
}
