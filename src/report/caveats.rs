//! What a reader of the figures should know, each from something that the run observed.

use std::collections::BTreeSet;

use journal::Severity::{Info, Warn};
use journal::{
    BenchmarkId, Caveat, Exit, Judgement, LeftBehind, Nanos, Reading, RunKind, RunState, Verdict, Weather,
};

use crate::engine::confirm;
use crate::evidence::git::NO_REPOSITORY;
use crate::metrics::{self, WALL};
use crate::stats::summary::median;
use crate::stats::trend;
use crate::words;

/// The part of the run for which the host must have interfered, for that to be worth saying.
const NOTICEABLE: f64 = 0.05;
/// A cold start that costs less than this is not worth a warmup.
const LEAST_COLD: Nanos = Nanos::from_millis(1);

pub fn all(state: &RunState) -> Vec<Caveat> {
    let mut caveats = state.caveats.clone();
    for id in (0..state.benchmarks.len()).map(BenchmarkId) {
        let left = state.benchmarks[id].leftovers.as_ref().map(|left| leftovers(&state.plan.label(id), left));
        let of_times = [cold_start(state, id), drift(state, id)]
            .into_iter()
            .filter(|_| state.plan.benchmarks[id].harness.is_none());
        caveats.extend([left, mixed_exits(state, id)].into_iter().chain(of_times).flatten());
    }
    let builds = state.sides.iter().flat_map(|side| &side.leftovers);
    caveats.extend(builds.map(|left| Caveat { severity: Info, ..leftovers("the build", left) }));
    caveats.extend(state.standing_judgements().filter_map(|judged| different_output(state, judged)));
    let of_run = [
        unpaired,
        queueing,
        identical_artifacts,
        shell_start,
        dirty_source,
        unknown_source,
        breaks,
        discarded_rounds,
    ];
    caveats.extend(of_run.into_iter().filter_map(|caveat| caveat(state)));
    caveats.extend(noisy_host(state));
    caveats.extend(unavailable_counters(state).into_iter().chain(history(state)));
    caveats.extend(super::conditions::of_run(state));
    caveats.extend(state.late_failures.iter().map(|(task, failure)| {
        let message = format!(
            "after the run had stopped, {} failed: {}",
            super::describe(state, *task),
            failure.message
        );
        Caveat::new(Warn, "hook-failed", ("kind", words::name_of(&failure.kind)), message)
    }));
    caveats.sort_by_key(|caveat| std::cmp::Reverse(caveat.severity));
    caveats
}

fn walls(state: &RunState, id: BenchmarkId) -> Vec<f64> {
    metrics::values(&state.benchmarks[id].samples, WALL)
}

fn leftovers(who: &str, left: &LeftBehind) -> Caveat {
    let fate = if left.kept { "kept until the run ended" } else { "killed before anything else ran" };
    let message = format!("{who} left {} behind, {fate}", words::processes(left));
    Caveat::new(if left.kept { Info } else { Warn }, "leftovers", ("leftover_processes", left.count), message)
}

fn mixed_exits(state: &RunState, id: BenchmarkId) -> Option<Caveat> {
    let samples = &state.benchmarks[id].samples;
    let failing = samples.iter().filter(|sample| sample.exit != Exit::Code(0)).count();
    let mixed = samples.iter().any(|sample| sample.exit != samples[0].exit);
    let ignored = state.plan.benchmarks[id].expect.exit_codes.accepts(Exit::Code(0));
    let consequence =
        if mixed { "its figures mix different exit codes" } else { "its figures may be those of a failure" };
    let message = format!(
        "{} did not exit with 0 in {failing} of {}, so {consequence}",
        state.plan.label(id),
        words::count(samples.len(), "sample")
    );
    (mixed || (failing > 0 && ignored))
        .then(|| Caveat::new(Warn, "exit-codes", ("non_zero_exits", failing), message))
}

fn cold_start(state: &RunState, id: BenchmarkId) -> Option<Caveat> {
    let walls = walls(state, id);
    let cold = trend::slow_start(&walls).filter(|_| walls[0] - median(&walls) > LEAST_COLD.as_f64())?;
    let planned = &state.plan.benchmarks[id];
    let warmups = planned.worker.as_ref().map_or(planned.warmups, |worker| worker.warmups) as usize + cold;
    let message = format!(
        "the first sample of {} took {} against a median of {}: it ran cold, and --warmup {warmups} leaves that out",
        state.plan.label(id),
        words::time(Nanos(walls[0] as u64)),
        words::time(Nanos(median(&walls) as u64)),
    );
    Some(Caveat::new(Warn, "cold-start", ("cold_samples", cold), message))
}

