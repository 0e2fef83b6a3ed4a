//! Joins the shards of a suite into nights.

use std::collections::BTreeMap;

use journal::Status;
use serde::Serialize;

use super::index::Whole;

#[derive(Serialize)]
#[allow(clippy::struct_field_names, reason = "they are public names")]
pub struct Night<'a> {
    pub suite: Option<&'a str>,
    /// The label that `--night` gave its shards.
    pub night: Option<&'a str>,
    pub commit: Option<&'a str>,
    pub shard_count: u32,
    /// The run that stands for each shard: the latest that passed, or else the latest.
    pub shards: BTreeMap<u32, &'a str>,
    /// The shards that have no run, or none that passed.
    pub missing: Vec<u32>,
    pub benchmarks: Vec<&'a str>,
    #[serde(skip)]
    pub runs: Vec<&'a Whole>,
}

/// Without a label, a night is the shards of one commit until one that has passed comes again.
pub fn nights<'a>(runs: impl IntoIterator<Item = &'a Whole>) -> Vec<Night<'a>> {
    let mut nights: Vec<Night> = Vec::new();
    for run @ (head, _) in runs {
        let Some(shard) = &head.shard else { continue };
        let key = (head.name.as_deref(), shard.night.as_deref(), head.commit.as_deref(), shard.count);
        let open = nights
            .iter()
            .rposition(|night| (night.suite, night.night, night.commit, night.shard_count) == key);
        let position = open
            .filter(|&at| shard.night.is_some() || nights[at].missing.contains(&shard.index))
            .unwrap_or_else(|| {
                let (suite, night, commit, shard_count) = key;
                nights.push(Night {
                    suite,
                    night,
                    commit,
                    shard_count,
                    shards: BTreeMap::new(),
                    missing: (1..=shard_count).collect(),
                    benchmarks: Vec::new(),
                    runs: Vec::new(),
                });
                nights.len() - 1
            });
        let night = &mut nights[position];
        night.runs.push(run);
        if head.status == Status::ChecksPassed || night.missing.contains(&shard.index) {
            night.shards.insert(shard.index, &head.run_id);
        }
        night.missing.retain(|&index| index != shard.index || head.status != Status::ChecksPassed);
    }
    for night in &mut nights {
        let standing =
            night.runs.iter().filter(|(head, _)| night.shards.values().any(|id| *id == head.run_id));
        night.benchmarks =
            standing.flat_map(|(_, measured)| measured).map(|one| one.title.as_str()).collect();
    }
    nights
}
