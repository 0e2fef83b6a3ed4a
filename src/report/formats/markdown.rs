//! A report fit for a pull request: the outcome and what to do, the table, and the rest folded away.

use journal::{Severity, Verdict};

use super::tables;
use crate::analysis::bisect::Standing;
use crate::analysis::caveats::CaveatReport;
use crate::metrics::MetricId;
use crate::public_names::Named;
use crate::report::bisection::Bisection;
use crate::report::circumstances;
use crate::report::comparison_table::{self, ComparisonTable, Row, tally};
use crate::report::comparisons::{ComparisonResult, Method};
use crate::report::gate::ReasonReport;
use crate::report::model::Report;
use crate::report::outcome::{NextStep, Outcome};
use crate::report::provenance::SurvivorReport;
use crate::report::results::BenchmarkResult;
use crate::report::scan::{Cell, Scan};
use crate::table::{self, escaped, piped};
use crate::words;

/// The most rows, or items of a list, that are not folded.
const MAX_UNFOLDED: usize = 20;

pub fn markdown(report: &Report) -> String {
    let scans = Scan::worth_a_grid(report);
    let mut blocks =
        vec![headline(report.outcome, report.reason()), list(causes(report)), steps(&report.next)];
    if let Some(search) = &report.bisection {
        blocks.push(bisection(search));
    } else {
        blocks.extend(scans.iter().flat_map(|scan| grid(report, scan)));
        blocks.extend(comparisons(report, &Scan::table_beside(&scans, report, report.details.is_verbose)));
    }
    for explained in &report.explanations {
        let title = escaped(&report.result(explained.pair.candidate).planned.title);
        blocks.push(format!("Where the time of **{title}** went:"));
        blocks.push(list(explained.lines().iter().map(|line| escaped(line)).collect()));
    }
    let (background, caveats): (Vec<_>, Vec<_>) =
        report.caveats.iter().partition(|caveat| caveat.is_background);
    let is_the_answer = report.comparisons.is_empty() && scans.is_empty() && report.gate.is_none();
    blocks.extend(is_the_answer.then(|| figures(report)));
    blocks.extend([tables::markdown(report), list(caveats.into_iter().map(caveat).collect())]);
    blocks.extend((!is_the_answer).then(|| folded("All figures", &figures(report))));
    blocks.push(folded("About this run", &list(about(report, &background))));
    blocks.push(format!(
        "<sub>runproof {}: {}, cleanup {}</sub>",
        escaped(report.run_id),
        report.outcome.name(),
        escaped(report.cleanup)
    ));
    join(&blocks)
}

pub fn join(blocks: &[String]) -> String {
    let blocks: Vec<&str> =
        blocks.iter().map(|block| block.trim()).filter(|block| !block.is_empty()).collect();
    blocks.join("\n\n") + "\n"
}

pub fn sign(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Passed => "🟢",
        Outcome::Running => "🔵",
        Outcome::Undecided => "🟡",
        Outcome::Regressed | Outcome::Failed | Outcome::Crashed | Outcome::Unclean => "🔴",
    }
}

fn headline(outcome: Outcome, reason: &str) -> String {
    format!("### {} {}: {}", sign(outcome), outcome.title(), escaped(reason))
}

pub fn steps(steps: &[NextStep]) -> String {
    let lines: Vec<String> =
        steps.iter().flat_map(|step| [format!("# {}", step.action), step.command.clone()]).collect();
    if lines.is_empty() { String::new() } else { table::fenced(&lines) }
}

fn folded(summary: &str, body: &str) -> String {
    format!("<details><summary>{summary}</summary>\n\n{}\n\n</details>", body.trim())
}

/// The items must be escaped already.
fn list(mut items: Vec<String>) -> String {
    let lines = |items: &[String]| items.iter().flat_map(|item| ["- ", item, "\n"]).collect::<String>();
    match items.split_off(items.len().min(MAX_UNFOLDED)) {
        rest if rest.is_empty() => lines(&items),
        rest => format!("{}\n{}", lines(&items), folded(&format!("{} more", rest.len()), &lines(&rest))),
    }
}

