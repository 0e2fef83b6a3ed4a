//! The formats that every command with a report shares, and where they are written.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::Path;

use clap::ValueEnum;
use journal::Better;

use super::exit::{CommandResult, Error, Exit};
use super::terminal;
use crate::files;
use crate::packets::HarnessReport;
use crate::report::formats::{csv, folded, html, hyperfine, junit, markdown, markup, text, trackers};
use crate::report::{Report, RunKind};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    /// Fit for a pull request
    Markdown,
    /// The same, but for `bench` it is hyperfine's table
    #[value(skip)]
    ExportedMarkdown,
    /// Raw measurements and scores, iteration by iteration
    HarnessJson,
    HarnessYaml,
    /// A self-contained page
    Html,
    /// The chart that the page opens with
    Svg,
    Csv,
    /// As `hyperfine --export-json` writes it
    HyperfineJson,
    Asciidoc,
    Orgmode,
    Junit,
    /// The Bencher Metric Format
    Bencher,
    /// With --output, a folder of one file for each direction
    GithubActionBenchmark,
    /// The stacks of each explanation, for flame graph viewers
    Folded,
}

impl Format {
    pub fn write(self, report: &Report, out: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::Text => out.write_all(text::summary(report).as_bytes()),
            Self::Json => terminal::write_json(out, report),
            Self::ExportedMarkdown if report.kind == RunKind::Bench => {
                out.write_all(markup::markdown(report).as_bytes())
            }
            Self::Markdown | Self::ExportedMarkdown => out.write_all(markdown::markdown(report).as_bytes()),
            Self::HarnessJson => terminal::write_json(out, &HarnessReport::of(report).as_json()),
            Self::Html => out.write_all(html::html(report, None).as_bytes()),
            Self::Svg => out.write_all(html::svg(report).as_bytes()),
            Self::Csv => csv::write(report, out),
            Self::HyperfineJson => terminal::write_json(out, &hyperfine::json(report)),
            Self::Asciidoc => out.write_all(markup::asciidoc(report).as_bytes()),
            Self::Orgmode => out.write_all(markup::orgmode(report).as_bytes()),
            Self::Folded => folded::write(report, out),
            Self::Junit => junit::write(report, out),
            Self::Bencher => terminal::write_json(out, &trackers::bencher(report)),
            Self::GithubActionBenchmark => {
                terminal::write_json(out, &trackers::github_action_benchmark(report, Better::Lower))
            }
            Self::HarnessYaml => out.write_all(HarnessReport::of(report).as_yaml()?.as_bytes()),
        }
    }
}

/// Writes to a file that the user has named, or else to stdout.
pub fn deliver(file: Option<&Path>, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> CommandResult {
    match file.filter(|file| !["-", "/dev/stdout"].iter().any(|stdout| file.as_os_str() == *stdout)) {
        None => terminal::to_stdout(write)?,
        Some(file) => {
            console::set_colors_enabled(false);
            // A stream or a device cannot be replaced, and a link should stay one.
            let written = match file.canonicalize().unwrap_or_else(|_| file.to_owned()) {
                special if files::is_descriptor(file) || (special.exists() && !special.is_file()) => {
                    OpenOptions::new().append(true).open(file).and_then(|mut out| write(&mut out))
                }
                regular => files::write_atomically(&regular, write).map_err(|error| error.source),
            };
            written.map_err(|error| Error::usage(format!("{}: {error}", file.display())))?;
        }
    }
    Ok(Exit::Success)
}
