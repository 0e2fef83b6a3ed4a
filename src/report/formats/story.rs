//! What `inspect` shows: a run's story at a glance, and what to do next.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use console::style;
use journal::{Nanos, Phase, Status};

use super::text;
use crate::public_names::Named;
use crate::report::model::{Report, Transition};
use crate::report::results::ResultStatus;
use crate::store::RunFolder;
use crate::table::wrapped;
use crate::words::{self, inert, local_time};
use crate::{progress, quoting};

const LOG_LINES: usize = 10;
const MAX_TRANSITIONS: usize = 14;

fn field(name: &str, value: &str) -> String {
    wrapped(&format!("  {} ", style(format!("{name:<9}")).dim()), &inert(value))
}

/// `run` is how to name the run in a command, with any flag that is needed to find it.
pub fn story(report: &Report, folder: &RunFolder, run: &str) -> String {
    let mut blocks = vec![facts(report, folder), timeline(report)];
    blocks.extend(text::findings(report));
    let waiting = report.results.iter().filter(|result| result.status == ResultStatus::NotRun).count();
    blocks.push(Vec::from_iter(
        (waiting > 0).then(|| format!("{} not started", words::count(waiting, "benchmark"))),
    ));
    blocks.extend([
        log_tail(report, folder),
        text::caveats(report),
        text::gate(report),
        [remains(report, folder), ending(report), text::troubles(report)].concat(),
        next(report, folder, run),
    ]);
    text::join(blocks)
}

fn facts(report: &Report, folder: &RunFolder) -> Vec<String> {
    let host = &report.host;
    let source = report
        .source
        .value()
        .map(|source| format!("{:.10}{}", source.commit, if source.dirty { ", dirty" } else { "" }));
    let cpu = host.cpu_model.unwrap_or("unknown CPU");
    let mut lines = vec![format!(
        "{}  {}",
        style(format!("Run {}", inert(report.run_id))).bold(),
        text::status(report.status).bold()
    )];
    lines.extend([field("asked", &report.invocation), field("in", &report.folder.to_string())]);
    lines.extend(source.map(|source| field("source", &source)));
    lines.push(field("host", &format!("{}, {} × {cpu}, Linux {}", host.name, host.cpus, host.kernel)));
    lines.push(field("evidence", &folder.path().to_string_lossy()));
    lines
}

fn timeline(report: &Report) -> Vec<String> {
    let end =
        if report.status == Status::Running { jiff::Timestamp::now() } else { report.details.last_event };
    let ends = report.timeline.iter().skip(1).map(|next| next.at).chain([end]);
    let mut lines: Vec<String> = (report.timeline.iter().zip(ends).enumerate())
        .map(|(index, (&Transition { phase, at }, until))| {
            // The phase in which its supervisor died did not last until the recovery.
            let until = if report.details.has_died && (at..until).contains(&end) { end } else { until };
            let length = Nanos(u64::try_from(until.as_nanosecond() - at.as_nanosecond()).unwrap_or(0));
            let name = if phase == Phase::Created && index > 0 { "resumed" } else { phase.name() };
            let lasted = if phase == Phase::Finished { String::new() } else { words::time(length) };
            format!("  {}  {name:<10}  {}", style(local_time(at)).dim(), style(lasted).dim())
                .trim_end()
                .to_owned()
        })
        .collect();
    if lines.len() > MAX_TRANSITIONS {
        lines.splice(MAX_TRANSITIONS / 2..lines.len() - MAX_TRANSITIONS / 2, ["  …".to_owned()]);
    }
    if report.details.has_died {
        let position = report.timeline.iter().filter(|one| one.at <= end).count().min(lines.len());
        lines.insert(
            position,
            format!(
                "  {}  {}",
                style(local_time(report.details.last_event)).dim(),
                style("last sign of life").red()
            ),
        );
    }
    lines
}

