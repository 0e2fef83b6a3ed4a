//! What runproof asks of the kernel.

pub mod activity;
pub mod cgroup;
pub mod clock;
pub mod host;
pub mod namespace;
pub mod page_cache;
pub mod process;
pub mod room;
pub mod runnable;
pub mod sockets;
pub mod surroundings;
#[allow(unsafe_code)]
pub mod sys;
pub mod tree;
