//! A run's cgroup and PID namespace.

use std::io;

use journal::{Event, Level, Resource, ResourceId};

use super::fault::Fault;
use super::supervisor::Supervisor;
use crate::actors::message::Cleanup;
use crate::keeper::client::{Connection, JobEnvironment};
use crate::linux::cgroup::{self, CgroupError};

#[derive(Debug, thiserror::Error)]
pub enum Unavailable {
    #[error(transparent)]
    Cgroup(#[from] CgroupError),
    #[error("a PID namespace cannot be made: {0}")]
    Namespace(io::Error),
}

/// Says why a level that was asked for cannot be had.
pub async fn check_containment(level: Level) -> Result<(), Unavailable> {
    match level {
        Level::Subreaper => {}
        Level::Cgroup => {
            cgroup::writable_parent()?;
        }
        Level::Namespace => {
            let environment = JobEnvironment { env: Vec::new(), stdout: false };
            Connection::namespace_init(&environment).await.map_err(Unavailable::Namespace)?;
        }
    }
    Ok(())
}

impl Supervisor {
    /// Makes the run's cgroup and namespace, as far as they are wanted and possible.
    pub async fn create_containment(&mut self) -> Result<Level, Fault> {
        let wanted = self.state().plan.settings.containment;
        let mut level = Level::Subreaper;
        if wanted != Some(Level::Subreaper)
            && let Ok(parent) = cgroup::writable_parent()
            && (wanted == Some(Level::Cgroup) || !cgroup::is_limited(parent))
        {
            let path = parent.join(cgroup::name(&self.state().origin.run_id));
            let id = ResourceId(self.state().resources.len());
            self.record(Event::Acquired(Resource::Cgroup(path.clone().into())))?;
            self.commit()?;
            match self.actors.cleanup.ask(|reply| Cleanup::MakeCgroup(path, reply)).await? {
                Ok(()) => level = Level::Cgroup,
                Err(error) => {
                    // If it exists, it is someone else's.
                    self.record(Event::Released(id))?;
                    if wanted == Some(Level::Cgroup) {
                        return Err(error.into());
                    }
                }
            }
        }
        if wanted == Some(Level::Namespace) {
            let first = self.actors.cleanup.ask(Cleanup::MakeNamespace).await??;
            self.record(Event::Acquired(Resource::Namespace(first)))?;
            level = Level::Namespace;
        }
        Ok(level)
    }
}
