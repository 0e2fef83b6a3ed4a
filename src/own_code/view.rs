//! One side of a pair, as its traces show it.

use std::path::{Path, PathBuf};

use journal::{Benchmark, Checkout, Nanos, Timestamp};

use super::kinds::{DEPENDENCIES, has_part};
use crate::builds::Products;
use crate::trace::digest::{self, Digest};
use crate::trace::{FileState, Record, Use};

/// A file's times come from a clock that lags by up to one tick.
const CLOCK_SLACK: Nanos = Nanos::from_millis(10);

pub struct SideView<'a> {
    /// Of the side, and of the benchmark on it.
    pub side: &'a str,
    pub label: String,
    pub benchmark: &'a Benchmark,
    pub checkout: &'a Checkout,
    pub built_during: Option<(Timestamp, Timestamp)>,
    /// `None` unless it has anything of an earlier build.
    pub products: Option<&'a Products>,
    /// The run's own folder.
    pub run: &'a Path,
    /// One for each traced execution, and then its service's. If there was none, one with the files that the command names.
    pub records: Vec<Record>,
    /// Why the records may be incomplete.
    pub problem: Option<String>,
}

impl SideView<'_> {
    pub fn root(&self) -> &Path {
        self.checkout.path.as_path()
    }

    pub fn files_read(&self) -> impl Iterator<Item = (&Path, &Use, &FileState)> {
        self.records.iter().flat_map(Record::files_read)
    }

    /// Whether it read the file that has this path in its checkout.
    pub fn has_read_own(&self, within: &Path) -> bool {
        let path = self.root().join(within);
        self.records.iter().any(|record| record.get(&path).is_some_and(|used| used.is_read))
    }

    /// Whether a file lies outside its checkout, or among the dependencies there.
    pub fn is_installed(&self, path: &Path) -> bool {
        path.strip_prefix(self.root()).map_or(true, |within| has_part(within, &DEPENDENCIES))
    }

    /// Whether the other side found the very same file, and not one that its own build or hook had written since.
    pub fn shares(&self, other: &Self, path: &Path) -> bool {
        let changed = |side: &Self| side.records.first()?.get(path)?.content.changed();
        changed(self).is_some() && changed(self) == changed(other)
    }

    /// Whether a file that was last changed then was written by this side's build.
    pub fn has_built(&self, changed: Timestamp) -> bool {
        self.built_during.is_some_and(|(began, ended)| began.0 <= changed.0 + CLOCK_SLACK && changed <= ended)
    }

    /// The same, or by a kept build that it uses.
    pub fn has_made(&self, path: &Path, file: &FileState) -> bool {
        self.has_built(file.changed) || self.products.is_some_and(|products| products.all.contains(path))
    }

    /// `None` if the checkout has no such file.
    pub fn own_digest(&self, within: &Path) -> Option<Digest> {
        let path: PathBuf = self.root().join(within);
        path.is_file().then(|| digest::of_file(&path, Some(self.root()), true).ok())?
    }
}
