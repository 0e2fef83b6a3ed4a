//! `runproof history`

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde::Serialize;

use crate::cli::common::Common;
use crate::cli::exit::CommandResult;
use crate::cli::formats::deliver;
use crate::cli::terminal;
use crate::history::series::{self, Series};
use crate::history::{page, text};
use crate::metrics::MetricId;
use crate::report::SCHEMA;
use crate::store::RunFilter;
use crate::words;

#[derive(Args)]
pub struct History {
    /// The benchmarks to show [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Show only this metric, such as `wall_ns`; may be repeated
    #[arg(long)]
    metric: Vec<String>,
    /// Show the whole store's runs, not only this project's
    #[arg(long)]
    all: bool,
    #[arg(long, default_value = "text")]
    format: Format,
    /// Write to this file instead of stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Html,
}

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    series: &'a [Series<'a>],
}

pub fn tell_of_damage(history: &series::History) {
    for damage in &history.damaged {
        terminal::to_stderr(&words::inert(&format!("warning: history leaves out {damage}")));
    }
}

impl History {
    pub(super) fn run(self, common: &Common) -> CommandResult {
        let history = series::History::load(
            &common.store()?,
            &if self.all { RunFilter::Store } else { RunFilter::here() },
        )?;
        tell_of_damage(&history);
        let metrics: Vec<String> = self
            .metric
            .iter()
            .flat_map(|name| [name, MetricId::of_either_name(name).name()])
            .map(Into::into)
            .collect();
        let is_among = |wanted: &[String], names: &[&String]| {
            wanted.is_empty() || names.iter().any(|name| wanted.contains(name))
        };
        let series = history.series(|_, one, figure| {
            is_among(&self.names, &[&one.name, &one.title]) && is_among(&metrics, &[&figure.metric])
        });
        deliver(self.output.as_deref(), |out| match if common.json { Format::Json } else { self.format } {
            Format::Text if series.is_empty() => writeln!(out, "No run that passed has measured that yet."),
            Format::Text => out.write_all(text::text(&series).as_bytes()),
            Format::Json => terminal::write_json(out, &Document { schema: SCHEMA, series: &series }),
            Format::Html => out.write_all(page::html(&history, &series).as_bytes()),
        })
    }
}
