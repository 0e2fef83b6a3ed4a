//! The summary that a terminal shows at the end of a run.

use console::{StyledObject, style};
use journal::{Bytes, GateOutcome, Nanos, Severity, Shown, SideRole, Status, Verdict};

use super::tables;
use crate::analysis::bisect::Standing;
use crate::metrics::{MetricId, shown};
use crate::public_names::Named;
use crate::report::bisection::Bisection;
use crate::report::comparisons::ComparisonResult;
use crate::report::explanation::ExplanationReport;
use crate::report::failure::FailureReport;
use crate::report::model::{Report, RunKind};
use crate::report::provenance::SurvivorReport;
use crate::report::results::{BenchmarkResult, ResultStatus};
use crate::stats::summary::{self, Summary};
use crate::table::{self, aligned, wrapped};
use crate::words::{self, inert};

pub const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const BINS: usize = 12;
/// Of caveats of one kind, only so many are shown.
const CAVEATS_OF_A_KIND: usize = 3;
/// The same for a gate's reasons, and for what it leaves unproven.
const GATE_LINES: usize = 8;

pub fn summary(report: &Report) -> String {
    let mut blocks = findings(report);
    let gate = gate(report);
    if gate.is_empty() {
        blocks.push([caveats(report), closing(report)].concat());
    } else {
        blocks.extend([caveats(report), [gate, closing(report)].concat()]);
    }
    join(blocks)
}

pub(super) fn join(mut blocks: Vec<Vec<String>>) -> String {
    blocks.retain(|block| !block.is_empty());
    blocks.iter().map(|block| block.join("\n") + "\n").collect::<Vec<_>>().join("\n")
}

/// The measurements, the verdicts and the failures.
pub(super) fn findings(report: &Report) -> Vec<Vec<String>> {
    let failures = |all: &[FailureReport]| all.iter().flat_map(|one| failure(one, "")).collect();
    let result = |one| result(one, report.details.shown);
    if let Some(bisection) = &report.bisection {
        let of_ends = bisection.ends.iter().map(|&id| report.result(id));
        let mut blocks: Vec<_> =
            of_ends.filter(|one| one.status == ResultStatus::Failed).map(result).collect();
        blocks.extend([
            [steps(bisection), report.explanations.iter().flat_map(explanation).collect()].concat(),
            if bisection.steps.is_empty() { failures(&report.failures) } else { Vec::new() },
        ]);
        return blocks;
    }
    // The figures of a commit that follow-up work has added show in its verdicts.
    let is_shown = |one: &&BenchmarkResult| match one.role {
        SideRole::Added => one.status == ResultStatus::Failed,
        _ => one.status != ResultStatus::NotRun,
    };
    let mut blocks: Vec<_> = report.results.iter().filter(is_shown).map(result).collect();
    blocks.extend([
        tables::observation(report),
        tables::iterations(report),
        verdicts(report),
        failures(&report.failures),
    ]);
    blocks.extend(snapshots(report));
    blocks
}

pub fn failure(failure: &FailureReport, indent: &str) -> Vec<String> {
    let heading = wrapped(&format!("{indent}{} ", style("✗").red().bold()), &inert(&failure.message));
    let tail = failure.output_tail.lines().map(|line| format!("{indent}  {} {line}", style("│").dim()));
    let usage = failure.usage().map(|usage| wrapped(&format!("{indent}  "), &usage));
    [heading].into_iter().chain(usage).chain(tail).collect()
}

fn result(result: &BenchmarkResult, chosen: &[Shown]) -> Vec<String> {
    let count = words::count(result.samples.all.len(), "sample");
    let note = match result.status {
        ResultStatus::Running | ResultStatus::Incomplete => {
            result.planned.repetitions.map_or(format!("{count} so far"), |all| {
                format!("{} of {all} samples", result.samples.all.len())
            })
        }
        ResultStatus::Unsupported => "unsupported".into(),
        ResultStatus::Failed if result.samples.all.is_empty() => "failed".into(),
        ResultStatus::Failed => format!("failed after {count}"),
        ResultStatus::ChecksPassed | ResultStatus::NotRun => count,
    };
    let mut lines = vec![format!("{}  {}", style(inert(&result.label)).bold(), style(note).dim())];
    lines.extend(
        aligned(&figures(result, chosen), &[])
            .into_iter()
            .map(|line| format!("  {}", words::clip(&line, table::width().saturating_sub(2)))),
    );
    lines.extend(tables::operations(result).into_iter().map(|line| format!("  {line}")));
    lines.extend(result.failures.iter().flat_map(|one| failure(one, "  ")));
    lines
}

