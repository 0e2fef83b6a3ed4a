//! Sets two saved runs side by side, as if they were the two sides of one.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use journal::{
    Benchmark, BenchmarkId, Entry, Event, Group, Impossible, Layout, Mode, Note, Origin, OsText, Pair, Plan,
    Purpose, RunState, Severity, Side, SideId, SideRole, Status,
};

use super::caveats::Caveat;
use super::comparison;
use super::gate::{self, UnknownGate};
use crate::metrics;
use crate::public_names::Named;
use crate::stats::interval::PRIOR_DEVIATION;
use crate::stats::looks::ERROR_RATE;
use crate::stats::paired::TestParams;
use crate::words;

#[derive(Debug, thiserror::Error)]
pub enum SavedError {
    #[error("the evidence of run {run_id} was rejected: {reason}")]
    Rejected { run_id: String, reason: String },
    #[error("runs {0} and {1} have no benchmark with the same name and parameters")]
    NothingShared(String, String),
    #[error(transparent)]
    Gate(#[from] UnknownGate),
    #[error(transparent)]
    Impossible(#[from] Impossible),
}

/// The state of a run that never took place, for reporting only.
pub fn side_by_side(runs: [&RunState; 2], threshold: f64, gating: &[String]) -> Result<RunState, SavedError> {
    let [before, after] = runs;
    if let Some((run, rejection)) = runs.into_iter().find_map(|run| Some((run, run.rejections.first()?))) {
        return Err(SavedError::Rejected {
            run_id: run.origin.run_id.clone(),
            reason: rejection.message.clone(),
        });
    }
    let reported =
        runs.into_iter().flat_map(|run| &run.benchmarks).flat_map(|one| metrics::reported(&one.samples));
    gate::check_names(gating, reported.map(|figure| figure.name.as_str()))?;
    let matched = matches(before, after);
    if matched.is_empty() {
        return Err(SavedError::NothingShared(before.origin.run_id.clone(), after.origin.run_id.clone()));
    }
    let side =
        |role, run: &RunState| Side { role, label: run.origin.run_id.clone(), checkout: None, build: None };
    let plan = Plan {
        mode: Mode::Compare,
        sides: vec![side(SideRole::Baseline, before), side(SideRole::Candidate, after)],
        benchmarks: Vec::new(),
        groups: Vec::new(),
        ..(*after.plan).clone()
    };
    let origin = Origin {
        run_id: format!("{}..{}", before.origin.run_id, after.origin.run_id),
        ..after.origin.clone()
    };
    let created = Entry { at: after.created(), event: Event::Created(Box::new(origin), Box::new(plan)) };
    let mut both = RunState::begin(created)?;
    for (side, run) in both.sides.iter_mut().zip(runs) {
        side.artifacts = run.sides.last().and_then(|last| last.artifacts.clone());
    }
    both.notes = conditions(before, after, &matched);
    both.status = Some(Status::ChecksPassed);
    both.cleanup = runs.into_iter().filter_map(|run| run.cleanup.clone()).max_by_key(|cleanup| cleanup.grade);
    let params = TestParams {
        threshold,
        error_rate: ERROR_RATE / matched.len() as f64,
        share: 1.0,
        last: true,
        prior: PRIOR_DEVIATION,
    };
    for ids in &matched {
        let pair = Pair {
            baseline: BenchmarkId(both.benchmarks.len()),
            candidate: BenchmarkId(both.benchmarks.len() + 1),
        };
        for (index, (run, &id)) in runs.into_iter().zip(ids).enumerate() {
            Arc::make_mut(&mut both.plan).benchmarks.push(Benchmark {
                side: SideId(index),
                gating: [gating, &run.plan.benchmarks[id].gating].concat(),
                ..run.plan.benchmarks[id].clone()
            });
            both.benchmarks.push(run.benchmarks[id].clone());
        }
        let judged = comparison::judge(&both, pair, &[], &[], params);
        both.judgements.extend(judged.map(|judged| (pair, judged)));
        if both.is_void(pair) {
            both.status = Some(Status::Failed);
        }
        let members = vec![pair.baseline, pair.candidate];
        Arc::make_mut(&mut both.plan).groups.push(Group {
            purpose: Purpose::Measure,
            members,
            pairs: vec![pair],
            layout: Layout::Sequential,
            threshold,
        });
    }
    let titles: HashSet<&String> = matched.iter().map(|ids| &before.plan.benchmarks[ids[0]].title).collect();
    for id in before.plan.benchmark_ids().filter(|&id| !titles.contains(&before.plan.benchmarks[id].title)) {
        Arc::make_mut(&mut both.plan)
            .benchmarks
            .push(Benchmark { side: SideId(0), ..before.plan.benchmarks[id].clone() });
        both.benchmarks.push(before.benchmarks[id].clone());
    }
    Ok(both)
}

/// By name and parameters; of a run with several sides, the last side's benchmarks are taken. Two
/// runs of one plain benchmark each are compared whatever their names.
fn matches(before: &RunState, after: &RunState) -> Vec<[BenchmarkId; 2]> {
    let by_title = |run: &RunState| -> HashMap<String, BenchmarkId> {
        run.plan
            .benchmarks
            .iter()
            .enumerate()
            .map(|(index, benchmark)| {
                (format!("{} {:?}", benchmark.title, benchmark.parameters), BenchmarkId(index))
            })
            .collect()
    };
    let earlier = by_title(before);
    let later = by_title(after);
    if before.benchmarks.len() == 1
        && after.benchmarks.len() == 1
        && before.plan.workers().chain(after.plan.workers()).next().is_none()
    {
        return vec![[BenchmarkId(0); 2]];
    }
    let mut matched: Vec<_> =
        later.iter().filter_map(|(title, &id)| Some([*earlier.get(title)?, id])).collect();
    matched.sort_by_key(|ids| ids[1]);
    matched
}

fn conditions(before: &RunState, after: &RunState, matched: &[[BenchmarkId; 2]]) -> Vec<Note> {
    let mut caveats = Vec::new();
    let mut differ = |severity, what: &str, fact: &dyn Fn(usize, &RunState) -> String| {
        let then = fact(0, before);
        let now = fact(1, after);
        if then != now {
            caveats.push(Caveat::ConditionsDiffer { severity, what: what.into(), then, now }.into());
        }
    };
    differ(Severity::Warn, "host", &|_, run| run.origin.host.name.clone());
    for (index, (what, _)) in before.origin.host.facts().into_iter().enumerate() {
        differ(Severity::Warn, what, &|_, run| run.origin.host.facts()[index].1.clone());
    }
    differ(Severity::Info, "source", &|_, run| {
        let source = run.origin.source.value();
        source.map_or("unknown".into(), |source| {
            format!("{:.10}{}", source.commit, if run.is_dirty() { " (dirty)" } else { "" })
        })
    });
    differ(Severity::Info, "status", &|_, run| run.status(false).name().into());
    differ(Severity::Info, "containment", &|_, run| {
        run.epochs.iter().take(1).map(|epoch| epoch.containment.name()).collect()
    });
    differ(Severity::Info, "load", &|_, run| {
        run.host_activity
            .first()
            .and_then(|activity| activity.load.value())
            .map_or("unknown".into(), |load| format!("{load:.0}"))
    });
    differ(Severity::Info, "benchmarks", &|_, run| {
        format!("{} of {} matched", matched.len(), run.benchmarks.len())
    });
    for ids in matched {
        let title = &after.plan.benchmarks[ids[1]].title;
        let mut of_plan = |what: &str, fact: fn(&Benchmark) -> String| {
            differ(Severity::Warn, &format!("{what} of {title}"), &|index, run| {
                fact(&run.plan.benchmarks[ids[index]])
            });
        };
        of_plan("command", |benchmark| format!("`{}`", benchmark.command.text));
        of_plan("shell", |benchmark| benchmark.command.shell.clone().unwrap_or("none".into()));
        of_plan("warmups", |benchmark| benchmark.warmups.to_string());

        of_plan("CPUs", |benchmark| format!("{:?}", benchmark.limits.cpus));
        let environments =
            [&before.plan.benchmarks[ids[0]].place.env, &after.plan.benchmarks[ids[1]].place.env];
        differ(Severity::Warn, &format!("variables of {title}"), &|index, _| variables(environments, index));
        differ(Severity::Info, &format!("executable of {title}"), &|index, run| {
            let executable =
                run.benchmarks[ids[index]].binding.as_ref().and_then(|binding| binding.executable.value());
            executable.map_or("unknown".into(), |file| format!("{:.12}", file.sha256))
        });
    }
    caveats
}

/// Names those of one side's variables that the other lacks or sets otherwise. A value may be a secret.
fn variables(environments: [&Vec<(OsText, OsText)>; 2], side: usize) -> String {
    let other = environments[1 - side];
    let differing = environments[side].iter().filter(|assignment| !other.contains(assignment));
    let told = differing.map(|(name, _)| match (other.iter().any(|(known, _)| known == name), side) {
        (false, _) => format!("{name} set"),
        (true, 0) => format!("{name} with one value"),
        (true, _) => format!("{name} with another"),
    });
    Some(words::list(told, "and")).filter(|list| !list.is_empty()).unwrap_or("no others set".into())
}