fn drift(state: &RunState, id: BenchmarkId) -> Option<Caveat> {
    let ratio = trend::drift(&walls(state, id))?;
    let change = super::sentences::signed(ratio);
    let message = format!(
        "the time of {} drifted by {change} during the run; the machine or the workload's own state changed",
        state.plan.label(id)
    );
    Some(Caveat::new(Warn, "drift", ("drift_ratio", format!("{ratio:.3}")), message))
}

fn different_output(state: &RunState, judged: &Judgement) -> Option<Caveat> {
    let sides = [judged.pair.baseline, judged.pair.candidate];
    let [before, after] =
        sides.map(|id| state.benchmarks[id].samples.first().and_then(|sample| sample.stdout));
    let (before, after) = before.zip(after).filter(|(before, after)| before != after)?;
    let [baseline, candidate] = sides.map(|id| state.plan.label(id));
    let sizes = if before.length == after.length {
        String::new()
    } else {
        format!(" ({} and {})", words::size(before.length), words::size(after.length))
    };
    // Output that holds metrics differs by design.
    let severity = if state.benchmarks[sides[1]].samples[0].metrics.is_empty() { Warn } else { Info };
    let message =
        format!("{baseline} and {candidate} print different output{sizes}, so they may not do the same work");
    Some(Caveat::new(severity, "different-output", ("candidate", candidate), message))
}

fn unavailable_counters(state: &RunState) -> Option<Caveat> {
    let missing = &state
        .benchmarks
        .iter()
        .filter_map(|progress| progress.samples.first())
        .find(|sample| !sample.unavailable.is_empty())?
        .unavailable;
    let names = words::list(missing.iter().map(|(name, _)| name), "and");
    Some(Caveat::new(
        Warn,
        "counter-unavailable",
        ("counters", &names),
        format!("unavailable: {names}, since {}", missing[0].1),
    ))
}

/// What `--check-history` made of each benchmark that looked worse than its history.
fn history(state: &RunState) -> Vec<Caveat> {
    let told = |(id, verdict)| {
        let (severity, finding) = match verdict {
            Verdict::Slower => (Warn, "is a confirmed regression; `runproof acknowledge` accepts it"),
            Verdict::Inconclusive => {
                (Warn, "could be neither confirmed nor cleared against the last good commit")
            }
            Verdict::Same | Verdict::Faster => {
                (Info, "is no slower than the last good commit, so the night was noisy")
            }
        };
        let why = confirm::obstacle(state, id)
            .map(|why| format!(", since {why}; `runproof acknowledge` sets a new level"))
            .unwrap_or_default();
        Caveat::new(
            severity,
            "history",
            ("verdict", words::name_of(&verdict)),
            format!("{} looked worse than its history, and {finding}{why}", state.plan.label(id)),
        )
    };
    let is_first = state.plan.watch.as_ref().is_some_and(|watch| watch.references.is_empty());
    let first = is_first.then(|| {
        Caveat::new(
            Info,
            "history",
            ("verdict", "none"),
            "there is no clean history on this machine to check against yet".into(),
        )
    });
    confirm::outcomes(state).map(told).chain(first).collect()
}

fn unpaired(state: &RunState) -> Option<Caveat> {
    let message = "an unpaired comparison's sides were measured at different times, so a change in the machine can pass for a change in them";
    state
        .standing_judgements()
        .any(|judged| !judged.paired)
        .then(|| Caveat::new(Warn, "unpaired", ("paired", false), message.into()))
}

fn queueing(state: &RunState) -> Option<Caveat> {
    let samples = || {
        state
            .benchmarks
            .iter()
            .flat_map(|progress| &progress.samples)
            .filter(|sample| sample.queued.is_some())
    };
    let share = samples().filter_map(|sample| sample.queued).sum::<Nanos>().as_f64()
        / samples().map(|sample| sample.wall).sum::<Nanos>().as_f64();
    let adjusted = state.standing_judgements().any(|judged| judged.adjusted_rounds > 0);
    let message = format!(
        "the commands spent {:.0}% of their time waiting for CPUs that other programs held; the ratios leave that out, the times do not",
        share * 100.0
    );
    (adjusted && share >= NOTICEABLE)
        .then(|| Caveat::new(Info, "busy-cpus", ("queued_share", format!("{share:.3}")), message))
}

fn identical_artifacts(state: &RunState) -> Option<Caveat> {
    let [before, after] = [0, 1].map(|index| {
        state.sides.get(index).filter(|_| state.plan.watch.is_none()).and_then(|side| side.artifacts.as_ref())
    });
    // With no artifacts declared, the executables that the sides built stand in for them.
    let built = |side: usize| -> BTreeSet<String> {
        let own =
            state.benchmarks.iter().zip(&state.plan.benchmarks).filter(|(_, planned)| planned.side.0 == side);
        let files = own.filter_map(|(progress, _)| progress.binding.as_ref()?.executable.value());
        files
            .filter(|file| state.plan.is_in_checkout(file.path.as_path()))
            .map(|file| file.sha256.clone())
            .collect()
    };
    let (before, after) = before.zip(after)?;
    let what = match before.first() {
        Some(_) => (before == after).then_some("artifacts"),
        None => Some("executables").filter(|_| !built(0).is_empty() && built(0) == built(1)),
    }?;
    let [baseline, candidate] = [0, 1].map(|index| &state.plan.sides[index].label);
    Some(Caveat::new(
        Info,
        "identical-artifacts",
        ("identical", true),
        format!("{baseline} and {candidate} have identical {what}"),
    ))
}

