//! Runs one command outside any run's journal, with a keeper's deadline and sweep.

use std::io;

use journal::{Bytes, Command, Exit, ExitCodes, Limits, Nanos, OsText, Output, Place, Role, SideId, Task};
use tokio::sync::watch;

use super::client::Inheritance;
use super::crew::Crew;
use super::protocol::{After, Cutoff, Iteration, Job, Spec, Start, Work};
use crate::linux::clock::Moment;
use crate::progress::Updates;

/// Its output goes to our stderr. Returns how it ended, if it started.
pub async fn run(command: &Command, place: Place, input: OsText, timeout: Nanos) -> io::Result<Option<Exit>> {
    let folder = tempfile::tempdir()?;
    let cutoff = watch::Sender::new(Cutoff {
        work: Moment::NEVER,
        closing: Moment::NEVER,
        grace: Nanos::from_secs(1),
    });
    let mut crew =
        Crew::new(Inheritance { env: Vec::new(), stdout: false }, cutoff.subscribe(), Updates::default());
    crew.hire(
        Role::Build,
        Start {
            receipt: folder.path().join("receipt").into(),
            cgroup: None,
            namespace: None,
            terminal_owner: None,
        },
    )
    .await?;
    let spec = Spec {
        argv: command.argv.clone(),
        input: Some(input),
        output: Output::Inherit,
        ..Spec::plain(place, folder.path().join("log").into(), Bytes(0))
    };
    let spec = Spec {
        limits: Limits { timeout: Some(timeout), ..Limits::default() },
        after: After::Terminate,
        exit_codes: ExitCodes::Any,
        ..spec
    };
    let job = Job {
        sequence: 0,
        spec: 0,
        task: Task::Build(SideId(0)),
        round: 0,
        iteration: Iteration::None,
        padding: None,
        digest: false,
        may_yield: false,
    };
    let worked =
        crew.run(&Work { batch: 1, specs: vec![spec], jobs: vec![job], yield_at: Moment::NEVER }).await;
    worked.fault.map_or_else(|| Ok(worked.executions.first().and_then(|execution| execution.exit)), Err)
}
