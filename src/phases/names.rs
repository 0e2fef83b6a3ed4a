//! The two namespaces of an iteration: what was measured, and what was scored. No name is in both.

use crate::words::slug;
/// The raw values that runproof measures for every iteration.
pub const BUILT_IN_RAW: [&str; 4] = ["wall_time_seconds", "peak_memory_mb", "action_count", "errors"];
/// The other raw names that need no `raw_`.
const CANONICAL: [&str; 6] = [
    "evidence_count",
    "finding_count",
    "model_calls",
    "total_prompt_tokens",
    "total_completion_tokens",
    "retries",
];
/// What a score may use besides raw values.
pub const HARDWARE_FACTS: [&str; 2] = ["cpu_cores", "memory_gb"];
/// The one scored name that is no score: it says how the others were made.
pub const NORMALIZATION: &str = "normalization";

pub fn is_scored(name: &str) -> bool {
    name.ends_with("_score") || name == NORMALIZATION
}

fn looks_raw(name: &str) -> bool {
    name.starts_with("raw_") || BUILT_IN_RAW.contains(&name) || CANONICAL.contains(&name)
}

pub fn is_raw(name: &str) -> bool {
    looks_raw(name) && !is_scored(name)
}

/// Whether a packet's schema wants a whole number under this name.
pub fn is_count(name: &str) -> bool {
    CANONICAL.contains(&name) || BUILT_IN_RAW[2..].contains(&name)
}

/// The raw name of a metric. Whatever it is called, this is no score's name.
pub fn raw_name(metric: &str) -> String {
    let name = if looks_raw(metric) { metric.to_owned() } else { format!("raw_{}", slug(metric)) };
    if is_scored(&name) { name + "_value" } else { name }
}

pub fn phase_time(phase: &str) -> String {
    format!("raw_{}_wall_time_seconds", slug(phase))
}

/// Each way in which the two sets of names mix.
pub fn contamination<'a>(
    raw: impl IntoIterator<Item = &'a String>,
    scored: impl IntoIterator<Item = &'a String>,
) -> Vec<String> {
    let raw: indexmap::IndexSet<&str> = raw.into_iter().map(String::as_str).collect();
    let of_raw = raw
        .iter()
        .filter(|name| is_scored(name))
        .map(|name| format!("the score `{name}` is among the raw values"));
    let of_scored = scored.into_iter().filter_map(|name| {
        match name.strip_suffix("_score").map(|stem| format!("raw_{stem}")) {
            _ if raw.contains(name.as_str()) => Some(format!("`{name}` is both a raw value and a score")),
            _ if looks_raw(name) => Some(format!("the raw value `{name}` is among the scores")),
            _ if !is_scored(name) => {
                Some(format!("`{name}` is among the scores, and does not end in `_score`"))
            }
            Some(twin) if raw.contains(twin.as_str()) => Some(format!("`{twin}` stands beside `{name}`")),
            _ => None,
        }
    });
    of_raw.chain(of_scored).collect()
}
