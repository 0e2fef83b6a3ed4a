//! Which TCP ports some processes listen on.

use std::collections::HashSet;

use nix::unistd::Pid;
use procfs::net::{self, TcpState};
use procfs::process::{FDTarget, Process};

/// The inodes of the sockets that they hold.
pub fn held_by(processes: &[Pid]) -> HashSet<u64> {
    let descriptors =
        processes.iter().filter_map(|pid| Process::new(pid.as_raw()).ok()?.fd().ok()).flatten().flatten();
    descriptors
        .filter_map(|open| if let FDTarget::Socket(inode) = open.target { Some(inode) } else { None })
        .collect()
}

/// Each port, with its socket's inode.
pub fn listened_on_by(processes: &[Pid]) -> Vec<(u16, u64)> {
    let held = held_by(processes);
    if held.is_empty() {
        return Vec::new();
    }
    let all = [net::tcp(), net::tcp6()].into_iter().flatten().flatten();
    let listening = all.filter(|socket| socket.state == TcpState::Listen && held.contains(&socket.inode));
    listening.map(|socket| (socket.local_address.port(), socket.inode)).collect()
}
