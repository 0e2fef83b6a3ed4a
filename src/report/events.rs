//! Every event of a journal, one to a line.

use journal::{Entry, Event, Resource, RunState, Task, TaskOutcome, TaskResult};
use serde::Serialize;

use super::invocation::Invocation;
use super::wording;
use crate::analysis::comparison;
use crate::metrics::MetricId;
use crate::public_names::Named;
use crate::words;

#[derive(Serialize)]
pub struct EventReport {
    pub at: String,
    pub event: &'static str,
    pub detail: String,
}

fn task_name(state: &RunState, task: Task) -> String {
    match task {
        Task::Benchmark(id, step) => format!("{} of {}", step.name(), state.plan.label(id)),
        task => words::task(state, task),
    }
}

fn outcomes(state: &RunState, outcomes: &[TaskOutcome]) -> String {
    let trouble = |outcome: &TaskOutcome| {
        let trouble = match &outcome.result {
            TaskResult::Failed(failure) => &failure.message,
            TaskResult::CutOff => "cut off",
            TaskResult::Disturbed => "disturbed",
            TaskResult::Traced(traced) => traced.problem.as_ref()?,
            TaskResult::Untraceable => "it does not work under the tracer",
            TaskResult::Passed
            | TaskResult::Restored(..)
            | TaskResult::Measured(_)
            | TaskResult::Answered(..)
            | TaskResult::CheckedOut(_) => return None,
        };
        Some(format!("; {}: {trouble}", task_name(state, outcome.task)))
    };
    let troubles: Vec<String> = outcomes.iter().filter_map(trouble).collect();
    format!("{} passed{}", outcomes.len() - troubles.len(), troubles.concat())
}

fn resource(resource: &Resource) -> String {
    match resource {
        Resource::Cgroup(path) => format!("cgroup {path}"),
        Resource::Namespace(first) => format!("PID namespace of pid {}", first.pid),
        Resource::Keeper { role, keeper, guard } => {
            format!("{} keeper, pid {}, guarded by pid {}", words::role(*role), keeper.pid, guard.pid)
        }
        Resource::Checkout(path) => format!("checkout {path}"),
    }
}

/// `state` must be the run's state at or after this entry.
pub fn event(state: &RunState, entry: &Entry) -> EventReport {
    let label = |&id: &_| state.plan.label(id);
    let (event, detail) = match &entry.event {
        Event::Created(..) => ("created", Invocation::of(&state.origin).to_string()),
        Event::Supervised(supervision) => ("supervised", format!("by pid {}", supervision.supervisor.pid)),
        Event::Resumed => ("resumed", String::new()),
        Event::IterationRestarted => ("iteration_restarted", String::new()),
        Event::EpochStarted(level) => ("epoch_started", format!("contained by {}", level.name())),
        Event::Entered(phase) => ("entered", phase.name().into()),
        Event::Acquired(acquired) => ("acquired", resource(acquired)),
        Event::Released(id) => ("released", resource(&state.resources[*id].resource)),
        Event::BatchStarted { id, tasks } => {
            let counted = tasks.iter().map(|&(task, count)| format!("{count} × {}", task_name(state, task)));
            ("batch_started", format!("{id}: {}", counted.collect::<Vec<_>>().join(", ")))
        }
        Event::BatchFinished { id, outcomes: all } => {
            ("batch_finished", format!("{id}: {}", outcomes(state, all)))
        }
        Event::Built { artifacts: Ok(files), .. } => ("built", words::count(files.len(), "artifact")),
        Event::Built { artifacts: Err(failure), .. } => ("built", failure.message.clone()),
        Event::Bound(id, binding) => {
            let files = binding.files().map(|file| format!("{} ({:.12})", file.path, file.sha256));
            ("bound", format!("{}: {}", label(id), words::list(files, "and")))
        }
        Event::BlockOpened { members, .. } => ("scope_opened", words::list(members.iter().map(label), "and")),
        Event::BlockClosed => ("scope_closed", String::new()),
        Event::SamplingDone(id) => ("enough", label(id)),
        Event::Judged(judged) => {
            let predicate = comparison::of_wall(judged).map(|wall| wording::predicate(judged, wall, "ns"));
            (
                "judged",
                wording::sentence(
                    &label(&judged.pair.candidate),
                    MetricId::Wall,
                    &predicate.unwrap_or_default(),
                ),
            )
        }
        Event::Overlapped(overlap) => {
            let how = match &overlap.cpus {
                Ok(cpus) => format!("duets on CPU {}", words::list(cpus, "and")),
                Err(reason) => format!("rounds, since {reason}"),
            };
            ("overlapped", format!("{}: {how}", label(&overlap.pair.candidate)))
        }
        Event::ProfileOpened(id) => ("profile_opened", label(id)),
        Event::Explained(explained) => ("explained", label(&explained.pair.candidate)),
        Event::Diagnosed(snapshots) => ("diagnosed", words::count(snapshots.len(), "snapshot")),
        Event::Died(at) => ("died", words::timestamp(*at).to_string()),
        Event::GroupFinished => ("group_finished", String::new()),
        Event::Extended { group, .. } => ("extended", words::list(group.members.iter().map(label), "and")),
        Event::Described(commits) => (
            "described",
            words::list(commits.iter().map(|one| words::commit(&one.id, &one.subject, &one.author)), "and"),
        ),
        Event::Found(finding) => (
            "found",
            format!("{}: {}", finding.first_bad.as_deref().unwrap_or("nothing"), finding.explanation),
        ),
        Event::HostObserved(activity) => {
            ("observed", activity.load.value().map(|load| format!("load {load}")).unwrap_or_default())
        }
        Event::UntrackedUsed(files) => ("untracked_used", words::list(files.iter().take(5), "and")),
        Event::TraceOpened(members) => ("trace_opened", words::list(members.iter().map(label), "and")),
        Event::Examined(examined) => {
            ("examined", format!("{}: {:?}", label(&examined.pair.candidate), examined.likeness))
        }
        Event::Shortened(pair, samples) => (
            "shortened",
            format!("{} to {}", label(&pair.candidate), words::count(*samples as usize, "sample")),
        ),
        Event::Moved(_, path) => ("moved", path.to_string()),
        Event::PortChosen(id, port) => ("port_chosen", format!("{port} for {}", label(id))),
        Event::Prolonged(pair, time) => {
            ("prolonged", format!("{} to {}", label(&pair.candidate), words::time(*time)))
        }
        Event::EditableInstalled(_, folders) => ("editable_installed", words::list(folders, "and")),
        Event::Alarmed(alarm) => (
            "alarmed",
            format!("{}: {:.10}..{:.10}", label(&alarm.benchmark), alarm.onset.good, alarm.onset.bad),
        ),
        Event::Gated(gate) => ("gated", gate.outcome.name().into()),
        Event::Noted(caveat) => ("noted", caveat.message.clone()),
        Event::Stopped(reason) => ("stopped", format!("{reason:?}")),
        Event::CleanedUp(cleanup) => ("settled", format!("{}: {}", cleanup.grade.name(), cleanup.grounds)),
        Event::Checked { failure, .. } => {
            ("checked", failure.as_ref().map_or("unchanged".into(), |failure| failure.message.clone()))
        }
        Event::Finished(status) => ("finished", status.name().into()),
    };
    EventReport { at: format!("{:.6}", words::timestamp(entry.at)), event, detail }
}
