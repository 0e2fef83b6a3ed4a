//! Reads the suite that a side's own commit has.

use std::collections::HashMap;
use std::path::Path;

use journal::{Checkout, OwnSuite, Plan};
use serde::Deserialize;

use super::file::BuildTable;
use super::load::{self, Suite};
use super::worker::WorkerTable;
use crate::files;

#[derive(Deserialize)]
struct OnlyBuild {
    build: Option<BuildTable>,
}

/// `None` if the run has no suite.
pub fn read(checkout: &Checkout, plan: &Plan) -> Option<OwnSuite> {
    let path = checkout.path.as_path().join(checkout.suite.as_ref()?.as_path());
    if !path.exists() {
        return Some(OwnSuite { titles: Some(Vec::new()), ..OwnSuite::default() });
    }
    let (mut own, worker) = match Suite::find(Some(&path)) {
        Ok(suite) => {
            let planned: HashMap<&String, _> =
                plan.benchmarks.iter().map(|one| (&one.title, one.definition())).collect();
            let redefined = (suite.drafts.iter().map(|draft| &draft.benchmark))
                .filter(|own| planned.get(&own.title).is_some_and(|planned| *planned != own.definition()))
                .map(|own| own.title.clone())
                .collect();
            let titles = suite.drafts.into_iter().map(|draft| draft.benchmark.title).collect();
            (
                OwnSuite { build: suite.build, titles: Some(titles), redefined, problem: None },
                suite.file.worker,
            )
        }
        Err(_) => (only_build(&path).unwrap_or_else(unreadable), WorkerTable::default()),
    };
    // The gate is the caller's, whatever the commit's own suite asks.
    if let Some((own, planned)) =
        own.build.as_mut().zip(plan.sides.iter().find_map(|side| side.build.as_ref()))
    {
        own.limits.clone_from(&planned.limits);
        own.size_threshold = planned.size_threshold;
    }
    if checkout.keeps_build {
        own = OwnSuite { build: None, problem: None, ..own };
    }
    if let (true, Some(build)) = (plan.workers().next().is_some(), &mut own.build) {
        worker.scrub(&mut build.place);
    }
    Some(own)
}

/// A mistake elsewhere in the suite may be just what the change fixes.
fn only_build(path: &Path) -> Option<OwnSuite> {
    let text = files::read_text_within(path, load::LARGEST_FILE).ok()?;
    let table = toml::from_str::<OnlyBuild>(&text).ok()?.build;
    let build = table.map(|table| load::build(&table, path.parent().unwrap_or(path))).transpose().ok()?;
    Some(OwnSuite { build, ..OwnSuite::default() })
}

fn unreadable() -> OwnSuite {
    OwnSuite { problem: Some("its own suite cannot be read".into()), ..OwnSuite::default() }
}
