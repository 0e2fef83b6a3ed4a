//! What `inspect` and the page tell of a run besides its figures: where it ran, its timeline, and what it left.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use journal::{FailureKind, Nanos, Phase, Status};

use super::failure::FailureReport;
use super::gate::{GateReport, LimitReport};
use super::model::{Report, RunKind, Transition};
use super::provenance::SideReport;
use crate::public_names::Named;
use crate::store::RunFolder;
use crate::{progress, words};

const LOG_LINES: usize = 10;

/// A name, and its value.
pub type Fact = (&'static str, String);

pub struct Moment {
    pub at: jiff::Timestamp,
    pub name: &'static str,
    /// `None` for an end.
    pub lasted: Option<Nanos>,
    pub is_death: bool,
}

pub fn origin(report: &Report, folder: Option<&RunFolder>) -> Vec<Fact> {
    let host = &report.host;
    let source = report
        .source
        .value()
        .map(|source| format!("{:.10}{}", source.commit, if source.dirty { ", dirty" } else { "" }));
    let cpu = host.cpu_model.unwrap_or("unknown CPU");
    let mut facts = vec![("asked", report.invocation.clone()), ("in", report.folder.to_string())];
    facts.extend(source.map(|source| ("source", source)));
    facts.push(("host", format!("{}, {} × {cpu}, Linux {}", host.name, host.cpus, host.kernel)));
    facts.extend(folder.map(|folder| ("evidence", folder.path().to_string_lossy().into_owned())));
    facts
}

pub fn timeline(report: &Report) -> Vec<Moment> {
    let end =
        if report.status == Status::Running { jiff::Timestamp::now() } else { report.details.last_event };
    let ends = report.timeline.iter().skip(1).map(|next| next.at).chain([end]);
    let moment = |(index, (&Transition { phase, at }, until)): (usize, (&Transition, jiff::Timestamp))| {
        // The phase in which its supervisor died did not last until the recovery.
        let until = if report.details.has_died && (at..until).contains(&end) { end } else { until };
        let length = Nanos(u64::try_from(until.as_nanosecond() - at.as_nanosecond()).unwrap_or(0));
        let name = if phase == Phase::Created && index > 0 { "resumed" } else { phase.name() };
        Moment { at, name, lasted: (phase != Phase::Finished).then_some(length), is_death: false }
    };
    let mut moments: Vec<Moment> = report.timeline.iter().zip(ends).enumerate().map(moment).collect();
    if report.details.has_died {
        let death = Moment { at: end, name: "last sign of life", lasted: None, is_death: true };
        moments.insert(moments.iter().filter(|one| one.at <= end).count(), death);
    }
    moments
}

/// The name and the end of the log of what was running. A failure has its own output.
pub fn log_tail(report: &Report, folder: &RunFolder) -> Option<(String, String)> {
    let modified = |log: &Path| folder.path().join(log).metadata().ok()?.modified().ok();
    let (_, log) =
        report.details.logs_in_flight.iter().filter_map(|log| Some((modified(log)?, log))).max()?;
    let tail = tail(&folder.path().join(log)).ok().filter(|tail| !tail.is_empty())?;
    Some((log.to_string_lossy().into_owned(), tail))
}

fn tail(log: &Path) -> std::io::Result<String> {
    let mut file = File::open(log)?;
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(4096)))?;
    file.read_to_end(&mut bytes)?;
    Ok(words::last_lines(&bytes, LOG_LINES))
}

/// The latest progress line of a run that did not pass, and what its workers left unfinished.
pub fn remains(report: &Report, folder: &RunFolder) -> Vec<Fact> {
    let latest = if report.status == Status::ChecksPassed { None } else { progress::latest_in(folder) };
    let workers = report.results.iter().filter_map(|result| result.worker.as_ref());
    let partials = workers.map(|worker| folder.path().join(&worker.partial)).filter_map(|path| {
        let size = words::size(journal::Bytes(path.metadata().ok()?.len()));
        let end = tail(&path).ok()?;
        let end = words::clip(end.lines().last().unwrap_or_default(), 120);
        Some(("partial", format!("{} ({size}) is kept, and not admitted; it ends: {end}", path.display())))
    });
    latest.map(|line| ("progress", line.to_string())).into_iter().chain(partials).collect()
}

pub fn ending(report: &Report) -> Vec<Fact> {
    let mut facts = Vec::new();
    if !report.in_flight.is_empty() {
        facts.push(("in flight", words::list(report.in_flight.iter().take(4), "or")));
    }
    facts.extend((!report.killed.is_empty()).then(|| ("killed", words::list(report.killed, "and"))));
    facts.extend(report.stop_reason.as_ref().map(|reason| ("stopped", format!("because {reason}"))));
    let grounds = report.cleanup_grounds.map(|grounds| format!(": {grounds}")).unwrap_or_default();
    let level =
        report.containment.map(|level| format!(" (contained by {})", level.name())).unwrap_or_default();
    facts.push(("cleanup", format!("{}{grounds}{level}", report.cleanup)));
    facts
}

pub fn exit_code_hint(report: &Report) -> Option<&'static str> {
    let is_ignorable =
        |one: &FailureReport| one.kind == FailureKind::ExitCode && ["sample", "warmup"].contains(&one.step);
    (report.kind == RunKind::Bench && report.all_failures().any(|(_, one)| is_ignorable(one)))
        .then_some("If that exit code is as it should be, --ignore-failure accepts it.")
}

/// The figures beyond their limits that the headline does not name.
pub fn broken_limits(report: &Report) -> Vec<String> {
    let broken = report.gate.iter().flat_map(GateReport::broken_limits).map(LimitReport::sentence);
    broken.filter(|limit| !report.headline.contains(limit)).collect()
}

/// How long each side's build took, and what it made.
pub fn builds(report: &Report) -> Vec<String> {
    let of_side = |side: &SideReport| {
        let whose = if side.label.is_empty() { String::new() } else { format!(" of {}", side.label) };
        let how = side.build_reuse.map(|reuse| format!("{reuse} ")).unwrap_or_default();
        let size = side.artifact_bytes.map(|size| format!(", for {} of artifacts", words::size(size)));
        Some(format!(
            "the {how}build{whose} took {}{}",
            words::time(side.build_ns?),
            size.unwrap_or_default()
        ))
    };
    report.sides.iter().filter_map(of_side).collect()
}

pub fn kept_checkouts(report: &Report) -> Vec<String> {
    report
        .sides
        .iter()
        .filter_map(|side| Some(format!("{} is kept in {}", side.label, side.checkout?)))
        .collect()
}
