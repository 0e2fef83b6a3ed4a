//! What every view says first: why the run has its outcome, and what to do next.

use std::collections::HashSet;

use journal::{GateOutcome, Grade, RunState, SideRole, Status, Verdict};

use super::comparison_table::{ComparisonTable, Row, tally};
use super::comparisons::ComparisonResult;
use super::model::{Report, RunKind};
use super::outcome::{NextStep, Outcome};
use crate::metrics::MetricId;
use crate::public_names::Named;
use crate::words;

/// What to advise, in seconds, where the samples give no estimate that is worth following.
const LONG_BUDGET: u64 = 600;

impl<'a> Report<'a> {
    /// `supervised` says whether an unfinished run is still going on.
    pub fn new(state: &'a RunState, supervised: bool) -> Self {
        let mut report = Self::without_headline(state, supervised);
        report.headline = format!("{}: {}", report.outcome.title(), reason(&report));
        report.named(&state.origin.run_id)
    }

    /// `run` is how to name the run in a command, with any flag that is needed to find it.
    pub fn named(mut self, run: &str) -> Self {
        self.next = next_steps(&self, run);
        for step in self.next.iter_mut().filter(|step| step.command.contains("=...")) {
            step.action = format!("{}, with the values of --env filled in", step.action);
        }
        self
    }

    /// The headline without its outcome.
    pub fn reason(&self) -> &str {
        self.headline.split_once(": ").map_or("", |(_, reason)| reason)
    }

    /// For what went wrong outside the run and decides the exit code, as an export that could not be written.
    pub fn overrule(&mut self, outcome: Outcome, error: &str) {
        if self.outcome != Outcome::Unclean {
            if !self.headline.contains(error) {
                self.headline = format!(
                    "{}: {error}; otherwise {}: {}",
                    outcome.title(),
                    self.outcome.name(),
                    self.reason()
                );
            }
            self.outcome = outcome;
        }
    }
}

/// It is published, so it quotes none of the workload's output.
fn reason(report: &Report) -> String {
    let table = ComparisonTable::of(report);
    let gate = report.gate.as_ref();
    let own = match report.outcome {
        Outcome::Passed => Some(passed(report, &table)),
        Outcome::Regressed => regressions(&table).or_else(|| gate.map(super::gate::GateReport::meaning)),
        Outcome::Undecided => gate.and_then(|gate| {
            Some(gate.reasons.first()?.cause.to_owned() + &and_more(gate.reasons.len() - 1, "more reason"))
        }),
        Outcome::Running => report.in_flight.first().map(|task| format!("it has reached {task}")),
        Outcome::Failed | Outcome::Crashed => trouble(report),
        Outcome::Unclean => unclean(report),
    };
    let is_hidden = report.outcome > Outcome::Regressed
        && gate.is_some_and(|gate| gate.outcome == GateOutcome::Regressed);
    let also = regressions(&table).filter(|_| is_hidden).map(|worse| format!("; also, {worse}"));
    own.unwrap_or(report.outcome.meaning().into()) + &also.unwrap_or_default()
}

fn and_more(count: usize, noun: &str) -> String {
    if count == 0 { String::new() } else { format!(" (and {})", words::count(count, noun)) }
}

fn regressions(table: &ComparisonTable) -> Option<String> {
    let worse: Vec<&Row> = table.rows.iter().filter(|row| row.comparison.is_regression).collect();
    let worst = worse.first()?;
    let name = words::clip(&worst.name, 80);
    let size = worst.comparison.ratio.map(|ratio| format!(" ({})", words::signed(ratio))).unwrap_or_default();
    let word = worst.comparison.word();
    if worse.len() == 1 {
        return Some(format!("{name} is {word}{size}"));
    }
    let all = table.rows.iter().filter(|row| row.comparison.gating).count();
    let word = if worse.iter().all(|row| row.comparison.word() == word) { word } else { "worse" };
    Some(format!("{} of {all} are {word}, most of all {name}{size}", worse.len()))
}

