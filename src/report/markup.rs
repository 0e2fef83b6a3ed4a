//! The table of hyperfine's markup exports: each command's first metric, and its change from the first.

use journal::{Status, Verdict};

use super::hyperfine::{sample_stddev, summary};
use super::table::piped;
use super::{BenchmarkResult, Report, sentences};
use crate::metrics::shown;
use crate::words::{self, inert};

/// The heading, then the rows. `code` makes a command safe for the markup.
fn rows(report: &Report, code: fn(&str) -> String) -> Vec<[String; 4]> {
    let primary = &shown::chosen(&report.state.plan)[0];
    let (title, compared) = (shown::describe(&primary.metric).0, shown::own_name(&primary.metric));
    let (unit, size) = shown::unit(
        primary,
        report.results.iter().find_map(|result| Some(summary(result, &primary.metric)?.mean)),
    );
    let row = |(position, result): (usize, &BenchmarkResult)| {
        let digits = if size >= 1.0 && unit.len() == 1 { 3 } else { 1 };
        let mean = summary(result, &primary.metric).map_or("—".into(), |one| {
            let spread = sample_stddev(&one)
                .map(|stddev| format!(" ± {:.digits$}", stddev / size))
                .unwrap_or_default();
            format!("{:.digits$}{spread}", one.mean / size)
        });
        let comparison = report.comparisons_of(position).iter().find(|one| one.metric == compared);
        let (change, factor) = comparison.and_then(|one| Some((one, one.ratio?))).map_or_else(
            Default::default,
            |(one, ratio)| {
                let factor = match (one.verdict, compared == crate::metrics::WALL) {
                    (Verdict::Slower, is_time) => {
                        format!("({ratio:.2}x {})", if is_time { "slower" } else { "more" })
                    }
                    (Verdict::Faster, is_time) => {
                        format!("({:.2}x {})", 1.0 / ratio, if is_time { "faster" } else { "less" })
                    }
                    (verdict, _) => format!("({})", words::name_of(&verdict)),
                };
                (sentences::signed(ratio), factor)
            },
        );
        [code(&inert(&result.label)), mean, change, factor]
    };
    [["Command".into(), format!("Mean {title} [{unit}]"), "Change".into(), "Factor".into()]]
        .into_iter()
        .chain(report.results.iter().enumerate().map(row))
        .collect()
}

fn partial(report: &Report) -> String {
    if report.status == Status::ChecksPassed {
        String::new()
    } else {
        format!(
            "\nThese results are partial: the run's status is {}.\n",
            words::name_of(&report.status).replace('_', " ")
        )
    }
}

pub fn markdown(report: &Report) -> String {
    // A code span cannot hold every letter safely within a table.
    let code = |text: &str| {
        if text.contains(['`', '|', '<', '\\']) {
            super::markdown::escaped(text)
        } else {
            format!("`{text}`")
        }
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
