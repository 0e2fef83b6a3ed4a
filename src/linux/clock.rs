//! The monotonic clock, in a form that can be sent to another process.

use std::ops::{Add, Sub};
use std::time::Duration;

use journal::Nanos;
use nix::time::ClockId;
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Moment(pub Nanos);

impl Moment {
    pub const NEVER: Self = Self(Nanos(u64::MAX));

    pub fn now() -> Self {
        Self(read(ClockId::CLOCK_MONOTONIC))
    }

    pub fn elapsed(self) -> Nanos {
        Self::now() - self
    }

    /// Zero once it has passed.
    pub fn remaining(self) -> Duration {
        (self - Self::now()).into()
    }

    pub fn has_passed(self) -> bool {
        Self::now() >= self
    }
}

impl Add<Nanos> for Moment {
    type Output = Self;

    fn add(self, time: Nanos) -> Self {
        Self(self.0 + time)
    }
}

impl Sub for Moment {
    type Output = Nanos;

    fn sub(self, earlier: Self) -> Nanos {
        self.0 - earlier.0
    }
}

/// How long the system has been suspended since it booted. The monotonic clock stands still then.
pub fn time_suspended() -> Nanos {
    // In this order, a delay between the two reads cannot look like a suspend.
    let with_suspends = read(ClockId::CLOCK_BOOTTIME);
    with_suspends - read(ClockId::CLOCK_MONOTONIC)
}

/// The CPU time that the calling thread has used.
pub fn thread_time() -> Nanos {
    read(ClockId::CLOCK_THREAD_CPUTIME_ID)
}

/// The CPU time that all threads of a process have used; `None` once it is gone.
pub fn process_time(pid: Pid) -> Option<Nanos> {
    Some(Duration::from(ClockId::pid_cpu_clock_id(pid).ok()?.now().ok()?).into())
}

fn read(clock: ClockId) -> Nanos {
    Duration::from(clock.now().expect("Linux has all these clocks")).into()
}
