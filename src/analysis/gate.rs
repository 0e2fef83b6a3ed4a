//! The one place that says what is a regression, and whether a run passes.

use indexmap::IndexSet;
use journal::{
    Better, COUNTERS, Comparison, GateOutcome, GateResult, Group, Judgement, KnownPass, LimitCheck, Mode,
    Pair, Purpose, Reason, Reference, RunState, Verdict,
};

use super::night::{self, Course};
use super::{coverage, limits};
use crate::metrics::MetricId;
use crate::words;

/// A bound of a thousand times, as two rounds give, is as good as none.
const NO_BOUND: f64 = 1000.0;

#[derive(Debug, thiserror::Error)]
#[error("--gate: there is no metric `{name}`; choose {}", words::list(known, "or"))]
pub struct UnknownGate {
    name: String,
    known: Vec<String>,
}

/// The names that a gate may take, given those that a suite declares.
pub fn known_names<'a>(declared: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let judged = MetricId::JUDGED.map(MetricId::name);
    judged.into_iter().chain(declared).chain(COUNTERS).collect::<IndexSet<_>>().into_iter().collect()
}

pub fn check_names<'a>(
    wanted: &[String],
    declared: impl IntoIterator<Item = &'a str>,
) -> Result<(), UnknownGate> {
    let known = known_names(declared);
    match wanted.iter().find(|name| !known.contains(&name.as_str())) {
        Some(name) => {
            Err(UnknownGate { name: name.clone(), known: known.into_iter().map(Into::into).collect() })
        }
        None => Ok(()),
    }
}

pub fn is_regression(comparison: &Comparison) -> bool {
    comparison.gating && comparison.verdict == Verdict::Slower
}

/// Whether more samples could change what the gate makes of this comparison.
pub fn is_open(comparison: &Comparison) -> bool {
    comparison.gating && comparison.verdict == Verdict::Inconclusive
}

/// The worst verdict on a gating metric; `None` if nothing gates.
pub fn worst<'a>(judgements: impl IntoIterator<Item = &'a Judgement>) -> Option<Verdict> {
    let gating = judgements.into_iter().flat_map(|judged| &judged.comparisons).filter(|one| one.gating);
    gating.map(|one| one.verdict).max_by_key(|verdict| match verdict {
        Verdict::Faster => 0,
        Verdict::Same => 1,
        Verdict::Inconclusive => 2,
        Verdict::Slower => 3,
    })
}

/// Whether the group's comparisons must rule out a slowdown for the run to pass.
pub fn covers(state: &RunState, group: &Group) -> bool {
    match state.plan.mode {
        // Its answer is a commit, and slow steps are expected.
        _ if group.purpose.is_bisection() => false,
        Mode::Backfill(_) => false,
        _ => {
            state.plan.settings.fail_on_slower
                || matches!(group.purpose, Purpose::HistoryCheck(_) | Purpose::NewFigures(_))
        }
    }
}

/// The most by which the candidate may be worse, as a fraction. `None` if the samples set no bound.
pub fn worst_case(comparison: &Comparison) -> Option<f64> {
    let worst = match (comparison.interval, comparison.better) {
        (None, _) if matches!(comparison.verdict, Verdict::Faster | Verdict::Same) => 1.0,
        (Some((_, high)), Better::Lower) => high,
        (Some((low, _)), Better::Higher) if low > 0.0 => 1.0 / low,
        _ => return None,
    };
    Some((worst - 1.0).max(0.0))
}

/// A change within the threshold does not matter, so the tolerance is never below it.
fn tolerance(state: &RunState, judgement: &Judgement, row: &Comparison) -> f64 {
    state.plan.settings.gate.tolerance.max(row.threshold.unwrap_or(judgement.threshold))
}

/// The inconclusive gating rows that leave open a slowdown beyond the tolerance.
pub fn unbounded<'a>(state: &'a RunState, judgement: &'a Judgement) -> impl Iterator<Item = &'a Comparison> {
    let is_too_wide =
        |row: &Comparison| worst_case(row).is_none_or(|worst| worst > tolerance(state, judgement, row));
    judgement.comparisons.iter().filter(move |row| is_open(row) && is_too_wide(row))
}

/// Whether a gate needs no more samples of the pair.
pub fn is_decided(state: &RunState, judgement: &Judgement) -> bool {
    judgement.comparisons.iter().any(is_regression) || unbounded(state, judgement).next().is_none()
}

