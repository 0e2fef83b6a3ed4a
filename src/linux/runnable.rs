//! Which threads of a process tree want a CPU right now. The kernel keeps no total of that for a tree, so it is
//! sampled.

use std::fs::File;
use std::os::unix::fs::FileExt;

use nix::unistd::Pid;

use super::process;

/// The `stat` files of the runnable threads among the descendants of `root`, which must start them from its main thread.
pub fn threads(root: Pid) -> Vec<File> {
    let mut found = Vec::new();
    let mut pending = process::children(root, 1);
    while let Some(pid) = pending.pop() {
        let threads: Vec<Pid> = process::numbered_entries(format!("/proc/{pid}/task")).collect();
        let files =
            threads.iter().filter_map(|thread| File::open(format!("/proc/{pid}/task/{thread}/stat")).ok());
        found.extend(files.filter(is_runnable));
        pending.extend(process::children(pid, threads.len().try_into().unwrap_or(i64::MAX)));
    }
    found
}

/// The state follows the name, which is short but may hold brackets.
pub fn is_runnable(stat: &File) -> bool {
    let mut text = [0; 64];
    let length = stat.read_at(&mut text, 0).unwrap_or(0);
    memchr::memrchr(b')', &text[..length]).is_some_and(|end| text.get(end + 2) == Some(&b'R'))
}