fn passed(report: &Report, table: &ComparisonTable) -> String {
    if let Some(found) = report.bisection.as_ref().and_then(super::bisection::Bisection::answer) {
        return found;
    }
    let gating = || table.rows.iter().filter(|row| row.comparison.gating);
    // A night that compared nothing says why.
    if let Some([sentence]) = report.night.as_ref().map(super::night::NightReport::sentences).as_deref()
        && table.rows.is_empty()
    {
        return sentence.clone();
    }
    if let Some(gate) = &report.gate {
        let gains = tally(gating().filter(|row| row.comparison.verdict == Verdict::Faster));
        let unproven = (!gate.unproven.is_empty()).then_some(", apart from what is not proven");
        let gains = (!gains.is_empty()).then(|| format!("; {gains}"));
        return gate.meaning() + unproven.unwrap_or_default() + &gains.unwrap_or_default();
    }
    let measured =
        report.results.iter().filter(|result| result.role != SideRole::Added && result.summary.is_some());
    let count = measured.map(|result| &result.planned.title).collect::<HashSet<_>>().len();
    match &report.results[..] {
        [] => "no benchmark falls to this shard".into(),
        results if report.kind == RunKind::Backfill => {
            let commits: HashSet<&str> =
                results.iter().filter(|one| one.summary.is_some()).map(|one| one.side).collect();
            format!("{} measured for history", words::count(commits.len(), "commit"))
        }
        _ if gating().next().is_none() => format!("{} measured", words::count(count, "benchmark")),
        _ => fastest(report, table).unwrap_or_else(|| format!("{}; nothing gates", tally(gating()))),
    }
}

/// The winner of a shoot-out, if the intervals leave no doubt.
fn fastest(report: &Report, table: &ComparisonTable) -> Option<String> {
    let walls = || table.rows.iter().filter(|row| row.comparison.metric == MetricId::Wall);
    let base = table
        .base
        .filter(|_| report.kind == RunKind::Bench && report.results.len() == 1 + walls().count())?;
    let mut rivals: Vec<&Row> = walls().collect();
    rivals.sort_by(|one, other| one.comparison.worsening.total_cmp(&other.comparison.worsening));
    let (best, others) = rivals.split_first()?;
    if others.is_empty() && matches!(best.comparison.verdict, Verdict::Slower | Verdict::Faster) {
        let [name, base] = [&best.name, base].map(|name| words::clip(name, 80));
        return Some(format!(
            "{name} is {} than {base} ({})",
            best.comparison.word(),
            best.comparison.change()
        ));
    }
    let is_behind = |row: &&Row| {
        row.comparison.bounds.zip(best.comparison.bounds).is_some_and(|((low, _), (_, high))| low > high)
    };
    let winner = match best.comparison.verdict {
        Verdict::Faster if others.iter().all(is_behind) => &best.name,
        _ if rivals.iter().all(|row| row.comparison.verdict == Verdict::Slower) => base,
        _ => return None,
    };
    Some(format!("{} is the fastest of {}", words::clip(winner, 80), rivals.len() + 1))
}

fn trouble(report: &Report) -> Option<String> {
    let during = report.in_flight.first().map(|task| format!(", during {task}")).unwrap_or_default();
    let stopped =
        report.stop_reason.as_ref().map(|reason| format!("the run stopped because {reason}{during}"));
    let failed = report.all_failures().next().map(|(benchmark, failure)| {
        let whose = benchmark.map(|label| format!("{}: ", words::clip(label, 80))).unwrap_or_default();
        let message = words::clip(failure.discreet(), 200);
        format!("{whose}{message}{}", and_more(report.all_failures().count() - 1, "more failure"))
    });
    let searched = report.bisection.as_ref().and_then(super::bisection::Bisection::answer);
    let unproven = (report.details.grade == Some(Grade::NoneFound))
        .then(|| "nothing was found still running, but the cleanup could not be proven".into());
    match report.status {
        Status::Interrupted | Status::Crashed => stopped,
        _ if !report.failures.is_empty() => searched.or(failed),
        _ => stopped.or(searched).or(failed).or(unproven),
    }
}

fn unclean(report: &Report) -> Option<String> {
    let survivor = report
        .survivors
        .first()
        .map(|first| first.sentence() + &and_more(report.survivors.len() - 1, "more process"));
    survivor
        .or_else(|| report.cleanup_grounds.map(|grounds| format!("{}: {grounds}", report.outcome.meaning())))
}

