//! Validates a folder of packets, and ranks those that can be compared.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use console::style;
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use serde_json::Value;

use super::document;
use super::harness_report::SOURCE_ONLY;
use super::packet::{Packet, Status, Validity};
use crate::phases::iterations::Figures;
use crate::public_names::Named;
use crate::table::{self, aligned, escaped};
use crate::words::{self, inert};

/// A file with two of these keys is meant as a packet, however faulty. Judges' records, traces and bundles of
/// evidence, which lie beside packets, have none.
const PACKET_KEYS: [&str; 8] = [
    "evidence",
    "findings",
    "outputs",
    "division",
    "validity",
    "publishable",
    "tool_use_profile",
    "raw_measurements",
];

#[derive(Debug, thiserror::Error)]
pub enum BoardError {
    #[error(transparent)]
    Folder(#[from] io::Error),
    #[error("it holds no packet")]
    Empty,
}

/// What a file turns out to be.
enum Placement {
    NoPacket,
    Invalid(Vec<String>),
    NotComparable(Vec<String>),
    Ranked { packet: Box<Packet>, cpu_class: String, seconds: f64 },
}

#[derive(Default, Serialize)]
pub struct Board {
    pub groups: Vec<Group>,
    pub not_comparable: Vec<Remark>,
    pub invalid: Vec<Remark>,
    /// Files that are no packets.
    pub skipped: Vec<String>,
}

/// Entries for one task on one class of CPU. Summaries and single iterations are ranked apart.
#[derive(Serialize)]
pub struct Group {
    task_id: String,
    cpu_class: String,
    summaries: bool,
    entries: Vec<Entry>,
}

#[derive(Serialize)]
struct Entry {
    /// By wall time, the shortest first.
    rank: usize,
    file: String,
    agent_id: String,
    runtime: String,
    wall_time_seconds: f64,
    scored_values: Figures,
    caveats: Vec<String>,
}

#[derive(Serialize)]
pub struct Remark {
    file: String,
    reasons: Vec<String>,
}

impl Board {
    pub fn of(folder: &Path) -> Result<Self, BoardError> {
        let is_document = |path: &PathBuf| {
            let ending = path.extension().unwrap_or_default();
            ["yaml", "yml", "json"].iter().any(|known| ending.eq_ignore_ascii_case(known)) && !path.is_dir()
        };
        let paths =
            std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<BTreeSet<_>>>()?;
        let mut board = Self::default();
        let mut groups = IndexMap::<_, Vec<Entry>>::new();
        for path in paths.into_iter().filter(is_document) {
            let file = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            match place(&path) {
                Placement::NoPacket => board.skipped.push(file),
                Placement::Invalid(reasons) => board.invalid.push(Remark { file, reasons }),
                Placement::NotComparable(reasons) => board.not_comparable.push(Remark { file, reasons }),
                Placement::Ranked { packet, cpu_class, seconds } => {
                    let key = (
                        packet.task_id.clone(),
                        cpu_class,
                        packet.outputs.contains_key("summary_statistics"),
                    );
                    groups.entry(key).or_default().push(entry(file, *packet, seconds));
                }
            }
        }
        groups.sort_by(|one, _, other, _| (&one.0, &one.1, !one.2).cmp(&(&other.0, &other.1, !other.2)));
        board.groups = groups
            .into_iter()
            .map(|((task_id, cpu_class, summaries), entries)| Group {
                task_id,
                cpu_class,
                summaries,
                entries: ranked(entries),
            })
            .collect();
        if board.groups.is_empty() && board.not_comparable.is_empty() && board.invalid.is_empty() {
            Err(BoardError::Empty)
        } else {
            Ok(board)
        }
    }

    /// Each group's title, rows and caveats, and then the remarks, with users' text passed through `text`.
    fn sections(&self, text: fn(&str) -> String) -> Vec<(String, Vec<Vec<String>>, Vec<String>)> {
        let of_group = |group: &Group| {
            let row = |entry: &Entry| {
                let scores = entry.scored_values.iter().filter_map(|(name, value)| {
                    Some(format!("{} {}", name.strip_suffix("_score")?, words::number(value.as_f64()?)))
                });
                vec![
                    entry.rank.to_string(),
                    text(&entry.agent_id),
                    format!("{} s", words::number(entry.wall_time_seconds)),
                    text(&scores.collect::<Vec<_>>().join(", ")),
                    text(&entry.file),
                ]
            };
            let rows = [["rank", "agent", "wall time", "scores", "packet"].map(Into::into).into()]
                .into_iter()
                .chain(group.entries.iter().map(row));
            let caveats: IndexSet<String> =
                group.entries.iter().flat_map(|entry| &entry.caveats).map(|caveat| text(caveat)).collect();
            let title = format!(
                "{} on {}: {}",
                group.task_id,
                group.cpu_class,
                if group.summaries { "summaries" } else { "iterations" }
            );
            (text(&title), rows.collect(), caveats.into_iter().collect())
        };
        let classes: IndexSet<&String> = self.groups.iter().map(|group| &group.cpu_class).collect();
        let apart = (classes.len() > 1).then(|| {
            text(&format!("{} are different CPU classes, and are ranked apart", words::list(classes, "and")))
        });
        let remarks = |all: &[Remark]| {
            all.iter()
                .map(|one| text(&format!("{}: {}", one.file, one.reasons.join("; "))))
                .collect::<Vec<_>>()
        };
        let others = [
            ("Not comparable", apart.into_iter().chain(remarks(&self.not_comparable)).collect()),
            ("Invalid", remarks(&self.invalid)),
            ("Skipped, since they are no packets", self.skipped.iter().map(|file| text(file)).collect()),
        ];
        let others = others
            .into_iter()
            .filter(|(_, lines): &(_, Vec<String>)| !lines.is_empty())
            .map(|(title, lines)| (title.into(), Vec::new(), lines));
        self.groups.iter().map(of_group).chain(others).collect()
    }