/// The log of what was running. A failure has shown its own output already.
fn log_tail(report: &Report, folder: &RunFolder) -> Vec<String> {
    let logs = report.details.logs_in_flight.iter().map(|log| folder.path().join(log));
    let latest = logs.filter_map(|log| Some((log.metadata().ok()?.modified().ok()?, log))).max();
    let Some((tail, log)) =
        latest.and_then(|(_, log)| Some((tail(&log).ok()?, log))).filter(|(tail, _)| !tail.is_empty())
    else {
        return Vec::new();
    };
    let heading =
        format!("End of {}", inert(&log.strip_prefix(folder.path()).unwrap_or(&log).to_string_lossy()));
    [heading].into_iter().chain(tail.lines().map(|line| format!("  {} {line}", style("│").dim()))).collect()
}

fn tail(log: &Path) -> std::io::Result<String> {
    let mut file = File::open(log)?;
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(4096)))?;
    file.read_to_end(&mut bytes)?;
    Ok(words::last_lines(&bytes, LOG_LINES))
}

/// The latest progress line of a run that did not pass, and what its workers left unfinished.
fn remains(report: &Report, folder: &RunFolder) -> Vec<String> {
    let latest = if report.status == Status::ChecksPassed { None } else { progress::latest_in(folder) };
    let workers = report.results.iter().filter_map(|result| result.worker.as_ref());
    let partials = workers.map(|worker| folder.path().join(&worker.partial)).filter_map(|path| {
        let size = words::size(journal::Bytes(path.metadata().ok()?.len()));
        let end = tail(&path).ok()?;
        Some(field(
            "partial",
            &format!(
                "{} ({size}) is kept, and not admitted; it ends: {}",
                path.display(),
                words::clip(end.lines().last().unwrap_or_default(), 120)
            ),
        ))
    });
    latest.map(|line| field("progress", &line.to_string())).into_iter().chain(partials).collect()
}

fn ending(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();
    if !report.in_flight.is_empty() {
        lines.push(field("in flight", &words::list(report.in_flight.iter().take(4), "or")));
    }
    lines.extend((!report.killed.is_empty()).then(|| field("killed", &words::list(report.killed, "and"))));
    lines.extend(report.stop_reason.as_ref().map(|reason| field("stopped", &format!("because {reason}"))));
    let grounds = report.cleanup_grounds.map(|grounds| format!(": {grounds}")).unwrap_or_default();
    let level =
        report.containment.map(|level| format!(" (contained by {})", level.name())).unwrap_or_default();
    lines.push(field("cleanup", &format!("{}{grounds}{level}", report.cleanup)));
    lines
}

fn next(report: &Report, folder: &RunFolder, run: &str) -> Vec<String> {
    let mut steps: Vec<(String, &str)> = Vec::new();
    if report.status == Status::Running {
        steps.push((format!("runproof watch {run}"), "follow it"));
    } else {
        if !report.details.is_at_rest {
            steps.push((format!("runproof recover {run}"), "end what it left, and write its report"));
        }
        if !report.owed_hooks.is_empty() {
            steps.push((format!("runproof recover --run-hooks {run}"), "run the owed hooks"));
        }
        if report.status.is_resumable() {
            steps.push((format!("runproof resume {run}"), "take the missing samples"));
        }
    }
    let logs = report
        .all_failures()
        .filter_map(|(_, failure)| failure.log.as_ref())
        .map(|log| folder.path().join(log.as_path()));
    steps.extend(
        logs.filter(|log| log.exists())
            .take(1)
            .map(|log| (format!("less {}", quoting::word(log)), "read the whole log")),
    );
    if steps.is_empty() {
        steps.push((format!("runproof inspect --json {run}"), "get every sample"));
    }
    let lines = steps.into_iter().map(|(command, why)| {
        format!("  {}  {}", style(inert(&command)).bold(), style(format!("# {why}")).dim())
    });
    ["Next".to_owned()].into_iter().chain(lines).collect()
}
