//! `runproof report`, and the formats that every command with a report shares.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::{Args, ValueEnum};

use journal::Better;

use super::exit::{Error, Exit};
use super::{Common, Outcome, terminal};
use crate::engine::recover::{self, Snapshot};
use crate::harness::HarnessReport;
use crate::pages;
use crate::report::{Report, ci, hyperfine, markdown, markup, text};
use crate::store::write_atomically;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    /// Fit for a pull request
    Markdown,
    /// Raw measurements and scores, iteration by iteration
    HarnessJson,
    HarnessYaml,
    /// A self-contained page
    Html,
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
}

impl Format {
    pub fn write(self, report: &Report, out: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::Text => out.write_all(text::summary(report).as_bytes()),
            Self::Json => terminal::write_json(out, report),
            Self::Markdown => out.write_all(markdown::markdown(report).as_bytes()),
            Self::HarnessJson => terminal::write_json(out, &HarnessReport::of(report).as_json()),
            Self::Html => out.write_all(pages::run::html(report).as_bytes()),
            Self::Csv => hyperfine::csv(report, out),
            Self::HyperfineJson => terminal::write_json(out, &hyperfine::json(report)),
            Self::Asciidoc => out.write_all(markup::asciidoc(report).as_bytes()),
            Self::Orgmode => out.write_all(markup::orgmode(report).as_bytes()),
            Self::Junit => ci::junit(report, out),
            Self::Bencher => terminal::write_json(out, &ci::bencher(report)),
            Self::GithubActionBenchmark => {
                terminal::write_json(out, &ci::github_action_benchmark(report, Better::Lower))
            }
            Self::HarnessYaml => out.write_all(HarnessReport::of(report).as_yaml()?.as_bytes()),
        }
    }
}

#[derive(Args)]
pub struct Render {
    /// An id or the start of one, `latest`, or the path of a run's folder
    #[arg(default_value = "latest")]
    run: PathBuf,
    #[arg(long, default_value = "text")]
    format: Format,
    /// Write to this file instead of stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Render {
    pub(super) fn run(self, common: &Common) -> Outcome {
        let Snapshot { state, supervised } = recover::snapshot(&common.find_whole_run(&self.run)?)?;
        let (report, format) =
            (Report::new(&state, supervised), if common.json { Format::Json } else { self.format });
        if let Some(folder) = self.output.as_ref().filter(|_| format == Format::GithubActionBenchmark) {
            std::fs::create_dir_all(folder)
                .map_err(|error| Error::usage(format!("{}: {error}", folder.display())))?;
            for (name, direction) in
                [("customSmallerIsBetter.json", Better::Lower), ("customBiggerIsBetter.json", Better::Higher)]
            {
                deliver(Some(&folder.join(name)), |out| {
                    terminal::write_json(out, &ci::github_action_benchmark(&report, direction))
                })?;
            }
            return Ok(Exit::Success);
        }
        deliver(self.output.as_deref(), |out| format.write(&report, out))
    }
}

/// Writes to a file that the user has named, or else to stdout.
pub fn deliver(
    file: Option<&std::path::Path>,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Outcome {
    match file.filter(|file| file.as_os_str() != "-") {
        None => terminal::to_stdout(write)?,
        Some(file) => {
            console::set_colors_enabled(false);
            // A device or a pipe cannot be replaced, and a link should stay one.
            let written = match file.canonicalize().unwrap_or_else(|_| file.to_owned()) {
                special if special.exists() && !special.is_file() => {
                    std::fs::File::create(file).and_then(|mut out| write(&mut out))
                }
                regular => write_atomically(&regular, write).map_err(|error| error.source),
            };
            written.map_err(|error| Error::usage(format!("{}: {error}", file.display())))?;
        }
    }
    Ok(Exit::Success)
}