    pub fn text(&self) -> String {
        let section = |(title, rows, notes): (String, Vec<Vec<String>>, Vec<String>)| {
            let lines =
                aligned(&rows, &[0, 2]).into_iter().chain(notes.iter().map(|note| format!("· {note}")));
            [style(title).bold().to_string() + "\n"]
                .into_iter()
                .chain(lines.map(|line| format!("  {line}\n")))
                .collect::<String>()
        };
        self.sections(inert).into_iter().map(section).collect::<Vec<_>>().join("\n")
    }

    pub fn markdown(&self) -> String {
        let section = |(title, rows, notes): (String, Vec<Vec<String>>, Vec<String>)| {
            format!(
                "### {title}\n\n{}\n{}",
                table::markdown(&rows),
                notes.iter().flat_map(|note| ["- ", note, "\n"]).collect::<String>()
            )
        };
        self.sections(escaped).into_iter().map(section).collect::<Vec<_>>().join("\n")
    }
}

fn place(path: &Path) -> Placement {
    let document = match document::read(path) {
        Ok(document) => document,
        Err(problem) => return Placement::Invalid(vec![problem.to_string()]),
    };
    let is_harness_report = document["iterations"].is_array() && document.get("evidence").is_none();
    if is_harness_report || PACKET_KEYS.iter().filter(|key| document.get(key).is_some()).count() < 2 {
        return Placement::NoPacket;
    }
    if document["schema_version"] == 1 {
        return Placement::NotComparable(vec![
            "it is a version 1 packet, and only version 2 is ranked".into(),
        ]);
    }
    match Packet::check(&document) {
        Err(invalid) => Placement::Invalid(invalid.0),
        Ok(packet) if matches!(packet.validity, Validity::Invalid | Validity::Disqualified) => {
            Placement::Invalid(vec![format!("it declares itself {}", packet.validity.name())])
        }
        Ok(packet) => assess(packet),
    }
}

fn assess(packet: Packet) -> Placement {
    // A summary from an earlier release may have its errors in its statistics alone.
    let worst = packet.outputs.get("summary_statistics").map(|all| &all["errors"]["max"]);
    let mut errors = worst.into_iter().chain(packet.raw_measurements.get("errors")).filter_map(Value::as_f64);
    let is_failed_part = packet.status == Status::Partial && errors.any(|count| count > 0.0);
    let class = packet.hardware("cpu_class").and_then(Value::as_str).filter(|class| !class.is_empty());
    let seconds = packet.raw_measurements.get("wall_time_seconds").and_then(Value::as_f64);
    let rules = [
        (packet.task_id.starts_with("perf-"), format!("{} is no performance task", packet.task_id)),
        (
            matches!(packet.status, Status::Completed | Status::Partial),
            format!("its status is {}", packet.status.name()),
        ),
        (packet.validity != Validity::Appealed, "it is under appeal".into()),
        (!is_failed_part, "it is partial, and counts errors".into()),
        (class.is_some(), "it names no CPU class".into()),
        (seconds.is_some(), "it has no wall time".into()),
    ];
    let reasons: Vec<String> =
        rules.into_iter().filter(|(holds, _)| !holds).map(|(_, reason)| reason).collect();
    match (class.map(str::to_owned), seconds) {
        (Some(cpu_class), Some(seconds)) if reasons.is_empty() => {
            Placement::Ranked { packet: packet.into(), cpu_class, seconds }
        }
        _ => Placement::NotComparable(reasons),
    }
}

fn entry(file: String, packet: Packet, wall_time_seconds: f64) -> Entry {
    let mentions = |word: &str| {
        let facts = packet
            .outputs
            .get("caveats")
            .and_then(Value::as_array)
            .into_iter()
            .flatten()
            .filter_map(|caveat| caveat["machine_value"].as_str());
        facts
            .chain(packet.risks.iter().map(String::as_str))
            .chain(packet.hardware("storage_class").and_then(Value::as_str))
            .any(|text| text.to_lowercase().contains(word))
    };
    let missing: Vec<&str> = ["cpu_cores", "memory_gb", "storage_class"]
        .into_iter()
        .filter(|fact| packet.hardware(fact).is_none())
        .collect();
    let caveats = [
        mentions("container").then(|| "measured in a container".into()),
        (mentions("source-only") || packet.runtime.starts_with(SOURCE_ONLY))
            .then(|| "a source-only run, and no live agent's".into()),
        (!missing.is_empty()).then(|| format!("the hardware profile lacks {}", words::list(missing, "and"))),
        (packet.status == Status::Partial).then(|| format!("{file} is partial")),
    ];
    let caveats = caveats.into_iter().flatten().chain(packet.warnings()).collect();
    Entry {
        rank: 0,
        file,
        agent_id: packet.agent_id,
        runtime: packet.runtime,
        wall_time_seconds,
        scored_values: packet.scored_values,
        caveats,
    }
}

/// Equal times share a rank.
fn ranked(mut entries: Vec<Entry>) -> Vec<Entry> {
    entries.sort_by(|one, other| one.wall_time_seconds.total_cmp(&other.wall_time_seconds));
    for index in 0..entries.len() {
        entries[index].rank =
            1 + entries.partition_point(|entry| entry.wall_time_seconds < entries[index].wall_time_seconds);
    }
    entries
}
