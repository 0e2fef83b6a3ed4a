//! `runproof watch`

use std::ffi::OsString;
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use clap::Args;
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::signal::{SigSet, Signal, kill};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::Pid;

use crate::cli::common::Common;
use crate::cli::exit::{CommandResult, Error, Exit};
use crate::cli::presentation::Presentation;
use crate::cli::progress_reporter::Bar;
use crate::cli::terminal::offer_to_stderr;
use crate::engine;
use crate::linux::clock::Moment;
use crate::progress::{self, FILE_VARIABLE, Line};
use crate::suite::tuning::DEFAULT_HEARTBEAT;
use crate::suite::values::Allowance;

const POLL: Duration = Duration::from_millis(100);

#[derive(Args)]
pub struct Watch {
    /// An id or the start of one, `latest`, or the path of a run's folder
    #[arg(default_value = "latest", conflicts_with = "progress_file")]
    run: PathBuf,
    /// Run CMD, and show this file meanwhile. Any runproof that CMD starts writes its progress there
    #[arg(long, value_name = "FILE", requires = "command")]
    progress_file: Option<PathBuf>,
    /// Without a terminal, repeat the latest line this often [default: 30s]
    #[arg(long, value_name = "TIME")]
    heartbeat: Option<Allowance>,
    /// An outer command, such as a test runner that swallows its children's output
    #[arg(last = true, value_name = "CMD", requires = "progress_file")]
    command: Vec<OsString>,
}

/// Shows a line when its phase changes, and at each heartbeat.
struct Observer {
    bar: Option<Bar>,
    label: String,
    heartbeat: journal::Nanos,
    /// What was last said, and when.
    said: Option<(Result<Line, NoLine>, Moment)>,
}

impl Observer {
    /// With `last`, any change is shown.
    fn observe(&mut self, seen: Result<Line, NoLine>, last: bool) {
        let is_news = self.said.as_ref().is_none_or(|(said, at)| {
            let phase = |seen: &Result<Line, NoLine>| seen.clone().map(|line| line.stage);
            phase(said) != phase(&seen) || at.elapsed() >= self.heartbeat || (last && *said != seen)
        });
        match (&seen, &self.bar) {
            (Ok(line), Some(bar)) if !last => bar.show_line(line, &self.label),
            _ if !is_news => return,
            (Ok(line), _) => offer_to_stderr(&line.to_string()),
            (Err(why), _) => offer_to_stderr(&why.to_string()),
        }
        self.said = Some((seen, Moment::now()));
    }
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
enum NoLine {
    #[error("waiting for a valid progress line")]
    Waiting,
    #[error("{} is refused: {}", .0.display(), .1)]
    Refused(PathBuf, String),
}

impl Watch {
    pub(super) fn run(self, common: &Common) -> CommandResult {
        let heartbeat = self.heartbeat.map_or(DEFAULT_HEARTBEAT, |time| time.0);
        let observer = |label| Observer { bar: Bar::new(), label, heartbeat, said: None };
        if let Some(file) = &self.progress_file {
            return wrap(&self.command, file, observer(self.command[0].to_string_lossy().into_owned()));
        }
        let folder = common.find_whole_run(&self.run)?;
        let mut observer = observer(folder.id());
        while folder.is_supervised() {
            observer.observe(progress::latest_in(&folder).ok_or(NoLine::Waiting), false);
            std::thread::sleep(POLL);
        }
        observer.bar = None;
        progress::latest_in(&folder).into_iter().for_each(|line| observer.observe(Ok(line), true));
        let view = engine::view(&folder)?;
        Presentation::default().show(common, &common.report(&view.state, view.supervised, Some(&folder)))?;
        Ok(Exit::Success)
    }
}

/// Runs the command as if we were not there: it gets our signals, and we end as it did.
fn wrap(command: &[OsString], file: &Path, mut observer: Observer) -> CommandResult {
    let read = || {
        Line::read(file)
            .map_err(|error| NoLine::Refused(file.into(), error.to_string()))?
            .ok_or(NoLine::Waiting)
    };
    let handled: SigSet = [
        Signal::SIGINT,
        Signal::SIGTERM,
        Signal::SIGHUP,
        Signal::SIGQUIT,
        Signal::SIGUSR1,
        Signal::SIGUSR2,
        Signal::SIGCHLD,
    ]
    .into_iter()
    .collect();
    handled.thread_block().map_err(std::io::Error::from)?;
    let signals = SignalFd::with_flags(&handled, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC)
        .map_err(std::io::Error::from)?;
    let stale = read().ok();
    let mut outer = Command::new(&command[0]);
    outer.args(&command[1..]).env(FILE_VARIABLE, std::path::absolute(file)?);
    let mut child = crate::linux::sys::spawn_unblocked(&mut outer)
        .map_err(|error| Error::usage(format!("could not start {}: {error}", command[0].display())))?;
    loop {
        let status = child.try_wait()?;
        observer.bar.take_if(|_| status.is_some());
        observer.observe(
            read().and_then(|line| if Some(line) == stale { Err(NoLine::Waiting) } else { Ok(line) }),
            status.is_some(),
        );
        if let Some(status) = status {
            return Ok(status
                .signal()
                .map_or_else(|| Exit::Passed(status.code().unwrap_or(0) as u8), Exit::Signal));
        }
        let _ = ppoll(&mut [PollFd::new(signals.as_fd(), PollFlags::POLLIN)], Some(POLL.into()), None);
        while let Ok(Some(info)) = signals.read_signal() {
            // What a terminal sends has reached the child already.
            let signal = Signal::try_from(info.ssi_signo.cast_signed())
                .ok()
                .filter(|&signal| signal != Signal::SIGCHLD && info.ssi_code != libc::SI_KERNEL);
            // The child is not reaped yet, so its pid is still its own.
            let _ = signal.map(|signal| kill(Pid::from_raw(child.id().cast_signed()), signal));
        }
    }
}