/// For a run that is over. `None` if nothing gates.
pub fn result(state: &RunState) -> Option<GateResult> {
    let settings = &state.plan.settings;
    let is_gate = match state.plan.mode {
        Mode::Bisect { .. } | Mode::Backfill(_) => return None,
        Mode::Night(_) => true,
        Mode::Bench | Mode::Run | Mode::Compare => settings.fail_on_slower,
    };
    let courses = night::courses(state);
    let planned =
        state.plan.groups.iter().filter(|group| group.purpose.original().is_none() && covers(state, group));
    let with_history = courses.iter().filter_map(|(_, course)| match course {
        Course::Compared(group) => Some(*group),
        _ => None,
    });
    let pairs: Vec<Pair> = planned.chain(with_history).flat_map(|group| &group.pairs).copied().collect();
    let (compared, mut reasons) = of_pairs(state, &pairs);
    reasons.extend(courses.iter().filter_map(|(reference, course)| obstacle(state, reference, *course)));
    if is_gate {
        reasons.extend(coverage::of_run(state, &pairs, &compared, reasons.is_empty()));
    }
    let limits = limits::Checked::of(state);
    let has_limits = !limits.checks.is_empty() || !limits.reasons.is_empty();
    if has_limits {
        reasons.extend(coverage::unfinished(state));
    }
    if reasons.is_empty() {
        reasons.extend(limits.reasons);
    }
    if settings.require_verdict && reasons.is_empty() {
        reasons.extend(without_verdict(state));
    }

    let rows = || compared.iter().flat_map(|judged| &judged.comparisons).filter(|row| row.gating);
    let outcome =
        match (rows().any(is_regression) || !limits.checks.iter().all(LimitCheck::holds), reasons.is_empty())
        {
            (true, _) => GateOutcome::Regressed,
            (false, false) => GateOutcome::Undecided,
            (false, true) if is_gate || has_limits => GateOutcome::Passed,
            (false, true) => return None,
        };
    Some(GateResult {
        outcome,
        bound: if outcome == GateOutcome::Passed {
            let earlier = courses.iter().filter_map(|(_, course)| match course {
                Course::Known(KnownPass::Earlier { bound, .. }) => *bound,
                Course::Known(KnownPass::SameTree) => Some(0.0),
                _ => None,
            });
            rows().filter_map(worst_case).chain(earlier).reduce(f64::max)
        } else {
            None
        },
        reasons: reasons.into_iter().collect(),
        unproven: coverage::unproven(state, &pairs).into_iter().chain(limits.unproven).collect(),
        limits: limits.checks,
    })
}

/// The judgements that count, and what of these pairs was not shown.
pub fn of_pairs<'a>(state: &'a RunState, pairs: &[Pair]) -> (Vec<&'a Judgement>, IndexSet<Reason>) {
    let mut reasons = IndexSet::new();
    let mut compared = Vec::new();
    for &pair in pairs {
        match coverage::standing(state, pair) {
            Ok(judgement) => compared.extend(judgement),
            Err(obstacles) => reasons.extend(obstacles),
        }
    }
    for judgement in &compared {
        reasons.extend(coverage::missing_figures(state, judgement));
        reasons.extend(unbounded(state, judgement).map(|row| too_wide(state, judgement, row)));
    }
    (compared, reasons)
}

/// Why a benchmark of a night has no comparison, unless it needs none, or the run's own failure says why.
fn obstacle(state: &RunState, reference: &Reference, course: Course) -> Option<Reason> {
    let commit = &reference.commit;
    let accept = "or accept tonight's commit with `runproof acknowledge`";
    match course {
        Course::Gone => {
            let what = if night::check(state)?.is_shallow {
                "--unshallow".into()
            } else {
                format!("origin {commit}")
            };
            let cause = format!(
                "git lacks {commit:.10}, which this night is held against, and every later night's commit"
            );
            Some(Reason::new("commit-gone", cause, format!("run `git fetch {what}`, {accept}")))
        }
        Course::Unrunnable(_) => {
            let title = &state.plan.benchmarks[reference.benchmark].title;
            let cause =
                format!("{title} cannot be built or run at {commit:.10}, nor at a later night's commit");
            Some(Reason::new("failed", cause, format!("let tonight's suite work there, {accept}")))
        }
        _ => None,
    }
}

fn subject(state: &RunState, judgement: &Judgement, row: &Comparison) -> String {
    format!("the {} of {}", MetricId::of(&row.metric).in_words(), state.plan.label(judgement.pair.candidate))
}

fn too_wide(state: &RunState, judgement: &Judgement, row: &Comparison) -> Reason {
    let rounds = words::count(judgement.rounds as usize, "round");
    let extent = worst_case(row)
        .filter(|&worst| worst < NO_BOUND)
        .map_or("any amount".into(), |worst| format!("up to {}", words::percent(worst)));
    let cause = format!(
        "after {rounds}, {} may be worse by {extent}, and the tolerance is {}",
        subject(state, judgement, row),
        words::percent(tolerance(state, judgement, row))
    );
    let planned = &state.plan.benchmarks[judgement.pair.candidate];
    let more = match (&planned.worker, planned.repetitions.or(planned.max_samples)) {
        (Some(_), _) => "give the worker more repetitions",
        (None, Some(_)) => "allow more runs",
        (None, None) => "raise --budget, or use a quieter machine",
    };
    Reason::new("inconclusive", cause, format!("{more}; or raise `tolerance`"))
}

/// For `--require-verdict`.
fn without_verdict(state: &RunState) -> Vec<Reason> {
    let remedy = "raise --budget or --threshold, or leave out --require-verdict";
    if worst(state.standing_judgements()).is_none() && !matches!(state.plan.mode, Mode::Night(_)) {
        return vec![Reason::new("nothing-compared", "nothing was compared", remedy)];
    }
    let asked_for = state.plan.groups.iter().filter(|group| !group.purpose.is_bisection());
    let open = asked_for.flat_map(|group| state.judgements_of(group)).flat_map(|judged| {
        judged.comparisons.iter().filter(|row| is_open(row)).map(move |row| (judged, row))
    });
    open.map(|(judged, row)| {
        Reason::new("inconclusive", format!("{} has no verdict", subject(state, judged, row)), remedy)
    })
    .collect()
}