/// It is published, so it quotes none of the workload's output.
fn causes(report: &Report) -> Vec<String> {
    let mut items = Vec::new();
    let skips = report.bisection.as_ref().is_some_and(|search| search.first_bad.is_some());
    for (benchmark, failure) in report.all_failures().filter(|_| !skips) {
        let whose = benchmark.map(|name| escaped(name) + ": ").unwrap_or_default();
        items.push(format!("❌ {whose}{}", escaped(failure.discreet())));
    }
    for alarm in report.night.iter().flat_map(|night| &night.alarms) {
        let details: String =
            alarm.details().iter().flat_map(|line| ["\n  - ".into(), escaped(line)]).collect();
        items.push(format!("**{}**{details}", escaped(&alarm.heading())));
    }
    let gate = report.gate.iter();
    let others = (report.survivors.iter().map(SurvivorReport::sentence))
        .chain(circumstances::broken_limits(report))
        .chain(gate.clone().flat_map(|gate| &gate.reasons).map(ReasonReport::sentence))
        .chain(gate.flat_map(|gate| gate.unproven).map(|what| format!("not proven: {what}")))
        .chain(report.night.iter().flat_map(crate::report::night::NightReport::sentences));
    items.extend(others.filter(|text| !report.headline.contains(text)).map(|text| escaped(&text)));
    items
}

fn verdict(one: &ComparisonResult) -> String {
    let word = one.word();
    match one.verdict {
        Verdict::Slower if one.gating => format!("🔴 **{word}**"),
        Verdict::Slower => format!("🟠 {word}"),
        Verdict::Faster => format!("🟢 **{word}**"),
        Verdict::Inconclusive if one.is_blocking => format!("🟡 {word}"),
        Verdict::Same | Verdict::Inconclusive => word.into(),
    }
}

fn cells(row: &Row) -> Vec<String> {
    let one = row.comparison;
    vec![
        escaped(&row.name),
        escaped(&row.base),
        row.head.as_ref().map_or_else(|mark| format!("({})", mark.name()), |figure| escaped(figure)),
        if one.method == Method::Identical { String::new() } else { one.change() },
        one.interval().unwrap_or_default(),
        verdict(one),
    ]
}

fn notes(report: &Report, rows: &[&Row]) -> String {
    let notes: Vec<String> = comparison_table::notes(report, rows).iter().map(|note| escaped(note)).collect();
    if notes.is_empty() { String::new() } else { format!("<sub>{}</sub>", notes.join("<br>")) }
}

fn comparisons(report: &Report, table: &ComparisonTable) -> Vec<String> {
    let draw = |rows: &[&Row], last: Option<Vec<String>>| {
        let heading = ["Benchmark", "Base", "Head", "Change", "Interval", "Verdict"].map(String::from);
        let rows: Vec<Vec<String>> =
            [heading.into()].into_iter().chain(rows.iter().map(|row| cells(row))).chain(last).collect();
        piped(&rows, "|:--|--:|--:|--:|--:|:--|\n")
    };
    let (shown, rest) = table.fold(MAX_UNFOLDED);
    let mean = table.geometric_mean.as_ref().map(|mean| {
        [&format!("*{}*", escaped(&mean.name)), "", "", &words::signed(mean.ratio), "", ""]
            .map(String::from)
            .into()
    });
    let name = report.name.map(|name| format!("**{}**: ", escaped(name))).unwrap_or_default();
    let mut blocks = Vec::from_iter(table.caption().map(|caption| format!("{name}{}.", escaped(&caption))));
    blocks.extend((!shown.is_empty() || mean.is_some()).then(|| draw(&shown, mean)));
    blocks.extend((!rest.is_empty()).then(|| folded(&tally(rest.iter().copied()), &draw(&rest, None))));
    blocks.push(notes(report, &table.rows.iter().collect::<Vec<_>>()));
    blocks
}

