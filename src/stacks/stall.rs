//! Says whose wait it was, when no thread ran for a while. It was that of the thread that woke first, so a background
//! thread that sleeps on is not blamed.

use std::collections::HashMap;

use nix::unistd::Pid;

use super::waits::Wait;

pub struct Stall<S> {
    /// By thread, with its stack.
    waiters: HashMap<Pid, (Wait, S)>,
    seconds: f64,
}

impl<S> Default for Stall<S> {
    fn default() -> Self {
        Self { waiters: HashMap::new(), seconds: 0.0 }
    }
}

impl<S> Stall<S> {
    pub fn extend(&mut self, waiters: HashMap<Pid, (Wait, S)>, seconds: f64) {
        if !waiters.is_empty() {
            self.waiters = waiters;
            self.seconds += seconds;
        }
    }

    /// If any thread has woken: the stacks that share the time, and that time. A wait for a child or a lock that ends
    /// together with another wait was probably for that one.
    pub fn end(&mut self, has_woken: impl Fn(Pid, &S) -> bool) -> (Vec<S>, f64) {
        let rank = |wait: Wait| wait.min(Wait::Descriptor(""));
        let woken = self.waiters.iter().filter(|(id, (_, stack))| has_woken(**id, stack));
        let Some(most) = woken.map(|(_, (wait, _))| rank(*wait)).max() else { return (Vec::new(), 0.0) };
        let Self { waiters, seconds } = std::mem::take(self);
        let causes =
            waiters.into_iter().filter(|(id, (wait, stack))| rank(*wait) == most && has_woken(*id, stack));
        (causes.map(|(_, (_, stack))| stack).collect(), seconds)
    }
}
