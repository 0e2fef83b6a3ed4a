//! Sets two saved runs side by side, as if they were the two sides of one.

use std::collections::HashMap;
use std::sync::Arc;

use journal::{
    Benchmark, BenchmarkId, Caveat, Entry, Event, Origin, Pair, Plan, RunKind, RunState, Severity, Side,
    SideId, Status,
};

use crate::engine::comparison::{self, Contender};
use crate::linux::host;
use crate::metrics;
use crate::words;

/// The state of a run that never took place, for reporting only.
pub fn side_by_side(runs: [&RunState; 2], threshold: f64, gating: &[String]) -> Result<RunState, String> {
    let [before, after] = runs;
    if let Some((run, rejection)) = runs.into_iter().find_map(|run| Some((run, run.rejections.first()?))) {
        return Err(format!("the evidence of run {} was rejected: {}", run.origin.run_id, rejection.message));
    }
    let reported =
        runs.into_iter().flat_map(|run| &run.benchmarks).flat_map(|one| metrics::reported(&one.samples));
    metrics::check_gates(gating, reported.map(|figure| figure.name.as_str()))?;
    let matched = matches(before, after);
    if matched.is_empty() {
        return Err(format!(
            "runs {} and {} have no benchmark with the same name and parameters",
            before.origin.run_id, after.origin.run_id
        ));
    }
    let side = |run: &RunState| Side { label: run.origin.run_id.clone(), checkout: None, build: None };
    let plan = Plan {
        kind: RunKind::Compare,
        sides: runs.map(side).into(),
        benchmarks: Vec::new(),
        groups: Vec::new(),
        search: None,
        harness: None,
        observation: false,
        watch: None,
        ..(*after.plan).clone()
    };
    let origin = Origin {
        run_id: format!("{}..{}", before.origin.run_id, after.origin.run_id),
        ..after.origin.clone()
    };
    let created = Entry { at: after.created(), event: Event::Created(Box::new(origin), Box::new(plan)) };
    let mut both = RunState::begin(created).map_err(|impossible| impossible.to_string())?;
    for (side, run) in both.sides.iter_mut().zip(runs) {
        side.artifacts = run.sides.last().and_then(|last| last.artifacts.clone());
    }
    both.caveats = conditions(before, after, &matched);
    both.status = Some(Status::ChecksPassed);
    both.settlement =
        runs.into_iter().filter_map(|run| run.settlement.clone()).max_by_key(|settlement| settlement.grade);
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
        let judged = comparison::unpaired(
            pair,
            Contender::of(&both, pair.baseline),
            Contender::of(&both, pair.candidate),
            threshold,
            matched.len(),
        );
        both.judgements.extend(judged.map(|judged| (pair, judged)));
        if both.is_void(pair) {
            both.status = Some(Status::Failed);
        }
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
    let (earlier, later) = (by_title(before), by_title(after));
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

fn conditions(before: &RunState, after: &RunState, matched: &[[BenchmarkId; 2]]) -> Vec<Caveat> {
    let mut caveats = Vec::new();
    let mut differ = |severity, what: &str, fact: &dyn Fn(usize, &RunState) -> String| {
        let (then, now) = (fact(0, before), fact(1, after));
        if then != now {
            caveats.push(Caveat::new(
                severity,
                "conditions-differ",
                ("condition", what),
                format!("{what}: {then}, then {now}"),
            ));
        }
    };
    differ(Severity::Warn, "host", &|_, run| run.origin.host.name.clone());
    for (index, (what, _)) in host::facts(&before.origin.host).into_iter().enumerate() {
        differ(Severity::Warn, what, &|_, run| host::facts(&run.origin.host)[index].1.clone());
    }
    differ(Severity::Info, "source", &|_, run| {
        let source = run.origin.source.value();
        source.map_or("unknown".into(), |source| {
            format!("{:.10}{}", source.commit, if source.is_dirty() { " (dirty)" } else { "" })
        })
    });
    differ(Severity::Info, "status", &|_, run| words::name_of(&run.status(false)));
    differ(Severity::Info, "containment", &|_, run| {
        run.epochs.iter().take(1).map(|epoch| words::name_of(&epoch.containment)).collect()
    });
    differ(Severity::Info, "load", &|_, run| {
        run.weather
            .first()
            .and_then(|weather| weather.load.value())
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
        of_plan("variables", |benchmark| format!("{:?}", benchmark.place.env));
        of_plan("CPUs", |benchmark| format!("{:?}", benchmark.limits.cpus));
        differ(Severity::Info, &format!("executable of {title}"), &|index, run| {
            let executable =
                run.benchmarks[ids[index]].binding.as_ref().and_then(|binding| binding.executable.value());
            executable.map_or("unknown".into(), |file| format!("{:.12}", file.sha256))
        });
    }
    caveats
}
