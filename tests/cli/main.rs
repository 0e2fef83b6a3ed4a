//! Tests that drive the real binary and real processes. They wait on conditions, and time nothing.

mod bench;
mod bisect;
mod compare;
mod containment;
mod crashes;
mod failures;
mod figures;
mod harness;
mod hooks;
mod init;
mod inspect;
mod privileged;
mod progress;
mod recovery;
mod signals;
mod suite;
mod suite_mistakes;
mod support;
mod turns;
mod verdicts;
mod verify;
mod worker_answers;
mod workers;