fn shell_start(state: &RunState) -> Option<Caveat> {
    let shell = state.plan.benchmarks.iter().find_map(|benchmark| benchmark.command.shell.as_ref())?;
    let starts: Vec<f64> = state.shell_starts.iter().map(|time| time.as_f64()).collect();
    let start = Nanos(starts.first().map(|_| median(&starts))? as u64);
    let message = format!(
        "commands ran through {shell}, whose start-up of {} is part of their times",
        words::time(start)
    );
    Some(Caveat::new(Info, "shell", ("shell_start_ns", start.0), message))
}

fn dirty_source(state: &RunState) -> Option<Caveat> {
    let is_measured = !state.plan.pinned.is_empty() && state.plan.sides[0].checkout.is_none();
    let source = state
        .origin
        .source
        .value()
        .filter(|source| source.is_dirty() && (is_measured || state.plan.copies_working_tree()))?;
    let message = format!(
        "the source is dirty: it differs from commit {:.10} in {}",
        source.commit,
        words::count(source.changes.len(), "file")
    );
    Some(Caveat::new(Info, "dirty-source", ("dirty", true), message))
}

fn unknown_source(state: &RunState) -> Option<Caveat> {
    let Reading::Unavailable(reason) = &state.origin.source else { return None };
    let message = format!("the source could not be identified or fingerprinted: {reason}");
    (state.plan.kind == RunKind::Run && state.origin.snapshot.is_none() && reason != NO_REPOSITORY)
        .then(|| Caveat::new(Warn, "unknown-source", ("source", "unknown"), message))
}

fn breaks(state: &RunState) -> Option<Caveat> {
    let resumed = state.timeline.iter().filter(|(phase, _)| *phase == journal::Phase::Created).count() - 1;
    let latest = super::timestamp(state.epochs.last()?.started).strftime("%F %T UTC");
    let message = format!(
        "the run was stopped, and resumed at {latest}; each sample's epoch tells on which side of the break it lies"
    );
    (resumed > 0).then(|| Caveat::new(Info, "resumed", ("resumes", resumed), message))
}

fn discarded_rounds(state: &RunState) -> Option<Caveat> {
    let count = state.discarded_rounds;
    let message = format!(
        "Ctrl-Z or a system suspend spoiled {}, discarded and taken again",
        words::count(count as usize, "round")
    );
    (count > 0).then(|| Caveat::new(Info, "suspended", ("discarded_rounds", count), message))
}

fn noisy_host(state: &RunState) -> Vec<Caveat> {
    let since = state.epochs.last().map(|epoch| epoch.started).unwrap_or_default();
    let (Some(first), Some(last)) =
        (state.weather.iter().find(|weather| weather.at >= since), state.weather.last())
    else {
        return Vec::new();
    };
    // The kernel counts some of these in hundredths of a second.
    let span = (last.at.0 - first.at.0).max(Nanos::from_secs(1)).as_f64();
    let share = |total: fn(&Weather) -> &Reading<Nanos>| {
        Some((*total(last).value()? - *total(first).value()?).as_f64() / span)
    };
    let steal = share(|weather| &weather.steal).map(|share| share / state.origin.host.cpus as f64);
    let shares = [
        (steal, "steal", "the hypervisor gave our CPUs to others"),
        (share(|weather| &weather.throttled), "throttled", "a CPU quota held the run back"),
        (share(|weather| &weather.memory_pressure), "memory_pressure", "programs waited for memory"),
    ];
    let noticed = shares.into_iter().filter_map(|(share, key, what)| {
        let share = share.filter(|&share| share >= NOTICEABLE)?;
        Some(Caveat::new(
            Warn,
            "noisy-host",
            (key, format!("{share:.3}")),
            format!("{what} for {:.0}% of the time", share.min(1.0) * 100.0),
        ))
    });
    let swapped = last
        .swapped_pages
        .value()
        .zip(first.swapped_pages.value())
        .map(|(last, first)| last.saturating_sub(*first));
    let swapping = swapped.filter(|&pages| pages >= 256).map(|pages| {
        Caveat::new(Warn, "noisy-host", ("swapped_pages", pages), "the machine was swapping".into())
    });
    noticed.chain(swapping).collect()
}
