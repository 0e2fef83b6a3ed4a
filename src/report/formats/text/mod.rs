//! The summary that a terminal shows at the end of a run: the outcome and what to do, and then the grounds.

mod comparisons;
mod figures;

use std::collections::{HashMap, HashSet};
use std::fmt::Display;

use console::{StyledObject, measure_text_width, style};
pub use figures::BARS;
use journal::{Severity, SideRole};

use super::tables;
use crate::public_names::Named;
use crate::report::circumstances;
use crate::report::gate::{GateReport, ReasonReport};
use crate::report::model::Report;
use crate::report::outcome::{NextStep, Outcome};
use crate::report::provenance::SurvivorReport;
use crate::report::results::{BenchmarkResult, ResultStatus};
use crate::report::scan::Scan;
use crate::table::{self, aligned, wrapped};
use crate::words::{self, inert};

/// Without `-v`, only so many are shown of caveats of one kind, of a gate's reasons, and of the like.
const OF_A_KIND: usize = 3;
/// Up to so many benchmarks get a block each.
const MAX_BLOCKS: usize = 3;
/// A gate lists up to so many benchmarks that it did not compare.
const MAX_UNCOMPARED: usize = 12;

pub fn summary(report: &Report) -> String {
    let closing =
        format!("{} · cleanup {} · run {}", report.outcome.name(), report.cleanup, inert(report.run_id));
    let mut blocks = vec![opening(report, &report.next)];
    blocks.extend(findings(report));
    let builds = circumstances::builds(report).into_iter().filter(|_| report.details.is_verbose);
    blocks.push(builds.chain(circumstances::kept_checkouts(report)).map(|line| inert(&line)).collect());
    blocks.push([caveats(report), vec![in_colour_of(report.outcome, closing).to_string()]].concat());
    join(blocks)
}

/// For stderr, when stdout has another format.
pub fn brief(report: &Report) -> String {
    let reasons =
        report.gate.iter().flat_map(|gate| &gate.reasons).map(|reason| format!("  {}", reason.sentence()));
    let steps = report.next.iter().map(|step| format!("  {}: {}", step.action, step.command));
    let lines = [report.headline.clone()].into_iter().chain(reasons).chain(steps);
    lines.map(|line| inert(&line)).collect::<Vec<_>>().join("\n")
}

pub fn join(mut blocks: Vec<Vec<String>>) -> String {
    blocks.retain(|block| !block.is_empty());
    blocks.iter().map(|block| block.join("\n") + "\n").collect::<Vec<_>>().join("\n")
}

pub fn in_colour_of<Text>(outcome: Outcome, text: Text) -> StyledObject<Text> {
    match outcome {
        Outcome::Passed => style(text).green(),
        Outcome::Running => style(text).cyan(),
        Outcome::Undecided => style(text).yellow(),
        Outcome::Regressed | Outcome::Failed | Outcome::Crashed | Outcome::Unclean => style(text).red(),
    }
}

pub fn headline(outcome: Outcome, reason: &str) -> String {
    wrapped(&format!("{} ", in_colour_of(outcome, outcome.title() + ":").bold()), &inert(reason))
}

/// A command is never broken, so that it can be copied.
pub fn steps(steps: &[NextStep]) -> Vec<String> {
    let row =
        |step: &NextStep| vec![format!("  {}:", step.action), style(inert(&step.command)).bold().to_string()];
    let rows: Vec<Vec<String>> = steps.iter().map(row).collect();
    let lines = aligned(&rows, &[]);
    if lines.iter().all(|line| measure_text_width(line) <= table::width()) {
        return lines;
    }
    let fit = |row: &Vec<String>| {
        let line = row.join(" ");
        if measure_text_width(&line) <= table::width() { line } else { row.join("\n    ") }
    };
    rows.iter().map(fit).collect()
}

/// The first few, and then how many more there are.
fn first_of(report: &Report, mut all: Vec<Vec<String>>, noun: &str) -> Vec<String> {
    if !report.details.is_verbose && all.len() > OF_A_KIND + 1 {
        let more = words::count(all.drain(OF_A_KIND..).count(), &format!("more {noun}"));
        all.push(vec![style(format!("  and {more} (-v lists all)")).dim().to_string()]);
    }
    all.concat()
}

/// The outcome, its causes, and what to do.
pub(super) fn opening(report: &Report, next: &[NextStep]) -> Vec<String> {
    let mut lines = vec![headline(report.outcome, report.reason())];
    let survivors = report.survivors.iter().skip(1).map(SurvivorReport::sentence);
    let owed = (report.owed_hooks.iter())
        .map(|owed| format!("the {} hook `{}` never ran, and is owed", owed.hook.name(), owed.command));
    lines.extend(survivors.chain(owed).map(|text| note(style("!").red().bold(), &text)));
    if let Some(night) = &report.night {
        let alarms = night.alarms.iter().map(|alarm| {
            let details = alarm.details().into_iter().map(|line| wrapped("    ", &inert(&line)));
            [note(style("▲").red().bold(), &alarm.heading())].into_iter().chain(details).collect()
        });
        lines.extend(first_of(report, alarms.collect(), "alarm"));
        let sentences = night.sentences().into_iter().filter(|sentence| !report.headline.contains(sentence));
        lines.extend(first_of(
            report,
            sentences.map(|text| vec![note(style("·").dim(), &text)]).collect(),
            "note",
        ));
    }
    let broken = circumstances::broken_limits(report)
        .into_iter()
        .map(|text| vec![note(style("▲").red().bold(), &text)]);
    lines.extend(first_of(report, broken.collect(), "limit"));
    lines.extend(report.gate.iter().flat_map(|gate| what_is_open(report, gate)));
    lines.extend(circumstances::exit_code_hint(report).map(|hint| format!("  {hint}")));
    lines.extend(steps(next));
    lines
}

