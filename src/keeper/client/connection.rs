//! The supervisor's end of the socket to a keeper or a namespace's init.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use journal::Identity;
use nix::unistd::Pid;
use serde::Serialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::sync::watch;

use crate::keeper::protocol::{Cutoff, KEEPER, NAMESPACE_INIT, Reply, Request, Start, Work};

use crate::frame;
use crate::linux::process;
use crate::progress::Updates;

/// What every process of a run inherits, beyond our own environment.
#[derive(Debug, Clone)]
pub struct JobEnvironment {
    pub env: Vec<(String, String)>,
    /// False if our stdout is spoken for, so that output shown to the user goes to stderr.
    pub stdout: bool,
}

/// Dropping it closes the socket, upon which the other end sweeps and exits.
pub struct Connection {
    line: UnixStream,
    received: Vec<u8>,
    child: Child,
    told: Option<Cutoff>,
}

impl Connection {
    /// Starts a keeper. Returns it with its own identity and its guard's.
    pub async fn keeper(
        environment: &JobEnvironment,
        start: &Start,
    ) -> io::Result<(Self, Identity, Identity)> {
        let mut connection = Self::spawn(KEEPER, environment)?;
        let guard = process::identify(Pid::from_raw(connection.child.id().cast_signed()));
        connection.send(start).await?;
        let keeper = connection.ready().await?;
        Ok((connection, keeper, guard.ok_or_else(|| io::Error::other("the keeper's guard is not in /proc"))?))
    }

    /// Makes a PID namespace. Returns it with the identity of its first process.
    pub async fn namespace_init(environment: &JobEnvironment) -> io::Result<(Self, Identity)> {
        let mut connection = Self::spawn(NAMESPACE_INIT, environment)?;
        let first = connection.ready().await?;
        Ok((connection, first))
    }

    fn spawn(name: &str, environment: &JobEnvironment) -> io::Result<Self> {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        let stdout = if environment.stdout {
            Stdio::inherit()
        } else {
            io::stderr().as_fd().try_clone_to_owned()?.into()
        };
        // This path still leads to our own code after the file has been replaced or deleted.
        let child = Command::new("/proc/self/exe")
            .arg0(name)
            .envs(environment.env.iter().cloned())
            .stdin(OwnedFd::from(theirs))
            .stdout(stdout)
            .spawn()?;
        ours.set_nonblocking(true)?;
        Ok(Self { line: UnixStream::from_std(ours)?, received: Vec::new(), child, told: None })
    }

    async fn ready(&mut self) -> io::Result<Identity> {
        match self.receive().await? {
            Reply::Ready(identity) => Ok(identity),
            other => Err(unexpected(other)),
        }
    }

    /// Has the keeper run the jobs, and passes on each change of the cutoff meanwhile. Returns
    /// whether the batch may go on.
    pub async fn run(
        &mut self,
        work: Work,
        cutoff: &mut watch::Receiver<Cutoff>,
        updates: &Updates,
    ) -> io::Result<bool> {
        self.pass_on(cutoff).await?;
        self.send(&Request::Run(work)).await?;
        loop {
            tokio::select! {
                reply = self.receive() => match reply? {
                    Reply::Done { complete } => return Ok(complete),
                    Reply::Progress(task, line) => updates.printed(task, line),
                    other => return Err(unexpected(other)),
                },
                Ok(()) = cutoff.changed() => self.pass_on(cutoff).await?,
            }
        }
    }

    async fn pass_on(&mut self, cutoff: &mut watch::Receiver<Cutoff>) -> io::Result<()> {
        let current = *cutoff.borrow_and_update();
        if self.told.replace(current) == Some(current) {
            Ok(())
        } else {
            self.send(&Request::Cutoff(current)).await
        }
    }

    async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.line.write_all(&frame::encode(message)?).await.map_err(|_| died())
    }

    /// Safe to cancel: what has arrived so far is kept.
    async fn receive(&mut self) -> io::Result<Reply> {
        loop {
            if let Some(size) = frame::complete(&self.received) {
                return frame::read(&mut self.received.drain(..size).as_slice());
            }
            if !self.line.read_buf(&mut self.received).await.is_ok_and(|count| count > 0) {
                return Err(died());
            }
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // After a cleanup it has exited. Otherwise it is about to, and passes to our own reaper.
        let _ = self.child.try_wait();
    }
}

fn died() -> io::Error {
    io::Error::other("the keeper died")
}

fn unexpected(reply: Reply) -> io::Error {
    match reply {
        Reply::Broken(reason) => io::Error::other(reason),
        other => io::Error::other(format!("the keeper answered out of turn: {other:?}")),
    }
}
