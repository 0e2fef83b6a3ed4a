//! A report fit for a pull request.

use std::fmt::Write;

use journal::{Severity, SideRole, Verdict};

use super::{markup, tables};
use crate::metrics::MetricId;
use crate::public_names::Named;
use crate::report::comparisons::{ComparisonResult, Method};
use crate::report::gate::ReasonReport;
use crate::report::model::{Report, RunKind};
use crate::report::provenance::SideReport;
use crate::report::results::BenchmarkResult;
use crate::table::escaped;
use crate::words;

/// A metric's median, with its unit.
fn median(result: &BenchmarkResult, metric: MetricId) -> String {
    let Some(summary) = result.summary.as_ref().and_then(|all| all.get(&metric)) else { return "—".into() };
    escaped(&words::figure(summary.figures.median, summary.unit))
}

fn verdict(one: &ComparisonResult) -> String {
    let word = one.word();
    let marked = match one.verdict {
        Verdict::Slower => format!("🔴 **{word}**"),
        Verdict::Faster => format!("🟢 **{word}**"),
        Verdict::Same => word.into(),
        Verdict::Inconclusive => format!("🟡 {word}"),
    };
    format!(
        "{marked}{}",
        match one.method {
            Method::Unpaired => " (unpaired)",
            Method::Identical => " (identical files)",
            Method::Duets => " (duets)",
            Method::Rounds | Method::Blocks => "",
        }
    )
}

fn headline(report: &Report) -> String {
    let count = |wanted| report.comparisons.iter().filter(|one| one.gating && one.verdict == wanted).count();
    let verdicts = [Verdict::Slower, Verdict::Faster, Verdict::Same, Verdict::Inconclusive]
        .map(|verdict| (count(verdict), verdict.name()));
    let counts = verdicts.into_iter().chain([(report.all_failures().count(), "failed")]);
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
    if report.kind == RunKind::Bench {
        write!(page, "{}", markup::markdown(report))?;
        let lines =
            report.explanations.iter().flat_map(|one| one.lines().into_iter().map(move |line| (one, line)));
        return lines.into_iter().try_for_each(|(one, line)| {
            writeln!(page, "\n- {}: {}", escaped(&one.candidate), escaped(&line))
        });
    }
    writeln!(page, "### {}: {}\n", escaped(report.name.unwrap_or("Benchmarks")), headline(report))?;
    let named = |side: &SideReport| {
        format!("**{}** ({:.10})", escaped(side.label), side.commit.unwrap_or("no commit"))
    };
    if let (Some(before), Some(after), 2) =
        (report.side(SideRole::Baseline), report.side(SideRole::Candidate), report.sides.len())
    {
        writeln!(page, "{} compared with {}.\n", named(after), named(before))?;
    }
    if let Some(gate) = &report.gate {
        writeln!(page, "**Gate {}:** {}.\n", gate.outcome.name(), escaped(&gate.meaning()))?;
        let unproven = gate.unproven.iter().map(|what| format!("not proven: {what}"));
        for line in gate.reasons.iter().map(ReasonReport::sentence).chain(unproven) {
            writeln!(page, "- {}\n", escaped(&line))?;
        }
    }
    if let Some(night) = &report.night {
        for sentence in night.sentences() {
            writeln!(page, "- {}\n", escaped(&sentence))?;
        }
        for alarm in &night.alarms {
            writeln!(page, "- **{}**", escaped(&alarm.heading()))?;
            alarm.details().iter().try_for_each(|line| writeln!(page, "  - {}", escaped(line)))?;
            writeln!(page)?;
        }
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
    for one in report.comparisons.iter().filter(|one| one.is_news) {
        let [before, after] = [one.pair.baseline, one.pair.candidate].map(|id| report.result(id));
        let name = if report.sides.len() == 2 {
            escaped(&after.planned.title)
        } else {
            format!("{} against {}", escaped(&after.label), escaped(&before.label))
        };
        let metric = escaped(one.metric.in_words());
        let change = one.ratio.map_or("—".into(), words::signed);
        let interval = one.interval().unwrap_or("—".into());
        writeln!(
            page,
            "| {name} | {metric} | {} | {} | {change} | {interval} | {} |",
            median(before, one.metric),
            median(after, one.metric),
            verdict(one)
        )?;
    }
    for explained in &report.explanations {
        writeln!(page, "\n**{}**\n", escaped(&report.result(explained.pair.candidate).planned.title))?;
        explained.lines().iter().try_for_each(|line| writeln!(page, "- {}", escaped(line)))?;
    }
    if report.comparisons.is_empty() {
        results(report, page)?;
    } else {
        writeln!(page, "\n<details><summary>All figures</summary>\n")?;
        results(report, page)?;
        writeln!(page, "\n</details>")?;
    }
    page.push_str(&tables::markdown(report));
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
        escaped(report.status.name()),
        escaped(report.cleanup)
    )
}

fn results(report: &Report, page: &mut String) -> std::fmt::Result {
    writeln!(
        page,
        "| Benchmark | Samples | Wall time | CPU time | Peak memory | Metrics |\n|:--|--:|--:|--:|--:|:--|"
    )?;
    for result in &report.results {
        let [wall, cpu, memory] =
            [MetricId::Wall, MetricId::Cpu, MetricId::PeakMemory].map(|metric| median(result, metric));
        let custom = result.samples.figures().iter().map(|metric| {
            format!("{} {}", escaped(&metric.name), median(result, MetricId::of(&metric.name)))
        });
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
