//! What runproof asks of the kernel.

pub mod activity;
pub mod cgroup;
pub mod clock;
pub mod host;
pub mod namespace;
pub mod process;
pub mod room;
pub mod runnable;
pub mod surroundings;
#[allow(unsafe_code)]
pub mod sys;
pub mod tree;
