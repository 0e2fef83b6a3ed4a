//! What `inspect` shows: a run's story at a glance, and what to do next.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use console::style;
use journal::{Phase, Status, Timestamp};

use super::table::wrapped;
use super::{Report, ResultStatus, tasks_in_flight, text, timestamp};
use crate::progress;
use crate::quoting;
use crate::store::RunFolder;
use crate::words::{self, inert};

const LOG_LINES: usize = 10;
const MOST_TRANSITIONS: usize = 14;

pub fn local_time(time: Timestamp) -> String {
    timestamp(time).to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %T").to_string()
}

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
        [remains(report, folder), ending(report), text::troubles(report)].concat(),
        next(report, folder, run),
    ]);
    text::join(blocks)
}

fn facts(report: &Report, folder: &RunFolder) -> Vec<String> {
    let (origin, host) = (&report.state.origin, report.host);
    let source = origin
        .source
        .value()
        .map(|source| format!("{:.10}{}", source.commit, if source.is_dirty() { ", dirty" } else { "" }));
    let cpu = host.cpu_model.as_deref().unwrap_or("unknown CPU");
    let mut lines = vec![format!(
        "{}  {}",
        style(format!("Run {}", inert(report.run_id))).bold(),
        text::status(report.status).bold()
    )];
    lines.extend([field("asked", &report.invocation), field("in", &origin.folder.to_string())]);
    lines.extend(source.map(|source| field("source", &source)));
    lines.push(field("host", &format!("{}, {} × {cpu}, Linux {}", host.name, host.cpus, host.kernel)));
    lines.push(field("evidence", &folder.path().to_string_lossy()));
    lines
}

fn timeline(report: &Report) -> Vec<String> {
    let state = report.state;
    let end = if report.status == Status::Running { Timestamp::now() } else { state.last_event };
    let ends = state.timeline.iter().skip(1).map(|&(_, at)| at).chain([end]);
    let mut lines: Vec<String> = (state.timeline.iter().zip(ends).enumerate())
        .map(|(index, (&(phase, at), until))| {
            let name =
                if phase == Phase::Created && index > 0 { "resumed".into() } else { words::name_of(&phase) };
            let lasted = if phase == Phase::Finished { String::new() } else { words::time(until.0 - at.0) };
            format!("  {}  {name:<10}  {}", style(local_time(at)).dim(), style(lasted).dim())
                .trim_end()
                .to_owned()
        })
        .collect();
    if lines.len() > MOST_TRANSITIONS {
        lines.splice(MOST_TRANSITIONS / 2..lines.len() - MOST_TRANSITIONS / 2, ["  …".to_owned()]);
    }
    if state.phase != Phase::Finished && report.status == Status::Crashed {
        lines.push(format!(
            "  {}  {}",
            style(local_time(state.last_event)).dim(),
            style("last sign of life").red()
        ));
    }
    lines
}

/// The log of what was running. A failure has shown its own output already.
fn log_tail(report: &Report, folder: &RunFolder) -> Vec<String> {
    let logs = tasks_in_flight(report.state).into_iter().map(|task| folder.log(&report.state.plan, task));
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
    let (mut file, mut bytes) = (File::open(log)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(4096)))?;
    file.read_to_end(&mut bytes)?;
    Ok(words::last_lines(&bytes, LOG_LINES))
}

/// The latest progress line of a run that did not pass, and what its workers left unfinished.
fn remains(report: &Report, folder: &RunFolder) -> Vec<String> {
    let progress = progress::latest_in(folder).filter(|_| report.status != Status::ChecksPassed);
    let plan = &report.state.plan;
    let partials = plan.workers().map(|(id, _)| folder.worker(plan, id).partial()).filter_map(|path| {
        let (size, end) = (words::size(journal::Bytes(path.metadata().ok()?.len())), tail(&path).ok()?);
        Some(field(
            "partial",
            &format!(
                "{} ({size}) is kept, and not admitted; it ends: {}",
                path.display(),
                words::clip(end.lines().last().unwrap_or_default(), 120)
            ),
        ))
    });
    progress.map(|line| field("progress", &line.to_string())).into_iter().chain(partials).collect()
}

fn ending(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();
    if !report.in_flight.is_empty() {
        lines.push(field("in flight", &words::list(report.in_flight.iter().take(4), "or")));
    }
    lines.extend(report.stop_reason.as_ref().map(|reason| field("stopped", &format!("because {reason}"))));
    let grounds = report.cleanup_grounds.map(|grounds| format!(": {grounds}")).unwrap_or_default();
    let level = report
        .containment
        .map(|level| format!(" (contained by {})", words::name_of(&level)))
        .unwrap_or_default();
    lines.push(field("cleanup", &format!("{}{grounds}{level}", report.cleanup)));
    lines
}

fn next(report: &Report, folder: &RunFolder, run: &str) -> Vec<String> {
    let mut steps: Vec<(String, &str)> = Vec::new();
    if report.status == Status::Running {
        steps.push((format!("runproof watch {run}"), "follow it"));
    } else {
        if !report.state.is_at_rest() {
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