fn note(mark: impl Display, text: &str) -> String {
    wrapped(&format!("  {mark} "), &inert(text))
}

/// What a gate could not show, with each remedy once.
fn what_is_open(report: &Report, gate: &GateReport) -> Vec<String> {
    let mut lines = Vec::new();
    // After a failure, the reasons repeat it.
    let reasons = gate.by_remedy().into_iter().filter(|_| report.outcome <= Outcome::Regressed);
    let remedies = reasons.map(|(remedy, reasons)| {
        // The table has the rows that are inconclusive.
        let is_untold = |one: &&ReasonReport| {
            !report.headline.contains(one.cause) && (one.id != "inconclusive" || report.details.is_verbose)
        };
        let causes = reasons
            .into_iter()
            .filter(is_untold)
            .map(|one| vec![note(style("?").yellow().bold(), one.cause)]);
        [first_of(report, causes.collect(), "reason"), vec![note(style("to fix:").dim(), remedy)]].concat()
    });
    lines.extend(first_of(report, remedies.collect(), "kind"));
    let unproven = gate.unproven.iter().map(|what| vec![note(style("· not proven:").dim(), what)]);
    lines.extend(first_of(report, unproven.collect(), "gap"));
    lines
}

/// The failures, the comparisons and the measurements.
pub(super) fn findings(report: &Report) -> Vec<Vec<String>> {
    // A bisection skips what fails between its ends.
    let search = report.bisection.as_ref();
    let of_run = report.failures.iter().filter(|_| search.is_none_or(|search| search.steps.is_empty()));
    let failed = report.results.iter().filter(|result| {
        !result.failures.is_empty() && search.is_none_or(|search| search.ends.contains(&result.id))
    });
    let failures = of_run
        .map(|one| figures::failure(one, ""))
        .chain(failed.map(|result| figures::block(report, result)));
    let mut blocks = vec![first_of(report, failures.collect(), "failure")];
    blocks.extend(snapshots(report));
    if let Some(bisection) = search {
        blocks.push(comparisons::bisection(report, bisection));
        return blocks;
    }
    let scans = Scan::worth_a_grid(report);
    blocks.extend(scans.iter().map(|scan| comparisons::grid(report, scan)));
    blocks.push(comparisons::table(report, &scans));
    blocks.extend([tables::observation(report), tables::iterations(report)]);
    blocks.extend(measurements(report, &scans));
    blocks
}

/// The figures that the table and the grids have not shown.
fn measurements(report: &Report, scans: &[Scan]) -> Vec<Vec<String>> {
    let is_verbose = report.details.is_verbose;
    let in_grids = Scan::members(scans);
    let of_revisions = report.comparisons.iter().map(|one| report.result(one.pair.candidate));
    let compared: HashSet<&String> =
        of_revisions.filter(|result| !result.side.is_empty()).map(|result| &result.planned.title).collect();
    let is_told = |result: &BenchmarkResult| {
        let has_more = result.worker.is_some() || !report.details.shown.is_empty();
        let in_grid = in_grids.contains(&result.id) && result.samples.figures().is_empty();
        result.status == ResultStatus::ChecksPassed
            && !has_more
            && (in_grid || compared.contains(&result.planned.title))
    };
    let is_shown = |result: &&BenchmarkResult| {
        result.failures.is_empty()
            && result.status != ResultStatus::NotRun
            && (is_verbose || (result.role != SideRole::Added && !is_told(result)))
    };
    let results: Vec<&BenchmarkResult> = report.results.iter().filter(is_shown).collect();
    if is_verbose || results.len() <= MAX_BLOCKS || !report.details.shown.is_empty() {
        return results.into_iter().map(|result| figures::block(report, result)).collect();
    }
    let (special, plain): (Vec<_>, Vec<_>) = results
        .into_iter()
        .partition(|result| result.worker.is_some() || result.status != ResultStatus::ChecksPassed);
    let mut blocks: Vec<_> = special.into_iter().map(|result| figures::block(report, result)).collect();
    blocks.push(match plain.len() {
        0 => Vec::new(),
        count if count > MAX_UNCOMPARED && report.gate.is_some() => {
            vec![style(format!("-v lists the figures of {count} benchmarks")).dim().to_string()]
        }
        _ => figures::table(report, &plain),
    });
    blocks
}

fn snapshots(report: &Report) -> impl Iterator<Item = Vec<String>> {
    report.snapshots.iter().take(OF_A_KIND).map(|snapshot| {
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

pub(super) fn caveats(report: &Report) -> Vec<String> {
    let is_verbose = report.details.is_verbose;
    let mut lines = Vec::new();
    let mut seen: HashMap<&str, usize> = HashMap::new();
    let shown: Vec<_> = report.caveats.iter().filter(|caveat| is_verbose || !caveat.is_background).collect();
    for caveat in &shown {
        let count = seen.entry(&caveat.id).and_modify(|count| *count += 1).or_insert(1);
        let is_warning = caveat.severity == Severity::Warn && !caveat.is_background;
        let mark = if is_warning { style("! ").yellow().bold() } else { style("· ").dim() };
        if is_verbose || *count <= OF_A_KIND {
            lines.push(wrapped(&mark.to_string(), &inert(&caveat.message)));
        }
    }
    let hidden = shown.len() - lines.len();
    lines.extend(
        (hidden > 0)
            .then(|| style(format!("  and {hidden} more like these (-v lists all)")).dim().to_string()),
    );
    lines
}