fn grid(report: &Report, scan: &Scan) -> [String; 3] {
    let cell = |cell: &Cell| {
        let change = cell.compared.as_ref().map(|row| {
            let one = row.comparison;
            let interval = one.interval().map(|interval| format!(" ({interval})")).unwrap_or_default();
            format!(", {}{interval}, {}", one.change(), one.word())
        });
        escaped(&cell.figure()) + &change.unwrap_or_default()
    };
    let heading = scan.parameters.iter().copied().chain(scan.columns.iter().map(String::as_str)).map(escaped);
    let rows = scan.rows.iter().map(|row| {
        let cells = row.cells.iter().map(|one| one.as_ref().map(cell).unwrap_or_default());
        row.values.iter().map(|value| escaped(value)).chain(cells).collect()
    });
    let compared: Vec<&Row> = scan.cells().filter_map(|cell| cell.compared.as_ref()).collect();
    let rows: Vec<Vec<String>> = [heading.collect()].into_iter().chain(rows).collect();
    [escaped(&scan.caption()) + ":", table::markdown(&rows), notes(report, &compared)]
}

fn bisection(search: &Bisection) -> String {
    let rows = search.steps.iter().map(|step| {
        let word = search.word(step.standing);
        let standing = if step.standing == Standing::Bad { format!("**{word}**") } else { word.into() };
        let change = step.change.clone().unwrap_or("could not be built or measured".into());
        vec![escaped(&step.described()), standing, change, format!("{:.10}", step.against)]
    });
    let heading = ["Commit", "Standing", "Change", "Against"].map(String::from).into();
    table::markdown(&[heading].into_iter().chain(rows).collect::<Vec<_>>())
}

fn caveat(caveat: &CaveatReport) -> String {
    format!("{} {}", if caveat.severity == Severity::Warn { "⚠️" } else { "ℹ️" }, escaped(&caveat.message))
}

fn about(report: &Report, background: &[&CaveatReport]) -> Vec<String> {
    let sides = report.sides.iter().filter_map(|side| {
        let commit = side.commit.filter(|commit| side.label.is_empty() || !commit.starts_with(side.label))?;
        let label = if side.label.is_empty() { "the source" } else { side.label };
        Some(format!("{label} is commit {commit:.10}{}", if side.dirty { ", with local edits" } else { "" }))
    });
    let suite = report.name.map(|name| format!("the suite is {name}"));
    let facts = suite
        .into_iter()
        .chain(sides)
        .chain(circumstances::builds(report))
        .chain(background.iter().map(|caveat| caveat.message.clone()));
    facts.map(|fact| escaped(&fact)).collect()
}

/// Follow-up work measures one benchmark at one commit more than once, so those rows say what for.
fn figures(report: &Report) -> String {
    let row = |result: &BenchmarkResult| {
        let median = |metric| result.median(metric).map_or("—".into(), |figure| escaped(&figure));
        let reported = result.samples.figures().iter();
        let reported = reported.map(|figure| {
            format!(
                "{} {}",
                escaped(MetricId::of(&figure.name).in_words()),
                median(MetricId::of(&figure.name))
            )
        });
        let occasion = result.occasion.as_ref().map(|occasion| format!(" ({})", escaped(occasion)));
        let mut row = vec![
            escaped(&result.label) + &occasion.unwrap_or_default(),
            result.samples.all.len().to_string(),
        ];
        let whose = |metric: MetricId| if metric.is_of_client(result.planned) { " (client)" } else { "" };
        row.extend(MetricId::JUDGED.map(|metric| median(metric) + whose(metric)));
        row.push(reported.collect::<Vec<_>>().join(", "));
        row
    };
    let heading =
        ["Benchmark", "Samples", "Wall time", "CPU time", "Peak memory", "Metrics"].map(String::from).into();
    let rows: Vec<Vec<String>> = [heading].into_iter().chain(report.results.iter().map(row)).collect();
    piped(&rows, "|:--|--:|--:|--:|--:|:--|\n")
}
