//! `runproof history`

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use journal::{Nanos, Timestamp};
use serde::Serialize;

use crate::cli::common::{self, Common};
use crate::cli::exit::{CommandResult, Error, Exit};
use crate::cli::formats::deliver;
use crate::cli::terminal;
use crate::history::overview::Overview;
use crate::history::project::Project;
use crate::history::selection::{self, Selected, Selection, Since};
use crate::history::series::{self, Series, Source};
use crate::history::timeline;
use crate::history::{markdown, page, text};
use crate::metrics::MetricId;
use crate::report::{RunKind, SCHEMA};
use crate::suite::revisions;
use crate::table::wrapped;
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
    /// Show the ancestors of this branch or revision [default: HEAD]
    #[arg(long, value_name = "REV", conflicts_with = "all")]
    branch: Option<String>,
    /// Start at a date such as 2027-01-31, an age such as 30d, or a revision
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    /// Show `bench` runs too, in a project that has a suite
    #[arg(long)]
    bench: bool,
    /// [default: text]
    #[arg(long)]
    format: Option<Format>,
    /// Write to this file instead of stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write a folder for a static host: the page as `index.html`, and a report for each run
    #[arg(long, value_name = "DIR", conflicts_with = "output")]
    output_dir: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
    /// Last night and what is open, for a chat
    Markdown,
    Html,
}

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    series: &'a [Series<'a>],
}

pub fn tell_of_damage(history: &timeline::History) {
    for damage in &history.damaged {
        terminal::to_stderr(&words::inert(&format!("warning: history leaves out {damage}")));
    }
}

impl History {
    pub(super) fn run(self, common: &Common) -> CommandResult {
        if self.output_dir.is_some()
            && (common.json || self.format.is_some_and(|format| format != Format::Html))
        {
            return Err(Error::usage("--output-dir writes HTML pages; -o FILE takes the other formats"));
        }
        if let Some(folder) = self.output.as_ref().filter(|path| path.is_dir()) {
            return Err(Error::usage(format!(
                "{} is a folder; --output-dir writes the pages into one",
                folder.display()
            )));
        }
        let history = timeline::History::load(&common.store()?)?;
        tell_of_damage(&history);
        let here = Project::here();
        let commit = |name: &str| match here.as_ref().and_then(|project| project.repository.as_ref()) {
            Some(repository) => revisions::commit(repository, name).map_err(Error::usage),
            None => Err(Error::usage(format!(
                "`{name}` is no revision, since this folder is in no git repository"
            ))),
        };
        let tip = self.branch.as_deref().map(commit).transpose()?;
        let time = self.since.as_deref().map(time).transpose()?.flatten();
        let first = self.since.as_deref().filter(|_| time.is_none()).map(commit).transpose()?;
        let is_of_suite = |name: &String| {
            let mut suites = history.runs.iter().filter(|(head, _)| head.kind != RunKind::Bench);
            suites.any(|(_, measured)| measured.iter().any(|one| one.is_called(name)))
        };
        let selection = Selection {
            branch: self.branch.as_deref().zip(tip.as_deref()),
            since: time.map(Since::Time).or(first.as_deref().map(Since::Commit)),
            with_bench: self.bench || self.all || !self.names.iter().all(is_of_suite),
        };
        let is_whole_store = self.all || here.is_none();
        let projects =
            if is_whole_store { selection::projects(&history) } else { here.into_iter().collect() };
        let selected = selection.select(&history, &projects, is_whole_store).map_err(Error::usage)?;
        if let Some(first) = &first
            && selected.timelines.iter().all(|one| one.ancestry.position(first).is_none())
            && selected.timelines.iter().any(|one| !one.trees.is_empty())
        {
            return Err(Error::usage(format!(
                "--since: {first:.10} is no ancestor of the commit that is shown"
            )));
        }
        self.show(common, &history, &selected)
    }

    fn show(&self, common: &Common, history: &timeline::History, selected: &Selected) -> CommandResult {
        let metrics: Vec<&str> =
            self.metric.iter().flat_map(|name| [name, MetricId::of_either_name(name).name()]).collect();
        let sources: Vec<Source> = selected.timelines.iter().map(Source::new).collect();
        let series = series::all(
            &sources,
            &|one| self.names.is_empty() || self.names.iter().any(|name| one.is_called(name)),
            &|figure| metrics.is_empty() || metrics.contains(&figure.metric.as_str()),
        );
        let store = common.store()?;
        let overview = || Overview::new(&store, history, selected, &series);
        if let Some(folder) = &self.output_dir {
            let overview = overview();
            page::folder::write(folder, &store, &overview, page::html(&overview, &series, true))
                .map_err(Error::usage)?;
            return Ok(Exit::Success);
        }
        deliver(self.output.as_deref(), |out| {
            match if common.json { Format::Json } else { self.format.unwrap_or(Format::Text) } {
                Format::Text => {
                    let text = text::text(&overview(), &series, !self.names.is_empty(), common.verbose > 0);
                    out.write_all((text + &left_out(selected)).as_bytes())
                }
                Format::Markdown => out.write_all(markdown::markdown(&overview(), &series).as_bytes()),
                Format::Json => terminal::write_json(out, &Document { schema: SCHEMA, series: &series }),
                Format::Html => out.write_all(page::html(&overview(), &series, false).as_bytes()),
            }
        })
    }
}

/// `None` if the text must be a revision.
fn time(text: &str) -> Result<Option<Timestamp>, Error> {
    if let Ok(date) = common::date(text) {
        return Ok(Some(Timestamp(Nanos(date.as_nanosecond().try_into().unwrap_or(0)))));
    }
    // An abbreviated commit may look like an age, as `12345d` does.
    let is_age = text.starts_with(|first: char| first.is_ascii_digit())
        && text.ends_with(char::is_alphabetic)
        && (text.len() < 6 || !text.bytes().all(|byte| byte.is_ascii_hexdigit()));
    match common::age(text) {
        Ok(age) if is_age => Ok(Some(Timestamp(Timestamp::now().0 - age.0))),
        Err(error @ crate::suite::values::ValueError::MinuteOrMonth(_)) => {
            Err(Error::usage(format!("--since: {error}")))
        }
        _ => Ok(None),
    }
}

fn left_out(selected: &Selected) -> String {
    let both = [
        (selected.elsewhere, "of other branches, or of rewritten commits; --branch shows a branch"),
        (selected.ad_hoc, "of `bench`; --bench shows those"),
    ];
    let line = |(count, why): (usize, &str)| {
        format!(
            "{}\n",
            console::style(wrapped("", &format!("Left out: {} {why}.", words::count(count, "run")))).dim()
        )
    };
    both.into_iter().filter(|(count, _)| *count > 0).map(line).collect()
}
