//! The tracer: watches one untimed execution, and records the files that it used and what escaped the watching.
//!
//! It is runproof executed again, as a keeper's job, with the command as its child. A seccomp filter stops the
//! command's tree at the calls that matter, and `ptrace` hands those to the tracer. Neither needs privilege. When
//! the command's first process ends, the tracer exits and the kernel kills the rest, so nothing stays filtered.

mod calls;
pub mod child;
pub mod digest;
mod filter;
mod observer;
pub mod overlap;
mod parallelism;
mod record;
mod resolve;
mod tracee;
mod tracer;

pub use calls::SOCKET;
pub use record::{Content, FileState, Record, Use};
pub use tracer::{LEFTOVERS, Request, take_over};
