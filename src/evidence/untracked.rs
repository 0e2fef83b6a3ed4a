//! Notices the files that a run reads from its repository without their being in its commit.
//!
//! Any other untracked file may be a note or last night's output, and leaves the run clean. An ignored one is
//! taken for a product of the build or a part of the environment. inotify sees every way of reading a file, and
//! each watch fires once, so a sample pays nothing for it.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use journal::{Nanos, OsText, RunState, SideRole};
use nix::errno::Errno;
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify, WatchDescriptor};

use crate::git::Repository;

/// Below the kernel's default limit on queued events, 16,384, of which each watch can cause two.
const MAX_WATCHED: usize = 8000;

pub struct UntrackedWatch {
    top: PathBuf,
    inotify: Option<Inotify>,
    /// Each file, and when it was last changed before the watch began.
    watched: HashMap<WatchDescriptor, (PathBuf, Option<Nanos>)>,
    /// Read before the watch began, or impossible to watch.
    assumed: Vec<PathBuf>,
    has_maker: bool,
}

impl UntrackedWatch {
    /// `None` if the run measures no working tree in place, or that has no untracked file.
    pub fn start(state: &RunState) -> Option<Self> {
        let RunState { plan, origin, .. } = state;
        let build = &plan.sides[plan.side(SideRole::InPlace)?].build;
        let top = origin.source.value()?.repository.as_path();
        if origin.source.value()?.untracked == 0 && !top.join(".gitmodules").exists() {
            return None;
        }
        let artifacts = build.iter().flat_map(|build| {
            build.artifacts.iter().map(|name| build.place.folder.as_path().join(name.as_path()))
        });
        let exempt: Vec<PathBuf> = artifacts.chain(origin.own_folders().map(Path::to_owned)).collect();
        // If git cannot tell, nothing shows that the commit holds what the run uses.
        let mut files =
            Repository { top: top.to_owned() }.untracked().unwrap_or_else(|_| vec![top.to_owned()]);
        files.retain(|file| {
            !exempt.iter().any(|folder| file.starts_with(folder)) && file.extension() != Some("pyc".as_ref())
        });

        let has_hooks =
            plan.benchmarks.iter().any(|one| one.hooks.setup.is_some() || one.hooks.prepare.is_some());
        let mut watch = Self {
            top: top.to_owned(),
            inotify: None,
            watched: HashMap::new(),
            assumed: Vec::new(),
            has_maker: build.is_some() || has_hooks,
        };
        if !files.is_empty() {
            watch.inotify = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC).ok();
        }
        // On a resume, the files that the run has made so far are not new to it.
        files.retain(|file| state.epochs.is_empty() || last_change(file) < Some(state.created().0));
        for file in files {
            let is_suite = plan.pinned.iter().any(|pinned| pinned.path.as_path() == file);
            if is_suite || !watch.add(&file) {
                watch.assumed.push(file);
            }
        }
        Some(watch)
    }

    /// False if the file may be read unseen.
    fn add(&mut self, file: &Path) -> bool {
        let (Some(inotify), true) = (&self.inotify, self.watched.len() < MAX_WATCHED && file != self.top)
        else {
            return false;
        };
        let reads = AddWatchFlags::IN_ACCESS | AddWatchFlags::IN_CLOSE_NOWRITE | AddWatchFlags::IN_ONESHOT;
        match inotify.add_watch(file, reads) {
            Ok(descriptor) => {
                self.watched.insert(descriptor, (file.to_owned(), last_change(file)));
                true
            }
            Err(error) => matches!(error, Errno::ENOENT | Errno::EACCES),
        }
    }

    /// The files that were read since the last call, named from the top of the repository.
    pub fn used(&mut self) -> Vec<OsText> {
        let mut read = Vec::new();
        while let Some(Ok(events)) = self.inotify.as_ref().map(Inotify::read_events) {
            read.extend(events.into_iter().filter_map(|event| self.watched.remove(&event.wd)));
        }
        // What the run writes is its own output. An incremental build may have left its product as it was, but that
        // is seldom text.
        read.retain(|(file, before)| last_change(file) == *before && !(self.has_maker && is_binary(file)));
        let used = read.into_iter().map(|(file, _)| file).chain(self.assumed.drain(..));
        used.map(|file| file.strip_prefix(&self.top).unwrap_or(&file).into()).collect()
    }
}

fn is_binary(file: &Path) -> bool {
    let mut start = Vec::new();
    File::open(file).and_then(|file| file.take(1024).read_to_end(&mut start)).is_ok() && start.contains(&0)
}

fn last_change(file: &Path) -> Option<Nanos> {
    file.symlink_metadata()
        .ok()
        .map(|file| Nanos::from_secs(file.ctime() as u64) + Nanos(file.ctime_nsec() as u64))
}
