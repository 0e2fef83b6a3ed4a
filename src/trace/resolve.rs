//! Resolves a path as the kernel would for another process, and notes the links on the way.

use std::fs;
use std::path::{Component, Path, PathBuf};

use nix::unistd::Pid;

/// The kernel's own limit.
const MAX_LINKS: usize = 40;

pub struct Resolved {
    /// It need not exist.
    pub path: PathBuf,
    pub links: Vec<PathBuf>,
}

/// `path` is absolute.
pub fn resolve(path: &Path, follows_last: bool, thread: Pid) -> Resolved {
    let mut resolved = Resolved { path: "/".into(), links: Vec::new() };
    resolved.walk(path, follows_last, thread);
    resolved
}

impl Resolved {
    fn walk(&mut self, path: &Path, follows_last: bool, thread: Pid) {
        let mut components = path.components().peekable();
        while let Some(component) = components.next() {
            match component {
                Component::ParentDir => drop(self.path.pop()),
                Component::Normal(name)
                    if self.path == Path::new("/proc") && (name == "self" || name == "thread-self") =>
                {
                    self.path.push(thread.to_string());
                }
                Component::Normal(name) => {
                    self.path.push(name);
                    let follows =
                        (follows_last || components.peek().is_some()) && self.links.len() < MAX_LINKS;
                    if follows && let Ok(target) = fs::read_link(&self.path) {
                        self.links.push(self.path.clone());
                        self.path.pop();
                        self.walk(&target, true, thread);
                    }
                }
                Component::RootDir => self.path = "/".into(),
                Component::CurDir | Component::Prefix(_) => {}
            }
        }
    }
}