fn figures(result: &BenchmarkResult, chosen: &[Shown]) -> Vec<Vec<String>> {
    let Some(all) = &result.summary else { return Vec::new() };
    let time = |nanos: f64| words::time(Nanos(nanos as u64));
    let size = |bytes: f64| words::size(Bytes(bytes as u64));
    let row = |name: &str, figure: StyledObject<String>, detail: String| {
        vec![inert(name), figure.to_string(), detail]
    };
    let spread = |figures: &Summary, show: &dyn Fn(f64) -> String| match figures.n {
        1 => String::new(),
        _ => style(format!(
            "mean {} ± {}   {} … {}",
            show(figures.mean),
            show(figures.stddev),
            show(figures.min),
            show(figures.max)
        ))
        .dim()
        .to_string(),
    };
    let [wall, cpu, user, system, largest] =
        [MetricId::Wall, MetricId::Cpu, MetricId::User, MetricId::System, MetricId::LargestProcess]
            .map(|name| &all[&name].figures);
    let memory = all.get(&MetricId::PeakMemory).map_or(largest, |tree| &tree.figures);
    let bars = histogram(&result.samples.walls());
    let of_tree = if !all.contains_key(&MetricId::PeakMemory) {
        "the largest process".into()
    } else if memory.median > largest.median {
        format!("all processes; the largest had {}", size(largest.median))
    } else {
        String::new()
    };
    let mut rows = vec![
        row(
            "wall",
            style(time(wall.median)).green().bold(),
            format!("{}   {}", spread(wall, &time), style(bars).cyan()).trim().into(),
        ),
        row(
            "cpu",
            style(time(cpu.median)),
            style(format!("user {}, system {}", time(user.mean), time(system.mean))).dim().to_string(),
        ),
        row("memory", style(size(memory.median)), style(of_tree).dim().to_string()),
    ];
    if !chosen.is_empty() {
        rows.clear();
    }
    for (one, figures) in chosen
        .iter()
        .filter_map(|one| Some((one, Summary::of(&shown::values(result.samples.all, shown::metric(one)))?)))
    {
        let (unit, size) = shown::unit(one, Some(figures.median));
        let show = |value: f64| format!("{} {unit}", words::number(value / size));
        rows.push(row(
            &shown::title(shown::metric(one)).to_lowercase(),
            style(show(figures.median)).bold(),
            spread(&figures, &show),
        ));
    }
    let is_shown_already = |figure: &journal::Figure| {
        tables::is_in_table(result, figure) || chosen.iter().any(|one| one.metric == figure.name)
    };
    for metric in result.samples.figures().iter().filter(|figure| !is_shown_already(figure)) {
        let figures = &all[&MetricId::of(&metric.name)].figures;
        let median = inert(&words::figure(figures.median, &metric.unit));
        rows.push(row(
            &metric.name,
            style(median).bold(),
            spread(figures, &|value| {
                if metric.unit == "ns" { words::figure(value, "ns") } else { words::number(value) }
            }),
        ));
    }
    if result.exit_codes.keys().any(|&code| code != 0) {
        let counts: Vec<String> =
            result.exit_codes.iter().map(|(code, count)| format!("{count} × exit code {code}")).collect();
        rows.push(vec!["exits".into(), style(counts.join(", ")).yellow().to_string()]);
    }
    rows
}

/// A few outliers would squeeze all the rest into one bar, so they are counted in the last.
fn histogram(values: &[f64]) -> String {
    let sorted = summary::sorted(values);
    if sorted.len() < 5 {
        return String::new();
    }
    let counts = summary::histogram(values, (sorted[0], sorted[sorted.len() - 1 - sorted.len() / 50]), BINS);
    let most = counts.iter().copied().max().unwrap_or(1);
    counts
        .iter()
        .map(|&count| if count == 0 { ' ' } else { BARS[(count * BARS.len()).div_ceil(most) - 1] })
        .collect()
}

