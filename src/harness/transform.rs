//! From a harness report to result packets: one for each iteration, and a summary.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::packet::Packet;
use super::report::{Caveat, HarnessReport, Iteration};
use crate::metrics::namespaces::{self, NORMALIZATION};
use crate::report::iterations::{Figures, figure, statistics};
use crate::words;

/// What differs between the packets of one report.
struct Part<'a> {
    name: String,
    title: String,
    times: [jiff::Timestamp; 2],
    is_complete: bool,
    raw: Figures,
    scored: Figures,
    caveats: Vec<&'a Caveat>,
    outputs: Value,
}

/// Each packet with the name of its file. All are checked before any is returned.
pub fn packets(report: &HarnessReport, with_summary: bool) -> Result<Vec<(String, Value)>, String> {
    let mut seen = HashSet::new();
    if let Some(twice) = report.iterations.iter().find(|one| !seen.insert(one.iteration)) {
        return Err(format!("it has iteration {} twice", twice.iteration));
    }
    if seen.is_empty() {
        return Err("it has no iteration".into());
    }
    let is_safe = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
    let id: String = report.run_id.chars().map(|letter| if is_safe(letter) { letter } else { '_' }).collect();
    let parts = report
        .iterations
        .iter()
        .map(|one| of_iteration(report, one))
        .chain(with_summary.then(|| summary(report)));
    let checked = |part: Part| {
        let packet = packet(report, &format!("pkt-harness-{id}-{}", part.name), &part);
        Packet::check(&packet).map_err(|problems| {
            format!("the packet for {} would be invalid: {}", part.title, problems.join("; "))
        })?;
        Ok((format!("perf-harness-packet-{id}-{}.yaml", part.name), packet))
    };
    parts.map(checked).collect()
}

fn is_complete(iteration: &Iteration) -> bool {
    iteration.seconds().is_some()
        && iteration.raw_measurements.get("errors").and_then(Value::as_f64).is_none_or(|errors| errors == 0.0)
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
        is_complete: is_complete(iteration),
        raw: known(&iteration.raw_measurements),
        scored: known(&iteration.scored_values),
        caveats: distinct(iteration.caveats.iter().chain(&report.caveats)),
        outputs: json!({ "iteration": iteration.iteration, "phase_timings": iteration.phase_timings, "unmeasured": unmeasured.map(|(name, _)| name).collect::<Vec<_>>() }),
    }
}

/// Its values are the means over the iterations.
fn summary(report: &HarnessReport) -> Part<'_> {
    let means = |figures: fn(&Iteration) -> &Figures| -> Figures {
        let all = statistics(report.iterations.iter().flat_map(figures)).into_iter();
        // A mean count that is not whole stands in the statistics alone.
        all.filter(|(name, summary)| !namespaces::is_count(name) || summary.mean.fract() == 0.0)
            .map(|(name, summary)| (name, figure(Some(summary.mean))))
            .collect()
    };
    let mut scored = means(|one| &one.scored_values);
    scored.extend(
        report
            .iterations
            .iter()
            .find_map(|one| Some((NORMALIZATION.into(), one.scored_values.get(NORMALIZATION)?.clone()))),
    );
    Part {
        name: "summary".into(),
        title: format!("the mean of {}", words::count(report.iterations.len(), "iteration")),
        times: [report.started, report.ended()],
        is_complete: report.is_complete && report.iterations.iter().all(is_complete),
        raw: means(|one| &one.raw_measurements),
        scored,
        caveats: distinct(report.caveats.iter().chain(report.iterations.iter().flat_map(|one| &one.caveats))),
        outputs: json!({ "iterations": report.iterations.len(), "summary_statistics": report.statistics }),
    }
}

fn packet(report: &HarnessReport, id: &str, part: &Part) -> Value {
    let (runtime, version) = &report.runtime;
    let node = report.hardware.get("cpu_class").and_then(Value::as_str).unwrap_or("unknown");
    let risks: Vec<&str> = part.caveats.iter().map(|caveat| caveat.message.trim()).collect();
    let claim = match part.raw.get("wall_time_seconds").and_then(Value::as_f64) {
        Some(seconds) => {
            format!("{}, {}: {} s of wall time", report.task_id, part.title, words::number(seconds))
        }
        None => format!("{}, {}: not all phases were measured", report.task_id, part.title),
    };
    let measured = part.raw.iter().map(|(name, value)| json!({ "id": format!("ev-{name}"), "kind": "instrumented_value", "source": runtime, "summary": format!("{name}: {value}") }));
    let evidence: Vec<Value> = [json!({ "id": "run", "kind": "report", "source": runtime, "summary": format!("harness run {}", report.run_id) })].into_iter().chain(measured).collect();
    let mut packet = json!({
        "schema_version": 2,
        "packet_id": id,
        "task_id": report.task_id,
        "agent_id": report.agent_id,
        "adapter": "cli",
        "runtime": runtime,
        "node": node,
        "hardware_profile": report.hardware,
        "started_at": part.times[0],
        "ended_at": part.times[1],
        "status": if !report.is_valid { "failed" } else if part.is_complete { "completed" } else { "partial" },
        "division": "closed_stack",
        "validity": if !report.is_valid { "invalid" } else if part.is_complete { "valid" } else { "partial_valid" },
        "publishable": report.is_valid && part.is_complete,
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
            "node": { "profile_ref": node, "hardware_profile": report.hardware },
            "task": { "task_id": report.task_id },
        },
        "findings": [{ "claim": claim, "evidence": evidence.iter().map(|one| &one["id"]).collect::<Vec<_>>() }],
        "evidence": evidence,
        "risks": risks,
        "outputs": part.outputs,
    });
    packet["outputs"]["run_id"] = json!(report.run_id);
    packet["outputs"]["caveats"] = json!(part.caveats);
    if let Some(version) = version {
        (packet["runtime_version"], packet["comparable_metadata"]["runtime"]["version"]) =
            (json!(version), json!(version));
    }
    if !part.scored.is_empty() {
        packet["scored_values"] = json!(part.scored);
    }
    packet
}
