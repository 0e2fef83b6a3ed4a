//! What `inspect` shows: the summary, and then the run's circumstances and its timeline.

use console::style;

use super::text;
use crate::public_names::Named;
use crate::quoting;
use crate::report::circumstances::{self, Moment};
use crate::report::model::Report;
use crate::report::outcome::{NextStep, Outcome};
use crate::report::results::ResultStatus;
use crate::store::RunFolder;
use crate::table::wrapped;
use crate::words::{self, inert, local_time};

const MAX_MOMENTS: usize = 14;

fn field(name: &str, value: &str) -> String {
    wrapped(&format!("  {} ", style(format!("{name:<9}")).dim()), &inert(value))
}

pub fn story(report: &Report, folder: &RunFolder) -> String {
    let mut blocks = vec![text::opening(report, &next(report, folder))];
    blocks.extend(text::findings(report));
    let waiting = report.results.iter().filter(|result| result.status == ResultStatus::NotRun).count();
    blocks.push(Vec::from_iter(
        (waiting > 0).then(|| format!("{} not started", words::count(waiting, "benchmark"))),
    ));
    blocks.extend([log_tail(report, folder), text::caveats(report), facts(report, folder), timeline(report)]);
    text::join(blocks)
}

fn facts(report: &Report, folder: &RunFolder) -> Vec<String> {
    let facts = [
        vec![("status", report.status.name().into())],
        circumstances::origin(report, Some(folder)),
        circumstances::remains(report, folder),
        circumstances::ending(report),
    ];
    let heading = style(format!("Run {}", inert(report.run_id))).bold().to_string();
    [heading].into_iter().chain(facts.concat().iter().map(|(name, value)| field(name, value))).collect()
}

fn timeline(report: &Report) -> Vec<String> {
    let line = |moment: &Moment| {
        let name = if moment.is_death { style(moment.name).red() } else { style(moment.name) };
        let lasted = moment.lasted.map(|time| style(words::time(time)).dim().to_string()).unwrap_or_default();
        format!("  {}  {name:<10}  {lasted}", style(local_time(moment.at)).dim()).trim_end().to_owned()
    };
    let mut lines: Vec<String> = circumstances::timeline(report).iter().map(line).collect();
    if lines.len() > MAX_MOMENTS {
        lines.splice(MAX_MOMENTS / 2..lines.len() - MAX_MOMENTS / 2, ["  …".to_owned()]);
    }
    lines
}

fn log_tail(report: &Report, folder: &RunFolder) -> Vec<String> {
    let Some((log, tail)) = circumstances::log_tail(report, folder) else { return Vec::new() };
    let lines = tail.lines().map(|line| format!("  {} {line}", style("│").dim()));
    [format!("End of {}", inert(&log))].into_iter().chain(lines).collect()
}

/// The report's own steps, of which this view is one, and the log of what failed.
fn next(report: &Report, folder: &RunFolder) -> Vec<NextStep> {
    let logs = report.all_failures().filter_map(|(_, failure)| failure.log.as_ref());
    let log = logs.map(|log| folder.path().join(log.as_path())).find(|log| log.exists());
    let read = log.map(|log| NextStep::new("read the whole log", format!("less {}", quoting::word(log))));
    let own = report.next.iter().filter(|step| !step.command.starts_with("runproof inspect "));
    own.cloned().chain(read.filter(|_| report.outcome != Outcome::Passed)).collect()
}