fn coloured(verdict: Verdict, text: String) -> StyledObject<String> {
    match verdict {
        Verdict::Slower => style(text).red().bold(),
        Verdict::Faster => style(text).green().bold(),
        Verdict::Same => style(text).bold(),
        Verdict::Inconclusive => style(text).yellow(),
    }
}

fn verdict(one: &ComparisonResult) -> String {
    let predicate = coloured(one.verdict, one.predicate.clone());
    match one.metric {
        MetricId::Wall => wrapped(
            "  ",
            &format!("{} {predicate}{}", inert(&one.candidate), if one.paired { "" } else { ", unpaired" }),
        ),
        metric if !one.wall_gates => {
            wrapped("  ", &format!("{}: {} {predicate}", inert(&one.candidate), inert(metric.in_words())))
        }
        metric => wrapped("    ", &format!("its {} {predicate}", inert(metric.in_words()))),
    }
}

fn explanation(explained: &ExplanationReport) -> Vec<String> {
    explained
        .lines()
        .iter()
        .map(|line| wrapped(&format!("    {} ", style("→").red()), &inert(line)))
        .collect()
}

fn snapshots(report: &Report) -> impl Iterator<Item = Vec<String>> {
    report.snapshots.iter().take(CAVEATS_OF_A_KIND).map(|snapshot| {
        let thread = |(heading, calls): (String, Vec<String>)| {
            let calls =
                calls.into_iter().map(|call| style(format!("      {}", inert(&call))).dim().to_string());
            [wrapped("  ", &inert(&heading))].into_iter().chain(calls)
        };
        [wrapped("", &inert(&snapshot.heading()))]
            .into_iter()
            .chain(snapshot.threads().into_iter().flat_map(thread))
            .collect()
    })
}

fn verdicts(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();
    let mut heading = None;
    for one in report.comparisons.iter().filter(|one| one.is_news) {
        let side = report.result(one.pair.baseline).side;
        let against = if side.is_empty() { &one.baseline } else { side };
        if heading.replace(against) != Some(against) {
            lines.push(format!("Compared with {}", style(inert(against)).bold()));
        }
        lines.push(verdict(one));
        let explained =
            report.explanation(one.pair).filter(|explained| explained.whole.metric == one.metric.name());
        lines.extend(explained.into_iter().flat_map(explanation));
    }
    lines
}

fn steps(bisection: &Bisection) -> Vec<String> {
    let rows = bisection.steps.iter().map(|step| {
        let standing = match step.standing {
            Standing::Good => style("good").green(),
            Standing::Bad => style("slow").red(),
            Standing::Skipped => style("skipped").yellow(),
        };
        let change = step.change.clone().unwrap_or_else(|| "could not be built or measured".into());
        vec![
            format!("{:.10}", step.commit),
            standing.to_string(),
            style(format!("against {:.10}", step.against)).dim().to_string(),
            change,
        ]
    });
    let mut lines = aligned(&rows.collect::<Vec<_>>(), &[]);
    match (bisection.first_bad, bisection.explanation) {
        (Some(commit), Some(how)) => {
            lines.push(format!("\nThe first slow commit is {}, {how}", style(commit).bold()))
        }
        (_, Some(why)) => {
            lines.push(format!("\n{}", wrapped("", &format!("No commit was found: {}", inert(why)))))
        }
        _ => {}
    }
    if !bisection.untested.is_empty() {
        let commits = words::list(bisection.untested.iter().map(|commit| format!("{commit:.10}")), "or");
        lines.push(wrapped(
            "",
            &format!("The slowdown may also have come in {commits}, which could not be measured"),
        ));
    }
    lines
}

pub(super) fn caveats(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();
    let mut seen = std::collections::HashMap::new();
    let (permanent, others): (Vec<_>, Vec<_>) = report.caveats.iter().partition(|caveat| caveat.is_permanent);
    for caveat in &others {
        let count = seen.entry(&caveat.id).and_modify(|count| *count += 1).or_insert(1);
        let mark =
            if caveat.severity == Severity::Warn { style("! ").yellow().bold() } else { style("· ").dim() };
        if *count <= CAVEATS_OF_A_KIND {
            lines.push(wrapped(&mark.to_string(), &inert(&caveat.message)));
        }
    }
    let hidden = others.len() - lines.len();
    lines.extend(
        (hidden > 0)
            .then(|| style(format!("  and {hidden} more like these, which --json lists")).dim().to_string()),
    );
    // What is true of every run on this machine takes one line.
    let permanent: Vec<&str> = permanent.iter().map(|caveat| caveat.message.as_str()).collect();
    lines.extend(
        (!permanent.is_empty())
            .then(|| style(wrapped("· ", &inert(&permanent.join("; ")))).dim().to_string()),
    );
    lines
}

