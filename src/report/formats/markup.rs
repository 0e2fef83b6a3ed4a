//! The table of hyperfine's markup exports: each command's first metric, and its change from the first.

use journal::{Status, Verdict};

use super::hyperfine::summary;
use crate::metrics::{MetricId, shown};
use crate::public_names::Named;
use crate::report::model::Report;
use crate::report::results::BenchmarkResult;
use crate::table::{escaped, piped};
use crate::words::{self, inert};

/// The heading, then the rows. `code` makes a command safe for the markup.
fn rows(report: &Report, code: fn(&str) -> String) -> Vec<[String; 4]> {
    let primary = &shown::or_default(report.details.shown)[0];
    let metric = shown::metric(primary);
    let title = shown::title(metric);
    let (unit, size) =
        shown::unit(primary, report.results.iter().find_map(|result| Some(summary(result, metric)?.mean)));
    let row = |result: &BenchmarkResult| {
        let digits = if size >= 1.0 && unit.len() == 1 { 3 } else { 1 };
        let mean = summary(result, metric).map_or("—".into(), |one| {
            let spread = one
                .sample_stddev()
                .map(|stddev| format!(" ± {:.digits$}", stddev / size))
                .unwrap_or_default();
            format!("{:.digits$}{spread}", one.mean / size)
        });
        let comparison = report.comparisons_of(result).iter().find(|one| one.metric == metric);
        let (change, factor) = comparison.and_then(|one| Some((one, one.ratio?))).map_or_else(
            Default::default,
            |(one, ratio)| {
                // hyperfine says "more" and "less" of anything but wall time.
                let word = |other| if metric == MetricId::Wall { one.word() } else { other };
                let factor = match one.verdict {
                    Verdict::Slower => format!("({ratio:.2}x {})", word("more")),
                    Verdict::Faster => format!("({:.2}x {})", 1.0 / ratio, word("less")),
                    Verdict::Same | Verdict::Inconclusive => format!("({})", one.word()),
                };
                (words::signed(ratio), factor)
            },
        );
        [code(&inert(&result.label)), mean, change, factor]
    };
    [["Command".into(), format!("Mean {title} [{unit}]"), "Change".into(), "Factor".into()]]
        .into_iter()
        .chain(report.results.iter().map(row))
        .collect()
}

fn partial(report: &Report) -> String {
    if report.status == Status::ChecksPassed {
        String::new()
    } else {
        format!(
            "\nThese results are partial: the run's status is {}.\n",
            report.status.name().replace('_', " ")
        )
    }
}

pub fn markdown(report: &Report) -> String {
    // A code span cannot hold every letter safely within a table.
    let code = |text: &str| {
        if text.contains(['`', '|', '<', '\\']) { escaped(text) } else { format!("`{text}`") }
    };
    piped(&rows(report, code), "|:---|---:|---:|:---|\n") + &partial(report)
}

pub fn orgmode(report: &Report) -> String {
    let code =
        |text: &str| format!("={}=", text.trim().replace('|', "=\\vert{}=").replace("= ", "=\u{200b} "));
    piped(&rows(report, code), "|--+--+--+--|\n") + &partial(report)
}

pub fn asciidoc(report: &Report) -> String {
    let code = |text: &str| {
        let is_plain = text.chars().all(|letter| letter.is_alphanumeric() || " ./=,".contains(letter));
        if is_plain {
            format!("`{text}`")
        } else {
            format!("`pass:c[{}]`", text.replace(']', "\\]").replace('|', "\\|"))
        }
    };
    let cells = rows(report, code)
        .into_iter()
        .map(|row| row.map(|cell| format!("| {cell}").trim_end().to_owned() + "\n").concat());
    format!("[cols=\"<,>,>,<\"]\n|===\n{}|===\n{}", cells.collect::<Vec<_>>().join("\n"), partial(report))
}
