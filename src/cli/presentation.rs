//! How a measuring command shows its results: on stdout, and in exported files.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use journal::Status;
use nix::unistd::{AccessFlags, access};

use super::common::Common;
use super::exit::Error;
use super::formats::{Format, deliver};
use super::terminal;
use crate::files;
use crate::report::Report;
use crate::report::formats::text;
use crate::report::outcome::Outcome;
use crate::words;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Style {
    #[default]
    Auto,
    /// No colour and no bar
    Basic,
    /// Colour and a bar, even without a terminal
    Full,
    Nocolor,
    /// Colour, and no bar
    Color,
    /// No output but errors
    None,
}

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Output")]
pub struct Presentation {
    /// The form of the results on stdout
    #[arg(long, default_value = "text", hide_possible_values = true)]
    format: Format,
    /// Colour and the progress bar
    #[arg(long, value_name = "TYPE", default_value = "auto")]
    pub style: Style,
    /// Also write hyperfine's JSON, version 2, to FILE; `-` is stdout
    #[arg(long, value_name = "FILE")]
    export_json: Option<PathBuf>,
    /// Also write CSV to FILE
    #[arg(long, value_name = "FILE")]
    export_csv: Option<PathBuf>,
    /// Also write Markdown to FILE
    #[arg(long, value_name = "FILE")]
    export_markdown: Option<PathBuf>,
    /// Also write an Asciidoc table to FILE
    #[arg(long, value_name = "FILE")]
    export_asciidoc: Option<PathBuf>,
    /// Also write an Org table to FILE
    #[arg(long, value_name = "FILE")]
    export_orgmode: Option<PathBuf>,
    /// Afterwards, read back and check everything that was written, as `verify` does
    #[arg(long)]
    pub validate: bool,
}

impl Presentation {
    fn exports(&self) -> impl Iterator<Item = (&Path, Format)> {
        let all = [
            (&self.export_json, Format::HyperfineJson),
            (&self.export_csv, Format::Csv),
            (&self.export_markdown, Format::ExportedMarkdown),
            (&self.export_asciidoc, Format::Asciidoc),
            (&self.export_orgmode, Format::Orgmode),
        ];
        all.into_iter().filter_map(|(file, format)| Some((file.as_deref()?, format)))
    }

    /// Those layouts have samples and no verdicts, and duets would leave them few.
    pub fn has_hyperfines_layout(&self) -> bool {
        self.exports().next().is_some()
            || matches!(self.format, Format::HyperfineJson | Format::Csv | Format::Asciidoc | Format::Orgmode)
    }

    /// What goes to stdout besides an export.
    fn format(&self, common: &Common) -> Option<Format> {
        let is_taken = self.exports().any(|(file, _)| file.as_os_str() == "-");
        let is_silent = self.style == Style::None && self.format == Format::Text;
        if common.json { Some(Format::Json) } else { (!is_taken && !is_silent).then_some(self.format) }
    }

    /// Whether stdout is for people, so that a workload's output may go there too.
    pub fn is_for_people(&self, common: &Common) -> bool {
        !common.json && self.format == Format::Text && self.exports().all(|(file, _)| file.as_os_str() != "-")
    }

    /// Sets the style, and refuses an export that could not be written once the measuring is done.
    pub fn prepare(&self, common: &Common) -> Result<(), Error> {
        if self.style != Style::Auto {
            let has_colour = matches!(self.style, Style::Full | Style::Color);
            console::set_colors_enabled(has_colour);
            console::set_colors_enabled_stderr(has_colour);
        }
        for (file, _) in self.exports() {
            let folder =
                file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
            let problem = match file.metadata() {
                _ if file.as_os_str() == "-" => common.json.then_some("--json has stdout already"),
                Ok(there) if there.is_dir() => Some("it is a folder"),
                Ok(there) if !there.is_file() || files::is_descriptor(file) => None,
                _ => access(&folder.join("."), AccessFlags::W_OK).err().map(nix::errno::Errno::desc),
            };
            problem.map_or(Ok(()), |problem| {
                Err(Error::usage(format!("{} cannot be written: {problem}", file.display())))
            })?;
        }
        Ok(())
    }

    pub fn show(&self, common: &Common, report: &Report) -> Result<(), Error> {
        // Whoever reads stderr alone should still learn what went wrong.
        if !io::stdout().is_terminal() || self.format(common) != Some(Format::Text) {
            let has_failed = matches!(report.status, Status::Failed | Status::Unsupported);
            for (benchmark, failure) in has_failed.then(|| report.all_failures()).into_iter().flatten() {
                let whose = benchmark.map(|label| words::inert(label) + ": ").unwrap_or_default();
                let tail: String = failure.output_tail.lines().flat_map(|line| ["\n  ", line]).collect();
                terminal::to_stderr(&format!("error: {whose}{}{tail}", words::inert(&failure.message)));
            }
        }
        let format = self.format(common);
        if format != Some(Format::Text) && report.outcome != Outcome::Passed {
            terminal::to_stderr(&text::brief(report));
        } else if report.outcome > Outcome::Regressed
            && !io::stdout().is_terminal()
            && report.stop_reason.is_some()
        {
            terminal::to_stderr(&words::inert(&report.headline));
        }
        format.map_or(Ok(()), |format| deliver(None, |out| format.write(report, out)).map(drop))
    }

    /// One that fails does not keep the others from being written.
    pub fn export(&self, report: &Report) -> Result<(), Error> {
        let has_colour = console::colors_enabled();
        let write = |(file, format): (&Path, Format)| deliver(Some(file), |out| format.write(report, out));
        let exported: Vec<_> = self.exports().map(write).collect();
        console::set_colors_enabled(has_colour);
        exported.into_iter().try_for_each(|written| written.map(drop))
    }
}