fn next_steps(report: &Report, run: &str) -> Vec<NextStep> {
    let mut steps = Vec::new();
    match report.outcome {
        Outcome::Passed if report.kind == RunKind::Backfill => {
            steps.push(NextStep::new("see what changed, and at which commit", "runproof history"));
        }
        Outcome::Passed => steps.extend(after_bisection(report)),
        Outcome::Regressed => steps.extend(after_regression(report, run)),
        Outcome::Undecided => steps.push(to_decide(report)),
        Outcome::Crashed if !report.details.is_at_rest => {
            steps.push(NextStep::new(
                "end what it left, and write its report",
                format!("runproof recover {run}"),
            ));
        }
        Outcome::Failed | Outcome::Crashed if report.status.is_resumable() => {}
        outcome => steps.extend(outcome.next_step(run)),
    }
    if !report.owed_hooks.is_empty() {
        steps.push(NextStep::new("run the owed hooks", format!("runproof recover --run-hooks {run}")));
    }
    if report.status.is_resumable() {
        steps.push(NextStep::new("take the missing samples", format!("runproof resume {run}")));
    }
    steps
}

fn after_bisection(report: &Report) -> Vec<NextStep> {
    let Some((search, culprit)) =
        report.bisection.as_ref().and_then(|search| Some((search, search.first_bad?)))
    else {
        return Vec::new();
    };
    let bad =
        search.steps.first().filter(|_| search.part.is_some()).map(|ends| format!("{:.12}", ends.commit));
    let sought = if search.is_gain { Verdict::Faster } else { Verdict::Slower };
    let changed = report.comparisons.iter().find(|one| one.gating && one.verdict == sought);
    let title = changed.map(|one| &report.result(one.pair.candidate).planned.title);
    let rest = bad.zip(title).map(|(bad, title)| {
        NextStep::new(
            "find the rest",
            report.details.invocation.bisection(&format!("{culprit:.12}"), &bad, title),
        )
    });
    [NextStep::new("read the commit", format!("git show {culprit:.12}"))].into_iter().chain(rest).collect()
}

fn after_regression(report: &Report, run: &str) -> Vec<NextStep> {
    let invocation = &report.details.invocation;
    if !report.comparisons.iter().any(|one| one.is_regression) {
        return vec![NextStep::new(
            "fix it or raise the limit, and check again",
            invocation.again(&[], &[]).to_string(),
        )];
    }
    if let Some(night) = &report.night {
        let accept =
            NextStep::new("if it is intended, accept it", format!("runproof acknowledge {run} --note WHY"));
        return night
            .alarms
            .iter()
            .take(3)
            .filter_map(|alarm| alarm.next_step(invocation))
            .chain([accept])
            .collect();
    }
    let commit = |role| report.side(role).filter(|side| !side.dirty)?.commit.map(|id| format!("{id:.12}"));
    let table = ComparisonTable::of(report);
    let ends =
        commit(SideRole::Baseline).zip(commit(SideRole::Candidate)).filter(|(base, head)| base != head);
    let bisect = ends.zip(table.rows.first()).map(|((base, head), worst)| {
        let title = &report.result(worst.comparison.pair.candidate).planned.title;
        NextStep::new("find the commit", invocation.bisection(&base, &head, title))
    });
    let again = NextStep::new("after a fix, check again", invocation.again(&[], &[]).to_string());
    bisect.into_iter().chain([again]).collect()
}

fn to_decide(report: &Report) -> NextStep {
    let invocation = &report.details.invocation;
    let is_noise =
        report.gate.iter().flat_map(|gate| &gate.reasons).all(|reason| reason.id == "inconclusive");
    let open: Vec<&ComparisonResult> = report.comparisons.iter().filter(|one| one.is_blocking).collect();
    if !is_noise || open.is_empty() {
        return NextStep::new("once that is fixed, run it again", invocation.again(&[], &[]).to_string());
    }
    if invocation.has("--saved") {
        return NextStep::new("measure both again, with more samples each", "runproof run --runs 50");
    }
    let needs =
        |one: &&ComparisonResult| one.worth_sampling.unwrap_or((10 * u64::from(one.rounds), LONG_BUDGET));
    let (rounds, seconds) =
        open.iter().map(needs).fold((0, 0), |most, own| (most.0.max(own.0), most.1.max(own.1)));
    let is_counted = open.iter().any(|one| {
        let planned = report.result(one.pair.candidate).planned;
        planned.repetitions.or(planned.max_samples).is_some()
    });
    let (flag, value) =
        if is_counted { ("--runs", rounds.to_string()) } else { ("--budget", format!("{seconds}s")) };
    let limits =
        ["--budget", "--runs", "-r", "--repetitions", "--iterations", "--min-runs", "-m", "--max-runs", "-M"];
    NextStep::new("sample for longer", invocation.again(&limits, &[flag, &value]).to_string())
}
