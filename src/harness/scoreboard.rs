//! Validates a folder of packets, and ranks those that can be compared.

use std::path::Path;

use console::style;
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use serde_json::Value;

use super::packet::{Packet, Status, Validity};
use crate::report::iterations::Figures;
use crate::report::markdown::{escaped, table};
use crate::report::table::aligned;
use crate::words::{self, inert};

#[derive(Default, Serialize)]
pub struct Board {
    pub groups: Vec<Group>,
    pub not_comparable: Vec<Remark>,
    pub invalid: Vec<Remark>,
    /// Harness reports that lie among the packets.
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
    pub fn of(folder: &Path) -> Result<Self, String> {
        let paths =
            std::fs::read_dir(folder).map_err(|error| error.to_string())?.flatten().map(|entry| entry.path());
        let is_document = |path: &std::path::PathBuf| {
            path.extension().is_some_and(|ending| {
                ["yaml", "yml", "json"].iter().any(|known| ending.eq_ignore_ascii_case(known))
            })
        };
        let (mut board, mut groups) = (Self::default(), IndexMap::<_, Vec<Entry>>::new());
        for path in paths
            .filter(|path| is_document(path) && !path.is_dir())
            .collect::<std::collections::BTreeSet<_>>()
        {
            let file = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let document = super::read_document(&path).map_err(|problem| vec![problem]);
            if document
                .as_ref()
                .is_ok_and(|one| one["iterations"].is_array() && one.get("evidence").is_none())
            {
                board.skipped.push(file);
                continue;
            }
            match document.and_then(|document| Packet::check(&document)) {
                Err(reasons) => board.invalid.push(Remark { file, reasons }),
                Ok(packet) if matches!(packet.validity, Validity::Invalid | Validity::Disqualified) => {
                    board.invalid.push(Remark {
                        file,
                        reasons: vec![format!("it declares itself {}", words::name_of(&packet.validity))],
                    });
                }
                Ok(packet) => match assess(&packet) {
                    Err(reasons) => board.not_comparable.push(Remark { file, reasons }),
                    Ok((cpu_class, seconds)) => {
                        let key = (
                            packet.task_id.clone(),
                            cpu_class,
                            packet.outputs.contains_key("summary_statistics"),
                        );
                        groups.entry(key).or_default().push(entry(file, packet, seconds));
                    }
                },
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
            Err("it holds no packet".into())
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
                table(&rows),
                notes.iter().flat_map(|note| ["- ", note, "\n"]).collect::<String>()
            )
        };
        self.sections(escaped).into_iter().map(section).collect::<Vec<_>>().join("\n")
    }
}

/// The CPU class and the wall time, or the reasons why the packet cannot be ranked.
fn assess(packet: &Packet) -> Result<(String, f64), Vec<String>> {
    let class = packet.hardware("cpu_class").and_then(Value::as_str).filter(|class| !class.is_empty());
    let seconds = packet.raw_measurements.get("wall_time_seconds").and_then(Value::as_f64);
    let rules = [
        (packet.task_id.starts_with("perf-"), format!("{} is no performance task", packet.task_id)),
        (
            matches!(packet.status, Status::Completed | Status::Partial),
            format!("its status is {}", words::name_of(&packet.status)),
        ),
        (packet.validity != Validity::Appealed, "it is under appeal".into()),
        (class.is_some(), "it names no CPU class".into()),
        (seconds.is_some(), "it has no wall time".into()),
    ];
    let reasons: Vec<String> =
        rules.into_iter().filter(|(holds, _)| !holds).map(|(_, reason)| reason).collect();
    class.map(Into::into).zip(seconds).filter(|_| reasons.is_empty()).ok_or(reasons)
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
        mentions("source-only").then(|| "a source-only run, and no live agent's".into()),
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
