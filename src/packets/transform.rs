//! From a harness report to result packets: one for each iteration, and a summary.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::harness_report::{Caveat, Completion, HarnessReport, Iteration, OURS, SOURCE_ONLY};
use super::packet::{InvalidPacket, Packet};
use crate::phases::iterations::{Figures, figure, statistics};
use crate::phases::names::{self, NORMALIZATION};
use crate::stats::summary::Summary;
use crate::words;

#[derive(Debug, thiserror::Error)]
pub enum TransformError {
    #[error("it names no task; give --task-id, or set `task_id` in the suite's [harness]")]
    NoTask,
    #[error("it has iteration {0} twice")]
    Repeated(u32),
    #[error("it has no iteration")]
    Empty,
    #[error("the packet for {0} would be invalid: {1}")]
    Invalid(String, InvalidPacket),
}

/// What differs between the packets of one report.
struct Part<'a> {
    name: String,
    title: String,
    times: [jiff::Timestamp; 2],
    completion: Completion,
    raw: Figures,
    scored: Figures,
    caveats: Vec<&'a Caveat>,
    outputs: Value,
}

/// Each packet with the name of its file. All are checked before any is returned.
pub fn packets(report: &HarnessReport, with_summary: bool) -> Result<Vec<(String, Value)>, TransformError> {
    let task_id = report.task_id.as_deref().ok_or(TransformError::NoTask)?;
    let mut seen = HashSet::new();
    if let Some(twice) = report.iterations.iter().find(|one| !seen.insert(one.iteration)) {
        return Err(TransformError::Repeated(twice.iteration));
    }
    if seen.is_empty() {
        return Err(TransformError::Empty);
    }
    let is_safe = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
    let id: String = report.run_id.chars().map(|letter| if is_safe(letter) { letter } else { '_' }).collect();
    let parts = report
        .iterations
        .iter()
        .map(|one| of_iteration(report, one))
        .chain(with_summary.then(|| summary(report)));
    let checked = |part: Part| {
        let packet = packet(report, task_id, &format!("pkt-harness-{id}-{}", part.name), &part);
        Packet::check(&packet).map_err(|invalid| TransformError::Invalid(part.title, invalid))?;
        Ok((format!("perf-harness-packet-{id}-{}.yaml", part.name), packet))
    };
    parts.map(checked).collect()
}

/// A packet leaves out what was not measured.
fn known(figures: &Figures) -> Figures {
    figures
        .iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

fn distinct<'a>(all: impl Iterator<Item = &'a Caveat>) -> Vec<&'a Caveat> {
    let mut seen = HashSet::new();
    all.filter(|caveat| seen.insert(json!(caveat).to_string())).collect()
}

fn of_iteration<'a>(report: &'a HarnessReport, iteration: &'a Iteration) -> Part<'a> {
    let unmeasured = iteration
        .raw_measurements
        .iter()
        .chain(&iteration.scored_values)
        .filter(|(_, value)| value.is_null());
    Part {
        name: format!("iter-{}", iteration.iteration),
        title: format!("iteration {}", iteration.iteration),
        times: [iteration.started_at, iteration.ended_at].map(|time| time.unwrap_or_else(|| report.ended())),
        // The format's own scoring takes anything but `failed` for a pass.
        completion: if report.is_valid && iteration.is_complete() {
            Completion::Completed
        } else {
            Completion::Failed
        },
        raw: known(&iteration.raw_measurements),
        scored: known(&iteration.scored_values),
        caveats: distinct(iteration.caveats.iter().chain(&report.caveats)),
        outputs: json!({ "iteration": iteration.iteration, "phase_timings": iteration.phase_timings, "unmeasured": unmeasured.map(|(name, _)| name).collect::<Vec<_>>() }),
    }
}

/// Its values are the means over the complete iterations, and its `errors` the mean over all.
fn summary(report: &HarnessReport) -> Part<'_> {
    let complete: Vec<&Iteration> = report.iterations.iter().filter(|one| one.is_complete()).collect();
    let errors = report.iterations.iter().filter_map(|one| one.raw_measurements.get_key_value("errors"));
    let mut raw = statistics(complete.iter().flat_map(|one| &one.raw_measurements));
    raw.extend(statistics(errors));
    // The format wants whole counts. Rounding up keeps a count that is not zero from looking like none.
    let is_rounded = |name: &str, mean: f64| names::is_count(name) && mean.fract() != 0.0;
    let rounded_up: Vec<&String> =
        raw.iter().filter(|(name, all)| is_rounded(name, all.mean)).map(|(name, _)| name).collect();
    let mean = |(name, all): (&String, &Summary)| {
        (name.clone(), figure(Some(if is_rounded(name, all.mean) { all.mean.ceil() } else { all.mean })))
    };
    let mut scored: Figures =
        statistics(complete.iter().flat_map(|one| &one.scored_values)).iter().map(mean).collect();
    scored.extend(
        complete
            .iter()
            .find_map(|one| Some((NORMALIZATION.into(), one.scored_values.get(NORMALIZATION)?.clone()))),
    );

    let all = words::count(report.iterations.len(), "iteration");
    let has_failed =
        !report.is_valid || complete.is_empty() || report.iterations.iter().any(|one| one.errors() > 0.0);
    let (title, completion) = match report.completion {
        completion if complete.len() == report.iterations.len() => (format!("the mean of {all}"), completion),
        Completion::Failed => {
            (format!("the mean of the {} complete of {all}", complete.len()), Completion::Failed)
        }
        _ => (format!("the mean of the {} complete of {all}", complete.len()), Completion::Partial),
    };
    Part {
        name: "summary".into(),
        title,
        times: [report.started, report.ended()],
        completion: if has_failed { Completion::Failed } else { completion },
        raw: raw.iter().map(mean).collect(),
        scored,
        caveats: distinct(report.caveats.iter().chain(report.iterations.iter().flat_map(|one| &one.caveats))),
        outputs: json!({
            "iterations": report.iterations.len(),
            "complete_iterations": complete.len(),
            "rounded_up": rounded_up,
            "summary_statistics": report.statistics,
        }),
    }
}

