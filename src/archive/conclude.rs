//! Writes a run's reports, seals its evidence, and lets go of it.

use std::fs;

use journal::RunState;

use crate::engine::{Ended, Fault};
use crate::evidence::seal;
use crate::files::{FileError, write_atomically};
use crate::history::index;
use crate::history::summary::RunSummary;
use crate::packets;
use crate::report::Report;
use crate::store::{RunFolder, Store};

/// The state is good to show even if it could not be saved.
pub fn conclude(store: &Store, Ended { state, claim, unsaved }: Ended) -> (RunState, Result<(), Fault>) {
    let saved = unsaved.map_or_else(|| Ok(save(store, &claim.folder, &state)?), Err);
    (state, saved)
}

fn save(store: &Store, folder: &RunFolder, state: &RunState) -> Result<(), FileError> {
    let report = Report::new(state, false);
    write_atomically(&folder.report(), |file| Ok(serde_json::to_writer(file, &report)?))?;
    if report.scored.is_some() {
        packets::write(folder.path(), &report)?;
    }
    if !report.owed_hooks.is_empty() {
        write_atomically(&folder.owed(), |file| {
            report.owed_hooks.iter().try_for_each(|owed| writeln!(file, "{}", owed.command))
        })?;
    }
    seal::write(folder)?;
    let summary = RunSummary::of(state, false);
    summary.write(folder)?;

    let mut spent = vec![folder.reserved_space()];
    spent.extend(report.owed_hooks.is_empty().then(|| folder.owed()));
    spent.extend((!report.status.is_resumable()).then(|| folder.manifest()));
    if state.is_at_rest() {
        spent.extend(folder.receipts(state));
        spent.push(folder.scratch());
    }
    // Not every run has each of these, and one that stays does no harm.
    spent.iter().for_each(|file| drop(crate::files::remove(file)));

    if state.is_at_rest() && store.is_marked(folder) {
        if let Some(stand_in) = store.stand_in(&folder.id()) {
            fs::create_dir_all(stand_in.path()).map_err(crate::files::at(stand_in.path()))?;
            summary.write(&stand_in)?;
        }
        index::add(store, &summary);
        store.unmark(folder);
    }
    Ok(())
}
