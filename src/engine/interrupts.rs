//! Turns the deadline and signals into the run's cutoff. This runs beside the supervisor, so that a
//! workload is stopped at once even while a commit is stuck on a slow disk.

use std::io;

use journal::{Identity, Nanos, Settings, StopReason};
use nix::sys::signal::Signal;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use crate::keeper::protocol::Cutoff;
use crate::linux::clock::Moment;
use crate::linux::process::Handle;
use crate::linux::sys;

/// The part of the reserve that hooks may use; the rest is for the sweep and the report.
const HOOKS_SHARE: f64 = 0.9;
/// `timeout` and terminals deliver one request twice: to the process, and to its group.
const REPEATED_WITHIN: Nanos = Nanos::from_millis(20);

pub struct Interrupts {
    pub cutoff: watch::Sender<Cutoff>,
    /// The first signal that asked us to stop.
    signal: watch::Sender<Option<Signal>>,
    /// Those to pause on Ctrl-Z.
    keepers: watch::Sender<Vec<Identity>>,
}

impl Interrupts {
    /// Nothing is ever cut off, and signals keep their default effect.
    pub fn none(grace: Nanos) -> Self {
        let cutoff = Cutoff { work: Moment::NEVER, closing: Moment::NEVER, grace };
        Self {
            cutoff: watch::Sender::new(cutoff),
            signal: watch::Sender::new(None),
            keepers: watch::Sender::new(Vec::new()),
        }
    }

    /// Listens for signals from now on. `reserve` is the time that closing hooks get after one.
    pub fn listen(reserve: Nanos, grace: Nanos) -> io::Result<Self> {
        let this = Self::none(grace);
        let listen = |wanted: Signal| signal(SignalKind::from_raw(wanted as i32));
        // Under `nohup`, a hangup is meant to be survived.
        let hears_hangups = !sys::is_ignored(Signal::SIGHUP);
        let mut interrupt = listen(Signal::SIGINT)?;
        let mut terminate = listen(Signal::SIGTERM)?;
        let mut hangups = hears_hangups.then(|| listen(Signal::SIGHUP)).transpose()?;
        let mut suspend = listen(Signal::SIGTSTP)?;
        let cutoff = this.cutoff.clone();
        let first = this.signal.clone();
        let keepers = this.keepers.subscribe();
        tokio::spawn(async move {
            let mut first_at = None;
            loop {
                let received = tokio::select! {
                    _ = interrupt.recv() => Signal::SIGINT,
                    _ = terminate.recv() => Signal::SIGTERM,
                    Some(()) = async { hangups.as_mut()?.recv().await } => Signal::SIGHUP,
                    _ = suspend.recv() => {
                        pause(&keepers.borrow().clone());
                        continue;
                    }
                };
                tracing::info!(%received, "asked to stop");
                let now = Moment::now();
                first.send_modify(|first| *first = first.or(Some(received)));
                cutoff.send_modify(|cutoff| {
                    *cutoff = if now - *first_at.get_or_insert(now) <= REPEATED_WITHIN {
                        Cutoff { work: now, closing: cutoff.closing.min(now + grace + reserve), grace }
                    } else {
                        Cutoff { work: now, closing: now, grace: Nanos::ZERO }
                    };
                });
            }
        });
        Ok(this)
    }

    /// Starts the deadline's clock, if the run has one.
    pub fn start_deadline(&self, settings: &Settings) {
        let Some(deadline) = settings.deadline else { return };
        let work = Moment::now() + (deadline - settings.reserve);
        self.cutoff.send_modify(|cutoff| {
            cutoff.work = cutoff.work.min(work);
            cutoff.closing = cutoff.closing.min(work + settings.reserve.times(HOOKS_SHARE));
        });
    }

    /// Why work is cut off, if it is.
    pub fn reason(&self) -> Option<StopReason> {
        // A signal is noted before it moves the cutoff, so it must be looked for afterwards.
        let overdue = self.cutoff.borrow().work.has_passed();
        self.signal
            .borrow()
            .map(|signal| StopReason::Signal(signal as i32))
            .or(overdue.then_some(StopReason::Deadline))
    }

    pub fn add_keeper(&self, keeper: Identity) {
        self.keepers.send_modify(|keepers| keepers.push(keeper));
    }
}

/// Stops the workload and then ourselves, and continues it when we are continued.
fn pause(keepers: &[Identity]) {
    let keepers: Vec<Handle> = keepers.iter().filter_map(|&keeper| Handle::open(keeper).ok()?).collect();
    keepers.iter().for_each(|keeper| keeper.signal(Signal::SIGTSTP));
    // If we cannot stop, the pause is merely short.
    let _ = nix::sys::signal::raise(Signal::SIGSTOP);
    keepers.iter().for_each(|keeper| keeper.signal(Signal::SIGCONT));
}