/// The format's own scoreboard knows a run with no agent only by its runtime.
fn runtime(report: &HarnessReport) -> &str {
    let calls = report.iterations.iter().filter_map(|one| one.raw_measurements.get("model_calls")?.as_f64());
    if report.runtime.0 == OURS && calls.sum::<f64>() == 0.0 { SOURCE_ONLY } else { &report.runtime.0 }
}

/// It knows a container only by the class of storage.
fn hardware(report: &HarnessReport, part: &Part) -> Map<String, Value> {
    let mut hardware = report.hardware.clone();
    let is_marked = hardware
        .get("storage_class")
        .and_then(Value::as_str)
        .is_some_and(|class| class.starts_with("container"));
    if !is_marked && part.caveats.iter().any(|caveat| caveat.machine_value == "container") {
        hardware.insert("storage_class".into(), "container".into());
    }
    hardware
}

fn packet(report: &HarnessReport, task_id: &str, id: &str, part: &Part) -> Value {
    let runtime = runtime(report);
    let (measured_by, version) = &report.runtime;
    let hardware = hardware(report, part);
    let node = report.hardware.get("cpu_class").and_then(Value::as_str).unwrap_or("unknown");
    let risks: Vec<&str> = part.caveats.iter().map(|caveat| caveat.message.trim()).collect();
    let claim = match part.raw.get("wall_time_seconds").and_then(Value::as_f64) {
        Some(seconds) => {
            format!("{}, {}: {} s of wall time", task_id, part.title, words::number(seconds))
        }
        None => format!("{}, {}: not all phases were measured", task_id, part.title),
    };
    let measured = part.raw.iter().map(|(name, value)| json!({ "id": format!("ev-{name}"), "kind": "instrumented_value", "source": measured_by, "summary": format!("{name}: {value}") }));
    let evidence: Vec<Value> = [json!({ "id": "run", "kind": "report", "source": measured_by, "summary": format!("harness run {}", report.run_id) })].into_iter().chain(measured).collect();
    let validity = match part.completion {
        Completion::Completed => "valid",
        Completion::Partial => "partial_valid",
        Completion::Failed => "invalid",
    };
    let mut packet = json!({
        "schema_version": 2,
        "packet_id": id,
        "task_id": task_id,
        "agent_id": report.agent_id,
        "adapter": "cli",
        "runtime": runtime,
        "node": node,
        "hardware_profile": hardware,
        "started_at": part.times[0],
        "ended_at": part.times[1],
        "status": part.completion.status(),
        "division": "closed_stack",
        "validity": validity,
        "publishable": part.completion == Completion::Completed,
        "summary": format!("{claim}. Caveats: {}", if risks.is_empty() { "none".into() } else { risks.join("; ") }),
        "raw_measurements": part.raw,
        "tool_use_profile": { "classes_allowed": ["command"], "classes_used": ["command"], "disclosure_level": "minimal" },
        "operating_policy": {
            "approval_boundaries": "The harness runs the commands of its workload, and asks for no approval.",
            "secret_handling": "A packet holds figures and caveats, and neither output nor environment.",
            "destructive_action_rules": "The harness takes no action beyond those commands.",
        },
        "delegation_profile": { "subagents_used": false, "background_jobs_used": false, "human_assistance": false },
        "comparable_metadata": {
            "participant": { "agent_id": report.agent_id, "adapter": "cli" },
            "runtime": { "name": runtime },
            "model": {},
            "node": { "profile_ref": node, "hardware_profile": hardware },
            "task": { "task_id": task_id },
        },
        "findings": [{ "claim": claim, "evidence": evidence.iter().map(|one| &one["id"]).collect::<Vec<_>>() }],
        "evidence": evidence,
        "risks": risks,
        "outputs": part.outputs,
    });
    packet["outputs"]["run_id"] = json!(report.run_id);
    packet["outputs"]["caveats"] = json!(part.caveats);
    if let Some(version) = version {
        packet["runtime_version"] = json!(version);
        packet["comparable_metadata"]["runtime"]["version"] = json!(version);
    }
    if !part.scored.is_empty() {
        packet["scored_values"] = json!(part.scored);
    }
    packet
}
