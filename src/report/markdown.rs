//! A report fit for a pull request.

use std::fmt::Write;

use journal::{Severity, Verdict};

use super::{BenchmarkResult, ComparisonResult, Report, sentences};
use crate::metrics::{CPU, MEMORY, WALL};
use crate::words;

/// Text that no Markdown renderer takes for markup, a mention, a link or the edge of a cell.
pub fn escaped(text: &str) -> String {
    let escape = |letter: char| match letter {
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        '&' => "&amp;".to_owned(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' | '@' | '!' => format!("\\{letter}"),
        _ => letter.into(),
    };
    words::inert(text).chars().map(escape).collect()
}

/// A metric's median, with its unit.
fn median(result: &BenchmarkResult, metric: &str) -> String {
    let Some(summary) = result.summary.as_ref().and_then(|all| all.get(metric)) else { return "—".into() };
    escaped(&words::figure(summary.figures.median, summary.unit))
}

fn verdict(one: &ComparisonResult) -> String {
    let word = match (one.verdict, one.metric) {
        (Verdict::Slower, WALL) => "🔴 **slower**",
        (Verdict::Slower, _) => "🔴 **worse**",
        (Verdict::Faster, WALL) => "🟢 **faster**",
        (Verdict::Faster, _) => "🟢 **better**",
        (Verdict::Same, _) => "same",
        (Verdict::Inconclusive, _) => "🟡 inconclusive",
    };
    format!("{word}{}", if one.paired { "" } else { " (unpaired)" })
}

fn headline(report: &Report) -> String {
    let count = |wanted| report.comparisons.iter().filter(|one| one.gating && one.verdict == wanted).count();
    let verdicts = [Verdict::Slower, Verdict::Faster, Verdict::Same, Verdict::Inconclusive]
        .map(|verdict| (count(verdict), words::name_of(&verdict)));
    let counts = verdicts.into_iter().chain([(report.all_failures().count(), "failed".into())]);
    let parts: Vec<String> =
        counts.filter(|(count, _)| *count > 0).map(|(count, word)| format!("{count} {word}")).collect();
    if parts.is_empty() { words::count(report.results.len(), "benchmark") } else { parts.join(", ") }
}

pub fn markdown(report: &Report) -> String {
    let mut page = String::new();
    // Writing to a string cannot fail.
    let _ = write(report, &mut page);
    page
}

fn write(report: &Report, page: &mut String) -> std::fmt::Result {
    if report.kind == journal::RunKind::Bench {
        return write!(page, "{}", super::markup::markdown(report));
    }
    writeln!(page, "### {}: {}\n", escaped(report.name.unwrap_or("Benchmarks")), headline(report))?;
    let named = |side: &super::SideReport| {
        format!("**{}** ({:.10})", escaped(side.label), side.commit.unwrap_or("no commit"))
    };
    if let ([before, after], None) = (report.sides.as_slice(), &report.state.plan.watch) {
        writeln!(page, "{} compared with {}.\n", named(after), named(before))?;
    }
    if let Some(commit) = report.bisection.as_ref().and_then(|bisection| bisection.first_bad) {
        writeln!(page, "The first slow commit is {commit}.\n")?;
    }
    if !report.comparisons.is_empty() {
        writeln!(
            page,
            "| Benchmark | Metric | Baseline | Candidate | Change | Interval | Verdict |\n|:--|:--|--:|--:|--:|--:|:--|"
        )?;
    }
    for one in report.comparisons.iter().filter(|one| one.is_news()) {
        let [before, after] =
            [one.judgement.pair.baseline, one.judgement.pair.candidate].map(|id| &report.results[id.0]);
        let name = if report.sides.len() == 2 {
            escaped(&after.planned.title)
        } else {
            format!("{} against {}", escaped(&after.label), escaped(&before.label))
        };
        let (metric, change) =
            (escaped(sentences::metric_name(one.metric)), one.ratio.map_or("—".into(), sentences::signed));
        let interval = one.low.map_or("—".into(), |_| sentences::signed_interval(one.comparison));
        writeln!(
            page,
            "| {name} | {metric} | {} | {} | {change} | {interval} | {} |",
            median(before, one.metric),
            median(after, one.metric),
            verdict(one)
        )?;
    }
    if report.comparisons.is_empty() {
        results(report, page)?;
    } else {
        writeln!(page, "\n<details><summary>All figures</summary>\n")?;
        results(report, page)?;
        writeln!(page, "\n</details>")?;
    }
    page.push_str(&super::workers::markdown(report));
    writeln!(page)?;
    for (benchmark, failure) in report.all_failures() {
        writeln!(
            page,
            "- ❌ {}{}",
            benchmark.map(|name| escaped(name) + ": ").unwrap_or_default(),
            escaped(failure.discreet())
        )?;
    }
    for caveat in &report.caveats {
        writeln!(
            page,
            "- {} {}",
            if caveat.severity == Severity::Warn { "⚠️" } else { "ℹ️" },
            escaped(&caveat.message)
        )?;
    }
    let reason =
        report.stop_reason.as_ref().map(|reason| format!(" ({})", escaped(reason))).unwrap_or_default();
    writeln!(
        page,
        "\n<sub>runproof {}: {}{reason}, cleanup {}</sub>",
        escaped(report.run_id),
        escaped(&words::name_of(&report.status)),
        escaped(&report.cleanup)
    )
}

fn results(report: &Report, page: &mut String) -> std::fmt::Result {
    writeln!(
        page,
        "| Benchmark | Samples | Wall time | CPU time | Peak memory | Metrics |\n|:--|--:|--:|--:|--:|:--|"
    )?;
    for result in &report.results {
        let [wall, cpu, memory] = [WALL, CPU, MEMORY].map(|metric| median(result, metric));
        let custom = result
            .samples
            .figures()
            .iter()
            .map(|metric| format!("{} {}", escaped(&metric.name), median(result, &metric.name)));
        writeln!(
            page,
            "| {} | {} | {wall} | {cpu} | {memory} | {} |",
            escaped(&result.label),
            result.samples.all.len(),
            custom.collect::<Vec<_>>().join(", ")
        )?;
    }
    Ok(())
}

/// The first row is the heading. The cells must be escaped already.
pub fn table(rows: &[Vec<String>]) -> String {
    let columns = rows.first().map(Vec::len);
    columns
        .map(|count| super::table::piped(rows, &format!("|{}\n", "---|".repeat(count))))
        .unwrap_or_default()
}