pub(super) fn gate(report: &Report) -> Vec<String> {
    let Some(gate) = &report.gate else { return Vec::new() };
    let name = style(format!("Gate {}", gate.outcome.name())).bold();
    let name = match gate.outcome {
        GateOutcome::Passed => name.green(),
        GateOutcome::Regressed => name.red(),
        GateOutcome::Undecided => name.yellow(),
    };
    let mut lines = vec![format!("{name}: {}", gate.meaning())];
    if let Some(night) = &report.night {
        lines.extend(
            night.sentences().iter().take(GATE_LINES).map(|sentence| wrapped("  ", &inert(sentence))),
        );
        for alarm in night.alarms.iter().take(GATE_LINES) {
            lines.push(wrapped(&format!("  {} ", style("▲").red().bold()), &inert(&alarm.heading())));
            lines.extend(alarm.details().iter().map(|line| format!("    {}", inert(line))));
        }
        lines.extend(report.next.iter().map(|step| format!("  {}: {}", step.action, inert(&step.command))));
    }
    for reason in gate.reasons.iter().take(GATE_LINES) {
        lines.push(wrapped(&format!("  {} ", style("?").yellow().bold()), &inert(reason.cause)));
        lines.push(wrapped(&format!("    {} ", style("to fix:").dim()), &inert(reason.remedy)));
    }
    lines.extend(
        gate.unproven
            .iter()
            .take(GATE_LINES)
            .map(|what| wrapped(&style("  · not proven: ").dim().to_string(), &inert(what))),
    );
    let hidden =
        gate.reasons.len().saturating_sub(GATE_LINES) + gate.unproven.len().saturating_sub(GATE_LINES);
    lines.extend(
        (hidden > 0).then(|| style(format!("  and {hidden} more, which --json lists")).dim().to_string()),
    );
    lines
}

pub fn status(status: Status) -> StyledObject<&'static str> {
    let name = style(status.name());
    match status {
        Status::ChecksPassed => name.green(),
        Status::Running => name.cyan(),
        Status::Interrupted | Status::Unsupported => name.yellow(),
        Status::Failed | Status::Crashed => name.red(),
    }
}

/// What stopped the run and what it left, if anything did.
pub(super) fn troubles(report: &Report) -> Vec<String> {
    let warn = |text: String| wrapped(&style("! ").red().bold().to_string(), &inert(&text));
    let survivors = report.survivors.iter().map(SurvivorReport::sentence);
    let owed = report
        .owed_hooks
        .iter()
        .map(|owed| format!("the {} hook `{}` never ran, and is owed", owed.hook.name(), owed.command));
    survivors.chain(owed).map(warn).collect()
}

fn closing(report: &Report) -> Vec<String> {
    let mut lines = troubles(report);
    lines.extend(report.results.is_empty().then(|| "No benchmark falls to this shard.".into()));
    let is_ignorable = |one: &FailureReport| {
        one.kind == journal::FailureKind::ExitCode && ["sample", "warmup"].contains(&one.step)
    };
    if report.kind == RunKind::Bench && report.all_failures().any(|(_, one)| is_ignorable(one)) {
        lines.push(
            style("If that exit code is as it should be, --ignore-failure accepts it.").dim().to_string(),
        );
    }
    let during = report.in_flight.first().map(|task| format!(", during {task}")).unwrap_or_default();
    if let Some(reason) = &report.stop_reason
        && report.failures.is_empty()
    {
        lines.push(wrapped("", &inert(&format!("The run stopped because {reason}{during}"))));
    }
    lines.push(format!(
        "{} {} cleanup {} {1} run {}",
        status(report.status).bold(),
        style("·").dim(),
        report.cleanup,
        report.run_id
    ));
    lines
}
