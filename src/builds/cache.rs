//! Hands the slots out to runs, takes them back, and keeps them within their size limit.
//!
//! A slot belongs to a run until that lets it go, even after a crash, since the run may be resumed there.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::Path;

use journal::{Bytes, Resource};

use super::slot::{Label, Record, Slot};
use super::tree;
use crate::files::{self, FileError, at};
use crate::store::{RunFolder, Store};

/// However small they are, no more are kept.
const MAX_SLOTS: usize = 64;

pub struct Request {
    pub label: Label,
    pub is_incremental: bool,
    /// The commits that the run's other sides will want.
    pub spared: Vec<String>,
}

/// Holds the store's lock on its builds.
pub struct Cache {
    store: Store,
    _lock: File,
}

impl Cache {
    pub fn lock(store: &Store) -> Result<Self, FileError> {
        Ok(Self { store: store.clone(), _lock: store.lock_builds()? })
    }

    /// The slots that no run uses, the one that was used last first. One with no label holds nothing of use.
    pub fn free(&self) -> Result<Vec<(Slot, Option<Label>)>, FileError> {
        let slots = self.store.builds()?.into_iter().map(Slot);
        let mut free: Vec<_> =
            slots.filter(|slot| !is_held(slot)).map(|slot| (slot.clone(), slot.label())).collect();
        free.sort_by_key(|(_, label)| Reverse(label.as_ref().map(|label| label.used)));
        Ok(free)
    }

    /// Gives the run the slot whose build is likely to serve it best, or else a new one.
    pub fn lease(&self, run: &RunFolder, request: &Request) -> Result<Slot, FileError> {
        let wanted = &request.label;
        let rank = |label: &Label| {
            let is_other_role = label.is_base != wanted.is_base;
            if label.key != wanted.key {
                None
            } else if (&label.commit, label.dirty) == (&wanted.commit, wanted.dirty) {
                Some((0, is_other_role))
            } else if label.dirty && (wanted.dirty || request.is_incremental) {
                Some((1, is_other_role))
            } else {
                (request.is_incremental && !request.spared.contains(&label.commit))
                    .then_some((1, is_other_role))
            }
        };
        let ranked = self.free()?.into_iter().filter_map(|(slot, label)| Some((rank(&label?)?, slot)));
        let slot = if let Some((_, slot)) = ranked.min_by_key(|(rank, _)| *rank) {
            slot
        } else {
            Slot(self.store.new_build()?)
        };
        let owner = slot.own("owner");
        files::remove(&owner).and_then(|()| symlink(run.path(), &owner)).map_err(at(&owner))?;
        slot.write("label", wanted)?;
        Ok(slot)
    }

    /// Removes the slots that were used longest ago, until the rest fit.
    fn evict(&self, limit: Bytes) -> Result<(), FileError> {
        let mut total = 0;
        for (newer, (slot, label)) in self.free()?.into_iter().enumerate() {
            match label.filter(|label| total + label.size.0 <= limit.0 && newer < MAX_SLOTS) {
                Some(label) => total += label.size.0,
                None => self.remove(&slot)?,
            }
        }
        Ok(())
    }

    /// The slot must be free.
    pub fn remove(&self, slot: &Slot) -> Result<(), FileError> {
        debug_assert!(slot.path().starts_with(self.store.root()));
        slot.forget()?;
        files::remove(slot.path()).map_err(at(slot.path()))
    }

    /// Takes a slot back, without what the benchmarks have written there. It does nothing unless the slot is the run's.
    pub fn release(store: &Store, run: &RunFolder, checkout: &Path, limit: Bytes) -> Result<(), FileError> {
        let slot = Slot::of_checkout(checkout);
        if !store.builds()?.contains(&slot.0)
            || fs::read_link(slot.own("owner")).ok().as_deref() != Some(run.path())
        {
            return Ok(());
        }
        let files = slot.record().filter(Record::is_of_use).map(|record| record.files).unwrap_or_default();
        files::remove(&slot.incoming()).map_err(at(slot.path()))?;
        let size = tree::size(&slot.trim_to(&files)?);
        let cache = Self::lock(store)?;
        match slot.label().filter(|_| !files.is_empty()) {
            Some(label) => {
                slot.write("label", &Label { size, ..label })?;
                files::remove(&slot.own("owner")).map_err(at(slot.path()))?;
            }
            None => cache.remove(&slot)?,
        }
        cache.evict(limit)
    }
}

/// A run that died between taking a slot and journalling that does not hold it, and nor does one that is gone.
fn is_held(slot: &Slot) -> bool {
    let Ok(owner) = fs::read_link(slot.own("owner")).map(RunFolder::at) else { return false };
    let checkout = Resource::Checkout(slot.checkout().into());
    let is_journalled = || {
        journal::read(&owner.journal())
            .map_or(true, |state| state.unreleased().any(|(_, held)| *held == checkout))
    };
    owner.is_supervised() || (owner.journal().exists() && is_journalled())
}
