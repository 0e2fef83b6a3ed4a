//! `runproof acknowledge`

use std::path::PathBuf;

use clap::Args;
use journal::Status;
use serde::Serialize;

use crate::cli::common::Common;
use crate::cli::exit::{CommandResult, Error, Exit};
use crate::cli::terminal;
use crate::history::acknowledgement::Acknowledgement;
use crate::history::index::{self, Whole};
use crate::history::measured::Measured;
use crate::history::project::Project;
use crate::history::summary::{Head, RunSummary};
use crate::history::timeline::History;
use crate::public_names::Named;
use crate::report::RunKind;
use crate::words;

#[derive(Args)]
pub struct Acknowledge {
    /// The run that shows the change; `latest` is the latest night, with all its shards
    #[arg(default_value = "latest")]
    run: PathBuf,
    /// Why the change is accepted
    #[arg(short, long, value_name = "TEXT")]
    note: String,
    /// Accept it for this benchmark only; may be repeated
    #[arg(short, long, value_name = "NAME")]
    benchmark: Vec<String>,
}

#[derive(Serialize)]
struct Document<'a> {
    #[serde(flatten)]
    first: &'a Acknowledgement,
    accepted: Vec<Accepted<'a>>,
}

#[derive(Serialize)]
struct Accepted<'a> {
    label: &'a str,
    run_id: &'a str,
    commit: Option<&'a str>,
    /// The night's worst gating ratio.
    worsening: Option<f64>,
}

impl Acknowledge {
    pub(super) fn run(self, common: &Common) -> CommandResult {
        let store = common.store()?;
        let project = Project::here();
        let history = History::load(&store)?;
        let mut runs = if self.run.as_os_str() == "latest" {
            latest_night(&history, project.as_ref())
        } else {
            Vec::new()
        };
        let named: Whole;
        if runs.is_empty() {
            named =
                index::Part::of(RunSummary::read(&common.find_run(&self.run)?, false).map_err(Error::usage)?);
            runs.push(&named);
        }
        let newest = &runs[0].0;
        runs.retain(|run| obstacle(run).is_none());
        if runs.is_empty() {
            let reason = obstacle(&(newest.clone(), Vec::new())).unwrap_or_default();
            return Err(Error::usage(format!("run {} cannot be acknowledged: {reason}", newest.run_id)));
        }
        let all = || runs.iter().flat_map(|(head, measured)| measured.iter().map(move |one| (head, one)));
        if let Some(unknown) = self.benchmark.iter().find(|name| !all().any(|(_, one)| one.is_called(name))) {
            return Err(Error::usage(format!("run {} has no benchmark `{unknown}`", newest.run_id)));
        }
        let at = jiff::Timestamp::now();
        let of = |(head, _): &&Whole| Acknowledgement {
            run_id: head.run_id.clone(),
            benchmarks: self.benchmark.clone(),
            note: self.note.clone(),
            at,
        };
        let acknowledgements: Vec<Acknowledgement> = runs.iter().map(of).collect();
        acknowledgements.iter().try_for_each(|one| one.save(&store))?;
        let accepted = all()
            .filter(|(_, one)| acknowledgements[0].covers(one))
            .map(|(head, one)| Accepted::new(head, one));
        let document = Document { first: &acknowledgements[0], accepted: accepted.collect() };
        if common.json {
            terminal::print_json(&document)?;
        } else {
            terminal::print(&told(&runs[0].0, &document.accepted, project.as_ref()))?;
        }
        Ok(Exit::Success)
    }
}

impl<'a> Accepted<'a> {
    fn new(head: &'a Head, measured: &'a Measured) -> Self {
        let regressed =
            measured.night.as_ref().filter(|night| night.outcome == journal::GateOutcome::Regressed);
        Self {
            label: &measured.title,
            run_id: &head.run_id,
            commit: head.commit.as_deref(),
            worsening: regressed.and_then(|night| night.worsening),
        }
    }
}

/// Its runs, newest first.
fn latest_night<'a>(history: &'a History, project: Option<&'a Project>) -> Vec<&'a Whole> {
    let mut nights: Vec<&Whole> = match project {
        Some(project) => history
            .of(project)
            .filter(|(_, subfolder)| subfolder.starts_with(&project.lineage().subfolder))
            .map(|(run, _)| run)
            .collect(),
        None => history.runs.iter().collect(),
    };
    nights.retain(|(head, _)| head.is_night == Some(true));
    // Another worktree's night is not what its user has in front of them.
    let branch = project.and_then(|project| project.lineage().branch.as_ref());
    let is_here = |(head, _): &&Whole| {
        branch.is_some()
            && head.lineage.as_ref().is_none_or(|own| own.branch.is_none() || own.branch.as_ref() == branch)
    };
    if nights.iter().any(is_here) {
        nights.retain(is_here);
    }
    nights.reverse();
    let Some((newest, _)) = nights.first().copied() else { return nights };
    let night = |head: &'a Head| {
        (&head.commit, &head.name, head.shard.as_ref().map(|shard| (shard.count, &shard.night)))
    };
    nights.retain(|(head, _)| {
        head.run_id == newest.run_id || (newest.shard.is_some() && night(head) == night(newest))
    });
    nights
}

fn obstacle((head, measured): &Whole) -> Option<String> {
    if head.dirty && head.is_night != Some(true) {
        Some("its source was dirty".into())
    } else if !measured.is_empty() && head.kind != RunKind::Backfill {
        None
    } else if head.status == Status::ChecksPassed {
        Some("it measured no benchmark of this tree alone".into())
    } else {
        Some(format!("its status is {}", head.status.name()))
    }
}

fn told(head: &Head, accepted: &[Accepted], project: Option<&Project>) -> String {
    let describe = |commit: &String| {
        let described =
            project.and_then(|project| project.repository.as_ref()?.describe([commit.as_str()]).ok()?.pop());
        described
            .map_or_else(|| format!("{commit:.10}"), |one| words::commit(&one.id, &one.subject, &one.author))
    };
    let what = head.commit.as_ref().map_or("the figures".into(), describe);
    let branch =
        head.lineage.as_ref().and_then(|lineage| lineage.branch.as_ref()).map(|name| format!(" on {name}"));
    let heading = format!(
        "Accepted {what}{}, from run {}, for {}.",
        branch.unwrap_or_default(),
        head.run_id,
        words::count(accepted.len(), "benchmark")
    );
    let losses = accepted
        .iter()
        .filter_map(|one| Some(format!("  {}: worse by a factor of {:.2}", one.label, one.worsening?)));
    [heading].into_iter().chain(losses).map(|line| words::inert(&line) + "\n").collect()
}
