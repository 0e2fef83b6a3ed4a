//! Profiles both sides of a regression, in executions of their own, once all verdicts are in.

use journal::{
    BenchmarkId, Block, Comparison, Event, Judgement, Mode, Nanos, Purpose, RunState, Step, Verdict,
};

use crate::analysis::bisect::worsening;
use crate::analysis::{comparison, gate};
use crate::engine::action::Action;
use crate::engine::schedule;
use crate::metrics::{self, MetricId, units};
use crate::stacks::blame::Question;
use crate::stats::summary::median;

/// Unasked, only the worst few are explained, and none whose execution takes longer than this.
const MAX_UNASKED: (usize, Nanos) = (3, Nanos::from_secs(60));
const MAX_ASKED: usize = 20;

/// `None` once all is explained.
pub fn next(state: &RunState) -> Option<Action> {
    if let Some(block) = &state.block {
        return Some(within_block(state, block));
    }
    let is_explained = |judged: &Judgement| state.explanations.iter().any(|one| one.pair == judged.pair);
    let (judged, row) = wanted(state).into_iter().find(|(judged, _)| !is_explained(judged))?;
    let ids = [judged.pair.baseline, judged.pair.candidate];
    Some(match ids.into_iter().find(|&id| !state.benchmarks[id].is_profiled) {
        Some(id) => Event::ProfileOpened(id).into(),
        None => Action::Explain(Box::new(question(state, judged, row))),
    })
}

fn within_block(state: &RunState, block: &Block) -> Action {
    match state.concluding {
        Some(id) => Action::once(state, id, Step::Conclude),
        None if block.profile_due == Some(true) => schedule::opening_step(state, block)
            .unwrap_or_else(|| schedule::one_warmup(state, block.members[0], Step::Profile)),
        None => schedule::closing_step(state, block),
    }
}

/// Stacks say nothing of memory, or of a figure that is no time and no rate.
fn is_of_time(state: &RunState, id: BenchmarkId, row: &Comparison) -> bool {
    let unit = metrics::reported(&state.benchmarks[id].samples)
        .iter()
        .find(|figure| figure.name == row.metric)
        .map(|figure| figure.unit.as_str());
    MetricId::of(&row.metric).is_time()
        || unit.is_some_and(|unit| units::nanoseconds(unit).is_some() || unit.ends_with("/s"))
}

/// The pairs to explain, the worst first, each with the row that it is about.
fn wanted<'a>(state: &'a RunState) -> Vec<(&'a Judgement, &'a Comparison)> {
    let is_asked = match (state.plan.settings.explains, &state.plan.mode) {
        (Some(true), _) => true,
        (None, Mode::Compare | Mode::Night(_) | Mode::Bisect { .. }) => false,
        _ => return Vec::new(),
    };
    let is_bisection = matches!(state.plan.mode, Mode::Bisect { .. });
    let groups = state.plan.groups.iter().filter(|group| {
        if is_bisection { group.purpose == Purpose::BisectConfirm } else { !group.purpose.is_bisection() }
    });
    let can_run = |judged: &&Judgement| {
        [judged.pair.baseline, judged.pair.candidate].into_iter().all(|id| {
            let planned = &state.plan.benchmarks[id];
            let is_quick = state.benchmarks[id].latest.is_some_and(|time| time <= MAX_UNASKED.1);
            state.sides[planned.side].ready && (is_asked || is_quick)
        })
    };
    let with_row = |judged: &'a Judgement| {
        let Judgement { comparisons, pair, .. } = judged;
        let regressions = comparisons
            .iter()
            .filter(|row| gate::is_regression(row) && is_of_time(state, pair.candidate, row));
        let worst = regressions.max_by(|one, other| worsening(one).total_cmp(&worsening(other)));
        Some((judged, worst.or_else(|| comparison::of_wall(judged).filter(|_| is_asked))?))
    };
    let mut all: Vec<_> =
        groups.flat_map(|group| state.judgements_of(group)).filter(can_run).filter_map(with_row).collect();
    all.sort_by(|one, other| worsening(other.1).total_cmp(&worsening(one.1)));
    all.truncate(if is_asked { MAX_ASKED } else { MAX_UNASKED.0 });
    all
}

fn question(state: &RunState, judged: &Judgement, row: &Comparison) -> Question {
    let pair = judged.pair;
    let samples = &state.benchmarks[pair.baseline].samples;
    let metric = MetricId::of(&row.metric);
    // A rate has no time of its own to divide.
    let unit = metrics::columns(&MetricId::MEASURED, samples).find(|column| column.id == metric);
    let before = match unit.and_then(|column| units::nanoseconds(column.unit)) {
        Some(size) => size * median(&metrics::values(samples, metric)),
        None => median(&metrics::values(samples, MetricId::Wall)),
    };
    let checkout = |id: BenchmarkId| state.plan.sides[state.plan.benchmarks[id].side].checkout.as_ref();
    // As in `pkg.BenchmarkSort/large-8`, `BM_Sort/64` and `test_sort[large]`.
    let inner =
        row.metric.split(['/', '[', '-', ' ']).next().and_then(|start| start.rsplit(['.', ':']).next());
    Question {
        pair,
        metric: row.metric.clone(),
        verdict: if row.ratio.is_some() { row.verdict } else { Verdict::Inconclusive },
        times: [before, before * worsening(row)],
        roots: [pair.baseline, pair.candidate]
            .map(|id| checkout(id).map(|checkout| checkout.path.as_path().into())),
        changed: None,
        focus: inner.filter(|_| state.plan.benchmarks[pair.candidate].microbench.is_some()).map(Into::into),
    }
}
